//! A model that builds any plan: sprint N writes `partN`, and its grading leaves a check of that.

use std::collections::BTreeSet;
use std::sync::{Barrier, Mutex};

use serde_json::json;

use super::{cast::build, model::Entry, *};

/// A foundation, two sprints side by side, and one that needs both.
pub const DIAMOND: &[&[u32]] = &[&[], &[1], &[1], &[2, 3]];

/// A sprint for each entry, which lists those that it builds on.
pub fn plan(after: &[&[u32]]) -> String {
    let feature = |n| json!({"id": format!("F{n}"), "title": format!("Feature {n}")});
    let sprint = |(n, after)| json!({"id": n, "title": format!("Part {n}"), "features": [format!("F{n}")], "after": after});
    let features: Vec<_> = (1..=after.len()).map(feature).collect();
    let sprints: Vec<_> = (1..).zip(after).map(sprint).collect();
    let plan = json!({"title": "Parts", "features": features, "sprints": sprints});
    format!("{}; {}", put("spec.md", "# Parts\n"), put("plan.json", plan))
}

pub fn cast(after: &[&[u32]]) -> Cast {
    let cast = Cast::new().runs(Step::Plan, plan(after));
    cast.on(Step::Build, |scene| scene.run(&[&built(scene, ":")]))
        .on(Step::Grade, |scene| scene.run(&[&proven(scene, json!([]))]))
}

/// Three sprints. The API refuses the login of the two that are built at once, when both are held at the latch.
pub fn refusing_two_lanes(latch: &Latch) -> Cast {
    let (latch, both, refused) = (latch.clone(), Barrier::new(2), Mutex::new(BTreeSet::from([1])));
    cast(&[&[], &[1], &[1]]).on(Step::Build, move |scene| {
        if !refused.lock().unwrap().insert(sprint(scene)) {
            return scene.run(&[&built(scene, ":")]);
        }
        both.wait();
        latch.hold();
        Reply::status(401)
    })
}

/// The command of a build, which also runs `more`.
pub fn built(scene: &Scene, more: &str) -> String {
    format!("echo {0} > part{0}; {more}; {1}", sprint(scene), build("+"))
}

/// The command of a grading that passes.
pub fn proven(scene: &Scene, findings: serde_json::Value) -> String {
    let mut verdict = stories::with_findings(verdict(9, 8, true), findings);
    verdict["items"][0]["check"] = json!("part.sh");
    let check = put("checks/part.sh", format!("test \"$(cat part{0})\" = {0}", sprint(scene)));
    format!("mkdir -p .sprintdeck/out/checks; {check}; {}", graded(verdict))
}

/// The numbers of the parts in the project.
pub fn delivered_parts(rig: &Rig) -> String {
    rig.sh("cat part*").replace('\n', "")
}

/// The number of the sprint that the conversation was last told of.
pub fn sprint(scene: &Scene) -> u32 {
    let named = |entry: &Entry| {
        let Entry::Told(text) = entry else { return None };
        text.lines().find_map(|line| line.strip_prefix("Sprint ")?.split_once(" of ")?.0.parse().ok())
    };
    scene.request.conversation().iter().rev().find_map(named).expect("no sprint was named")
}
