//! Turns a policy into the full list of what a step may read and write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::confinement::{Level, Rule};
use super::home::Home;
use super::policy::Policy;
use super::tool_settings::ToolSettings;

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
    "/var/lib/ca-certificates",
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
    // Services keep their sockets and data here, inside what is readable.
    "/nix/var/nix/daemon-socket",
    "/usr/local/var",
    "/opt/homebrew/var",
    "/home/linuxbrew/.linuxbrew/var",
];

/// Sockets through which the C library looks up users.
const USER_SERVICES: &[&str] = &["/var/lib/sss/pipes/nss"];
/// The same for hosts. A lookup can carry data out, so these are part of an open network only.
const HOST_SERVICES: &[&str] = &["/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve"];
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// What programs in a `bin` folder need from the folder above it.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];

/// Rules with resolved paths, each folder before what is in it, and the links that were resolved. Whatever no rule
/// covers is closed.
pub fn rules(
    policy: &Policy,
    home: &Home,
    tools: &ToolSettings,
    real_home: Option<&Path>,
    open_network: bool,
) -> (Vec<Rule>, Vec<(PathBuf, PathBuf)>) {
    let mut writable = vec![policy.workdir.clone(), policy.cache.clone()];
    writable.extend(policy.writable.iter().chain(&policy.downloads).cloned());
    // An agent could have swapped such a path for a link to anywhere, and it needs no rule of its own.
    let is_outermost =
        |path: &&PathBuf| !writable.iter().any(|other| *path != other && path.starts_with(other));

    let closed = closed(policy, real_home);
    let mut usual: Vec<_> = SYSTEM.iter().map(PathBuf::from).chain(super::env::locations()).collect();
    usual.extend(home.link_targets().chain(search_path(real_home)).chain(tools.certificates.clone()));
    usual.extend(open_network.then(resolver).into_iter().flatten());
    let asked: Vec<_> = policy.readable.iter().chain(&policy.at_home).filter(is_outermost).collect();
    let sockets = USER_SERVICES.iter().chain(HOST_SERVICES.iter().filter(|_| open_network));

    let mut rules: Vec<_> = resolve(usual.iter().filter(is_outermost), Level::Read).collect();
    rules.retain(|rule| !closed.iter().any(|closed| closed.path == rule.path));
    rules.extend(closed);
    rules.extend(resolve(DEVICES.iter().chain(sockets), Level::Write));
    rules.extend(resolve(&asked, Level::Read));
    rules.extend(resolve(writable.iter().filter(is_outermost), Level::Write));
    // Of several rules for one path, the most generous holds.
    rules.sort_by(|a, b| a.path.cmp(&b.path).then(b.level.cmp(&a.level)));
    rules.dedup_by(|later, first| later.path == first.path);
    let named = usual.iter().chain(asked).chain(&writable).filter(is_outermost).filter(|path| path.exists());
    (rules, named.flat_map(|path| links_on_the_way(path)).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The file is often a link into /run, and a change of network replaces it there.
fn resolver() -> [PathBuf; 2] {
    let file = PathBuf::from("/etc/resolv.conf");
    let folder = file.canonicalize().ok().and_then(|real| Some(real.parent()?.to_owned()));
    [
        folder.filter(|folder| folder.starts_with("/run") && folder != Path::new("/run")).unwrap_or_default(),
        file,
    ]
}

/// Each link that leads to `path`, with its target.
fn links_on_the_way(path: &Path) -> Vec<(PathBuf, PathBuf)> {
    let (mut found, mut path) = (Vec::new(), path.to_owned());
    while found.len() < MOST_LINKS
        && let Some(link) = path.ancestors().filter(|above| above.is_symlink()).last()
        && let Some((folder, name)) =
            link.parent().and_then(|folder| folder.canonicalize().ok()).zip(link.file_name())
        && let (Ok(target), Ok(rest)) = (link.read_link(), path.strip_prefix(link))
        && folder.join(name).join(&target).to_str().is_some()
    {
        found.push((folder.join(name), target.clone()));
        path = folder.join(target).components().chain(rest.components()).collect();
    }
    found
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
