//! Tells an operator who is away that the run waits, has paused or has ended.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use color_eyre::eyre::{Report, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tokio::{io::AsyncWriteExt, process::Command, task::JoinSet, time::timeout};

use super::webhook::{self, Notification};
use crate::{
    run::{
        GateId, LaneId, PauseCause, Phase, State, View,
        text::{Secrets, one_line},
        words::{clip, error_line},
    },
    settings::Notify,
    store::RunDir,
};

const HOOK_LIMIT: Duration = Duration::from_secs(30);
/// How long an engine that is leaving waits for its last notifications.
const LAST_WORD: Duration = Duration::from_secs(5);

/// How many of the things that fail a notification names.
const WORST: usize = 3;

pub struct Notifier {
    settings: Notify,
    folder: PathBuf,
    secrets: Secrets,
    /// `None` until a state has been seen.
    last: Option<Vec<Trigger>>,
    sending: JoinSet<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trigger {
    Gate(GateId, LaneId),
    /// While others continue.
    LanePaused(LaneId),
    Paused,
    Ended(Phase),
}

impl Trigger {
    fn all_in(state: &State) -> Vec<Self> {
        match state.phase(true) {
            Phase::Running | Phase::Waiting => {
                let gates = state.waiting_gates().into_iter().map(|gate| Self::Gate(gate.id, gate.lane));
                gates.chain(state.lanes_paused_alone().map(|lane| Self::LanePaused(lane.id))).collect()
            }
            Phase::Paused if state.pause().is_some_and(|pause| pause.cause == PauseCause::Gate) => Vec::new(),
            Phase::Paused | Phase::Interrupted => vec![Self::Paused],
            ended => vec![Self::Ended(ended)],
        }
    }

    /// The event's name, and what it says of the run.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Gate(..) => ("gate", "needs you"),
            Self::LanePaused(_) => ("paused", "has paused one of its sprints"),
            Self::Paused => ("paused", "paused"),
            Self::Ended(phase) => ("ended", phase.into_str()),
        }
    }
}

impl Notifier {
    pub fn new(settings: Notify, run: &RunDir, secrets: Secrets) -> Self {
        Self { settings, folder: run.path().to_owned(), secrets, last: None, sending: JoinSet::new() }
    }

    pub fn silence(&mut self) {
        self.settings = Notify { bell: false, desktop: false, ..Notify::default() };
    }

    /// Sends in the background if `state` is news. The first state is not: an earlier engine told of it.
    pub fn observe(&mut self, state: &State) {
        let now = Trigger::all_in(state);
        let Some(before) = self.last.replace(now.clone()) else { return };
        for trigger in now.into_iter().filter(|trigger| !before.contains(trigger)) {
            while self.sending.try_join_next().is_some() {}
            let mut about = state.clone();
            if let Trigger::Gate(_, lane) | Trigger::LanePaused(lane) = trigger {
                about.focus = Some(lane);
            }
            self.announce(trigger, &about.view(true), worst(&about));
        }
    }

    /// For an error that ends the engine, which the journal may be in no state to record.
    pub fn report_failure(&mut self, state: &State, error: &Report) {
        let situation = format!("Its engine failed: {}", self.secrets.redact(&error_line(error)));
        self.announce(Trigger::Paused, &View { situation, ..state.view(false) }, Vec::new());
    }

    /// Gives what is under way a few seconds, then ends it.
    pub async fn finish(mut self) {
        timeout(LAST_WORD, async { while self.sending.join_next().await.is_some() {} }).await.ok();
        self.sending.shutdown().await;
    }

    fn announce(&mut self, trigger: Trigger, run: &View, worst: Vec<String>) {
        let (event, phrase) = trigger.words();
        let (title, body) = (format!("{} {phrase}", inert(&run.title)), inert(&run.situation_and_hint()));
        let mut notification = Notification { title, body, worst, json: String::new() };
        let text = format!("{}. {}", notification.title, notification.text());
        notification.json = json!({ "event": event, "text": text, "run": run }).to_string();
        if self.settings.desktop {
            let shown = feed(desktop(&notification.title, &notification.text()), String::new());
            // Many machines have no desktop, which is no fault.
            self.sending.spawn(async { drop(timeout(HOOK_LIMIT, shown).await) });
        }
        if let Some(line) = &self.settings.command {
            let mut command = Command::new("sh");
            command.arg("-c").arg(line).current_dir(&self.folder);
            self.send("command", feed(command, format!("{}\n", notification.json)));
        }
        if let Some(address) = self.settings.webhook.clone() {
            self.send("webhook", webhook::post(address, self.settings.format, notification));
        }
    }

    fn send(&mut self, hook: &'static str, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.sending.spawn(async move {
            let cause = match timeout(HOOK_LIMIT, work).await {
                Ok(Ok(())) => return,
                Ok(Err(error)) => error_line(&error),
                Err(_) => format!("it took more than {} seconds", HOOK_LIMIT.as_secs()),
            };
            writeln!(io::stderr(), "warning: the notify {hook} failed: {cause}").ok();
        });
    }
}

/// What fails at the open gate, or at the verdict that failed the run.
fn worst(state: &State) -> Vec<String> {
    let delivered = state.delivered_round().and_then(|round| state.step(round.step));
    let step = delivered
        .or(state.head())
        .filter(|_| state.front_gate().is_some() || state.phase(true) == Phase::Failed);
    let rows = step.and_then(|step| state.decision(step)).map(|decision| decision.rows).unwrap_or_default();
    let bad: Vec<_> = rows.iter().filter(|row| row.sign.is_bad()).collect();
    let more = bad.len().checked_sub(WORST).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    bad.iter().take(WORST).map(|row| inert(&row.line())).chain(more).collect()
}

/// One line without angle brackets, which desktops and chat services read as links and mentions.
fn inert(text: &str) -> String {
    clip(&one_line(text), 300).replace('<', "‹").replace('>', "›")
}

fn desktop(title: &str, body: &str) -> Command {
    if cfg!(target_os = "macos") {
        let script =
            "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        let mut command = Command::new("osascript");
        command.args(["-e", script, "--", title, body]);
        return command;
    }
    // notify-send decodes backslash escapes in the body, which is then read as markup.
    let body = body.replace('\\', "\\\\").replace('&', "&amp;");
    let mut command = Command::new("notify-send");
    command.args(["--app-name=sprintdeck", "--", title, &body]);
    command
}

/// Ends a hook that has not finished, with all that it started.
struct Unfinished(Option<Pid>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

async fn feed(mut command: Command, input: String) -> Result<()> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    let mut unfinished = Unfinished(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    if let Some(mut stdin) = child.stdin.take() {
        // A hook need not read its input.
        stdin.write_all(input.as_bytes()).await.ok();
    }
    let status = child.wait().await?;
    unfinished.0 = None;
    ensure!(status.success(), "{status}");
    Ok(())
}
