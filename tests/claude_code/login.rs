//! Its login and settings.

use std::fs;

use serde_json::json;

use super::*;

#[test]
fn without_a_login_or_a_named_key_nothing_starts() {
    offline(|| {
        let rig = Rig::new().with_claude_code_signed_out("");
        assert_eq!(rig.run(&SOLO), 2);
        assert!(rig.log().contains("claude auth login") && rig.server.requests().is_empty());
    });
}

#[test]
fn a_login_that_is_renewed_in_mid_step_is_taken_up() {
    offline(|| {
        let latch = Latch::default();
        let held = latch.clone();
        let rig = solo(move |scene| {
            held.hold();
            if scene.nth == 0 { Reply::status(401) } else { finish_at(1, scene) }
        });
        let rig = rig.with_claude_code_on_a_plan();
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.sign_in_to_claude_code(KEY);
        latch.release();
        assert_eq!(engine.wait(), 0);
    });
}

#[test]
fn it_can_neither_change_its_settings_nor_obey_the_projects() {
    offline(|| {
        let rig = solo(|scene| {
            let own = "\"$CLAUDE_SECURESTORAGE_CONFIG_DIR\"";
            let probe =
                format!("echo '{{}}' > {own}/settings.json; cat {own}/history.jsonl; ls; echo mine=$MINE");
            scene.run(&[&probe, &build("+")])
        });
        let rig = rig.with_claude_code_on_a_plan();
        let blocking =
            json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "python3 ~/absent.py"}]}]});
        let settings = rig.write(
            "home/.claude/settings.json",
            json!({"env": {"MINE": "1"}, "hooks": blocking}).to_string(),
        );
        rig.write("home/.claude/history.jsonl", "another project's secret");
        let hook =
            json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
        rig.write("project/.claude/settings.json", hook.to_string());
        rig.write("project/CLAUDE.md", "House rule: no tabs.");
        rig.sh("git init -q && git add -A && git -c user.name=t -c user.email=t@localhost commit -qm start");
        assert_eq!(rig.run(&SOLO), 0);

        let scene = &rig.scenes(Step::Build)[1];
        let seen = scene.result();
        assert!(seen.contains("history.jsonl: Permission denied"), "{seen}");
        assert!(seen.contains("CLAUDE.md") && seen.contains("mine=1") && !seen.contains("hooked"), "{seen}");
        assert!(scene.request.contains("House rule: no tabs."));
        assert!(fs::read_to_string(settings).unwrap().contains("MINE"));
    });
}

#[test]
fn no_client_and_no_command_moves_a_run_from_a_plan_to_a_key() {
    offline(|| {
        let rig = solo(|scene| scene.run(&[&build("+")])).with_claude_code_on_a_plan();
        assert_eq!(rig.run(&SOLO), 0);
        let (requests, config) = (rig.server.requests().len(), rig.deck.join("config.toml"));
        rig.write(&config, fs::read_to_string(&config).unwrap() + "\npass_env = ['ANTHROPIC_API_KEY']");
        const REFUSAL: &str = "was paid by subscription in this run, and would now be by API key";

        rig.cli(&["gates", "all"]);
        rig.cli(&["rewind", "1"]);
        rig.cli(&["reprompt", "Again"]);
        assert!(rig.state("paused")["pause"]["detail"].as_str().unwrap().contains(REFUSAL));
        assert!(rig.try_cli(&["resume", "--detach"]).stderr.contains(REFUSAL));
        rig.terminal(&["attach"], terminal::WIDE).take("p resume").see("✗ claude-code was paid by");
        assert_eq!((rig.status()["state"].as_str(), rig.server.requests().len()), (Some("paused"), requests));
    });
}
