//! The decision at a verdict.

use super::{About, Decision, Row, Sign};
use crate::run::{
    FindingStatus, ItemMark, LedgerEntry, ScoreMark, Severity, State, Step, Subject, Verdict, words::count,
};

impl State {
    pub(super) fn verdict_decision(&self, step: &Step) -> Option<Decision> {
        let (verdict, grading) = (self.verdict(step)?, step.grading()?);
        let ledger = self.findings_at(step);
        let open = |wanted: &dyn Fn(&LedgerEntry) -> bool| -> Vec<_> {
            ledger.iter().filter(|entry| entry.is_open() && wanted(entry)).map(finding).collect()
        };
        let is_worst = |entry: &LedgerEntry| {
            entry.finding.severity == Some(Severity::Blocker) || entry.finding.regression
        };
        let earlier: Vec<_> = self
            .sprint_lineage(step)
            .skip(1)
            .filter(|it| !it.was_repeated())
            .filter_map(|it| self.verdict(it))
            .collect();
        let (holding, failing): (Vec<_>, Vec<_>) = verdict.items.iter().partition(|mark| mark.holds());
        let is_finding = |text: &&String| ledger.iter().any(|entry| entry.finding.title == **text);

        let mut rows = open(&is_worst);
        let faults = grading.blockers.iter().filter(|text| !is_finding(text)).chain(&grading.void);
        rows.extend(faults.map(|text| Row::new(Sign::Fails, "grading", "", text)));
        rows.extend(failing.iter().map(|mark| item(mark, &earlier)));
        rows.extend(open(&|entry| !is_worst(entry) && entry.finding.is_serious()));
        rows.extend(
            verdict.scores.iter().filter(|mark| mark.falls_short() || mark.score().is_none()).map(score),
        );
        rows.extend(verdict.disputed.iter().map(|check| {
            let (sign, result) = if check.retired {
                (Sign::Notice, "retired as outdated")
            } else {
                (Sign::Fails, "still fails")
            };
            Row::new(sign, "check", "", format!("{} {result}: {}", check.file, check.title))
                .detail(&check.reason)
        }));
        rows.extend(self.check_notes(step).iter().map(|note| Row::new(Sign::Notice, "tests", "", note)));
        rows.extend(open(&|entry| !is_worst(entry) && !entry.finding.is_serious()));
        rows.extend(
            step.rulings().iter().map(|ruling| Row::new(Sign::Notice, "you", "", ruling.to_string())),
        );
        rows.extend(held(&holding));
        let is_of_round =
            |other: &Step| other.shares_sprint_with(step) && other.task.round == step.task.round;
        let fixed = ledger.iter().filter(|entry| entry.status == FindingStatus::Fixed);
        let fixed: Vec<_> = fixed.filter(|entry| is_of_round(&self.steps[entry.step.index()])).collect();
        rows.extend((!fixed.is_empty()).then(|| {
            let row = Row::new(Sign::Holds, "fixed", "", count(fixed.len(), "finding"));
            fixed.iter().fold(row, |row, entry| row.detail(format!("{} {}", entry.id, entry.finding.title)))
        }));

        let title = format!("verdict on {}, round {}", self.subject_of(step), verdict.round);
        Some(Decision {
            title,
            passed: Some(verdict.passed),
            summary: self.summary(step, &verdict, &rows),
            rows,
            document: None,
        })
    }

    /// Every finding: the open ones first, and of those the worst.
    pub fn finding_rows(&self) -> Vec<Row> {
        let mut ledger = self.findings();
        ledger.sort_by_key(|entry| {
            (!entry.is_open(), entry.finding.severity.is_none(), entry.finding.severity)
        });
        ledger.iter().map(finding).collect()
    }

