//! Each checkout gets the commit that it is meant to see, and nothing else.

use sprintdeck::sandbox::Sandbox;
use sprintdeck::workspace::Checkout;

use super::{Desk, REPOSITORY, denied, shell, workspace};

#[tokio::test]
async fn nothing_but_downloads_outlives_a_step_outside_the_generators_checkout() {
    let desk = Desk::new(REPOSITORY).await;
    let commit = desk.build(&desk.base, "echo dist > .gitignore; mkdir src; touch src/b").await;
    let edits = "IFS=; echo two > a.txt; git update-index --skip-worktree a.txt; git init -q nested; \
                 mkdir dist node_modules empty $npm_config_cache/_npx; echo stray >> .gitignore; \
                 touch stray src/stray dist/x node_modules/x ~/left $XDG_CACHE_HOME/left ~/.cargo/registry/left \
                 $npm_config_cache/_npx/left $npm_config_cache/_cacache/kept ~/.cargo/registry/cache/kept; \
                 chmod 500 dist; echo done";
    let look = "IFS=; cat a.txt; echo * src/*; git status --short; find $XDG_CACHE_HOME -name left; \
                ls $npm_config_cache/_cacache/; ls ~/.cargo/registry/cache/";
    for checkout in [Checkout::Evaluator, Checkout::Checks, Checkout::Preview] {
        desk.workspace.checkout(checkout, &commit).await.unwrap();
        assert_eq!(desk.agent(checkout, edits).await, "done");
        desk.workspace.checkout(checkout, &commit).await.unwrap();
        assert_eq!(desk.agent(checkout, look).await, "one\na.txt src src/b\nkept\nkept");
    }
}

