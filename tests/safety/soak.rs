//! Kills engines at random moments. `SOAK_KILLS=200` makes it long, and `SOAK_SEED` picks other moments.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::{STEPS, assert_adder_delivered, events, processes_in, resume};
use crate::support::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The usual two rounds. Each command also leaves a server, and in a build a numbered line of work.
fn cast() -> Cast {
    STEPS.into_iter().fold(Cast::new(), |cast, step| {
        cast.on(step, move |scene| {
            if scene.results.last().is_some_and(|result| !result.failed) {
                return Reply::done();
            }
            let work = if step == Step::Build {
                format!("echo {0} >> work; echo wrote-{0}", scene.nth)
            } else {
                ":".into()
            };
            Reply::bash(format!("(setsid sleep 600 >/dev/null 2>&1 &); {work}; {}", scene.usual_command()))
        })
    })
}

/// Takes one run to its end, and tells how often it was killed on the way.
fn run_with_kills(rig: &Rig, mut lifetime: impl FnMut() -> Duration) -> u64 {
    let mut kills = 0;
    loop {
        let engine = match rig.status()["state"].as_str() {
            None => rig.start(&[]),
            Some("interrupted") => resume(rig),
            Some(_) => return kills,
        };
        let (started, lifetime) = (Instant::now(), lifetime());
        wait_until("the moment to kill", || started.elapsed() > lifetime || engine.code().is_some());
        engine.kill();
        match engine.wait() {
            0 => return kills,
            137 => kills += 1,
            code => panic!("the engine gave up with {code}"),
        }
        wait_until("the engine's lock to go", || rig.status()["state"] != "running");
    }
}

fn assert_ended_correctly(rig: &Rig, steps: usize) {
    assert_adder_delivered(rig);
    assert_eq!(rig.passes(), [false, true]);
    assert_eq!([events(rig, "step_started").len(), events(rig, "step_finished").len()], [steps; 2]);
    assert!(rig.cost() >= rig.server.usd(), "{} booked, {} billed", rig.cost(), rig.server.usd());
    wait_until("every server to end", || processes_in(rig).is_empty());

    let work = rig.sh("cat work");
    let lines: HashSet<_> = work.lines().collect();
    assert_eq!(lines.len(), work.lines().count(), "a command ran twice: {work}");
    for scene in rig.scenes(Step::Build) {
        let wrote = scene.result().split_once("wrote-").and_then(|(_, rest)| rest.split_whitespace().next());
        assert!(wrote.is_none_or(|line| lines.contains(line)), "line {wrote:?} was lost from {work}");
    }
}

#[test]
fn every_run_ends_correctly_however_often_it_is_killed() {
    let calm = Rig::with(cast());
    assert_eq!(calm.run(&[]), 0);
    let steps = events(&calm, "step_finished").len();
    soak(cast, |rig| assert_ended_correctly(rig, steps));
}

#[test]
fn so_does_one_with_sprints_side_by_side() {
    let retrying = |command: fn(&Scene) -> String| {
        move |scene: &Scene| match scene.results.last() {
            Some(result) if !result.failed => Reply::done(),
            _ => Reply::bash(command(scene)),
        }
    };
    let cast = || {
        let cast = Cast::new().on(Step::Plan, retrying(|_| parts::plan(parts::DIAMOND)));
        cast.on(Step::Propose, retrying(Scene::usual_command))
            .on(Step::Review, retrying(Scene::usual_command))
            .on(Step::Build, retrying(|scene| parts::built(scene, "cat part* > menu")))
            .on(Step::Grade, retrying(|scene| parts::proven(scene, serde_json::json!([]))))
    };
    soak(cast, |rig| {
        assert_eq!(
            (rig.status()["state"].as_str(), rig.sh("cat menu")),
            (Some("passed"), "1\n2\n3\n4\n".to_owned())
        );
        assert_eq!(events(rig, "step_started").len(), events(rig, "step_finished").len());
        assert!(rig.cost() >= rig.server.usd(), "{} booked, {} billed", rig.cost(), rig.server.usd());
        assert!(!rig.sh("git log -p -m").contains("<<<<<<<"));
    });
}

fn soak(cast: impl Fn() -> Cast, assert_ended_correctly: impl Fn(&Rig)) {
    let calm = Rig::with(cast());
    let started = Instant::now();
    assert_eq!(calm.run(&[]), 0);
    let whole = started.elapsed();
    assert_ended_correctly(&calm);

    let mut random = fastrand::Rng::with_seed(setting("SOAK_SEED", 1));
    let (mut kills, mut runs) = (0, 0);
    while kills < setting("SOAK_KILLS", 12) {
        let rig = Rig::with(cast());
        // Lifetimes grow, so that a run also ends on a machine that has become slower.
        let mut longest = whole / 4;
        kills += run_with_kills(&rig, || {
            longest = longest.mul_f64(1.05);
            longest.mul_f64(random.f64())
        });
        assert_ended_correctly(&rig);
        runs += 1;
    }
    println!("{kills} kills in {runs} runs");
}
