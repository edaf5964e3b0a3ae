//! A run's working folders, and the commits that move between them.

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use color_eyre::eyre::{Result, WrapErr};

use super::changes::{self, ChangedFile};
use super::clone::{
    forget_history, point_repository, remove_new_files, remove_untracked, reset_exchange, restore_files,
    trees_in,
};
use super::commit_store::{CommitStore, RefKind};
use super::contents::Contents;
use super::deliver::Destination;
use super::input_files::{InputFiles, SETUP_SCRIPT};
use super::scratch_repo::{ScratchRepo, run, trust_index};
use super::trash::Trash;
use crate::run::{Delivery, Inputs, Milestone, Project};
use crate::sandbox::{Launch, Policy, remove_tree_async, remove_tree_in_background};

/// Which working copy of the project. Change a checkout only while no sandbox is open in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkout {
    Generator,
    Evaluator,
    /// Where the harness runs saved checks, which it also does while the evaluator is at work.
    Checks,
    /// Where the operator tries the app.
    Preview,
    /// Where the operator edits at a gate.
    Shell,
    /// For blind grading: one commit with no history, in a temporary folder whose path names no run.
    Audit,
}

#[derive(Debug)]
pub struct Workspace {
    run_dir: PathBuf,
    /// The folder around the checkouts of one lane.
    lane_dir: PathBuf,
    audit_dir: PathBuf,
    project: Project,
    run_id: String,
    template: Policy,
    pub(super) commits: CommitStore,
    pub(super) inputs: Arc<Inputs>,
}

impl Workspace {
    /// Touches nothing yet. `run_dir` is absolute; the template's `workdir` is not used.
    pub fn new(run_dir: &Path, project: Project, run_id: &str, template: Policy) -> Self {
        let audit_dir = std::env::temp_dir().join(format!("audit-{}", uuid::Uuid::new_v4().simple()));
        let (commits, run_id) = (CommitStore::of(run_dir), run_id.to_owned());
        Self {
            run_dir: run_dir.to_owned(),
            lane_dir: run_dir.join("work"),
            audit_dir,
            project,
            run_id,
            template,
            commits,
            inputs: Arc::default(),
        }
    }

    pub fn with_inputs(mut self, inputs: Arc<Inputs>) -> Self {
        self.inputs = inputs;
        self
    }

    /// A further lane has checkouts of its own, and its generator a home of its own.
    pub fn in_lane(mut self, lane: &str) -> Self {
        self.lane_dir = self.run_dir.join(format!("work/lane-{lane}"));
        self.template.cache = self.lane_dir.join("cache");
        self
    }

    /// Gives a lane a commit store of its own, so that its checkouts can read no commit but this one.
    pub async fn with_only(mut self, commit: &str) -> Result<Self> {
        fs::create_dir_all(&self.lane_dir)?;
        let own = CommitStore::of(&self.lane_dir);
        own.create_with_only(&self.commits, commit)
            .await
            .wrap_err_with(|| format!("cannot copy {commit}"))?;
        self.commits = own;
        Ok(self)
    }

    /// Works at the top of the repository, even if the project is a folder in it.
    pub fn at_top(mut self) -> Self {
        self.project.subfolder.clear();
        self
    }

    /// Takes over every commit and input of the run that this one forks. Call it before `prepare`.
    pub async fn adopt(&self, other_run_dir: &Path) -> Result<()> {
        InputFiles::of(&self.run_dir).adopt(&InputFiles::of(other_run_dir))?;
        self.commits
            .create_from(&CommitStore::of(other_run_dir))
            .await
            .wrap_err("cannot copy the run's commits")
    }

    /// Makes the commit store unless it exists, and gives the commit the run began at.
    pub async fn prepare(&self) -> Result<String> {
        if !self.commits.path.exists() {
            self.check_project(None).await?;
            self.commits.create(&self.project, &self.inputs).await.wrap_err("cannot clone the project")?;
        }
        self.commits.base().await
    }

