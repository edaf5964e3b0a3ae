//! Each checkout gets the commit that it is meant to see, and nothing else.

use sprintdeck::workspace::Checkout;

use super::{Desk, REPOSITORY, denied, workspace};

#[tokio::test]
async fn the_evaluators_edits_go_and_its_build_folders_stay() {
    let desk = Desk::new(REPOSITORY).await;
    let commit = desk.build(&desk.base, "echo dist > .gitignore").await;
    desk.workspace.checkout(Checkout::Evaluator, &commit).await.unwrap();
    let edits = "echo two > a.txt; git update-index --skip-worktree a.txt; git init -q nested; \
                 mkdir dist node_modules; touch stray dist/x node_modules/x; echo stray >> .gitignore";
    desk.agent(Checkout::Evaluator, edits).await;
    desk.workspace.checkout(Checkout::Evaluator, &commit).await.unwrap();
    let seen = desk.agent(Checkout::Evaluator, "cat a.txt; echo *; git status --short").await;
    assert_eq!(seen, "one\na.txt dist node_modules");
}

#[tokio::test]
async fn a_rewind_rescues_uncommitted_work_and_keeps_later_handoffs() {
    let desk = Desk::new(REPOSITORY).await;
    let later = desk.build(&desk.base, "touch b").await;
    desk.agent(Checkout::Generator, "echo precious > c").await;
    desk.workspace.checkout(Checkout::Generator, &desk.base).await.unwrap();
    assert_eq!(
        desk.agent(Checkout::Generator, "ls; git rev-parse HEAD").await,
        format!("a.txt\n{}", desk.base)
    );
    desk.commits("git gc -q --prune=now");
    assert_eq!(
        desk.commits("git show \"$(git for-each-ref --format='%(refname)' refs/rescued):c\""),
        "precious"
    );
    assert_eq!(desk.files(&later), "a.txt b");
}

#[tokio::test]
async fn preparing_again_leaves_work_in_progress_alone() {
    let desk = Desk::new("").await;
    desk.agent(Checkout::Generator, "touch half-done").await;
    assert_eq!(desk.workspace.prepare(true).await.unwrap(), desk.base);
    assert_eq!(desk.agent(Checkout::Generator, "ls").await, "half-done");
}

#[tokio::test]
async fn an_audit_cannot_tell_which_run_it_grades() {
    let desk = Desk::new(REPOSITORY).await;
    desk.workspace.checkout(Checkout::Audit, &desk.base).await.unwrap();
    assert_eq!(desk.agent(Checkout::Audit, "ls -A").await, "a.txt");
    assert!(!desk.agent(Checkout::Audit, "env; ls -la ~").await.contains("/r1"));
    let workdir = desk.workspace.workdir(Checkout::Audit);
    drop(desk.workspace);
    sprintdeck::sandbox::wait_for_background_removals();
    assert!(!workdir.exists());
}

#[tokio::test]
async fn one_checkout_cannot_change_another_or_the_commit_store() {
    let desk = Desk::new(REPOSITORY).await;
    desk.workspace.checkout(Checkout::Evaluator, &desk.base).await.unwrap();
    let commits = "../../../vault.git";
    for path in [
        "../../evaluator/project/x",
        "../indexes/x",
        &format!("{commits}/objects/x"),
        &format!("{commits}/config"),
    ] {
        assert!(denied(&desk.agent(Checkout::Generator, &format!("echo >> {path}")).await), "{path}");
    }
}

#[tokio::test]
async fn emptying_the_exchange_follows_no_link() {
    let desk = Desk::new("").await;
    for trap in ["ln -s kept .sprintdeck", "rm -r .sprintdeck/out; ln -s ../kept/out .sprintdeck/out"] {
        desk.agent(Checkout::Generator, &format!("mkdir -p kept/out; touch kept/out/x; {trap}")).await;
        desk.workspace.reset_exchange(Checkout::Generator).await.unwrap();
        let seen = desk.agent(Checkout::Generator, "echo .sprintdeck/* .sprintdeck/out/* kept/out/*").await;
        assert_eq!(seen, ".sprintdeck/in .sprintdeck/out .sprintdeck/out/* kept/out/x");
    }
}

#[tokio::test]
async fn a_fork_has_every_commit_and_leaves_the_first_runs_result_alone() {
    let desk = Desk::new("").await;
    let fork = workspace(desk.scratch.path(), &desk.project, "r2").await;
    let first = desk.build(&desk.base, "touch a").await;
    let second = desk.build(&first, "touch b").await;
    desk.workspace.deliver(&second, None).await.unwrap();

    fork.adopt(&desk.run_dir()).await.unwrap();
    std::fs::remove_dir_all(desk.run_dir()).unwrap();
    assert_eq!(fork.prepare(true).await.unwrap(), desk.base);
    fork.checkout(Checkout::Generator, &first).await.unwrap();
    assert!(fork.workdir(Checkout::Generator).join("a").exists());
    assert_eq!(fork.deliver(&first, None).await.unwrap().branch, "sprintdeck/r2");
    assert_eq!(desk.user("git rev-parse HEAD"), second);
}
