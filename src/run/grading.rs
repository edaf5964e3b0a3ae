//! What a grading must answer, and what the harness makes of the answer.

use std::collections::{HashMap, HashSet};

use super::{
    Assessment, CheckFile, CheckId, Criteria, DisputedCheck, Evaluation, Grading, Item, ItemResult,
    LedgerEntry, NewCheck, Proof, SavedCheck, State, Step, StepId, Subject, Trial, all_valid, item_of,
    require, words::short,
};

/// Fixed when the step begins.
#[derive(Clone, Debug, Default)]
pub struct GradingTask {
    step: StepId,
    commit: String,
    /// The items that need the evaluator.
    pub to_answer: Vec<Item>,
    /// The others, with the saved check that has just passed for each.
    pub proven: Vec<(Item, CheckId)>,
    /// The failing checks that the generator called outdated, one entry for each file.
    pub disputed: Vec<SavedCheck>,
    open_findings: Vec<LedgerEntry>,
    /// The saved checks about its items, and about any finding.
    saved: Vec<SavedCheck>,
}

/// What the evaluator says that one of its new checks will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub file: CheckId,
    pub subject: Subject,
    pub passes: bool,
}

impl Claim {
    /// Worded for the evaluator.
    pub fn is_borne_out_by(&self, trial: &Trial) -> Result<(), String> {
        let (name, id) = (self.file.file_name(), self.subject.id());
        Err(match (trial, self.passes) {
            (Trial::Passes, true) | (Trial::Fails { .. }, false) => return Ok(()),
            (Trial::Passes, false) => format!(
                "check {name} passes on a clean checkout, but you report {id} as a fault. A check must exit 0 only when the behaviour is right"
            ),
            (Trial::Fails { output }, true) => {
                format!(
                    "check {name} fails on a clean checkout with no data, but you report that {id} holds:\n{output}"
                )
            }
            (Trial::Flaky { output }, _) => format!(
                "check {name} passes in some runs and fails in others. It must make its own data and wait for conditions:\n{output}"
            ),
            (Trial::Broken { output }, _) => format!("check {name} cannot be run:\n{output}"),
        })
    }
}

/// What the harness found when it ran a grading's new checks.
#[derive(Default)]
pub struct Trials {
    /// The checks, and the files that they share.
    pub files: Vec<CheckFile>,
    pub claims: Vec<(Claim, Trial)>,
    /// Those that also pass on the commit from before the sprint's work.
    pub passed_before: HashSet<CheckId>,
}

impl State {
    pub fn grading_task(&self, step: &Step) -> GradingTask {
        let mut task = GradingTask { step: step.id, commit: step.commit.clone(), ..GradingTask::default() };
        if step.audit.is_some() {
            task.to_answer = step.asked.to_vec();
            return task;
        }
        let (saved, outdated) = (self.saved_checks_at(step), self.called_outdated(step));
        let mut named = HashSet::new();
        let is_disputed =
            |check: &&SavedCheck| check.required && !check.passes && outdated.contains(&check.id);
        task.disputed =
            saved.iter().filter(is_disputed).filter(|check| named.insert(&check.id)).cloned().collect();
        let bears_on_it = |check: &SavedCheck| {
            let grading = &self.steps[check.step.index()];
            item_of(check, grading)
                .is_none_or(|item| grading.shares_sprint_with(step) && step.asked.contains(item))
        };
        task.saved = saved.iter().filter(|check| bears_on_it(check)).cloned().collect();
        for item in step.asked.iter() {
            let subject = Subject::Item(item.id.clone());
            let proof = task.checks_of(&subject).find(|check| !check.guard).map(|check| check.id.clone());
            match proof.filter(|_| task.checks_of(&subject).all(|check| check.passes)) {
                Some(check) => task.proven.push((item.clone(), check)),
                None => task.to_answer.push(item.clone()),
            }
        }
        task.open_findings = self.findings_to_settle(step);
        task
    }

