//! Finds the Agent Skills that an agent is offered. It reads one itself when it needs it, so any kind of agent can.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::Result;
use serde::Serialize;

use super::{
    Harness,
    instructions::{folders_down_to, seen_from},
};
use crate::{
    run::{
        Role, Step,
        text::{one_line, without_bom},
        words::clip,
    },
    settings::Source,
    workspace::{entries_at, files_at},
};

const PROJECT_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
const FILE: &str = "SKILL.md";
const DESCRIPTION_CHARS: usize = 1024;
const MOST_OFFERED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Skill {
    name: String,
    description: String,
    path: String,
}

/// The folder of each skill in the user's config, past any link.
pub fn users_skills(config: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(config.join("skills")).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.filter_map(|entry| entry.path().canonicalize().ok()).collect();
    folders.retain(|folder| folder.join(FILE).is_file());
    folders.sort();
    folders
}

impl Harness {
    /// The project's win over the user's. The evaluator gets none that an agent could have written.
    pub(super) async fn skills_for(&self, step: &Step) -> Result<Vec<Skill>> {
        let (run_dir, mut found) = (self.recorder.run().path(), Vec::new());
        if step.role() != Role::Evaluator {
            let subfolder = self.recorder.read(|state| state.setup.project.subfolder.clone());
            let places = folders_down_to(&subfolder)
                .into_iter()
                .flat_map(|folder| PROJECT_FOLDERS.map(|name| folder.join(name)));
            let folders = entries_at(run_dir, &step.commit, &Vec::from_iter(places)).await?;
            let paths: Vec<_> = folders.iter().rev().map(|folder| folder.join(FILE)).collect();
            for (path, bytes) in paths.iter().zip(files_at(run_dir, &step.commit, &paths).await?) {
                found.extend(
                    bytes.and_then(|bytes| {
                        skill(seen_from(&subfolder, path), &String::from_utf8_lossy(&bytes))
                    }),
                );
            }
        }
        let own = self.users_skills.iter().filter_map(|folder| Source::read(&folder.join(FILE)).ok());
        found.extend(own.filter_map(|source| skill(source.path.display().to_string(), &source.text)));
        let mut names = HashSet::new();
        Ok(found.into_iter().filter(|skill| names.insert(skill.name.clone())).take(MOST_OFFERED).collect())
    }
}

/// Its head is YAML, but often not valid YAML: a description may hold a colon.
fn skill(path: String, text: &str) -> Option<Skill> {
    let mut lines = without_bom(text).trim_start().lines();
    lines.next().filter(|first| first.trim_end() == "---")?;
    let head: Vec<_> = lines.take_while(|line| line.trim_end() != "---").collect();
    let field = |key: &str| {
        let (at, first) = head
            .iter()
            .enumerate()
            .find_map(|(at, line)| Some((at, line.strip_prefix(key)?.strip_prefix(':')?)))?;
        let first = Some(first.trim()).filter(|first| !first.starts_with(['>', '|']));
        let rest = head[at + 1..]
            .iter()
            .copied()
            .take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let words: Vec<_> = first.into_iter().chain(rest).flat_map(str::split_whitespace).collect();
        Some(one_line(words.join(" ").trim_matches(['"', '\'']))).filter(|value| !value.is_empty())
    };
    let name = field("name").or_else(|| Some(path.rsplit('/').nth(1)?.to_owned()))?;
    let description =
        field("description").filter(|_| field("disable-model-invocation").as_deref() != Some("true"))?;
    Some(Skill { name, description: clip(&description, DESCRIPTION_CHARS), path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_read_as_people_write_it() {
        let read =
            |head: &str| skill("skills/pdf/SKILL.md".into(), &format!("---\r\n{head}\r\n---\r\nname: body"));
        for head in [
            "description: Use when: a form",
            "name: pdf\ndescription: >-\n  Use when:\n  a form\nlicense: MIT",
            "description: \"Use when: a form\"",
        ] {
            let found = read(head).unwrap();
            assert_eq!((&*found.name, &*found.description), ("pdf", "Use when: a form"), "{head}");
        }
        assert_eq!(
            (read("name: pdf"), read("description: Deploys\ndisable-model-invocation: true")),
            (None, None)
        );
    }
}
