//! Bills the workload on a simulated clock, with each of the product's decisions switched on or off.

use std::time::Duration;

use sprintdeck::{
    agent::builtin::cost_policy,
    run::{Price, Usage},
};

use crate::{
    support::Step,
    workload::{Call, SUMMARY_BYTES, Stint},
};

/// The system prompt and the tools, and the brief of each step, at about the size of the product's own.
const PREAMBLE: u64 = 1500;
const BRIEF: u64 = 1000;
/// What wraps a call and its result.
const FRAMING: u64 = 80;

#[derive(Clone, Copy)]
pub struct Levers {
    pub one_hour_cache: bool,
    pub renewals: bool,
    /// Bytes of one call's output.
    pub output_limit: usize,
    pub context_limit: u64,
    pub cuts_between_sprints: bool,
    /// The reply that writes a handoff also ends the turn.
    pub ends_turn_at_once: bool,
    /// Rewrites the oldest result before each request, as a loop that trims its history does.
    pub edits_history: bool,
}

/// All input, and the output that only a summary caused.
#[derive(Default)]
pub struct Bill {
    pub usage: Usage,
    pub lapses: u32,
    pub renewals: u32,
    pub cuts: u32,
    pub clock: Duration,
}

struct Context {
    tokens: u64,
    cached: u64,
    touched: Duration,
}

struct Simulation<'a> {
    levers: Levers,
    price: &'a Price,
    bill: Bill,
}

pub fn bill(stints: &[Stint], levers: Levers, price: &Price) -> Bill {
    let fresh = || Context { tokens: PREAMBLE, cached: 0, touched: Duration::ZERO };
    let (mut simulation, mut generator) = (Simulation { levers, price, bill: Bill::default() }, fresh());
    for stint in stints {
        match stint.step {
            Step::Propose | Step::Build => simulation.work(&mut generator, stint),
            _ => simulation.work(&mut fresh(), stint),
        }
        simulation.bill.clock += stint.wait_after;
    }
    simulation.wait(&mut generator);
    simulation.bill
}

fn tokens(bytes: usize) -> u64 {
    bytes as u64 / 4
}

impl Simulation<'_> {
    fn work(&mut self, context: &mut Context, stint: &Stint) {
        let is_break = self.levers.cuts_between_sprints && stint.step == Step::Propose;
        if is_break && cost_policy::cut_pays(context.tokens, self.price) {
            self.cut(context);
        }
        context.tokens += BRIEF;
        for call in &stint.calls {
            if context.tokens >= self.levers.context_limit {
                self.cut(context);
            }
            self.call(context, call);
        }
        self.request(context);
        if !self.levers.ends_turn_at_once {
            self.request(context);
        }
    }

    fn call(&mut self, context: &mut Context, call: &Call) {
        self.request(context);
        context.tokens += tokens(call.written + call.printed.min(self.levers.output_limit)) + FRAMING;
        self.bill.clock += call.writing + call.running;
    }

    fn cut(&mut self, context: &mut Context) {
        self.request(context);
        self.bill.cuts += 1;
        self.bill.usage.output += tokens(SUMMARY_BYTES);
        (context.tokens, context.cached) = (PREAMBLE + tokens(SUMMARY_BYTES) + BRIEF, PREAMBLE);
        Call::rereading().iter().for_each(|call| self.call(context, call));
    }

    fn request(&mut self, context: &mut Context) {
        self.wait(context);
        if context.cached > 0 && self.bill.clock - context.touched >= self.lifetime() {
            self.bill.lapses += 1;
            context.cached = 0;
        }
        let read = if self.levers.edits_history { context.cached.min(PREAMBLE) } else { context.cached };
        let usage = &mut self.bill.usage;
        usage.cache_read += read;
        let written =
            if self.levers.one_hour_cache { &mut usage.cache_write_1h } else { &mut usage.cache_write };
        *written += context.tokens - read;
        (context.cached, context.touched) = (context.tokens, self.bill.clock);
    }

    /// Pays for the renewals that would have been sent since the context was last used.
    fn wait(&mut self, context: &mut Context) {
        let interval = cost_policy::renewal_interval(self.lifetime());
        let worthwhile =
            (0..).take_while(|done| self.levers.renewals && cost_policy::renewal_pays(*done, self.price));
        for _ in worthwhile {
            if context.cached == 0 || context.touched + interval > self.bill.clock {
                return;
            }
            context.touched += interval;
            self.bill.renewals += 1;
            self.bill.usage.cache_read += context.cached;
        }
    }

    fn lifetime(&self) -> Duration {
        Duration::from_secs(if self.levers.one_hour_cache { 3600 } else { 300 })
    }
}
