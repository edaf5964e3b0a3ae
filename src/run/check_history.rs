//! What a run's earlier checks, and the operator's answers to them, mean for its next step.

use std::collections::HashSet;

use super::{
    CheckHistory, Checked, Event, Lane, Pause, PauseCause, State, Step, StepKind,
    words::{count, some_of},
};

impl State {
    /// The checks up to `step` that were not blamed, newest first. One from before its sprint's last merge is
    /// left out, since it lacks the tests that the merge brought.
    pub fn unblamed_checks<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = (&'a Step, &'a Checked)> {
        let mut merged = None;
        let current = self.lineage(step).filter(move |step| {
            merged = if step.kind() == StepKind::Merge { Some(&step.task.sprint) } else { merged };
            merged != Some(&step.task.sprint)
        });
        current.filter_map(|step| Some((step, step.checked().filter(|checked| !checked.blamed)?)))
    }

    pub fn check_history<'a>(&'a self, step: &'a Step) -> CheckHistory<'a> {
        let mut earlier: Vec<_> = self.unblamed_checks(step).map(|(_, checked)| checked).collect();
        earlier.reverse();
        let last = self.unblamed_checks(step).next();
        let since = self.lineage(step).take_while(|other| last.is_none_or(|(last, _)| other.id != last.id));
        let mut removed: Vec<_> =
            since.filter_map(Step::built).flat_map(|built| &built.report.removed_tests).collect();
        removed.sort_by_key(|test| &test.name);
        removed.dedup_by_key(|test| &test.name);
        // A later check was not blamed, so its failures are the accepted ones that have not been fixed since.
        // Version 0.1 asked nobody, and let them all stand.
        let tolerated = last.into_iter().flat_map(|(step, checked)| {
            let needs_consent = step.is_baseline() && checked.tests.is_some();
            checked.acceptable_failures().iter().filter(move |name| !needs_consent || self.is_accepted(name))
        });
        CheckHistory { earlier, tolerated: tolerated.collect(), removed }
    }

    fn is_accepted(&self, failure: &String) -> bool {
        self.setup.accepted_failures.all || self.setup.accepted_failures.names.contains(failure)
    }

    /// The check before the run, while it has failures that are neither fixed nor accepted.
    pub fn failing_baseline<'a>(&'a self, step: &'a Step) -> Option<&'a Checked> {
        let (_, checked) = self.unblamed_checks(step).next().filter(|(step, _)| step.is_baseline())?;
        let tolerated = self.check_history(step).tolerated.len();
        (!checked.passed && (tolerated == 0 || tolerated < checked.failures.len())).then_some(checked)
    }

    /// The failures from before the run that the operator can still accept.
    pub fn unaccepted_failures(&self) -> Vec<String> {
        let baseline = self.head().and_then(|head| self.failing_baseline(head));
        let failures = baseline.into_iter().flat_map(Checked::acceptable_failures);
        failures.filter(|name| !self.is_accepted(name)).cloned().collect()
    }

    /// With no names, accepts all.
    pub(super) fn accept_failures(&self, names: Vec<String>) -> Result<Event, String> {
        let open = self.unaccepted_failures();
        if open.is_empty() {
            return Err("the check has no failing test from before the run left to accept".to_owned());
        }
        match names.iter().find(|name| !open.contains(name) && !self.is_accepted(name)) {
            Some(name) => {
                Err(format!("the check has no failure named {name:?}\nhint: It has {}.", some_of(&open)))
            }
            None => Ok(Event::FailuresAccepted { names: if names.is_empty() { open } else { names } }),
        }
    }

    /// Only the operator can say whether what fails before the run is the generator's to fix.
    pub(super) fn baseline_pause(&self, lane: &Lane, baseline: &Step) -> Option<Pause> {
        let checked = self.failing_baseline(baseline).filter(|_| baseline.id > lane.excused_through)?;
        let open = self.unaccepted_failures();
        let (lead, hint) = match open.len() {
            0 => (
                format!(
                    "The check {} in a fresh checkout.",
                    if checked.unrunnable { "cannot be run" } else { "fails" }
                ),
                "Resume to have the generator make it pass, or start again with a command that installs what it needs.",
            ),
            n => (
                format!("The check already has {}: {}.", count(n, "failure"), some_of(&open)),
                "Resume to have the generator make it pass. To let failures stand, resume with \
                 --accept-failure NAME for each, or with --accept-all-failures.",
            ),
        };
        let detail = checked.error_lines().iter().fold(lead, |detail, line| format!("{detail}\n> {line}"));
        Some(Pause { cause: PauseCause::Check, detail, hint: Some(hint.to_owned()) })
    }

    /// How the check has changed in the work that leads from the last passing verdict to `step`.
    pub fn check_notes(&self, step: &Step) -> Vec<String> {
        let has_passed = |other: &Step| {
            other.id != step.id
                && !other.was_repeated()
                && self.verdict(other).is_some_and(|verdict| verdict.passed)
        };
        notes(self.lineage(step).take_while(|other| !has_passed(other)))
    }

    /// How the check has changed in the whole run.
    pub fn all_check_notes(&self) -> Vec<String> {
        notes(self.standing_steps().rev())
    }
}

fn notes<'a>(newest_first: impl Iterator<Item = &'a Step>) -> Vec<String> {
    let checks: Vec<_> = newest_first.filter_map(Step::checked).filter(|checked| !checked.blamed).collect();
    let mut seen = HashSet::new();
    checks
        .iter()
        .rev()
        .flat_map(|checked| &checked.notes)
        .filter(|note| seen.insert(*note))
        .cloned()
        .collect()
}