    fn summary(&self, step: &Step, verdict: &Verdict, rows: &[Row]) -> Vec<String> {
        let of_kind = |kind, noun| {
            Some(rows.iter().filter(|row| row.kind == kind).count())
                .filter(|n| *n > 0)
                .map(|n| count(n, noun))
        };
        let (failing, all) = (verdict.failed_items(), verdict.items.len());
        let items = match failing {
            0 => format!("{all} of {} hold", count(all, "item")),
            _ => format!("{failing} of {} fail{}", count(all, "item"), if failing == 1 { "s" } else { "" }),
        };
        let replayed = self.lineage(step).take_while(|it| it.built().is_none()).find_map(Step::replayed);
        let holding = replayed.map(|replayed| replayed.results.iter().filter(|result| result.passed).count());
        let parts = [
            verdict.stale.then(|| "stale".to_owned()),
            (verdict.passed != verdict.evaluator_passed).then(|| "by your override".to_owned()),
            of_kind("blocker", "blocker"),
            of_kind("major", "major finding"),
            (all > 0).then_some(items),
            Some(format!("score {:.1}", verdict.weighted)),
            holding
                .filter(|n| *n > 0)
                .map(|n| format!("{} hold{}", count(n, "earlier check"), if n == 1 { "s" } else { "" })),
        ];
        parts.into_iter().flatten().collect()
    }
}

fn finding(entry: &LedgerEntry) -> Row {
    let finding = &entry.finding;
    let sign = if !entry.is_open() {
        Sign::Holds
    } else if finding.is_serious() || finding.regression {
        Sign::Serious
    } else {
        Sign::Minor
    };
    let status = match entry.status {
        FindingStatus::Repeated => format!("seen {}×", entry.times),
        status => status.to_string(),
    };
    let proof = [
        finding.location.clone(),
        entry.check.as_ref().map(|check| format!("{check} fails")),
        finding.screenshot.as_ref().map(|name| format!("screenshot {name}")),
    ];
    Row {
        tags: finding.regression.then(|| "regression".to_owned()).into_iter().chain([status]).collect(),
        proof: proof.into_iter().flatten().collect(),
        screenshot: finding.screenshot.clone(),
        about: Some(About::Subject(Subject::Finding(entry.id.clone()))),
        ..Row::new(sign, finding.severity_name(), &entry.id, &finding.title).detail(&finding.detail)
    }
}

fn item(mark: &ItemMark, earlier: &[Verdict]) -> Row {
    let failed =
        |verdict: &&Verdict| verdict.items.iter().any(|old| old.item.id == mark.item.id && !old.holds());
    let times = earlier.iter().take_while(failed).count() + 1;
    let commands = mark.proof.iter().flat_map(|proof| &proof.commands).map(|command| format!("$ {command}"));
    let row = Row::new(Sign::Fails, "item", &mark.item.id, &mark.item.behaviour);
    Row {
        tags: Vec::from_iter((times > 1).then(|| format!("failed {times}×"))),
        proof: mark.basis().into_iter().chain(commands).collect(),
        about: Some(About::Subject(Subject::Item(mark.item.id.clone()))),
        ..row.detail(&mark.evidence).detail(format!("To check: {}", mark.item.check))
    }
}

fn score(mark: &ScoreMark) -> Row {
    let text = match mark.score() {
        Some(score) => format!("{} {score} is below {}", mark.name, mark.threshold),
        None => format!("{} has no score", mark.name),
    };
    Row {
        about: Some(About::Score(mark.id.clone())),
        ..Row::new(Sign::Fails, "score", "", text).detail(&mark.reason)
    }
}

/// One row for all the items that hold, with those that nothing proves first.
fn held(items: &[&ItemMark]) -> Option<Row> {
    let (proven, by_eye): (Vec<&ItemMark>, Vec<&ItemMark>) = items.iter().partition(|mark| mark.is_proven());
    let text =
        format!("{}: {} proven, {} judged by eye", count(items.len(), "item"), proven.len(), by_eye.len());
    let line = |mark: &ItemMark| {
        format!("{} {} ({})", mark.item.id, mark.item.behaviour, mark.basis().unwrap_or_default())
    };
    let row = by_eye
        .into_iter()
        .chain(proven)
        .fold(Row::new(Sign::Holds, "hold", "", text), |row, mark| row.detail(line(mark)));
    (!items.is_empty()).then_some(row)
}
