//! The Scores pane: the latest verdict against its thresholds, the trend, and the findings.

use ratatui::text::{Line, Span};

use crate::{
    run::{
        FindingStatus, LedgerEntry, Role, Score, ScoreMark, SprintId, Step, Verdict,
        words::{count, short},
    },
    settings::Theme,
    tui::{
        deck::{
            context::ViewContext,
            page::{Page, prose, stamp, tick},
        },
        widgets::{meter, pad, safe, spark},
    },
};

/// How many gradings a trend shows.
const TREND: usize = 5;

pub fn write(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    if !state.setup.switches.uses(Role::Evaluator) {
        return ungraded(page, cx);
    }
    page.note = format!("criteria v{}", state.criteria_version());
    let Some(latest) = cx.facts.verdict() else {
        let marks = state.criteria().criteria.iter().map(|criterion| ScoreMark {
            id: criterion.id.clone(),
            name: criterion.name.clone(),
            weight: criterion.weight,
            threshold: criterion.threshold,
            given: None,
            ruled: None,
            reason: criterion.description.split_inclusive(['.', '?']).next().unwrap_or_default().to_owned(),
        });
        table(page, &marks.collect::<Vec<_>>(), &[]);
        return page
            .promise("Scores and findings appear after the first grading. Each score must reach its mark.");
    };
    verdict(page, cx, latest, &cx.facts.verdicts);
    replay(page, cx);
    if let Some(proof) = cx.facts.view.proof {
        page.gap();
        page.figures(proof.parts());
    }
    if latest.judged_under != state.criteria_version() {
        let changes = state.criteria().changes_since(state.criteria_at(latest.judged_under)).join(", ");
        page.gap();
        page.say(
            &format!("Judged under v{}. For the next grading: {changes}.", latest.judged_under),
            theme.warn,
        );
    }
    let recent = |entry: &&LedgerEntry| {
        entry.is_open() || state.step(entry.step).is_some_and(|step| step.sprint_number == latest.sprint)
    };
    findings(page, cx.facts.findings.iter().filter(recent).collect());
    if let Some(sprint) = state.step(latest.step).and_then(|step| step.task.sprint.as_ref()) {
        rounds(page, cx, sprint);
    }
}

/// The saved checks that have sent a build back since the latest verdict.
fn replay(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let mut since = cx.state.active_path().rev().take_while(|step| step.grading().is_none());
    let Some(replayed) = since.find_map(Step::replayed).filter(|replayed| !replayed.sent_back.is_empty())
    else {
        return;
    };
    page.heading("Sent back by saved checks");
    page.anchor = page.lines.len();
    if let Some(error) = &replayed.app_error {
        return page.say(&format!("The app does not start. {error}"), cx.theme.fail);
    }
    let saved = cx.state.saved_checks();
    for check in replayed.sent_back.iter().filter_map(|id| saved.iter().find(|check| check.id == *id)) {
        page.led(tick(Some(false), cx.theme), safe(&check.id, cx.theme.faint), &check.title, cx.theme.text);
        page.under(check.output.lines().next_back().unwrap_or_default(), cx.theme.muted);
    }
}

/// One verdict, with the scores of `history` as its trend.
pub fn verdict(page: &mut Page<'_>, cx: &ViewContext<'_>, verdict: &Verdict, history: &[Verdict]) {
    let theme = page.theme;
    let sprint = if cx.state.sprint_count() > 1 {
        format!("{} {}, ", cx.unit(), verdict.sprint)
    } else {
        String::new()
    };
    let score = Span::styled(format!("  {:.1}", verdict.weighted), theme.strong);
    let place = Span::styled(format!("{sprint}round {}", verdict.round), theme.muted);
    page.row(vec![stamp(verdict.passed, theme), score], place);
    if verdict.stale {
        page.say("Stale: this grading was not asked what is asked now.", theme.warn);
    }
    if verdict.passed != verdict.evaluator_passed {
        let said = if verdict.evaluator_passed { "PASS" } else { "FAIL" };
        page.say(&format!("By your override; the evaluator's was {said}."), theme.operator);
    }
    page.gap();
    table(page, &verdict.scores, &history[history.len().saturating_sub(TREND)..]);
    let step = cx.state.step(verdict.step);
    for blocker in step
        .and_then(Step::grading)
        .into_iter()
        .flat_map(|grading| grading.blockers.iter().chain(&grading.void))
    {
        page.entry(tick(Some(false), theme), safe(blocker, theme.fail));
    }
    for check in &verdict.disputed {
        let ruling = if check.retired { "retired as outdated" } else { "called outdated, but it stands" };
        page.entry(
            Span::styled("! ", theme.warn),
            safe(&format!("Check {} is {ruling}", check.file), theme.warn),
        );
        page.under(&format!("{}: {}", check.title, check.reason), theme.muted);
    }
    for ruling in step.into_iter().flat_map(Step::rulings) {
        page.gap();
        page.entry(Span::styled("» ", theme.operator), safe(&format!("you: {ruling}"), theme.operator));
    }
}

