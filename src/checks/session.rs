//! A commit's app in a clean checkout, and the checks that are run against it.

use std::{
    cell::Cell,
    collections::VecDeque,
    fs::{self, File},
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant},
};

use color_eyre::eyre::{OptionExt, Result, eyre};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::sync::Mutex;

use super::{
    app::{self, App},
    browser::BrowserProcess,
    command,
    file::{CheckOutcome, uses_browser},
    runner::Runner,
    scripts::{self, SettingsFile},
};
use crate::run::{CheckFile, CheckId, CheckResult};
use crate::{
    run::words::span,
    sandbox::{Launch, Sandbox, remove_tree_async},
    tools::mcp::Browser,
    workspace::Checkout,
};

const OUTPUT_BYTES: usize = 2000;
const MUST_RUN_ALONE: &str = "Other checks are using the app, so this one must run alone.";

/// One run of one check.
pub struct CheckRun<'a> {
    pub file: &'a CheckFile,
    pub outcome: CheckOutcome,
    pub output: String,
    pub took: Duration,
    /// It ran alone, and no earlier check can have had a part in how it ended.
    pub on_clean_data: bool,
}

impl CheckRun<'_> {
    pub fn passed(&self) -> bool {
        self.outcome == CheckOutcome::Passed
    }

    pub fn into_result(self) -> CheckResult {
        let (passed, millis) = (self.passed(), self.took.as_millis() as u64);
        CheckResult {
            file: self.file.file.clone(),
            passed,
            millis,
            output: if passed { String::new() } else { self.output },
        }
    }
}

pub struct Session<'a> {
    runner: &'a Runner<'a>,
    /// Holds the scripts and the checks, and is read-only in every sandbox.
    root: PathBuf,
    /// Where the app and the shell checks run.
    sandbox: Sandbox,
    pub app: App,
    /// How long the app took to start the last time.
    pub start_took: Duration,
    is_used: Cell<bool>,
    browser: Option<Browser>,
    browser_process: Mutex<Option<Rc<BrowserProcess>>>,
    _lock: File,
}

/// The files at these paths.
pub fn select<'a>(files: &'a [CheckFile], paths: &[CheckId]) -> Result<Vec<&'a CheckFile>> {
    let find = |path: &CheckId| files.iter().find(|file| file.file == *path);
    paths.iter().map(|path| find(path).ok_or_else(|| eyre!("There is no check {path}."))).collect()
}

/// A check that restarts the app cannot share it. One that this misses is stopped when it tries.
fn may_restart(file: &CheckFile) -> bool {
    file.source.to_ascii_lowercase().contains("restart")
}

/// Checks that can share the app come first, and of those the quick ones.
pub fn in_running_order<'a>(checks: &[&'a CheckFile]) -> VecDeque<&'a CheckFile> {
    let mut checks = checks.to_vec();
    checks.sort_by_key(|file| (may_restart(file), uses_browser(&file.file)));
    checks.into()
}

/// Checks mostly wait, so there are more than cores.
fn most_at_once() -> usize {
    std::thread::available_parallelism().map_or(2, |cores| (cores.get() * 2).min(8))
}

impl<'a> Session<'a> {
    pub async fn open(
        runner: &'a Runner<'a>,
        commit: &str,
        files: &[CheckFile],
        checks: &[&CheckFile],
    ) -> Result<Self> {
        let Runner { workspace, settings, .. } = runner;
        let lock = workspace.lock(Checkout::Checks).await?;
        let root = workspace.checkout_dir(Checkout::Checks).join("suite");
        let file = SettingsFile::for_project(&workspace.workdir(Checkout::Checks), *settings).in_place();
        scripts::write_all(root.clone(), file.lay_out(files)?).await?;
        workspace.checkout(Checkout::Checks, commit).await?;
        let browser = match checks.iter().any(|file| uses_browser(&file.file)) {
            true => Some(Browser::install(runner.config, workspace, Checkout::Checks).await?),
            false => None,
        };
        let sandbox = open_sandbox(runner, &root).await?;
        let (is_used, browser_process, start_took) = Default::default();
        let app = App::NoScript;
        let mut session =
            Self { runner, root, sandbox, app, start_took, is_used, browser, browser_process, _lock: lock };
        let start_browser = async {
            match session.browser {
                Some(_) => session.browser_process().await.map(drop),
                None => Ok(()),
            }
        };
        ((session.app, session.start_took), ()) =
            tokio::try_join!(session.control_app("start"), start_browser)?;
        Ok(session)
    }

