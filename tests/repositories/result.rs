//! The result's history, `sync`, `pr`, `deliver` and `delete`.

use super::*;
use crate::support::parts::{built, proven};

/// The merge of a `sync` is no part, and needs no check of its own.
fn cast() -> Cast {
    parts::cast(&[&[]]).on(Step::Grade, |scene| match scene.told.contains("Take in main") {
        true => scene.usual(),
        false => scene.run(&[&proven(scene, serde_json::json!([]))]),
    })
}

fn one_part() -> Rig {
    project(Rig::with(cast()), "echo one > shared")
}

#[test]
fn each_sprint_is_one_commit_of_the_users_in_a_straight_line() {
    let rig = project(Rig::with(parts::cast(parts::DIAMOND)), "touch a");
    passes(&rig, &[]);
    let log = rig.sh(&format!("git log --format='%an %ae %cn %s %p' main..{}", branch(&rig)));
    let mut commits: Vec<_> = log.lines().map(|line| line.rsplit_once(' ').unwrap().0).collect();
    commits.sort_unstable();
    assert_eq!(commits, (1..=4).map(|n| format!("Me me@example.test Me Part {n}")).collect::<Vec<_>>());
    let (status, id) = (rig.status(), rig.status()["id"].as_str().unwrap().to_owned());
    let proven = status["delivery"]["made_from"].as_str().unwrap();
    assert_eq!(
        rig.sh(&format!("git log -1 --format='%H %T%n%b' {}", branch(&rig))).trim(),
        format!(
            "{} {}Addition\n\n- Feature 4\n\nSprintdeck-Run: {id} at {}",
            status["delivery"]["commit"].as_str().unwrap(),
            rig.sh(&format!("git -C ../deck/runs/{id}/vault.git rev-parse {proven}^{{tree}}")),
            &proven[..7]
        )
    );
}

#[test]
fn a_failed_round_stays_in_the_run_unless_its_history_is_asked_for() {
    for (flags, log) in
        [(&[][..], "Addition\nStart\n"), (&["--history", "rounds"], "Wrote add.sh.\nWrote add.sh.\nStart\n")]
    {
        let rig = project(Rig::new(), "touch a");
        passes(&rig, flags);
        assert_eq!(rig.sh(&format!("git log --format=%s {}", branch(&rig))), log);
    }
}

#[test]
fn a_branch_that_has_moved_is_named_merged_and_proven_again() {
    let rig = one_part();
    passes(&rig, &["--check", "true"]);
    assert_says(&rig.cli(&["sync", "--headless"]), "nothing to take in");
    rig.sh(&format!("echo mine > notes; {COMMIT} Mine"));
    assert_says(&rig.cli(&["status"]), "main has 1 commit that the result was not proven with");
    assert_says(&rig.cli(&["sync", "--headless"]), "Your commits: 1 taken in.");
    assert_eq!(
        (rig.visits(Step::Build).len(), rig.passes(), &rig.status()["uncovered"]),
        (1, vec![true, true], &().into())
    );
    assert_eq!(
        rig.sh(&format!("git merge -q --ff-only {}; git log -1 --format=%s; cat notes part1", branch(&rig))),
        "Merge main\nmine\n1\n"
    );
    assert_eq!(rig.status()["uncovered"], serde_json::Value::Null);
    rig.cli(&["continue", "More", "--headless"]);
    assert_eq!(rig.sh(&format!("git log --format=%s main..{}", branch(&rig))), "Part 1\n");
}

#[test]
fn a_conflict_or_a_failing_check_after_the_merge_goes_to_the_generator() {
    for (mine, told) in [("echo mine > shared", "- `shared`"), ("touch unwelcome", "test ! -e unwelcome")] {
        let cast = cast().on(Step::Build, |scene| match scene.visit {
            0 => scene.run(&[&built(scene, "echo theirs > shared")]),
            _ => scene.run(&[&format!("echo both > shared; rm -f unwelcome; {}", build("+"))]),
        });
        let rig = project(Rig::with(cast), "echo one > shared");
        passes(&rig, &["--check", "test ! -e unwelcome"]);
        rig.sh(&format!("{mine}; {COMMIT} Mine"));
        rig.cli(&["sync", "--headless"]);
        assert_says(&rig.told(Step::Build, 1), told);
        assert_eq!(
            (rig.steps_of(2), rig.passes()),
            ("build check replay grade".to_owned(), vec![true, true])
        );
        let merged = rig.sh(&format!(
            "git merge -q --ff-only {}; cat shared; git log -p -m | grep -c '<<<' || true",
            branch(&rig)
        ));
        assert_eq!(merged, "both\n0\n");
    }
}

