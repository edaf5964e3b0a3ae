//! The override form: the evaluator's result and the operator's, side by side.

use crossterm::event::KeyCode;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
};

use crate::{
    run::{
        About, Change, Command, Event, FindingStatus, Ruling, Score, StepId, Subject, Verdict,
        words::inline_hint,
    },
    settings::Theme,
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Overlay, ShellRequest, order},
            page::{Page, stamp},
        },
        input::{Input, Key},
        widgets::{Editor, List, pad, popup, put, put_all, safe},
    },
};

const COLUMN: usize = 12;

struct Row {
    kind: &'static str,
    name: String,
    evidence: String,
    /// The evaluator's result. It differs from `standing` after a rewind to a verdict that was overridden.
    given: Change,
    /// What stands now, as the change that would say the same.
    standing: Change,
    ruled: Option<Change>,
    /// For a score, the threshold.
    needs: Option<Score>,
}

impl Row {
    /// Moves a score by `step`, or turns anything else over.
    fn nudge(&mut self, step: f64) {
        // The whole verdict can also be pinned as it is, against changed scores that would turn it.
        let pins = matches!(self.ruled, Some(Change::Verdict { .. }));
        if pins && self.ruled.take_if(|ruled| *ruled == self.standing).is_some() {
            return;
        }
        let mut change = self.ruled.take().unwrap_or_else(|| self.standing.clone());
        match &mut change {
            Change::Score { score, .. } => *score = Score::try_from(score.get() + step).unwrap_or(*score),
            Change::Item { passed: flag, .. }
            | Change::Finding { dismissed: flag, .. }
            | Change::Verdict { passed: flag } => {
                *flag = !*flag;
            }
        }
        self.ruled = Some(change).filter(|change| pins || *change != self.standing);
    }

    fn type_digit(&mut self, digit: u32) {
        if let Change::Score { score, .. } = self.ruled.as_ref().unwrap_or(&self.standing) {
            let ten = digit == 0 && score.get() == 1.0;
            self.nudge(if ten { 10.0 } else { f64::from(digit) } - score.get());
        }
    }

    fn shown(&self, change: &Change, theme: &Theme) -> Span<'static> {
        let (good, word) = match change {
            Change::Score { score, .. } => {
                (self.needs.is_none_or(|needs| score.meets(needs)), score.to_string())
            }
            Change::Item { passed, .. } | Change::Verdict { passed } => {
                (*passed, if *passed { "pass" } else { "fail" }.to_owned())
            }
            Change::Finding { dismissed, .. } => {
                (*dismissed, if *dismissed { "closed" } else { "stands" }.to_owned())
            }
        };
        Span::styled(format!("{} {word}", if good { '✓' } else { '✗' }), theme.outcome(good))
    }

    fn line(&self, width: usize, theme: &Theme) -> Line<'static> {
        let mut line = pad(Span::styled(self.kind, theme.faint), 9);
        let needs = self.needs.map(|needs| format!("  needs {needs}")).unwrap_or_default();
        let name = vec![safe(&self.name, theme.text), Span::styled(needs, theme.faint)];
        line.extend(pad(name, width.saturating_sub(10 + 2 * COLUMN)));
        line.push_span(" ");
        line.extend(pad(self.shown(&self.given, theme), COLUMN));
        match self.ruled.as_ref().or(Some(&self.standing).filter(|standing| **standing != self.given)) {
            Some(change) => line.extend([Span::styled("→ ", theme.operator), self.shown(change, theme)]),
            None => line.push_span(Span::styled("·", theme.faint)),
        }
        line
    }
}

pub struct RulingForm {
    name: String,
    step: StepId,
    rows: Vec<Row>,
    list: List,
    reason: Editor,
    in_reason: bool,
    no_lesson: bool,
    error: Option<String>,
    /// The verdict as it would be with these changes.
    outcome: Verdict,
}

impl RulingForm {
    /// Opens on what is `chosen` in the decision.
    pub fn new(chosen: Option<&About>, cx: &ViewContext<'_>) -> Option<Self> {
        let verdict = cx.gate_verdict()?;
        let row = |kind, name: &str, evidence: &str, [given, standing]: [Change; 2], needs| Row {
            kind,
            name: name.to_owned(),
            evidence: evidence.to_owned(),
            given,
            standing,
            ruled: None,
            needs,
        };
        let whole = [verdict.evaluator_passed, verdict.passed].map(|passed| Change::Verdict { passed });
        let mut rows = vec![row("verdict", "The whole round", &verdict.headline(), whole, None)];
        rows.extend(verdict.scores.iter().filter_map(|mark| {
            let standing =
                [mark.given?, mark.score()?].map(|score| Change::Score { criterion: mark.id.clone(), score });
            Some(row("score", &mark.name, &mark.reason, standing, Some(mark.threshold)))
        }));
        rows.extend(verdict.items.iter().map(|mark| {
            let standing = [mark.given == Some(true), mark.holds()]
                .map(|passed| Change::Item { id: mark.item.id.clone(), passed });
            row("item", &format!("{} {}", mark.item.id, mark.item.behaviour), &mark.evidence, standing, None)
        }));
        rows.extend(cx.facts.findings.iter().map(|entry| {
            let standing = [entry.status == FindingStatus::Fixed, !entry.is_open()]
                .map(|dismissed| Change::Finding { id: entry.id.clone(), dismissed });
            row(
                "finding",
                &format!("{} {}", entry.id, entry.finding.title),
                &entry.finding.detail,
                standing,
                None,
            )
        }));
        let is_chosen = |row: &Row| match (&row.standing, chosen) {
            (Change::Score { criterion, .. }, Some(About::Score(id))) => criterion == id,
            (Change::Item { id, .. }, Some(About::Subject(Subject::Item(chosen)))) => id == chosen,
            (Change::Finding { id, .. }, Some(About::Subject(Subject::Finding(chosen)))) => id == chosen,
            _ => false,
        };
        Some(Self {
            list: List::at(rows.iter().position(is_chosen).unwrap_or_default()),
            no_lesson: false,
            name: format!("{verdict:?}"),
            step: verdict.step,
            rows,
            reason: Editor::lines("").placeholder("Why? The generator is told this."),
            in_reason: false,
            error: None,
            outcome: verdict.clone(),
        })
    }

