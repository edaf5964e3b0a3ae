//! Hours and dollars of a ten-sprint build, against one sprint at a time: `cargo bench --bench parallel`.
//! `BASELINE` may name another version's binary to compare with.
//! `docs/performance.md` has the method.
#![allow(clippy::unwrap_used)]

#[path = "../../tests/support/mod.rs"]
pub mod support;

use std::{
    collections::HashSet,
    fs::File,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use rust_decimal::prelude::ToPrimitive;
use serde_json::json;
use support::{BINARY, Cast, Process, Reply, Rig, Scene, Step, graded, parts, verdict};

const SPRINTS: usize = 10;
const LONGEST_CHAIN: usize = 4;
/// What the model takes for a sprint that passes at once. A real one takes some 200 times as long.
const SPRINT_SECONDS: f64 = 8.0;
const CONTRACT_SHARE: f64 = 0.1;
/// Of a first build.
const REWORK_SHARE: f64 = 1.0 / 3.0;
const TOKENS_A_SECOND: f64 = 5000.0;

#[derive(Clone)]
struct Workload {
    after: Vec<Vec<u32>>,
    /// Each sprint's size, whether its first round fails, and whether it changes a line that others change too.
    sprints: Vec<(f64, bool, bool)>,
}

impl Workload {
    /// One foundation, and the rest at random in the layers behind it.
    fn new(seed: u64) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut layers: Vec<_> =
            (0..SPRINTS).map(|n| if n < LONGEST_CHAIN { n } else { dice.usize(1..LONGEST_CHAIN) }).collect();
        layers.sort();
        let after = layers.iter().map(|layer| {
            let before: Vec<_> = (1..).zip(&layers).filter(|(_, other)| *other + 1 == *layer).collect();
            Vec::from_iter(dice.choice(before).map(|(number, _)| number))
        });
        let after = after.collect();
        let mut some = |count: usize| {
            let mut chosen: Vec<_> = (0..SPRINTS).map(|n| n < count).collect();
            dice.shuffle(&mut chosen);
            chosen
        };
        let kinds = some(3).into_iter().zip(some(3));
        Self { after, sprints: kinds.map(|(fails, shares)| (0.5 + dice.f64(), fails, shares)).collect() }
    }

    /// The same sprints, each built on the one before.
    fn as_chain(&self) -> Self {
        let after =
            (0..SPRINTS as u32).map(|before| Vec::from_iter((before > 0).then_some(before))).collect();
        Self { after, ..self.clone() }
    }

    fn cast(&self, grading_share: f64) -> Cast {
        let plan: Vec<_> = self.after.iter().map(Vec::as_slice).collect();
        let play = |share: f64, command: fn(&Scene, bool, bool) -> (String, f64)| {
            let (sprints, seen) = (self.sprints.clone(), Mutex::new(HashSet::new()));
            move |scene: &Scene| {
                if scene.replies > 0 {
                    return Reply::done();
                }
                let (size, fails, shares) = sprints[parts::sprint(scene) as usize - 1];
                let is_first = seen.lock().unwrap().insert(parts::sprint(scene));
                let (command, effort) = command(scene, fails && is_first, shares);
                let seconds = SPRINT_SECONDS * size * share * effort;
                thread::sleep(Duration::from_secs_f64(seconds));
                hand_over(scene, command).output_tokens((seconds * TOKENS_A_SECOND) as u64)
            }
        };
        let negotiate = || play(CONTRACT_SHARE / 2.0, |scene, _, _| (scene.usual_command(), 1.0));
        let build = play(1.0 - CONTRACT_SHARE - grading_share, |scene, _, shares| {
            let is_rework = scene.told.contains("This is round");
            let number = parts::sprint(scene);
            let shared = if shares { format!("echo {number} > menu") } else { ":".to_owned() };
            let more = format!("{shared}; echo round >> work{number}");
            (parts::built(scene, &more), if is_rework { REWORK_SHARE } else { 1.0 })
        });
        let grade = play(grading_share, |scene, fails, _| {
            (if fails { graded(verdict(2, 8, true)) } else { parts::proven(scene, json!([])) }, 1.0)
        });
        let plan = parts::plan(&plan);
        let cast = Cast::new()
            .on(
                Step::Plan,
                move |scene| if scene.replies > 0 { Reply::done() } else { hand_over(scene, plan.clone()) },
            )
            .on(Step::Propose, negotiate())
            .on(Step::Review, negotiate());
        cast.on(Step::Build, build).on(Step::Grade, grade)
    }
}

