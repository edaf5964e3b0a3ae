//! Books what one Claude Code process spends.
//!
//! Replies of the main conversation are priced from their streams. Subagents, compaction and searches
//! show only in the program's running total, so whatever that total has beyond our sum is booked as well.

use color_eyre::eyre::Result;

use super::wire::{Delta, ModelUsage, ReplyStart, ReplyUsage, RunningTotal, StreamEvent};
use crate::{
    agent::{
        Reservation,
        external::{Attempt, Tokens},
    },
    run::{Quote, Spend, Usage, Usd},
};

/// The output that is booked for a reply if the engine dies while it streams.
const PRESUMED_OUTPUT: u64 = 1024;
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Default)]
pub struct CostLedger {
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
    usage: Usage,
    /// The final count has arrived.
    complete: bool,
    /// Bytes of output so far.
    seen: u64,
    hold: Option<Reservation>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    usd: Usd,
    usage: Usage,
}

impl CostLedger {
    pub fn is_streaming(&self) -> bool {
        self.reply.is_some()
    }

    pub fn on_stream(&mut self, event: &StreamEvent, attempt: &mut Attempt) -> Result<()> {
        match (event, &mut self.reply) {
            (StreamEvent::MessageStart { message }, _) => self.open(message, attempt),
            (StreamEvent::MessageDelta { delta, usage }, Some(reply)) => {
                reply.usage = updated(reply.usage, usage);
                reply.complete = delta.stop_reason.is_some();
                self.close(attempt)
            }
            (StreamEvent::ContentBlockDelta { delta }, Some(reply)) => {
                if let Delta::Text { text: piece }
                | Delta::Thinking { thinking: piece }
                | Delta::ToolInput { partial_json: piece } = delta
                {
                    reply.seen += piece.len() as u64;
                }
                attempt.turn.meter.streaming(reply.spend(attempt).usd.unwrap_or_default());
                Ok(())
            }
            (StreamEvent::Unknown, _) | (_, None) => Ok(()),
        }
    }

    fn open(&mut self, message: &ReplyStart, attempt: &mut Attempt) -> Result<()> {
        self.close(attempt)?;
        let (model, usage) = (message.model.as_str(), updated(Usage::default(), &message.usage));
        let (info, prompt) = (attempt.settings.config.model(model), usage.prompt());
        attempt.gauge(prompt, info.window);
        let worst = Usage { output: PRESUMED_OUTPUT, ..usage };
        // The request is already made, so a budget that cannot hold it only acts at the next checkpoint.
        let hold = attempt.turn.meter.reserve(Quote {
            model,
            price: info.price(prompt),
            worst,
            likely: worst,
            notional: attempt.notional,
        });
        self.reply =
            Some(OpenReply { model: model.to_owned(), usage, complete: false, seen: 0, hold: hold.ok() });
        Ok(())
    }

    /// Books the reply under way, as an estimate unless it is complete.
    pub fn close(&mut self, attempt: &Attempt) -> Result<()> {
        let Some(reply) = self.reply.take() else { return Ok(()) };
        // The program's total prices a model that we cannot.
        let spend = Some(reply.spend(attempt)).filter(|spend| spend.usd.is_some());
        self.cut |= !reply.complete;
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
    pub fn reconcile(&mut self, total: &RunningTotal, attempt: &Attempt) -> Result<()> {
        // Whether a total includes the reply under way cannot be known, so that one is left for the next.
        if self.is_streaming() {
            return Ok(());
        }
        let extra = Total::of(total).beyond(self.covered);
        self.covered.usd += extra.usd;
        self.covered.usage += extra.usage;
        let is_earlier = !std::mem::replace(&mut self.knows_earlier_total, true) && attempt.session.is_some();
        let cut = std::mem::take(&mut self.cut);
        if is_earlier || extra.usd == Usd::ZERO {
            return Ok(());
        }
        let models = &total.model_usage;
        let guessed = models.values().any(|counts| counts.cost_basis.as_deref() == Some("unknown"));
        let model = models.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let (usd, usage, notional) = (Some(extra.usd), extra.usage, attempt.notional);
        attempt.turn.meter.book(Spend {
            model,
            usage,
            usd,
            estimated: cut || guessed,
            notional,
            by_app: false,
        })
    }
}

impl OpenReply {
    fn spend(&self, attempt: &Attempt) -> Spend {
        let Self { mut usage, complete, seen, .. } = *self;
        if !complete {
            usage.output = usage.output.max(seen.div_ceil(BYTES_PER_TOKEN));
        }
        let usd =
            attempt.settings.config.model(&self.model).price(usage.prompt()).map(|price| price.of(&usage));
        Spend {
            model: self.model.clone(),
            usage,
            usd,
            estimated: !complete,
            notional: attempt.notional,
            by_app: false,
        }
    }
}

/// A count that is reported replaces the earlier one.
fn updated<Input: Copy + Into<Option<Tokens>>>(earlier: Usage, reported: &ReplyUsage<Input>) -> Usage {
    let or = |count: Option<Tokens>, earlier| count.map_or(earlier, |count| count.0);
    let written = or(reported.cache_creation_input_tokens, earlier.cache_write + earlier.cache_write_1h);
    let for_an_hour = reported.cache_creation.as_ref().and_then(|written| written.ephemeral_1h_input_tokens);
    let cache_write_1h = or(for_an_hour, earlier.cache_write_1h);
    Usage {
        input: or(reported.input_tokens.into(), earlier.input),
        cache_read: or(reported.cache_read_input_tokens, earlier.cache_read),
        cache_write: written.saturating_sub(cache_write_1h),
        cache_write_1h,
        output: reported.output_tokens.0,
    }
}

impl Total {
    fn of(total: &RunningTotal) -> Self {
        let sum = |count: fn(&ModelUsage) -> Tokens| {
            total.model_usage.values().map(|model| count(model).0).sum::<u64>()
        };
        let cache_write_1h = sum(|model| model.cache_creation_ephemeral_1h_input_tokens);
        let usage = Usage {
            input: sum(|model| model.input_tokens),
            cache_read: sum(|model| model.cache_read_input_tokens),
            cache_write: sum(|model| model.cache_creation_input_tokens).saturating_sub(cache_write_1h),
            cache_write_1h,
            output: sum(|model| model.output_tokens),
        };
        Self { usd: total.total_cost_usd.0, usage }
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