    pub fn app_is_up(&self) -> bool {
        !matches!(self.app, App::Failed { .. })
    }

    /// Starts the app on clean data, and tells whether it came up.
    pub async fn reset(&mut self) -> Result<bool> {
        if self.is_used.replace(false) {
            // A new sandbox is the sure way to end every process.
            self.sandbox.close().await;
            self.sandbox = open_sandbox(self.runner, &self.root).await?;
            (self.app, self.start_took) = self.control_app("reset").await?;
        }
        Ok(self.app_is_up())
    }

    /// Runs a check alone on clean data. Gives nothing if the app does not start.
    pub async fn run_on_clean_data<'f>(&mut self, file: &'f CheckFile) -> Result<Option<CheckRun<'f>>> {
        while self.reset().await? {
            let attempt = self.run_alone(file).await?;
            if attempt.on_clean_data {
                return Ok(Some(attempt));
            }
        }
        Ok(None)
    }

    pub async fn run_alone<'f>(&self, file: &'f CheckFile) -> Result<CheckRun<'f>> {
        self.run(file, false).await
    }

    /// Runs checks from the queue, side by side where they can be, for as long as `should_continue` agrees after each.
    pub async fn run_together<'f>(
        &self,
        queue: &mut VecDeque<&'f CheckFile>,
        mut should_continue: impl FnMut(CheckRun<'f>) -> bool,
    ) -> Result<()> {
        let (mut running, mut wanted, most) = (FuturesUnordered::new(), true, most_at_once());
        loop {
            while wanted && running.len() < most {
                let Some(file) = queue.pop_front_if(|file| !may_restart(file)) else { break };
                running.push(self.run(file, true));
            }
            let attempt = match running.next().await {
                Some(attempt) => attempt?,
                None => match queue.pop_front_if(|_| wanted) {
                    Some(file) => self.run_alone(file).await?,
                    None => return Ok(()),
                },
            };
            wanted &= should_continue(attempt);
        }
    }

    /// What its interpreter says, if it cannot read the check.
    pub async fn syntax_error(&self, file: &CheckFile) -> Result<Option<String>> {
        let path = self.path_of(file);
        let launch = match &self.browser {
            Some(browser) if uses_browser(&file.file) => {
                Launch::new(&browser.node, [Path::new("--check"), &path])
            }
            _ => Launch::new("sh", [Path::new("-n"), &path]),
        };
        let ended = command::run(&self.sandbox, launch, self.runner.settings.check_limit).await?;
        let before_stack = ended.output.split("\n    at ").next().unwrap_or_default();
        // `bin/browser-loader.mjs` allows that, and reports any later error when the check is run.
        let only_returns = before_stack.contains("SyntaxError: Illegal return statement");
        Ok((!ended.succeeded() && !only_returns).then(|| self.shorten(before_stack)))
    }

    pub async fn close(self) -> App {
        if let Some(process) = self.browser_process.into_inner() {
            process.close().await;
        }
        self.sandbox.close().await;
        self.app
    }

    async fn run<'f>(&self, file: &'f CheckFile, shares_app: bool) -> Result<CheckRun<'f>> {
        let (began, path) = (Instant::now(), self.path_of(file));
        let mut on_clean_data = !self.is_used.replace(true) && !shares_app;
        let (outcome, output) = if uses_browser(&file.file) {
            let process = self.browser_process().await?;
            let was_used = process.is_used();
            let ended = self.run_in_browser(&process, &path, shares_app).await?;
            // What ended the browser may be something that an earlier check left running.
            on_clean_data &= !(was_used && process.has_ended());
            ended
        } else {
            self.run_in_shell(&path, shares_app).await?
        };
        Ok(CheckRun { file, outcome, output: self.shorten(&output), took: began.elapsed(), on_clean_data })
    }

    async fn run_in_shell(&self, path: &Path, shares_app: bool) -> Result<(CheckOutcome, String)> {
        let limit = self.runner.settings.check_limit;
        let launch =
            Launch::new("bash", [&self.root.join("bin/app"), Path::new("run"), Path::new("sh"), path])
                .env("CHECK_DIR", path.parent().unwrap_or(path))
                .env("CHECK_SHARES_APP", if shares_app { "yes" } else { "" });
        let ended = command::run(&self.sandbox, launch, limit).await?;
        let ending = match ended.status {
            Some(status) if status.success() => return Ok((CheckOutcome::Passed, ended.output)),
            Some(status) => format!("It ended with {status}."),
            None => format!("It did not end within {}.", span(limit)),
        };
        Ok((CheckOutcome::Failed, format!("{}\n{ending}", ended.output)))
    }

    async fn run_in_browser(
        &self,
        process: &BrowserProcess,
        path: &Path,
        shares_app: bool,
    ) -> Result<(CheckOutcome, String)> {
        let restart = async || {
            if shares_app {
                return Ok(Some(MUST_RUN_ALONE.to_owned()));
            }
            Ok(match self.control_app("restart").await?.0 {
                App::Failed { why, log } => Some(format!("{log}\nThe app does not start again. {why}")),
                App::NoScript | App::Listening { .. } | App::Ready => {
                    process.lead_to(&self.sandbox).await.map(|()| None)?
                }
            })
        };
        let url = if let App::Listening { url } = &self.app { url } else { "" };
        process.lead_to(&self.sandbox).await?;
        process.run(path, url, self.runner.settings.check_limit, restart).await
    }

    /// Starts one if there is none, or if a check has ended the last.
    async fn browser_process(&self) -> Result<Rc<BrowserProcess>> {
        let mut slot = self.browser_process.lock().await;
        if let Some(process) = slot.as_ref().filter(|process| !process.has_ended()) {
            return Ok(process.clone());
        }
        let workspace = self.runner.workspace;
        let (folder, project) = (self.root.with_file_name("browser"), workspace.workdir(Checkout::Checks));
        let _ = remove_tree_async(folder.clone()).await;
        fs::create_dir_all(&folder)?;
        let mut policy = workspace.policy_in(&folder);
        policy.readable.extend([self.root.clone(), project.clone()]);
        let browser = self.browser.as_ref().ok_or_eyre("no browser was installed")?;
        Ok(slot.insert(BrowserProcess::start(browser, policy, &self.root, &project).await?).clone())
    }

    async fn control_app(&self, verb: &str) -> Result<(App, Duration)> {
        let began = Instant::now();
        Ok((app::control(&self.sandbox, &self.root, self.runner.settings, verb).await?, began.elapsed()))
    }

    fn path_of(&self, file: &CheckFile) -> PathBuf {
        self.root.join("checks").join(&*file.file)
    }

    /// The end of the text, with checks named as their readers know them.
    fn shorten(&self, text: &str) -> String {
        let text = text.replace(&format!("{}/checks/", self.root.display()), "");
        text[text.ceil_char_boundary(text.len().saturating_sub(OUTPUT_BYTES))..].trim().to_owned()
    }
}

async fn open_sandbox(runner: &Runner<'_>, root: &Path) -> Result<Sandbox> {
    let mut policy = runner.workspace.policy(Checkout::Checks);
    policy.readable.push(root.to_owned());
    match runner.sandboxes {
        Some(sandboxes) => sandboxes.open(policy).await,
        None => Sandbox::open(policy).await,
    }
}
