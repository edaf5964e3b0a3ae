//! The shell and the file tools.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::*;

#[test]
fn the_shell_reports_both_streams_and_the_exit_code_without_terminal_codes() {
    let rig = scripted([Reply::bash("echo one; echo two >/dev/stderr; cat; exit 3")
        .and_bash(r"printf '\033[31mred\033[0m\n10%%\r100%%\n\0\377'")
        .and_bash("true")
        .and_bash("yes 'the same warning' | head -n 5000")
        .and_bash(format!("wc -c <<'END'\n{}\nEND", "x".repeat(300_000)))]);
    let results = results_of(&rig);
    let texts: Vec<_> = results.iter().map(|result| result.text.as_str()).collect();
    let repeated = "the same warning\n[that line 5000 times in all]\n";
    assert_eq!(
        texts,
        ["one\ntwo\n[exit code 3]", "red\n100%\n\u{fffd}", "[no output]", repeated, "300001\n"]
    );
    assert!(results[0].failed && !results[1].failed);
}

#[test]
fn long_output_is_cut_and_the_whole_is_in_a_file() {
    let rig = improvised(|scene| {
        let file = scene.result().split_once(" are in ").and_then(|(_, rest)| rest.split(']').next());
        match scene.replies {
            0 => Reply::bash("seq 10000"),
            2 => Reply::bash("seq 200000"),
            1 | 3 => Reply::call("read", json!({"path": file, "offset": 5000, "limit": 2})),
            4 => Reply::bash("head -c 50000000 /dev/zero | tr '\\0' x; echo end").and_bash("yes"),
            _ => Reply::done(),
        }
    });
    let results = results_of(&rig);
    for (at, end) in [(0, "\n10000\n"), (2, "\n200000\n")] {
        assert!(results[at].text.starts_with("1\n2\n") && results[at].text.ends_with(end));
        assert_eq!(results[at + 1].text, "5000\n5001\n");
    }
    assert!(results[4].text.ends_with("xxend\n"));
    assert_has(&results[5].text, "killed after printing 128 MiB");
    assert!(results.iter().all(|result| result.text.len() < 16_300));
}

#[test]
fn a_megabyte_of_progress_bar_leaves_the_lines_around_it() {
    let rig = scripted([Reply::bash(r"echo begun; seq 200000 | tr '\n' '\r'; printf '\nended'")]);
    let text = &results_of(&rig)[0].text;
    assert!(text.starts_with("begun\n") && text.ends_with("ended") && text.len() < 200, "{text}");
}

#[test]
fn a_command_that_never_returns_is_killed_and_what_it_printed_is_kept() {
    let stubborn = "echo begun; trap '' TERM; sleep 1000";
    let rig = scripted([
        Reply::bash(stubborn),
        Reply::call("bash", json!({"command": "sleep 3; echo slow", "timeout": 100})),
    ]);
    let results = results_of(&rig.config("[limits]\ncommand_seconds = 2"));
    assert_has(&results[0].text, "begun\n[killed at its time limit of 2s");
    assert_eq!(results[1].text, "slow\n");
}

#[test]
fn a_background_server_outlives_its_call_and_may_keep_printing() {
    let server = "cd $TMPDIR; mkfifo ask told; (read word <ask; seq 100000 && echo $word back >told) &";
    let rig = scripted([Reply::bash(server), Reply::bash("cd $TMPDIR; echo hello >ask; cat told")]);
    assert_eq!(results_of(&rig)[1].text, "hello back\n");
}

#[test]
fn files_are_written_edited_and_read() {
    let edit = |old: &str, new: &str| json!({"path": "a b/é.txt", "old": old, "new": new});
    let rig =
        scripted([Reply::call("write", json!({"path": "a b/é.txt", "content": "one\r\ntwo\r\ntwo\r\n"}))
            .and_call("edit", edit("two", "2"))
            .and_call("edit", edit("three", "3"))
            .and_call("edit", edit("one\ntwo", "1\n2"))
            .and_call("read", json!({"path": "a b/é.txt"}))]);
    let results = results_of(&rig);
    assert_has(&results[1].text, "more than once");
    assert_has(&results[2].text, "not in the file");
    assert_eq!(results[4].text, "1\n2\ntwo\n");
    assert_eq!(rig.sh("cat 'a b/é.txt'"), "1\r\n2\r\ntwo\r\n");
}

