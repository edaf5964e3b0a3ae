//! Reads a task list in the forms that people have: `feature_list.json`, a Ralph `prd.json` or a Markdown checklist.

use std::collections::HashSet;

use color_eyre::eyre::{Result, ensure, eyre};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Deserialize;
use serde_json::Value;

use super::Source;
use crate::run::{Feature, TaskList, text::one_line};

/// Where a JSON object keeps its list.
const LISTS: [&str; 4] = ["features", "userStories", "stories", "tasks"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    id: Value,
    title: Option<String>,
    description: Option<String>,
    #[serde(alias = "acceptanceCriteria")]
    steps: Vec<String>,
    passes: bool,
    status: String,
    priority: Value,
}

pub fn parse(source: &Source) -> Result<TaskList> {
    let name = source.path.display();
    let is_json = source.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
    let tasks = if is_json {
        from_json(&source.text).map_err(|error| eyre!("{name}: {error}"))?
    } else {
        from_markdown(&source.text)
    };
    ensure!(
        !tasks.is_empty(),
        "{name} has no tasks\nhint: Give a feature_list.json, a prd.json, or Markdown with lines such as `- [ ] Add search`."
    );
    let (mut list, mut ids) = (TaskList { open: Vec::new(), done: Vec::new() }, HashSet::new());
    let mut tasks: Vec<_> = (1..).zip(tasks).collect();
    tasks.sort_by_key(|(_, task)| task.priority.as_u64().unwrap_or(u64::MAX));
    for (number, Task { id, title, description, mut steps, passes, status, .. }) in tasks {
        let id = match id {
            Value::String(id) if !id.trim().is_empty() => id,
            Value::Number(id) => id.to_string(),
            _ => format!("F{number}"),
        };
        ensure!(ids.insert(id.clone()), "{name} has two tasks called {id}");
        let mut texts = title.into_iter().chain(description).filter(|text| !text.trim().is_empty());
        let title = one_line(
            &texts.next().ok_or_else(|| eyre!("{name}: task {number} has no title or description"))?,
        );
        steps.splice(..0, texts);
        let is_done = passes || matches!(&*status, "done" | "completed");
        if is_done { &mut list.done } else { &mut list.open }.push(Feature { id, title, steps });
    }
    ensure!(!list.open.is_empty(), "every task in {name} is done");
    Ok(list)
}

fn from_json(text: &str) -> Result<Vec<Task>> {
    let list = match serde_json::from_str(text)? {
        Value::Object(mut object) => {
            LISTS.iter().find_map(|key| object.remove(*key)).unwrap_or(Value::Array(Vec::new()))
        }
        other => other,
    };
    Ok(serde_path_to_error::deserialize(list)?)
}

/// What is nested under a task is its steps, unless it is a task too.
fn from_markdown(text: &str) -> Vec<Task> {
    let (mut tasks, mut open_items) = (Vec::<Task>::new(), Vec::new());
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => open_items.push((range, None)),
            Event::TaskListMarker(passes) => {
                let Some((item, task)) = open_items.last_mut() else { continue };
                let starts_item = |line: &&str| line.trim_start().starts_with(['-', '*', '+']);
                let own = text[range.end..item.end]
                    .lines()
                    .enumerate()
                    .take_while(|(n, line)| *n == 0 || !starts_item(line));
                let mut words: Vec<_> = own.flat_map(|(_, line)| line.split_whitespace()).collect();
                let id = words.first().map(|word| word.trim_matches(['*', ':'])).filter(|word| is_id(word));
                words.drain(..usize::from(id.is_some()));
                words.retain(|word| *word != "[P]");
                *task = Some(tasks.len());
                tasks.push(Task { id: id.into(), title: Some(words.join(" ")), passes, ..Task::default() });
            }
            Event::End(TagEnd::Item) => {
                if let (Some((item, None)), Some((_, Some(task)))) = (open_items.pop(), open_items.last()) {
                    tasks[*task]
                        .steps
                        .push(one_line(text[item].trim_start_matches([' ', '-', '*', '+']).trim()));
                }
            }
            _ => {}
        }
    }
    tasks
}

/// As in spec-kit: `T012`, or `T012a`.
fn is_id(word: &str) -> bool {
    word.strip_prefix('T').is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit()) && rest.chars().all(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, text: &str) -> Result<[Vec<String>; 2], String> {
        let list =
            parse(&Source { path: name.into(), text: text.to_owned() }).map_err(|error| error.to_string())?;
        let line = |feature: &Feature| format!("{} {} {:?}", feature.id, feature.title, feature.steps);
        Ok([list.open, list.done].map(|features| features.iter().map(line).collect()))
    }

    #[test]
    fn a_feature_list_has_no_ids() {
        let text = r#"[{"category": "functional", "description": "New chat", "steps": ["Click"], "passes": true},
                       {"category": "style", "description": "Dark mode", "steps": [], "passes": false}]"#;
        assert_eq!(
            read("feature_list.json", text).unwrap(),
            [["F2 Dark mode []"], [r#"F1 New chat ["Click"]"#]]
        );
    }

    #[test]
    fn stories_go_by_priority() {
        let text = r#"{"project": "P", "userStories": [
            {"id": "US-001", "title": "Filter", "description": "As a user", "acceptanceCriteria": ["Has a menu"], "priority": 2, "passes": false},
            {"id": "US-002", "title": "Store", "priority": 1, "passes": false, "notes": ""}]}"#;
        assert_eq!(
            read("prd.json", text).unwrap()[0],
            ["US-002 Store []", r#"US-001 Filter ["As a user", "Has a menu"]"#]
        );
    }

    #[test]
    fn a_checklist_keeps_its_ids_and_leaves_out_examples() {
        let text = "## Phase 1\n\n- [X] T001 Set up\n- [ ] T002 [P] [US1] Add `User` in\n  src/user.py\n  - with an email\n- [ ] Tidy\n\n```\n- [ ] T009 Example\n```\n";
        let [open, done] = read("tasks.md", text).unwrap();
        assert_eq!(open, [r#"T002 [US1] Add `User` in src/user.py ["with an email"]"#, "F3 Tidy []"]);
        assert_eq!(done, ["T001 Set up []"]);
    }

    #[test]
    fn a_list_that_cannot_be_built_says_why() {
        for (name, text, why) in [
            ("a.md", "Just words", "has no tasks"),
            ("a.md", "- [x] Done", "every task"),
            ("a.md", "- [ ] T1 a\n- [ ] T1 b", "two tasks called T1"),
            ("a.json", r#"[{"title": "a", "passes": "yes"}]"#, "[0].passes"),
            ("a.json", "[{}]", "task 1 has no title"),
            ("a.json", "[\n{", "line 2"),
        ] {
            let error = read(name, text).unwrap_err();
            assert!(error.contains(why), "{error}");
        }
    }
}
