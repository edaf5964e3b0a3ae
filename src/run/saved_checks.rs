//! Follows each saved check from the grading that left it: whether it passes, and whether it has to.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::{
    Change, CheckFile, CheckId, CheckResult, Grading, Item, NewCheck, Replayed, SprintId, State, Step,
    StepId, Subject,
};

/// One check for one subject. A file that serves several subjects has an entry for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SavedCheck {
    pub id: CheckId,
    pub subject: Subject,
    /// The item's behaviour, or the finding's title.
    pub title: String,
    /// The grading that left it, and the number of its sprint.
    pub step: StepId,
    pub sprint: u32,
    /// Its passing does not show that its subject is right.
    pub guard: bool,
    /// As it was last run.
    pub passes: bool,
    pub output: String,
    /// A build that fails it goes back. That holds for all but a check that has not passed yet and is either
    /// about a minor finding, or one whose failure the operator accepted.
    pub required: bool,
}

impl SavedCheck {
    /// Whether an agent that writes `name` means this one.
    pub fn is_called(&self, name: &str) -> bool {
        *self.id == *name || self.id.file_name() == name
    }
}

impl State {
    /// Those in force on the active path, oldest first.
    pub fn saved_checks(&self) -> Vec<SavedCheck> {
        self.head().map(|head| self.saved_checks_at(head)).unwrap_or_default()
    }

    /// Those in force once `last` is done.
    pub fn saved_checks_at(&self, last: &Step) -> Vec<SavedCheck> {
        let (mut checks, mut latest_of_sprint) = (Vec::new(), HashMap::new());
        for step in self.steps_to(last) {
            latest_of_sprint.insert(&step.task.sprint, step);
            if let Some(replayed) = step.replayed() {
                enter_results(&mut checks, replayed);
            } else if let Some(grading) =
                step.grading().filter(|_| !step.was_repeated() || !step.rulings().is_empty())
            {
                self.enter_grading(&mut checks, step, grading);
            }
        }
        // An item that was since changed or struck takes its checks with it.
        checks.retain(|check| {
            let grading = &self.steps[check.step.index()];
            item_of(check, grading)
                .is_none_or(|item| is_in_terms(item, latest_of_sprint[&grading.task.sprint]))
        });
        checks
    }

    /// The files of `checks`, with those that lie beside them for them to share.
    pub fn check_files(&self, checks: &[SavedCheck]) -> Vec<CheckFile> {
        let ids: HashSet<_> = checks.iter().map(|check| &check.id).collect();
        let steps: HashSet<_> = checks.iter().map(|check| check.step).collect();
        let gradings = self.steps.iter().filter(|step| steps.contains(&step.id)).filter_map(Step::grading);
        let in_force = |grading: &Grading| -> Vec<_> {
            let is_shared = |file: &CheckFile| grading.checks.iter().all(|check| check.file != file.file);
            grading.files.iter().filter(|file| ids.contains(&file.file) || is_shared(file)).cloned().collect()
        };
        gradings.flat_map(in_force).collect()
    }

    /// The checks that the generator has called outdated since the evaluator last ruled.
    pub fn called_outdated<'a>(&'a self, step: &'a Step) -> HashSet<&'a CheckId> {
        let since =
            self.lineage(step).take_while(|earlier| earlier.grading().is_none() || earlier.was_repeated());
        since.filter_map(Step::built).flat_map(|built| &built.outdated).collect()
    }

    /// What the results of the replay `step` mean for its build.
    pub fn judge_replay(
        &self,
        step: &Step,
        results: Vec<CheckResult>,
        app_error: Option<String>,
    ) -> Replayed {
        let binding = self.binding_checks(step);
        let failed = results.iter().filter(|result| !result.passed && binding.contains(&result.file));
        let mut sent_back: Vec<_> = failed.map(|result| result.file.clone()).collect();
        if sent_back.is_empty() {
            // A check that was not run has not passed.
            sent_back =
                binding.into_iter().filter(|id| results.iter().all(|result| result.file != *id)).collect();
        }
        Replayed { results, sent_back, app_error }
    }

    /// The checks whose failure in the replay `step` would send its build back.
    pub fn binding_checks(&self, step: &Step) -> BTreeSet<CheckId> {
        let outdated = self.called_outdated(step);
        let required = self.saved_checks_at(step).into_iter().filter(|check| check.required);
        required.map(|check| check.id).filter(|id| !outdated.contains(id)).collect()
    }

