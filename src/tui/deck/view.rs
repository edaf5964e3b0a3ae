//! Composes a frame: header, panes, bar, footer, then the overlays.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
    style::Modifier,
    text::{Line, Span},
};
use tokio::time::Instant;

use super::{
    action::Action,
    bar::{self, action_hints},
    context::ViewContext,
    header,
    panes::{Pane, Panes},
    ui::Ui,
};
use crate::{
    run::words::inline_hint,
    tui::widgets::{fit, hints, put, put_all, safe, spread},
};

/// Where the parts of a frame lie.
pub struct Frame {
    header: Rect,
    pub tabs: Rect,
    bar: Rect,
    bar_rows: Vec<Line<'static>>,
    footer: Rect,
    /// The room that overlays may take.
    above_footer: Rect,
}

impl Ui {
    pub fn arrange(&mut self, screen: Rect, theme_fault: Option<&str>, cx: &ViewContext<'_>) -> Frame {
        use Constraint::{Fill, Length};
        let mut messages = bar::messages(cx);
        messages.extend(theme_fault.map(|fault| (format!("Broken theme: {fault}"), cx.theme.fail)));
        messages.extend(self.welcome.clone().map(|welcome| (welcome, cx.theme.accent)));
        let (armed, most) = (Instant::now() >= self.armed_at, (screen.height / 5).clamp(2, 7));
        let bar_rows = bar::rows(&messages, armed, screen.width.into(), most.into(), cx);
        let docked = self.stack.top().and_then(|overlay| overlay.docked_height());
        let together = Panes::fit_together(screen);
        let [header, tabs, body, bar, footer] = Layout::vertical([
            Length(1),
            Length((self.panes.zoomed || !together).into()),
            Fill(1),
            Length(docked.unwrap_or(bar_rows.len() as u16)),
            Length(1),
        ])
        .areas(screen);
        self.panes.arrange(body, together, cx);
        let above_footer =
            Rect { y: header.bottom(), height: footer.y.saturating_sub(header.bottom()), ..screen };
        let [header, tabs, footer] = [header, tabs, footer].map(|row| row.inner(Margin::new(1, 0)));
        Frame { header, tabs, bar, bar_rows, footer, above_footer }
    }

    /// An overlay lies over the panes, so what changes in them can wait for the next whole frame.
    pub fn is_covered(&self) -> bool {
        self.stack.layers.iter().any(|layer| layer.overlay.docked_height().is_none())
    }

    pub fn draw(&mut self, buf: &mut Buffer, frame: &Frame, cx: &ViewContext<'_>) {
        let theme = cx.theme;
        header::draw(buf, frame.header, cx);
        self.tabs = header::tabs(buf, frame.tabs, &self.panes, cx);
        Pane::ALL.into_iter().for_each(|pane| self.panes.draw(pane, buf, cx));
        buf.set_style(frame.bar, theme.surface);
        put_all(buf, frame.bar, &frame.bar_rows);
        for row in self
            .selection
            .iter()
            .filter(|selection| !selection.is_empty())
            .flat_map(|selection| selection.rows())
        {
            buf.set_style(row, theme.cursor);
        }
        for layer in &mut self.stack.layers {
            if layer.overlay.docked_height().is_some() {
                layer.overlay.draw(buf, frame.bar, cx);
                continue;
            }
            buf.set_style(
                frame.above_footer,
                theme.base.patch(theme.border).remove_modifier(Modifier::BOLD | Modifier::REVERSED),
            );
            layer.overlay.draw(buf, frame.above_footer, cx);
        }
        self.draw_footer(buf, frame.footer, cx);
    }

    fn draw_footer(&mut self, buf: &mut Buffer, row: Rect, cx: &ViewContext<'_>) {
        let (theme, width) = (cx.theme, usize::from(row.width));
        let status = self.viewer().and_then(|viewer| viewer.status()).unwrap_or_default();
        if let Some(flash) = &self.flash {
            let (sign, style) = if flash.failed { ("✗ ", theme.fail) } else { ("✓ ", theme.pass) };
            put(
                buf,
                row,
                &fit(vec![Span::styled(sign, style), safe(&inline_hint(&flash.text), style)], width),
            );
        } else if let Some(search) = &mut self.search {
            let keys = if search.typing { ("enter", "done") } else { ("n N", "next, previous") };
            let mut right = Line::from(vec![safe(&status, theme.warn), "  ".into()]);
            right.extend(hints(&[keys, ("esc", "clear")], width / 2, theme));
            let room = row.width.saturating_sub(right.width() as u16 + 3);
            put(buf, row, &spread(Span::styled("/", theme.key), right, width));
            search.editor.draw(buf, Rect { x: row.x + 2, width: room, ..row }, search.typing, theme);
        } else if self.stack.layers.is_empty() {
            let leave = if cx.state.request().ending.is_none() && width > 100 {
                "leave (the run continues)"
            } else {
                "leave"
            };
            let right =
                action_hints(&[(Action::Help, Action::Help.hint()), (Action::Leave, leave)], width, theme);
            let left = match status.is_empty() {
                true => action_hints(&self.footer_offers(), width.saturating_sub(right.width() + 2), theme),
                false => safe(&status, theme.fail).into(),
            };
            put(buf, row, &spread(left, right, width));
        }
    }

    fn footer_offers(&self) -> Vec<(Action, &'static str)> {
        use Action::*;
        let in_transcript: &[Action] = if self.panes.focus == Pane::Agent && !self.panes.is_deciding {
            &[ToggleFold, PreviousStep]
        } else {
            &[]
        };
        let offers =
            [&[NextPane, Zoom, Search, Timeline, Palette][..], in_transcript, &[Copy, Criteria, Budget]]
                .concat();
        let label =
            |action: Action| if action == Zoom && self.panes.zoomed { "unzoom" } else { action.hint() };
        offers.into_iter().map(|action| (action, label(action))).collect()
    }
}
