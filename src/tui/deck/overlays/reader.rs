//! A page to read, over the panes.

use ratatui::{buffer::Buffer, layout::Rect};

use crate::tui::{
    deck::{
        context::ViewContext,
        effect::{Effect, Overlay},
        page::Page,
        viewer::{Pager, Viewer},
    },
    input::Input,
    widgets::{popup, popup_width},
};

type Write = Box<dyn Fn(&mut Page<'_>, &ViewContext<'_>)>;

pub struct Reader {
    title: String,
    width: u16,
    write: Write,
    pager: Pager,
}

impl Reader {
    pub fn new(title: &str, write: impl Fn(&mut Page<'_>, &ViewContext<'_>) + 'static) -> Self {
        Self { title: title.to_owned(), width: 96, write: Box::new(write), pager: Pager::default() }
    }

    pub fn wide(self, width: u16) -> Self {
        Self { width, ..self }
    }
}

impl Overlay for Reader {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        let most = Rect {
            width: popup_width(within, self.width),
            height: within.height.saturating_sub(2),
            ..within
        };
        self.pager.refresh((cx.facts.revision, 0), most, || {
            let mut page = Page::new(cx.theme, most.width, true);
            (self.write)(&mut page, cx);
            page
        });
        let keys = [("esc", "back"), ("↑↓", "scroll"), ("/", "search"), ("y", "copy")];
        let size = (self.width, self.pager.rows().min(most.height.into()) as u16);
        let room = popup(buf, within, size, &self.title, &keys, cx.theme);
        self.pager.draw(buf, room, cx.theme);
    }

    fn input(&mut self, input: &Input, _: &ViewContext<'_>) -> Effect {
        if input.backs_out() || matches!(input.char(), Some('q' | '?')) {
            Effect::Close
        } else {
            Effect::Nothing
        }
    }

    fn viewer(&mut self) -> Option<&mut dyn Viewer> {
        Some(&mut self.pager)
    }
}
