//! `kill -9`, then `resume`.

use super::{STEPS, assert_adder_delivered, events, generator_dir, resume};
use crate::support::cast::build;
use crate::support::*;

/// Kills the engine after the step's command has run, while the reply that ends the step is arriving.
fn resumes_inside(killed: Step) {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::flawless().on(killed, move |scene| match scene.nth {
        0 if killed == Step::Build => Reply::bash(format!("{}; echo first-half", build("+"))),
        0 => Reply::bash(format!("{}; echo first-half", scene.usual_command())),
        1 => Reply::done().held(&held),
        _ => Reply::done(),
    }));
    let engine = rig.start(&[]);
    latch.reached();
    engine.kill();
    latch.release();
    rig.state("interrupted");

    assert_eq!(resume(&rig).wait(), 0);
    assert_adder_delivered(&rig);
    for step in STEPS {
        assert_eq!(rig.scenes(step).len(), if step == killed { 3 } else { 2 }, "requests in {step:?}");
    }
    assert!(rig.scenes(killed)[2].request.contains("first-half"), "the conversation was lost");
    let estimates = events(&rig, "spent").into_iter().filter(|spent| spent["spend"]["estimated"] == true);
    assert_eq!(estimates.count(), 1);
    assert!(rig.cost() >= rig.server.usd(), "{} booked, {} billed", rig.cost(), rig.server.usd());
}

#[test]
fn planning_resumes_inside_the_step() {
    resumes_inside(Step::Plan);
}

#[test]
fn proposing_resumes_inside_the_step() {
    resumes_inside(Step::Propose);
}

#[test]
fn reviewing_resumes_inside_the_step() {
    resumes_inside(Step::Review);
}

#[test]
fn building_resumes_inside_the_step() {
    resumes_inside(Step::Build);
}

#[test]
fn grading_resumes_inside_the_step() {
    resumes_inside(Step::Grade);
}

#[test]
fn a_half_run_command_is_reported_and_its_work_and_lock_do_no_harm() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.nth {
        0 => Reply::bash("echo once >> runs; touch .git/index.lock started; sleep 600"),
        1 => Reply::bash(build("+")),
        _ => Reply::done(),
    }));
    let engine = rig.start(&[]);
    rig.state("running");
    let started = generator_dir(&rig).join("started");
    wait_until("the command", || started.exists());
    engine.kill();

    assert_eq!(resume(&rig).wait(), 0);
    let conversation = rig.scenes(Step::Build)[1].request.conversation();
    let report = conversation.iter().rev().find_map(|entry| match entry {
        model::Entry::Result(result) => Some(result),
        _ => None,
    });
    assert!(report.unwrap().failed, "{report:?}");
    assert_eq!(rig.sh("cat runs"), "once\n");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn every_open_gate_is_still_open_and_costs_nothing_to_reopen() {
    let rig = Rig::with(Cast::flawless());
    let mut engine = rig.start(&["--gates", "all"]);
    for kind in ["plan", "contract", "build", "verdict"] {
        let before = rig.gate(kind);
        engine.kill();
        rig.state("interrupted");
        engine = resume(&rig);
        let after = rig.state("waiting");
        assert!(
            ["/gate/id", "/commit", "/verdicts"]
                .iter()
                .all(|field| after.pointer(field) == before.pointer(field)),
            "{after}"
        );
        rig.cli(&["approve"]);
    }
    assert_eq!(engine.wait(), 0);
    assert_eq!(STEPS.map(|step| rig.scenes(step).len()), [2; 5]);
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn of_several_resumes_at_once_only_one_becomes_the_engine() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start(&["--gates", "all"]);
    rig.gate("plan");
    engine.kill();

    let rivals = [resume(&rig), resume(&rig), resume(&rig)];
    wait_until("the others to give way", || {
        rivals.iter().filter(|rival| rival.code().is_some()).count() == 2
    });
    rig.state("waiting");
    let late = rig.try_cli(&["resume", "--headless"]);
    assert!(late.code == 2 && late.stderr.contains("already running"), "{late:?}");
    rig.approve(&["plan", "contract", "build", "verdict"]);
    assert_eq!(rivals.iter().filter(|rival| rival.wait() == 0).count(), 1);
    assert_eq!(STEPS.map(|step| rig.scenes(step).len()), [2; 5]);
}
