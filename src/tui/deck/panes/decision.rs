//! The wide pane at a gate: one line for each thing to weigh, of which the chosen one is open.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::{
    run::{About, Decision, Edit, GateId, Marked, Row, Sign, text::clean},
    settings::Theme,
    tui::{
        deck::{
            context::ViewContext,
            page::{Page, prose, stamp},
            viewer::{Pager, Viewer},
        },
        input::Motion,
        text::{Query, wrap},
        widgets::{pad, safe},
    },
};

/// The rows of detail under the chosen line: when the list does not fit anyway, and at most.
const DETAIL_ROWS: (usize, usize) = (3, 20);

#[derive(Default)]
pub struct DecisionPane {
    gate: GateId,
    chosen: usize,
    /// Where each line of the list begins in the page.
    starts: Vec<usize>,
    pager: Pager,
}

impl DecisionPane {
    pub fn chosen<'a>(&self, cx: &ViewContext<'a>) -> Option<&'a Row> {
        cx.facts.decision.as_ref()?.rows.get(if self.gate == cx.gate { self.chosen } else { 0 })
    }

    /// Chooses the line that is drawn on this row of the pane.
    pub fn click(&mut self, row: u16) {
        self.chosen = self
            .starts
            .partition_point(|start| *start <= self.pager.top() + usize::from(row))
            .saturating_sub(1);
    }

    pub fn draw(&mut self, buf: &mut Buffer, room: Rect, decision: &Decision, cx: &ViewContext<'_>) {
        if self.gate != cx.gate {
            *self = Self { gate: cx.gate, ..Self::default() };
        }
        self.chosen = self.chosen.min(decision.rows.len().saturating_sub(1));
        let Self { chosen, starts, pager, .. } = self;
        pager.refresh((cx.facts.revision, *chosen as u64), room, || {
            let mut page = Page::new(cx.theme, room.width, true);
            *starts = write(&mut page, decision, *chosen, room.height.into());
            page
        });
        pager.draw(buf, room, cx.theme);
    }
}

impl Viewer for DecisionPane {
    /// A row up or down moves the choice while that is in view, and the page once it has run out.
    fn scroll(&mut self, motion: Motion) {
        let last = self.starts.len().saturating_sub(1);
        let is_in_view = self.starts.get(self.chosen).is_some_and(|start| *start >= self.pager.top());
        match motion {
            Motion::Rows(rows) if is_in_view && self.chosen != if rows < 0 { 0 } else { last } => {
                self.chosen = motion.from(self.chosen, last, 1);
            }
            Motion::Rows(_) => self.pager.scroll(motion),
            Motion::Top | Motion::Bottom | Motion::Pages(_) => {
                self.pager.scroll(motion);
                let first = self.starts.partition_point(|start| *start < self.pager.top());
                self.chosen = if motion == Motion::Bottom { last } else { first.min(last) };
                self.pager.stay();
            }
        }
    }

    fn search(&mut self, query: Option<Query>) {
        self.pager.search(query);
    }

    fn next_match(&mut self, forward: bool) {
        self.pager.next_match(forward);
    }

    fn status(&self) -> Option<String> {
        self.pager.status()
    }

    fn copy_text(&mut self) -> String {
        self.pager.copy_text()
    }
}

/// Returns where each of the decision's rows begins.
fn write(page: &mut Page<'_>, decision: &Decision, chosen: usize, height: usize) -> Vec<usize> {
    let theme = page.theme;
    let summary = safe(&decision.summary.join(" · "), theme.text);
    match decision.passed {
        Some(passed) => page.entry(
            Span::styled(format!("{}  ", stamp(passed, theme).content), stamp(passed, theme).style),
            summary,
        ),
        None => page.entry("".into(), summary),
    }
    // No line is pushed off the screen for the sake of another's detail.
    let spare = height.checked_sub(page.lines.len() + decision.rows.len());
    if spare.is_none_or(|spare| spare > DETAIL_ROWS.0) {
        page.gap();
    }
    let detail_rows =
        spare.map_or(DETAIL_ROWS.0, |_| (height - page.lines.len() - decision.rows.len()).min(DETAIL_ROWS.1));
    let widest = |width: fn(&Row) -> usize| decision.rows.iter().map(width).max().unwrap_or(0).min(10);
    let columns = (widest(|row| row.kind.len()), widest(|row| row.id.chars().count()));
    let mut starts = Vec::new();
    for (index, row) in decision.rows.iter().enumerate() {
        let start = page.lines.len();
        starts.push(start);
        write_row(page, row, columns, (index == chosen).then_some(detail_rows));
        if index == chosen {
            page.anchor = if index == 0 { 0 } else { start };
            page.anchor_rows = page.lines.len() - page.anchor;
            page.lines[start].style = theme.selection;
            page.lines[start..].iter_mut().for_each(|line| line.spans[0] = Span::styled("▌", theme.accent));
        }
    }
    if let Some(document) = &decision.document {
        page.heading("The spec");
        page.markdown(document);
    }
    starts
}