#[tokio::test]
async fn a_checkout_that_was_written_ahead_is_trusted_only_once_and_only_for_its_commit() {
    for is_first_use_at_base in [true, false] {
        let desk = Desk::new(REPOSITORY).await;
        let later = desk.build(&desk.base, "echo two > a.txt").await;
        let (commit, text) = if is_first_use_at_base { (&desk.base, "one") } else { (&later, "two") };
        desk.workspace.prepare_evaluator(&desk.base).await.unwrap();
        for _ in 0..2 {
            desk.workspace.checkout(Checkout::Evaluator, commit).await.unwrap();
            assert_eq!(desk.agent(Checkout::Evaluator, "cat a.txt; echo six > a.txt").await, text);
            desk.workspace.prepare_evaluator(commit).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_new_file_of_the_commit_replaces_whatever_the_evaluator_left_there() {
    let desk = Desk::new(REPOSITORY).await;
    let later = desk.build(&desk.base, "mkdir new; echo built > new/file").await;
    for left in
        ["mkdir new; echo left > new/file", "echo left > new", "mkdir -p new/file/in", "ln -s \"$HOME\" new"]
    {
        desk.workspace.checkout(Checkout::Evaluator, &desk.base).await.unwrap();
        assert_eq!(desk.agent(Checkout::Evaluator, &format!("ls; {left}")).await, "a.txt");
        desk.workspace.checkout(Checkout::Evaluator, &later).await.unwrap();
        assert_eq!(
            desk.agent(Checkout::Evaluator, "cat new/file; git status --short").await,
            "built",
            "{left}"
        );
    }
}

#[tokio::test]
async fn a_generators_folder_with_no_hand_edits_still_follows_a_rewind() {
    let desk = Desk::new(REPOSITORY).await;
    let later = desk.build(&desk.base, "echo two > a.txt").await;
    for (commit, text) in [(&later, "two"), (&desk.base, "one")] {
        desk.workspace.mark_handed_over(&later).unwrap();
        assert_eq!(desk.workspace.take_hand_edits().await.unwrap(), None);
        desk.workspace.checkout(Checkout::Generator, commit).await.unwrap();
        assert_eq!(desk.agent(Checkout::Generator, "cat a.txt; git status --short").await, text);
    }
}

#[tokio::test]
async fn the_generator_keeps_its_build_folders_and_home() {
    let desk = Desk::new(REPOSITORY).await;
    let commit = desk.build(&desk.base, "echo dist > .gitignore; mkdir dist; touch dist/x ~/kept").await;
    desk.workspace.checkout(Checkout::Generator, &commit).await.unwrap();
    assert_eq!(desk.agent(Checkout::Generator, "ls dist; ls ~/kept | wc -l").await, "x\n1");
}

#[tokio::test]
async fn neither_side_can_write_the_others_caches() {
    let desk = Desk::new(REPOSITORY).await;
    desk.workspace.checkout(Checkout::Evaluator, &desk.base).await.unwrap();
    for (owner, other) in
        [(Checkout::Generator, Checkout::Evaluator), (Checkout::Evaluator, Checkout::Generator)]
    {
        let list = r#"cd "$XDG_CACHE_HOME"; mkdir -p npm/_cacache; realpath ~ . npm/_cacache"#;
        let folders = desk.agent(owner, list).await;
        assert_eq!(folders.lines().count(), 3, "{folders}");
        for folder in folders.lines() {
            assert!(denied(&desk.agent(other, &format!("touch '{folder}/x'")).await), "{folder}");
        }
    }
}

#[tokio::test]
async fn changed_files_are_found_and_put_back_while_a_sandbox_is_open() {
    let desk = Desk::new(REPOSITORY).await;
    let (workspace, checkout) = (&desk.workspace, Checkout::Evaluator);
    let commit = desk.build(&desk.base, "echo b > b; echo c > c").await;
    workspace.checkout(checkout, &commit).await.unwrap();
    let sandbox = Sandbox::open(workspace.policy(checkout)).await.unwrap();
    let changes_after = async |script| {
        shell(&sandbox, script).await;
        workspace.changed_tracked_files(checkout, &commit).await.unwrap()
    };
    assert_eq!(changes_after("touch a.txt data").await, []);
    let first = changes_after("echo two > a.txt; rm b; git commit -qam hidden").await;
    assert_eq!(first.iter().map(|file| &*file.path).collect::<Vec<_>>(), ["a.txt", "b"]);
    let second = changes_after("echo six > a.txt").await;
    assert!(first[0] != second[0] && first[1] == second[1]);

    workspace.restore_tracked_files(checkout, &commit).await.unwrap();
    assert_eq!(changes_after("true").await, []);
    assert_eq!(shell(&sandbox, "cat a.txt b; git status --short").await, "one\nb\n?? data");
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
    assert_eq!(desk.workspace.prepare().await.unwrap(), desk.base);
    assert_eq!(desk.agent(Checkout::Generator, "ls").await, "half-done");
}

#[tokio::test]
async fn an_audit_cannot_tell_which_run_it_grades() {
    let desk = Desk::new(REPOSITORY).await;
    desk.workspace.checkout(Checkout::Audit, &desk.base).await.unwrap();
    assert_eq!(
        desk.agent(Checkout::Audit, "ls -A; git log --all --format=%s").await,
        ".git\n.sprintdeck\na.txt\nBuild"
    );
    let seen = desk.agent(Checkout::Audit, "env; ls -la ~; find .git; grep -rI '' .git").await;
    assert!(!seen.contains("/r1") && !seen.contains(&desk.base), "{seen}");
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
    let commit = desk.build(&desk.base, "mkdir -p kept/out; touch kept/out/x").await;
    for trap in [
        "rm -r .sprintdeck; ln -s kept .sprintdeck",
        "rm -r .sprintdeck/out; ln -s ../kept/out .sprintdeck/out",
    ] {
        desk.agent(Checkout::Generator, trap).await;
        desk.workspace.checkout(Checkout::Generator, &commit).await.unwrap();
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
    desk.workspace.deliver(&second, &[], None).await.unwrap();

    fork.adopt(&desk.run_dir()).await.unwrap();
    std::fs::remove_dir_all(desk.run_dir()).unwrap();
    assert_eq!(fork.prepare().await.unwrap(), desk.base);
    fork.checkout(Checkout::Generator, &first).await.unwrap();
    assert!(fork.workdir(Checkout::Generator).join("a").exists());
    assert_eq!(fork.deliver(&first, &[], None).await.unwrap().branch, "sprintdeck/r2");
    assert_eq!(desk.user("git rev-parse HEAD"), second);
}
