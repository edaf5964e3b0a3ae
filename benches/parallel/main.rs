//! Hours and dollars of a ten-sprint build, side by side and one at a time: `cargo bench --bench parallel`.
//! `docs/performance.md` has the method.
#![allow(clippy::unwrap_used)]

#[path = "../../tests/support/mod.rs"]
pub mod support;

use std::{
    thread,
    time::{Duration, Instant},
};

use rust_decimal::prelude::ToPrimitive;
use serde_json::json;
use support::{Cast, Reply, Rig, Scene, Step, graded, parts, verdict};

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

    fn cast(&self, grading_share: f64) -> Cast {
        let plan: Vec<_> = self.after.iter().map(Vec::as_slice).collect();
        let play = |share: f64, command: fn(&Scene, bool, bool) -> (String, f64)| {
            let sprints = self.sprints.clone();
            move |scene: &Scene| {
                let (size, fails, shares) = sprints[parts::sprint(scene) as usize - 1];
                let (command, effort) = command(scene, fails, shares);
                let seconds = SPRINT_SECONDS * size * share * effort;
                thread::sleep(Duration::from_secs_f64(seconds));
                let reply = Reply::bash(command).and_call("end_turn", json!({}));
                reply.output_tokens((seconds * TOKENS_A_SECOND) as u64)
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
            let fails = fails && !scene.told.contains("Since the last grading");
            (if fails { graded(verdict(2, 8, true)) } else { parts::proven(scene, json!([])) }, 1.0)
        });
        let cast = parts::cast(&plan).on(Step::Propose, negotiate()).on(Step::Review, negotiate());
        cast.on(Step::Build, build).on(Step::Grade, grade)
    }
}

struct Outcome {
    seconds: f64,
    usd: f64,
    merges: usize,
    conflicts: usize,
}

fn build(workload: &Workload, grading_share: f64, parallel: &str) -> Outcome {
    let (rig, began) = (Rig::with(workload.cast(grading_share)), Instant::now());
    let engine = rig.start(&["--parallel", parallel, "--budget", "none"]);
    while engine.code().is_none() {
        thread::sleep(Duration::from_millis(20));
    }
    let (seconds, log) = (began.elapsed().as_secs_f64(), rig.log());
    assert_eq!(engine.wait(), 0);
    let [merges, conflicts] = ["Merge at", "conflicts go to"].map(|words| log.matches(words).count());
    Outcome { seconds, usd: rig.server.usd().to_f64().unwrap(), merges, conflicts }
}

fn main() {
    println!(
        "| Plan | Grading | One at a time, s | Three at once, s | Time | Bill | Merges | With conflicts |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for seed in 1..=3 {
        let workload = &Workload::new(seed);
        // The model's time is sleep, so four runs do not slow each other much.
        thread::scope(|scope| {
            let runs = [0.08, 0.46].map(|share| {
                (share, ["1", "3"].map(|parallel| scope.spawn(move || build(workload, share, parallel))))
            });
            for (share, pair) in runs {
                let [one, three] = pair.map(|run| run.join().unwrap());
                println!(
                    "| {seed} | {:.0}% | {:.0} | {:.0} | {:.2} | {:.2} | {} | {} |",
                    share * 100.0,
                    one.seconds,
                    three.seconds,
                    three.seconds / one.seconds,
                    three.usd / one.usd,
                    three.merges,
                    three.conflicts
                );
            }
        });
    }
}
