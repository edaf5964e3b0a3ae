//! The Cost pane: the bill against the budget, its pace, who pays, and where it went.

use std::{collections::BTreeMap, time::Duration};

use ratatui::text::{Line, Span};

use crate::{
    run::{Cost, Role, words::span},
    tui::{
        deck::{context::ViewContext, page::Page},
        widgets::{meter, pad, safe},
    },
};

pub fn write(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let setup = &cx.state.setup;
    let roles: Vec<_> = setup.switches.roles().collect();
    let mut payers: Vec<_> = roles.iter().map(|role| setup.cast[*role].abilities.payer).collect();
    payers.extend(setup.app_model.iter().map(|model| model.abilities.payer));
    payers.sort_unstable();
    payers.dedup();
    page.note = match setup.demo {
        true => "pretend, no charge".to_owned(),
        false => payers.iter().map(|payer| payer.into_str()).collect::<Vec<_>>().join(" and "),
    };
    total(page, cx);
    roles.iter().for_each(|role| by_role(page, cx, *role));
    if let Some(model) = setup.app_model.as_ref().and_then(|app| app.model.as_ref()) {
        page.say(&format!("{} of that is the app's calls to {model}.", cx.state.cost.app), cx.theme.muted);
    }
    in_hand(page, cx);
    pace(page, cx);
    caveats(page, cx, &roles);
    if page.roomy {
        by_round(page, cx);
    }
}

fn total(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (theme, budget, cost) = (cx.theme, cx.state.setup.budget, cx.cost());
    let mut spent = vec![Span::styled(cost.to_string(), theme.strong)];
    let (cap, notional) = (cx.facts.view.cap_usd, cx.facts.view.notional);
    spent.extend(cap.map(|cap| Span::styled(format!(" of {cap}"), theme.muted)));
    spent.extend(notional.then(|| Span::styled(", notional", theme.muted)));
    let Some(cap) = cap else {
        return page.row(spent, Span::styled("no cap", theme.muted));
    };

    let share = budget.counted(&cost).to_f64() / cap.to_f64();
    let style = if share >= 0.8 { theme.warn } else { theme.accent };
    let percent = cost.known().map(|_| format!("{:.0}%", share * 100.0)).unwrap_or_default();
    page.row(spent, Span::styled(percent, theme.muted));
    page.row(meter(share, page.width, style, theme).to_vec(), "");
}

fn by_role(page: &mut Page<'_>, cx: &ViewContext<'_>, role: Role) {
    let (theme, role_config) = (cx.theme, &cx.state.setup.cast[role]);
    let cost = cx.cost_of(|step| step.role() == role);
    let mut who = pad(Span::styled(role.into_str(), theme.role(role)), 10);
    who.push_span(safe(role_config.model.as_ref().unwrap_or(&role_config.agent), theme.faint));
    page.row(who, Span::styled(cost.to_string(), theme.text));
}

/// The sprint and the round that the run is in.
fn in_hand(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let Some(head) = cx.state.head().filter(|head| head.sprint_number > 0) else { return };
    let (sprint, round) = (head.sprint_number, head.task.round);
    let mut parts = Vec::new();
    if cx.state.sprint_count() > 1 {
        parts.push(format!("this {} {}", cx.unit(), cx.cost_of(|step| step.sprint_number == sprint)));
    }
    if head.is_in_round() {
        let cost =
            cx.cost_of(|step| step.is_in_round() && (step.sprint_number, step.task.round) == (sprint, round));
        parts.push(format!("this round {cost}"));
    }
    page.figures(parts);
}

fn pace(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    let percent = |name, share: f64| format!("{name} {:.0}%", share * 100.0);
    let figures = [
        state
            .cost
            .known()
            .filter(|_| state.request().ending.is_none())
            .map(|_| format!("{}/min", state.burn_rate(cx.now))),
        state.cost.usage.cache_share().map(|share| percent("cache", share)),
        cx.live
            .contexts
            .get(&state.front_lane().id)
            .map(|used| percent("context", used.tokens as f64 / used.limit.max(1) as f64)),
    ];
    page.figures(figures.into_iter().flatten());
    if let Some(estimate) = &cx.facts.view.estimate {
        let style = if estimate.exceeds(cx.facts.view.cap_usd) { theme.warn } else { theme.muted };
        page.say(&estimate.line(cx.facts.view.cap_usd), style);
    }
}

fn caveats(page: &mut Page<'_>, cx: &ViewContext<'_>, roles: &[Role]) {
    let (setup, cost) = (&cx.state.setup, cx.state.cost);
    // A demo's pane has said in its title that nothing is billed.
    let mut notes: Vec<_> = cost.caveats().filter(|_| !setup.demo).collect();
    for role_config in roles.iter().map(|role| &setup.cast[*role]) {
        if !role_config.abilities.meters_cost {
            let minutes = setup.limits.step_minutes;
            notes.push(format!(
                "{} cannot report cost; each step is limited to {minutes} minutes.",
                role_config.agent
            ));
        }
    }
    if cost.unpriced > 0 && roles.iter().all(|role| setup.cast[*role].abilities.meters_cost) {
        notes.push("A model's price is unknown; give it in the config.".to_owned());
    }
    notes.dedup();
    notes.iter().for_each(|note| page.say(note, cx.theme.warn));
}

fn by_round(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    type Tally = (Cost, Duration);
    let theme = cx.theme;
    let mut sprints: BTreeMap<u32, BTreeMap<u32, Tally>> = BTreeMap::new();
    for step in cx.state.own_steps() {
        let round = if step.is_in_round() { step.task.round } else { 0 };
        let (cost, time) = sprints.entry(step.sprint_number).or_default().entry(round).or_default();
        (*cost, *time) = ([*cost, step.cost].into_iter().sum(), *time + step.counted_time());
    }
    let figures = |(cost, time): Tally| {
        Line::from(vec![
            Span::styled(span(time), theme.faint),
            Span::styled(format!("{cost:>9}"), theme.text),
        ])
    };
    page.gap();
    for (sprint, rounds) in sprints {
        let whole = (rounds.values().map(|tally| tally.0).sum(), rounds.values().map(|tally| tally.1).sum());

        let name = if sprint == 0 { "plan".to_owned() } else { format!("{} {sprint}", cx.unit()) };
        page.row(Span::styled(name, theme.text), figures(whole));
        for (round, tally) in rounds.iter().filter(|_| sprint > 0 && rounds.len() > 1) {
            let name = if *round == 0 { "  contract".to_owned() } else { format!("  round {round}") };
            page.row(Span::styled(name, theme.muted), figures(*tally));
        }
    }
}
