//! The kinds of folder that a run can start from.

use sprintdeck::workspace::{Checkout, Origin};
use tempfile::TempDir;

use super::{Desk, REPOSITORY, denied, user};

#[tokio::test]
async fn a_missing_folder_is_fresh_and_is_not_created() {
    let scratch = TempDir::new().unwrap();
    let origin = Origin::inspect(&scratch.path().join("new/app")).await.unwrap();
    assert!(origin.project.fresh && origin.project.root.ends_with("new/app"));
    assert!(!scratch.path().join("new").exists());
}

#[tokio::test]
async fn the_branch_of_an_earlier_run_is_never_taken_for_head() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path();
    user(dir, &format!("{REPOSITORY}; git switch -qc sprintdeck/a; git commit -qm 2 --allow-empty"));
    let head = user(dir, "git switch -q main; git pack-refs --all; git rev-parse HEAD");
    let origin = Origin::inspect(dir).await.unwrap();
    assert_eq!((origin.project.base, origin.unmerged), (Some(head), vec!["sprintdeck/a".to_owned()]));
    user(dir, "git switch -q --orphan empty");
    assert_eq!(Origin::inspect(dir).await.unwrap().project.base, None);
}

#[tokio::test]
async fn a_path_with_a_line_break_is_refused() {
    let scratch = TempDir::new().unwrap();
    user(scratch.path(), &format!("mkdir 'a\nb'; cd 'a\nb'; {REPOSITORY}"));
    let error = Origin::inspect(&scratch.path().join("a\nb")).await.unwrap_err().to_string();
    assert!(error.contains("has a line break in it"), "{error}");
}

#[tokio::test]
async fn files_that_no_commit_holds_are_refused_with_a_hint() {
    let scratch = TempDir::new().unwrap();
    user(
        scratch.path(),
        &format!("mkdir loose repo; touch loose/a; cd repo; {REPOSITORY}; mkdir new; touch new/a"),
    );
    for (dir, expected) in [
        ("loose", "is not a git repository.\nhint: Commit them first"),
        ("repo/new", "has none of them.\nhint: Commit them first"),
        ("loose/a", "cannot be the project's folder"),
    ] {
        let error = Origin::inspect(&scratch.path().join(dir)).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{dir}: {error}");
    }
}

#[tokio::test]
async fn a_dirty_detached_checkout_starts_from_head_and_stays_as_it_is() {
    let set_up = format!(
        "{REPOSITORY}; git checkout -q --detach; echo two > a.txt; git commit -qam 2; echo 3 > a.txt"
    );
    let desk = Desk::new(&set_up).await;
    let origin = Origin::inspect(&desk.project).await.unwrap();
    assert_eq!((origin.changed, origin.branch), (vec!["a.txt".to_owned()], None));
    assert_eq!(desk.agent(Checkout::Generator, "cat a.txt; git status --short").await, "two");
    assert_eq!((desk.user("git rev-parse HEAD"), desk.user("cat a.txt")), (desk.base, "3".into()));
}

#[tokio::test]
async fn every_kind_of_repository_gets_its_result() {
    let history =
        format!("mkdir ../up; cd ../up; {REPOSITORY}; echo two > a.txt; git commit -qam 2; cd \"$OLDPWD\"");
    let upstream = "\"file://$(cd ../up; pwd)\"";
    for set_up in [
        "git init -q".to_owned(),
        REPOSITORY.replace("init", "init --object-format=sha256"),
        format!("{history}; git clone -q --depth 1 {upstream} ."),
        format!(
            "{history}; git -C ../up config uploadpack.allowFilter 1; git clone -q --filter=blob:none {upstream} ."
        ),
        format!("{history}; git -C ../up worktree add -q --detach \"$PWD\""),
    ] {
        let desk = Desk::new(&set_up).await;
        let commit =
            desk.build(&desk.base, "git log >/dev/null; echo b > b; git add b; git commit -qm own").await;
        desk.workspace.deliver(&commit, &[], None).await.unwrap();
        assert_eq!(
            desk.user("git log -1 --format=%s sprintdeck/r1; git show sprintdeck/r1:b"),
            "own\nb",
            "{set_up}"
        );
    }
}

#[tokio::test]
async fn a_subfolder_is_the_working_folder_inside_the_whole_repository() {
    let desk =
        Desk::in_subfolder(&format!("mkdir -p apps/web; touch apps/web/x; {REPOSITORY}"), "apps/web").await;
    let commit = desk.build(&desk.base, "cp ../../a.txt y; touch .sprintdeck/out/build.json").await;
    assert_eq!(desk.files(&commit), "a.txt apps/web/x apps/web/y");
    assert_eq!(desk.commits(&format!("git show {commit}:apps/web/y")), "one");
}

#[tokio::test]
async fn a_subfolder_swapped_for_a_link_opens_nothing() {
    let desk = Desk::in_subfolder(&format!("mkdir web; touch web/x; {REPOSITORY}"), "web").await;
    desk.agent(Checkout::Generator, &format!("cd ..; rm -r web; ln -s '{}' web", desk.project.display()))
        .await;
    assert!(denied(&desk.agent(Checkout::Generator, "echo spoilt > web/a.txt").await));
    assert_eq!(desk.user("git status --short"), "");
}

#[tokio::test]
async fn submodules_are_there_to_build_with_and_stay_submodules() {
    let library = format!("mkdir ../lib; cd ../lib; {REPOSITORY}; cd \"$OLDPWD\"");
    let add = "git submodule -q add ../lib lib; git submodule -q add ../lib unused; git commit -qm modules";
    let desk = Desk::new(&format!("{library}; {REPOSITORY}; {add}; git submodule -q deinit unused")).await;
    let commit = desk.build(&desk.base, "cp lib/a.txt b.txt; git add -A; git commit -qm own").await;
    assert_eq!(desk.commits(&format!("git diff --name-status {} {commit}", desk.base)), "A\tb.txt");
    desk.workspace.checkout(Checkout::Evaluator, &commit).await.unwrap();
    desk.agent(Checkout::Evaluator, "echo two > lib/a.txt; echo built > lib/out").await;
    let changed = desk.workspace.changed_tracked_files(Checkout::Evaluator, &commit).await.unwrap();
    assert!(matches!(&changed[..], [file] if file.path == "lib/a.txt"), "{changed:?}");
    desk.workspace.checkout(Checkout::Evaluator, &commit).await.unwrap();
    assert_eq!(desk.agent(Checkout::Evaluator, "cat lib/*; git status --short").await, "one");
}
