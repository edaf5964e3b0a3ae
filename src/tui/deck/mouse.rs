//! What a press and a release of the mouse button do on the panes.

use ratatui::{buffer::Buffer, layout::Position};

use super::{
    context::ViewContext,
    effect::Effect,
    panes::Pane,
    selection::Selection,
    ui::{Ui, picture},
};

impl Ui {
    pub(super) fn press(&mut self, at: Position) {
        let tab = self.tabs.iter().find(|(_, place)| place.contains(at)).map(|(pane, _)| *pane);
        if let Some(pane) = tab.or(self.panes.at(at)) {
            self.focus(pane);
            self.selection = Selection::begin(at, self.panes.room(pane));
        }
    }

    pub(super) fn release(&mut self, shown: &Buffer, cx: &ViewContext<'_>) -> Effect {
        match self.selection.take() {
            Some(selection) if !selection.is_empty() => self.copy(selection.text(shown)),
            Some(click) if self.panes.focus == Pane::Agent => {
                let row = click.from.y.saturating_sub(self.panes.room(Pane::Agent).y);
                if self.panes.is_deciding {
                    self.panes.decision.click(row);
                    return Effect::Nothing;
                }
                picture(self.panes.agent.view.click(row), cx)
            }
            _ => Effect::Nothing,
        }
    }
}
