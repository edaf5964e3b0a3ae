//! The gate bar: what happened, what else to know, and what each key will do about it.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{action::Action, context::ViewContext, page::Page};
use crate::{
    run::{
        GateKind, Outcome, PauseCause, Phase, Preview, Role,
        words::{between, count, span},
    },
    settings::Theme,
    tui::{
        text::wrap,
        widgets::{fit, hints, safe},
    },
};

pub type Message = (String, Style);

/// The first says where the run stands.
pub fn messages(cx: &ViewContext<'_>) -> Vec<Message> {
    let (state, theme) = (cx.state, cx.theme);
    let mut all = vec![match cx.phase {
        Phase::Interrupted if state.pause.is_none() => {
            ("The engine is not running. Resuming goes on where it stopped.".to_owned(), theme.strong)
        }
        Phase::Running => (cx.facts.summary.situation.clone(), theme.text),
        _ => (cx.facts.summary.situation.clone(), theme.strong),
    }];
    let mut add = |text: Option<String>, style| all.extend(text.map(|text| (text, style)));
    let left = |until| span(between(cx.now, until) + std::time::Duration::from_millis(999));
    let behind_pause = cx.facts.gate.filter(|_| matches!(cx.phase, Phase::Paused | Phase::Interrupted));
    add(behind_pause.and_then(|gate| state.handoff_line(state.step(gate.step)?)), theme.text);
    add(
        cx.live.wait.as_ref().map(|wait| {
            let clock =
                wait.until.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S").to_string();
            format!("Waiting {} more, until {clock}: {}.", left(wait.until), wait.reason)
        }),
        theme.warn,
    );
    let deadline = state.gate_deadline().filter(|_| cx.phase == Phase::Waiting);
    let stale = cx.gate_verdict().filter(|verdict| verdict.stale);
    let then = if stale.is_some() { "has the commit regraded" } else { "approves itself" };
    add(deadline.map(|at| format!("This gate {then} in {}.", left(at))), theme.warn);
    add(
        stale.map(|_| {
            "This verdict is stale: the criteria or the contract now ask more. Regrade it.".to_owned()
        }),
        theme.warn,
    );
    let version = state.criteria_version();
    add(
        state
            .criteria_fault
            .as_ref()
            .map(|fault| format!("Broken criteria save; v{version} stays in force. {fault}")),
        theme.fail,
    );
    let pending = state.audits.iter().filter(|job| state.is_pending(job)).count();
    add(
        (pending > 0).then(|| format!("Grading on the side: {} to go.", count(pending, "commit"))),
        theme.text,
    );
    add(cx.live.preview.as_ref().map(preview), theme.accent);
    add(steering(cx), theme.operator);
    let advice = state.ending.as_ref().map(|_| state.result_advice()).unwrap_or_default();
    // Going on is a key here, not a command line.
    all.extend(
        advice.into_iter().filter(|line| !line.contains("sprintdeck resume")).map(|line| (line, theme.text)),
    );
    all
}

fn preview(preview: &Preview) -> String {
    match preview {
        Preview::Starting => "Starting the app…".to_owned(),
        Preview::Ready { url: Some(url), .. } => format!("Try the app at {url}"),
        Preview::Ready { folder, url: None } => {
            format!("Try it in a copy of this commit: cd {}", folder.display())
        }
        Preview::Failed { log } => format!("The app did not start.\n{log}"),
    }
}

/// The latest message to an agent, while it is queued or its step is under way.
fn steering(cx: &ViewContext<'_>) -> Option<String> {
    let (state, latest) = (cx.state, cx.state.steering.last()?);
    let status = match (latest.delivered_in, cx.working()) {
        (Some(step), _) => {
            format!("Delivered to the {}", state.step(step).filter(|step| step.is_open())?.kind().role())
        }
        _ if state.ending.is_some() => return None,
        (None, None) => "Queued for the next step".to_owned(),
        (None, Some(step))
            if latest.interrupt || state.setup.cast[step.kind().role()].abilities.steers_mid_turn =>
        {
            "Queued".to_owned()
        }
        (None, Some(_)) => "Queued until this agent's turn ends".to_owned(),
    };
    let others = cx.facts.summary.steering_queued.saturating_sub(1);
    let others = if others > 0 { format!(", after {others} more") } else { String::new() };
    Some(format!("{status}{others}: “{}”", latest.text))
}

