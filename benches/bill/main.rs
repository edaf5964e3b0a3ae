//! The input dollars of a long build, against a plain loop: `cargo bench --bench bill`.
#![allow(clippy::unwrap_used)]

mod replay;
mod simulation;
#[path = "../../tests/support/mod.rs"]
pub mod support;
mod workload;

use simulation::Levers;
use sprintdeck::{
    agent::builtin::cost_policy, run::words::span, settings::Config, tools::SHELL_OUTPUT_LIMIT,
};

const MODEL: &str = "claude-opus-5-6";

fn main() {
    simulate();

    let real = replay::build(workload::four_hours());
    println!(
        "\nThe same build through the real binary, on a fast clock: ${:.2}, with {} renewals and {} cuts.",
        real.input_usd, real.renewals, real.cuts
    );
}

fn simulate() {
    let (model, stints) = (Config::default().model(MODEL), workload::four_hours());
    let price = model.price(0).unwrap();
    let bill = |levers| simulation::bill(&stints, levers, &price);
    let loops = loops(model.window);
    let plain = bill(loops[0].1);
    let calls: usize = stints.iter().map(|stint| stint.calls.len()).sum();
    println!("{calls} tool calls in {}, at the prices of {MODEL}.\n", span(plain.clock));
    println!("| Loop | Input | Of plain | Cache expiries | Renewals | Cuts |\n|---|---|---|---|---|---|");
    for (name, levers) in loops {
        let bill = bill(levers);
        let usd = price.of(&bill.usage);
        let share = usd.to_f64() / price.of(&plain.usage).to_f64();
        println!("| {name} | {usd} | {share:.2} | {} | {} | {} |", bill.lapses, bill.renewals, bill.cuts);
    }
}

/// The plain loop, then the levers added one by one, then other ways to go.
fn loops(window: u64) -> [(&'static str, Levers); 10] {
    let plain = Levers {
        one_hour_cache: false,
        renewals: false,
        output_limit: 30_000,
        context_limit: cost_policy::context_limit(window, Some(window)),
        cuts_between_sprints: false,
        ends_turn_at_once: false,
        edits_history: false,
    };
    let warm = Levers { renewals: true, ..plain };
    let short = Levers { output_limit: SHELL_OUTPUT_LIMIT, ..warm };
    let bounded = Levers { context_limit: cost_policy::context_limit(window, None), ..short };
    let cutting = Levers { cuts_between_sprints: true, ..bounded };
    let ours = Levers { ends_turn_at_once: true, ..cutting };
    [
        ("Plain: five-minute cache, cut when the window is full", plain),
        ("+ renew the cache while waiting", warm),
        ("+ shorter tool output", short),
        ("+ the default context limit", bounded),
        ("+ cut between sprints where that pays", cutting),
        ("+ hand over with the last write (sprintdeck)", ours),
        ("sprintdeck with `--context-tokens 80000`", Levers { context_limit: 80_000, ..ours }),
        (
            "sprintdeck with the one-hour cache instead of renewals",
            Levers { one_hour_cache: true, renewals: false, ..ours },
        ),
        (
            "sprintdeck if it broke the cached prefix on every request",
            Levers { edits_history: true, renewals: false, ..ours },
        ),
        (
            "Plain, if its window were 200,000 tokens",
            Levers { context_limit: cost_policy::context_limit(200_000, None), ..plain },
        ),
    ]
}
