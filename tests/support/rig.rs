//! The real binary in a scratch world. Nothing of the caller's environment reaches it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use rust_decimal::Decimal;
use serde_json::Value;
use tempfile::TempDir;

use super::cast::{CRITERIA, Cast};
use super::model::{KEY, ModelServer};
use super::process::{Output, Process, wait_for};
use super::scene::{Scene, Step};
use super::tools::path_without_agents;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sprintdeck");

/// When dropped, it ends what it started and fails the test if the server refused a request.
pub struct Rig {
    pub root: PathBuf,
    pub home: PathBuf,
    /// `SPRINTDECK_HOME`.
    pub deck: PathBuf,
    /// First on PATH.
    pub bin: PathBuf,
    /// Does not exist at first.
    pub project: PathBuf,
    pub criteria: PathBuf,
    pub server: ModelServer,
    pub env: BTreeMap<String, String>,
    started: Mutex<Vec<Process>>,
    _folder: TempDir,
}

impl Default for Rig {
    fn default() -> Self {
        Self::new()
    }
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Cast::new())
    }

    pub fn with(cast: Cast) -> Self {
        let folder = TempDir::with_prefix("rig").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, deck, bin, project, criteria] =
            ["home", "deck", "bin", "project", "criteria.toml"].map(|name| root.join(name));
        [&home, &deck, &bin].into_iter().try_for_each(fs::create_dir).unwrap();
        fs::write(&criteria, CRITERIA).unwrap();
        let server = ModelServer::start(move |request| cast.play(request));
        let env = [
            ("PATH", path_without_agents(&bin)),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("HOME", home.display().to_string()),
            ("SPRINTDECK_HOME", deck.display().to_string()),
            ("ANTHROPIC_API_KEY", KEY.into()),
            ("ANTHROPIC_BASE_URL", server.url.clone()),
            ("OPENAI_API_KEY", KEY.into()),
            ("OPENAI_BASE_URL", format!("{}/v1", server.url)),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self {
            root,
            home,
            deck,
            bin,
            project,
            criteria,
            server,
            env,
            started: Mutex::default(),
            _folder: folder,
        }
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.into(), value.to_string());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Sets the user's config file.
    pub fn config(self, toml: &str) -> Self {
        self.write("deck/config.toml", toml);
        self
    }

    /// Writes a file under the root, and its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, content)).unwrap();
        path
    }

    /// Any program, in the rig's root and environment.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// `run` with the prompt and these flags, then the rig's folder, criteria, agent and model where missing.
    pub fn run_args<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        let agent = flags.iter().skip_while(|flag| **flag != "--agent").nth(1).unwrap_or(&"anthropic");
        let model = match *agent {
            "openai" => Some("gpt-6.2-sol"),
            "openai-chat" => Some("gpt-5.5"),
            "anthropic" | "claude-code" => Some("claude-opus-5-6"),
            _ => None,
        };
        let (project, criteria) = (self.project.to_str(), self.criteria.to_str());
        let usual =
            [("--dir", project), ("--criteria", criteria), ("--agent", Some(agent)), ("--model", model)];
        let missing = usual.into_iter().filter(|(flag, _)| !flags.contains(flag));
        let added = missing.filter_map(|(flag, value)| Some([flag, value?])).flatten();
        ["run", "Build an adder"].into_iter().chain(flags.iter().copied()).chain(added).collect()
    }

    /// Starts a headless run.
    pub fn start(&self, flags: &[&str]) -> Process {
        self.spawn(&self.run_args(&[&["--headless"], flags].concat()))
    }

    /// A whole headless run, and its exit code.
    #[track_caller]
    pub fn run(&self, flags: &[&str]) -> i32 {
        self.start(flags).wait()
    }

    /// Starts the binary with its output added to `log`.
    pub fn spawn(&self, args: &[&str]) -> Process {
        let log = File::options().create(true).append(true).open(self.root.join("log")).unwrap();
        let process = Process::spawn(self.command(BINARY, args).stdout(log.try_clone().unwrap()).stderr(log));
        self.started.lock().unwrap().push(process.clone());
        process
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join("log")).unwrap_or_default()).into_owned()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> String {
        self.try_cli(args).ok()
    }

    #[track_caller]
    pub fn try_cli(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(BINARY, args))
    }

    /// What a shell command that must succeed prints. It runs in the project, which is created if need be.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        fs::create_dir_all(&self.project).unwrap();
        Output::of(self.command("sh", &["-ec", script]).current_dir(&self.project)).ok()
    }

    /// `status --json`, or null while there is no run.
    pub fn status(&self) -> Value {
        self.try_cli(&["status", "--json"]).stdout.parse().unwrap_or_default()
    }

    /// Waits for a status that fits, and gives up at once if the run has ended without one.
    #[track_caller]
    pub fn wait_status(&self, what: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let status = wait_for(what, || {
            let over = self.every_process_ended();
            Some(self.status()).filter(|status| {
                fits(status) || (over && !["running", "waiting"].iter().any(|live| status["state"] == *live))
            })
        });
        assert!(fits(&status), "the run ended while waiting for {what}: {status}");
        status
    }

    #[track_caller]
    pub fn state(&self, state: &str) -> Value {
        self.wait_status(&format!("the state {state}"), |status| status["state"] == state)
    }

    #[track_caller]
    pub fn gate(&self, kind: &str) -> Value {
        self.wait_status(&format!("the {kind} gate"), |status| status["gate"]["kind"] == kind)
    }

    #[track_caller]
    pub fn approve(&self, kinds: &[&str]) {
        for kind in kinds {
            self.gate(kind);
            self.cli(&["approve"]);
        }
    }

    /// What the meter says, to set against `server.usd()`.
    #[track_caller]
    pub fn cost(&self) -> Decimal {
        self.status()["cost_usd"].as_str().expect("the status has no cost").parse().unwrap()
    }

    /// Whether each grading passed.
    pub fn passes(&self) -> Vec<bool> {
        self.status()["verdicts"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|verdict| verdict["passed"] == true)
            .collect()
    }

    /// Every request of this step, but for those that only refresh the cache.
    pub fn scenes(&self, step: Step) -> Vec<Scene> {
        self.server
            .requests()
            .iter()
            .filter(|request| request.max_tokens() != Some(0))
            .map(Scene::of)
            .filter(|scene| scene.step == step)
            .collect()
    }

    /// The requests that opened, resumed or corrected this step.
    pub fn visits(&self, step: Step) -> Vec<Scene> {
        self.scenes(step).into_iter().filter(|scene| scene.replies == 0).collect()
    }

    fn every_process_ended(&self) -> bool {
        let started = self.started.lock().unwrap();
        !started.is_empty() && started.iter().all(|process| process.code().is_some())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.started.lock().unwrap().iter().for_each(Process::kill);
        // Engines that a screen or `--detach` started are not our children. A test with many runs only lists them.
        for run in self.deck.join("runs").read_dir().into_iter().flatten().flatten().take(8) {
            let mut stop = self.command(BINARY, &["stop", "--run", &run.file_name().to_string_lossy()]);
            let _ = stop.stdout(Stdio::null()).stderr(Stdio::null()).status();
        }
        let refusals = self.server.take_refusals();
        if std::thread::panicking() || !refusals.is_empty() {
            let log = self.log();
            eprintln!(
                "--- the engine's log ---\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(6000))..]
            );
            eprintln!("--- refused by the model server: {refusals:?}");
        }
        assert!(std::thread::panicking() || refusals.is_empty(), "the model server refused a request");
    }
}