    /// The commit from before the work that `step` grades: that of its sprint or, for one grading at the end, all of it.
    pub fn work_base<'a>(&'a self, step: &'a Step) -> Option<&'a str> {
        let grades_all = self.setup.switches.evaluator == Evaluation::AtEnd;
        let before = self.lineage(step).find(|earlier| {
            earlier.task.sprint.is_none() || !(grades_all || earlier.shares_sprint_with(step))
        });
        before.map(|step| step.commit.as_str()).or(self.first_commit.as_deref())
    }
}

impl GradingTask {
    fn checks_of<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a SavedCheck> {
        self.saved.iter().filter(move |check| check.subject == *subject)
    }

    pub fn checks_of_items_to_answer(&self) -> impl Iterator<Item = &SavedCheck> {
        let is_asked = |check: &&SavedCheck| {
            self.to_answer.iter().any(|item| matches!(&check.subject, Subject::Item(id) if *id == item.id))
        };
        self.saved.iter().filter(is_asked)
    }

    /// Whether a saved check has just shown that the finding is still there.
    fn is_confirmed(&self, entry: &LedgerEntry) -> bool {
        let is_disputed = |check: &SavedCheck| self.disputed.iter().any(|disputed| disputed.id == check.id);
        self.checks_of(&Subject::Finding(entry.id.clone())).any(|check| !check.passes && !is_disputed(check))
    }

    pub fn validate(&self, assessment: &Assessment, criteria: &Criteria) -> Result<(), String> {
        let proven: Vec<_> = self.proven.iter().map(|(item, _)| &item.id).collect();
        assessment.validate(criteria, &self.to_answer, &proven)
    }

    /// What it is silent about. Its findings must have their ids by now.
    pub fn omissions(&self, assessment: &Assessment) -> Vec<String> {
        let findings = self
            .unmentioned(assessment)
            .filter(|entry| entry.finding.is_serious() && !self.is_confirmed(entry));
        let findings = findings.map(|entry| {
            format!(
                "finding {} ({}) is serious and unconfirmed: try it again, then report it with its id or list it under `fixed`",
                entry.id, entry.finding.title
            )
        });
        let is_ruled =
            |check: &&SavedCheck| assessment.outdated.iter().any(|ruling| check.is_called(&ruling.check));
        let checks = self.disputed.iter().filter(|check| !is_ruled(check));
        findings
            .chain(checks.map(|check| format!("`outdated` has no ruling on the check {}", check.id)))
            .collect()
    }

    fn unmentioned<'a>(&'a self, assessment: &'a Assessment) -> impl Iterator<Item = &'a LedgerEntry> {
        self.open_findings.iter().filter(|entry| {
            let is_repeated =
                assessment.findings.iter().any(|finding| finding.id.as_ref() == Some(&entry.id));
            !is_repeated && (!assessment.fixed.contains(&entry.id) || self.is_confirmed(entry))
        })
    }

    /// The new checks that it names among `written`. Naming one that is already saved claims nothing.
    pub fn claims(&self, assessment: &Assessment, written: &[&str]) -> Result<Vec<Claim>, String> {
        let is_asked = |result: &&ItemResult| {
            self.to_answer
                .iter()
                .chain(self.proven.iter().map(|(item, _)| item))
                .any(|item| item.id == result.id)
        };
        let items = assessment
            .items
            .iter()
            .filter(is_asked)
            .map(|item| (Subject::Item(item.id.clone()), &item.check, item.passed));
        let findings = assessment.findings.iter();
        let findings = findings
            .map(|found| (Subject::Finding(found.id.clone().unwrap_or_default()), &found.check, false));
        let (mut claims, mut errors) = (Vec::new(), Vec::new());
        for (subject, name, passes) in items.chain(findings) {
            let Some(name) = name.as_deref().map(str::trim).filter(|name| !name.is_empty()) else { continue };
            let name = name.rsplit_once("checks/").map_or(name, |(_, name)| name);
            if written.contains(&name) {
                claims.push(Claim { file: CheckId::new(self.step, name), subject, passes });
            } else {
                let missing = || {
                    format!(
                        "{} names the check {name:?}, which is no check file in .sprintdeck/out/checks/",
                        subject.id()
                    )
                };
                errors.push(require(self.saved.iter().any(|check| check.is_called(name)), missing));
            }
        }
        all_valid(errors).map(|()| claims)
    }

