//! What a run sees of the user's folder.

use super::*;

const KEY_IN_FILE: &str = "made-up-4eC39HqLyjWD";

#[test]
fn copied_files_reach_every_checkout_and_no_commit() {
    let look = "cat .env conf/local.toml 'my data/a'";
    let cast = Cast::new()
        .on(Step::Build, move |scene| {
            scene.run(&[&format!("{look}; echo new > conf/app.toml; git add -A; {}", build("+"))])
        })
        .on(Step::Grade, move |scene| {
            scene.run(&[&format!(".sprintdeck/bin/app reset; {look}; {}", scene.usual_command())])
        });
    let rig = project(
        Rig::with(cast),
        r"printf '.env\nlocal.toml\n*.db\n' > .gitignore; printf '.env\nlocal.toml\nnotes\n' > .worktreeinclude",
    );
    rig.sh(&format!("mkdir conf 'my data'; echo one > conf/local.toml; echo two > 'my data/a'; touch notes big.db; printf 'MODE=dev\nPAY_KEY={KEY_IN_FILE}\n' > .env"));
    passes(&rig, &["--copy", "my data", "--check", ". ./.env && test $MODE = dev"]);

    for step in [Step::Build, Step::Grade] {
        assert_says(&printed(&rig, step), "MODE=dev\nPAY_KEY=[redacted]\none\ntwo");
    }
    assert_eq!(changes(&rig), "A add.sh, A conf/app.toml");
    for said in [
        "never committed: .env, conf/local.toml, my data.",
        "does not see ignored files: big.db.",
        "uncommitted changes: notes.",
    ] {
        assert_says(&rig.log(), said);
    }
}

#[test]
fn what_cannot_be_copied_is_refused_before_the_run_exists() {
    let rig = project(Rig::new(), "touch a ../outside");
    for (path, why) in [
        ("missing", "cannot copy"),
        ("a", "git tracks a"),
        ("../outside", "Use --attach"),
        (".git", "no file or folder inside"),
    ] {
        assert_says(&rig.refused(&rig.run_args(&["--headless", "--copy", path])), why);
    }
    assert_says(&rig.cli(&["list"]), "no runs");
}

#[test]
fn the_set_up_runs_before_agents_and_checks_and_leaves_nothing_in_the_result() {
    let cast = parts::cast(&[&[], &[1]])
        .on(Step::Build, |scene| scene.run(&[&parts::built(scene, "cat made")]))
        .on(Step::Grade, |scene| {
            let check =
                parts::proven(scene, serde_json::json!([])).replace("test \"", "test -f made && test \"");
            scene.run(&[&format!("cat made; {check}")])
        });
    let rig = project(Rig::with(cast), "echo one > lock");
    passes(
        &rig,
        &[
            "--setup",
            "echo installed | tee made >> lock; mkdir -p node_modules/p; touch node_modules/p/i",
            "--check",
            "test -f made",
        ],
    );
    assert!([Step::Build, Step::Grade].iter().all(|step| printed(&rig, *step).contains("installed")));
    assert_eq!(
        (changes(&rig), &rig.status()["proof"]["proven"]),
        ("A add.sh, A part1, A part2".to_owned(), &2.into())
    );
    assert!(!rig.cli(&["log"]).contains("Handoff refused"));
}

#[test]
fn a_set_up_that_fails_pauses_before_anything_is_spent_and_is_confined() {
    let rig = project(Rig::new(), "touch a");
    let outside = rig.root.join("outside");
    assert_eq!(rig.run(&["--setup", &format!("echo no such package; touch {}", outside.display())]), 4);
    assert_says(&rig.log(), "no such package");
    assert!(rig.server.requests().is_empty() && !outside.exists());
}

#[test]
fn a_build_that_breaks_the_set_up_does_not_pass() {
    let rig = project(building(&["echo 'exit 3' > install.sh"]), "echo true > install.sh");
    assert_eq!(rig.run(&["--setup", "sh install.sh", "--max-rounds", "1"]), 3);
    assert_says(&rig.cli(&["show", "findings"]), "set-up command ended with exit status: 3");
}

#[test]
fn uncommitted_work_is_the_start_and_the_users_folder_stays_as_it_is() {
    let rig = project(building(&["cat a new; ls gone node_modules"]), "echo one > a; touch gone");
    let state = "git status --short; git stash list; git rev-parse HEAD";
    let before = rig.sh(&format!(
        "echo two > a; git rm -q gone; echo three > new; mkdir node_modules; touch node_modules/x; {state}"
    ));
    rig.sh("touch .env");
    assert_says(&rig.refused(&rig.run_args(&["--headless", "--uncommitted"])), ".env would be committed");
    rig.sh("rm .env");
    passes(&rig, &["--uncommitted"]);
    assert_says(&printed(&rig, Step::Build), "two\nthree\nls: cannot access 'gone'");
    assert_eq!((rig.sh(state), changes(&rig)), (before, "M a, A add.sh, D gone, A new".to_owned()));
    let advice =
        rig.log().lines().find_map(|line| line.strip_prefix("Merge it with: ").map(str::to_owned)).unwrap();
    assert_eq!(
        rig.sh(&format!("({advice}) >/dev/null; git log --format=%s")),
        "Addition\nWork in progress\nStart\n"
    );
}

