//! Gradings through the real Playwright MCP and Chromium.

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
    let after = |text: &str, mark: &str, end: &[char]| {
        text.split(mark).nth(1).unwrap().split(end).next().unwrap().to_owned()
    };
    match scene.replies {
        0 => {
            let port: String = after(&scene.told, "http://localhost:", &[])
                .chars()
                .take_while(char::is_ascii_digit)
                .collect();
            Reply::call("browser_navigate", json!({"url": format!("http://localhost:{port}")}))
        }
        1 | 3 => Reply::call("browser_snapshot", json!({})),
        2 => Reply::call(
            "browser_click",
            json!({"target": after(scene.result(), r#"button "Add" [ref="#, &[']'])}),
        ),
        4 => Reply::call("browser_take_screenshot", json!({})),
        5 if scene.results[3].text.contains("Sum: 5") => Reply::bash(graded(verdict(9, 8, true))),
        5 => Reply::bash(graded(verdict(2, 8, false)).replace(FINDING, DEAD_BUTTON)),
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
    assert_eq!(
        rig.scenes(Step::Grade).pop().unwrap().results[4].images.len(),
        1,
        "the model saw no screenshot"
    );
    let run = rig.deck.join("runs").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(run.join("evidence").read_dir().unwrap().count(), 2);
}

#[test]
fn the_built_in_evaluator_finds_a_dead_button() {
    offline(|| {
        let rig = clicking_rig();
        assert_dead_button_is_found_and_fixed(&rig, "anthropic:claude-opus-5-6");
        assert!(rig.visits(Step::Build)[0].request.tools().contains(&"browser_click"));
        assert_eq!(rig.sh("git ls-files"), "index.html\ninit.sh\n");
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
