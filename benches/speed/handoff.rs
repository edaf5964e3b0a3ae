//! The harness's own time between one agent's last reply and the next agent's first request.

use std::{fs, time::Instant};

use crate::contender::Contender;
use crate::figures::{Figures, Target};
use crate::samples::{median, millis};
use crate::support::{Cast, Rig, Scene, Step, cast, parts, wait_for};

const FOLDERS: usize = 1000;
const FILES_IN_EACH: usize = 50;
const ROUNDS: usize = 3;

pub fn measure(figures: &mut Figures, _: Contender) {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| {
        let build = cast::build(if scene.visit + 1 < ROUNDS { "-" } else { "+" });
        scene.run(&[&format!("for file in folder1?/file1; do echo more >> $file; done; {build}")])
    }));
    fill_project(&rig);
    let start = Instant::now();
    assert_eq!(rig.run(&[]), 0);

    let scenes: Vec<_> = rig
        .server
        .requests()
        .iter()
        .filter(|request| request.max_tokens() != Some(0))
        .map(Scene::of)
        .collect();
    let handoffs = scenes.windows(2).filter(|pair| pair[0].step != pair[1].step);
    let gaps: Vec<_> =
        handoffs.map(|pair| millis(pair[1].request.received - pair[0].request.received)).collect();
    let second = Target::AtMost(1000.0);
    figures.ours("50,000 files: median handoff, ms", median(gaps.iter().copied()), second);
    figures.ours("50,000 files: slowest handoff, ms", gaps.iter().copied().fold(0.0, f64::max), second);
    figures.ours(
        "50,000 files: start to first request, ms",
        millis(scenes[0].request.received - start),
        Target::AtMost(2000.0),
    );
    open_lane(figures);
}

/// From the last request of a foundation sprint to the first of a sprint that needs a new lane.
fn open_lane(figures: &mut Figures) {
    let rig = Rig::with(parts::cast(&[&[], &[1], &[1]]));
    fill_project(&rig);
    rig.start(&[]);
    let opened = wait_for("its start", || rig.log().contains("Started: propose sprint 3").then(Instant::now));
    let first = wait_for("the new lane", || {
        rig.scenes(Step::Propose).into_iter().find(|scene| parts::sprint(scene) == 3)
    });
    let passed = rig.scenes(Step::Grade).into_iter().rfind(|scene| parts::sprint(scene) == 1).unwrap();
    let time = millis(first.request.received - passed.request.received);
    figures.ours("50,000 files: a verdict's checks, delivery and a new lane, ms", time, Target::None);
    let opening = millis(first.request.received - opened);
    figures.ours("50,000 files: opening one more lane, ms", opening, Target::AtMost(2000.0));
}

fn fill_project(rig: &Rig) {
    for folder in 0..FOLDERS {
        let path = rig.project.join(format!("folder{folder}"));
        fs::create_dir_all(&path).unwrap();
        for file in 0..FILES_IN_EACH {
            fs::write(path.join(format!("file{file}")), format!("File {file} of part {folder}\n").repeat(20))
                .unwrap();
        }
    }
    rig.sh("git init -q; git add -A; git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost commit -qm start; git gc -q; sync");
}
