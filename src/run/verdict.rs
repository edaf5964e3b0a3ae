//! How a grading, the criteria and the operator's overrides come to a pass or a fail.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{
    Change, Criteria, DisputedCheck, Finding, Grading, Item, Proof, Score, Severity, SprintId, State, Step,
    StepId,
    words::{count, short},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub step: StepId,
    /// The number of its sprint.
    pub sprint: u32,
    pub round: u32,
    pub commit: String,
    pub passed: bool,
    /// What it would be without the operator.
    pub evaluator_passed: bool,
    pub overridden: bool,
    /// The criteria or the contract now ask something that this grading was not asked.
    pub stale: bool,
    /// The version of the criteria that the evaluator read, and the one whose thresholds decide.
    pub graded_under: u32,
    pub judged_under: u32,
    pub scores: Vec<ScoreMark>,
    pub items: Vec<ItemMark>,
    /// The mean of the scores by weight.
    pub weighted: f64,
    /// Each thing that falls short, whatever the operator ruled on the whole.
    pub shortfalls: Vec<String>,
    /// The saved checks that the generator called outdated, with the evaluator's rulings.
    pub disputed: Vec<DisputedCheck>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScoreMark {
    pub id: String,
    pub name: String,
    pub weight: f64,
    pub threshold: Score,
    /// The evaluator's score; `None` for a criterion added since.
    pub given: Option<Score>,
    /// The operator's.
    pub ruled: Option<Score>,
    pub reason: String,
}

impl ScoreMark {
    pub fn score(&self) -> Option<Score> {
        self.ruled.or(self.given)
    }

