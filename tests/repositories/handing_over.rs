//! What a commit holds, and what goes back to the agent.

use super::*;

const SECRET: &str = "made-up-4eC39HqLyjWD";

#[test]
fn staged_changes_and_the_users_excludes_decide_as_in_their_own_git() {
    let work = "echo .env >> .gitignore; git rm -q --cached .env; touch forced.csv other.csv x.global x.local; git add -f forced.csv";
    let rig = project(building(&[work]), "echo '*.csv' > .gitignore; touch .env");
    rig.write("home/.config/git/ignore", "*.global");
    rig.write("project/.git/info/exclude", "*.local");
    passes(&rig, &[]);
    assert_eq!(changes(&rig), "D .env, M .gitignore, A add.sh, A forced.csv");
}

#[test]
fn line_endings_are_the_users_and_untouched_files_keep_theirs() {
    let rig = project(building(&[r"touch *; printf 'a\r\n' > new.c"]), r"printf 'a\r\n' > old.txt");
    rig.sh("git config core.autocrlf true; echo '*.txt text' > .gitattributes; git add .gitattributes; git commit -qm Attributes");
    passes(&rig, &[]);
    assert_eq!(
        (changes(&rig), rig.sh(&format!("git show {}:new.c", branch(&rig)))),
        ("A add.sh, A new.c".into(), "a\n".into())
    );
}

#[test]
fn source_in_a_folder_named_as_dependencies_is_delivered() {
    let work = "mkdir -p lib/node_modules/new test/app/node_modules; touch lib/node_modules/new/i.js test/app/node_modules/i.js; git add -f test";
    let rig = project(
        building(&[work]),
        "echo /node_modules/ > .gitignore; mkdir -p lib/node_modules; touch lib/node_modules/old.js",
    );
    passes(&rig, &[]);
    assert_eq!(changes(&rig), "A add.sh, A lib/node_modules/new/i.js, A test/app/node_modules/i.js");
    assert_eq!(rig.visits(Step::Build).len(), 1);
}

#[test]
fn what_must_not_be_committed_goes_back_to_the_agent_and_enters_no_history() {
    let faults = "echo $PAY_KEY > key; truncate -s 51M big; git add -A; git add -f .env; git commit -qm all; mkdir node_modules; touch node_modules/x";
    let fixes = "git rm -qf key big; git rm -q --cached .env; echo node_modules >> .gitignore";
    let rig = building(&[faults, fixes]).env("PAY_KEY", SECRET).config("pass_env = ['PAY_KEY']");
    let rig = project(rig, "echo .env > .gitignore; echo A=1 > .env");
    passes(&rig, &["--copy", ".env", "--history", "rounds"]);
    for fault in [
        "key holds the value of a secret",
        "big has 51 MiB",
        ".env must not be committed",
        "git does not ignore node_modules",
    ] {
        assert_says(&rig.told(Step::Build, 1), fault);
    }
    assert_eq!(rig.sh("git log --all --format= --name-only | sort -u"), ".gitignore\nadd.sh\n");
}

#[test]
fn a_secret_that_the_agent_leaves_in_pauses_the_run_and_one_that_the_project_had_does_not() {
    let rig = |files| {
        project(
            building(&["echo $PAY_KEY > key"]).env("PAY_KEY", SECRET).config("pass_env = ['PAY_KEY']"),
            files,
        )
    };
    let leaking = rig("touch a");
    assert_eq!(leaking.run(&[]), 4);
    assert!(
        leaking.status()["pause"]["cause"] == "handoff" && !leaking.sh("git log -p --all").contains(SECRET)
    );
    passes(&rig("echo $PAY_KEY > example"), &[]);
}

#[test]
fn dependencies_that_stay_unignored_are_left_out_and_the_operator_is_told() {
    let rig = project(building(&["mkdir -p node_modules; touch node_modules/x"]), "touch a");
    passes(&rig, &[]);
    assert_says(&rig.cli(&["log"]), "Left out of the commit, as dependencies or build output: node_modules");
    assert_eq!((changes(&rig), rig.visits(Step::Build).len()), ("A add.sh".to_owned(), 2));
}

#[test]
fn an_edit_in_a_submodule_is_refused_with_the_way_to_undo_it() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| {
        let undo = scene
            .told
            .lines()
            .find_map(|line| line.split_once("repository with: "))
            .map(|(_, command)| command);
        let work = undo.map_or("echo more >> vendor/x; touch vendor/new".to_owned(), |undo| {
            format!("rm vendor/new; {undo}")
        });
        scene.run(&[&format!("{work}; {}", build("+"))])
    }));
    let rig = project(
        rig,
        &format!(
            "git init -q ../dep; (cd ../dep; echo x > x; {COMMIT} x); git submodule -q add ../dep vendor"
        ),
    );
    let engine = rig.start_to_verdict(&[]);
    assert_says(&rig.refused(&["shell", "--", "touch", "vendor/mine"]), "cannot be delivered: mine.");
    rig.cli(&["shell", "--discard"]);
    rig.approve(&["verdict"]);
    assert_eq!(engine.wait(), 0);
    assert_says(
        &rig.told(Step::Build, 1),
        "vendor is a submodule, so your changes there cannot be delivered: x, new.",
    );
    assert_eq!(changes(&rig), "A add.sh");
}

#[test]
fn a_file_that_the_users_git_would_encrypt_is_never_committed_in_the_clear() {
    let rig = project(
        building(&["echo plain > new.key", "rm new.key"]),
        "echo '*.key filter=git-crypt' > .gitattributes",
    );
    rig.sh("git config filter.git-crypt.clean 'tr a-z n-za-m'");
    passes(&rig, &[]);
    assert_says(&rig.told(Step::Build, 1), "new.key would have to be encrypted");
    assert_says(&rig.log(), "does not see what your git filters do: git-crypt.");
}
