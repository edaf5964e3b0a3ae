//! Lays out and paints the home screen.

use ratatui::{
    buffer::Buffer,
    layout::{
        Constraint::{Fill, Length},
        Layout, Margin, Rect,
    },
    text::{Line, Span},
    widgets::{Paragraph, Widget, Wrap},
};

use super::{
    keys::{Home, KEYS, Notice, Overlay},
    rows,
    runs::Entry,
};
use crate::{
    run::{Phase, words::count},
    settings::Theme,
    tui::widgets::{List, frame, hints, popup, put, put_all, safe, scrollbar, spread},
};

const DETAIL_ROWS: u16 = 8;

impl Home {
    pub fn draw(&mut self, buf: &mut Buffer, theme: &Theme) {
        let notice = self.notice_line(theme);
        // Wrapping at words wastes a little of each row.
        let notice_rows =
            notice.width().div_ceil(usize::from(buf.area.width).saturating_sub(12).max(1)).min(4);
        let [header, body, note, footer] =
            Layout::vertical([Length(1), Fill(1), Length(notice_rows as u16), Length(1)]).areas(buf.area);
        let [header, note, footer] = [header, note, footer].map(|row| row.inner(Margin::new(1, 0)));
        put(buf, header, &self.header(header.width.into(), theme));
        wrapped(buf, note, vec![notice]);
        put(buf, footer, &self.footer(footer.width.into(), theme));
        if self.runs.entries.is_empty() && self.runs.loaded {
            self.draw_welcome(buf, body, theme);
        } else {
            self.draw_runs(buf, body, theme);
        }
        self.draw_overlay(buf, body, theme);
    }

    fn header(&self, width: usize, theme: &Theme) -> Line<'static> {
        let those = |wanted: fn(Phase) -> bool| {
            self.runs.entries.iter().filter_map(Entry::phase).filter(|phase| wanted(*phase)).count()
        };
        let (waiting, running) = (those(Phase::needs_operator), those(|phase| phase == Phase::Running));
        let needs = if waiting == 1 { "needs" } else { "need" };
        let tallies = [
            (waiting, format!("{waiting} {needs} you   "), theme.warn),
            (running, format!("{running} running   "), theme.accent),
            (self.runs.entries.len(), count(self.runs.entries.len(), "run"), theme.muted),
        ];
        let tallies =
            tallies.into_iter().filter(|(n, ..)| *n > 0).map(|(_, text, style)| Span::styled(text, style));
        spread(Span::styled("sprintdeck", theme.key), tallies.collect::<Line>(), width)
    }

    fn footer(&self, width: usize, theme: &Theme) -> Line<'static> {
        let applies = |key: &str| !self.runs.entries.is_empty() || matches!(key, "n" | "d" | "?" | "q");
        let keys: Vec<_> =
            KEYS.iter().filter(|(key, ..)| applies(key)).map(|(key, label, _)| (*key, *label)).collect();
        let (first, always) = keys.split_at(keys.len() - 2);
        let always = hints(always, width, theme);
        spread(hints(first, width.saturating_sub(always.width() + 2), theme), always, width)
    }

    fn notice_line(&self, theme: &Theme) -> Line<'static> {
        match (&self.notice, &self.lacking) {
            (Some(Notice::Busy(doing)), _) => Span::styled(*doing, theme.accent).into(),
            (Some(Notice::Done(done)), _) => safe(&format!("✓ {done}"), theme.pass).into(),
            (Some(Notice::Failed(error)), _) => safe(&format!("✗ {error}"), theme.fail).into(),
            (None, Some(lacking)) if !self.runs.entries.is_empty() => safe(lacking, theme.muted).into(),
            (None, _) => Line::default(),
        }
    }

    fn draw_welcome(&self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        let room = frame(buf, area, Line::default(), false, theme);
        let offer = |key, what, how| -> Line {
            vec![
                Span::styled(key, theme.key),
                Span::styled(what, theme.strong),
                Span::styled(how, theme.muted),
            ]
            .into()
        };
        let steps = [
            ("plan", theme.planner),
            ("contract", theme.warn),
            ("build", theme.generator),
            ("grade", theme.evaluator),
        ];
        let steps = steps.into_iter().flat_map(|(step, style)| {
            [Span::styled(" ── ", theme.border), Span::styled(format!("● {step}"), style)]
        });
        let mut lines = vec![
            steps.skip(1).collect(),
            Line::default(),
            Span::styled("From one sentence to a working app, with you at the gates.", theme.text).into(),
            Line::default(),
            offer("d  ", "Watch the demo   ", "two minutes, no key, no cost"),
            offer("n  ", "Start a run      ", "in a new folder or your own repository"),
        ];
        if let Some(lacking) = &self.lacking {
            lines.push(Line::default());
            lines.extend(lacking.lines().map(|line| safe(line, theme.warn).into()));
        }
        let rows = lines.iter().map(|line| line.width().div_ceil(60).max(1) as u16).sum();
        wrapped(buf, room.centered(Length(66), Length(rows)), lines);
    }

    fn draw_runs(&mut self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        let detail_rows = if area.height >= 2 * DETAIL_ROWS { DETAIL_ROWS } else { 0 };
        let [table, detail] = Layout::vertical([Fill(1), Length(detail_rows)]).areas(area);
        let title = if self.runs.loaded { "Runs" } else { "Reading the runs…" };
        let room = frame(buf, table, Span::styled(title, theme.strong).into(), self.overlay.is_none(), theme);
        let [heading, list] = Layout::vertical([Length(1), Fill(1)]).areas(room);
        let [_, heading] = Layout::horizontal([Length(List::MARKER as u16), Fill(1)]).areas(heading);
        put(buf, heading, &rows::heading(heading.width.into(), theme));
        let (entries, marked) = (&self.runs.entries, &self.runs.marked);
        self.runs.list.draw(buf, list, entries.len(), theme, |index, width| {
            rows::row(&entries[index], marked.contains(&entries[index].id), width, theme)
        });
        if let Some(entry) = self.runs.chosen() {
            draw_detail(buf, detail, entry, theme);
        }
    }

    fn draw_overlay(&mut self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        match (&mut self.overlay, &mut self.draft) {
            (Some(Overlay::Form), Some(draft)) => {
                let room =
                    popup(buf, area, (100, draft.form.height()), "New run", &draft.form.keys("start"), theme);
                draft.form.draw(buf, room, theme);
            }
            (Some(Overlay::Delete { question, .. }), _) => question.draw(buf, area, theme),
            (Some(Overlay::Comparison { table, top, left }), _) => {
                draw_comparison(buf, area, table, (top, left), theme)
            }
            (Some(Overlay::Help), _) => {
                let line = |(key, _, help): &(&str, &str, &'static str)| -> Line {
                    vec![Span::styled(format!("{key:<7}"), theme.key), Span::styled(*help, theme.text)].into()
                };
                let room =
                    popup(buf, area, (68, KEYS.len() as u16), "Keyboard help", &[("esc", "back")], theme);
                put_all(buf, room, &KEYS.iter().map(line).collect::<Vec<_>>());
            }
            _ => {}
        }
    }
}

