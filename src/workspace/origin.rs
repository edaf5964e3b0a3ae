//! Looks at the user's folder before anything is spent.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use color_eyre::eyre::{Report, Result, WrapErr, bail, ensure, eyre};
use rustix::fs::{Access, access};

use super::git::{Git, fields, line};
use crate::run::Project;

/// Prints three paths, then `^` and the commit of each earlier run's branch, then HEAD's if there is one.
/// It is one call because the first frame of a run waits for it.
const LOCATE: [&str; 9] = [
    "rev-parse",
    "--show-toplevel",
    "--show-prefix",
    "--git-common-dir",
    "--revs-only",
    "--not",
    "--branches=sprintdeck",
    "--not",
    "HEAD^{commit}",
];
const UNMERGED: [&str; 6] = [
    "for-each-ref",
    "--no-merged=HEAD",
    "--sort=-committerdate",
    "--count=3",
    "--format=%(refname:short)",
    "refs/heads/sprintdeck/",
];
const STATUS: [&str; 8] = [
    "status",
    "--porcelain",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=normal",
    "--ignored=matching",
];

#[derive(Clone, Debug)]
pub struct Origin {
    pub project: Project,
    pub branch: Option<String>,
    /// The paths with uncommitted changes, and those that git ignores.
    pub changed: Vec<String>,
    pub(super) ignored: Vec<String>,
    /// The latest branches of earlier runs that HEAD does not have.
    pub unmerged: Vec<String>,
}

impl Origin {
    /// Leaves nothing on disk.
    pub async fn inspect(dir: &Path) -> Result<Self> {
        let dir = resolve(dir)?;
        ensure!(dir.to_str().is_some(), "The path {} is not UTF-8.\nhint: Rename the folder.", dir.display());
        if !is_empty(&dir).wrap_err_with(|| format!("{} cannot be the project's folder", dir.display()))? {
            return Self::repository(dir).await;
        }
        Git::at("/").run(&["version"]).await?;
        let nearest = dir.ancestors().find(|folder| folder.exists()).unwrap_or(&dir);
        // Only trying tells: root is said to have the right even where no folder can be made.
        tempfile::tempdir_in(nearest).map_err(|cause| unwritable(nearest, cause.kind()))?;
        Ok(Self {
            project: Project { root: dir, subfolder: PathBuf::new(), base: None, fresh: true },
            branch: None,
            changed: Vec::new(),
            ignored: Vec::new(),
            unmerged: Vec::new(),
        })
    }

    async fn repository(dir: PathBuf) -> Result<Self> {
        if !dir.ancestors().any(|folder| folder.join(".git").exists()) {
            bail!(
                "{} has files but is not a git repository.\n\
                 hint: Commit them first (git init && git add -A && git commit), or give --dir a new folder.",
                dir.display()
            );
        }
        let here = Git::at(&dir);
        let (found, changes) = tokio::try_join!(here.run(&LOCATE), here.bytes(&STATUS))?;
        let lines: Vec<_> = found.split('\n').collect();
        let is_id = |line: &&str| {
            line.len() >= 40 && line.trim_start_matches('^').bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let Some((&[root, subfolder, git_dir], ids)) =
            lines.split_first_chunk().filter(|(_, ids)| ids.iter().all(is_id))
        else {
            bail!("The path {dir:?} has a line break in it.\nhint: Rename the folder.");
        };
        let (results, base): (Vec<&str>, Vec<&str>) = ids.iter().partition(|id| id.starts_with('^'));
        let base = base.first().map(|id| (*id).to_owned());
        let unmerged = if results.is_empty() { None } else { here.ask(&UNMERGED).await? };
        let (root, subfolder) = (PathBuf::from(root), subfolder.trim_end_matches('/'));
        let git_dir = dir.join(git_dir);
        access(&git_dir, Access::WRITE_OK).map_err(|cause| unwritable(&git_dir, cause.kind()))?;
        let must_be_committed = base.is_some() && !subfolder.is_empty();
        if must_be_committed && here.ask(&["cat-file", "-e", &format!("HEAD:{subfolder}")]).await?.is_none() {
            bail!(
                "{} has files, but the repository at {} has none of them.\n\
                 hint: Commit them first, or give --dir a new folder.",
                dir.display(),
                root.display()
            );
        }
        let entries: Vec<_> = fields(&changes).map(line).collect();
        let paths = |is_wanted: fn(&str) -> bool| {
            let wanted = entries
                .iter()
                .filter_map(|entry| entry.split_at_checked(3))
                .filter(|(kind, _)| is_wanted(kind));
            Vec::from_iter(wanted.map(|(_, path)| path.trim_end_matches('/').to_owned()))
        };

        let head =
            paths(|kind| kind == "## ").pop().filter(|head| !head.starts_with("HEAD (") && base.is_some());
        let branch = head.and_then(|head| Some(head.split("...").next()?.to_owned()));
        let unmerged = unmerged.unwrap_or_default().lines().map(str::to_owned).collect();
        Ok(Self {
            project: Project { root, subfolder: subfolder.into(), base, fresh: false },
            branch,
            changed: paths(|kind| !matches!(kind, "## " | "!! ")),
            ignored: paths(|kind| kind == "!! "),
            unmerged,
        })
    }
}

/// An absolute path with no links in it, whether or not the folder exists yet.
fn resolve(dir: &Path) -> Result<PathBuf> {
    let dir = std::path::absolute(dir).wrap_err("the project's folder has no name")?;
    let resolved = dir.ancestors().find_map(|above| {
        let missing = dir.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(missing.components()).collect())
    });
    Ok(resolved.unwrap_or(dir))
}

fn is_empty(dir: &Path) -> std::io::Result<bool> {
    match dir.read_dir() {
        Ok(entries) => Ok(entries.flatten().all(|entry| entry.file_name() == ".DS_Store")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
    }
}

fn unwritable(folder: &Path, cause: ErrorKind) -> Report {
    eyre!("The result could not be delivered, as {} is not writable: {cause}.", folder.display())
}
