//! The manual and `--help` agree with the binary.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each piece of code with its language, which is `inline` for a span.
fn code_in(markdown: &str) -> Vec<(String, String)> {
    let mut events = pulldown_cmark::TextMergeStream::new(Parser::new(markdown));
    let mut code = Vec::new();
    while let Some(event) = events.next() {
        match event {
            Event::Code(span) => code.push(("inline".to_owned(), span.replace("\\|", "|"))),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                if let Some(Event::Text(text)) = events.next() {
                    code.push((language.to_string(), text.to_string()));
                }
            }
            _ => {}
        }
    }
    code
}

/// The arguments of each call of sprintdeck in some shell.
fn calls_in(shell: &str) -> Vec<Vec<String>> {
    let call = |line: &str| {
        let words = shlex::split(line).unwrap_or_default();
        let by_cargo = words.starts_with(&["cargo".into(), "run".into()]) && !line.contains("--example");
        let start = words.iter().position(|word| word == if by_cargo { "--" } else { "sprintdeck" })?;
        let is_called =
            start == 0 || by_cargo || words[0] == "ssh" || words[0] == "$" || words[0].contains('=');
        let ends = |word: &String| {
            word.starts_with(['|', '>', '<', '&', ';', '[', '…']) || word == "..." || word == "--"
        };
        is_called.then(|| words[start + 1..].iter().take_while(|word| !ends(word)).cloned().collect())
    };
    shell.replace("\\\n", " ").lines().filter_map(call).collect()
}

/// With `--help` last, every argument before it is parsed and nothing is done.
fn complaint(rig: &Rig, call: &[String]) -> Option<String> {
    let output = rig.try_cli(&call.iter().map(String::as_str).chain(["--help"]).collect::<Vec<_>>());
    let placeholder = |word: &String| {
        word.chars().all(|c| c.is_ascii_uppercase()) && output.stderr.contains(&format!("value '{word}'"))
    };
    (output.code != 0 && !call.iter().any(placeholder))
        .then(|| format!("sprintdeck {}\n{}", call.join(" "), output.stderr))
}

#[track_caller]
fn assert_all_parse(rig: &Rig, calls: &BTreeSet<Vec<String>>) {
    assert!(calls.len() > 10, "only {} commands were found", calls.len());
    let complaints: Vec<_> = calls.iter().filter_map(|call| complaint(rig, call)).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn every_command_in_the_manual_parses() {
    let rig = Rig::new();
    for wrong in ["sprintdeck run --bugdet 5", "sprintdeck run --mode sprint", "cargo run -- dmeo"] {
        assert!(complaint(&rig, &calls_in(wrong)[0]).is_some(), "{wrong} would have got through");
    }
    let code = pages().into_iter().flat_map(|(_, page)| code_in(&page));
    let shell =
        code.filter(|(language, _)| matches!(language.as_str(), "sh" | "bash" | "console" | "inline"));
    assert_all_parse(&rig, &shell.flat_map(|(_, text)| calls_in(&text)).collect());
}

#[test]
fn every_example_in_the_help_parses() {
    let rig = Rig::new();
    let top = rig.cli(&["--help"]);
    let listed = top.lines().skip_while(|line| *line != "Everyday:").take_while(|line| *line != "Options:");
    let verbs =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next().filter(|verb| !verb.is_empty()));
    let helps: Vec<_> = verbs.map(|verb| rig.cli(&["help", verb])).chain([top.clone()]).collect();
    let examples = helps
        .iter()
        .flat_map(|help| help.lines())
        .filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    assert_all_parse(&rig, &examples.flat_map(calls_in).collect());
}

#[test]
fn every_sample_file_in_the_manual_loads() {
    let mut kinds = BTreeSet::new();
    for (path, page) in pages() {
        for (_, sample) in code_in(&page).into_iter().filter(|(language, _)| language == "toml") {
            let file = match &sample {
                text if text.contains("[[criterion]]") => "criteria/sample.toml",
                text if text.contains("[palette]") || text.contains("[styles]") => "themes/sample.toml",
                _ => "config.toml",
            };
            let rig = Rig::new();
            rig.write(rig.deck.join(file), &sample);
            let checked = rig.try_cli(&["config"]);
            assert_eq!(checked.code, 0, "in {}:\n{sample}\n{}", path.display(), checked.stderr);
            kinds.insert(file);
        }
    }
    assert_eq!(kinds.len(), 3);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !path.with_file_name(dest_url.split('#').next().unwrap()).exists()
            {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
