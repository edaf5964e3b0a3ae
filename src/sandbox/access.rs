//! Turns a policy into the full list of what a step may read and write.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::policy::Policy;

const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/nix",
    "/gnu",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/run/current-system",
    "/var/cache/fontconfig",
    "/var/lib/dpkg",
    // Often a link into /run.
    "/etc/resolv.conf",
    // macOS
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot",
    "/Library",
    "/Applications",
    "/private/var/db",
    "/private/var/select",
];

const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/shm",
];

/// The home folder is closed as a whole. These stay closed even when a folder around them is granted.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".password-store",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gh",
    ".config/gcloud",
    ".local/share/keyrings",
    "Library/Keychains",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/Library/Keychains",
];

/// What programs in a `bin` folder need from the folder above it.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Closed,
    Read,
    Write,
}

/// Holds for a path and all beneath it, unless a rule for a longer path says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    pub path: PathBuf,
    pub level: Level,
}

/// Rules with resolved paths, each folder before what is in it. Whatever no rule covers is closed.
pub fn rules(policy: &Policy, home: &Home, real_home: Option<&Path>) -> Vec<Rule> {
    let mut writable = vec![policy.workdir.clone(), policy.cache.clone()];
    writable.extend(policy.writable.iter().chain(&policy.downloads).cloned());
    // An agent could have swapped such a path for a link to anywhere, and it needs no rule of its own.
    let is_outermost =
        |path: &&PathBuf| !writable.iter().any(|other| *path != other && path.starts_with(other));

    let closed = closed(policy, real_home);
    let usual = SYSTEM.iter().map(PathBuf::from).chain(super::env::locations()).chain(home.link_targets());
    // A change of network replaces the file, and a grant of the old one would not cover the new.
    let resolver =
        Path::new("/etc/resolv.conf").canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
    let resolver = resolver.filter(|folder| folder.starts_with("/run") && folder != Path::new("/run"));
    let usual: Vec<_> = usual.chain(resolver).chain(search_path(real_home)).collect();

    let mut rules: Vec<_> = resolve(usual.iter().filter(is_outermost), Level::Read).collect();
    rules.retain(|rule| !closed.iter().any(|closed| closed.path == rule.path));
    rules.extend(closed);
    rules.extend(resolve(DEVICES, Level::Write));
    rules.extend(resolve(policy.readable.iter().chain(&policy.at_home).filter(is_outermost), Level::Read));
    rules.extend(resolve(writable.iter().filter(is_outermost), Level::Write));
    // Of several rules for one path, the most generous holds.
    rules.sort_by(|a, b| a.path.cmp(&b.path).then(b.level.cmp(&a.level)));
    rules.dedup_by(|later, first| later.path == first.path);
    rules
}

fn closed(policy: &Policy, real_home: Option<&Path>) -> Vec<Rule> {
    let base = real_home.unwrap_or(Path::new("/"));
    let credentials = CREDENTIALS.iter().map(|name| base.join(name));
    // Closing a file has a price on Linux: its folder is granted entry by entry, as the entries are now.
    let within_reach =
        credentials.filter(|path| rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok());
    resolve(within_reach.chain([base.to_owned()]).chain(policy.protected.iter().cloned()), Level::Closed)
        .collect()
}

fn resolve(paths: impl IntoIterator<Item = impl AsRef<Path>>, level: Level) -> impl Iterator<Item = Rule> {
    paths.into_iter().filter_map(move |path| {
        let path = path.as_ref();
        let path = path.canonicalize().ok().filter(|real| path.is_absolute() && real.to_str().is_some())?;
        Some(Rule { path, level })
    })
}

/// The folders on PATH, and the libraries installed with them.
fn search_path(real_home: Option<&Path>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        match folder.parent() {
            Some(above) if above.ends_with("node_modules") => found.push(above.to_owned()),
            Some(above) if above.join("conda-meta").exists() => found.push(above.to_owned()),
            Some(above) if folder.ends_with("bin") && Some(above) != real_home => {
                // ~/.local/share is where every desktop program keeps its data.
                let beside = BESIDE_BIN.iter().map(|name| above.join(name));
                found.extend(beside.filter(|path| !path.ends_with(".local/share")));
            }
            _ => {}
        }
        found.push(folder);
    }
    found.retain(|folder| !real_home.is_some_and(|home| home.starts_with(folder)));
    found
}
