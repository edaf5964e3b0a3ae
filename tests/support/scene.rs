//! Which step of a run a request belongs to, and what has happened in that step so far.

use std::sync::Arc;

use super::model::{Entry, Request, ToolResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Plan,
    Propose,
    Review,
    Build,
    Grade,
    Compare,
    /// Writing `handoff.md` before a context reset.
    Handoff,
    /// A request to summarise the conversation.
    Compact,
    /// No file was asked for, there are no tools to write one with, or it is Codex's request for a title.
    Other,
}

const FILES: [(&str, Step); 7] = [
    ("handoff.md", Step::Handoff),
    ("plan.json", Step::Plan),
    ("contract.json", Step::Propose),
    ("review.json", Step::Review),
    ("build.json", Step::Build),
    ("verdict.json", Step::Grade),
    ("choice.json", Step::Compare),
];

/// Everything counts from the latest message that names a file to write.
#[derive(Clone, Debug)]
pub struct Scene {
    pub step: Step,
    /// That message, and whatever the model was told after it.
    pub told: String,
    pub results: Vec<ToolResult>,
    pub replies: usize,
    /// How often the cast had played this step before this time: 0 in the first build, 1 in the rework.
    pub visit: usize,
    /// How many requests for this kind of step came before this one, failed ones included.
    pub nth: usize,
    pub request: Arc<Request>,
}

impl Scene {
    pub fn of(request: &Arc<Request>) -> Self {
        let entries = request.conversation();
        let opening =
            entries.iter().enumerate().rev().find_map(|(at, entry)| Some((at, step_named_in(entry)?)));
        let (start, step) = opening.unwrap_or((0, Step::Other));
        let (told, results, request) = (String::new(), Vec::new(), request.clone());
        let mut scene = Self { step, told, results, replies: 0, visit: 0, nth: 0, request };
        for entry in &entries[start..] {
            match entry {
                Entry::Told(text) => scene.told += &format!("{text}\n"),
                Entry::Replied => scene.replies += 1,
                Entry::Result(result) => scene.results.push(result.clone()),
            }
        }
        if entries[start..].iter().skip(1).next_back().is_some_and(asks_for_summary) {
            scene.step = Step::Compact;
        } else if scene.request.tools().is_empty() || scene.request.body["text"]["format"].is_object() {
            scene.step = Step::Other;
        }
        scene
    }

    /// The text of the latest tool result.
    pub fn result(&self) -> &str {
        self.results.last().map_or("", |result| &result.text)
    }
}

fn step_named_in(entry: &Entry) -> Option<Step> {
    let Entry::Told(text) = entry else { return None };
    FILES.iter().find(|(file, _)| text.contains(&format!(".sprintdeck/out/{file}"))).map(|(_, step)| *step)
}

fn asks_for_summary(entry: &Entry) -> bool {
    let Entry::Told(text) = entry else { return false };
    let text = text.to_lowercase();
    text.contains("summar") && (text.contains("conversation") || text.contains("context"))
}