    fn ruling(&self) -> Ruling {
        let changes = self.rows.iter().filter_map(|row| row.ruled.clone()).collect();
        Ruling { changes, reason: self.reason.text().trim().to_owned(), no_lesson: self.no_lesson }
    }

    /// Asks a copy of the run, so that the form can never promise what the harness would not decide.
    fn preview_verdict(&mut self, cx: &ViewContext<'_>) {
        let state = cx.state.after(vec![Event::Overridden { gate: cx.gate, ruling: self.ruling() }]);
        if let Some(verdict) = state.step(self.step).and_then(|step| state.verdict(step)) {
            self.outcome = verdict;
        }
    }

    fn change_row(&mut self, input: &Input, cx: &ViewContext<'_>) {
        let row = &mut self.rows[self.list.chosen];
        match (input, input.char()) {
            (Input::Key(Key::LEFT), _) | (_, Some('h' | '-')) => row.nudge(-1.0),
            (Input::Key(Key::RIGHT), _) | (_, Some('l' | '+' | ' ')) => row.nudge(1.0),
            (Input::Key(Key { code: KeyCode::Backspace | KeyCode::Delete, .. }), _) => row.ruled = None,
            (_, Some(digit @ '0'..='9')) => row.type_digit(digit as u32 - '0' as u32),
            _ => return,
        }
        self.preview_verdict(cx);
    }
}

impl Overlay for RulingForm {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        use Constraint::{Fill, Length};
        let theme = cx.theme;
        let keys: &[_] = match self.in_reason {
            true => &[
                ("enter", "override and continue"),
                ("tab", "back to the list"),
                ("esc", "back"),
                ("ctrl-g", "$EDITOR"),
            ],
            false => &[
                ("↑↓", "choose"),
                ("←→ 0-9", "change"),
                ("enter", "give the reason"),
                ("n", "no lesson"),
                ("esc", "back"),
            ],
        };
        let size = (96, self.rows.len().min(200) as u16 + 12);
        let room = popup(buf, within, size, "Override the verdict", keys, theme);
        let [head, list, evidence, label, reason, result] =
            Layout::vertical([Length(1), Fill(1), Length(5), Length(1), Length(2), Length(3)]).areas(room);

        let mut columns = pad("", usize::from(room.width).saturating_sub(2 * COLUMN));
        columns.push_span(Span::styled(format!("{:<COLUMN$}you", "evaluator"), theme.muted));
        put(buf, head, &columns);
        self.list.draw(buf, list, self.rows.len(), theme, |index, width| self.rows[index].line(width, theme));

        let mut page = Page::new(theme, room.width, true);
        page.heading("What the evaluator saw");
        page.say(&self.rows[self.list.chosen].evidence, theme.text);
        put_all(
            buf,
            Rect { y: evidence.y + 1, height: evidence.height.saturating_sub(1), ..evidence },
            &page.lines,
        );
        let name = Span::styled("Your reason", if self.in_reason { theme.key } else { theme.muted });
        let lesson = match self.no_lesson {
            true => Span::styled(" · no lesson: later gradings do not learn from it", theme.warn),
            false => Span::styled(" · later gradings learn from it", theme.faint),
        };
        put(buf, label, &vec![name, lesson].into());
        self.reason.draw(buf, reason, self.in_reason, theme);

        let mut page = Page::new(theme, room.width, true);
        page.lines.push(Line::default());
        match &self.error {
            Some(error) => page.say(&format!("✗ {}", inline_hint(error)), theme.fail),
            None => page.entry(
                Span::styled("Result ", theme.muted),
                vec![
                    stamp(self.outcome.passed, theme),
                    "  ".into(),
                    safe(&self.outcome.shortfalls.join("; "), theme.muted),
                ],
            ),
        }
        put_all(buf, result, &page.lines);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        self.error = None;
        match input {
            _ if input.backs_out() => return Effect::Close,
            Input::Key(Key::TAB | Key::BACK_TAB) => self.in_reason = !self.in_reason,
            Input::Key(Key::ENTER) if !self.in_reason => self.in_reason = true,
            Input::Key(Key::ENTER | Key::SAVE) => {
                match order(cx, Command::Override { gate: cx.gate, ruling: self.ruling() }, "") {
                    Ok(job) => return Effect::Submit(job),
                    Err(error) => self.error = Some(error),
                }
            }
            Input::Key(Key::EXTERNAL) => return Effect::Shell(ShellRequest::Edit(".md")),
            Input::Click(_) => self.in_reason = !self.list.input(input, self.rows.len()),
            _ if self.in_reason => drop(self.reason.input(input)),
            _ if input.char() == Some('n') => self.no_lesson = !self.no_lesson,
            _ if self.list.input(input, self.rows.len()) => {}
            _ => self.change_row(input, cx),
        }
        Effect::Nothing
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        Some(&mut self.reason)
    }

    fn draft_name(&self) -> Option<&str> {
        Some(&self.name)
    }
}
