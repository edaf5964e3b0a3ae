//! The criteria editor: criteria, their examples, and the lessons drawn from overrides.

use color_eyre::eyre::eyre;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
};

use super::{
    Question,
    criteria_forms::{self as forms, change_file},
};
use crate::{
    run::{About, Agreement, Command, Criterion, Example, Lesson, Score, State, words::count},
    tui::{
        deck::{
            action::Action,
            context::ViewContext,
            effect::{Effect, Overlay, order},
            page::{Page, prose, stamp, tick},
        },
        input::{Input, Key},
        widgets::{List, fit, hints, pad, popup, put, put_all, safe, spread},
    },
};

#[derive(Clone, Copy)]
enum Row<'a> {
    Criterion(&'a Criterion),
    Example(&'a Example),
    Lesson(&'a Lesson),
}

/// The criteria, then the operator's own lessons, then the file's examples.
fn rows(state: &State) -> Vec<Row<'_>> {
    let criteria = state.criteria();
    let lessons = state.kept_lessons().map(Row::Lesson);
    criteria
        .criteria
        .iter()
        .map(Row::Criterion)
        .chain(lessons)
        .chain(criteria.examples.iter().map(Row::Example))
        .collect()
}

impl Row<'_> {
    fn line(self, width: usize, cx: &ViewContext<'_>) -> Line<'static> {
        let theme = cx.theme;
        let (kind, style, example) = match self {
            Self::Example(example) => ("example", theme.faint, example),
            Self::Lesson(lesson) => ("lesson", theme.operator, &lesson.example),
            Self::Criterion(criterion) => {
                let mark = cx
                    .facts
                    .verdict()
                    .and_then(|verdict| verdict.scores.iter().find(|mark| mark.id == criterion.id));
                let last = mark.and_then(|mark| mark.score()).map(|score| {
                    vec![
                        tick(Some(score.meets(criterion.threshold)), theme),
                        Span::styled(score.to_string(), theme.text),
                    ]
                });
                let mut figures = Line::from(Span::styled(
                    format!("{:<8}{:<11}", criterion.weight, criterion.threshold.to_string()),
                    theme.strong,
                ));
                figures.extend(pad(last.unwrap_or_default(), 6));
                return spread(safe(&criterion.name, theme.strong), figures, width);
            }
        };
        let about = example
            .criterion
            .as_deref()
            .map(|id| cx.state.criteria().get(id).map_or(id, |known| &known.name));
        let score = example.score.map(|score| format!(" {score}")).unwrap_or_default();
        let mut line = pad(Span::styled(kind, style), 9);
        line.extend(pad(safe(&format!("{}{score}", about.unwrap_or("ruling")), theme.text), 20));
        line.extend([" ".into(), safe(&example.saw, theme.muted)]);
        line
    }

    fn describe(self, page: &mut Page<'_>) {
        let theme = page.theme;
        let example = match self {
            Self::Example(example) | Self::Lesson(Lesson { example, .. }) => example,
            Self::Criterion(criterion) => {
                page.heading(&criterion.name);
                return page.markdown(&criterion.description);
            }
        };
        page.heading(if matches!(self, Self::Lesson(_)) {
            "Learned from your override"
        } else {
            "Scored example"
        });
        let score = example.score.map(|score| score.to_string());
        let parts = [
            ("Seen", Some(&example.saw)),
            ("Evaluator", example.said.as_ref()),
            ("Right score", score.as_ref()),
            ("Why", Some(&example.why)),
        ];
        for (label, text) in parts.into_iter().filter_map(|(label, text)| Some((label, text?))) {
            page.entry(Span::styled(format!("{label:<13}"), theme.muted), prose(text, theme.text, theme));
        }
    }

    fn delete(self) -> Question {
        match self {
            Self::Criterion(Criterion { id, name, .. }) => {
                let (id, detail) =
                    (id.clone(), format!("{name} and its examples are removed from the criteria file."));
                Question::new("Delete the criterion?", &detail, "delete", move |cx| {
                    change_file(cx, |criteria| {
                        criteria.criteria.retain(|criterion| criterion.id != id);
                        Ok(())
                    })
                })
            }
            Self::Example(example) => {
                let example = example.clone();
                Question::new(
                    "Delete the example?",
                    "It is removed from the criteria file.",
                    "delete",
                    move |cx| {
                        change_file(cx, |criteria| {
                            criteria.examples.retain(|kept| *kept != example);
                            Ok(())
                        })
                    },
                )
            }
            Self::Lesson(&Lesson { id, .. }) => {
                let detail = "Later gradings no longer see it. The override itself stands.";
                Question::new("Delete the lesson?", detail, "delete", move |cx| {
                    order(cx, Command::DeleteLesson { id }, "The lesson is deleted.")
                })
            }
        }
    }
}

fn nudge(id: &str, threshold: f64, weight: f64, cx: &ViewContext<'_>) -> Effect {
    Effect::start(change_file(cx, |criteria| {
        let found = criteria.criteria.iter_mut().find(|criterion| criterion.id == id);
        let criterion = found.ok_or_else(|| eyre!("{id} is no longer in the file"))?;
        criterion.threshold =
            Score::try_from(criterion.threshold.get() + threshold).unwrap_or(criterion.threshold);
        criterion.weight += if criterion.weight + weight > 0.0 { weight } else { 0.0 };
        Ok(())
    }))
}

/// What the criteria, as they are now, mean for the run.
fn standing(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    match (&state.criteria_fault, cx.gate_verdict()) {
        (Some(fault), _) => {
            page.say(&format!("✗ The file is broken; press f to fix it. {fault}"), theme.fail)
        }
        (_, Some(verdict)) => {
            let stale = if verdict.stale { "  Stale: regrade it." } else { "" };
            let why = format!("{:.1} weighted. {}", verdict.weighted, verdict.shortfalls.join("; "));
            let line = vec![
                stamp(verdict.passed, theme),
                "  ".into(),
                safe(&why, theme.muted),
                Span::styled(stale, theme.warn),
            ];
            page.entry(Span::styled("The open verdict  ", theme.muted), line);
        }
        _ => page.say("Each change is saved at once as a new version, for the next grading.", theme.muted),
    }
    let result = state.latest_calibration();
    let told = |side: Agreement| {
        let error =
            side.mean_score_error.map(|error| format!(", scores off by {error:.1}")).unwrap_or_default();
        format!("{} of {}{error}", side.agreed, count(side.cases, "verdict"))
    };
    if result.after.cases > 0 {
        page.say(
            &format!(
                "Calibration: agreed with you on {} before; on {} now.",
                told(result.before),
                told(result.after)
            ),
            theme.text,
        );
    }
}

#[derive(Default)]
pub struct CriteriaEditor {
    list: List,
}

impl CriteriaEditor {
    /// Opens on the score that is `chosen` in the decision, or else on the first that fell short.
    pub fn new(chosen: Option<&About>, cx: &ViewContext<'_>) -> Self {
        let short =
            cx.facts.verdict().and_then(|verdict| verdict.scores.iter().find(|mark| mark.falls_short()));
        let id = if let Some(About::Score(id)) = chosen { Some(id) } else { short.map(|mark| &mark.id) };
        let place = cx.state.criteria().criteria.iter().position(|criterion| Some(&criterion.id) == id);
        Self { list: List::at(place.unwrap_or_default()) }
    }
}

impl Overlay for CriteriaEditor {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        use Constraint::{Fill, Length};
        let (state, theme, rows) = (cx.state, cx.theme, rows(cx.state));
        let keys = [
            ("enter", "edit"),
            ("←→", "threshold"),
            ("- +", "weight"),
            ("n", "new"),
            ("x", "delete"),
            ("s", "save as"),
            ("e", "new example"),
            ("f", "file"),
            ("C", "calibrate"),
            ("esc", "back"),
        ];
        let title = format!("Criteria · {} · v{}", state.criteria().name, state.criteria_version());
        // A narrow edge cannot hold every key, so the rest go on the row above it.
        let (edge, rest) = keys.split_at(if within.width < 124 { 6 } else { keys.len() });
        let room = popup(buf, within, (112, rows.len().min(18) as u16 + 17), &title, edge, theme);
        let [room, more] = Layout::vertical([Fill(1), Length((!rest.is_empty()).into())]).areas(room);
        put(buf, more, &hints(rest, more.width.into(), theme));
        let mut top = Page::new(theme, room.width, true);
        standing(&mut top, cx);
        let listed = (rows.len() as u16).min(room.height / 2);
        let [status, head, list, _, detail] = Layout::vertical([
            Length(top.lines.len() as u16 + 1),
            Length(1),
            Length(listed),
            Length(1),
            Fill(1),
        ])
        .areas(room);
        put_all(buf, status, &top.lines);
        put(
            buf,
            head,
            &spread("", Span::styled("weight  threshold  score ", theme.muted), room.width.into()),
        );
        self.list.draw(buf, list, rows.len(), theme, |index, width| fit(rows[index].line(width, cx), width));
        let mut page = Page::new(theme, room.width, true);
        rows.get(self.list.chosen).into_iter().for_each(|row| row.describe(&mut page));
        put_all(buf, detail, &page.lines);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        let (rows, criteria) = (rows(cx.state), cx.state.criteria());
        let Some(row) = rows.get(self.list.chosen).or(rows.last()).copied() else { return Effect::Close };
        match (input, input.char(), row) {
            _ if self.list.input(input, rows.len()) => Effect::Nothing,
            (_, Some('q' | 'c'), _) => Effect::Close,
            _ if input.backs_out() => Effect::Close,
            (Input::Key(Key::ENTER), _, Row::Criterion(old)) => Effect::open(forms::criterion(Some(old))),
            (Input::Key(Key::ENTER), _, Row::Example(old)) => {
                Effect::open(forms::example(Some(old), criteria))
            }
            (Input::Key(Key::ENTER), ..) => {
                Effect::Refuse("a lesson records an override, so it can only be deleted".to_owned())
            }
            (Input::Key(Key::LEFT), _, Row::Criterion(old)) | (_, Some('h'), Row::Criterion(old)) => {
                nudge(&old.id, -1.0, 0.0, cx)
            }
            (Input::Key(Key::RIGHT), _, Row::Criterion(old)) | (_, Some('l'), Row::Criterion(old)) => {
                nudge(&old.id, 1.0, 0.0, cx)
            }
            (_, Some('-'), Row::Criterion(old)) => nudge(&old.id, 0.0, -1.0, cx),
            (_, Some('+' | '='), Row::Criterion(old)) => nudge(&old.id, 0.0, 1.0, cx),
            (_, Some('n'), _) => Effect::open(forms::criterion(None)),
            (_, Some('e'), _) => Effect::open(forms::example(None, criteria)),
            (_, Some('x'), _) => Effect::open(row.delete()),
            (_, Some('s'), _) => Effect::open(forms::save_as()),
            (_, Some('f'), _) => forms::file(cx),
            (_, Some('C'), _) => Effect::Act(Action::Calibrate),
            _ => Effect::Nothing,
        }
    }
}
