//! A handoff survives whatever an agent does to its clone.

use sprintdeck::workspace::{Checkout, diff};

use super::{Desk, REPOSITORY};

#[tokio::test]
async fn no_change_makes_no_commit() {
    let desk = Desk::new(REPOSITORY).await;
    let busywork = "touch a.txt .sprintdeck/out/build.json; git commit -qm nothing --allow-empty";
    assert_eq!(desk.build(&desk.base, busywork).await, desk.base);
}

#[tokio::test]
async fn the_agents_commits_are_kept_and_the_rest_continues_top() {
    let desk = Desk::new(REPOSITORY).await;
    let commit =
        desk.build(&desk.base, "git switch -qc topic; git mv a.txt b; git commit -qm own; echo c > c").await;
    assert_eq!(desk.commits(&format!("git log --format=%s {commit}")), "Handoff\nown\nfirst");
    assert_eq!(desk.agent(Checkout::Generator, "git status --short; git rev-parse HEAD").await, commit);
    assert!(diff(&desk.run_dir(), &desk.base, &commit).await.unwrap().contains("rename to b"));
    assert_eq!(desk.hand_over(&desk.base, "After a crash").await, commit);
}

#[tokio::test]
async fn a_corrupted_repository_loses_neither_files_nor_history() {
    let desk = Desk::new(REPOSITORY).await;
    let mut parent = desk.base.clone();
    for (round, damage) in [
        "rm -rf .git",
        "rm -rf .git; git init -q; git add -A; git commit -qm anew",
        "git commit -q --amend -m rewritten; git reflog expire --expire=now --all; git gc -q --prune=now",
        "touch .git/index.lock .git/HEAD.lock .git/refs/heads/main.lock",
        "echo '[' > .git/config; echo junk > .git/index",
        "rm -rf .git; ln -s / .git",
        "git update-index --skip-worktree a.txt; echo '*' > .git/info/exclude",
    ]
    .into_iter()
    .enumerate()
    {
        let commit = desk.build(&parent, &format!("{damage}; echo {round} > a.txt")).await;
        assert_eq!(
            desk.commits(&format!("git rev-parse {commit}^; git show {commit}:a.txt")),
            format!("{parent}\n{round}")
        );
        assert_eq!(
            desk.agent(Checkout::Generator, "git status --short; git rev-parse HEAD").await,
            commit,
            "{damage}"
        );
        parent = commit;
    }
    assert_eq!(desk.commits("git fsck --no-progress --unreachable"), "");
}

#[tokio::test]
async fn dependencies_and_build_output_stay_out_even_when_committed() {
    let desk = Desk::new(REPOSITORY).await;
    let clutter = "mkdir -p web/node_modules/p target/x env/bin src/target .sprintdeck/out; touch web/node_modules/p/i.js \
                   target/CACHEDIR.TAG target/x/y env/pyvenv.cfg env/bin/python src/target/mod.rs .sprintdeck/out/x";
    let first = desk.build(&desk.base, clutter).await;
    let second = desk.build(&first, "touch b; git add -Af; git commit -qm everything").await;
    assert_eq!(desk.files(&second), "a.txt b src/target/mod.rs");
    assert!(!desk.commits("git rev-list --objects --all").contains("node_modules"));
}

#[tokio::test]
async fn a_nested_repository_is_handed_over_as_files() {
    let desk = Desk::new(REPOSITORY).await;
    let first = desk.build(&desk.base, "git init -q app; git init -q app/deep; touch app/x app/deep/y").await;
    assert_eq!(desk.files(&first), "a.txt app/deep/y app/x");
    let committed = format!("mkdir api; (cd api; {REPOSITORY}); git add -A; git commit -qm link");
    assert_eq!(desk.files(&desk.build(&first, &committed).await), "a.txt api/a.txt app/deep/y app/x");
}

