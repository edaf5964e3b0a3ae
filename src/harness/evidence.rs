//! What an evaluator really ran, read from its transcript, which it cannot write.

use std::{io, path::Path};

use crate::{
    run::{ItemResult, text::one_line, words::clip},
    store::transcript::{Kind, LineReader, detail_path},
};

/// The tools, of every kind of agent, that only read, write or plan.
const PASSIVE_TOOLS: &[&str] = &[
    "read",
    "write",
    "edit",
    "multiedit",
    "notebookedit",
    "glob",
    "grep",
    "search",
    "delete",
    "move",
    "think",
    "todowrite",
    "toolsearch",
    "skill",
    "task",
    "agent",
];
const SHELL_TOOLS: &[&str] = &["bash", "execute"];
/// Programs and shell words that never run the product.
const PASSIVE_PROGRAMS: &[&str] = &[
    ":", "[", "[[", "cat", "cd", "chmod", "cp", "done", "echo", "esac", "fi", "file", "find", "for", "git",
    "grep", "head", "jq", "ls", "mkdir", "mv", "nl", "printf", "pwd", "rg", "rm", "sed", "sleep", "sort",
    "stat", "tail", "tee", "test", "touch", "tree", "true", "wc",
];
const MOST_COMMANDS_FOR_AN_ITEM: usize = 3;

/// The subject of each tool call that could have used the product.
pub fn commands_run(transcript: &Path) -> io::Result<Vec<String>> {
    let (mut log, mut detail) =
        (LineReader::open(transcript.to_owned())?, LineReader::open(detail_path(transcript))?);
    let mut commands = Vec::new();
    for line in log.lines(0..u64::MAX) {
        let line = line?;
        let Some(call) = line.fold().filter(|_| line.kind == Kind::ToolStarted) else { continue };
        let subject = detail.passages(call.detail)?.pop().map_or(call.subject, |(_, whole)| whole);
        let tool = call.name.to_lowercase();
        if if SHELL_TOOLS.contains(&&*tool) {
            runs_a_program(&subject)
        } else {
            !PASSIVE_TOOLS.contains(&&*tool)
        } {
            commands.push(subject);
        }
    }
    Ok(commands)
}

/// The commands that name an item, or that its evidence quotes.
pub fn commands_behind(item: &ItemResult, commands: &[String]) -> Vec<String> {
    let quoted: Vec<_> =
        item.evidence.split('`').skip(1).step_by(2).filter(|quote| quote.len() > 5).collect();
    let bears_on_it = |command: &&String| {
        let mut words = command.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
        words.any(|word| *word == *item.id) || quoted.iter().any(|quote| command.contains(quote))
    };
    // The command that writes the verdict names every item.
    let behind = commands.iter().filter(|command| !command.contains("verdict.json")).filter(bears_on_it);
    behind.take(MOST_COMMANDS_FOR_AN_ITEM).map(|command| clip(&one_line(command), 200)).collect()
}

/// Errs towards yes: anything that is not plainly reading or writing files counts.
fn runs_a_program(script: &str) -> bool {
    let is_passive = |command: &str| {
        let is_prefix = |word: &&str| {
            ["if", "then", "else", "elif", "do", "while", "!"].contains(word) || word.contains('=')
        };
        command
            .split_whitespace()
            .find(|word| !is_prefix(word))
            .is_none_or(|word| PASSIVE_PROGRAMS.contains(&word) || word.starts_with(['>', '#']))
    };
    let unwrapped = shlex::split(script).and_then(|words| match words.as_slice() {
        [shell, flags, inner] if shell.ends_with("sh") && flags.ends_with('c') => Some(inner.clone()),
        _ => None,
    });
    let code = without_quoted_text(&without_here_documents(unwrapped.as_deref().unwrap_or(script)));
    !code.replace(">&", ">").split([';', '&', '|', '\n', '(', '{', '}', '`']).all(is_passive)
}

fn without_here_documents(script: &str) -> String {
    let mut end = None;
    let is_code = |line: &&str| match end.take() {
        Some(word) => {
            end = (line.trim() != word).then_some(word);
            false
        }
        None => {
            let opened = line
                .split_once("<<")
                .and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next());
            end = opened
                .filter(|word| !word.starts_with('<'))
                .map(|word| word.trim_matches(['\'', '"', ';']).to_owned());
            true
        }
    };
    script.lines().filter(is_code).collect::<Vec<_>>().join("\n")
}

/// Each quotation becomes one letter, but for one that holds a command.
fn without_quoted_text(script: &str) -> String {
    let quotation = regex::Regex::new(r#"\\.|'[^']*'|"(?:\\.|[^"\\])*""#).expect("the pattern is valid");
    let shorten = |found: &regex::Captures| {
        let text = &found[0];
        if text.starts_with('"') && text.contains("$(") { text.to_owned() } else { "x".to_owned() }
    };
    quotation.replace_all(script, shorten).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_code_and_writing_a_verdict_runs_nothing() {
        for script in [
            "cat add.sh; ls -la && git log --oneline | head -3",
            r#"printf %s '{"evidence": "I ran it; sh add.sh"}' > .sprintdeck/out/verdict.json"#,
            "cat > .sprintdeck/out/verdict.json <<'EOF'\n{\n npm test\n}\nEOF",
            "if grep -q tabs style; then echo 'it'\\''s; fine' > out 2>&1; fi",
            "/bin/bash -lc 'sed -n 1,40p add.sh'",
        ] {
            assert!(!runs_a_program(script), "{script}");
        }
    }

    #[test]
    fn any_other_program_counts_wherever_it_stands() {
        for script in [
            "./moon 2024-04-08",
            r#"if [ "$(sh add.sh 2 3)" = 5 ]; then echo ok; fi"#,
            "cat > t.py <<EOF\nprint(1)\nEOF\npython3 t.py",
            "cd web && PORT=1 curl -s localhost | head",
            "/bin/bash -lc 'npm test'",
            "\"./my tool\" --help",
        ] {
            assert!(runs_a_program(script), "{script}");
        }
    }

    #[test]
    fn an_item_is_linked_to_the_commands_that_name_it_or_that_it_quotes() {
        let item = ItemResult {
            partial: false,
            id: "C1".into(),
            passed: true,
            evidence: "`sh add.sh 2 3` gave `5`".into(),
            check: None,
        };
        let commands =
            ["sh add.sh 2 3 | od", "sh add.sh 5 # C12", "sh add.sh # C1", "run; echo C1 > verdict.json"];
        assert_eq!(commands_behind(&item, &commands.map(String::from)), [commands[0], commands[2]]);
    }
}
