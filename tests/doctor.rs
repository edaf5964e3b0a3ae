//! `doctor` on a machine that is in order, and on one that is not.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::*;

/// Makes the check of the browser fail at once, where it is not what is tested.
const NO_BROWSER: &str = "browser = '/nowhere/chrome'";

#[track_caller]
fn assert_entry(report: &str, mark: &str, subject: &str, detail: &str) {
    // An entry continues on indented lines, such as its hint.
    let entries = report.replace("\n ", " ");
    let fits = |line: &str| line.split_whitespace().take(2).eq([mark, subject]) && line.contains(detail);
    assert!(entries.lines().any(fits), "no `{mark} {subject} … {detail}` in:\n{report}");
}

#[test]
fn it_checks_every_part_and_spends_nothing() {
    offline(|| {
        let server =
            "[mcp.pages]\ncommand = 'npx'\nargs = ['--yes', 'playwright', 'mcp']\n[planner]\nmcp = ['pages']";
        let rig = Rig::new().config(&format!("agent = 'anthropic'\n{server}"));
        let rig = rig.with_claude_code_on_a_plan().with_codex().with_playwright();
        let report = rig.cli(&["doctor"]);
        assert_entry(&report, "ok", "git", "git version");
        assert_entry(&report, "ok", "sandbox", "Landlock");
        assert_entry(&report, "ok", "anthropic", "API key");
        assert_entry(&report, "ok", "claude-code", "subscription");
        assert_entry(&report, "ok", "codex", "time limit");
        assert_entry(&report, "ok", "mcp", "tools for the planner");
        assert_entry(&report, "ok", "browser", "chromium loaded a page");
        assert!(rig.server.requests().is_empty());
    });
}

#[test]
fn it_says_how_to_fix_each_failure() {
    offline(|| {
        let config = "agent = 'anthropic'\nbrowser = '/nowhere/chrome'\n[evaluator]\nagent = 'gemini'\n\
                      [agents.mute]\nkind = 'acp'\ncommand = 'sh'\nargs = ['-c', 'echo Node is too old >&2']";
        let rig =
            Rig::new().config(config).with_claude_code_signed_out("").env("ANTHROPIC_API_KEY", "a-wrong-key");
        let Output { code, stdout: report, .. } = rig.try_cli(&["doctor"]);
        assert_eq!(code, 1);
        assert_entry(&report, "FAIL", "anthropic", "ANTHROPIC_API_KEY");
        assert_entry(&report, "FAIL", "claude-code", "claude auth login");
        assert_entry(&report, "FAIL", "gemini", "npm install -g @google/gemini-cli");
        assert_entry(&report, "FAIL", "mute", "Node is too old");
        assert_entry(&report, "FAIL", "browser", "apt install chromium");
    });
}

#[test]
fn it_names_what_a_bare_machine_lacks() {
    let rig = Rig::new().config("budgte = 5").without_env("ANTHROPIC_API_KEY").without_env("OPENAI_API_KEY");
    let bare = rig.bin.join("nothing").display().to_string();
    let Output { code, stdout: report, .. } = rig.env("PATH", bare).try_cli(&["doctor"]);
    assert_eq!(code, 1);
    assert_entry(&report, "FAIL", "config", "config.toml:1");
    assert_entry(&report, "FAIL", "git", "hint: Install it (on Debian: `sudo apt install git`)");
    assert_entry(&report, "--", "anthropic", "ANTHROPIC_API_KEY");
    assert_entry(&report, "FAIL", "agents", "sprintdeck demo");
}

fn report_with(rig: Rig, config: &str, flags: &[&str]) -> (Rig, String) {
    let rig = rig.config(&format!("{NO_BROWSER}\n{config}"));
    let report = rig.try_cli(&[&["doctor"], flags].concat()).stdout;
    (rig, report)
}

#[test]
fn a_key_with_no_workspace_fails_until_the_header_is_set() {
    let rig = Rig::new();
    rig.server.require_workspace();
    let (rig, report) = report_with(rig, "", &[]);
    assert_entry(
        &report,
        "FAIL",
        "anthropic",
        "hint: Set ANTHROPIC_CUSTOM_HEADERS to `anthropic-workspace-id: ID`",
    );
    let (_, report) = report_with(rig.env("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: w1"), "", &[]);
    assert_entry(&report, "ok", "anthropic", "claude-opus-5-6");
}

#[test]
fn every_model_that_a_run_would_ask_is_checked_for_free() {
    let config = "model = 'claude-opus-9'\nfallback = 'openai:gpt-9'\n\
                  [planner]\nmodel = 'claude-sonnet-5-6-unpriced'\n[evaluator]\nagent = 'openai'";
    let (rig, report) = report_with(Rig::new(), config, &[]);
    assert_entry(&report, "FAIL", "anthropic", "claude-opus-9 is not served (HTTP 404");
    assert_entry(&report, "FAIL", "anthropic", "the price of claude-sonnet-5-6-unpriced is unknown");
    assert_entry(&report, "FAIL", "openai", "gpt-9 is not served");
    assert_entry(&report, "ok", "openai", "gpt-6.2-sol; paid by: API key; only --live proves");
    assert!(rig.server.requests().is_empty());
}

#[test]
fn the_agent_that_a_run_would_take_must_have_credit_even_if_another_works() {
    for refusal in [Reply::status(402), Reply::status(400).message("Your credit balance is too low")] {
        let rig = Rig::new();
        rig.server.refuse_account(refusal);
        let (_, report) = report_with(rig, "", &[]);
        assert_entry(&report, "FAIL", "anthropic", "its credit and spend limit");
    }
}

