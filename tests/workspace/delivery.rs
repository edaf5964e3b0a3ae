//! Delivery never overwrites what the user changed.

use super::{Desk, REPOSITORY};

/// A run that has delivered one commit, and a second commit that it has yet to deliver.
async fn between_deliveries(set_up: &str) -> (Desk, String, String) {
    let desk = Desk::new(set_up).await;
    let first = desk.build(&desk.base, "echo first > app; echo notes > notes; echo local > .gitignore").await;
    let second = desk
        .build(&first, "echo second > app; echo new > new; touch local; git add -f local; git commit -qm x")
        .await;
    assert_eq!(desk.workspace.deliver(&first, &[], None).await.unwrap().note, None);
    (desk, first, second)
}

#[tokio::test]
async fn a_repository_gets_a_branch_and_nothing_else_changes() {
    let desk =
        Desk::new(&format!("{REPOSITORY}; echo staged > a.txt; git add -A; touch loose .git/index.lock"))
            .await;
    let everything =
        "find . -type f ! -path './.git/objects/*' ! -path '*/sprintdeck/*' -exec cksum {} + | sort";
    let before = desk.user(everything);
    let commit = desk.build(&desk.base, "touch b").await;
    let delivery = desk.workspace.deliver(&commit, &[], None).await.unwrap();
    assert_eq!((&*delivery.branch, delivery.checked_out), ("sprintdeck/r1", false));
    assert_eq!((desk.user("git rev-parse sprintdeck/r1"), desk.user(everything)), (commit, before));
}

#[tokio::test]
async fn delivery_can_be_repeated_and_can_go_backwards() {
    for (set_up, branch) in [("", "main"), (REPOSITORY, "sprintdeck/r1")] {
        let (desk, first, second) = between_deliveries(set_up).await;
        for commit in [&second, &second, &first] {
            let delivery = desk.workspace.deliver(commit, &[], Some(&first)).await.unwrap();
            assert_eq!((&*delivery.branch, delivery.note), (branch, None));
            assert_eq!(desk.user(&format!("git rev-parse {branch}; git status --short")), *commit);
        }
    }
}

#[tokio::test]
async fn edits_that_are_not_in_the_way_stay_in_a_new_folder() {
    let (desk, first, second) = between_deliveries("").await;
    desk.user("echo mine > notes; echo mine > other");
    assert!(desk.workspace.deliver(&second, &[], Some(&first)).await.unwrap().checked_out);
    assert_eq!(desk.user("cat app notes other"), "second\nmine\nmine");
}

#[tokio::test]
async fn whatever_is_in_the_way_stays_and_the_result_goes_to_another_branch() {
    for (set_up, change, branch, why) in [
        ("", "echo mine > app", "sprintdeck/r1", "would be overwritten"),
        ("", "echo mine > new", "sprintdeck/r1", "would be overwritten"),
        ("", "echo mine > local", "sprintdeck/r1", "would be overwritten"),
        ("", "echo mine > notes; git commit -qam mine", "sprintdeck/r1", "did not make"),
        ("", "git switch -qc mine", "sprintdeck/r1", "no longer on main"),
        ("", "touch .git/index.lock", "sprintdeck/r1", "index.lock"),
        (REPOSITORY, "git switch -q sprintdeck/r1", "sprintdeck/r1-2", "is checked out"),
        (
            REPOSITORY,
            "git branch -f sprintdeck/r1 $(git commit-tree -p main -m mine main^{tree})",
            "sprintdeck/r1-2",
            "did not make",
        ),
        (REPOSITORY, "touch .git/refs/heads/sprintdeck/r1.lock", "sprintdeck/r1-2", "is locked"),
    ] {
        let (desk, first, second) = between_deliveries(set_up).await;
        desk.user(change);
        let theirs = format!("cksum *; git for-each-ref | grep -v '{branch}$'; git status --short --branch");
        let before = desk.user(&theirs);
        let delivery = desk.workspace.deliver(&second, &[], Some(&first)).await.unwrap();
        assert!(
            !delivery.checked_out && delivery.note.as_ref().unwrap().contains(why),
            "{change}: {delivery:?}"
        );
        assert_eq!((desk.user(&format!("git rev-parse {branch}")), desk.user(&theirs)), (second, before));
    }
}

#[tokio::test]
async fn a_branch_named_sprintdeck_is_no_obstacle() {
    let desk = Desk::new(&format!("{REPOSITORY}; git branch sprintdeck")).await;
    let commit = desk.build(&desk.base, "touch b").await;
    assert_eq!(desk.workspace.deliver(&commit, &[], None).await.unwrap().branch, "sprintdeck-r1");
}

#[tokio::test]
async fn a_moved_project_is_an_error_and_nothing_appears_in_its_place() {
    for set_up in ["", REPOSITORY] {
        let (desk, first, second) = between_deliveries(set_up).await;
        std::fs::rename(&desk.project, desk.scratch.path().join("elsewhere")).unwrap();
        let error = desk.workspace.deliver(&second, &[], Some(&first)).await.unwrap_err().to_string();
        assert!(error.contains("resume --dir") && !desk.project.exists(), "{error}");
    }
}

#[tokio::test]
async fn half_a_repository_is_completed_and_the_one_around_it_is_left_alone() {
    let desk = Desk::in_subfolder(REPOSITORY, "new").await;
    let commit = desk.build(&desk.base, "touch b").await;
    desk.user("mkdir -p new/.git/hooks");
    assert!(desk.workspace.deliver(&commit, &[], None).await.unwrap().checked_out);
    assert_eq!(desk.user("git branch; git -C new ls-files"), "* main\nb");
}