    pub fn falls_short(&self) -> bool {
        self.score().is_some_and(|score| !score.meets(self.threshold))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ItemMark {
    pub item: Item,
    /// The evaluator's result; `None` for an item added or changed since.
    pub given: Option<bool>,
    pub ruled: Option<bool>,
    pub evidence: String,
    pub proof: Option<Proof>,
}

impl ItemMark {
    pub fn holds(&self) -> bool {
        self.ruled.or(self.given) == Some(true)
    }

    /// It holds, and a check that failed before the work passes now.
    pub fn is_proven(&self) -> bool {
        self.holds()
            && self.given == Some(true)
            && self.proof.as_ref().is_some_and(|proof| proof.file.is_some() && !proof.guard)
    }

    /// `proven by 7/sum.sh`, or whatever else its result rests on.
    pub fn basis(&self) -> Option<String> {
        let proof = self.proof.as_ref().filter(|_| self.given.is_some());
        Some(match proof.and_then(|proof| Some((proof.file.as_ref()?, proof.guard))) {
            Some((file, true)) => format!("judged by eye; {file} guards it, but does not prove it"),
            Some((file, false)) if self.given == Some(true) => format!("proven by {file}"),
            Some((file, false)) => format!("{file} fails"),
            None => self.given.map(|_| "judged by eye".to_owned())?,
        })
    }
}

impl Verdict {
    /// `FAIL at 4f2a91c. Functionality 5 is below 7; 1 of 27 items fails.`
    pub fn headline(&self) -> String {
        let word = if self.passed { "PASS" } else { "FAIL" };
        let by = if self.passed == self.evaluator_passed { "" } else { " by override" };
        let why = match self.shortfalls.as_slice() {
            [] if self.items.is_empty() => "Every threshold is met".to_owned(),
            [] => "Every threshold is met and every item holds".to_owned(),
            shortfalls => shortfalls.join("; "),
        };
        format!("{word}{by} at {}. {why}.", short(&self.commit))
    }

    /// `Functionality 5, Craft 8`.
    pub fn score_line(&self) -> String {
        let scored = self.scores.iter().filter_map(|mark| Some(format!("{} {}", mark.name, mark.score()?)));
        scored.collect::<Vec<_>>().join(", ")
    }

    pub fn failed_items(&self) -> usize {
        self.items.iter().filter(|mark| !mark.holds()).count()
    }
}

impl State {
    /// The verdict of a finished grading or audit.
    pub fn verdict(&self, step: &Step) -> Option<Verdict> {
        let grading = step.grading()?;
        let (criteria, stale) = match &step.audit {
            Some(audit) => (&audit.criteria, false),
            None => {
                let at_gate = self.gate_of(step.lane).is_some_and(|gate| gate.step == step.id);
                let latest = if at_gate { self.criteria() } else { self.criteria_at(step.judged_under()) };
                let stale = !latest.asks_nothing_beyond(self.criteria_at(step.criteria));
                (self.criteria_at(step.judged_under()), stale)
            }
        };
        let items = step.shared_items(&self.setup.switches);
        let changes: Vec<_> = step.rulings().iter().flat_map(|ruling| &ruling.changes).collect();
        let marked = |changes: &[&Change]| {
            let (scores, items) =
                (score_marks(grading, criteria, changes), item_marks(step, grading, &items, changes));
            let findings = grading.assessment.findings.iter().chain(&grading.still_open).filter(|finding| {
                let was_dismissed = || finding.id.as_ref().is_some_and(|id| step.dismissed.contains(id));
                !ruled_dismissed(finding, changes).unwrap_or_else(was_dismissed)
            });
            let shortfalls = shortfalls(&scores, &items, findings, grading);
            (scores, items, shortfalls)
        };
        let (scores, items, shortfalls) = marked(&changes);
        let whole =
            step.rulings().last().into_iter().flat_map(|ruling| &ruling.changes).find_map(|change| {
                if let Change::Verdict { passed } = change { Some(*passed) } else { None }
            });
        Some(Verdict {
            step: step.id,
            sprint: step.sprint_number,
            round: step.task.round,
            commit: step.commit.clone(),
            passed: whole.unwrap_or(shortfalls.is_empty()),
            evaluator_passed: if changes.is_empty() {
                shortfalls.is_empty()
            } else {
                marked(&[]).2.is_empty()
            },
            overridden: !changes.is_empty(),
            stale: stale || items.iter().any(|mark| mark.given.is_none()),
            graded_under: step.criteria,
            judged_under: step.judged_under(),
            weighted: weighted(&scores),
            scores,
            items,
            shortfalls,
            disputed: grading.disputed.clone(),
        })
    }

    /// The verdict at the open gate.
    pub fn open_verdict(&self) -> Option<Verdict> {
        self.verdict(self.step(self.front_gate()?.step)?)
    }

    /// The grading that speaks for the run: the round that a design run delivered, or else the latest that led here.
    pub fn standing_grading(&self) -> Option<&Step> {
        let delivered = self.delivered_round().and_then(|round| self.step(round.step));
        delivered.or_else(|| self.active_path().rfind(|step| step.grading().is_some()))
    }

    /// The verdicts that led to that one, oldest first and ending with it. One that was graded again is left out.
    pub fn verdict_history(&self) -> Vec<Verdict> {
        let Some(last) = self.standing_grading() else { return Vec::new() };
        let earlier = self.active_path().take_while(|step| step.id != last.id);
        earlier
            .filter(|step| !step.was_repeated())
            .chain([last])
            .filter_map(|step| self.verdict(step))
            .collect()
    }

    /// One verdict for every grading that the run has had, rewound ones too, oldest first.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.own_steps().filter_map(|step| self.verdict(step)).collect()
    }

    /// The verdict that counts for each round of `sprint` on the active path.
    pub fn rounds(&self, sprint: &SprintId) -> Vec<Verdict> {
        let counted = self.steps_of(sprint).filter(|step| !step.was_repeated());
        counted.filter_map(|step| self.verdict(step)).collect()
    }

    /// The grading of the best round in each sprint that had several.
    pub fn best_rounds(&self) -> HashSet<StepId> {
        let graded: Vec<_> = self
            .active_path()
            .filter(|step| step.grading().is_some() && !step.was_repeated() && self.is_current(step))
            .collect();
        let contested = graded.chunk_by(|a, b| a.shares_sprint_with(b)).filter(|rounds| rounds.len() > 1);
        contested.filter_map(|rounds| Some(self.best_round(rounds[0].task.sprint.as_ref()?)?.step)).collect()
    }

    /// Whether `step` ended in a failed verdict or a disputed contract.
    pub fn is_failure(&self, step: &Step) -> bool {
        step.review().is_some_and(|review| !review.agree)
            || self.verdict(step).is_some_and(|verdict| !verdict.passed)
    }
}

fn ruled_dismissed(finding: &Finding, changes: &[&Change]) -> Option<bool> {
    changes.iter().rev().find_map(|change| match change {
        Change::Finding { id, dismissed } if finding.id.as_ref() == Some(id) => Some(*dismissed),
        _ => None,
    })
}

fn score_marks(grading: &Grading, criteria: &Criteria, changes: &[&Change]) -> Vec<ScoreMark> {
    let mark = |criterion: &super::Criterion| {
        let given = grading.assessment.scores.iter().find(|score| score.criterion == criterion.id);
        ScoreMark {
            id: criterion.id.clone(),
            name: criterion.name.clone(),
            weight: criterion.weight,
            threshold: criterion.threshold,
            given: given.map(|given| given.score),
            ruled: changes.iter().rev().find_map(|change| match change {
                Change::Score { criterion: id, score } if *id == criterion.id => Some(*score),
                _ => None,
            }),
            reason: given.map(|given| given.reason.clone()).unwrap_or_default(),
        }
    };
    criteria.criteria.iter().map(mark).collect()
}

fn item_marks(step: &Step, grading: &Grading, items: &[Item], changes: &[&Change]) -> Vec<ItemMark> {
    let asked: HashMap<_, _> = step.asked.iter().map(|item| (&item.id, item)).collect();
    let results: HashMap<_, _> = grading.assessment.items.iter().map(|result| (&result.id, result)).collect();
    let mark = |item: &Item| {
        let result = results.get(&item.id).filter(|_| asked.get(&item.id) == Some(&item));
        ItemMark {
            item: item.clone(),
            given: result.map(|result| result.passed),
            ruled: changes.iter().rev().find_map(|change| match change {
                Change::Item { id, passed } if *id == item.id => Some(*passed),
                _ => None,
            }),
            evidence: result.map(|result| result.evidence.clone()).unwrap_or_default(),
            proof: result.and(grading.proofs.iter().find(|proof| proof.item == item.id)).cloned(),
        }
    };
    items.iter().map(mark).collect()
}

fn shortfalls<'a>(
    scores: &[ScoreMark],
    items: &[ItemMark],
    findings: impl Iterator<Item = &'a Finding>,
    grading: &Grading,
) -> Vec<String> {
    let low = scores.iter().filter(|mark| mark.falls_short());
    let mut all: Vec<_> = low
        .filter_map(|mark| Some(format!("{} {} is below {}", mark.name, mark.score()?, mark.threshold)))
        .collect();
    all.extend(
        scores.iter().filter(|mark| mark.score().is_none()).map(|mark| format!("{} has no score", mark.name)),
    );
    match (items.iter().filter(|mark| !mark.holds()).count(), items.len()) {
        (0, _) => {}
        (1, 1) => all.push("1 of 1 item fails".to_owned()),
        (1, of) => all.push(format!("1 of {of} items fails")),
        (failed, of) => all.push(format!("{failed} of {of} items fail")),
    }
    let (regressions, others): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.regression);
    all.extend(regressions.iter().map(|finding| format!("Regression: {}", finding.title)));
    for (severity, noun) in [(Severity::Blocker, "blocker"), (Severity::Major, "major finding")] {
        match others
            .iter()
            .filter(|finding| finding.severity == Some(severity))
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => {}
            [only] => all.push(format!("1 {noun}: {}", only.title)),
            several => all.push(count(several.len(), noun)),
        }
    }
    all.extend(
        grading
            .disputed
            .iter()
            .filter(|check| !check.retired)
            .map(|check| format!("The saved check {} fails", check.file)),
    );
    all.extend(grading.blockers.iter().chain(&grading.void).cloned());
    all
}

fn weighted(scores: &[ScoreMark]) -> f64 {
    let scored = scores.iter().filter_map(|mark| Some((mark.score()?.get(), mark.weight)));
    let (sum, weights) =
        scored.fold((0.0, 0.0), |(sum, weights), (score, weight)| (sum + score * weight, weights + weight));
    if weights > 0.0 { sum / weights } else { 0.0 }
}