    fn enter_grading(&self, checks: &mut Vec<SavedCheck>, step: &Step, grading: &Grading) {
        let in_sprint = |check: &SavedCheck, sprint: &Option<SprintId>| {
            self.steps[check.step.index()].task.sprint == *sprint
        };
        // An item's id means something only in its own sprint.
        let is_about = |check: &SavedCheck, subject: &Subject| {
            check.subject == *subject
                && (matches!(subject, Subject::Finding(_)) || in_sprint(check, &step.task.sprint))
        };
        checks.retain(|check| {
            let is_retired = grading.disputed.iter().any(|ruled| ruled.retired && ruled.file == check.id);
            let is_rewritten = |new: &NewCheck| {
                is_about(check, &new.subject) && new.file.file_name() == check.id.file_name()
            };
            !(is_retired || (check.passes || !check.required) && grading.checks.iter().any(is_rewritten))
        });
        let findings = &grading.assessment.findings;
        checks.extend(grading.checks.iter().map(|new| {
            let title = match &new.subject {
                Subject::Item(id) => {
                    step.asked.iter().find(|item| item.id == *id).map(|item| &item.behaviour)
                }
                Subject::Finding(id) => {
                    findings.iter().find(|found| found.id.as_ref() == Some(id)).map(|found| &found.title)
                }
            };
            SavedCheck {
                id: new.file.clone(),
                subject: new.subject.clone(),
                title: title.cloned().unwrap_or_default(),
                step: step.id,
                sprint: step.sprint_number,
                guard: new.guard,
                passes: new.passed,
                output: String::new(),
                required: true,
            }
        }));

        // A check that passes while its subject is seen to be wrong proves nothing more about it.
        let see_fault = |checks: &mut Vec<SavedCheck>, subject: Subject, is_serious: bool| {
            for check in checks.iter_mut().filter(|check| is_about(check, &subject)) {
                if check.passes {
                    check.guard = true;
                } else if check.step == step.id || !check.required {
                    check.required = is_serious;
                }
            }
        };
        for item in grading.assessment.items.iter().filter(|item| !item.passed) {
            see_fault(checks, Subject::Item(item.id.clone()), true);
        }
        for finding in findings {
            let subject = Subject::Finding(finding.id.clone().unwrap_or_default());
            see_fault(checks, subject, finding.is_serious() || finding.regression);
        }
        for change in step.rulings().iter().flat_map(|ruling| &ruling.changes) {
            match change {
                Change::Item { id, passed: false } => see_fault(checks, Subject::Item(id.clone()), true),
                Change::Finding { id, dismissed: false } => {
                    see_fault(checks, Subject::Finding(id.clone()), false)
                }
                Change::Finding { id, dismissed: true } => {
                    checks.retain(|check| check.subject != Subject::Finding(id.clone()))
                }
                Change::Item { id, passed: true } => {
                    let about = checks.iter_mut().filter(|check| is_about(check, &Subject::Item(id.clone())));
                    about.for_each(|check| check.required &= check.passes);
                }
                Change::Verdict { passed: true } => {
                    checks.iter_mut().for_each(|check| check.required &= check.passes)
                }
                Change::Verdict { passed: false } | Change::Score { .. } => {}
            }
        }
    }
}

fn enter_results(checks: &mut [SavedCheck], replayed: &Replayed) {
    let results: HashMap<_, _> = replayed.results.iter().map(|result| (&result.file, result)).collect();
    for check in checks {
        let Some(result) = results.get(&check.id) else {
            // A replay that ends early says nothing of the rest, unless it ended for want of an app.
            check.passes &= replayed.app_error.is_none();
            continue;
        };
        (check.passes, check.required) = (result.passed, check.required || result.passed);
        check.output.clone_from(&result.output);
    }
}

/// The item that `check` was written for, as `grading` was asked it.
pub(super) fn item_of<'a>(check: &SavedCheck, grading: &'a Step) -> Option<&'a Item> {
    grading.asked.iter().find(|item| matches!(&check.subject, Subject::Item(id) if *id == item.id))
}

fn is_in_terms(item: &Item, step: &Step) -> bool {
    let features = step.planned().into_iter().flat_map(|planned| &planned.plan.features);
    step.contract().is_some_and(|contract| contract.items.contains(item))
        || features.filter(|feature| *feature.id == *item.id).any(|feature| Item::from(feature) == *item)
}