#[test]
fn a_bad_call_is_explained_and_the_work_continues() {
    let read = |path: &str| json!({"path": path});
    let setup = "cd $TMPDIR; mkfifo pipe; printf 'a\\0b' >binary; seq 20000 >long; head -c 5000000 /dev/zero | tr '\\0' x >line
        printf '\\211PNG\\r\\n\\032\\nbroken' >broken.png; cd - >/dev/null; ln -s $TMPDIR t";
    let rig = scripted([Reply::bash(setup)
        .and_call("fly", json!({}))
        .and_call("bash", json!({"cmd": "ls"}))
        .and_raw_call("bash", r#"{"command": "ls"#)
        .and_call("read", read("missing"))
        .and_call("read", read("t/pipe"))
        .and_call("read", read("t/binary"))
        .and_call("read", read("t/broken.png"))
        .and_call("read", json!({"path": "t/long", "offset": 30000}))
        .and_call("read", read("t/long"))
        .and_call("read", read("t/line"))]);
    let expected = [
        "no tool named fly",
        "missing field `command`",
        "not a JSON object",
        "No such file",
        "cannot be read",
        "neither UTF-8 text nor an image",
        "damaged",
        "ends after 20000 lines",
        "\n9821\n[the file continues; read it with offset 9822]",
        "too long to show whole",
    ];
    let results = results_of(&rig);
    assert_eq!(results.len(), expected.len() + 1);
    results[1..].iter().zip(expected).for_each(|(result, wanted)| assert_has(&result.text, wanted));
}

/// The command that saves a picture of 2400x60 as `shot`.
pub fn save_picture() -> String {
    let mut png = Vec::new();
    image::GrayImage::new(2400, 60)
        .write_to(&mut std::io::Cursor::new(&mut png), image::ImageFormat::Png)
        .unwrap();
    format!("echo {} | base64 -d >shot", BASE64_STANDARD.encode(png))
}

#[test]
fn an_image_reaches_the_model_scaled_on_every_wire() {
    for wire in WIRES {
        let rig = scripted([Reply::bash(save_picture()).and_call("read", json!({"path": "shot"}))]);
        assert_eq!(solo(&rig, &["--agent", wire]), 0);
        let result = last(&rig).results.remove(1);
        let seen = image::load_from_memory(&BASE64_STANDARD.decode(&result.images[0]).unwrap()).unwrap();
        assert_eq!((seen.width(), seen.height()), (2000, 50));
        assert_has(&result.text, "scaled from 2400x60, kept as evidence");
    }
}

#[test]
fn a_secret_reaches_neither_the_model_nor_the_disk_even_across_a_cut() {
    let rig = scripted([Reply::bash("for i in $(seq 3000); do printf %s $DEPLOY_TOKEN; done")]);
    let rig = rig.env("DEPLOY_TOKEN", "QQQQ-some-token-ZZZZ").config("pass_env = ['DEPLOY_TOKEN']");
    let text = &results_of(&rig)[0].text;
    assert!(text.contains("[redacted]") && !text.contains("QQ") && !text.contains("ZZ"));
    assert_eq!(rig.sh("grep -rl some-token \"$SPRINTDECK_HOME\" || true"), "");
}

#[test]
fn a_blanked_value_is_not_written_back_over_the_real_one() {
    let write = |path: &str| json!({"path": path, "content": "image: [redacted]:17\n"});
    let rig = scripted([Reply::bash("echo image: postgres:16 >db.yml")
        .and_call("read", json!({"path": "db.yml"}))
        .and_call("write", write("db.yml"))
        .and_call("edit", json!({"path": "db.yml", "old": ":16", "new": ":17"}))
        .and_call("write", write("new.yml"))]);
    let rig = rig.env("DB_PASSWORD", "postgres").config("pass_env = ['DB_PASSWORD']");
    let results = results_of(&rig);
    assert_eq!(results[1].text, "image: [redacted]:16\n");
    assert_has(&results[2].text, "hidden from you, so nothing changed");
    assert_eq!(rig.sh("cat db.yml new.yml"), "image: postgres:17\nimage: [redacted]:17\n");
}

#[test]
fn the_projects_instructions_are_in_the_system_prompt() {
    for (files, wanted) in [("AGENTS.md CLAUDE.md", "Rule of AGENTS.md"), ("CLAUDE.md", "Rule of CLAUDE.md")]
    {
        let rig = scripted([]);
        rig.sh(&format!(
            "git init -q; for f in {files}; do echo Rule of $f >$f; done; git add .; git -c user.name=a -c user.email=a@b commit -qm rules"
        ));
        assert_eq!(solo(&rig, &[]), 0);
        let system = last(&rig).request.body["system"].to_string();
        assert_has(&system, wanted);
        assert_eq!(system.matches("Rule of").count(), files.split(' ').count());
    }
}

#[test]
fn an_agent_that_repeats_itself_is_warned_and_then_paused() {
    let rig = scripted((0..8).map(|_| Reply::bash("seq 20000")));
    assert_eq!(solo(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "repeated `bash seq 20000` 8 times");
    assert_has(&last(&rig).told, "the same thing 4 times");
    assert_eq!(resume(&rig, &[]), 0);

    let rig = scripted((0..12).map(|_| Reply::bash("echo >>count; wc -l <count")));
    assert_eq!(results_of(&rig).len(), 12);
}

#[test]
fn the_config_can_open_a_folder_to_the_agent() {
    let rig = scripted([Reply::bash("cat ~/sdk/version")]).config("[agents.anthropic]\nreadable = ['~/sdk']");
    rig.write("home/sdk/version", "34\n");
    assert_eq!(results_of(&rig)[0].text, "34\n");
}
