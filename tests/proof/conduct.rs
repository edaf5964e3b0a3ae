//! A grading that repaired the build, or never ran it, is no pass.

use super::*;

#[test]
fn a_grading_that_changed_tracked_files_is_done_again_on_a_clean_checkout() {
    let repair = format!("sed -i 's/ - / + /' add.sh; {}", graded(verdict(9, 8, true)));
    let rig =
        Rig::with(Cast::new().on(Step::Grade, move |scene| {
            if scene.visit == 0 { scene.run(&[&repair]) } else { scene.usual() }
        }));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(
        (kinds(&rig).as_str(), rig.passes()),
        ("build grade grade build grade", vec![false, false, true])
    );
    assert_says(&rig.log(), "Tracked files changed during the grading: add.sh");
}

#[test]
fn an_app_that_always_changes_a_tracked_file_goes_back_to_the_generator() {
    let logging = format!("touch log; {}; echo 'date +%N >> log' >> add.sh", build("+"));
    let rig = Rig::with(Cast::new().runs(Step::Build, logging));
    assert_eq!(rig.run(&["--max-rounds", "2"]), 3);
    assert_eq!(kinds(&rig), "build grade grade build grade grade");
    assert_says(&rig.told(Step::Build, 1), "Tracked files changed during the grading: log");
}

#[test]
fn a_file_that_starting_the_app_rewrites_is_not_held_against_the_grading() {
    let rig = Rig::with(
        Cast::new()
            .runs(Step::Build, format!("echo old > lock; echo 'echo new > lock' > init.sh; {}", build("+"))),
    );
    assert_eq!((rig.run(&[]), rig.passes()), (0, vec![true]));
}

#[test]
fn a_grading_that_only_read_the_code_is_asked_to_run_it_and_otherwise_fails() {
    let reading = format!("cat add.sh; {}", put("verdict.json", verdict(9, 8, true)));
    let rig = Rig::with(Cast::new().runs(Step::Grade, reading.clone()));
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_says(&rig.log(), "The grading ran nothing");

    let mut quoting = verdict(9, 8, true);
    quoting["items"][0]["evidence"] = json!("`sh add.sh 20 3` prints 23");
    let rig = Rig::with(Cast::flawless().on(Step::Grade, move |scene| match scene.visit {
        0 => scene.run(&[&reading]),
        _ => scene.run(&["sh add.sh 20 3", &put("verdict.json", &quoting)]),
    }));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Grade, 1), "you have not run the product");
    assert_eq!(rig.json(&["show", "verdict"])["items"][0]["proof"]["commands"], json!(["sh add.sh 20 3"]));
}
