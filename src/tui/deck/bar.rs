//! The gate bar: what happened, what else to know, and what each key will do about it.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{action::Action, availability::action_for, context::ViewContext, page::Page};
use crate::{
    run::{
        GateKind, Host, Phase, Preview,
        words::{between, count, some_of, span},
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
    let view = &cx.facts.view;
    let mut all = vec![match cx.phase {
        Phase::Interrupted if view.pause.is_none() => {
            ("The engine is not running. Resuming continues where it stopped.".to_owned(), theme.strong)
        }
        Phase::Running | Phase::Waiting if view.gate.is_none() => (view.situation.clone(), theme.text),
        _ => (view.situation_and_hint(), theme.strong),
    }];
    let mut add = |text: Option<String>, style| all.extend(text.map(|text| (text, style)));
    let left = |until| span(between(cx.now, until) + std::time::Duration::from_millis(999));
    let behind_pause = cx.facts.view.gate.filter(|_| matches!(cx.phase, Phase::Paused | Phase::Interrupted));
    add(behind_pause.and_then(|gate| state.handoff_line(state.step(gate.step)?)), theme.text);
    add(
        cx.live.wait().map(|wait| {
            let clock =
                wait.until.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S").to_string();
            format!("Waiting {} more, until {clock}: {}.", left(wait.until), wait.reason)
        }),
        theme.warn,
    );
    let deadline = view.gate.and_then(|gate| gate.deadline);
    let stale = cx.gate_verdict().filter(|verdict| verdict.stale);
    let then = if view.gate.is_some_and(|gate| gate.regrades) {
        "has the commit regraded"
    } else {
        "approves itself"
    };
    add(deadline.map(|at| format!("This gate {then} in {}.", left(at))), theme.warn);
    add(
        stale.map(|_| {
            "This verdict is stale: the criteria or the contract now ask more. Regrade it.".to_owned()
        }),
        theme.warn,
    );
    for lane in view.lanes.iter().filter(|lane| lane.id != state.front_lane().id && view.pause.is_none()) {
        let needs_operator = lane.pause.is_some() || view.gates.iter().any(|gate| gate.lane == lane.id);
        let key = Action::NextSprint.key();
        add(
            needs_operator.then(|| {
                format!("Sprint {} needs you: {}. Press {key} to see it.", lane.sprint, lane.status)
            }),
            theme.warn,
        );
    }
    let version = state.criteria_version();
    add(
        state
            .criteria_fault
            .as_ref()
            .map(|fault| format!("Broken criteria save; v{version} stays in force. {fault}")),
        theme.fail,
    );
    add(refusals(state.recent_refusals()).filter(|_| view.ending.is_none()), theme.warn);
    let pending = view.audits_pending;
    add((pending > 0).then(|| format!("Audits: {} to go.", count(pending, "commit"))), theme.text);
    add(cx.live.preview.as_ref().map(preview), theme.accent);
    add(steering(cx), theme.operator);
    add(answer(cx), theme.text);
    add(
        view.queued.last().map(|prompt| format!("Queued for when this has passed: “{prompt}”")),
        theme.operator,
    );
    let in_shell = view.gate.and_then(|gate| state.step(gate.step)).is_some_and(|step| step.in_shell);
    add(in_shell.then(|| "A shell holds this gate: it is open, or has left changes.".to_owned()), theme.warn);
    all.extend(view.ending.iter().flat_map(|_| state.result_advice()).map(|line| (line, theme.text)));
    all
}

fn refusals(hosts: &[Host]) -> Option<String> {
    let (latest, earlier) = hosts.split_last()?;
    let others = if earlier.is_empty() {
        String::new()
    } else {
        format!(" Also refused: {}.", some_of(earlier.iter().rev()))
    };
    Some(format!("The sandbox refused {latest}. Press {} to allow it.{others}", Action::Allow.key()))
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

/// The latest question, until the build has moved on.
fn answer(cx: &ViewContext<'_>) -> Option<String> {
    let state = cx.state;
    let (lane, question) = state.lanes.iter().rev().find_map(|lane| Some((lane, lane.question()?)))?;
    let is_recent = !lane.closed || lane.head() > state.front_lane().head();
    is_recent.then(|| match state.answer_in(lane) {
        None => format!("Asking the {}: “{}”", question.role, question.text),
        Some(Ok(answer)) => format!("The {} answers: {answer}", question.role),
        Some(Err(why)) => format!("The {} could not answer. {why}", question.role),
    })
}

/// The latest message to an agent, while it is queued or its step is under way.
fn steering(cx: &ViewContext<'_>) -> Option<String> {
    let (state, latest) = (cx.state, cx.state.steering.last()?);
    let status = match (latest.delivered_in(), cx.working()) {
        (Some(step), _) => {
            format!("Delivered to the {}", state.step(step).filter(|step| step.is_open())?.role())
        }
        _ if state.has_ended() => return None,
        (None, Some(step)) if latest.to.is_at_work_in(step) => {
            match latest.interrupt || step.agent.abilities.steers_mid_turn {
                true => format!("Queued for {}", latest.to),
                false => "Queued until this agent's turn ends".to_owned(),
            }
        }
        (None, _) => format!("Queued until {} next works", latest.to),
    };
    let others = cx.facts.view.steering_queued.saturating_sub(1);
    let others = if others > 0 { format!(", after {others} more") } else { String::new() };
    Some(format!("{status}{others}: “{}”", latest.text))
}

/// What the view suggests, with the screens that suit the moment.
fn offers<'a>(cx: &ViewContext<'a>) -> Vec<(Action, &'a str)> {
    use Action::*;
    let view = &cx.facts.view;
    let label = |meaning| match action_for(meaning)? {
        TryApp if cx.live.preview.is_some() => Some((TryApp, "end the app")),
        action => Some((action, view.actions.check(meaning).ok()?)),
    };
    let mut offers: Vec<_> = view.actions.suggested.iter().copied().filter_map(label).collect();
    let mut offer_before = |action: Action, later: &[Action]| {
        let place = offers.iter().position(|(other, _)| later.contains(other)).unwrap_or(offers.len());
        offers.insert(place, (action, action.hint()));
    };
    match view.gate {
        Some(gate) if gate.kind == GateKind::Verdict => offer_before(Criteria, &[Diff]),
        None if !matches!(cx.phase, Phase::Running | Phase::Waiting) => offer_before(Timeline, &[Diff, Stop]),
        _ => {}
    }
    if view.lanes.len() > 1 {
        offer_before(NextSprint, &[Diff, TryApp]);
    }
    if view.ending.is_some() {
        offer_before(Leave, &[]);
    }
    if view.gate.and_then(|gate| cx.state.step(gate.step)).is_some_and(|step| !step.screenshots.is_empty()) {
        offer_before(Screenshots, &[]);
    }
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
        offers.insert(offers.len().min(1), (Action::Situation, Action::Situation.hint()));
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
