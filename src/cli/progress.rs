//! A run as lines for a log, and its exit code.

use std::{process::ExitCode, time::Duration};

use color_eyre::eyre::Result;
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::terminal::{exit_summary, say};
use crate::{
    link::Follower,
    run::{
        Answer, Event, Phase, Record, State, Step, Wait,
        text::one_line,
        words::{between, clip, count, short, some_of, span},
    },
};

/// A build can take an hour, and CI services end a job that is silent for ten minutes.
const HEARTBEAT: Duration = Duration::from_secs(240);

/// Prints what happens for as long as an engine lives and `should_continue` holds.
pub async fn follow(mut follower: Follower, should_continue: impl Fn(&State) -> bool) -> Result<ExitCode> {
    follower.catch_up(|state, record| _ = print(state, record))?;
    let mut heartbeat = Instant::now() + HEARTBEAT;
    let mut shown: Option<Wait> = None;
    while follower.engine_alive && should_continue(&follower.state) {
        let due = heartbeat;
        let changed = follower.changed(|state, record| {
            if print(state, record) {
                heartbeat = Instant::now() + HEARTBEAT;
            }
        });
        timeout_at(due, changed).await.unwrap_or(Ok(()))?;
        if Instant::now() >= heartbeat {
            heartbeat = Instant::now() + HEARTBEAT;
            say(stamped(&follower.state, Timestamp::now(), &follower.state.situation()));
        }
        if let Some(wait) = follower.live.wait().filter(|wait| shown.as_ref() != Some(wait)) {
            let now = Timestamp::now();
            say(stamped(
                &follower.state,
                now,
                &format!("Waiting {}: {}", span(between(now, wait.until)), wait.reason),
            ));
        }
        shown = follower.live.wait().cloned();
    }
    say(exit_summary(&follower.state, follower.engine_alive).join("\n"));
    let has_died = follower.phase() == Phase::Interrupted && follower.state.pause().is_none();
    Ok(if has_died { ExitCode::FAILURE } else { exit_code(follower.phase()) })
}

/// For a run that has come to rest.
pub fn exit_code(phase: Phase) -> ExitCode {
    ExitCode::from(match phase {
        Phase::Passed | Phase::Finished => 0,
        Phase::Failed | Phase::Stopped => 3,
        Phase::Running | Phase::Waiting | Phase::Paused | Phase::Interrupted => 4,
    })
}

/// Returns whether there was anything to print.
fn print(state: &State, record: &Record) -> bool {
    let lines: Vec<_> = record.events.iter().flat_map(|event| lines(state, event)).collect();
    lines.iter().for_each(|line| say(stamped(state, record.at, line)));
    !lines.is_empty()
}

/// The stamp comes first on every line, so an agent's text can never pass for a CI command.
fn stamped(state: &State, at: Timestamp, line: &str) -> String {
    let seconds = between(state.created, at).as_secs();
    format!(
        "{}:{:02}:{:02} {:>8}  {}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        state.cost,
        one_line(line)
    )
}

