//! Plays story.json: the texts of one sprint, as a model wrote them through a relay. Its app and its checks are left out.

use std::{collections::BTreeMap, sync::LazyLock};

use serde_json::{Value, json};

use crate::support::{model::Latch, *};

static STORY: LazyLock<Value> = LazyLock::new(|| include_str!("story.json").parse().unwrap());

pub fn prompt() -> &'static str {
    STORY["prompt"].as_str().unwrap()
}

/// The rework stops at `reworking`, in mid-step.
pub fn cast(reworking: Latch) -> Cast {
    let plan = |_: &Scene| {
        hands_over(write(Reply::text(""), "spec.md", &STORY["spec"]), "plan.json", &STORY["plan"], 4_000)
    };
    Cast::new()
        .on(Step::Plan, plan)
        .on(Step::Propose, |_| hands_over(Reply::text(""), "contract.json", &STORY["contract"], 3_000))
        .on(Step::Review, |_| hands_over(Reply::text(""), "review.json", &STORY["review"], 1_000))
        .on(Step::Build, move |scene| build(scene, &reworking))
        .on(Step::Grade, grade)
}

fn write(reply: Reply, name: &str, content: &Value) -> Reply {
    let content = content.as_str().map_or_else(|| content.to_string(), str::to_owned);
    reply.and_call("write", json!({"path": format!(".sprintdeck/out/{name}"), "content": content}))
}

fn hands_over(reply: Reply, name: &str, content: &Value, tokens: u64) -> Reply {
    write(reply, name, content).and_call("end_turn", json!({})).thinking(None).output_tokens(tokens)
}

fn build(scene: &Scene, reworking: &Latch) -> Reply {
    let (report, rework) = (&STORY["builds"][scene.visit], &STORY["rework"]);
    let reply = |text: &str| Reply::text(text).thinking(None);
    match (scene.visit, scene.replies) {
        (0, _) => {
            let files = reply("").and_call("write", STORY["file"].clone()).and_bash("touch round-1");
            hands_over(files, "build.json", report, 30_000)
        }
        (_, 0) => reply("").and_bash("grep -n -A10 'def _save_entry' server/book.py"),
        (_, 1) => reply(rework["text"].as_str().unwrap()).and_call("edit", rework["edit"].clone()),
        _ => {
            reworking.hold();
            hands_over(reply("").and_bash("touch round-2"), "build.json", report, 3_000)
        }
    }
}

/// An item's check passes from this round on, and a finding's from the next.
fn grade(scene: &Scene) -> Reply {
    let verdict = &STORY["verdicts"][scene.visit];
    let checks = [("items", 1), ("findings", 2)].into_iter().flat_map(|(kind, later)| {
        let names = verdict[kind].as_array().unwrap().iter().filter_map(|entry| entry["check"].as_str());
        names.map(move |name| {
            (format!("checks/{name}"), json!(format!("test -f round-{}", scene.visit + later)))
        })
    });
    let reply = BTreeMap::from_iter(checks)
        .into_iter()
        .fold(Reply::bash("ls"), |reply, (name, script)| write(reply, &name, &script));
    hands_over(reply, "verdict.json", verdict, 12_000)
}
