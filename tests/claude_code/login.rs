//! Its login and settings.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::claude_login::TokenServer;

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
fn runs_and_doctor_at_once_share_one_renewal_of_an_expired_login() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = tokens.sign_in(Rig::new(), "expired", 1);
        let engines = [rig.start(&SOLO), rig.start(&[&SOLO[..], &["--dir", "other"]].concat())];
        assert!(rig.try_cli(&["doctor"]).stdout.contains("ok    claude-code"));
        assert_eq!(engines.map(|engine| engine.wait()), [0, 0]);
        tokens.assert_renewed_once(&rig);
    });
}

#[test]
fn a_login_is_renewed_through_a_proxy_that_only_its_settings_name() {
    offline(|| {
        let tokens = TokenServer::start();
        let mut rig = tokens.sign_in(Rig::new(), "expired", 1);
        let settings = json!({"env": rig.take_proxy_variables()});
        rig.write("home/.claude/settings.json", settings.to_string());
        assert_eq!(rig.run(&SOLO), 0);
        tokens.assert_renewed_once(&rig);
    });
}

#[test]
fn a_login_that_expires_in_mid_turn_is_renewed_once_for_all_lanes() {
    offline(|| {
        let (tokens, latch) = (TokenServer::start(), Latch::default());
        let cast = parts::refusing_two_lanes(&latch);
        let rig = tokens.sign_in(Rig::with(cast), KEY, i64::from(u32::MAX) * 1000);
        let engine = rig.start(&["--agent", "claude-code"]);
        latch.reached();
        TokenServer::write_login(&rig, "expired", 1);
        latch.release();
        assert_eq!(engine.wait(), 0);
        assert_eq!(parts::delivered_parts(&rig), "123");
        tokens.assert_renewed_once(&rig);
    });
}

#[test]
fn a_token_that_is_refused_before_it_expires_is_renewed() {
    offline(|| {
        let tokens = TokenServer::start();
        tokens.revoke();
        let rig = tokens.sign_in(Rig::new(), "revoked", i64::from(u32::MAX) * 1000);
        // With that setting it does not ask for a plan's usage, and so never learns of the refusal.
        let config = fs::read_to_string(rig.deck.join("config.toml")).unwrap();
        let rig = rig.config(&config.replace("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1', ", ""));
        assert_eq!(rig.run(&SOLO), 0);
        tokens.assert_renewed_once(&rig);
        assert_eq!(rig.status()["refused_hosts"], json!([]));
    });
}

#[test]
fn a_claude_code_that_is_too_old_is_named_and_never_meets_the_login() {
    let rig = Rig::new().config("[agents.claude-code]\ncommand = 'old'");
    let old = rig.write("bin/old", "#!/bin/sh\necho \"$@\" >> ~/calls; echo '2.1.277 (Claude Code)'");
    rig.sh(&format!("chmod +x {}", old.display()));
    assert_eq!(rig.run(&SOLO), 2);
    assert!(rig.log().contains("is version 2.1.277, and sprintdeck needs 2.1.358"), "{}", rig.log());
    assert_eq!(fs::read_to_string(rig.home.join("calls")).unwrap(), "--version\n");
}

#[test]
fn it_can_neither_change_its_settings_nor_obey_the_projects() {
    offline(|| {
        let rig = solo(|scene| {
            let own = "$USERS";
            let probe =
                format!("echo '{{}}' > {own}/settings.json; cat {own}/history.jsonl; ls; echo mine=$MINE");
            scene.run(&[&probe, &build("+")])
        });
        let rig = rig.with_claude_code_on_a_plan();
        let blocking =
            json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "python3 ~/absent.py"}]}]});
        let settings = rig.write(
            "home/.claude/settings.json",
            json!({"env": {"MINE": "1", "USERS": rig.home.join(".claude")}, "hooks": blocking}).to_string(),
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
        assert!(seen.contains("history.jsonl: No such file"), "{seen}");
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

#[test]
fn asking_who_pays_holds_up_no_other_command_and_billed_dollars_stay_billed() {
    offline(|| {
        let rig = Rig::new().with_claude_code_on_a_plan();
        let (real, program) = (tools::pinned("claude"), rig.bin.join("claude"));
        fs::remove_file(&program).unwrap();
        let (asked, gate) = (rig.deck.join("asked"), rig.deck.join("gate"));
        let [real, asked_path, gate] = [&real, &asked, &gate].map(|path| path.display().to_string());
        let slow_for_engine = format!(
            "#!/bin/sh\nif ps -o args= -p $PPID | grep -q headless && mkdir '{asked_path}'; then cat '{gate}'; fi\n\
             exec '{real}' \"$@\""
        );
        rig.write(&program, slow_for_engine);
        rig.sh(&format!("chmod +x '{}'; mkfifo '{gate}'", program.display()));
        let _engine = rig.start_to_verdict(&[]);

        let roles = ["planner", "generator", "evaluator"].map(|role| format!("{role}=claude-code"));
        let cast = rig.spawn(&["cast", &roles[0], &roles[1], &roles[2]]);
        wait_until("the engine's question", || asked.exists());
        assert_says(&rig.cli(&["steer", "Hurry"]), "Queued");
        rig.sh(&format!(": > '{gate}'"));
        assert_eq!(cast.wait(), 0);

        let status = rig.status();
        assert!(status["generator"].as_str().unwrap().contains("claude-code") && rig.cost() > 0.into());
        assert_eq!(status["notional"], false);
    });
}