#[tokio::test]
async fn odd_names_links_and_modes_arrive_as_they_are() {
    let desk = Desk::new(REPOSITORY).await;
    let odd =
        r"rm a.txt; mkdir a.txt; touch a.txt/in $'new\nline' $'\xff' ./--all ':(x)*'; ln -s /etc/passwd link";
    let commit =
        desk.build(&desk.base, &format!("{odd}; echo 'echo ran' > run; chmod +x run; mkfifo pipe")).await;
    desk.workspace.checkout(Checkout::Evaluator, &commit).await.unwrap();
    let probe = "rm -f pipe; ./run; readlink link; ls -bR";
    assert_eq!(desk.agent(Checkout::Evaluator, probe).await, desk.agent(Checkout::Generator, probe).await);
}

#[tokio::test]
async fn a_path_may_change_from_any_kind_to_any_other() {
    let kinds = [
        ("true", ""),
        ("echo one > it", "100644 it"),
        ("ln -s other it", "120000 it"),
        ("mkdir it; touch it/in", "100644 it/in"),
        ("git init -q it; touch it/in; git -C it add in; git -C it commit -qm own", "100644 it/in"),
    ];
    let desk = Desk::new(&format!("mkdir other; touch other/in; {REPOSITORY}")).await;
    let mut commit = desk.base.clone();
    // Each kind follows each other one once.
    for kind in (1..kinds.len()).flat_map(|stride| (0..kinds.len()).map(move |turn| turn * stride)).chain([0])
    {
        let (make, entry) = kinds[kind % kinds.len()];
        commit = desk.build(&commit, &format!("rm -rf it; {make}; echo more >> a.txt")).await;
        let listed = desk.commits(&format!("git ls-tree -r {commit} it | awk '{{print $1, $4}}'"));
        assert_eq!(listed, entry, "{make}");
    }
    assert_eq!(desk.commits(&format!("git show {commit}:a.txt | grep -c more")), "21");
}

#[tokio::test]
async fn an_edit_that_changes_neither_size_nor_second_is_seen() {
    let desk = Desk::new(REPOSITORY).await;
    let mut commit = desk.base.clone();
    for text in ["two", "six", "ten", "one", "red"] {
        commit = desk.build(&commit, &format!("echo {text} > a.txt")).await;
        assert_eq!(desk.commits(&format!("git show {commit}:a.txt")), text);
        assert_eq!(desk.build(&commit, "true").await, commit);
    }
}

#[tokio::test]
async fn hooks_and_filters_in_the_clone_never_run_for_the_harness() {
    let desk = Desk::new(REPOSITORY).await;
    let traps = r#"printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" > .git/trap; chmod +x .git/trap; mkdir .git/hooks
        for hook in pre-commit post-commit reference-transaction post-index-change; do cp .git/trap .git/hooks/$hook; done
        for key in core.fsmonitor filter.x.clean uploadpack.packObjectsHook; do
            git config $key "$PWD/.git/trap"; git config --global $key "$PWD/.git/trap"
        done
        echo '* filter=x' > .gitattributes"#;
    let commit = desk.build(&desk.base, traps).await;
    assert_eq!(desk.files(&commit), ".gitattributes a.txt");
    assert!(!desk.workspace.workdir(Checkout::Generator).join("ran").exists());
}

#[tokio::test]
async fn a_lock_left_by_a_crash_does_not_stop_the_next_handoff() {
    let desk = Desk::new(REPOSITORY).await;
    std::fs::write(desk.run_dir().join("work/generator/indexes/index.lock"), "").unwrap();
    assert_eq!(desk.files(&desk.build(&desk.base, "touch b").await), "a.txt b");
}

#[tokio::test]
async fn a_handoff_needs_no_earlier_index_even_of_an_empty_project() {
    for project in ["", REPOSITORY] {
        let desk = Desk::new(project).await;
        std::fs::remove_dir_all(desk.run_dir().join("work/generator/indexes")).unwrap();
        assert_eq!(desk.build(&desk.base, "true").await, desk.base);
    }
}
