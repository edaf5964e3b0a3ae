//! Books what one Claude Code process spends.
//!
//! Replies of the main conversation are priced from their streams. Subagents, compaction and searches
//! show only in the program's running total, so whatever that total has beyond our sum is booked as well.

use color_eyre::eyre::Result;
use serde_json::Value;

use crate::{
    agent::{
        Quote, Reservation,
        external::{Attempt, dollars},
    },
    model::{Tally, count_usage, token_count},
    run::{Spend, Usage, Usd},
};

/// The output that is booked for a reply if the engine dies while it streams.
const PRESUMED_OUTPUT: u64 = 1024;
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Default)]
pub struct Ledger {
    reply: Option<OpenReply>,
    /// The part of the program's total that needs no booking: earlier processes', and what is booked.
    covered: Total,
    knows_earlier_total: bool,
    /// A reply broke off, so the program's next total holds a guess.
    cut: bool,
    /// The program may have spent something that no stream of ours showed.
    pub unseen: bool,
}

struct OpenReply {
    model: String,
    tally: Tally,
    hold: Option<Reservation>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    usd: Usd,
    usage: Usage,
}

impl Ledger {
    pub fn is_streaming(&self) -> bool {
        self.reply.is_some()
    }

    pub fn hear_stream(&mut self, event: &Value, attempt: &mut Attempt) -> Result<()> {
        if event["type"] == "message_start" {
            return self.open(&event["message"], attempt);
        }
        let Some(reply) = &mut self.reply else { return Ok(()) };
        let delta = &event["delta"];
        if event["type"] == "message_delta" {
            count_usage(&event["usage"], &mut reply.tally);
            // The program makes up a closing event for a reply that it aborts.
            reply.tally.complete = delta["stop_reason"].is_string();
            return self.close(attempt);
        }
        let piece = ["text", "thinking", "partial_json"].iter().find_map(|key| delta[key].as_str());
        reply.tally.seen += piece.map_or(0, |piece| piece.len() as u64);
        attempt.turn.meter.streaming(reply.spend(attempt).usd.unwrap_or_default());
        Ok(())
    }

    fn open(&mut self, message: &Value, attempt: &mut Attempt) -> Result<()> {
        self.close(attempt)?;
        let (model, mut tally) = (message["model"].as_str().unwrap_or_default(), Tally::default());
        count_usage(&message["usage"], &mut tally);
        let (info, prompt) = (attempt.settings.config.model(model), tally.usage.prompt());
        attempt.gauge(prompt, info.window);
        let worst = Usage { output: PRESUMED_OUTPUT, ..tally.usage };
        // The request is already made, so a budget that cannot hold it only acts at the next checkpoint.
        let hold = attempt.turn.meter.reserve(Quote {
            model,
            price: info.price(prompt),
            worst,
            notional: attempt.notional,
        });
        self.reply = Some(OpenReply { model: model.to_owned(), tally, hold: hold.ok() });
        Ok(())
    }

    /// Books the reply under way, as an estimate unless it is complete.
    pub fn close(&mut self, attempt: &Attempt) -> Result<()> {
        let Some(reply) = self.reply.take() else { return Ok(()) };
        // The program's total prices a model that we cannot.
        let spend = Some(reply.spend(attempt)).filter(|spend| spend.usd.is_some());
        self.cut |= !reply.tally.complete;
        self.unseen |= spend.is_none();
        if let Some(spend) = &spend {
            self.covered.usd += spend.usd.unwrap_or_default();
            self.covered.usage += spend.usage;
        }
        match reply.hold {
            Some(hold) => attempt.turn.meter.settle(hold, spend),
            None => spend.map_or(Ok(()), |spend| attempt.turn.meter.book(spend)),
        }
    }

    /// Takes in the program's running total and its breakdown by model.
    pub fn reconcile(&mut self, usd: &Value, models: &Value, attempt: &Attempt) -> Result<()> {
        // Whether a total includes the reply under way cannot be known, so that one is left for the next.
        let (Some(total), false) = (Total::read(usd, models), self.is_streaming()) else { return Ok(()) };
        let extra = total.beyond(self.covered);
        self.covered.usd += extra.usd;
        self.covered.usage += extra.usage;
        let is_earlier = !std::mem::replace(&mut self.knows_earlier_total, true) && attempt.session.is_some();
        let cut = std::mem::take(&mut self.cut);
        if is_earlier || extra.usd == Usd::ZERO {
            return Ok(());
        }
        let models = models.as_object().into_iter().flatten();
        let guessed = models.clone().any(|(_, counts)| counts["costBasis"] == "unknown");
        let model = models.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let (usd, usage, notional) = (Some(extra.usd), extra.usage, attempt.notional);
        attempt.turn.meter.book(Spend { model, usage, usd, estimated: cut || guessed, notional })
    }
}

impl OpenReply {
    fn spend(&self, attempt: &Attempt) -> Spend {
        let Tally { mut usage, complete, seen, .. } = self.tally;
        if !complete {
            usage.output = usage.output.max(seen.div_ceil(BYTES_PER_TOKEN));
        }
        let usd =
            attempt.settings.config.model(&self.model).price(usage.prompt()).map(|price| price.of(&usage));
        Spend { model: self.model.clone(), usage, usd, estimated: !complete, notional: attempt.notional }
    }
}

impl Total {
    fn read(usd: &Value, models: &Value) -> Option<Self> {
        let usd = dollars(usd)?;
        let sum = |key: &str| {
            models.as_object().into_iter().flatten().filter_map(|(_, counts)| token_count(&counts[key])).sum()
        };
        let (written, cache_write_1h): (u64, u64) =
            (sum("cacheCreationInputTokens"), sum("cacheCreationEphemeral1hInputTokens"));
        let (input, output, cache_read) =
            (sum("inputTokens"), sum("outputTokens"), sum("cacheReadInputTokens"));
        let cache_write = written.saturating_sub(cache_write_1h);
        Some(Self { usd, usage: Usage { input, cache_read, cache_write, cache_write_1h, output } })
    }

    fn beyond(self, other: Self) -> Self {
        let more = |count: fn(&Usage) -> u64| count(&self.usage).saturating_sub(count(&other.usage));
        let usage = Usage {
            input: more(|usage| usage.input),
            cache_read: more(|usage| usage.cache_read),
            cache_write: more(|usage| usage.cache_write),
            cache_write_1h: more(|usage| usage.cache_write_1h),
            output: more(|usage| usage.output),
        };
        Self { usd: self.usd - other.usd, usage }
    }
}