fn wrapped(buf: &mut Buffer, area: Rect, lines: Vec<Line>) {
    Paragraph::new(lines).wrap(Wrap { trim: true }).render(area, buf);
}

fn draw_detail(buf: &mut Buffer, area: Rect, entry: &Entry, theme: &Theme) {
    let run = match &entry.summary {
        Ok(run) => run,
        Err(error) => {
            let room = frame(buf, area, safe(&entry.id, theme.strong).into(), false, theme);
            return wrapped(buf, room, vec![safe(error, theme.fail).into()]);
        }
    };
    let title = vec![
        safe(&run.title, theme.strong),
        Span::styled(format!(" · {} · {}", run.mode, run.id), theme.muted),
    ];
    let [situation, facts] =
        Layout::vertical([Length(2), Fill(1)]).areas(frame(buf, area, title.into(), false, theme));
    let style = if run.state.needs_operator() { theme.warn } else { theme.text };
    wrapped(buf, situation, vec![safe(&run.situation, style).into()]);
    put_all(buf, facts, &rows::facts(run, theme));
}

fn draw_comparison(
    buf: &mut Buffer,
    area: Rect,
    table: &str,
    (top, left): (&mut usize, &mut usize),
    theme: &Theme,
) {
    let style = |line: &str| if line.contains(char::is_lowercase) { theme.text } else { theme.accent };
    let lines: Vec<_> = table.lines().map(|line| Line::styled(line, style(line))).collect();
    let (width, height) = (lines.iter().map(Line::width).max().unwrap_or(0), lines.len());
    let keys = [("↑↓←→", "scroll"), ("esc", "back")];
    let room = popup(buf, area, (width as u16, height as u16), "Comparison", &keys, theme);
    *top = (*top).min(height.saturating_sub(room.height.into()));
    *left = (*left).min(width.saturating_sub(room.width.into()));
    Paragraph::new(lines).scroll((*top as u16, *left as u16)).render(room, buf);
    scrollbar(buf, room, *top, height, theme);
}
