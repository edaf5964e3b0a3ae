//! A broken build never ends as passed: saved checks, the weight of findings, and the evaluator's own conduct.

mod by_hand;
mod conduct;
mod findings;
mod saved_checks;

use serde_json::{Value, json};

use crate::support::{stories::*, *};

const SUM: &str = r#"test "$(sh add.sh 2 3)" = 5 || { echo "2 + 3 is not 5"; exit 1; }"#;

fn save(name: &str, source: &str) -> String {
    format!("mkdir -p .sprintdeck/out/checks; {}", put(&format!("checks/{name}"), source))
}

/// A verdict whose item `F1` names this check.
fn with_check(mut verdict: Value, name: &str) -> Value {
    verdict["items"][0]["check"] = json!(name);
    verdict
}

/// A grading that leaves a check of the sum.
fn proving(works: bool) -> String {
    format!("{}; {}", save("sum.sh", SUM), graded(with_check(verdict(9, 8, works), "sum.sh")))
}

/// Each visit to the step runs the next of these commands, and then the last one again.
fn in_turn(cast: Cast, step: Step, commands: &[String]) -> Cast {
    let commands = commands.to_vec();
    cast.on(step, move |scene| scene.run(&[&commands[scene.visit.min(commands.len() - 1)]]))
}

/// Two sprints, of which the first is built right and proven. The second's builds and gradings are these.
fn second_sprint(builds: &[String], gradings: &[String]) -> Rig {
    let cast =
        in_turn(Cast::new().runs(Step::Plan, plan_of(2)), Step::Build, &[&[build("+")], builds].concat());
    Rig::with(in_turn(cast, Step::Grade, &[&[proving(true)], gradings].concat()))
}

fn kinds(rig: &Rig) -> String {
    let steps = rig.json(&["timeline", "--json"]);
    let kinds = steps.as_array().unwrap().iter().map(|step| step["kind"].as_str().unwrap());
    kinds.filter(|kind| !["plan", "propose", "review"].contains(kind)).collect::<Vec<_>>().join(" ")
}

fn proof(rig: &Rig, counts: &[&str]) -> Vec<u64> {
    let proof = &rig.status()["proof"];
    counts.iter().map(|count| proof[count].as_u64().unwrap()).collect()
}
