//! What changed between two drafts of a contract.

use super::{Contract, Item};

impl Item {
    /// `added` or `changed`, if it differs from the draft before.
    pub fn change_since(&self, before: &Contract) -> Option<&'static str> {
        match before.items.iter().find(|old| old.id == self.id) {
            None => Some("added"),
            Some(old) => (old != self).then_some("changed"),
        }
    }
}

impl Contract {
    /// Each item that was `added`, `changed` or `struck`.
    pub fn changes_since<'a>(&'a self, before: &'a Self) -> Vec<(&'static str, &'a Item)> {
        let kept = self.items.iter().filter_map(|item| Some((item.change_since(before)?, item)));
        let struck = before.items.iter().filter(|old| self.items.iter().all(|item| item.id != old.id));
        kept.chain(struck.map(|item| ("struck", item))).collect()
    }
}