    /// Writes the evaluator's files ahead of their first use, which spares a handoff the wait.
    pub async fn prepare_evaluator(&self, commit: &str) -> Result<()> {
        let checkout = Checkout::Evaluator;
        if let Some(_lock) = self.try_lock(checkout)?
            && !self.has(checkout)
        {
            self.checkout(checkout, commit).await?;
            Contents::Unused(commit.to_owned()).write(&self.checkout_dir(checkout))?;
        }
        Ok(())
    }

    pub fn has(&self, checkout: Checkout) -> bool {
        self.top(checkout).exists()
    }

    pub fn workdir(&self, checkout: Checkout) -> PathBuf {
        self.top(checkout).components().chain(self.project.subfolder.components()).collect()
    }

    /// The policy for a step in this checkout.
    pub fn policy(&self, checkout: Checkout) -> Policy {
        let mut policy = Policy { workdir: self.workdir(checkout), ..self.template.clone() };
        policy.writable.push(self.top(checkout));
        if checkout != Checkout::Generator {
            policy.cache = self.cache_dir(checkout);
        }
        if !matches!(checkout, Checkout::Generator | Checkout::Audit) {
            policy.downloads = Some(self.run_dir.join("work/downloads"));
        }
        if checkout != Checkout::Audit {
            policy.readable.extend([self.commits.objects(), self.commits.lfs_objects()]);
        }
        policy.readable.push(InputFiles::of(&self.run_dir).copied());
        policy
    }

    /// A contract's reviews are one conversation, which an external agent keeps in its home folder. So they have a
    /// home that lasts, and that no grading can reach.
    pub fn policy_for_reviews(&self) -> Policy {
        let cache = self.checkout_dir(Checkout::Evaluator).join("review-cache");
        Policy { cache, ..self.policy(Checkout::Evaluator) }
    }

    /// The policy for a program of the harness's own, which shares no folder with any checkout.
    pub fn policy_in(&self, folder: &Path) -> Policy {
        Policy { workdir: folder.to_owned(), cache: folder.join("cache"), ..self.template.clone() }
    }

    /// Where to install such programs for use in this checkout. No sandbox can write there.
    pub fn tools_dir(&self, checkout: Checkout) -> PathBuf {
        if checkout == Checkout::Audit { &self.audit_dir } else { &self.run_dir }.join("tools")
    }

