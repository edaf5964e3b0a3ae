//! Every handoff of the run: open one, compare two, go back to one or fork from it.

use std::collections::HashSet;

use futures_util::FutureExt;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
};

use super::{Diff, Question, Reader, dialog::Dialog};
use crate::{
    control::{self, ForkChoices},
    run::{
        Answer, Command, Output, State, Step, StepId, TaskView, decide,
        words::{between, short, span},
    },
    store,
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Overlay, order},
            page::{Page, stamp, tick},
            panes::{contract, scores},
        },
        input::{Input, Key},
        widgets::{Field, List, pad, popup, put, put_all, safe, spread},
    },
};

/// The width from which rows are spelled out.
const WIDE: usize = 100;

pub struct Timeline {
    list: List,
    /// One end of a comparison.
    marked: Option<StepId>,
    /// The best round of each sprint that had several, and the revision that this was worked out for.
    best: (Option<u64>, HashSet<StepId>),
}

fn name_width(wide: bool) -> usize {
    if wide { 28 } else { 14 }
}

fn handoffs(state: &State) -> Vec<&Step> {
    state.own_steps().filter(|step| step.output.is_some()).collect()
}

impl Timeline {
    pub fn new(cx: &ViewContext<'_>) -> Self {
        Self {
            list: List::at(handoffs(cx.state).len().saturating_sub(1)),
            marked: None,
            best: Default::default(),
        }
    }

    fn find_best(&mut self, cx: &ViewContext<'_>) {
        if self.best.0.replace(cx.facts.revision) != Some(cx.facts.revision) {
            self.best.1 = cx.state.best_rounds();
        }
    }

