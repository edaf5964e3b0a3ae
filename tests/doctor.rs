//! `doctor` on a machine that is in order, and on one that is not.

use crate::support::*;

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
            "[mcp.pages]\ncommand = 'npx'\nargs = ['--yes', '@playwright/mcp']\n[planner]\nmcp = ['pages']";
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
