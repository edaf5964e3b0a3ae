//! Parts and questions that the tests of the harness share.

use serde_json::{Value, json};

pub use super::cast::build;
use super::*;

/// A plan of `count` sprints, one feature each.
pub fn plan_of(count: usize) -> String {
    let features: Vec<_> =
        (1..=count).map(|n| json!({"id": format!("F{n}"), "title": format!("Feature {n}")})).collect();
    let sprints: Vec<_> =
        (1..=count).map(|n| json!({"title": format!("Sprint {n}"), "features": [format!("F{n}")]})).collect();
    put("spec.md", "# Adder\n")
        + "; "
        + &put("plan.json", json!({"title": "Adder", "features": features, "sprints": sprints}))
}

/// A build that is right, and changes a file every time.
pub fn busy_build() -> String {
    format!("echo built >> history; {}", build("+"))
}

/// Each grading hands over the next of these verdicts, and then the last one again.
pub fn grading_in_turn(cast: Cast, verdicts: Vec<Value>) -> Cast {
    cast.on(Step::Grade, move |scene| scene.run(&[&graded(&verdicts[scene.visit.min(verdicts.len() - 1)])]))
}

pub fn with_findings(mut verdict: Value, findings: Value) -> Value {
    verdict["findings"] = findings;
    verdict
}

impl Rig {
    /// Starts a run that waits at its verdicts and nowhere else, and returns at the first.
    pub fn start_to_verdict(&self, flags: &[&str]) -> Process {
        let gates = self.write("verdicts-only.toml", "[gates]\nverdict = \"always\"\n");
        let engine = self.start(&[&["--config", gates.to_str().unwrap()], flags].concat());
        self.gate("verdict");
        engine
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.cli(args).parse().unwrap()
    }

    /// The steps of one sprint from its first build on, less any that were rewound.
    pub fn steps_of(&self, number: u32) -> String {
        let steps = self.json(&["timeline", "--json"]);
        let own = steps
            .as_array()
            .unwrap()
            .iter()
            .filter(|step| step["sprint"] == number && step["rewound"] == false);
        let kinds = own.map(|step| step["kind"].as_str().unwrap());
        kinds.skip_while(|kind| *kind != "build").collect::<Vec<_>>().join(" ")
    }

    /// The number of a sprint's first step of this kind.
    pub fn step_id(&self, number: u32, kind: &str) -> String {
        let steps = self.json(&["timeline", "--json"]);
        let found =
            steps.as_array().unwrap().iter().find(|step| step["sprint"] == number && step["kind"] == kind);
        found.unwrap()["step"].to_string()
    }

    /// What the agent was told when this step opened for the `nth` time.
    #[track_caller]
    pub fn told(&self, step: Step, nth: usize) -> String {
        self.visits(step)[nth].told.clone()
    }

    /// The error of a command that must be turned down as bad input.
    #[track_caller]
    pub fn refused(&self, args: &[&str]) -> String {
        let output = self.try_cli(args);
        assert_eq!(output.code, 2, "{args:?} printed {}{}", output.stdout, output.stderr);
        output.stderr
    }
}

#[track_caller]
pub fn assert_says(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_says_all(text: &str, wanted: &[&str]) {
    for part in wanted {
        assert_says(text, part);
    }
}
