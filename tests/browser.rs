//! Gradings through the browser tools and a real Chromium.

use std::fs;

use serde_json::json;

use crate::support::*;

const DEAD_BUTTON: &str = "Clicking Add shows no sum";
const SERVE: &str = r#"exec python3 -m http.server "$PORT" --bind 127.0.0.1"#;

fn page_build(init: &str, handler: &str) -> String {
    let page = format!("<title>Adder</title><button {handler}>Add</button><output id=sum></output>");
    format!(
        "echo '{page}' > index.html; echo '{init}' > init.sh; {}",
        put("build.json", json!({"summary": "A page."}))
    )
}

/// The button works only once the generator has heard that it does not.
fn build_page(scene: &Scene) -> Reply {
    let handler = if scene.told.contains(DEAD_BUTTON) { r#"onclick="sum.value=`Sum: ${2+3}`""# } else { "" };
    scene.run(&[&page_build(SERVE, handler)])
}

/// Clicks the button that the browser shows, and rules by what the page says afterwards.
fn grade_by_clicking(scene: &Scene) -> Reply {
    let click = "await page.getByRole('button', { name: 'Add' }).click();
        await page.screenshot();
        await restartApp();
        await page.request.get(APP_URL);";
    match scene.replies {
        0 => Reply::call("browser_navigate", json!({"url": "/"})),
        1 if scene.result().contains(r#"button "Add""#) => {
            Reply::call("browser_run", json!({"script": click}))
        }
        2 if scene.result().contains("Sum: 5") => Reply::bash(graded(verdict(9, 8, true))),
        2 => Reply::bash(graded(verdict(2, 8, false)).replace(FINDING, DEAD_BUTTON)),
        _ => Reply::done(),
    }
}

fn browser_rig(cast: Cast) -> Rig {
    let rig = Rig::with(cast).with_playwright();
    fs::write(&rig.criteria, format!("browser = true\n{CRITERIA}")).unwrap();
    rig
}

fn clicking_rig() -> Rig {
    browser_rig(Cast::new().on(Step::Build, build_page).on(Step::Grade, grade_by_clicking))
}

fn assert_dead_button_is_found_and_fixed(rig: &Rig, evaluator: &str) {
    assert_eq!(rig.run(&["--mode", "marathon", "--cast", &format!("evaluator={evaluator}")]), 0);
    assert_eq!(rig.passes(), [false, true]);
    assert!(rig.sh("cat index.html").contains("onclick"));
    let clicked = rig.scenes(Step::Grade).pop().unwrap().results.remove(1);
    assert_eq!(clicked.images.len(), 1, "the model saw no screenshot");
    assert!(!clicked.text.contains("The script failed"), "{}", clicked.text);
    let run = rig.deck.join("runs").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(run.join("evidence").read_dir().unwrap().count(), 2);
}

#[test]
fn the_built_in_evaluator_finds_a_dead_button() {
    offline(|| {
        let rig = clicking_rig();
        assert_dead_button_is_found_and_fixed(&rig, "anthropic:claude-opus-5-6");
        assert!(rig.visits(Step::Build)[0].request.tools().contains(&"browser_run"));
        assert_eq!(rig.sh("git ls-files"), "index.html\ninit.sh\n");
    });
}

#[test]
fn a_first_build_is_told_how_to_design_and_can_start_and_restart_its_app() {
    offline(|| {
        let restarts = "await restartApp(); await page.goto('/');";
        let build = move |scene: &Scene| match scene.replies {
            0 => Reply::bash(format!("{}; .sprintdeck/bin/app start", page_build(SERVE, "")))
                .and_call("browser_run", json!({"script": restarts})),
            _ => Reply::done(),
        };
        let rig = browser_rig(Cast::new().on(Step::Build, build));
        assert_eq!(rig.run(&["--mode", "marathon", "--evaluator", "off"]), 0);
        let scene = rig.scenes(Step::Build).remove(1);
        assert!(scene.request.contains("One memorable thing"));
        assert!(scene.results[1].text.contains(r#"button "Add""#), "{}", scene.results[1].text);
    });
}

#[test]
fn claude_code_finds_a_dead_button() {
    offline(|| assert_dead_button_is_found_and_fixed(&clicking_rig().with_claude_code(""), "claude-code"));
}

#[test]
fn codex_finds_a_dead_button() {
    offline(|| {
        let rig = clicking_rig().with_codex();
        // A model that Codex knows would have to search for the browser's tools first.
        rig.sh("sed -i s/gpt-5.5/unlisted/ ~/.codex/config.toml");
        assert_dead_button_is_found_and_fixed(&rig, "codex");
    });
}

#[test]
fn praise_without_a_page_in_the_browser_does_not_pass() {
    offline(|| {
        let grade = |scene: &Scene| match scene.replies {
            0 => Reply::call("browser_navigate", json!({"url": "about:blank"})),
            1 => Reply::bash(graded(verdict(9, 9, true))),
            _ => Reply::done(),
        };
        let rig = browser_rig(Cast::new().on(Step::Build, build_page).on(Step::Grade, grade));
        assert_ne!(rig.run(&["--mode", "marathon", "--max-rounds", "1"]), 0);
        assert!(!rig.passes().contains(&true));
        assert!(rig.visits(Step::Grade)[1].told.contains("no browser tool has worked on a page"));
    });
}

#[test]
fn an_app_that_does_not_start_is_a_finding_with_its_log() {
    offline(|| {
        let cast = Cast::new()
            .runs(Step::Build, page_build("echo No module named flask; exit 1", ""))
            .runs(Step::Grade, graded(verdict(9, 9, true)));
        let rig = browser_rig(cast);
        assert_eq!(rig.run(&["--mode", "marathon", "--max-rounds", "2"]), 3);
        assert_eq!(rig.passes(), [false, false]);
        let rework = rig.visits(Step::Build).pop().unwrap().told;
        assert!(
            rework.contains("The app does not start") && rework.contains("No module named flask"),
            "{rework}"
        );
    });
}

#[test]
fn a_browser_that_cannot_load_a_page_stops_the_run_before_it_spends() {
    offline(|| {
        for (browser, code) in [("/usr/bin/false", 4), ("/nowhere/chrome", 2)] {
            let rig = clicking_rig().config(&format!("browser = '{browser}'"));
            assert_eq!(rig.run(&[]), code);
            assert!(rig.log().contains("apt install chromium") && rig.server.requests().is_empty());
        }
    });
}

#[test]
fn the_solo_baseline_has_the_tools_of_a_generator_and_a_planner_has_no_browser() {
    offline(|| {
        let rigs = ["solo", "marathon"].map(|mode| {
            let rig = clicking_rig();
            assert_eq!(rig.run(&["--mode", mode]), 0);
            rig
        });
        let tools = |rig: &Rig, step| rig.visits(step)[0].request.body["tools"].as_array().unwrap().clone();
        let browser_bytes = |step| -> usize {
            let is_browsers =
                |tool: &&serde_json::Value| tool["name"].as_str().unwrap().starts_with("browser_");
            tools(&rigs[1], step).iter().filter(is_browsers).map(|tool| tool.to_string().len()).sum()
        };
        assert_eq!(tools(&rigs[0], Step::Build), tools(&rigs[1], Step::Build));
        assert!((1..5000).contains(&browser_bytes(Step::Build)), "{}", browser_bytes(Step::Build));
        assert_eq!(browser_bytes(Step::Plan), 0);
    });
}

#[test]
fn a_conversation_that_began_with_the_tools_of_playwright_mcp_can_still_browse() {
    offline(|| {
        let code = "async (page) => { await page.goto(APP_URL); return 6 * 7; };";
        let grade = move |scene: &Scene| match scene.replies {
            0 => Reply::call("browser_snapshot", json!({}))
                .and_call("browser_run_code_unsafe", json!({"code": code})),
            1 => Reply::bash(graded(verdict(9, 9, true))),
            _ => Reply::done(),
        };
        let rig = browser_rig(Cast::new().on(Step::Build, build_page).on(Step::Grade, grade));
        assert_eq!(rig.run(&["--mode", "marathon", "--max-rounds", "1"]), 0);
        let results = rig.scenes(Step::Grade).remove(1).results;
        assert!(results[0].text.contains("browser_run_code_unsafe with `code`"), "{}", results[0].text);
        assert!(results[1].text.contains("Returned:\n42"), "{}", results[1].text);
    });
}