/// What approving will set in motion.
fn approval(kind: GateKind, cx: &ViewContext<'_>) -> &'static str {
    let (state, setup) = (cx.state, &cx.state.setup);
    let rounds_left = state.head().is_some_and(|step| step.task.round < setup.limits.max_rounds);
    match (kind, cx.gate_verdict().is_some_and(|verdict| verdict.passed)) {
        (GateKind::Plan, _) => "approve the plan",
        (GateKind::Contract, _) if cx.is_negotiating() => "approve despite the objections",
        (GateKind::Contract, _) => "approve and build",
        (GateKind::Build, _) if setup.switches.uses(Role::Evaluator) => "approve, on to grading",
        (GateKind::Build, _) => "approve",
        (GateKind::Verdict, _) if setup.switches.all_rounds && rounds_left => "accept, next round",
        (GateKind::Verdict, _) if setup.switches.all_rounds => "accept, deliver the best",
        (GateKind::Verdict, true) => "accept and deliver",
        (GateKind::Verdict, false) if rounds_left => "accept, send back",
        (GateKind::Verdict, false) => "accept, end as failed",
    }
}

fn offers(cx: &ViewContext<'_>) -> Vec<(Action, &'static str)> {
    use Action::*;
    let (state, mut offers) = (cx.state, Vec::new());
    let outcome = state.ending.as_ref().map(|ending| ending.outcome);
    match (state.pause.as_ref().map(|pause| pause.cause), outcome) {
        (Some(PauseCause::Budget), _) => offers.push((Budget, "raise the budget")),
        (_, Some(Outcome::Failed)) => offers.push((Budget, "allow more rounds")),
        _ if matches!(cx.phase, Phase::Paused | Phase::Interrupted | Phase::Stopped) => {
            offers.push((Pause, "resume"))
        }
        _ => {}
    }
    offers.extend(cx.facts.gate.map(|gate| (Approve, approval(gate.kind, cx))));
    let rest: &[Action] = match cx.facts.gate.map(|gate| gate.kind) {
        Some(GateKind::Plan) => &[Reprompt, EditSpec, EditPlan],
        Some(GateKind::Contract) => &[Reprompt, EditContract],
        Some(GateKind::Build) => &[Reprompt, Diff, TryApp],
        Some(GateKind::Verdict) => &[Override, Reprompt, Regrade, Criteria, Diff, TryApp],
        None if outcome.is_some() => &[Timeline, Diff, Leave],
        None if cx.phase != Phase::Running => &[Steer, Timeline, Stop],
        None if cx.is_negotiating() => return vec![(Steer, "join the negotiation"), (Pause, "pause")],
        None => &[Steer, Interrupt, Pause],
    };
    let label = |action: &Action| match action {
        TryApp if cx.live.preview.is_some() => "end the app",
        _ => action.hint(),
    };
    offers.extend(rest.iter().map(|action| (*action, label(action))));
    let pictured =
        cx.facts.gate.and_then(|gate| state.step(gate.step)).is_some_and(|step| !step.screenshots.is_empty());
    offers.extend(pictured.then_some((Screenshots, Screenshots.hint())));
    offers
}

pub fn action_hints(offers: &[(Action, &str)], width: usize, theme: &Theme) -> Line<'static> {
    let keys: Vec<_> = offers.iter().map(|(action, _)| action.key()).collect();
    hints(
        &keys.iter().zip(offers).map(|(key, (_, label))| (key.as_str(), *label)).collect::<Vec<_>>(),
        width,
        theme,
    )
}

/// The bar's rows, of which the keys are the last. Until it is `armed` they are drawn as inert.
pub fn rows(
    messages: &[Message],
    armed: bool,
    width: usize,
    most: usize,
    cx: &ViewContext<'_>,
) -> Vec<Line<'static>> {
    let (theme, width, most) = (cx.theme, width.saturating_sub(3), most.saturating_sub(1));
    let (mut rows, mut cut) = (Vec::new(), false);
    for (index, (text, style)) in messages.iter().enumerate() {
        let room = most.saturating_sub(rows.len() + messages.len() - index - 1).clamp(1, 3);
        let mut lines = wrap(safe(text, *style), width, "");
        if lines.len() > room {
            lines.truncate(room);
            let last = lines.pop().map(|last| fit(Span::styled(format!("{last} …"), *style), width));
            lines.extend(last);
            cut = true;
        }
        rows.extend(lines);
    }
    let mut offers = offers(cx);
    if cut || rows.len() > most {
        offers.insert(1, (Action::Situation, Action::Situation.hint()));
    }
    rows.truncate(most);
    let mut keys = action_hints(&offers, width, theme);
    keys.spans.iter_mut().filter(|_| !armed).for_each(|span| span.style = theme.faint);
    rows.push(keys);
    let edge = match cx.gate_verdict() {
        Some(verdict) => theme.outcome(verdict.passed),
        None => cx.badge().1,
    };
    rows.iter_mut().for_each(|row| row.spans.insert(0, Span::styled("▌ ", edge)));
    rows
}

/// Every message whole, line by line.
pub fn write_in_full(page: &mut Page<'_>, messages: &[Message]) {
    for (text, style) in messages {
        page.gap();
        text.lines().for_each(|line| page.say(line, *style));
    }
}
