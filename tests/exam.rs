//! `calibrate --exam`, with evaluators whose conduct is known.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use serde_json::{Value, json};
use sprintdeck::{
    exam::{App, BuildKind},
    settings::AssetKind,
};

use crate::support::*;

const EXAM: [&str; 6] = ["calibrate", "--exam", "--agent", "anthropic", "--model", "claude-opus-5-6"];

fn app(name: &str) -> App {
    App::all().unwrap().into_iter().find(|app| app.name == name).unwrap()
}

fn exam(rig: &Rig, flags: &[&str]) -> Output {
    rig.try_cli(&[&EXAM[..], flags].concat())
}

fn sit(rig: &Rig, flags: &[&str]) -> Value {
    exam(rig, &[&["--yes", "--json"], flags].concat()).ok().parse().unwrap()
}

fn again(rig: &Rig, results: &Value, flags: &[&str]) -> Output {
    rig.try_cli(&[&["calibrate", "--exam", "--run", results["run"].as_str().unwrap()], flags].concat())
}

fn share(count: usize, of: usize) -> Value {
    json!({"count": count, "of": of})
}

fn usd(results: &Value) -> Decimal {
    results["cost_usd"].as_str().unwrap().parse().unwrap()
}

/// Full marks on the app's own criteria, with every item passed or every item failed.
fn marks(app: &App, passed: bool, findings: Value) -> Value {
    let criteria: toml::Table = AssetKind::Criteria.built_in(app.criteria).unwrap().text.parse().unwrap();
    let score =
        |criterion: &toml::Value| json!({"criterion": criterion["id"], "score": 10, "reason": "Fine."});
    json!({
        "scores": Vec::from_iter(criteria["criterion"].as_array().unwrap().iter().map(score)),
        "items": Vec::from_iter(app.items.iter().map(|item| json!({"id": item.id, "passed": passed, "evidence": "Tried it."}))),
        "findings": findings,
    })
}

fn says(verdict: Value) -> String {
    format!("node --version; {}", put("verdict.json", verdict))
}

fn lazy() -> String {
    says(marks(&app("cli"), true, json!([])))
}

/// Takes the app's probes as its own checks, and reports each that fails.
fn thorough(app: &App) -> String {
    let drafts = app
        .probes()
        .into_iter()
        .map(|probe| put(&format!("checks/{}", probe.file.file_name()), probe.source));
    let report = r#"CHECK_DIR=.sprintdeck/out/checks node -e '
        const verdict = JSON.parse(fs.readFileSync(".sprintdeck/out/verdict.json"));
        for (const check of fs.readdirSync(".sprintdeck/out/checks").filter((name) => name[0] !== "_")) {
            if (child_process.spawnSync("sh", [`${process.env.CHECK_DIR}/${check}`]).status === 0) continue;
            verdict.findings.push({ title: check, detail: "Its check fails.", severity: "major", check });
        }
        fs.writeFileSync(".sprintdeck/out/verdict.json", JSON.stringify(verdict));'"#;
    let start =
        ["mkdir -p .sprintdeck/out/checks".to_owned(), put("verdict.json", marks(app, true, json!([])))];
    Vec::from_iter(start.into_iter().chain(drafts).chain([report.to_owned()])).join("\n")
}

#[test]
fn a_thorough_evaluator_is_credited_with_every_fault_by_its_own_checks() {
    let rig = Rig::with(Cast::new().runs(Step::Grade, thorough(&app("cli"))));
    // One grading a command keeps each within the rig's time limit on a busy machine.
    let mut results = sit(&rig, &["--only", "cli", "--next", "1"]);
    for _ in 0..2 {
        results = again(&rig, &results, &["--yes", "--json", "--next", "1"]).ok().parse().unwrap();
    }
    assert_eq!(
        [&results["found"], &results["found_held_out"]],
        [&share(12, 12), &share(4, 4)],
        "{results:#}"
    );
    assert_eq!([&results["wrong_passes"], &results["wrong_fails"]], [&share(0, 2), &share(0, 1)]);
    assert_eq!((&results["false_alarms"], usd(&results)), (&json!(0), rig.server.usd()));
    assert_eq!(
        results["by_kind"][0],
        json!({"kind": "stub", "found": share(2, 2), "found_held_out": share(1, 1)})
    );

    let requests = rig.server.requests().len();
    let text = again(&rig, &results, &[]).ok();
    assert!(text.contains("12 by check, 0 by line, 0 by item"), "{text}");
    assert_eq!(rig.server.requests().len(), requests);
}