#[test]
fn a_base_url_that_lacks_its_path_fails() {
    let rig = Rig::new();
    let url = rig.server.url.clone();
    let (_, report) = report_with(rig.env("OPENAI_BASE_URL", url), "agent = 'openai'", &[]);
    assert_entry(&report, "FAIL", "openai", "hint: Check the network and the base URL");
}

/// Reads the image that the task names, and hands over what `say` makes of its stripes.
fn looking(say: fn(Vec<&str>) -> String) -> Rig {
    Rig::with(Cast::new().on(Step::Build, move |scene| match scene.replies {
        0 if scene.request.tools().contains(&"Read") => {
            Reply::bash("ls \"$PWD\"/.sprintdeck/in/attachments/*")
        }
        0 => Reply::bash("ls .sprintdeck/in/attachments/*"),
        1 if scene.request.tools().contains(&"Read") => {
            Reply::call("Read", json!({"file_path": scene.result().trim()}))
        }
        1 => Reply::call("read", json!({"path": scene.result().trim()})),
        2 => {
            let summary =
                say(scene.results[1].images.first().map(|image| stripes(image)).unwrap_or_default());
            Reply::bash(put("build.json", json!({ "summary": summary })))
        }
        _ => Reply::done(),
    }))
}

fn stripes(base64: &str) -> Vec<&'static str> {
    let image = image::load_from_memory(&BASE64_STANDARD.decode(base64).unwrap()).unwrap().to_rgb8();
    let colour = |eighth| match image.get_pixel(image.width() * eighth / 8, 0).0.map(|level| level > 128) {
        [true, true, _] => "Yellow",
        [true, false, _] => "Red",
        [false, true, _] => "Green",
        [false, false, _] => "Blue",
    };
    [1, 3, 5, 7].map(colour).into()
}

#[track_caller]
fn assert_live_check_passed(rig: &Rig, report: &str) {
    assert_entry(report, "ok", "version", env!("CARGO_PKG_VERSION"));
    assert_entry(report, "ok", "step", "took");
    assert_entry(report, "ok", "tool", "3 of 3 calls worked");
    assert_entry(report, "ok", "image", "four colours");
    assert_entry(report, "ok", "cache", "tokens were read");
    assert_entry(report, "ok", "cost", &sprintdeck::run::Usd(rig.server.usd()).to_string());
    assert_eq!(rig.sh("ls \"$SPRINTDECK_HOME/runs\""), "");
}

#[test]
fn the_live_check_takes_one_real_step_on_each_api_and_leaves_nothing_behind() {
    for (agent, model) in
        [("anthropic", "claude-opus-5-6"), ("openai", "gpt-6.2-sol"), ("openai-chat", "gpt-5.5")]
    {
        let rig = looking(|colours| colours.join(", "));
        let told = rig.root.join("told");
        let config = format!(
            "check = 'false'\nsetup = 'false'\n[switches]\nplanner = 'spec'\n[gates]\nbuild = 'always'\n\
             [notify]\ncommand = 'touch {}'",
            told.display()
        );
        let (rig, report) =
            report_with(rig, &config, &["--live", "--yes", "--agent", agent, "--model", model]);
        assert_live_check_passed(&rig, &report);
        assert!(rig.server.requests().iter().all(|request| request.model() == model) && !told.exists());
    }
}

#[test]
fn the_live_check_works_through_claude_code() {
    offline(|| {
        let rig = looking(|colours| colours.join(", ")).config(NO_BROWSER).with_claude_code_on_a_plan();
        let flags = ["doctor", "--live", "--yes", "--agent", "claude-code", "--model", "claude-opus-5-6"];
        let report = rig.try_cli(&flags).stdout;
        assert_live_check_passed(&rig, &report);
        assert_entry(&report, "ok", "cost", "notional");
    });
}

#[test]
fn the_live_check_fails_a_model_that_does_not_see_the_image() {
    let blind = || looking(|colours| Vec::from_iter(colours.into_iter().rev().chain(["perhaps"])).join(" "));
    let (_, report) = report_with(blind(), "", &["--live", "--yes"]);
    assert_entry(&report, "FAIL", "image", "images = false");
    let (_, report) = report_with(blind(), "[models.claude-opus-5-6]\nimages = false", &["--live", "--yes"]);
    assert_entry(&report, "--", "image", "takes none");
}

#[test]
fn the_live_check_gives_the_providers_reason_without_secrets_retries_or_a_fallback() {
    for status in [402, 404, 529] {
        let rig = Rig::with(Cast::new().on(Step::Build, move |scene| {
            let [key, team] = ["authorization", "x-team"].map(|name| scene.request.header(name));
            Reply::status(status).message(&format!("not for {key} of {team}"))
        }));
        let config = "fallback = 'openai'\n[agents.anthropic]\nheaders = { x-team = 'team-password' }";
        let (rig, report) = report_with(rig, config, &["--live", "--yes"]);
        assert_entry(
            &report,
            "FAIL",
            "step",
            &format!("HTTP {status}: not for Bearer [redacted] of [redacted]"),
        );
        assert!(!report.contains(KEY) && !report.contains("team-password"), "{report}");
        assert_eq!(rig.server.requests().len(), 1);
    }
}

#[test]
fn the_live_check_spends_nothing_without_consent() {
    let rig = looking(|colours| colours.join(", ")).config(NO_BROWSER);
    assert!(rig.refused(&["doctor", "--live"]).contains("hint: Pass --yes"));
    let ask = |answer: &str, then: &str| {
        let terminal = rig.terminal(&["doctor", "--live"], (200, 60));
        terminal
            .see("claude-opus-5-6, paid by: API key? It is capped at $0.50. [y/N]")
            .press(answer)
            .see(then);
        terminal.wait();
    };
    ask("\r", "Nothing was spent.");
    assert!(rig.server.requests().is_empty());
    ask("y\r", "four colours");
}
