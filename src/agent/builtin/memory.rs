//! What survives from one context window into the next.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Answer, Call},
    run::words::clip,
    tools::{abridge, subject},
};

const ORDERS_LIMIT: usize = 8 << 10;
const RECENT_ENTRIES: usize = 80;
const GIST: usize = 600;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub summary: String,
    /// The operator's steering, word for word, so that no summary can drop it.
    pub orders: VecDeque<String>,
}

impl Memory {
    pub fn add_order(&mut self, order: String) {
        self.orders.push_back(order);
        while self.orders.len() > 1 && self.orders.iter().map(String::len).sum::<usize>() > ORDERS_LIMIT {
            self.orders.pop_front();
        }
    }
}

/// The last things that the agent said and did. They stand in when no summary can be had.
#[derive(Debug, Default)]
pub struct Recent(VecDeque<String>);

impl Recent {
    pub fn gist(text: &str) -> String {
        if text.len() <= GIST { text.trim().to_owned() } else { abridge(text, GIST, "…") }
    }

    pub fn add_text(&mut self, text: String) {
        if !text.is_empty() {
            self.0.push_back(text);
        }
        if self.0.len() > RECENT_ENTRIES {
            self.0.pop_front();
        }
    }

    pub fn add_call(&mut self, call: &Call, answer: &Answer) {
        let subject = call.input.as_ref().map(subject).unwrap_or_default();
        self.add_text(format!("> {} {}\n{}", call.name, clip(&subject, 200), Self::gist(&answer.text)));
    }

    /// As many of the newest as fit in `bytes`, oldest first.
    pub fn within(&self, bytes: usize) -> String {
        let sizes = self.0.iter().rev().scan(0, |total, entry| {
            *total += entry.len();
            Some(*total)
        });
        let fitting = sizes.take_while(|&total| total <= bytes).count();
        self.0.iter().skip(self.0.len() - fitting).map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }
}
