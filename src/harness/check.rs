//! Runs the project's own check, and decides whether a failure is the generator's doing.

use std::{collections::BTreeSet, time::Instant};

use super::{Harness, script::Script};
use crate::{
    agent::{Halt, Turn},
    run::{
        Activity, Checked, Output, State, Step, ToolResult,
        words::{clip, span},
    },
    sandbox::Sandbox,
    workspace::{Checkout, Workspace},
};

const SEARCHED_BYTES: u64 = 8 << 20;
const KEPT_BYTES: u64 = 8000;
const KEPT_FAILURES: usize = 2000;

impl Harness {
    pub(super) async fn check(&self, step: &Step, workspace: &Workspace) -> Result<Output, Halt> {
        let sandbox = Sandbox::open(workspace.policy(Checkout::Evaluator)).await?;
        let turn = Turn::open(self.recorder.clone(), step, sandbox.clone())?;
        let checked = turn.while_flushing(self.run_check(&turn)).await;
        sandbox.close().await;
        let mut checked = checked?;
        checked.blamed = !step.is_baseline() && self.recorder.read(|state| is_new_failure(state, &checked));
        Ok(Output::Check(checked.into()))
    }

    async fn run_check(&self, turn: &Turn) -> Result<Checked, Halt> {
        let command = self.recorder.read(|state| state.setup.check.clone().unwrap_or_default());
        let (began, limit) = (Instant::now(), self.command_limit());
        turn.show(Activity::ToolStarted { id: "check", name: "check", subject: &command });
        let mut script = Script::start(&turn.sandbox, &command, "check.log").await?;
        let status = tokio::select! {
            status = tokio::time::timeout(limit, script.child.wait()) => status,
            halt = turn.aborted() => return Err(halt),
        };
        let passed = status.as_ref().is_ok_and(|status| status.success());
        let unrunnable = status.as_ref().is_ok_and(|status| matches!(status.code(), Some(126 | 127)));
        let overrun = status
            .map_or_else(|_| format!("\nFAILED: it did not end within {}", span(limit)), |_| String::new());
        let (output, log) = (script.tail(SEARCHED_BYTES)? + &overrun, script.tail(KEPT_BYTES)? + &overrun);
        turn.show(Activity::ToolFinished {
            id: "check",
            ok: passed,
            took: began.elapsed(),
            result: ToolResult::Output(&output),
        });
        Ok(Checked {
            passed,
            unrunnable,
            blamed: false,
            failures: if passed { Vec::new() } else { failures(&output) },
            log,
        })
    }
}

/// A check that ran and failed before the run, and has never passed since,
/// is blamed only for failures that it did not report then.
fn is_new_failure(state: &State, now: &Checked) -> bool {
    let checks = || state.active_path().filter_map(|step| Some((step.is_baseline(), step.checked()?)));
    match checks().find(|(is_baseline, _)| *is_baseline) {
        _ if now.passed => false,
        Some((_, before)) if !before.unrunnable && checks().all(|(_, earlier)| !earlier.passed) => {
            now.failures.iter().any(|failure| before.failures.binary_search(failure).is_err())
        }
        _ => true,
    }
}

/// The lines in which common test runners name a failure, sorted, less the counts and times that vary.
fn failures(output: &str) -> Vec<String> {
    let names_failure = |line: &&str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        ["not ok", "✗", "✕", "✖", "×", "error:", "error["].iter().any(|mark| line.starts_with(mark))
            || words.any(|word| matches!(word, "FAIL" | "FAILED" | "FAILURE" | "ERROR"))
    };
    let is_figure =
        |word: &&str| word.trim_start_matches(['(', '[', '#']).starts_with(|c: char| c.is_ascii_digit());
    let steady = |line: &str| {
        clip(&line.split_whitespace().filter(|word| !is_figure(word)).collect::<Vec<_>>().join(" "), 200)
    };
    let lines: BTreeSet<_> = output.lines().map(str::trim).filter(names_failure).map(steady).collect();
    lines.into_iter().take(KEPT_FAILURES).collect()
}
