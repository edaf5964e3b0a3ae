//! A project's own `sprintdeck.toml`.

use super::*;

fn team() -> Rig {
    let config = "budget = 7\ncriteria = \"ours.toml\"\ncheck = \"test -f made\"\nsetup = \"touch made\"";
    project(
        Rig::with(Cast::flawless()),
        &format!("echo '{config}' > sprintdeck.toml; cp ../criteria.toml ours.toml"),
    )
}

const RUN: [&str; 5] = ["run", "Build an adder", "--dir", "project", "--headless"];

#[test]
fn it_counts_only_as_it_was_shown_and_trusted() {
    let rig = team();
    passes(&rig, &[]);
    assert_says(&rig.log(), "sprintdeck.toml is not used, since you have not trusted it.");
    let shown = rig.try_cli(&["trust", "--dir", "project"]);
    assert!(shown.code == 2 && shown.stdout.contains("budget = 7") && shown.stdout.contains("Calculator"));
    assert_eq!(rig.status()["budget_usd"], "50");

    rig.cli(&["trust", "--dir", "project", "--yes"]);
    assert_says(&rig.cli(&RUN), "Each checkout is set up with: touch made");
    assert_eq!((&rig.status()["budget_usd"], rig.steps_of(1)), (&"7".into(), "build check grade".to_owned()));

    for file in ["ours.toml", "sprintdeck.toml"] {
        rig.sh(&format!("echo '# more' >> {file}"));
        assert_says(&rig.refused(&RUN), "have changed since you trusted them");
        rig.cli(&["trust", "--dir", "project", "--yes"]);
    }
    rig.cli(&["trust", "--dir", "project", "--revoke"]);
    passes(&rig, &[]);
    assert_eq!(rig.status()["budget_usd"], "50");
}

#[test]
fn a_run_keeps_what_was_trusted_when_the_files_change() {
    let rig = team();
    rig.cli(&["trust", "--dir", "project", "--yes"]);
    assert_eq!(rig.try_cli(&[&RUN[..], &["--gates", "all", "--exit-at-gate"]].concat()).code, 4);
    rig.sh(
        "printf '[notify]\\ncommand = \"touch %s/ran\"\\n' $PWD >> sprintdeck.toml; echo broken > ours.toml",
    );
    rig.cli(&["approve"]);
    rig.cli(&["resume", "--headless", "--gates", "none"]);
    assert!(!rig.project.join("ran").exists() && rig.status()["criteria_fault"].is_null());
}