    /// Waits until nobody else holds the checkout, in this process or another, and holds it until the file is dropped.
    pub async fn lock(&self, checkout: Checkout) -> Result<File> {
        let file = self.lock_file(checkout)?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// The same, but `None` instead of a wait.
    pub fn try_lock(&self, checkout: Checkout) -> Result<Option<File>> {
        Ok(Some(self.lock_file(checkout)?).filter(|file| file.try_lock().is_ok()))
    }

    fn lock_file(&self, checkout: Checkout) -> Result<File> {
        fs::create_dir_all(self.checkout_dir(checkout))?;
        Ok(File::create(self.checkout_dir(checkout).join("lock"))?)
    }

    /// Makes a checkout hold exactly this commit, with an empty home and no cache but downloads. Only the generator
    /// keeps its ignored files, home and caches; whatever else it had is first saved under `refs/rescued/` in the
    /// commit store. An agent's folders for handoff files are emptied. A step that is resumed needs no checkout.
    pub async fn checkout(&self, checkout: Checkout, commit: &str) -> Result<()> {
        let commit = &self.commits.resolve(commit).await?;
        let (folder, is_generator) = (self.checkout_dir(checkout), checkout == Checkout::Generator);
        let contents = Contents::read(&folder);
        let mut is_there = false;
        if let Contents::Unused(unused) = &contents {
            Contents::Disposable.write(&folder)?;
            is_there = trust_index(&self.index(checkout)).is_ok() && unused == commit;
        }
        if is_there && !is_generator {
            return Ok(());
        }
        if checkout == Checkout::Audit {
            self.renew_audit_dir().await?;
        }
        let (had_files, is_new) = (self.has(checkout), !self.top(checkout).join(".git").exists());
        let (trash, cache) = (Trash::new(&folder)?, self.cache_dir(checkout));
        if cache.exists() && trash.take(&cache).is_err() {
            remove_tree_async(cache).await.wrap_err("cannot empty the home folder")?;
        }
        let done = self.in_scratch_repo(checkout, commit, async |scratch| {
            if is_generator && matches!(contents, Contents::Work | Contents::HandedOver(_)) {
                is_there =
                    self.save(scratch, RefKind::Rescue, commit, "Rescue uncommitted work").await? == *commit;
            }
            let trees =
                if is_there { Vec::new() } else { restore_files(scratch, &self.commits, commit).await? };
            let other_files = async {
                match checkout {
                    _ if is_there || !had_files => {}
                    Checkout::Generator => remove_new_files(scratch).await?,
                    _ => remove_untracked(scratch, &trees, &trash).await?,
                }
                if matches!(checkout, Checkout::Generator | Checkout::Evaluator | Checkout::Audit) {
                    reset_exchange(&scratch.sandbox, &self.workdir(checkout)).await?;
                }
                self.add_inputs(scratch, is_new || !is_generator).await
            };
            tokio::try_join!(other_files, self.point(scratch, checkout, commit)).map(drop)
        });
        done.await.wrap_err_with(|| format!("cannot check out {commit}"))?;
        if is_generator {
            Contents::Work.write(&folder)?;
        }
        Ok(())
    }

    /// Gives the audit's checkout a folder `A` and a folder `B`, with the files of these commits.
    pub async fn checkout_pair(&self, commits: [String; 2]) -> Result<()> {
        self.renew_audit_dir().await?;
        let done = self.in_scratch_repo(Checkout::Audit, &commits[0], async |scratch| {
            for (name, commit) in ["A", "B"].into_iter().zip(&commits) {
                let (top, index) = (self.top(Checkout::Audit).join(name), scratch.index.with_file_name(name));
                fs::create_dir(&top)?;
                for (folder, commit, index) in trees_in(&top, &index, &self.commits, commit).await? {
                    scratch.unpack(&commit, &folder, &index).await?;
                }
            }
            reset_exchange(&scratch.sandbox, &self.workdir(Checkout::Audit)).await
        });
        done.await.wrap_err("cannot check out the commits to compare")
    }

    /// A generator keeps its copies as it has changed them.
    async fn add_inputs(&self, scratch: &ScratchRepo, with_copies: bool) -> Result<()> {
        let (files, subfolder) = (InputFiles::of(&self.run_dir), &self.project.subfolder);
        let top = self.project.way_to_top();
        if let Some(text) = files.setup_script(&top, self.inputs.setup_command.as_deref()) {
            scratch.sandbox.write(subfolder.join(SETUP_SCRIPT), text.as_bytes()).await?;
            if with_copies {
                let launch = Launch::new("bash", [SETUP_SCRIPT, "copy"]);
                run(
                    &scratch.sandbox,
                    Launch { cwd: scratch.sandbox.workdir().join(subfolder), ..launch },
                    b"",
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn renew_audit_dir(&self) -> Result<()> {
        let _ = remove_tree_async(self.audit_dir.clone()).await;
        Ok(fs::DirBuilder::new().mode(0o700).create(&self.audit_dir)?)
    }

    /// The files of `commit`, which is the one checked out, that are now changed or gone. A sandbox may be open there.
    pub async fn changed_tracked_files(&self, checkout: Checkout, commit: &str) -> Result<Vec<ChangedFile>> {
        let find = async |scratch: &ScratchRepo| changes::find(scratch, &self.commits, commit).await;
        self.in_scratch_repo(checkout, commit, find).await.wrap_err("cannot look for changed files")
    }

    /// Puts those files back, and leaves all others alone. A sandbox may be open there.
    pub async fn restore_tracked_files(&self, checkout: Checkout, commit: &str) -> Result<()> {
        let done = self.in_scratch_repo(checkout, commit, async |scratch| {
            restore_files(scratch, &self.commits, commit).await?;
            self.point(scratch, checkout, commit).await
        });
        done.await.wrap_err_with(|| format!("cannot put back the files of {commit}"))
    }

    /// Fails if the project is no longer where the run would deliver to.
    pub async fn check_project(&self, last_delivered: Option<&str>) -> Result<()> {
        self.destination().check(last_delivered.is_some()).await
    }

    /// Hands a commit to the user without overwriting anything of theirs. Repeating it changes nothing.
    pub async fn deliver(
        &self,
        commit: &str,
        milestones: &[Milestone],
        last_delivered: Option<&str>,
    ) -> Result<Delivery> {
        self.check_project(last_delivered).await?;
        let delivery = self.destination().deliver(commit, milestones).await;
        delivery.wrap_err_with(|| {
            let root = self.project.root.display();
            format!("cannot deliver the result to {root}\nhint: Name another place with `sprintdeck resume --dir NEW_PLACE`.")
        })
    }

    fn destination(&self) -> Destination<'_> {
        Destination { project: &self.project, run_id: &self.run_id, commits: &self.commits }
    }

    async fn point(&self, scratch: &ScratchRepo, checkout: Checkout, commit: &str) -> Result<()> {
        match checkout {
            // Resetting the app takes a repository, but its history would say how the build was made.
            Checkout::Audit => {
                point_repository(scratch, commit, false).await?;
                forget_history(scratch).await
            }
            _ => point_repository(scratch, commit, checkout == Checkout::Generator).await,
        }
    }

    pub(super) async fn in_scratch_repo<T>(
        &self,
        checkout: Checkout,
        commit: &str,
        job: impl AsyncFnOnce(&ScratchRepo) -> Result<T>,
    ) -> Result<T> {
        let (top, indexes) = (self.top(checkout), self.indexes(checkout));
        fs::create_dir_all(&top)?;
        fs::create_dir_all(&indexes)?;
        remove_locks(&indexes)?;
        let mut policy = Policy { workdir: top, ..self.policy(checkout) };
        policy.writable.push(indexes.clone());
        policy.readable.extend([self.commits.objects(), self.commits.lfs_objects()]);
        let scratch = ScratchRepo::open(policy, self.index(checkout), &self.commits, commit).await?;
        let result = job(&scratch).await;
        scratch.sandbox.close().await;
        if result.is_err() {
            // They only save time, and one that a power cut damaged would fail every later try too.
            let _ = remove_tree_async(indexes).await;
        }
        result
    }

    /// The folder around a checkout, which its sandboxes cannot write to.
    pub fn checkout_dir(&self, checkout: Checkout) -> PathBuf {
        match checkout {
            Checkout::Generator => self.lane_dir.join("generator"),
            Checkout::Evaluator => self.lane_dir.join("evaluator"),
            Checkout::Checks => self.lane_dir.join("checks"),
            Checkout::Preview => self.run_dir.join("work/preview"),
            Checkout::Shell => self.lane_dir.join("shell"),
            Checkout::Audit => self.audit_dir.clone(),
        }
    }

    /// The home folder and caches of any checkout but the generator's.
    fn cache_dir(&self, checkout: Checkout) -> PathBuf {
        self.checkout_dir(checkout).join("cache")
    }

    fn indexes(&self, checkout: Checkout) -> PathBuf {
        self.checkout_dir(checkout).join("indexes")
    }

    fn index(&self, checkout: Checkout) -> PathBuf {
        self.indexes(checkout).join("index")
    }

    fn top(&self, checkout: Checkout) -> PathBuf {
        self.checkout_dir(checkout).join("project")
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        remove_tree_in_background(&self.audit_dir);
    }
}

/// Git in the sandbox dies with the engine, and may leave its lock.
fn remove_locks(folder: &Path) -> std::io::Result<()> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "lock")).try_for_each(fs::remove_file)
}