fn lines(state: &State, event: &Event) -> Vec<String> {
    let line = match event {
        Event::StepStarted { step, .. } => {
            format!("Started: {}", state.step(*step).map(Step::label).unwrap_or_default())
        }
        Event::StepFinished { step, .. } => {
            return state.step(*step).map(|step| handoff(state, step)).unwrap_or_default();
        }
        Event::Requested { prompt, .. } => format!("Follow-up: {}", clip(prompt, 200)),
        Event::Queued { prompts } => format!("Queued: {}", count(prompts.len(), "request")),
        Event::Skipped { .. } => format!("Skipped: {}", state.skipped_names().unwrap_or_default()),
        Event::CastSet { role, agent } => format!("The {role} is now {agent}"),
        Event::ShellSet { open: true, .. } => "The operator opened a shell".to_owned(),
        Event::Escalated { reason, .. } => {
            state.setup.escalation.iter().map(|agent| format!("{reason} It goes to {agent}.")).collect()
        }
        Event::FellBack { agent, reason, .. } => agent.takeover_line(reason),
        Event::LaneClosed { lane, dropped: Some(why) } => {
            let head = state.lane(*lane).and_then(|lane| state.head_of(lane));
            return Vec::from_iter(head.map(|step| format!("Gave up on {}: {why}", step.label())));
        }
        Event::HandoffRejected { error, .. } => format!("Handoff refused: {error}"),
        Event::ContextCut { policy, tokens, .. } => format!("Context cut at {tokens} tokens ({policy})"),
        Event::Spent { spend: Some(spend), hold: Some(_), .. } if spend.estimated => {
            "A reply was cut off; its cost is an estimate".to_owned()
        }
        Event::GateOpened { gate, kind, .. }
            if state.is_active() && state.waiting_gates().iter().any(|open| open.id == *gate) =>
        {
            let flag = if state.has_several_lanes() { format!(" --gate {gate}") } else { String::new() };
            format!("Waiting at the {kind} gate: sprintdeck approve --run {}{flag}", state.setup.id)
        }
        Event::GateClosed { by_policy: false, answer, gate } => match answer {
            Answer::Approve if state.gate(*gate).is_some_and(|gate| !gate.rulings.is_empty()) => {
                return Vec::new();
            }
            Answer::Approve => "The operator approved".to_owned(),
            Answer::Reprompt(note) => format!("The operator re-prompted: {note}"),
            Answer::Regrade => "The operator asked for a regrade".to_owned(),
        },
        Event::Overridden { ruling, .. } => format!("The operator ruled that {ruling}"),
        Event::PlanEdited { .. } => "The operator edited the plan".to_owned(),
        Event::ContractEdited { .. } => "The operator edited the contract".to_owned(),
        Event::CriteriaChanged { criteria } => {
            let version = state.criteria_version();
            let changes = criteria.changes_since(state.criteria_at(version - 1)).join("; ");
            let open = state.open_verdict().map(|verdict| {
                let stale = if verdict.stale { " It is stale: sprintdeck regrade" } else { "" };
                format!("The open verdict is now: {}{stale}", verdict.headline())
            });
            return [format!("Criteria v{version}: {changes}")].into_iter().chain(open).collect();
        }
        Event::HostRefused { host } => {
            format!("The sandbox refused {host}. To let it through: sprintdeck allow {host}")
        }
        Event::CriteriaFault { error: Some(error) } => {
            format!("Criteria v{} stay in force: {error}", state.criteria_version())
        }
        Event::Steered { to, text, .. } => format!("Steering queued for {to}: {text}"),
        Event::SteeringDelivered { .. } => "Steering delivered".to_owned(),
        Event::BudgetSet { budget } => {
            budget.cap.map_or("No budget".to_owned(), |cap| format!("Budget: {cap}"))
        }
        Event::FailuresAccepted { names } => {
            format!("The operator accepted these failures: {}", some_of(names))
        }
        Event::Rewound { to, .. } => format!("Rewound to step {to}"),
        Event::Delivered { delivery, .. } => {
            format!("Delivered {} to {}", short(&delivery.commit), delivery.branch)
        }
        Event::Paused { pause, .. } => format!("Paused ({})", pause.cause),
        Event::SprintFailed { detail, .. } if state.has_several_lanes() => detail.clone(),
        Event::Resumed { .. } => "Resumed".to_owned(),
        _ => return Vec::new(),
    };
    vec![line]
}

fn handoff(state: &State, step: &Step) -> Vec<String> {
    let objections = step.review().into_iter().flat_map(|review| &review.objections);
    let findings = step.grading().into_iter().flat_map(|grading| &grading.assessment.findings);
    let scores = state.verdict(step).map(|verdict| format!("Scores: {}", verdict.score_line()));
    let is_one_of_several = state.has_several_lanes() && step.sprint_number > 0;
    let lead = if is_one_of_several { format!("Sprint {}. ", step.sprint_number) } else { String::new() };
    (state.handoff_line(step).map(|line| lead + &line).into_iter().chain(scores))
        .chain(objections.map(|objection| format!("Objection: {}", objection.text)))
        .chain(findings.map(|finding| {
            let severity = finding.severity.map(|severity| format!(" ({severity})")).unwrap_or_default();
            format!("Finding {}{severity}: {}", finding.id.as_deref().unwrap_or_default(), finding.title)
        }))
        .collect()
}