    fn row(&self, step: &Step, width: usize, cx: &ViewContext<'_>) -> Line<'static> {
        let (state, theme) = (cx.state, cx.theme);
        let (on_path, verdict) = (!step.rewound, state.verdict(step));
        let mut line = Line::from(Span::styled(format!("{:>3} ", step.id), theme.faint));
        line.push_span(Span::styled(if self.marked == Some(step.id) { "◆ " } else { "  " }, theme.warn));
        let style = if on_path { theme.role(step.role()) } else { theme.faint };
        let (wide, kind, TaskView { sprint, round, .. }) = (width >= WIDE, step.kind_name(), step.into());
        let name = if wide || sprint == 0 { step.label() } else { format!("{kind} {sprint}.{round}") };
        line.extend(pad(Span::styled(name, style), name_width(wide)));
        line.push_span(Span::styled(format!("{:<9}", short(&step.commit)), theme.faint));
        if let Some(verdict) = &verdict {
            line.extend([
                stamp(verdict.passed, theme),
                Span::styled(format!(" {:.1} ", verdict.weighted), theme.strong),
            ]);
        }
        let tags = [
            (!on_path, "rewound "),
            (self.best.1.contains(&step.id), "best "),
            (state.pick() == Some(step.id), "picked "),
            (!step.rulings().is_empty(), "overridden "),
            (step.was_edited(), "edited "),
            (step.was_repeated(), "repeated "),
        ];
        line.extend(
            tags.into_iter().filter(|(applies, _)| *applies).map(|(_, tag)| Span::styled(tag, theme.warn)),
        );
        let said = match &verdict {
            Some(verdict) if wide => verdict.score_line(),
            Some(verdict) => {
                verdict.scores.iter().filter_map(|mark| Some(format!(" {}", mark.score()?))).collect()
            }
            None => state.handoff_result(step).unwrap_or_default(),
        };
        line.push_span(safe(&said, theme.muted));
        let at = span(between(state.created, step.finished.unwrap_or(step.started)));
        let at = if wide { format!("{at:>9}") } else { String::new() };
        spread(
            line,
            Span::styled(format!("{:>8}{:>8}{at} ", step.cost, span(step.worked)), theme.muted),
            width,
        )
    }

    fn diff(&self, step: &Step, cx: &ViewContext<'_>) -> Effect {
        let diff = match self.marked.and_then(|id| cx.state.step(id)).filter(|marked| marked.id != step.id) {
            Some(marked) => {
                let (from, to) = if marked.id < step.id { (marked, step) } else { (step, marked) };
                Some(Diff::between(
                    &format!("Diff of steps {} and {}", from.id, to.id),
                    &from.commit,
                    &to.commit,
                    cx,
                ))
            }
            None if step.is_in_round() => Diff::of_round(step, cx),
            None => None,
        };
        diff.map_or_else(
            || {
                Effect::Refuse(
                    "this step built nothing\nhint: Mark another with space to compare.".to_owned(),
                )
            },
            Effect::open,
        )
    }
}

fn write_handoff(page: &mut Page<'_>, step: &Step, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    page.say(&format!("{} · {} · {}", short(&step.commit), step.cost, span(step.worked)), theme.faint);
    if let Some(Answer::Reprompt(note)) = step.answer() {
        page.say(&format!("You re-prompted: {note}"), theme.operator);
    }
    page.gap();
    match (&step.output, step.planned(), step.contract(), state.verdict(step)) {
        (.., Some(verdict)) => {
            scores::verdict(page, cx, &verdict, &[]);
            page.heading(&format!("Items · graded under criteria v{}", verdict.graded_under));
            contract::items(page, &step.items(&state.setup.switches), Some(&verdict), |_| None);
            if !step.rewound {
                scores::findings(
                    page,
                    state.findings_at(step).iter().filter(|entry| entry.step == step.id).collect(),
                );
            }
        }
        (Some(Output::Plan(_)), Some(planned), ..) => page.markdown(&planned.spec),
        (Some(Output::Choice(choice)), ..) => page.say(&choice.reason, theme.text),
        (Some(Output::Build(built)), ..) => page.markdown(&built.report.summary),
        (Some(Output::Replay(replayed)), ..) => {
            replayed.app_error.iter().for_each(|error| page.say(error, theme.fail));
            let (passed, failed): (Vec<_>, Vec<_>) =
                replayed.results.iter().partition(|result| result.passed);
            for result in failed.into_iter().chain(passed) {
                page.entry(tick(Some(result.passed), theme), safe(&result.file, theme.text));
                result.output.lines().for_each(|line| page.under(line, theme.muted));
            }
        }
        (Some(Output::Merge(merged)), ..) => {
            merged.conflicts.iter().for_each(|path| page.say(path, theme.fail))
        }
        (Some(Output::Check(checked)), ..) => checked.log.lines().for_each(|line| page.say(line, theme.text)),
        (_, _, Some(terms), _) => {
            for objection in step.review().into_iter().flat_map(|review| &review.objections) {
                page.entry(Span::styled("← ", theme.evaluator), safe(&objection.text, theme.text));
            }
            page.gap();
            contract::terms(page, terms, None, None);
        }
        _ => {}
    }
}

fn rewind(step: &Step, cx: &ViewContext<'_>) -> Effect {
    let command = Command::Rewind { to: step.id };
    if let Err(why) = decide(cx.state, &command) {
        return Effect::Refuse(why);
    }
    let detail = format!(
        "The run goes back to the gate after {}. Later steps and their cost stay on record.",
        step.label()
    );
    Effect::open(Question::new("Rewind?", &detail, "rewind", move |cx| {
        order(cx, command.clone(), "Rewound.")
    }))
}

fn fork(step: &Step) -> Effect {
    let at = step.id;
    let detail = format!(
        "A new run starts from {} in the background, and spends money of its own.",
        short(&step.commit)
    );
    Effect::open(Question::new("Fork?", &detail, "fork", move |cx| {
        let (paths, source) = (cx.paths.clone(), cx.run.clone());
        let forked = async move {
            let state = store::load(&source)?;
            let run = control::fork(&paths, &source, state, at, ForkChoices::default()).await?.detach()?;
            Ok(format!("Forked. To watch it: sprintdeck attach --run {}", run.id()))
        };
        Ok(forked.boxed_local())
    }))
}

fn export(step: &Step, cx: &ViewContext<'_>) -> Dialog {
    let (step, usual) = (step.clone(), format!("sprintdeck-{}-step-{}", cx.run.id(), step.id));
    let fields =
        vec![Field::line("Folder", &usual).help("A new or empty one. It gets the files, and no history.")];
    Dialog::new(&format!("Export step {}", step.id), "export", fields, move |form, cx| {
        let (run, step, folder) =
            (cx.run.clone(), step.clone(), crate::settings::expand_home(form.text(0).trim()));
        Some(Ok(async move { control::export(&run, &step, &folder).await }.boxed_local()))
    })
}

impl Overlay for Timeline {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        use Constraint::{Fill, Length};
        let (theme, steps) = (cx.theme, handoffs(cx.state));
        self.find_best(cx);
        let mut keys =
            vec![("enter", "open"), ("d", "diff"), ("space", "mark"), ("w", "rewind"), ("f", "fork")];
        keys.extend(cx.state.setup.switches.all_rounds.then_some(("p", "pick")));
        keys.extend([("esc", "back"), ("v", "transcript"), ("u", "try"), ("e", "export"), ("Q", "ask")]);
        let room = popup(buf, within, (140, steps.len().clamp(6, 200) as u16 + 5), "Timeline", &keys, theme);
        let [head, list, _, detail] =
            Layout::vertical([Length(1), Fill(1), Length(1), Length(3)]).areas(room);
        let wide = usize::from(room.width) >= WIDE + List::MARKER;
        let columns = format!("{:>8}{:>8}{} ", "cost", "took", if wide { "       at" } else { "" });
        let names = format!("{:>5}   {:<name$}{:<9}result", "#", "step", "commit", name = name_width(wide));
        put(
            buf,
            head,
            &spread(Span::styled(names, theme.muted), Span::styled(columns, theme.muted), room.width.into()),
        );
        let mut rows = std::mem::take(&mut self.list);
        rows.draw(buf, list, steps.len(), theme, |index, width| self.row(steps[index], width, cx));
        self.list = rows;
        let Some(step) = steps.get(self.list.chosen) else { return };
        let mut page = Page::new(theme, room.width, true);
        page.heading(&format!("Step {}", step.id));
        page.say(&cx.state.handoff_line(step).unwrap_or_default(), theme.text);
        put_all(buf, detail, &page.lines);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        let steps = handoffs(cx.state);
        let Some(&step) = steps.get(self.list.chosen) else { return Effect::Close };
        let id = step.id;
        match input.char() {
            _ if self.list.input(input, steps.len()) => Effect::Nothing,
            _ if *input == Input::Key(Key::ENTER) => {
                Effect::open(Reader::new(&format!("Step {id} · {}", step.label()), move |page, cx| {
                    cx.state.step(id).into_iter().for_each(|step| write_handoff(page, step, cx));
                }))
            }
            Some(' ') => {
                self.marked = (self.marked != Some(id)).then_some(id);
                Effect::Nothing
            }
            Some('d') => self.diff(step, cx),
            Some('v') => Effect::ShowStep(id),
            Some('u') => Effect::start(order(
                cx,
                Command::Preview { step: Some(id) },
                "Starting the app. Its address will be in the bar.",
            )),
            Some('e') => Effect::open(export(step, cx)),
            Some('Q') => Effect::open(super::messages::ask(step, None)),
            Some('w') => rewind(step, cx),
            Some('f') => fork(step),
            Some('p') => {
                Effect::start(order(cx, Command::Pick { step: id }, "This round will be delivered."))
            }
            Some('q' | 't') => Effect::Close,
            _ if input.backs_out() => Effect::Close,
            _ => Effect::Nothing,
        }
    }
}
