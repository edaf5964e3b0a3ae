//! Servers end with their step or their engine, and runs keep out of each other's way.

use std::path::Path;
use std::sync::Barrier;

use super::{building_after, generator_dir, processes_in};
use crate::support::*;

const SERVERS: &str = "nohup sleep 600 >/dev/null 2>&1 & (setsid sleep 600 >/dev/null 2>&1 &)";

/// Serves the working folder's repository on the step's port, as a daemon, and waits until it answers.
const SERVE: &str = "git daemon --detach --export-all --listen=127.0.0.1 --port=$PORT --base-path=\"$PWD\"
    until git ls-remote git://127.0.0.1:$PORT/ >/dev/null 2>&1; do sleep 0.02; done";

#[test]
fn the_generators_servers_are_gone_before_its_work_is_shown() {
    let rig = Rig::with(building_after(&[SERVERS, SERVE]));
    let _engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract"]);
    rig.gate("build");
    assert_eq!(processes_in(&rig), [""; 0]);
}

#[test]
fn everything_ends_with_a_killed_engine_and_nothing_else_does() {
    let rig = Rig::with(building_after(&[SERVERS, SERVE, "echo $TMPDIR > t; mv t temp; sleep 600"]));
    let bystander = Process::spawn(&mut rig.command("sleep", &["600"]));
    let engine = rig.start(&[]);
    rig.state("running");
    let note = generator_dir(&rig).join("temp");
    let temp = wait_for("the last command", || std::fs::read_to_string(&note).ok());
    assert!(processes_in(&rig).len() >= 4);

    engine.kill();
    wait_until("the step's processes to end", || processes_in(&rig).is_empty());
    wait_until("its temporary folder to go", || !Path::new(temp.trim()).exists());
    assert_eq!(bystander.code(), None);
}

#[test]
fn two_runs_at_once_each_grade_their_own_app() {
    let both_serve = Barrier::new(2);
    let compare = "[ \"$(git ls-remote git://127.0.0.1:$PORT/ HEAD | cut -f1)\" = \"$(git rev-parse HEAD)\" ] && echo own";
    let rig =
        Rig::with(building_after(&["pwd > origin"]).on(Step::Grade, move |scene| match scene.replies {
            0 => Reply::bash(SERVE),
            1 => {
                both_serve.wait();
                Reply::bash(compare)
            }
            _ => scene.usual_after(2),
        }));
    crate::workspace::user(
        &rig.root,
        &format!("mkdir project; cd project; {}", crate::workspace::REPOSITORY),
    );
    let engines = [rig.start(&[]), rig.start(&[])];
    assert_eq!(engines.map(|engine| engine.wait()), [0, 0]);

    let compared = rig.scenes(Step::Grade).into_iter().filter(|scene| scene.replies == 2);
    assert_eq!(compared.filter(|scene| scene.result().contains("own")).count(), 2);
    let origins =
        "for b in $(git branch --list 'sprintdeck/*'); do git show $b:origin | grep -c ${b#*/}; done";
    assert_eq!(rig.sh(origins), "1\n1\n");
}
