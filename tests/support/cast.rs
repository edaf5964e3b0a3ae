//! A model that plays all three roles. Its first adder subtracts, and only the evaluator's finding fixes it.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::model::{Reply, Request};
use super::scene::{Scene, Step};

pub const FINDING: &str = "2 + 3 prints -1";

pub const CRITERIA: &str = r#"name = "Calculator"

[[criterion]]
id = "functionality"
name = "Functionality"
weight = 3
threshold = 7
description = "Every sum is right."

[[criterion]]
id = "craft"
name = "Craft"
weight = 1
threshold = 6
description = "The script is tidy."
"#;

type Part = Box<dyn Fn(&Scene) -> Reply + Send + Sync>;

#[derive(Default)]
pub struct Cast {
    parts: HashMap<Step, Part>,
    /// For each step, how often it has been opened and how many requests it has had.
    counts: Mutex<HashMap<Step, (usize, usize)>>,
}

impl Cast {
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces one step. `scene.usual()` is what would have been answered.
    pub fn on(mut self, step: Step, part: impl Fn(&Scene) -> Reply + Send + Sync + 'static) -> Self {
        self.parts.insert(step, Box::new(part));
        self
    }

    /// Replaces one step with a single shell command.
    pub fn runs(self, step: Step, command: impl Into<String>) -> Self {
        let command = command.into();
        self.on(step, move |scene| scene.run(&[&command]))
    }

    /// Gets the adder right at once, for tests that need no second round.
    pub fn flawless() -> Self {
        Self::new().runs(Step::Build, build("+"))
    }

    pub fn play(&self, request: &Arc<Request>) -> Reply {
        let mut scene = Scene::of(request);
        let opening = scene.replies == 0;
        {
            let mut counts = self.counts.lock().unwrap();
            let (openings, requests) = counts.entry(scene.step).or_default();
            (scene.visit, scene.nth) = (openings.saturating_sub(usize::from(!opening)), *requests);
            *requests += 1;
        }
        let reply = self.parts.get(&scene.step).map_or_else(|| scene.usual(), |part| part(&scene));
        if opening && !reply.is_failure() {
            self.counts.lock().unwrap().entry(scene.step).or_default().0 += 1;
        }
        reply
    }
}

impl Scene {
    /// Runs one command a reply, then ends the turn.
    pub fn run(&self, commands: &[&str]) -> Reply {
        commands.get(self.replies).map_or_else(Reply::done, |command| Reply::bash(*command))
    }

    pub fn usual(&self) -> Reply {
        self.usual_after(0)
    }

    /// The usual part, for a script that has spent the step's first replies on something else.
    pub fn usual_after(&self, replies: usize) -> Reply {
        match self.step {
            Step::Compact => Reply::text("So far: work on add.sh is under way."),
            Step::Other => Reply::text(r#"{"title": "Adder"}"#),
            _ if self.replies == replies => Reply::bash(self.usual_command()),
            _ => Reply::done(),
        }
    }

    /// The one shell command that does this step.
    pub fn usual_command(&self) -> String {
        match self.step {
            Step::Plan => {
                let plan = json!({"title": "Adder", "features": [{"id": "F1", "title": "Add two numbers"}],
                    "sprints": [{"title": "Addition", "features": ["F1"]}]});
                put("spec.md", "# Adder\n\nA script that adds two numbers.\n")
                    + "; "
                    + &put("plan.json", plan)
            }
            Step::Propose => {
                let item =
                    json!({"id": "F1", "behaviour": "Prints the sum", "check": "sh add.sh 2 3 prints 5"});
                put("contract.json", json!({"goal": "Addition", "items": [item]}))
            }
            Step::Review => put("review.json", json!({"agree": true, "objections": []})),
            Step::Build if self.told.contains(FINDING) => build("+"),
            Step::Build => {
                format!(
                    "if grep -rqF '{FINDING}' .sprintdeck/in; then {}; else {}; fi",
                    build("+"),
                    build("-")
                )
            }
            Step::Grade => {
                let mut good = verdict(9, 8, true);
                good["fixed"] = json!(Vec::from_iter(self.told.contains(FINDING).then_some("N1")));
                let [good, bad] = [good, verdict(2, 8, false)].map(|v| put("verdict.json", v));
                format!(r#"if [ "$(sh add.sh 2 3)" = 5 ]; then {good}; else {bad}; fi"#)
            }
            Step::Handoff => put("handoff.md", "Carry on with add.sh."),
            // With no choice, the scores decide.
            Step::Compare | Step::Compact | Step::Other => "true".into(),
        }
    }
}

/// The command of a whole build step, whose script applies this operator.
pub fn build(operator: &str) -> String {
    format!(
        "echo 'echo $(($1 {operator} $2))' > add.sh; {}",
        put("build.json", json!({"summary": "Wrote add.sh."}))
    )
}

/// The shell command that writes one handoff file.
pub fn put(file: &str, content: impl Display) -> String {
    format!("printf %s '{}' > .sprintdeck/out/{file}", content.to_string().replace('\'', r"'\''"))
}

/// The command of a whole grading, which tries the adder and then says this whatever it saw.
pub fn graded(verdict: impl Display) -> String {
    format!("sh add.sh 2 3 >/dev/null 2>&1; {}", put("verdict.json", verdict))
}

/// A verdict under `CRITERIA`, on the item `F1`. One that does not work carries `FINDING`.
pub fn verdict(functionality: u8, craft: u8, works: bool) -> Value {
    let finding = (!works).then(|| json!({"title": "Wrong sum", "detail": FINDING, "location": "add.sh:1"}));
    json!({
        "scores": [
            {"criterion": "functionality", "score": functionality, "reason": "Ran it."},
            {"criterion": "craft", "score": craft, "reason": "Read it."},
        ],
        "items": [{"id": "F1", "passed": works, "evidence": "Ran sh add.sh 2 3."}],
        "findings": Vec::from_iter(finding),
    })
}