/// Each line of it begins with a span of one cell, for the marker.
fn write_row(page: &mut Page<'_>, row: &Row, (kinds, ids): (usize, usize), detail_rows: Option<usize>) {
    let theme = page.theme;
    let style = sign_style(row.sign, theme);
    let mut lead = Line::from(vec![" ".into(), Span::styled(format!("{} ", row.sign.symbol()), style)]);
    lead.extend(pad(Span::styled(row.kind, style), kinds + 1));
    lead.extend(pad(safe(&row.id, theme.faint), ids + usize::from(ids > 0)));
    let (indent, is_changed) = (lead.width(), row.sign == Sign::Changed);
    let text = marked(&row.text, if row.sign.is_bad() { theme.strong } else { theme.text }, theme);
    let tags = safe(&row.tags.join(", "), theme.faint);

    let mut below = Page::new(theme, page.width.saturating_sub(4) as u16, true);
    if is_changed {
        // A change that was cut short could hide.
        let mut whole = Page::new(theme, page.width.saturating_sub(indent) as u16, true);
        whole.entry("".into(), text);
        row.details
            .iter()
            .filter(|detail| detail.is_changed())
            .for_each(|detail| whole.entry("".into(), marked(detail, theme.muted, theme)));
        let mut lead = Some(lead.spans);
        page.lines.extend(whole.lines.into_iter().map(|line| {
            [lead.take().unwrap_or_else(|| vec![" ".into(), " ".repeat(indent - 1).into()]), line.spans]
                .concat()
                .into()
        }));
    } else if detail_rows.is_some_and(|most| most > 0) {
        let mut lines = wrap(text, page.width.saturating_sub(indent + tags.width() + 1), "").into_iter();
        page.row([lead.spans, lines.next().unwrap_or_default().spans].concat(), tags);
        let margin = Span::from(" ".repeat(indent.saturating_sub(4)));
        below.lines.extend(lines.map(|line| [vec![margin.clone()], line.spans].concat().into()));
    } else {
        page.row([lead.spans, text].concat(), tags);
    }
    let Some(most) = detail_rows.filter(|most| *most > 0) else { return };
    row.details
        .iter()
        .filter(|detail| !detail.is_changed())
        .for_each(|detail| below.say(&detail.to_string(), theme.muted));
    let has_proof = !row.proof.is_empty() && most > 1;
    below.clip(most - usize::from(has_proof));
    if has_proof {
        below.row(safe(&row.proof.join("  ·  "), theme.faint), "");
    }
    page.lines.extend(
        below.lines.into_iter().map(|line| [vec![" ".into(), "   ".into()], line.spans].concat().into()),
    );
}

/// All that there is on one row, with the source of its check.
pub fn write_in_full(page: &mut Page<'_>, row: &Row, cx: &ViewContext<'_>) {
    let theme = page.theme;
    page.entry(
        Span::styled(format!("{} ", row.sign.symbol()), sign_style(row.sign, theme)),
        marked(&row.text, theme.strong, theme),
    );
    page.gap();
    for detail in &row.details {
        match detail.is_changed() {
            true => page.entry("".into(), marked(detail, theme.text, theme)),
            false => detail.to_string().lines().for_each(|line| page.say(line, theme.text)),
        }
    }
    if !row.proof.is_empty() {
        page.heading("Proof");
        row.proof.iter().for_each(|proof| page.say(proof, theme.muted));
    }
    let mut checks = cx.state.saved_checks();
    let sprint = cx.state.head().map(|step| step.sprint_number);
    checks.retain(|check| {
        row.about == Some(About::Subject(check.subject.clone()))
            && (row.kind != "item" || Some(check.sprint) == sprint)
    });
    for file in
        cx.state.check_files(&checks).iter().filter(|file| checks.iter().any(|check| check.id == file.file))
    {
        page.heading(&file.file);
        file.source
            .lines()
            .for_each(|line| page.entry("".into(), Span::styled(clean(line).into_owned(), theme.code)));
    }
}

fn sign_style(sign: Sign, theme: &Theme) -> Style {
    match sign {
        Sign::Serious | Sign::Fails => theme.fail,
        Sign::Minor | Sign::Changed | Sign::Notice => theme.warn,
        Sign::Holds | Sign::Added => theme.pass,
        Sign::Plain => theme.faint,
    }
}

/// The brackets say what the colours do.
fn marked(text: &Marked, usual: Style, theme: &Theme) -> Vec<Span<'static>> {
    if !text.is_changed() {
        return prose(&text.to_string(), usual, theme);
    }
    let run = |(edit, words): &(Edit, String)| {
        let style = match edit {
            Edit::Same => usual,
            Edit::Removed => theme.removed.crossed_out(),
            Edit::Added => theme.added,
        };
        let (open, close) = edit.brackets();
        let words = Span::styled(clean(words).replace('\n', " "), style);
        [Span::styled(open, theme.faint), words, Span::styled(close, theme.faint)]
    };
    text.0.iter().flat_map(run).collect()
}
