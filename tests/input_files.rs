//! Config, criteria, prompt and theme files as people save them, and as they get them wrong.

use std::fs;

use crate::support::*;

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// `run` must refuse with this text, having made no run and no request.
#[track_caller]
fn refused(rig: &Rig, flags: &[&str], wanted: &[&str]) {
    let output = rig.try_cli(&rig.run_args(&[&["--headless"], flags].concat()));
    assert_eq!(output.code, 2, "{output:?}");
    assert!(wanted.iter().all(|text| output.stderr.contains(text)), "no {wanted:?} in {}", output.stderr);
    assert!(rig.server.requests().is_empty() && rig.status().is_null());
}

#[test]
fn criteria_read_the_same_however_they_were_saved() {
    let rig = Rig::new();
    let clean =
        CRITERIA.replace("\"Every sum is right.\"", "\"\"\"\nすべての和が正しい。\nكل جمع صحيح\"\"\"");
    let read = |text: &str| {
        rig.write("criteria.toml", text);
        rig.cli(&["criteria", "show", "criteria.toml", "--json"])
    };
    let wanted = read(&clean);
    assert!(wanted.contains(r"すべての和が正しい。\nكل جمع صحيح"), "{wanted}");
    for saved in [
        as_windows_saves(&clean),
        clean.replace('\n', "\r"),
        clean.replace("= 7", "= 7.0").replace("= 3", "= 3.0"),
        clean.trim().to_owned(),
    ] {
        assert_eq!(read(&saved), wanted);
    }
}

#[test]
fn a_run_takes_files_saved_on_windows() {
    let rig = Rig::with(Cast::flawless()).config(&as_windows_saves("budget = 7.50\ntheme = 'mine'\n"));
    rig.write("criteria.toml", as_windows_saves(CRITERIA));
    rig.write("deck/themes/mine.toml", as_windows_saves("[palette]\nsky = '#0000ff'\n"));
    let plan = rig.cli(&["assets", "show", "prompts/plan"]);
    rig.write(
        "deck/prompts/plan.md",
        as_windows_saves(&format!("Think small.\nThen smaller.\n{{% include 'house.md' %}}\n{plan}")),
    );
    rig.write("deck/prompts/house.md", as_windows_saves("Écris en français.\n"));
    rig.cli(&["config"]);
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.status()["budget_usd"], "7.5");
    let told = &rig.visits(Step::Plan)[0].told;
    assert!(told.contains("Think small.\nThen smaller.\nÉcris en français.\n"), "{told}");
    assert!(!told.contains(['\r', '\u{feff}']));
}

#[test]
fn bad_criteria_are_named_with_their_line_before_anything_is_spent() {
    let rig = Rig::new();
    let example = |keys: &str| format!("{CRITERIA}[[example]]\n{keys}\nsaw = 'a'\nwhy = 'b'\n");
    for (text, line, cause) in [
        (CRITERIA.replace("threshold = 6", "treshold = 6"), 14, "unknown key `treshold`"),
        (CRITERIA.replace("\"craft\"", "\"functionality\""), 11, "duplicate id \"functionality\""),
        (CRITERIA.replace("= 7", "= 70"), 7, "70 is out of range"),
        (CRITERIA.replace("= 7", "= nan"), 7, "out of range"),
        (CRITERIA.replace("= 7", "= \"7\""), 7, "expected a number"),
        (CRITERIA.replace("weight = 3", "weight = 0"), 6, "a weight is above 0"),
        (CRITERIA.replace("weight = 1\n", ""), 10, "missing key `weight`"),
        (CRITERIA.replace("\"Craft\"", "“Craft”"), 12, "quote"),
        (CRITERIA.replace("= 7", "=\u{a0}7"), 7, "no-break space"),
        (CRITERIA.replace("The script is tidy.", " "), 15, "cannot be empty"),
        (example("criterion = 'carft'"), 17, "no criterion has that id"),
        (example("score = 3"), 17, "needs the `criterion`"),
        ("name = 'Empty'\n".to_owned(), 1, "there are no criteria"),
    ] {
        rig.write("criteria.toml", as_windows_saves(&text));
        refused(&rig, &[], &[&format!("criteria.toml:{line}: "), cause]);
    }
    refused(
        &rig,
        &["--criteria", "fulstack"],
        &["\"fulstack\"", "frontend, fullstack, game, software, terminal"],
    );
}

