//! Runs side by side.

use std::iter::once;

use color_eyre::eyre::Result;
use minijinja::{context, value::Serde};
use serde::Serialize;

use strum::VariantArray;

use super::{
    Conditions,
    phases::{PhaseTotals, StepTotals, phase_totals},
    render::render,
    run_report::{cost_notes, describe_role, switch_words},
    sprints::round_count,
};
use crate::{
    run::{
        FindingStatus, Mode, PerRole, Phase, Role, RoleConfig, State, Switches, Verdict,
        text::one_line,
        words::{clip, short},
    },
    store::RunDir,
};

/// The fields of `compare --json`.
#[derive(Serialize)]
pub struct Comparison {
    runs: Vec<ComparedRun>,
    /// Who gave the runs' `grade`s, and on which criteria.
    graded_by: Option<String>,
}

#[derive(Serialize)]
struct ComparedRun {
    id: String,
    title: String,
    mode: Mode,
    state: Phase,
    commit: Option<String>,
    switches: Switches,
    cast: PerRole<RoleConfig>,
    #[serde(flatten)]
    own: StepTotals,
    cost_notes: Vec<String>,
    phases: Vec<PhaseTotals>,
    rounds: usize,
    findings: usize,
    findings_fixed: usize,
    audits: StepTotals,
    grade: Option<Verdict>,
}

/// A heading, and rows of a label and a cell for each run.
type Section = (&'static str, Vec<(String, Vec<String>)>);

impl ComparedRun {
    fn of(run: &RunDir, state: &State, grade: Option<Verdict>) -> Self {
        let (findings, own) = (state.findings(), StepTotals::own(state));
        Self {
            id: state.setup.id.clone(),
            title: state.title(),
            mode: state.setup.mode,
            state: state.phase(run.has_engine()),
            commit: state.shown_commit().map(str::to_owned),
            switches: state.setup.switches,
            cast: state.setup.cast.clone(),
            cost_notes: cost_notes(&own),
            own,
            phases: phase_totals(state),
            rounds: round_count(state),
            findings: findings.len(),
            findings_fixed: findings.iter().filter(|entry| entry.status == FindingStatus::Fixed).count(),
            audits: StepTotals::audits(state),
            grade,
        }
    }
}

fn totals_cell(outlay: &StepTotals) -> String {
    if outlay.steps == 0 { "-".to_owned() } else { format!("{} in {}", outlay.cost, outlay.time) }
}

impl Comparison {
    pub fn of(runs: &[(RunDir, State)]) -> Self {
        let graded = Conditions::shared_by(&runs.iter().map(|(_, state)| state).collect::<Vec<_>>());
        let grade = |index: usize| graded.as_ref().and_then(|(_, verdicts)| verdicts.get(index).cloned());
        Self {
            runs: runs
                .iter()
                .enumerate()
                .map(|(index, (run, state))| ComparedRun::of(run, state, grade(index)))
                .collect(),
            graded_by: graded
                .as_ref()
                .map(|(terms, _)| format!("{}, on {}", describe_role(&terms.evaluator), terms.criteria.name)),
        }
    }

    fn row(&self, label: &str, cell: impl Fn(&ComparedRun) -> String) -> (String, Vec<String>) {
        (one_line(label), self.runs.iter().map(|run| one_line(&cell(run))).collect())
    }

    fn sections(&self) -> Vec<Section> {
        let Some(first) = self.runs.first() else { return Vec::new() };
        let result = vec![
            self.row("title", |run| clip(&run.title, 36)),
            self.row("state", |run| run.state.to_string()),
            self.row("commit", |run| run.commit.as_deref().map_or("-", short).to_owned()),
            self.row("rounds", |run| run.rounds.to_string()),
            self.row("findings caught", |run| format!("{} ({} fixed)", run.findings, run.findings_fixed)),
        ];
        let switches = switch_words(&first.switches).into_iter().enumerate();
        let switches = switches
            .map(|(at, (name, _))| self.row(name, |run| switch_words(&run.switches)[at].1.to_owned()));
        let harness = once(self.row("mode", |run| run.mode.to_string()))
            .chain(switches)
            .chain([self.row("context", |run| run.cast.generator.context.to_string())]);
        let cast = Role::VARIANTS.iter().map(|role| {
            self.row(role.into_str(), |run| {
                if run.switches.uses(*role) { describe_role(&run.cast[*role]) } else { "-".to_owned() }
            })
        });
        let sections = [
            ("Result", result),
            ("Harness", harness.collect()),
            ("Models", cast.collect()),
            ("Cost and time", self.cost_rows(first)),
        ];
        sections.into_iter().chain(self.grade_section(first)).collect()
    }

    fn cost_rows(&self, first: &ComparedRun) -> Vec<(String, Vec<String>)> {
        let phases = first.phases.iter().enumerate();
        let phases =
            phases.map(|(at, entry)| self.row(entry.phase, |run| totals_cell(&run.phases[at].outlay)));
        let totals = [
            self.row("total", |run| totals_cell(&run.own)),
            self.row("audits and questions, not in total", |run| totals_cell(&run.audits)),
        ];
        phases.chain(totals).filter(|(_, cells)| cells.iter().any(|cell| cell != "-")).collect()
    }

    fn grade_section(&self, first: &ComparedRun) -> Option<Section> {
        let row = |label: &str, cell: &dyn Fn(&Verdict) -> String| {
            self.row(label, |run| run.grade.as_ref().map(cell).unwrap_or_default())
        };
        let score =
            |verdict: &Verdict, at: usize| verdict.scores.get(at)?.score().map(|score| score.to_string());
        let scores = first.grade.as_ref()?.scores.iter().enumerate();
        let scores =
            scores.map(|(at, mark)| row(&mark.name, &|verdict| score(verdict, at).unwrap_or_default()));
        let holding = |verdict: &Verdict| verdict.items.len() - verdict.failed_items();
        let totals = [
            row("weighted score", &|verdict| format!("{:.2}", verdict.weighted)),
            row("features that hold", &|verdict| format!("{} of {}", holding(verdict), verdict.items.len())),
            row("verdict", &|verdict| if verdict.passed { "PASS" } else { "FAIL" }.to_owned()),
        ];
        Some(("Blind grade", scores.chain(totals).collect()))
    }

    /// Rows of cells, with a column for each run. A heading is a row of one cell, in capitals.
    pub fn table(&self) -> Vec<Vec<String>> {
        let sections = self
            .sections()
            .into_iter()
            .flat_map(|(heading, rows)| once((heading.to_uppercase(), Vec::new())).chain(rows));
        let rows = once(self.row("RUN", |run| run.id.clone())).chain(sections);
        rows.map(|(label, cells)| once(label).chain(cells).collect()).collect()
    }

    /// What a reader of the table should know.
    pub fn notes(&self) -> Vec<String> {
        let costs = self
            .runs
            .iter()
            .flat_map(|run| run.cost_notes.iter().map(|note| format!("Run {}: {note}", run.id)));
        self.graded_by.iter().map(|grader| format!("Graded by {}.", one_line(grader))).chain(costs).collect()
    }

    pub fn page(&self) -> Result<String> {
        render("compare.html", context! { comparison => Serde(self), sections => Serde(self.sections()) })
    }
}
