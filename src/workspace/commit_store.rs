//! The bare repository that keeps every commit of a run where no agent can change it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use color_eyre::eyre::{Result, WrapErr, eyre};

use super::git::{Git, object_format};
use super::submodules;
use crate::run::Project;

const BASE: &str = "refs/base";

/// Why a commit is kept. Each kind is a folder of refs named after their commits, and none is ever removed.
#[derive(Clone, Copy)]
pub enum RefKind {
    Handoff,
    Rescue,
    Delivered,
    Submodule,
}

impl RefKind {
    pub fn ref_of(self, commit: &str) -> String {
        let folder = match self {
            Self::Handoff => "handoffs",
            Self::Rescue => "rescued",
            Self::Delivered => "delivered",
            Self::Submodule => "submodules",
        };
        format!("refs/{folder}/{commit}")
    }
}

#[derive(Clone, Debug)]
pub struct CommitStore {
    pub path: PathBuf,
}

impl CommitStore {
    pub fn of(run_dir: &Path) -> Self {
        Self { path: run_dir.join("vault.git") }
    }

    pub fn git(&self) -> Git<'static> {
        Git::bare(&self.path)
    }

    pub fn objects(&self) -> PathBuf {
        self.path.join("objects")
    }

    /// The commits at which history is cut off, in git's own format, if it is cut off at all.
    pub fn shallow(&self) -> Option<Vec<u8>> {
        fs::read(self.path.join("shallow")).ok()
    }

    /// Waits for any git that an earlier engine left running. See `Git::holding`.
    pub async fn lock(&self) -> Result<File> {
        let file = File::create(self.path.with_extension("lock"))?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    pub async fn base(&self) -> Result<String> {
        self.git().run(&["rev-parse", "--verify", BASE]).await
    }

    pub async fn create(&self, project: &Project) -> Result<()> {
        self.build(project.base.as_deref().unwrap_or_default(), async |git| match &project.base {
            Some(base) => {
                import(git, &project.root, base, BASE).await?;
                let modules = submodules::find(git, &project.root, base, async |folder, commit| {
                    import(git, folder, commit, &RefKind::Submodule.ref_of(commit)).await.is_ok()
                });
                modules.await.map(drop)
            }
            None => {
                let nothing = git.run(&["hash-object", "-w", "-t", "tree", "/dev/null"]).await?;
                let root = git.run(&["commit-tree", "--no-gpg-sign", "-m", "Start", &nothing]).await?;
                git.run(&["update-ref", BASE, &root]).await.map(drop)
            }
        })
        .await
    }

    pub async fn create_from(&self, other: &Self) -> Result<()> {
        // What the other run delivered is not ours to replace.
        let refspecs = ["refs/*:refs/*", &format!("^{}", RefKind::Delivered.ref_of("*"))];
        self.build(&other.base().await?, async |git| {
            git.fetch(&["--update-shallow"], &other.path, &refspecs).await
        })
        .await
    }

    /// Fills a draft and renames it, so that the commit store never exists half made.
    async fn build(&self, like_commit: &str, fill: impl AsyncFnOnce(&Git) -> Result<()>) -> Result<()> {
        let lock = self.lock().await?;
        if self.path.exists() {
            return Ok(());
        }
        let draft = self.path.with_extension("new");
        let _ = tokio::fs::remove_dir_all(&draft).await;
        fs::create_dir_all(&draft)?;
        let git = Git::bare(&draft).holding(&lock);
        git.run(&["init", "--quiet", "--bare", "--template=", object_format(like_commit)]).await?;
        fill(&git).await?;
        Ok(fs::rename(draft, &self.path)?)
    }

    /// Keeps a commit permanently, copying it from another repository unless it is here already.
    pub async fn keep(&self, kind: RefKind, commit: &str, from: &Path) -> Result<()> {
        let name = kind.ref_of(commit);
        // We are the only writer, so a lock is what a power cut left.
        let _ = fs::remove_file(self.path.join(format!("{name}.lock")));
        self.git().fetch(&[], from, &[&format!("{commit}:{name}")]).await
    }

    pub async fn has(&self, kind: RefKind, commit: &str) -> Result<bool> {
        Ok(self.git().commit(&kind.ref_of(commit)).await?.is_some())
    }

    /// The full id of a commit of this run.
    pub async fn resolve(&self, commit: &str) -> Result<String> {
        self.git().commit(commit).await?.ok_or_else(|| eyre!("This run has no commit {commit}."))
    }
}

async fn import(commits: &Git<'_>, from: &Path, commit: &str, name: &str) -> Result<()> {
    let refspec = format!("{commit}:{name}");
    if commits.fetch(&["--update-shallow"], from, &[&refspec]).await.is_ok() {
        return Ok(());
    }
    // A partial clone lacks the files of its history, but has those of the commit it has checked out.
    let tip_only = commits.fetch(&["--depth=1"], from, &[&refspec]).await;
    tip_only.wrap_err_with(|| format!("cannot copy commit {commit} from {}", from.display()))
}

/// The unified diff between two commits of a run. It writes nothing, so it is safe beside a live engine.
pub async fn diff(run_dir: &Path, from: &str, to: &str) -> Result<String> {
    let args = ["diff-tree", "--patch", "--find-renames", "--end-of-options", from, to];
    Ok(String::from_utf8_lossy(&CommitStore::of(run_dir).git().bytes(&args).await?).into_owned())
}