#[test]
fn a_bad_config_is_named_with_its_line() {
    let rig = Rig::new();
    for (text, line, cause) in [
        ("\nbugdet = 5", 2, "unknown key `bugdet`"),
        ("budget = -5", 1, "not between 0"),
        ("mode = 'sprint'", 1, "unknown value `sprint`"),
        ("[gates]\nplan = 'soon'", 2, "not a gate policy"),
        ("[limits]\n\nmax_rounds = 0", 3, "1 or more"),
        ("[evaluator]\nagent = 'codx'", 2, "there is no agent \"codx\""),
        ("[planner]\n\nmcp = ['db']", 3, "no [mcp.db] table"),
        ("\n[agents.mine]\nkind = 'acp'", 2, "needs a `command`"),
        ("[agents.codex]\nwritable = ['cache']", 2, "must start with /"),
        ("[notify]\nwebhook = 'localhost:80'", 2, "http://"),
        ("[models.x]\nprice = { input = 1, output = 2 }", 2, "cache_read"),
    ] {
        rig.write("deck/config.toml", text);
        refused(&rig, &[], &[&format!("config.toml:{line}: "), cause]);
    }
    rig.write("deck/config.toml", "[agents.anthropic]\nkey_env = 'sk-ant-pasted-by-mistake'");
    let complaint = rig.try_cli(&["config"]).stderr;
    assert!(complaint.contains("config.toml:2: ") && !complaint.contains("pasted"), "{complaint}");
}

#[test]
fn a_bad_prompt_or_theme_is_named_with_its_line() {
    for (file, text, wanted) in [
        ("prompts/grade.md", "Grade it.\n\n{% if %}", "grade.md:3: syntax error"),
        ("prompts/grade.md", "The critera:\n{{ critera }}", "grade.md:2: unknown variable `critera`"),
        ("prompts/grade.md", "Grade it.\n{% include 'absent.md' %}", "grade.md:2: "),
        ("prompts/garde.md", "Grade it.", "garde.md:1: no prompt has this name"),
        ("prompts/grade.md", "\n", "grade.md:1: this prompt is empty"),
    ] {
        let rig = Rig::new();
        rig.write(format!("deck/{file}"), text);
        refused(&rig, &[], &[wanted]);
    }
    let rig = Rig::new();
    rig.write("deck/themes/dark.toml", "[styles]\n\npass = 'gren'");
    assert!(rig.try_cli(&["config"]).stderr.contains("dark.toml:3: "));
}

#[test]
fn other_encodings_and_huge_files_are_refused() {
    let rig = Rig::new();
    rig.write("criteria.toml", b"name = 'x'\n# caf\xe9\n");
    refused(&rig, &[], &["criteria.toml:2: this is not UTF-8"]);
    rig.write("criteria.toml", "\u{feff}name".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    refused(&rig, &[], &["criteria.toml:1: this is not UTF-8"]);
    fs::File::create(&rig.criteria).unwrap().set_len(1 << 33).unwrap();
    refused(&rig, &[], &["larger than the limit of 1024 KiB"]);
}

#[test]
fn config_that_comes_with_a_project_is_not_read() {
    let rig = Rig::with(Cast::flawless());
    let marker = rig.root.join("ran");
    let planted = format!("budget = 999\n[notify]\ncommand = 'touch {}'\n", marker.display());
    for name in ["config.toml", "sprintdeck.toml", ".sprintdeck.toml", ".config/sprintdeck/config.toml"] {
        rig.write(format!("project/{name}"), &planted);
    }
    rig.write("project/prompts/plan.md", "PLANTED");
    rig.sh("git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start");
    Output::of(rig.command(BINARY, &rig.run_args(&["--headless"])).current_dir(&rig.project)).ok();
    assert_eq!(rig.status()["budget_usd"], "50");
    assert!(!marker.exists() && !rig.visits(Step::Plan)[0].told.contains("PLANTED"));
}

#[test]
fn copies_of_the_built_in_files_are_valid_and_never_overwritten_unasked() {
    let rig = Rig::new();
    rig.cli(&["assets", "copy", "prompts", "criteria", "themes/"]);
    rig.cli(&["config", "init"]);
    rig.cli(&["config"]);
    assert!(!rig.cli(&["assets"]).contains("built-in"));
    let mine = rig.write("deck/criteria/software.toml", CRITERIA);
    assert!(rig.cli(&["criteria", "show", "software"]).starts_with("Calculator"));
    assert_eq!(rig.try_cli(&["assets", "copy", "criteria"]).code, 2);
    assert_eq!(fs::read_to_string(&mine).unwrap(), CRITERIA);
    rig.cli(&["assets", "copy", "criteria/software.toml", "--force"]);
    assert_eq!(fs::read_to_string(&mine).unwrap(), rig.cli(&["assets", "show", "criteria/software"]));
}

#[test]
fn every_line_of_the_starter_config_is_valid() {
    let rig = Rig::new();
    let sample = rig.cli(&["config", "sample"]);
    let live: Vec<_> = sample.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
    assert!(live.contains(&"[agents.local]"));
    rig.write("deck/config.toml", live.join("\n"));
    rig.cli(&["config"]);
}

#[test]
fn bash_completes_a_command() {
    let rig = Rig::new();
    rig.write("complete.bash", rig.cli(&["completions", "bash"]));
    let script = r#". ./complete.bash; COMP_WORDS=(sprintdeck cali); COMP_CWORD=1; _sprintdeck sprintdeck cali sprintdeck; echo "$COMPREPLY""#;
    assert_eq!(Output::of(&mut rig.command("bash", &["-c", script])).ok(), "calibrate\n");
}