/// The score, with the evaluator's before it where the operator changed it.
fn figure(mark: &ScoreMark, theme: &Theme) -> Line<'static> {
    let style = if mark.falls_short() { theme.fail.bold() } else { theme.strong };
    match (mark.given, mark.ruled) {
        (Some(given), Some(ruled)) => {
            vec![Span::styled(format!("{given}→"), theme.operator), Span::styled(ruled.to_string(), style)]
                .into()
        }
        (Some(score), None) | (None, Some(score)) => Span::styled(score.to_string(), style).into(),
        (None, None) => Span::styled("–", theme.faint).into(),
    }
}

fn table(page: &mut Page<'_>, marks: &[ScoreMark], history: &[Verdict]) {
    let theme = page.theme;
    let widest = |width: &dyn Fn(&ScoreMark) -> usize| marks.iter().map(width).max().unwrap_or(0);
    let (figures, thresholds) =
        (widest(&|mark| figure(mark, theme).width()), widest(&|mark| mark.threshold.to_string().len()));
    let numbers = 2 + 2 + figures + 2 + thresholds;
    let names =
        widest(&|mark| safe(&mark.name, theme.text).width()).min(page.width.saturating_sub(numbers + 11)) + 1;
    let spare = page.width.saturating_sub(numbers + names);
    let trend = if history.len() > 1 { history.len().min(spare.saturating_sub(11)) } else { 0 };
    let bar = ((spare - trend - usize::from(trend > 0)) / 10 * 10).min(20);
    for mark in marks {
        if page.roomy {
            page.gap();
        }
        let met = mark.score().map(|_| !mark.falls_short());
        let mut row = Line::from(tick(met, theme));
        row.extend(pad(safe(&mark.name, theme.text), names));
        row.extend(gauge(mark, bar, theme));
        let figure = figure(mark, theme);
        row.push_span(" ".repeat(1 + figures - figure.width()));
        row.extend(figure);
        row.push_span(Span::styled(
            format!(" {}{}", if met == Some(false) { '<' } else { '≥' }, mark.threshold),
            theme.faint,
        ));
        let past = history[history.len() - trend..].iter().flat_map(|verdict| &verdict.scores);
        let scores = past.filter(|old| old.id == mark.id);
        let cell = |old: &ScoreMark| {
            Span::styled(spark(old.score().map(Score::get)), theme.outcome(!old.falls_short()))
        };
        page.row(row, scores.map(cell).collect::<Vec<_>>());
        if page.roomy || met == Some(false) {
            page.under(&mark.reason, theme.muted);
        }
    }
}

/// A bar of `width` cells filled to the score, and one more that marks the threshold.
fn gauge(mark: &ScoreMark, width: usize, theme: &Theme) -> Vec<Span<'static>> {
    let cells = |score: Score| score.get() / 10.0 * width as f64;
    // Rounding must never carry a score across its mark.
    let round = if mark.falls_short() { f64::floor } else { f64::ceil };
    let filled = mark.score().map_or(0, |score| round(cells(score)) as usize);
    let cell = |place| match place < filled {
        true => Span::styled("■", theme.outcome(!mark.falls_short())),
        false => Span::styled("·", theme.faint),
    };
    let mut bar: Vec<_> = (0..width).map(cell).collect();
    bar.insert((cells(mark.threshold).ceil() as usize).min(width), Span::styled("|", theme.muted));
    bar
}

