//! Gathers a project's instructions for agents, from its top down to the working folder, with what they import.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{OptionExt, Result};
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use super::Harness;
use crate::{
    agent::{InstructionFile, Instructions},
    run::{
        Role, Step,
        text::{plain, without_bom},
    },
    workspace::{InputFiles, files_at, inside_repository},
};

const FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];
/// As in Claude Code.
const DEEPEST_IMPORT: usize = 5;
/// How much of one file goes into a system prompt, and of all together.
const FILE_BYTES: usize = 64 << 10;
const ALL_BYTES: usize = 160 << 10;

/// The folders from the top of the repository down to `subfolder`.
pub(super) fn folders_down_to(subfolder: &Path) -> Vec<&Path> {
    let mut folders: Vec<_> = subfolder.ancestors().collect();
    folders.reverse();
    folders
}

/// A path from the top of the repository, as seen from `subfolder`.
pub(super) fn seen_from(subfolder: &Path, path: &Path) -> String {
    let shared =
        subfolder.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)));
    shared.map(|(up, rest)| format!("{}{}", "../".repeat(up), rest.display())).unwrap_or_default()
}

impl Harness {
    /// The evaluator's come from the commit that the run began at, which no agent wrote.
    pub(super) async fn instructions_for(&self, step: &Step) -> Result<Instructions> {
        let (first, subfolder) =
            self.recorder.read(|state| (state.first_commit.clone(), state.setup.project.subfolder.clone()));
        let fixed = step.role() == Role::Evaluator;
        let commit =
            if fixed { first.ok_or_eyre("the run has no first commit")? } else { step.commit.clone() };
        let run_dir = self.recorder.run().path();
        let mut wanted: Vec<_> = folders_down_to(&subfolder)
            .into_iter()
            .flat_map(|folder| FILES.map(|file| folder.join(file)))
            .collect();
        let (mut files, mut seen, mut room) = (Vec::new(), HashSet::new(), ALL_BYTES);
        for _ in 0..=DEEPEST_IMPORT {
            let paths = std::mem::take(&mut wanted);
            for (path, found) in paths.iter().zip(files_at(run_dir, &commit, &paths).await?) {
                let found = found.or_else(|| InputFiles::of(run_dir).read_copied(path)).unwrap_or_default();
                let text = String::from_utf8_lossy(&found);
                let text = plain(without_bom(&text).trim());
                let mut text = self.recorder.secrets().redact(&text).into_owned();
                if text.is_empty() || found.contains(&0) || !seen.insert(text.clone()) {
                    continue;
                }
                wanted.extend(
                    imports(&text)
                        .iter()
                        .filter_map(|import| inside_repository(&path.with_file_name(import))),
                );
                let shown = text.floor_char_boundary(FILE_BYTES.min(room));
                if shown < text.len() {
                    text.truncate(shown);
                    text += if fixed { "\n[cut here]" } else { "\n[cut here; read the file for the rest]" };
                }
                room -= shown;
                files.push(InstructionFile { file: seen_from(&subfolder, path), text });
            }
        }
        Ok(Instructions { fixed, files })
    }
}

/// Each `@path` that is not in code.
fn imports(text: &str) -> Vec<PathBuf> {
    let (mut paths, mut in_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => {
                let named =
                    text.split_whitespace().filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
                paths.extend(named.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']).into()));
            }
            _ => {}
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_a_word_outside_code() {
        let text = "See @docs/my_rules.md, and (@README).\nMail me@example.test about `@types/node`.\n\n```\n@decorator\n```";
        assert_eq!(imports(text), ["docs/my_rules.md", "README"].map(PathBuf::from));
    }
}
