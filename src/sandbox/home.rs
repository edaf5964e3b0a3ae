//! The private home folder that stands in for the user's, with their toolchains and none of their logins.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::tool_settings::{self, ToolSettings};

/// Readable in the real home folder, and linked from the private one, where their launchers look for them.
const TOOLCHAINS: &[&str] = &[
    ".rustup",
    ".pyenv",
    ".rbenv",
    ".rvm",
    ".nvm",
    ".nodenv",
    ".fnm",
    ".volta",
    ".asdf",
    ".sdkman",
    ".ghcup",
    ".opam",
    ".tool-versions",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/pnpm/global",
    "miniconda3",
    "miniforge3",
    "anaconda3",
];

/// Where package managers keep what they fetched and have not yet unpacked or built, in the cache folder.
const DOWNLOADS_IN_CACHE: &[&str] = &["npm/_cacache", "pip/http", "pip/http-v2"];

/// The same, in the home folder.
const DOWNLOADS_IN_HOME: &[&str] = &[
    ".cargo/registry/cache",
    ".cargo/registry/index",
    "go/pkg/mod/cache/download",
    ".gradle/caches/modules-2",
    ".m2/repository",
    ".yarn/berry/cache",
    ".local/share/pnpm/store",
];

/// What a second home folder must share with a first for the same tools to work in it.
pub fn shared_in_home() -> impl Iterator<Item = &'static str> {
    let outer = [".cargo", "go", ".gitconfig", ".npm", ".cache"];
    let is_outside = move |name: &&str| !outer.iter().any(|outer| Path::new(name).starts_with(outer));
    let others = TOOLCHAINS.iter().chain(DOWNLOADS_IN_HOME).copied().chain(tool_settings::file_names());
    outer.into_iter().chain(others.filter(is_outside))
}

const GIT_CONFIG: &str = "[user]\nname = sprintdeck\nemail = sprintdeck@localhost\n\
                          [commit]\ngpgSign = false\n[init]\ndefaultBranch = main\n";

#[derive(Debug, Serialize, Deserialize)]
pub struct Home {
    pub path: PathBuf,
    /// A name in the private home, and what it points to in the real one.
    links: Vec<(PathBuf, PathBuf)>,
    files: Vec<(PathBuf, String)>,
    /// A link to make, and the folder of downloads that it leads to.
    downloads: Vec<(PathBuf, PathBuf)>,
}

impl Home {
    /// Each working folder gets a home of its own, so what an app saves there never reaches its evaluator.
    pub fn plan(policy: &Policy, tools: &ToolSettings, real_home: Option<&Path>) -> Self {
        let name = format!("home-{:08x}", crc32fast::hash(policy.workdir.as_os_str().as_encoded_bytes()));
        let files = tools.files.clone();
        let mut home =
            Self { path: policy.cache.join(name), links: Vec::new(), files, downloads: Vec::new() };
        if let Some(kept) = &policy.downloads {
            for (folder, names) in [(&policy.cache, DOWNLOADS_IN_CACHE), (&home.path, DOWNLOADS_IN_HOME)] {
                home.downloads.extend(names.iter().map(|name| (folder.join(name), kept.join(name))));
            }
        }
        let Some(real_home) = real_home else { return home };
        let toolchains = TOOLCHAINS.iter().map(|name| (name.into(), real_home.join(name)));
        let asked = policy
            .at_home
            .iter()
            .filter_map(|real| Some((real.strip_prefix(real_home).ok()?.into(), real.clone())));
        home.links.extend(toolchains.chain(asked).filter(|(_, real)| real.exists()));
        home.files.retain(|(name, _)| !home.links.iter().any(|(linked, _)| name.starts_with(linked)));
        home
    }

    pub fn link_targets(&self) -> impl Iterator<Item = PathBuf> {
        self.links.iter().map(|(_, real)| real.clone())
    }

    /// Runs confined, since earlier steps could write here. Whatever they left in the way stays.
    pub fn populate(&self) {
        for (_, kept) in &self.downloads {
            let _ = fs::create_dir_all(kept);
        }
        for (name, real) in self.links.iter().chain(&self.downloads) {
            let _ = self.place(name).and_then(|link| std::os::unix::fs::symlink(real, link));
        }
        let create =
            |name: &Path, text: &str| fs::File::create_new(self.place(name)?)?.write_all(text.as_bytes());
        let _: std::io::Result<()> = create(Path::new(".gitconfig"), GIT_CONFIG);
        // These follow the user's own from step to step.
        for (name, text) in &self.files {
            if fs::read_to_string(self.path.join(name)).ok().as_ref() != Some(text) {
                let _ = fs::remove_file(self.path.join(name));
                let _ = create(name, text);
            }
        }
    }

    fn place(&self, name: &Path) -> std::io::Result<PathBuf> {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
        Ok(path)
    }
}
