//! Books an ACP agent's turn from the little that it reports: dollars, else tokens, else nothing at all.

use agent_client_protocol_schema::v1 as schema;
use color_eyre::eyre::Result;

use super::wire::UsageUpdate;
use crate::{
    agent::external::{Attempt, Dollars, Malformed, Tokens},
    run::{Spend, Usage, Usd},
};

/// Names the model while a turn is unbooked, so that an engine's death cannot make that turn look free.
const UNBOOKED_FILE: &str = "unbooked";

#[derive(Default)]
pub struct CostLedger {
    pub model: String,
    /// The model has been at work, and that is not booked yet.
    unbooked: bool,
    /// The size of the latest prompt, on which a price can depend.
    context: u64,
    reports_dollars: bool,
}

impl CostLedger {
    /// Call it when the model shows any sign of work.
    pub fn mark_unbooked(&mut self, attempt: &Attempt) -> Result<()> {
        if std::mem::replace(&mut self.unbooked, true) {
            Ok(())
        } else {
            attempt.keep(UNBOOKED_FILE, &self.model)
        }
    }

    pub fn book_lost_turn(&mut self, attempt: &Attempt) -> Result<()> {
        let Some(model) = attempt.kept(UNBOOKED_FILE) else { return Ok(()) };
        self.model = model;
        self.book(Usage::default(), None, true, attempt)
    }

    pub fn on_usage(&mut self, update: &UsageUpdate, session: &str, attempt: &mut Attempt) -> Result<()> {
        self.context = update.used;
        attempt.gauge(update.used, update.size);
        let Some(cost) = update.cost.as_ref().filter(|cost| cost.currency == "USD") else { return Ok(()) };
        let total = match Dollars::try_from(cost.amount) {
            Ok(dollars) => dollars.0,
            Err(problem) => {
                attempt.report(&Malformed::new("usage_update", problem));
                return Ok(());
            }
        };
        // The total runs on from one process to the next, unless the agent lost it.
        let file = format!("total-{:08x}", crc32fast::hash(session.as_bytes()));
        let earlier = attempt.kept(&file).and_then(|text| text.parse().ok()).filter(|usd| *usd <= total);
        self.book(Usage::default(), Some(total - earlier.unwrap_or_default()), false, attempt)?;
        self.reports_dollars = true;
        attempt.keep(&file, &total.exact())
    }

    /// `tokens` is the prompt's own count, unless the turn broke off or the agent keeps none.
    pub fn end_turn(&mut self, tokens: Option<&schema::Usage>, attempt: &mut Attempt) -> Result<()> {
        let Some(tokens) = tokens else {
            return if self.unbooked { self.book(Usage::default(), None, true, attempt) } else { Ok(()) };
        };
        let count = |tokens: u64| Tokens::from(tokens).0;
        let usage = Usage {
            input: count(tokens.input_tokens),
            cache_read: tokens.cached_read_tokens.map_or(0, count),
            cache_write: tokens.cached_write_tokens.map_or(0, count),
            cache_write_1h: 0,
            output: count(tokens.output_tokens),
        };
        // The cache's counts are optional, so only the total shows that one was renamed.
        if count(tokens.total_tokens) > usage.prompt() + usage.output + tokens.thought_tokens.map_or(0, count)
        {
            attempt.report(&Malformed::new("usage", "its counts add up to less than `totalTokens`"));
        }
        if self.reports_dollars {
            return self.book(usage, Some(Usd::ZERO), false, attempt);
        }
        // An estimate, since the count leaves out the agent's background requests.
        let price = attempt.settings.config.model(&self.model).price(self.context);
        self.book(usage, price.map(|price| price.of(&usage)), true, attempt)
    }

    fn book(&mut self, usage: Usage, usd: Option<Usd>, estimated: bool, attempt: &Attempt) -> Result<()> {
        self.unbooked = false;
        attempt.turn.meter.book(Spend {
            model: self.model.clone(),
            usage,
            usd,
            estimated,
            notional: attempt.notional,
            by_app: false,
        })?;
        attempt.keep(UNBOOKED_FILE, "")
    }
}
