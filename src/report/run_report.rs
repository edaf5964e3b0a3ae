//! Everything that a report says about one run, in the form that its templates read.

use serde::Serialize;

use super::{
    phases::{PhaseTotals, StepTotals, phase_totals},
    sprints::{Sprint, sprints},
};
use crate::run::{
    Answer, Criteria, LedgerEntry, Planned, Role, RoleConfig, State, StepId, Switches, Usd, View,
};

#[derive(Serialize)]
pub(super) struct RunReport<'a> {
    summary: View,
    date: String,
    prompt: String,
    planned: Option<&'a Planned>,
    /// What one sprint is called in this run.
    unit: &'static str,
    budget: Option<String>,
    total: StepTotals,
    audits: StepTotals,
    cost_notes: Vec<String>,
    stages: Vec<PhaseTotals>,
    sprints: Vec<Sprint<'a>>,
    /// The open ones come first.
    findings: Vec<LedgerEntry>,
    open_findings: usize,
    proof: Option<String>,
    run_command: Option<String>,
    check_command: Option<&'a str>,
    interventions: Vec<Intervention>,
    criteria: &'a Criteria,
    versions: Vec<Vec<String>>,
    switches: String,
    cast: Vec<(Role, String)>,
}

/// Something that the operator did.
#[derive(Serialize)]
struct Intervention {
    #[serde(skip)]
    step: StepId,
    kind: &'static str,
    at: String,
    text: String,
}

impl<'a> RunReport<'a> {
    pub fn of(state: &'a State, engine_alive: bool) -> Self {
        let (setup, total) = (&state.setup, StepTotals::own(state));
        let changes = state.criteria_versions.windows(2).map(|pair| pair[1].changes_since(&pair[0]));
        let used = setup.switches.roles();
        let (summary, findings) = (state.view(engine_alive), open_first(state));
        Self {
            date: state.created.strftime("%-d %B %Y, %H:%M UTC").to_string(),
            prompt: state.prompts(),
            planned: state.planned(),
            unit: setup.switches.unit(),
            budget: summary.cap_usd.map(|cap| cap.to_string()),
            cost_notes: cost_notes(&total),
            total,
            audits: StepTotals::audits(state),
            stages: phase_totals(state).into_iter().filter(|totals| totals.outlay.steps > 0).collect(),
            sprints: sprints(state),
            open_findings: findings.iter().filter(|entry| entry.is_open()).count(),
            findings,
            proof: summary.proof.map(|proof| proof.to_string()),
            summary,
            run_command: state.run_command(),
            check_command: setup.check.as_deref(),
            interventions: interventions(state),
            criteria: state.criteria(),
            versions: changes.collect(),
            switches: switch_words(&setup.switches)
                .map(|(name, value)| format!("{name}: {value}"))
                .join(" · "),
            cast: used.map(|role| (role, describe_role(&setup.cast[role]))).collect(),
        }
    }
}

/// The title of each sprint that is done, with those of its features.
pub(super) fn done_sprints(state: &State) -> Vec<(&str, Vec<&str>)> {
    let titles = state.delivered_sprints().into_iter().filter_map(|end| {
        let features: Vec<_> = end.features().into_iter().map(|feature| &*feature.title).collect();
        (!features.is_empty()).then_some((&*end.sprint()?.title, features))
    });
    titles.collect()
}

pub(super) fn open_first(state: &State) -> Vec<LedgerEntry> {
    let mut findings = state.findings();
    findings.sort_by_key(|entry| (!entry.is_open(), !entry.finding.is_serious()));
    findings
}

pub(super) fn cost_notes(total: &StepTotals) -> Vec<String> {
    let cost = total.sum;
    let app =
        (cost.app > Usd::ZERO).then(|| format!("{} was spent on the app's own calls to a model.", cost.app));
    let unpriced = (cost.unpriced > 0).then(|| "Some of the work has no known price.".to_owned());
    cost.caveats().chain(app).chain(unpriced).collect()
}

/// `anthropic, claude-opus-5-6, high effort`.
pub(super) fn describe_role(role_config: &RoleConfig) -> String {
    let effort = role_config.effort.map(|effort| format!("{effort} effort"));
    [
        Some(role_config.agent.clone()),
        role_config.model.clone().filter(|model| *model != role_config.agent),
        effort,
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(", ")
}

pub(super) fn switch_words(switches: &Switches) -> [(&'static str, &'static str); 5] {
    let word = |on| if on { "on" } else { "off" };
    [
        ("planner", switches.planner.into_str()),
        ("sprints", word(switches.sprints)),
        ("contract", word(switches.contract)),
        ("evaluator", switches.evaluator.into_str()),
        ("all rounds", word(switches.all_rounds)),
    ]
}

fn interventions(state: &State) -> Vec<Intervention> {
    let mut all = Vec::new();
    for steering in &state.steering {
        let step = steering.delivered_in().and_then(|id| state.step(id));
        let at = step.map_or("not yet delivered".to_owned(), |step| step.label());
        all.push(Intervention {
            step: step.map_or(StepId(u32::MAX), |step| step.id),
            kind: "steer",
            at,
            text: steering.text.clone(),
        });
    }
    for step in &state.steps {
        let mut add = |kind, text| all.push(Intervention { step: step.id, kind, at: step.label(), text });
        if step.was_edited() {
            add("edit", format!("Edited the {}.", if step.sprint_number == 0 { "plan" } else { "contract" }));
        }
        step.rulings().iter().for_each(|ruling| add("override", ruling.to_string()));
        match step.answer() {
            Some(Answer::Reprompt(note)) => add("re-prompt", note.clone()),
            Some(Answer::Regrade) => add("regrade", "Had the same commit graded again.".to_owned()),
            Some(Answer::Approve) | None => {}
        }
    }
    all.sort_by_key(|intervention| intervention.step);
    all
}
