//! The user's login survives whatever a run does. Codex is the real one, with single-use refresh tokens.

use std::{fs, io::Write, process::Stdio};

use crate::acp::{SOLO, after};
use crate::support::{
    codex_login::{TokenServer, expired_token},
    *,
};

#[test]
fn doctor_saves_the_login_that_it_renews() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = Rig::new().with_codex().signed_in_to_codex(&tokens, &expired_token());
        // Without a browser, that check fails at once instead of waiting for npm.
        let config = fs::read_to_string(rig.deck.join("config.toml")).unwrap();
        let rig = rig.config(&format!("browser = '/nowhere/chrome'\n{config}"));
        let report = rig.try_cli(&["doctor"]).stdout;
        assert!(tokens.accepts_login_of(&rig), "{report}");
        assert_eq!(tokens.renewals(), 1);
        assert!(report.lines().any(|line| line.split_whitespace().take(2).eq(["ok", "codex"])), "{report}");
    });
}

#[test]
fn two_runs_at_once_share_one_renewal() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = Rig::new().with_codex().signed_in_to_codex(&tokens, &expired_token());
        let other = rig.root.join("other");
        let engines =
            [rig.start(&SOLO), rig.start(&[&SOLO[..], &["--dir", other.to_str().unwrap()]].concat())];
        assert_eq!(engines.map(|engine| engine.wait()), [0, 0]);
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!(tokens.renewals(), 1);
    });
}

#[test]
fn a_login_that_expires_in_mid_turn_is_renewed_once_for_all_lanes() {
    offline(|| {
        let (tokens, latch) = (TokenServer::start(), Latch::default());
        let rig = Rig::with(parts::refusing_two_lanes(&latch)).with_codex().signed_in_to_codex(&tokens, KEY);
        let engine = rig.start(&["--agent", "codex"]);
        latch.reached();
        let file = rig.home.join(".codex/auth.json");
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(KEY, &expired_token())).unwrap();
        latch.release();
        assert_eq!(engine.wait(), 0);
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!((tokens.renewals(), &*parts::delivered_parts(&rig)), (1, "123"));
    });
}

#[test]
fn a_token_that_is_refused_before_it_expires_is_renewed() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = Rig::new().with_codex().signed_in_to_codex(&tokens, "revoked");
        assert_eq!(rig.run(&SOLO), 0);
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!(tokens.renewals(), 1);
    });
}

#[test]
fn a_login_that_is_refused_again_after_a_renewal_pauses_the_run() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = Rig::with(Cast::new().on(Step::Build, |_: &Scene| Reply::status(401)));
        let rig = rig.with_codex().signed_in_to_codex(&tokens, KEY);
        assert_eq!(rig.run(&SOLO), 4);
        assert!(rig.log().contains("Paused (account)"));
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!(tokens.renewals(), 1);
    });
}

#[test]
fn a_renewal_is_saved_when_the_engine_is_killed_in_the_middle_of_it() {
    offline(|| {
        let (tokens, latch) = (TokenServer::start(), Latch::default());
        tokens.hold(&latch);
        let rig = Rig::new().with_codex().signed_in_to_codex(&tokens, &expired_token());
        let engine = rig.start(&SOLO);
        latch.reached();
        engine.kill();
        latch.release();
        wait_until("the new refresh token to be saved", || tokens.accepts_login_of(&rig));
        assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!(tokens.renewals(), 1);
    });
}

#[test]
fn a_renewal_by_the_users_own_codex_is_picked_up() {
    offline(|| {
        let tokens = TokenServer::start();
        let rig = Rig::new().with_codex().signed_in_to_codex(&tokens, "revoked");
        // Holds the agent's start, at which point it has its copy of the login.
        let (started, go) = (rig.write("bin/signals/started", ""), rig.bin.join("signals/go"));
        let wait = format!(
            "echo yes > {started:?}; until [ -e {go:?} ]; do sleep 0.05; done; exec codex-acp \"$@\""
        );
        let config = format!(
            "[agents.codex]\ncommand = 'sh'\nargs = ['-c', {wait:?}, 'sh']\nreadable = [{:?}]\nwritable = [{:?}]\n\
             pass_env = ['CODEX_REFRESH_TOKEN_URL_OVERRIDE']",
            tools::folder(),
            started.parent().unwrap(),
        );
        let rig = rig.config(&config);
        let engine = rig.start(&SOLO);
        wait_until("the agent's start", || fs::read(&started).unwrap().starts_with(b"yes"));

        let mut own = rig.command("codex-acp", &["cli", "app-server"]);
        let mut own = own.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let requests = r#"{"id":1,"method":"initialize","params":{"clientInfo":{"name":"user","version":"1"}}}
            {"id":2,"method":"account/read","params":{"refreshToken":true}}"#;
        writeln!(own.stdin.as_ref().unwrap(), "{requests}").unwrap();
        wait_until("the user's renewal", || tokens.renewals() == 1 && tokens.accepts_login_of(&rig));
        own.wait().unwrap();

        rig.write(&go, "");
        assert_eq!(engine.wait(), 0);
        assert!(tokens.accepts_login_of(&rig));
        assert_eq!(tokens.renewals(), 1);
    });
}

#[test]
fn an_agents_commands_cannot_read_the_refresh_token_or_change_the_users_files() {
    offline(|| {
        let tokens = TokenServer::start();
        let command = format!(
            "real=${{PATH%%/bin:*}}/home/.codex; \
                       cat ~/.codex/auth.json $real/auth.json | sed s/{KEY}// > seen; \
                       for file in ~/.codex/auth.json $real/auth.json $real/config.toml $real/new; \
                       do echo broken > $file; done"
        );
        let rig = after(move || Reply::bash(&command)).signed_in_to_codex(&tokens, KEY);
        let files = || {
            ["auth.json", "config.toml", "new"].map(|name| fs::read(rig.home.join(".codex").join(name)).ok())
        };
        let before = files();
        let code = rig.run(&SOLO);
        assert!(files() == before, "the agent changed the user's files");
        assert_eq!(code, 0);
        let seen = rig.sh("cat seen");
        assert!(seen.contains("access_token") && !seen.contains("single-use"), "{seen}");
    });
}

#[test]
fn gemini_gets_a_copy_of_its_login_even_without_a_sandbox() {
    let script = "cat ~/.gemini/oauth_creds.json >&2; echo broken > ~/.gemini/oauth_creds.json";
    let rig = Rig::new().config(&format!("[agents.gemini]\ncommand = 'sh'\nargs = ['-c', {script:?}]"));
    let login = rig.write("home/.gemini/oauth_creds.json", r#"{"access_token":"the original"}"#);
    assert_eq!(rig.run(&["--agent", "gemini", "--mode", "solo", "--no-sandbox"]), 4);
    assert!(fs::read_to_string(login).unwrap().contains("the original"));
    assert!(rig.log().contains(r#"It ended: {"access_token":"the original"}"#));
}
