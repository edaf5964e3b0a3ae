//! A run's own copies of the files that the user gave it, and the script that sets a checkout up.

use std::{
    fs,
    os::unix::fs::{DirBuilderExt, symlink},
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr};
use walkdir::WalkDir;

/// In a checkout's working folder. It is there only if the run has files to copy or a set-up command.
pub const SETUP_SCRIPT: &str = ".sprintdeck/setup.sh";

#[derive(Clone, Debug)]
pub struct InputFiles(PathBuf);

impl InputFiles {
    pub fn of(run_dir: &Path) -> Self {
        Self(run_dir.join("inputs"))
    }

    /// Laid out as in the repository.
    pub fn copied(&self) -> PathBuf {
        self.0.join("copied")
    }

    pub fn read_copied(&self, path: &Path) -> Option<Vec<u8>> {
        // A copied link may lead anywhere.
        let file = self.copied().join(path).canonicalize().ok()?;
        fs::read(&file).ok().filter(|_| self.copied().canonicalize().is_ok_and(|top| file.starts_with(top)))
    }

    pub fn attachment(&self, name: &str) -> PathBuf {
        self.0.join("attachments").join(name)
    }

    fn make_folder(&self) -> Result<()> {
        Ok(fs::DirBuilder::new().mode(0o700).recursive(true).create(&self.0)?)
    }

    pub fn copy_in(&self, root: &Path, path: &str) -> Result<()> {
        self.make_folder()?;
        copy_tree(&root.join(path), &self.copied().join(path))
    }

    pub fn attach(&self, file: &Path, name: &str) -> Result<()> {
        self.make_folder()?;
        copy_tree(file, &self.attachment(name))
    }

    pub fn adopt(&self, other: &Self) -> Result<()> {
        if other.0.exists() {
            self.make_folder()?;
            copy_tree(&other.0, &self.0)?;
        }
        Ok(())
    }

    /// The secret values in the copied files.
    pub fn secrets(&self) -> Vec<String> {
        fs::read_to_string(self.0.join("secrets")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn keep_secrets(&self, values: &[String]) -> Result<()> {
        if !values.is_empty() {
            fs::write(self.0.join("secrets"), values.join("\n"))?;
        }
        Ok(())
    }

    /// It runs in the working folder, of which `top` is the way to the top of the repository. With an argument, it
    /// only copies.
    pub(super) fn setup_script(&self, top: &Path, command: Option<&str>) -> Option<String> {
        let quoted = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let copy = self.copied().exists().then(|| {
            format!("cp -RPpf {}/. ./{} || exit\n", quoted(&self.copied().to_string_lossy()), top.display())
        });
        let command = command.map(|command| format!("[ $# -gt 0 ] || exec bash -c {}\n", quoted(command)));
        (copy.is_some() || command.is_some()).then(|| copy.unwrap_or_default() + &command.unwrap_or_default())
    }
}

/// A link is followed if it is `from` itself, and otherwise stays a link.
fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let copy = |entry: walkdir::DirEntry| -> Result<()> {
        let target: PathBuf = to.components().chain(entry.path().strip_prefix(from)?.components()).collect();
        let kind = if entry.depth() == 0 { from.metadata()?.file_type() } else { entry.file_type() };
        fs::create_dir_all(if kind.is_dir() { &target } else { target.parent().unwrap_or(to) })?;
        if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, &target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), &target)?;
        }
        Ok(())
    };
    WalkDir::new(from)
        .into_iter()
        .try_for_each(|entry| copy(entry?))
        .wrap_err_with(|| format!("cannot copy {}", from.display()))
}