/// In one reply, where the harness allows it.
fn hand_over(scene: &Scene, command: String) -> Reply {
    let reply = Reply::bash(command);
    if scene.request.tools().contains(&"end_turn") { reply.and_call("end_turn", json!({})) } else { reply }
}

struct Outcome {
    seconds: f64,
    usd: f64,
    merges: usize,
    conflicts: usize,
    /// Requests that only ended a turn.
    wasted: usize,
}

fn build(workload: &Workload, grading_share: f64, program: &str, flags: &[&str], config: &str) -> Outcome {
    let rig = Rig::with(workload.cast(grading_share)).config(config);
    let log = File::create(rig.root.join("log")).unwrap();
    let (args, began) =
        (rig.run_args(&[&["--headless", "--budget", "none"], flags].concat()), Instant::now());
    let engine = Process::spawn(rig.command(program, &args).stdout(log));
    while engine.code().is_none() {
        thread::sleep(Duration::from_millis(20));
    }
    let (seconds, log) = (began.elapsed().as_secs_f64(), rig.log());
    assert_eq!(engine.wait(), 0, "{log}");
    let [merges, conflicts] = ["Merge at", "conflicts go to"].map(|words| log.matches(words).count());
    let wasted = rig.server.requests().iter().filter(|request| Scene::of(request).replies > 0).count();
    Outcome { seconds, usd: rig.server.usd().to_f64().unwrap(), merges, conflicts, wasted }
}

/// One row of the table. `overlap_seconds` of 1 is the default, scaled to this model's speed.
fn compare(name: &str, workload: &Workload, grading_share: f64, overlap_seconds: u32) -> String {
    let (before, now) = thread::scope(|scope| {
        let before = scope.spawn(|| match std::env::var("BASELINE") {
            Ok(program) => build(workload, grading_share, &program, &[], ""),
            Err(_) => build(workload, grading_share, BINARY, &["--parallel", "1"], ""),
        });
        let now = build(
            workload,
            grading_share,
            BINARY,
            &[],
            &format!("[limits]\noverlap_seconds = {overlap_seconds}"),
        );
        (before.join().unwrap(), now)
    });
    format!(
        "| {name} | {:.0}% | {:.0} | {:.0} | {:.2} | {:.2} | {} ({}) | {}, {} |",
        grading_share * 100.0,
        before.seconds,
        now.seconds,
        now.seconds / before.seconds,
        now.usd / before.usd,
        now.merges,
        now.conflicts,
        before.wasted,
        now.wasted
    )
}

fn main() {
    println!(
        "| Plan | Grading | Baseline, s | Now, s | Time | Bill | Merges (conflicts) | Wasted requests |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for seed in 1..=3 {
        let (plan, chain) = (Workload::new(seed), Workload::new(seed).as_chain());
        let rows = [
            (seed.to_string(), &plan, 0.08, 1),
            (seed.to_string(), &plan, 0.46, 1),
            (format!("{seed} as a chain"), &chain, 0.45, 1),
            (format!("{seed} as a chain, overlap forced"), &chain, 0.08, 0),
        ];
        // The model's time is sleep, so these runs do not slow each other much.
        thread::scope(|scope| {
            let rows = rows.map(|(name, workload, share, overlap)| {
                scope.spawn(move || compare(&name, workload, share, overlap))
            });
            rows.into_iter().for_each(|row| println!("{}", row.join().unwrap()));
        });
    }
}
