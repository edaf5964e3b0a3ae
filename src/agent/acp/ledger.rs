//! Books an ACP agent's turn from the little that it reports: dollars, else tokens, else nothing at all.

use color_eyre::eyre::Result;
use serde_json::Value;

use crate::{
    agent::external::{Attempt, dollars},
    model::token_count,
    run::{Spend, Usage, Usd},
};

/// Names the model while a turn is unbooked, so that an engine's death cannot make that turn look free.
const DEBT_FILE: &str = "unbooked";

#[derive(Default)]
pub struct Ledger {
    pub model: String,
    /// The model has been at work, and that is not booked yet.
    owes: bool,
    /// The size of the latest prompt, on which a price can depend.
    context: u64,
    reports_dollars: bool,
}

impl Ledger {
    /// Call it when the model shows any sign of work.
    pub fn owe(&mut self, attempt: &Attempt) -> Result<()> {
        if std::mem::replace(&mut self.owes, true) { Ok(()) } else { attempt.keep(DEBT_FILE, &self.model) }
    }

    pub fn book_lost_turn(&mut self, attempt: &Attempt) -> Result<()> {
        let Some(model) = attempt.kept(DEBT_FILE) else { return Ok(()) };
        self.model = model;
        self.book(Usage::default(), None, true, attempt)
    }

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
        let file = format!("total-{:08x}", crc32fast::hash(session.as_bytes()));
        let earlier = attempt.kept(&file).and_then(|text| text.parse().ok()).filter(|usd| *usd <= total);
        self.book(Usage::default(), Some(total - earlier.unwrap_or_default()), false, attempt)?;
        self.reports_dollars = true;
        attempt.keep(&file, &total.exact())
    }

    /// `tokens` is the prompt's own count, or null if the turn broke off or the agent keeps none.
    pub fn end_turn(&mut self, tokens: &Value, attempt: &Attempt) -> Result<()> {
        if !tokens.is_object() {
            return if self.owes { self.book(Usage::default(), None, true, attempt) } else { Ok(()) };
        }
        let count = |key: &str| token_count(&tokens[key]).unwrap_or(0);
        let (input, output) = (count("inputTokens"), count("outputTokens"));
        let (cache_read, cache_write) = (count("cachedReadTokens"), count("cachedWriteTokens"));
        let usage = Usage { input, cache_read, cache_write, cache_write_1h: 0, output };
        if self.reports_dollars {
            return self.book(usage, Some(Usd::ZERO), false, attempt);
        }
        // An estimate, since the count leaves out what the agent asks on the side.
        let price = attempt.settings.config.model(&self.model).price(self.context);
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
        })?;
        attempt.keep(DEBT_FILE, "")
    }
}