    /// Keeps the checks that bear out their claims, and adds what the saved ones have shown. An item whose check
    /// fails does not hold, whatever the evaluator says.
    pub fn conclude(&self, mut assessment: Assessment, trials: Trials) -> Grading {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            trials.claims.into_iter().partition(|(claim, trial)| claim.is_borne_out_by(trial).is_ok());
        for (claim, trial) in &dropped {
            let item =
                assessment.items.iter_mut().find(|item| claim.subject == Subject::Item(item.id.clone()));
            if let (Some(item), Trial::Fails { output }) = (item, trial) {
                item.passed = false;
                item.evidence =
                    format!("The evaluator passed it, but its own check fails on a clean checkout: {output}");
            }
        }
        let is_partial = |subject: &Subject| {
            assessment.items.iter().any(|item| item.partial && *subject == Subject::Item(item.id.clone()))
        };
        let checks: Vec<_> = kept
            .into_iter()
            .map(|(Claim { file, subject, passes }, _)| NewCheck {
                guard: is_partial(&subject) || (passes && trials.passed_before.contains(&file)),
                file,
                subject,
                passed: passes,
            })
            .collect();
        let answered: HashSet<_> = assessment.items.iter().map(|result| result.id.clone()).collect();
        assessment.items.extend(self.proven.iter().filter(|(item, _)| !answered.contains(&item.id)).map(
            |(item, check)| ItemResult {
                id: item.id.clone(),
                passed: true,
                evidence: format!("Its saved check passes at {}.", short(&self.commit)),
                check: Some(check.to_string()),
                partial: false,
            },
        ));
        let left_open: Vec<_> = self.unmentioned(&assessment).cloned().collect();
        assessment.fixed.retain(|id| left_open.iter().all(|entry| entry.id != *id));
        let is_dropped = |file: &CheckFile| dropped.iter().any(|(claim, _)| claim.file == file.file);
        let is_used = |file: &CheckFile| {
            checks.iter().any(|check| check.file == file.file) || !(checks.is_empty() || is_dropped(file))
        };
        Grading {
            blockers: Vec::new(),
            void: None,
            // Cloned, since `into_iter` would keep the room of all open findings in every grading.
            still_open: left_open
                .iter()
                .map(|entry| &entry.finding)
                .filter(|it| it.is_serious())
                .cloned()
                .collect(),
            files: trials.files.into_iter().filter(is_used).collect(),
            proofs: self.proofs(&assessment, &checks),
            disputed: self.disputed.iter().map(|check| ruling_on(check, &assessment)).collect(),
            checks,
            assessment,
        }
    }

    /// For each item, the check that agrees with its result: one that proves it, if there is one.
    fn proofs(&self, assessment: &Assessment, new: &[NewCheck]) -> Vec<Proof> {
        let mut by_subject = HashMap::<_, Vec<_>>::new();
        let saved = self.saved.iter().map(|check| (&check.subject, (check.guard, &check.id, check.passes)));
        for (subject, check) in
            new.iter().map(|check| (&check.subject, (check.guard, &check.file, check.passed))).chain(saved)
        {
            by_subject.entry(subject).or_default().push(check);
        }
        let proof = |result: &ItemResult| {
            let checks = by_subject.get(&Subject::Item(result.id.clone())).into_iter().flatten();
            let best =
                checks.filter(|(_, _, passes)| *passes == result.passed).min_by_key(|(guard, ..)| *guard);
            let (guard, file) =
                best.map_or((false, None), |(guard, file, _)| (*guard, Some(CheckId::clone(file))));
            Proof { item: result.id.clone(), file, guard, commands: Vec::new() }
        };
        assessment.items.iter().map(proof).collect()
    }
}

/// With no ruling, a check stands.
fn ruling_on(check: &SavedCheck, assessment: &Assessment) -> DisputedCheck {
    let ruling = assessment.outdated.iter().find(|ruling| check.is_called(&ruling.check));
    DisputedCheck {
        file: check.id.clone(),
        title: check.title.clone(),
        retired: ruling.is_some_and(|ruling| ruling.retire),
        reason: ruling.map_or("The evaluator gave no ruling.", |ruling| &ruling.reason).to_owned(),
    }
}
