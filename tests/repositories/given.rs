//! The user's own spec, task list, attachments and piped prompt.

use serde_json::json;

use super::*;

const SPEC: &str = "# Adder\n\nIt  adds {{ two }} numbers, and *nothing* else.\n";
const TASKS: &str =
    "## Phase 1\n\n- [x] T001 Make the folder\n- [ ] T002 [P] Add two numbers\n- [ ] T003 Refuse words\n";

fn run_without_prompt(rig: &Rig, flags: &[&str]) -> Output {
    let mut args = rig.run_args(flags);
    args[1] = "--headless";
    rig.try_cli(&args)
}

#[test]
fn a_spec_is_taken_word_for_word_whatever_the_planner_writes() {
    let rig = Rig::with(Cast::flawless());
    rig.write("spec.md", format!("\u{feff}{}", SPEC.replace('\n', "\r\n")));
    assert_eq!(run_without_prompt(&rig, &["--spec", "spec.md"]).code, 0);
    assert_eq!(rig.cli(&["show", "spec"]).trim(), SPEC.trim());
    assert!(
        was_sent(&rig, Step::Propose, "adds {{ two }} numbers")
            && !rig.told(Step::Plan, 0).contains("out/spec.md")
    );
    assert_says(
        &run_without_prompt(&rig, &["--spec", "spec.md", "--mode", "solo"]).stderr,
        "need a mode with a planner",
    );
}

#[test]
fn the_open_tasks_of_a_list_are_the_features_and_none_can_be_left_out() {
    let rig = Rig::with(Cast::flawless().on(Step::Plan, |scene| {
        let sprints = json!([{"title": "Both", "features": &["T002", "T003"][..scene.visit + 1]}]);
        let plan = put("plan.json", json!({"title": "Adder", "features": [], "sprints": sprints}));
        scene.run(&[&format!(
            "cat .sprintdeck/in/attachments/tasks.md; {}; {plan}",
            put("spec.md", "# Adder")
        )])
    }));
    rig.write("tasks.md", TASKS);
    let output = run_without_prompt(&rig, &["--plan", "tasks.md"]);
    assert_says(&output.stdout, "The task list has 2 to do, and 1 done.");
    assert_says(&rig.told(Step::Plan, 0), "These are done, and must keep working: Make the folder.");
    assert_says(&rig.told(Step::Plan, 1), "feature \"T003\" is in no sprint");
    assert_says(&printed(&rig, Step::Plan), "## Phase 1");
    let features =
        json!([{"id": "T002", "title": "Add two numbers"}, {"id": "T003", "title": "Refuse words"}]);
    assert_eq!((output.code, &rig.json(&["show", "plan"])["features"]), (0, &features));
}

#[test]
fn a_projects_own_feature_list_is_never_overwritten() {
    let cast = Cast::new()
        .on(Step::Plan, |scene| scene.run(&[&format!("echo true > init.sh; {}", scene.usual_command())]))
        .runs(Step::Build, format!("sed -i s/false/true/ feature_list-2.json; {}", build("+")));
    let list = json!([{"description": "Old", "passes": true}, {"description": "Add", "steps": ["Run it"], "passes": false}]);
    let rig = project(Rig::with(cast), &format!("echo '{list}' > feature_list.json"));
    passes(&rig, &["--mode", "features", "--plan", "project/feature_list.json"]);
    assert_says(&rig.told(Step::Build, 0), "to true in `feature_list-2.json`");
    assert_eq!(
        (changes(&rig), rig.visits(Step::Build).len()),
        ("A add.sh, A feature_list-2.json, A init.sh, A progress.md".into(), 1)
    );
}

#[test]
fn every_role_gets_an_attachment_and_so_does_a_fork() {
    let look = |cast: Cast, step| {
        cast.on(step, |scene| {
            let usual = if scene.step == Step::Build { build("+") } else { scene.usual_command() };
            scene.run(&[&format!("cat '.sprintdeck/in/attachments/mock up.txt'; {usual}")])
        })
    };
    let steps = [Step::Plan, Step::Propose, Step::Review, Step::Build, Step::Grade];
    let rig = Rig::with(steps.into_iter().fold(Cast::new(), look));
    let file = rig.write("mock up.txt", "a blue button");
    assert_says(
        &rig.refused(&rig.run_args(&["--headless", "--attach", "absent.png"])),
        "cannot read absent.png",
    );
    passes(&rig, &["--attach", "mock up.txt"]);
    assert!(
        steps
            .iter()
            .all(|step| was_sent(&rig, *step, "mock up.txt.")
                && printed(&rig, *step).contains("a blue button"))
    );
    std::fs::remove_file(file).unwrap();
    rig.cli(&["fork", "--at", "1", "--dir", "other", "--headless"]);
    assert!(rig.visits(Step::Build).len() == 2 && printed(&rig, Step::Build).contains("a blue button"));
}

#[test]
fn a_prompt_can_be_piped_in_and_the_screen_still_takes_keys() {
    let rig = Rig::new();
    let flags = shlex::try_join(rig.run_args(&["--prompt-file", "-"]).into_iter().skip(2)).unwrap();
    let script = format!(
        "printf 'Sums are wrong\\r\\n\\r\\nSee issue.' | {} run {flags}",
        env!("CARGO_BIN_EXE_sprintdeck")
    );
    let screen = terminal::Terminal::open(&rig, "sh", &["-c", &script], terminal::SMALL);
    screen.take("a approve the plan").offers("a approve and build");
    assert_says(&rig.told(Step::Plan, 0), "Sums are wrong\n\nSee issue.");
}

#[test]
fn the_planner_of_a_new_web_app_reads_the_design_skill() {
    offline(|| {
        let rig = Rig::new().with_playwright();
        let _engine = rig.start(&["--criteria", "fullstack", "--gates", "all"]);
        rig.gate("plan");
        let told = rig.told(Step::Plan, 0);
        assert!(told.contains("One memorable thing") && !told.contains("description:"), "{told}");
    });
}
