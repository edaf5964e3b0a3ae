//! Whole runs in memory: `apply`, `decide` and `next` under every combination of the switches, with random
//! agents, operators and crashes. `invariants.rs` says what must hold, and keeps its own books to check it.

mod agents;
mod effort;
mod fallback;
mod guards;
mod invariants;
mod operator;
mod parallel;
mod world;

use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use strum::VariantArray;

use self::{
    agents::SECRET,
    operator::Action,
    world::{Move, Scenario, World},
};
use super::{text::Secrets, *};

fn all_switches() -> Vec<Switches> {
    let mut all = Vec::new();
    for (&planner, &evaluator) in
        Planning::VARIANTS.iter().flat_map(|a| Evaluation::VARIANTS.iter().map(move |b| (a, b)))
    {
        all.extend((0..8).map(|bits| {
            let [sprints, contract, all_rounds] = [1, 2, 4].map(|bit| bits & bit > 0);
            Switches { planner, sprints, contract, evaluator, all_rounds }.made_consistent()
        }));
    }
    all
}

fn scenarios(switches: Switches) -> impl Strategy<Value = Scenario> {
    let policy = || prop::sample::select(operator::POLICIES);
    let gates = [policy(), policy(), policy(), policy()]
        .prop_map(|[plan, contract, build, verdict]| GatePolicies { plan, contract, build, verdict });
    let kind = prop_oneof![
        6 => Just(Move::Engine),
        12 => Just(Move::EngineUntilIdle),
        20 => prop::sample::select(Action::WEIGHTED).prop_map(Move::Operator),
        1 => Just(Move::Time),
        1 => Just(Move::Crash),
        1 => Just(Move::EditCriteria),
    ];
    let moves = prop::collection::vec((kind, any::<u64>()), 0..60);
    let can_choose = switches.uses(Role::Evaluator) && !switches.has_checklist();
    let attempts = prop::sample::select(if can_choose { &[1, 1, 1, 3][..] } else { &[1] });
    let limits = (1..4u32, 1..3u32, 1..4u32, attempts, prop::sample::select(&[0, 0, 60][..])).prop_map(
        |(max_rounds, max_drafts, parallel, attempts, overlap_seconds)| Limits {
            max_rounds,
            max_drafts,
            parallel,
            attempts,
            overlap_seconds,
            ..Limits::default()
        },
    );
    (gates, limits, any::<[bool; 3]>(), prop::option::of(1..20u32), moves).prop_map(
        move |(gates, limits, [check, escalates, falls_back], cap, moves)| Scenario {
            switches,
            gates,
            limits,
            escalates,
            falls_back,
            check,
            cap,
            moves,
        },
    )
}

/// Plays `cases` scenarios under each combination, and more where sprints run side by side. `SIMULATOR_SEED` picks others.
fn simulate(cases: u32, check: impl Fn(World) + Sync) {
    let seed: u64 = std::env::var("SIMULATOR_SEED").map_or(1, |seed| seed.parse().unwrap());
    let all: Vec<_> = (0..).zip(all_switches()).collect();
    let play = |(number, switches): &(u64, Switches)| {
        let rng_seed = RngSeed::Fixed(seed * 100 + number);
        let config = ProptestConfig {
            cases: if switches.merges_sprints() { cases * 25 } else { cases },
            rng_seed,
            max_shrink_iters: 2000,
            failure_persistence: None,
            ..Default::default()
        };
        let played = TestRunner::new(config).run(&scenarios(*switches), |scenario| {
            check(World::play(&scenario));
            Ok(())
        });
        played.unwrap_or_else(|failure| panic!("{failure}"));
    };
    std::thread::scope(|scope| {
        all.chunks(18).for_each(|part| drop(scope.spawn(|| part.iter().for_each(play))))
    });
}

fn fold(records: &[Record]) -> State {
    let mut state = State::begin(&records[0]).unwrap();
    records[1..].iter().for_each(|record| state.apply(record));
    state
}

#[test]
fn every_run_keeps_the_invariants_and_comes_to_an_end() {
    let seen = std::sync::Mutex::new(std::collections::BTreeSet::new());
    simulate(30, |world| seen.lock().unwrap().extend(world.observer.seen));
    // Or the invariants could hold because nothing ever happened.
    let seen = seen.into_inner().unwrap();
    let missed: Vec<_> = invariants::SITUATIONS
        .iter()
        .chain(guards::SITUATIONS)
        .chain(parallel::SITUATIONS)
        .chain(effort::SITUATIONS)
        .chain(fallback::SITUATIONS)
        .filter(|situation| !seen.contains(*situation))
        .collect();
    assert!(missed.is_empty(), "no run came to: {missed:?}");
}

#[test]
fn a_stored_run_loses_its_secrets_and_nothing_else() {
    let shape = |state: &State| {
        let steps: Vec<_> =
            state.steps.iter().map(|step| (step.task.clone(), step.commit.clone(), step.cost)).collect();
        let verdicts: Vec<_> = state.verdicts().iter().map(|verdict| verdict.passed).collect();
        (steps, verdicts, state.request().outcome(), state.setup.project.clone(), state.passing.clone())
    };
    simulate(2, |world| {
        // Passwords as weak as these also occur in every id, amount and keyword.
        for secrets in [vec![SECRET], vec!["e", "a", "o", "i", "1", "F"]] {
            let secrets = Secrets::new(secrets.into_iter().map(str::to_owned).collect());
            let blank = |record: &Record| Record {
                at: record.at,
                events: without_secrets(record.events.clone(), &secrets).unwrap(),
            };
            let stored = serde_json::to_string(&world.records.iter().map(blank).collect::<Vec<_>>()).unwrap();
            assert!(!stored.contains(SECRET), "{stored}");
            assert_eq!(shape(&fold(&serde_json::from_str::<Vec<_>>(&stored).unwrap())), shape(&world.state));
        }
    });
}

#[test]
fn a_fork_has_the_steps_up_to_its_handoff_and_none_of_the_bill() {
    simulate(3, |World { state, records, .. }| {
        let handoffs: Vec<_> = state.steps.iter().filter(|step| state.gate_after(step).is_some()).collect();
        let Some(at) = handoffs.get(handoffs.len() / 2) else { return };
        let fork = fold(&forked_history(records, &state.setup, at.id).unwrap());
        let path = |state: &State| -> Vec<_> {
            state.lineage(state.step(at.id).unwrap()).map(|step| (step.id, step.output.clone())).collect()
        };
        assert_eq!((fork.lanes[at.lane.index()].head(), path(&fork)), (Some(at.id), path(&state)));
        assert_eq!((fork.cost, fork.pending_audits().count(), fork.is_active()), (Cost::default(), 0, true));
    });
}
