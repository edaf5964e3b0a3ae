//! A contract and a verdict of the size and wordiness that a real model writes.

use serde_json::{Value, json};

use super::*;

pub const FAILING_ITEMS: [usize; 6] = [4, 9, 13, 17, 22, 25];
pub const FINDINGS: usize = 12;
/// They come last in the verdict, as the worst did in a real one.
pub const BLOCKERS: [&str; 2] = ["N11", "N12"];

const THINGS: [&str; 5] = ["spawn point", "tile layer", "sprite frame", "collision box", "level exit"];
const ACTS: [&str; 5] = ["Deleting", "Renaming", "Duplicating", "Reordering", "Importing"];

pub fn contract(weakened: bool) -> Value {
    let item = |n: usize| {
        let (act, thing) = (ACTS[n % 5], THINGS[(n - 1) / 5]);
        let scope = if weakened && n == 21 { "the top layer" } else { "every layer" };
        json!({
            "id": format!("C{n}"),
            "behaviour": format!("{act} a {thing} from the inspector takes effect on the canvas at once, can be undone, and survives a reload"),
            "check": format!("Open a level with three layers, select a {thing}, use the inspector, then press Ctrl+Z, redo, reload the page and compare {scope} with what it was"),
        })
    };
    json!({"goal": "A designer can lay out a whole level, with layers, entities and undo, and find it unchanged the next day.", "items": Vec::from_iter((1..=25).map(item))})
}

pub fn long_verdict() -> Value {
    let item = |n: usize| {
        let passed = !FAILING_ITEMS.contains(&n);
        let seen = if passed {
            "all three layers matched"
        } else {
            "the inspector closed, but the entity stayed on the canvas until the next click, and Ctrl+Z then removed a different one"
        };
        json!({"id": format!("C{n}"), "passed": passed, "evidence": format!("Made a level with three layers through the toolbar and followed the check; {seen}.")})
    };
    let finding = |n: usize| {
        let (severity, title) = match n {
            12 => (
                "blocker",
                "Reloading the page erases the last layer that was painted, with no warning".to_owned(),
            ),
            11 => ("blocker", "Two tabs on one level silently overwrite each other's saves".to_owned()),
            8.. => (
                "major",
                format!("Undo skips a step after {} a {}", ACTS[n % 5].to_lowercase(), THINGS[n % 5]),
            ),
            _ => (
                "minor",
                format!(
                    "The {} panel wraps awkwardly below {} px and hides its own buttons",
                    THINGS[n % 5],
                    380 + n * 10
                ),
            ),
        };
        let detail = "Paint on layer 2, wait for the Saved badge and reload: the layer is empty. `serialiseLevel` loops to `layers.length - 1`, so the \
                      request body leaves out the last layer, and the server replaces the stored level with it. It should keep every layer.";
        let overwritten = "Open one level in two tabs, paint in the first, then in the second, and reload both: the first tab's tiles are gone. \
                           `PUT /levels/:id` takes no version, so the last save wins. It should refuse a stale save and say so.";
        let detail = if n == 11 { overwritten } else { detail };
        json!({"title": title, "severity": severity, "detail": detail, "location": format!("frontend/src/editor/LevelEditor.tsx:{}", 880 + n)})
    };
    let mut verdict = verdict(4, 8, true);
    verdict["items"] = (1..=25).map(item).collect();
    verdict["findings"] = (1..=FINDINGS).map(finding).collect();
    verdict
}

const SPEC: &str = "# Tile Studio\n\nA browser workshop for small platform games. A designer paints a level, places what lives in it, and plays it \
                    without leaving the page.\n\n## Features\n\n1. **Layers.** As a designer I paint tiles on up to eight layers, and hide or reorder them.";

pub const CRITERIA: &str = r#"name = "Editor"
criterion = [
    { id = "functionality", name = "Functionality", weight = 3, threshold = 7, description = "Can a designer get their work done, and keep it?" },
    { id = "craft", name = "Craft", weight = 1, threshold = 6, description = "Is it consistent, quick and pleasant to use?" },
]"#;

fn plan() -> Value {
    let titles = ["Layers, entities and undo", "Sprites and animation", "Play mode", "Sharing a game"];
    let features = (1..).zip(titles).map(|(n, title)| json!({"id": format!("F{n}"), "title": title}));
    let names = ["Level editor", "Sprite editor", "Playing", "Export"];
    let sprints = (1..).zip(names).map(|(n, title)| json!({"title": title, "features": [format!("F{n}")]}));
    json!({"title": "Tile Studio", "features": Vec::from_iter(features), "sprints": Vec::from_iter(sprints)})
}

/// The second draft weakens one check. The build has a lock file that dwarfs its code.
pub fn cast() -> Cast {
    let summary = "Add the level editor with layers, an inspector and undo\n\nEach action goes through one command stack.\nImport of Tiled maps is missing.";
    let files = "mkdir -p src; seq 300 > src/editor.ts; seq 20 > src/undo.ts; seq -f 'locked-%g' 5000 > package-lock.json";
    Cast::new()
        .runs(Step::Plan, format!("{}; {}", put("spec.md", SPEC), put("plan.json", plan())))
        .on(Step::Propose, |scene| scene.run(&[&put("contract.json", contract(scene.visit > 0))]))
        .on(Step::Review, |scene| {
            let objections =
                json!([{"item": "C3", "text": "Say what must happen to the selection afterwards"}]);
            scene.run(&[&put("review.json", json!({"agree": scene.visit > 0, "objections": objections}))])
        })
        .runs(Step::Build, format!("{files}; {}", put("build.json", json!({"summary": summary}))))
        .runs(Step::Grade, graded(long_verdict()))
}