/// The open ones first, and of those the worst.
pub fn findings(page: &mut Page<'_>, mut entries: Vec<&LedgerEntry>) {
    let theme = page.theme;
    let open = entries.iter().filter(|entry| entry.is_open()).count();
    page.heading(&format!(
        "Findings · {} open",
        if open == 0 { "none".to_owned() } else { open.to_string() }
    ));
    entries.sort_by_key(|entry| {
        (!entry.is_open(), !entry.finding.is_serious(), entry.finding.beyond_contract, entry.finding.severity)
    });
    for entry in entries {
        let finding = &entry.finding;
        let (sign, style, status) = match entry.status {
            FindingStatus::New => ("● ", theme.fail, "new".to_owned()),
            FindingStatus::Repeated => {
                ("▲ ", theme.fail, format!("seen {}", count(entry.times as usize, "time")))
            }
            FindingStatus::Unconfirmed => ("? ", theme.warn, "unconfirmed".to_owned()),
            FindingStatus::Fixed => ("✓ ", theme.pass, "fixed".to_owned()),
            FindingStatus::Dismissed => ("− ", theme.faint, "dismissed".to_owned()),
        };
        if entry.is_open() {
            let style = if finding.is_serious() || finding.regression {
                theme.fail
            } else if finding.beyond_contract || finding.severity.is_some() {
                theme.warn
            } else {
                style
            };
            let id = vec![safe(&entry.id, theme.faint), " ".into()];
            page.listed(Span::styled(sign, style), [id, prose(&finding.title, theme.strong, theme)].concat());
            let tags = [
                Some(finding.severity_name()),
                Some(status.as_str()),
                finding.regression.then_some("regression"),
                (finding.beyond_contract && !finding.is_serious()).then_some("carries over"),
                entry.check.as_deref(),
                finding.location.as_deref(),
                finding.screenshot.as_ref().map(|_| "screenshot"),
            ];
            page.under(&tags.into_iter().flatten().collect::<Vec<_>>().join(" · "), theme.faint);
            page.under(&finding.detail, theme.muted);
        } else {
            page.listed(
                Span::styled(sign, style),
                vec![safe(&finding.title, theme.muted), Span::styled(format!(" · {status}"), style)],
            );
        }
        if let Some(reason) = &entry.ruling {
            page.led("  ".into(), Span::styled("you:", theme.operator), reason, theme.text);
        }
    }
}

fn rounds(page: &mut Page<'_>, cx: &ViewContext<'_>, sprint: &SprintId) {
    let (state, theme) = (cx.state, cx.theme);
    let rounds = state.rounds(sprint);
    if rounds.len() < 2 {
        return;
    }
    page.heading("Rounds");
    let best = state.best_round(sprint).map(|best| best.step);
    for round in rounds {
        let mut row =
            vec![tick(Some(round.passed), theme), Span::styled(format!("{:>2} ", round.round), theme.faint)];
        row.extend(meter(round.weighted / 10.0, 10, theme.outcome(round.passed), theme));
        row.push(Span::styled(format!(" {:.1}", round.weighted), theme.text));
        let tags = [(state.pick(), " picked"), (best, " best")];
        row.extend(
            tags.iter()
                .filter(|(step, _)| *step == Some(round.step))
                .map(|(_, tag)| Span::styled(*tag, theme.warn)),
        );
        page.row(row, safe(short(&round.commit), theme.faint));
    }
}

fn ungraded(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    page.note = "not graded".to_owned();
    page.say(
        "Not graded: this run has no evaluator, so only the generator vouches for its work.",
        theme.warn,
    );
    if let Some(checked) = state.active_path().rev().find_map(Step::checked) {
        page.gap();
        page.entry(tick(Some(checked.passed), theme), Span::styled("The project's own check", theme.text));
        checked.failures.iter().for_each(|failure| page.under(failure, theme.muted));
    }
    let Some(planned) = state.planned().filter(|_| cx.has_checklist()) else {
        return page.promise("To have it graded beside another run: sprintdeck compare --grade.");
    };
    page.heading(&format!("{} of {} marked as passing", state.passing.len(), planned.plan.features.len()));
    let flips = state.active_path().rev().filter_map(Step::built).flat_map(|built| &built.flips);
    for (id, passes) in flips.take(20) {
        let feature = planned.plan.features.iter().find(|feature| feature.id == *id);
        page.entry(
            tick(Some(*passes), theme),
            safe(feature.map_or(id, |feature| &feature.title), theme.text),
        );
    }
}