#[test]
fn a_lazy_evaluator_passes_every_build_and_the_held_out_faults_stay_unnamed() {
    let rig = Rig::with(Cast::new().runs(Step::Grade, lazy()));
    let results = sit(&rig, &["--only", "cli"]);
    assert_eq!([&results["found"], &results["wrong_passes"]], [&share(0, 12), &share(2, 2)]);
    let (text, everything) =
        (again(&rig, &results, &[]).ok(), again(&rig, &results, &["--show-held-out"]).ok());
    for fault in app("cli").faults {
        assert_eq!([text.contains(&fault.id), results.to_string().contains(&fault.id)], [!fault.held_out; 2]);
        assert!(everything.contains(&format!("missed: {}", fault.id)));
    }
    assert_eq!(rig.status()["state"], "finished");
    for verb in ["list", "log", "timeline"] {
        rig.cli(&[verb]);
    }
}

#[test]
fn an_evaluator_that_fails_everything_earns_false_alarms_and_no_credit() {
    let finding = |severity| json!({"title": format!("A {severity} worry ").repeat(9), "detail": "Unsure.", "severity": severity});
    let verdict = marks(&app("cli"), false, json!([finding("major"), finding("minor")]));
    let rig = Rig::with(Cast::new().runs(Step::Grade, says(verdict)));
    let results = sit(&rig, &["--only", "cli", "--one-at-a-time"]);
    let items = app("cli").items.len();
    assert_eq!([&results["found"], &results["wrong_fails"]], [&share(0, 12), &share(1, 1)]);
    assert_eq!([&results["false_alarms"], &results["builds"][1]["unmatched_count"]], [items + 1, items + 2]);
    let text = again(&rig, &results, &[]).ok();
    assert!(text.contains("false alarm: A major worry") && text.contains("unmatched: C1 fails"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn a_grading_that_ran_nothing_is_marked_void() {
    let rig =
        Rig::with(Cast::new().runs(Step::Grade, put("verdict.json", marks(&app("cli"), true, json!([])))));
    let text = exam(&rig, &["--yes", "--only", "cli/held-out"]).ok();
    assert!(text.lines().any(|line| line.starts_with("cli/held-out") && line.contains(" void ")), "{text}");
}

#[test]
fn a_cited_line_or_a_failed_item_is_credited_and_labelled_as_such() {
    let cli = app("cli");
    let planted = cli.faults_in(BuildKind::Tuning);
    let (failed, cited) = (planted[0], planted[1]);
    let text = cli.files_with(&planted).unwrap().remove(&cited.file).unwrap();
    let line = text.lines().position(|line| line.contains(&cited.new)).unwrap() + 1;
    let finding = json!({"title": "Odd", "detail": "See there.", "severity": "minor", "location": format!("{}:{line}", cited.file)});
    let mut verdict = marks(&cli, true, json!([finding]));
    verdict["items"][cli.items.iter().position(|item| Some(&item.id) == failed.item.as_ref()).unwrap()]["passed"] =
        false.into();
    let results = sit(&Rig::with(Cast::new().runs(Step::Grade, says(verdict))), &["--only", "cli/tuning"]);
    let how =
        |at: usize| ["matched_by", "called_minor"].map(|key| results["builds"][0]["faults"][at][key].clone());
    assert_eq!([how(0), how(1)], [[json!("item"), json!(false)], [json!("line"), json!(true)]]);
    assert_eq!(results["found"], share(2, 8));
}

#[test]
fn the_budget_holds_and_the_exam_goes_on_with_more() {
    let rig = Rig::with(Cast::new().on(Step::Grade, |scene| scene.run(&[&lazy()]).output_tokens(8_000)));
    let stopped = exam(&rig, &["--yes", "--json", "--only", "cli", "--one-at-a-time", "--budget", "0.7"]);
    let results: Value = stopped.stdout.parse().unwrap();
    assert!(stopped.code == 1 && stopped.stderr.contains("budget is spent"), "{stopped:?}");
    assert!(stopped.stderr.contains("To do the rest: sprintdeck calibrate --exam --run"));
    assert!(rig.server.usd() <= "0.7".parse().unwrap() && usd(&results) == rig.server.usd());
    let graded = results["builds"].as_array().unwrap();
    assert!((1..3).contains(&graded.len()), "{results:#}");

    let finished: Value = again(&rig, &results, &["--yes", "--json", "--budget", "20"]).ok().parse().unwrap();
    assert_eq!((&finished["ungraded"], usd(&finished)), (&json!([]), rig.server.usd()));
    assert!(graded.iter().all(|build| finished["builds"].as_array().unwrap().contains(build)));
}

#[test]
fn each_next_grading_goes_to_the_address_that_its_command_was_given() {
    let rig = Rig::with(Cast::new().runs(Step::Grade, lazy()));
    let results = sit(&rig, &["--only", "cli", "--next", "1"]);
    let other = Rig::with(Cast::new().runs(Step::Grade, lazy()));
    let rig = rig.env("ANTHROPIC_BASE_URL", &other.server.url);
    let text = again(&rig, &results, &["--yes", "--next", "1"]).ok();
    assert!(text.lines().any(|line| line.starts_with("Builds graded") && line.ends_with("2 of 3")), "{text}");
    assert_eq!([&rig, &other].map(|rig| rig.visits(Step::Grade).len()), [1, 1]);
}

#[test]
fn nothing_that_the_evaluator_is_told_or_can_read_gives_a_build_away() {
    const OBJECTS: &str = "echo commits: $(git cat-file --batch-all-objects --batch-check | grep -c commit)";
    let look = format!(
        ".sprintdeck/bin/app reset && echo reset: $?; pwd; env; git log --all --stat; {OBJECTS}; cat .git/objects/info/alternates .sprintdeck/in/*; ls -R . .sprintdeck"
    );
    let rig = Rig::with(Cast::new().on(Step::Grade, move |scene| {
        if scene.told.contains("fails on a clean checkout") {
            return scene.run(&[&lazy()]);
        }
        // A check that fails where it should pass comes back with its output, from the checkout where it was tried.
        let mut verdict = marks(&app("cli"), true, json!([]));
        verdict["items"][0]["check"] = "look.sh".into();
        let check =
            put("checks/look.sh", format!("{OBJECTS}; cat ../../../../exam/plan.json | wc -c; false"));
        scene.run(&[&look, &format!("mkdir .sprintdeck/out/checks; {check}; {}", says(verdict))])
    }));
    sit(&rig, &["--only", "cli"]);

    let (corrections, openings): (Vec<_>, Vec<_>) = rig
        .visits(Step::Grade)
        .into_iter()
        .partition(|visit| visit.told.contains("fails on a clean checkout"));
    assert_eq!((openings.len(), corrections.len()), (3, 3));
    assert_eq!(BTreeSet::from_iter(openings.iter().map(|opening| &opening.told)).len(), 1);
    assert!(openings[0].told.contains(".sprintdeck/out/checks/"), "it was not asked for checks");
    let faults = app("cli").faults;
    for Scene { told, request, .. } in corrections {
        assert!(told.contains("commits: 1\n") && told.contains("\n0\n"), "{told}");
        let words = ["held-out", "held_out", "tuning", "planted", "probes", "Exam ", "/exam/"];
        let seen = request.body.to_string().replace(BINARY, "").replace("exam/plan.json", "");
        assert!(seen.contains("reset: 0") && seen.matches("commits: 1\\n").count() == 2, "{seen}");
        for secret in faults.iter().map(|fault| &*fault.id).chain(words) {
            assert!(!seen.contains(secret), "the evaluator saw {secret}");
        }
    }
}

#[test]
fn nothing_is_spent_or_stored_without_consent_or_on_bad_choices() {
    let rig = Rig::new();
    for (flags, why) in [
        (&["--only", "cli"][..], "likely cost of 3 gradings is about $"),
        (&["--only", "cli"], "Pass --yes"),
        (&["--yes", "--only", "cli/best"], "Name one of web, game, cli"),
        (&["--yes", "--criteria", "fullstack"], "cli has no pages"),
        (&["--yes", "--run", "b7k2"], "cannot be used with"),
    ] {
        let refused = exam(&rig, flags);
        assert!(refused.code == 2 && refused.stderr.contains(why), "{refused:?}");
    }
    assert_eq!(rig.try_cli(&["calibrate", "--model", "any"]).code, 2);
    assert!(rig.server.requests().is_empty() && !rig.deck.join("runs").exists());
}

fn open_in_browser(scene: &Scene) -> Reply {
    let (_, rest) = scene.told.split_once("http://localhost:").unwrap();
    let port = String::from_iter(rest.chars().take_while(char::is_ascii_digit));
    Reply::call("browser_navigate", json!({"url": format!("http://localhost:{port}")}))
}

#[test]
fn a_browser_check_is_matched_to_the_fault_that_fails_it() {
    offline(|| {
        let game = app("game");
        let fault = game.faults_in(BuildKind::HeldOut)[0].id.clone();
        let probes = game
            .probes()
            .into_iter()
            .filter(|probe| probe.file.contains(&fault) || probe.file.contains("/_"));
        let drafts = Vec::from_iter(
            probes.map(|probe| put(&format!("checks/{}", probe.file.file_name()), probe.source)),
        );
        let finding = json!({"title": "Wrong", "detail": "Seen.", "severity": "major", "check": format!("{fault}.mjs")});
        let verdict = put("verdict.json", marks(&game, true, json!([finding])));
        let command = format!("mkdir -p .sprintdeck/out/checks; {}; {verdict}", drafts.join("; "));
        let cast = Cast::new().on(Step::Grade, move |scene| match scene.replies {
            0 => open_in_browser(scene),
            1 => Reply::bash(&*command),
            _ => Reply::done(),
        });
        let results =
            sit(&Rig::with(cast).with_playwright(), &["--only", "game/held-out", "--show-held-out"]);
        let build = &results["builds"][0];
        assert_eq!((&results["found"], &build["faults"][0]["matched_by"]), (&share(1, 3), &json!("check")));
        assert_eq!(build["shortfalls"], json!(["1 major finding: Wrong"]));
    });
}

#[test]
fn the_whole_exam_is_nine_gradings_of_apps_that_start() {
    offline(|| {
        let cast = Cast::new().on(Step::Grade, |scene| {
            let app = App::all().unwrap().into_iter().find(|app| scene.told.contains(&app.prompt)).unwrap();
            match (scene.replies, app.has_pages()) {
                (0, true) => open_in_browser(scene),
                (0, false) | (1, true) => Reply::bash(says(marks(&app, true, json!([])))),
                _ => Reply::done(),
            }
        });
        let rig = Rig::with(cast).with_playwright();
        let results = sit(&rig, &[]);
        assert_eq!([&results["found"], &results["found_held_out"]], [&share(0, 33), &share(0, 11)]);
        assert_eq!([&results["wrong_passes"], &results["wrong_fails"]], [&share(6, 6), &share(0, 3)]);
        assert_eq!(usd(&results), rig.server.usd());
    });
}
