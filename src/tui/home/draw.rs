//! Lays out and paints the home screen.

use ratatui::{
    buffer::Buffer,
    layout::{
        Constraint::{Fill, Length},
        Layout, Margin, Rect,
    },
    text::{Line, Span},
    widgets::{Paragraph, Widget},
};

use super::{
    detail,
    keys::{Home, KEYS, Notice, Overlay},
    rows,
    runs::Entry,
    start::Draft,
};
use crate::{
    run::{Phase, words::count},
    settings::Theme,
    tui::{
        text::wrap,
        widgets::{List, frame, hints, popup, put, put_all, safe, scrollbar, spread},
    },
};

const FORM_WIDTH: u16 = 100;

impl Home {
    pub fn draw(&mut self, buf: &mut Buffer, theme: &Theme) {
        let in_form = matches!(self.overlay, Some(Overlay::Form));
        let notice =
            if in_form { Vec::new() } else { self.notice_rows(buf.area.width.saturating_sub(2), theme) };
        let [header, body, note, footer] =
            Layout::vertical([Length(1), Fill(1), Length(notice.len() as u16), Length(1)]).areas(buf.area);
        let [header, note, footer] = [header, note, footer].map(|row| row.inner(Margin::new(1, 0)));
        put(buf, header, &self.header(header.width.into(), theme));
        put_all(buf, note, &notice);
        if self.runs.entries.is_empty() && self.runs.loaded {
            self.draw_welcome(buf, body, theme);
        } else {
            self.draw_runs(buf, body, theme);
        }
        match &mut self.overlay {
            None => put(buf, footer, &self.footer(footer.width.into(), theme)),
            Some(Overlay::Form) => self.draw_form(buf, body, theme),
            Some(Overlay::Delete { question, .. }) => question.draw(buf, body, theme),
            Some(Overlay::Comparison { table, top, left }) => {
                draw_comparison(buf, body, table, (top, left), theme)
            }
            Some(Overlay::Help) => draw_help(buf, body, theme),
        }
    }

    fn header(&self, width: usize, theme: &Theme) -> Line<'static> {
        let those = |wanted: fn(&Entry) -> bool| self.runs.entries.iter().filter(|run| wanted(run)).count();
        let (waiting, running) =
            (those(Entry::needs_operator), those(|run| run.phase() == Some(Phase::Running)));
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

    fn notice_rows(&self, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        let notice = match (&self.notice, &self.lacking, &self.overlay) {
            (Some(Notice::Busy(doing)), ..) => Span::styled(*doing, theme.accent),
            (Some(Notice::Done(done)), ..) => safe(&format!("✓ {done}"), theme.pass),
            (Some(Notice::Failed(error)), ..) => safe(&format!("✗ {error}"), theme.fail),
            (None, Some(lacking), Some(Overlay::Form)) => safe(lacking, theme.warn),
            (None, Some(lacking), None) if !self.runs.entries.is_empty() => safe(lacking, theme.muted),
            (None, ..) => return Vec::new(),
        };
        wrap(notice, width.into(), "").into_iter().take(5).collect()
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
            lines.extend(wrap(safe(lacking, theme.warn), room.width.min(60).into(), ""));
        }
        put_all(buf, room.centered(Length(60), Length(lines.len() as u16)), &lines);
    }

    fn draw_runs(&mut self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        let most = area.height - if area.height >= 2 * detail::LEAST_ROWS { detail::LEAST_ROWS } else { 0 };
        let wanted = (self.runs.entries.len() + 3).clamp(6, usize::from(most).max(6)) as u16;
        let [table, below] = Layout::vertical([Length(wanted), Fill(1)]).areas(area);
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
            detail::draw(buf, below, entry, theme);
        }
    }

    fn draw_form(&mut self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        let notice = self.notice_rows(FORM_WIDTH.min(area.width.saturating_sub(6)), theme);
        let Some(Draft { form, .. }) = &mut self.draft else { return };
        let rows = notice.len() as u16;
        let room =
            popup(buf, area, (FORM_WIDTH, form.height() + rows), "New run", &form.keys("start"), theme);
        let [fields, note] = Layout::vertical([Fill(1), Length(rows)]).areas(room);
        form.draw(buf, fields, theme);
        put_all(buf, note, &notice);
    }
}

fn draw_help(buf: &mut Buffer, area: Rect, theme: &Theme) {
    let line = |(key, _, help): &(&str, &str, &'static str)| -> Line {
        vec![Span::styled(format!("{key:<7}"), theme.key), Span::styled(*help, theme.text)].into()
    };
    let room = popup(buf, area, (68, KEYS.len() as u16), "Keyboard help", &[("esc", "back")], theme);
    put_all(buf, room, &KEYS.iter().map(line).collect::<Vec<_>>());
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
