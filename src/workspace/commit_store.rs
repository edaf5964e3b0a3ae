//! The bare repository that keeps every commit of a run where no agent can change it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use color_eyre::eyre::{Result, WrapErr, eyre};
use walkdir::WalkDir;

use super::git::{Git, UNSYNCED_REFS, fields, line, object_format};
use super::submodules;
use super::{lfs, rules::Rules, user_git::UserGit};
use crate::run::{Inputs, Project};

const BASE: &str = "refs/base";
const MADE_UP: &str = "refs/made-up-base";
const LFS_OBJECTS: &str = "lfs/objects";

/// Why a commit is kept. Each kind is a folder of refs named after their commits, and none is ever removed.
#[derive(Clone, Copy)]
pub enum RefKind {
    Handoff,
    Rescue,
    Delivered,
    Submodule,
    Exam,
}

impl RefKind {
    pub fn ref_of(self, commit: &str) -> String {
        let folder = match self {
            Self::Handoff => "handoffs",
            Self::Rescue => "rescued",
            Self::Delivered => "delivered",
            Self::Submodule => "submodules",
            Self::Exam => "exam",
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

    /// The same, unless the run made that up because the project had no commit.
    pub async fn users_base(&self) -> Result<Option<String>> {
        let made_up = self.git().commit(MADE_UP).await?;
        Ok(Some(self.base().await?).filter(|_| made_up.is_none()))
    }

    pub async fn tree(&self, commit: &str) -> Result<String> {
        self.git().run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub fn rules(&self) -> Result<Rules> {
        Rules::load(&self.path)
    }

    pub fn lfs_objects(&self) -> PathBuf {
        self.path.join(LFS_OBJECTS)
    }

    pub async fn create(&self, project: &Project, inputs: &Inputs) -> Result<()> {
        let base = inputs.working_tree.as_ref().or(project.base.as_ref());
        self.build(base.map_or("", String::as_str), async |git, draft| {
            let user = UserGit::read(&project.root).await?;
            match base {
                Some(base) => {
                    import(git, &project.root, base, BASE).await?;
                    import_lfs(draft, &user, &project.root, base).await?;
                }
                None => {
                    let nothing = git.run(&["hash-object", "-w", "-t", "tree", "/dev/null"]).await?;
                    let root = git.run(&["commit-tree", "--no-gpg-sign", "-m", "Start", &nothing]).await?;
                    git.feed(
                        &["update-ref", "--stdin"],
                        format!("create {BASE} {root}\ncreate {MADE_UP} {root}\n").as_bytes(),
                    )
                    .await?;
                }
            }
            let (folders, ()) = tokio::try_join!(
                git.bytes(&["ls-tree", "-r", "-d", "-z", "--name-only", BASE]),
                import_submodules(git, draft, &project.root, BASE)
            )?;
            Rules::new(&user, fields(&folders).map(line), &inputs.copied).save(draft)
        })
        .await
    }

    /// Copies a later commit of the user's, with what it needs. The store has `known` already.
    pub async fn take_in(&self, root: &Path, commit: &str, known: &str) -> Result<()> {
        if self.keep(RefKind::Handoff, commit, root).await.is_err() {
            // A partial clone fetches the files that it is asked to compare.
            Git::checkout(root)
                .run(&["log", "--shortstat", "-m", "--no-renames", commit, "--not", known])
                .await?;
            self.keep(RefKind::Handoff, commit, root).await?;
        }
        import_lfs(&self.path, &UserGit::read(root).await?, root, commit).await?;
        import_submodules(&self.git(), &self.path, root, commit).await
    }

    pub async fn create_from(&self, other: &Self) -> Result<()> {
        // What the other run delivered is not ours to replace.
        let refspecs = ["refs/*:refs/*", &format!("^{}", RefKind::Delivered.ref_of("*"))];
        self.build(&other.base().await?, async |git, draft| {
            // There is a ref for each handoff. Packed, they take one sync instead of one each.
            git.clone().with(UNSYNCED_REFS).fetch(&["--update-shallow"], &other.path, &refspecs).await?;
            git.run(&["pack-refs", "--all"]).await?;
            sync_packed_refs(draft)?;
            lfs::copy_all(&other.lfs_objects(), &draft.join(LFS_OBJECTS)).await?;
            other.rules()?.save(draft)
        })
        .await
    }

    /// Makes a store that holds this one commit of `other`.
    pub async fn create_with_only(&self, other: &Self, commit: &str) -> Result<()> {
        self.build(commit, async |git, draft| {
            git.fetch(&[], &other.path, &[&format!("{commit}:{BASE}")]).await?;
            other.rules()?.save(draft)
        })
        .await
    }

    /// Fills a draft and renames it, so that the commit store never exists half made.
    async fn build(
        &self,
        like_commit: &str,
        fill: impl AsyncFnOnce(&Git, &Path) -> Result<()>,
    ) -> Result<()> {
        let lock = self.lock().await?;
        if self.path.exists() {
            return Ok(());
        }
        let draft = self.path.with_extension("new");
        let _ = tokio::fs::remove_dir_all(&draft).await;
        fs::create_dir_all(&draft)?;
        let git = Git::bare(&draft).holding(&lock);
        git.run(&["init", "--quiet", "--bare", "--template=", object_format(like_commit)]).await?;
        fill(&git, &draft).await?;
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

/// Not every version of git does so itself.
fn sync_packed_refs(store: &Path) -> std::io::Result<()> {
    let mut files =
        ["packed-refs", "reftable"].into_iter().flat_map(|name| WalkDir::new(store.join(name))).flatten();
    files.try_for_each(|file| File::open(file.path())?.sync_all())
}

async fn import(commits: &Git<'_>, from: &Path, commit: &str, name: &str) -> Result<()> {
    let refspec = format!("{commit}:{name}");
    if commits.fetch(&["--update-shallow"], from, &[&refspec]).await.is_err() {
        // A partial clone lacks the files of its history and, if it is sparse, some of this commit. It fetches
        // those when it is asked to compare them with nothing.
        let tip_only = async {
            let own = Git::checkout(from);
            let nothing = own.run(&["hash-object", "-t", "tree", "/dev/null"]).await?;
            own.run(&["diff-tree", "-r", "--shortstat", &nothing, commit]).await?;
            commits.fetch(&["--depth=1"], from, &[&refspec]).await
        };
        tip_only.await.wrap_err_with(|| format!("cannot copy commit {commit} from {}", from.display()))?;
    }
    Ok(())
}

async fn import_lfs(store: &Path, user: &UserGit, from: &Path, commit: &str) -> Result<()> {
    let Some(objects) = user.lfs_objects() else { return Ok(()) };
    lfs::import(&Git::checkout(from), commit, &objects, &store.join(LFS_OBJECTS)).await
}

async fn import_submodules(commits: &Git<'_>, store: &Path, root: &Path, commit: &str) -> Result<()> {
    let copy = async |folder: &Path, commit: &str| {
        import(commits, folder, commit, &RefKind::Submodule.ref_of(commit)).await?;
        import_lfs(store, &UserGit::read(folder).await?, folder, commit).await
    };
    let obtain = async |folder: &Path, commit: &str| copy(folder, commit).await.is_ok();
    submodules::find(commits, root, commit, obtain).await.map(drop)
}

/// The unified diff between two commits of a run. It writes nothing, so it is safe beside a live engine.
pub async fn diff(run_dir: &Path, from: &str, to: &str) -> Result<String> {
    let args = ["diff-tree", "--patch", "--find-renames", "--end-of-options", from, to];
    Ok(String::from_utf8_lossy(&CommitStore::of(run_dir).git().bytes(&args).await?).into_owned())
}
