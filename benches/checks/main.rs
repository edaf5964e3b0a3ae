//! Replays 250 saved checks on a web app, sound and with each of 30 regressions. `docs/checks.md` has the method.
#![allow(clippy::unwrap_used)]

#[path = "../../tests/checks/project.rs"]
pub mod project;
#[path = "../../tests/support/mod.rs"]
pub mod support;
mod workload;

use std::{
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Parser;
use project::Project;
use sprintdeck::{
    checks::{Trial, app::App, is_check},
    run::{CheckFile, CheckId},
};
use support::tools;

const REPLAY_TARGET: Duration = Duration::from_secs(90);

#[derive(Parser)]
struct Options {
    /// How often to replay the sound build.
    #[arg(long, default_value_t = 20)]
    replays: usize,
    /// How many regressions to try.
    #[arg(long, default_value_t = 30)]
    regressions: usize,
    /// How many regressions to skip first.
    #[arg(long, default_value_t = 0)]
    skip: usize,
    /// Leave out the trial, and the whole replay of a build that breaks every browser check.
    #[arg(long)]
    no_extras: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    project: Project,
    files: Vec<CheckFile>,
    paths: Vec<CheckId>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    if !tools::is_offline() {
        let home = tempfile::tempdir().unwrap();
        let status = tools::offline_self().env("HOME", home.path()).args(std::env::args().skip(1)).status();
        return ExitCode::from(u8::from(!status.expect("unshare is not installed: run tests/run").success()));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    ExitCode::from(u8::from(!runtime.block_on(measure(&options))))
}

/// Whether every target was met.
async fn measure(options: &Options) -> bool {
    let files = workload::checks();
    let paths: Vec<_> = files.iter().map(|file| file.file.clone()).filter(|path| is_check(path)).collect();
    let in_browser = paths.iter().filter(|path| path.ends_with(".mjs")).count();
    let load = fs::read_to_string("/proc/loadavg").unwrap();
    println!(
        "{} checks, {in_browser} in the browser. Load before: {}",
        paths.len(),
        load.split(' ').next().unwrap()
    );
    let bench = Bench { project: Project::new(&workload::APP).await, files, paths };
    let mut met = bench.replay_sound_build(options.replays).await & bench.try_regressions(options).await;
    if !options.no_extras {
        met &= bench.try_one_sprint().await & bench.replay_broken_page().await;
    }
    met
}

impl Bench {
    async fn replay_sound_build(&self, replays: usize) -> bool {
        let (mut times, mut alarms) = (Vec::new(), 0);
        for _ in 0..replays {
            let (runner, began) = (self.project.runner(), Instant::now());
            let replayed =
                runner.replay(&self.project.commit, &self.files, &self.paths, |_| {}).await.unwrap();
            eprintln!("  sound build: {:.1?}", times.push_mut(began.elapsed()));
            if !replayed.passed() {
                alarms += 1;
                eprintln!(
                    "  {:?} {:#?}",
                    replayed.app,
                    replayed.results.iter().find(|result| !result.passed)
                );
            }
        }
        times.sort();
        let Some(&slowest) = times.last() else { return true };
        println!(
            "Full replay: median {:.1?}, slowest {slowest:.1?} (target: under {REPLAY_TARGET:?})",
            times[replays / 2]
        );
        println!("False alarms: {alarms} in {replays} replays (target: 0)");
        alarms == 0 && slowest < REPLAY_TARGET
    }

    /// Each replay has all the checks in their usual order, and ends at its first confirmed failure.
    async fn try_regressions(&self, options: &Options) -> bool {
        let mut runner = self.project.runner();
        runner.most_failures = 1;
        let (mut tried, mut caught) = (0, 0);
        for regression in workload::regressions().iter().skip(options.skip).take(options.regressions) {
            let commit = self.project.commit_with(&regression.file, &regression.text).await;
            let began = Instant::now();
            let replayed = runner.replay(&commit, &self.files, &self.paths, |_| {}).await.unwrap();
            let by = match &replayed.app {
                App::Failed { why, .. } => Some(why.as_str()),
                _ => replayed.results.iter().find(|result| !result.passed).map(|result| &*result.file),
            };
            eprintln!("  {}: {} ({:.1?})", regression.name, by.unwrap_or("MISSED"), began.elapsed());
            tried += 1;
            caught += usize::from(by.is_some());
        }
        println!("Regressions caught: {caught} of {tried} (target: all)");
        caught == tried
    }

    async fn try_one_sprint(&self) -> bool {
        let paths: Vec<_> = self.paths.iter().filter(|path| path.starts_with("1/")).cloned().collect();
        let began = Instant::now();
        let trials =
            self.project.runner().trial(&self.project.commit, &self.files, &paths, |_| {}).await.unwrap();
        let passing = trials.iter().filter(|trial| **trial == Trial::Passes).count();
        println!("Trial of {} new checks: {:.1?}, {passing} pass", paths.len(), began.elapsed());
        passing == paths.len()
    }

    async fn replay_broken_page(&self) -> bool {
        let (commit, began) = (self.project.commit_with("app.js", "").await, Instant::now());
        let replayed = self.project.runner().replay(&commit, &self.files, &self.paths, |_| {}).await.unwrap();
        let failed = replayed.results.iter().filter(|result| !result.passed).count();
        println!(
            "Replay with every browser check broken: {:.1?}, {failed} failures confirmed",
            began.elapsed()
        );
        failed > 0
    }
}