#[test]
fn lfs_files_go_both_ways() {
    let cast = Cast::new()
        .runs(
            Step::Build,
            format!(
                "cat old.bin; echo new asset > new.bin; git add -A; git commit -qm own; git status -s; {}",
                build("+")
            ),
        )
        .on(Step::Grade, |scene| scene.run(&[&format!("cat new.bin; {}", scene.usual_command())]));
    let rig = project(
        Rig::with(cast),
        "git lfs install --skip-repo; git lfs track '*.bin'; echo old asset > old.bin",
    );
    passes(&rig, &["--history", "rounds"]);
    assert_eq!(
        [Step::Build, Step::Grade].map(|step| printed(&rig, step).trim().to_owned()),
        ["old asset", "new asset"]
    );
    assert!(rig.sh(&format!("git show {}:new.bin", branch(&rig))).starts_with("version "));
    rig.cli(&["export", &rig.step_id(1, "build"), "--dir", "exported"]);
    let merged = rig.sh(&format!(
        "git merge -q {}; git lfs fsck >/dev/null && cat new.bin ../exported/new.bin",
        branch(&rig)
    ));
    assert_eq!(merged, "new asset\nnew asset\n");
}

#[test]
fn a_sparse_clone_with_no_blobs_builds_and_takes_in_later_commits() {
    let rig = project(
        building(&["cat other/b"]),
        "mkdir app other; echo a > app/a; echo b > other/b; git config uploadpack.allowFilter true",
    );
    rig.sh("cd ..; mv project upstream; git clone -q --filter=blob:none --sparse file://$PWD/upstream project; git -C project sparse-checkout set app");
    passes(&rig, &[]);
    assert_says(&printed(&rig, Step::Build), "b");
    rig.sh(&format!("(cd ../upstream; echo c > other/b; {COMMIT} Later); git pull -q"));
    rig.cli(&["sync", "--headless"]);
    assert_eq!(
        rig.sh(&format!("git merge -q --ff-only {}; ls; git show HEAD:other/b", branch(&rig))),
        "add.sh\napp\nc\n"
    );
}

#[test]
fn a_submodule_that_is_not_checked_out_is_named_before_the_run() {
    let rig = project(
        building(&[
            "touch vendor/new",
            "rm vendor/new; git clone -q dep.bundle vendor; echo more > vendor/x",
            "git -C vendor checkout x",
        ]),
        &format!(
            "git init -q ../dep; (cd ../dep; touch x; {COMMIT} x); git -C ../dep bundle create -q $PWD/dep.bundle HEAD; git submodule -q add ../dep vendor"
        ),
    );
    rig.sh("git submodule -q deinit -f vendor");
    passes(&rig, &[]);
    assert_says(&rig.log(), "does not see submodules that are not checked out: vendor.");
    assert_says(&rig.told(Step::Build, 1), "leave that folder empty");
    assert_says(&rig.told(Step::Build, 2), "cannot be delivered: x.");
}

const INSTRUCTIONS: &str = r"mkdir -p docs web/.claude/skills/tables .agents/skills/release
    echo 'See @docs/rules.md.' > CLAUDE.md; echo 'Root rule. @more.md @../../home/.gitconfig' > docs/rules.md
    echo 'Imported rule. @rules.md' > docs/more.md; echo 'Web rule.' > web/AGENTS.md
    printf -- '---\nname: tables\ndescription: For tables.\n---\nSort them.' > web/.claude/skills/tables/SKILL.md
    printf -- '---\ndescription: For releases.\n---\nTag it.' > .agents/skills/release/SKILL.md";

fn assert_instructions_and_skills_arrive(rig: Rig, agent: &str) {
    let rig = project(rig, INSTRUCTIONS);
    let own = rig.write("deck/skills/mine/SKILL.md", "---\ndescription: For anything.\n---\nBe brief.");
    passes(
        &rig,
        &["--dir", rig.project.join("web").to_str().unwrap(), "--cast", &format!("generator={agent}")],
    );
    let skills = [
        ".claude/skills/tables/SKILL.md`: For tables.",
        "../.agents/skills/release/SKILL.md`: For releases.",
    ];
    for text in ["Root rule.", "Imported rule.", "Web rule.", own.to_str().unwrap()] {
        assert!(was_sent(&rig, Step::Build, text) && was_sent(&rig, Step::Grade, text), "{text}");
    }
    assert!(
        skills.iter().all(|skill| was_sent(&rig, Step::Build, skill) && !was_sent(&rig, Step::Grade, skill))
    );
    assert!(!was_sent(&rig, Step::Build, "me@example.test"));
    assert_says(&printed(&rig, Step::Build), "Be brief.");
}

fn reading_a_skill() -> Rig {
    Rig::with(Cast::new().on(Step::Build, |scene| {
        let sent = scene.request.body.to_string();
        let path = sent.split('`').find(|part| part.ends_with("mine/SKILL.md")).unwrap_or_default();
        scene.run(&[&format!("cat {path}; {}", build("+"))])
    }))
}

#[test]
fn a_run_from_a_subfolder_gets_all_instructions_above_it_and_the_skills() {
    assert_instructions_and_skills_arrive(reading_a_skill(), "anthropic");
}

#[test]
fn claude_code_gets_them_too() {
    offline(|| assert_instructions_and_skills_arrive(reading_a_skill().with_claude_code(""), "claude-code"));
}

#[test]
fn codex_gets_them_too() {
    offline(|| assert_instructions_and_skills_arrive(reading_a_skill().with_codex(), "codex"));
}

#[test]
fn the_criteria_suit_the_project_unless_they_are_named() {
    for (files, said) in [
        (
            "touch Cargo.toml; mkdir docs; touch docs/index.html",
            "The criteria are software, since the project has no web pages.",
        ),
        (
            "mkdir -p apps/web; touch package.json apps/web/index.html",
            "The criteria are fullstack, since the project looks like a web app.",
        ),
    ] {
        let rig = project(Rig::new(), files);
        assert_says(&rig.try_cli(&["run", "Add one", "--dir", "project", "--detach"]).stderr, said);
    }
}