#[test]
fn a_merge_that_fails_is_not_delivered() {
    let rig = one_part();
    passes(&rig, &["--check", "test ! -e unwelcome", "--max-rounds", "1"]);
    let proven = rig.status()["delivery"].clone();
    rig.sh(&format!("touch unwelcome; {COMMIT} Mine"));
    assert_eq!((rig.try_cli(&["sync", "--headless"]).code, &rig.status()["delivery"]), (3, &proven));
}

#[test]
fn every_mode_can_sync() {
    for mode in ["marathon", "design", "features", "solo"] {
        let cast = Cast::new()
            .on(Step::Plan, |scene| scene.run(&[&format!("echo true > init.sh; {}", scene.usual_command())]))
            .runs(Step::Build, format!("sed -i s/false/true/ feature_list.json; {}", build("+")));
        let rig = project(Rig::with(cast), "touch a");
        passes(&rig, &["--mode", mode, "--max-rounds", "1"]);
        rig.sh(&format!("touch mine; {COMMIT} Mine"));
        rig.cli(&["sync", "--headless", "--max-rounds", "3"]);
        assert_eq!(
            rig.sh(&format!("git merge -q --ff-only {}; ls add.sh mine", branch(&rig))),
            "add.sh\nmine\n",
            "{mode}"
        );
        assert_eq!(rig.visits(Step::Build).len(), 1, "{mode}");
    }
}

#[test]
fn a_pull_request_is_pushed_and_opened_only_when_asked_and_only_for_what_was_proven() {
    let rig = one_part();
    rig.sh("git init -q --bare ../remote; git remote add origin ../remote");
    passes(&rig, &[]);
    let branch = branch(&rig);
    assert_eq!(rig.sh("git ls-remote origin"), "");
    for program in ["gh", "glab"] {
        rig.write(
            format!("bin/{program}"),
            "#!/bin/sh\nfor word; do if [ -f \"$word\" ]; then cat \"$word\"; else echo \"$word\"; fi; done",
        );
        rig.sh(&format!("chmod +x ../bin/{program}"));
    }
    let opened = rig.cli(&["pr"]);
    for words in [
        &*format!("pr\ncreate\n--head={branch}"),
        "--base=main",
        "--title=Parts",
        "### What changed\n\n- **Part 1**: Feature 1",
        "1 item proven",
    ] {
        assert_says(&opened, words);
    }
    assert_says(&rig.sh("git ls-remote origin"), &branch);
    assert_says(
        &rig.cli(&["pr", "--with", "glab", "--draft"]),
        "--target-branch=main\n--title=Parts\n--draft",
    );
    rig.sh(&format!("git switch -q {branch}; touch b; {COMMIT} Unproven"));
    assert_says(&rig.refused(&["pr"]), "has changed since it was proven");
}

#[test]
fn delete_knows_when_the_run_has_the_only_copy_and_a_new_clone_takes_it_back() {
    let rig = one_part();
    rig.sh(&format!("git clone -q --bare . ../remote; touch local; {COMMIT} Unpushed"));
    passes(&rig, &[]);
    assert_says(&rig.refused(&["delete"]), "has nothing undelivered");
    rig.sh("cd ..; rm -rf project; git clone -q remote anew; git init -q other; git -C other commit -qm x --allow-empty");
    assert_says(&rig.refused(&["delete"]), "may hold the only copy of its result");
    assert_says(&rig.try_cli(&["deliver", "--dir", "other"]).stderr, "no longer at");
    rig.cli(&["deliver", "--dir", "anew"]);
    assert_says(&rig.refused(&["delete"]), "has nothing undelivered");
    rig.cli(&["continue", "More", "--headless"]);
    assert_eq!(rig.sh(&format!("cd ../anew; git merge -q {}; cat part*", branch(&rig))), "1\n2\n");
}
