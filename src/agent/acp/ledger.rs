//! Books an ACP agent's turn from the little that it reports: dollars, else tokens, else nothing at all.

use std::{fs, path::PathBuf};

use color_eyre::eyre::Result;
use serde_json::Value;

use crate::{
    agent::external::{Attempt, dollars},
    run::{Spend, Usage, Usd},
    settings::write_atomically,
};

#[derive(Default)]
pub struct Ledger {
    pub model: String,
    /// The model has been at work, and that is not booked yet.
    pub owes: bool,
    /// The size of the latest prompt, on which a price can depend.
    context: u64,
    reports_dollars: bool,
}

impl Ledger {
    pub fn hear_usage(&mut self, update: &Value, session: &str, attempt: &mut Attempt) -> Result<()> {
        if let Some((used, size)) = update["used"].as_u64().zip(update["size"].as_u64()) {
            self.context = used;
            attempt.gauge(used, size);
        }
        let Some(total) = dollars(&update["cost"]["amount"]).filter(|_| update["cost"]["currency"] == "USD")
        else {
            return Ok(());
        };
        // The total runs on from one process to the next, unless the agent lost it.
        let file = total_file(session, attempt);
        let earlier =
            fs::read_to_string(&file).ok().and_then(|text| text.parse().ok()).filter(|usd| *usd <= total);
        self.book(Usage::default(), Some(total - earlier.unwrap_or_default()), false, attempt)?;
        self.reports_dollars = true;
        write_atomically(&file, &total.exact())
    }

    /// `tokens` is the prompt's own count, or null if the turn broke off or the agent keeps none.
    pub fn end_turn(&mut self, tokens: &Value, attempt: &Attempt) -> Result<()> {
        if !tokens.is_object() {
            return if self.owes { self.book(Usage::default(), None, true, attempt) } else { Ok(()) };
        }
        let count = |key: &str| tokens[key].as_u64().unwrap_or(0);
        let (input, output) = (count("inputTokens"), count("outputTokens"));
        let (cache_read, cache_write) = (count("cachedReadTokens"), count("cachedWriteTokens"));
        let usage = Usage { input, cache_read, cache_write, cache_write_1h: 0, output };
        if self.reports_dollars {
            return self.book(usage, Some(Usd::ZERO), false, attempt);
        }
        // An estimate, since the count leaves out what the agent asks on the side.
        let price = attempt.hire.config.model(&self.model).price(self.context);
        self.book(usage, price.map(|price| price.of(&usage)), true, attempt)
    }

    fn book(&mut self, usage: Usage, usd: Option<Usd>, estimated: bool, attempt: &Attempt) -> Result<()> {
        self.owes = false;
        attempt.turn.meter.book(Spend {
            model: self.model.clone(),
            usage,
            usd,
            estimated,
            notional: attempt.notional,
        })
    }
}

fn total_file(session: &str, attempt: &Attempt) -> PathBuf {
    attempt.hire.session.join(format!("total-{:08x}", crc32fast::hash(session.as_bytes())))
}
