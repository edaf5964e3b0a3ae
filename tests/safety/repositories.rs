//! Whole runs against git as people really have it. `tests/workspace` has the single cases.

use super::{assert_adder_delivered, building_after, resume};
use crate::support::*;
use crate::workspace::{REPOSITORY, user};

/// No identity, a signing key that does not exist, and hooks that leave a mark and refuse everything.
fn with_awkward_git(rig: &Rig) {
    for hook in ["pre-commit", "post-checkout", "reference-transaction", "post-index-change"] {
        rig.write(
            format!("home/hooks/{hook}"),
            format!("#!/bin/sh\ntouch {}/hook-ran\nexit 1", rig.root.display()),
        );
    }
    user(&rig.home, "chmod +x hooks/*");
    let config = "[core]\nhooksPath = ~/hooks\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n\
                  [user]\nuseConfigOnly = true\n[safe]\nbareRepository = explicit\n[protocol]\nallow = never\n";
    rig.write("home/.gitconfig", config);
}

#[test]
fn global_hooks_and_signing_stop_neither_the_agent_nor_delivery() {
    let rig = Rig::with(building_after(&["touch own; git add own; git commit -m Own"]));
    with_awkward_git(&rig);
    assert_eq!(rig.run(&["--history", "rounds"]), 0);
    assert!(!rig.root.join("hook-ran").exists());
    assert!(user(&rig.project, "git log --format=%s").contains("Own"));
    assert_adder_delivered(&rig);
}

#[test]
fn a_dirty_subfolder_with_an_odd_path_gets_only_a_branch() {
    let rig = Rig::with(building_after(&["rm -rf ../.git; mkdir node_modules; touch node_modules/x"]));
    let root = rig.write("mon café/le web/index", "").ancestors().nth(2).unwrap().to_owned();
    user(&root, &format!("{REPOSITORY}; git checkout -q --detach; echo mine > a.txt"));
    with_awkward_git(&rig);
    // As when started from a git hook or alias.
    let rig = rig.env("GIT_DIR", "/nowhere").env("GIT_INDEX_FILE", "/nowhere");

    assert_eq!(rig.run(&["--dir", "mon café/le web"]), 0);
    assert!(rig.log().contains("uncommitted"), "{}", rig.log());
    let branch = format!("sprintdeck/{}", rig.status()["id"].as_str().unwrap());
    assert_eq!(
        user(&root, &format!("git diff --name-only HEAD {branch}; git status --short")),
        "le web/add.sh\n M a.txt"
    );
    assert!(!rig.root.join("hook-ran").exists());
}

#[test]
fn files_without_a_repository_are_refused_before_anything_is_spent() {
    let rig = Rig::new();
    rig.write("project/notes", "mine");
    assert_eq!(rig.run(&[]), 2);
    assert!(rig.log().contains("git init") && rig.server.requests().is_empty(), "{}", rig.log());
}

#[test]
fn a_file_that_the_user_made_meanwhile_is_not_overwritten() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract"]);
    rig.write("project/add.sh", "mine");
    rig.approve(&["build", "verdict"]);
    assert_eq!(engine.wait(), 0);
    assert!(rig.log().contains("would be overwritten"), "{}", rig.log());
    assert_eq!(
        rig.sh("cat add.sh; git show $(git branch --list 'sprintdeck/*'):add.sh | sh -s 2 3"),
        "mine5\n"
    );
}

#[test]
fn a_project_that_moves_pauses_the_run_until_it_is_told_where() {
    let rig = Rig::with(Cast::flawless());
    user(&rig.root, &format!("mkdir project; cd project; {REPOSITORY}"));
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract"]);
    rig.gate("build");
    user(
        &rig.root,
        "mv project moved; mkdir stranger; cd stranger; git init -q; git commit -qm x --allow-empty",
    );
    rig.approve(&["build", "verdict"]);
    assert_eq!(engine.wait(), 4);
    assert!(rig.log().contains("resume --dir") && !rig.project.exists(), "{}", rig.log());
    let requests = rig.server.requests().len();

    assert_ne!(resume(&rig).wait(), 0);
    assert_ne!(rig.spawn(&["resume", "--headless", "--dir", "stranger"]).wait(), 0);
    assert_eq!(rig.spawn(&["resume", "--headless", "--dir", "moved"]).wait(), 0);
    assert_eq!(
        user(&rig.root, "cd moved; git show $(git branch --list 'sprintdeck/*'):add.sh | sh -s 2 3"),
        "5"
    );
    assert_eq!(user(&rig.root, "git -C stranger branch --list 'sprintdeck/*'"), "");
    assert_eq!(rig.server.requests().len(), requests);
}
