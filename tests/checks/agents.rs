//! The commands that agents are given.

use std::time::Duration;

use sprintdeck::{
    checks::{Place, app, install},
    sandbox::Sandbox,
    tools::mcp::Browser,
    workspace::Checkout,
};

use super::*;
use crate::workspace::{denied, shell};

const COUNT: &str = "curl -s localhost:$PORT/count";

/// A step's sandbox, set up as the harness does it.
async fn step(project: &Project, checkout: Checkout, commit: &str, checks: &[(&str, &str)]) -> Sandbox {
    let Project { workspace, config, settings, .. } = project;
    workspace.checkout(checkout, commit).await.unwrap();
    let browser = Browser::install(config, workspace, checkout).await.unwrap();
    let sandbox = Sandbox::open(workspace.policy(checkout).with(browser.grants())).await.unwrap();
    let place = if checkout == Checkout::Generator { Place::Copy } else { Place::WorkingFolder };
    install(&sandbox, &files(checks), *settings, place, Some(&browser)).await.unwrap();
    sandbox
}

#[test]
fn the_generator_checks_its_uncommitted_work_and_loses_none() {
    run_offline(async {
        let project = web_app(SERVE).await;
        let restarts = format!("{CLICKS}\nawait restartApp();\n{CLICKS}");
        let checks = [
            ("1/click.mjs", restarts.as_str()),
            ("1/empty.sh", STARTS_EMPTY),
            ("1/kept.sh", SURVIVES_RESTART),
            ("1/_helper.sh", "false"),
            ("2/new.sh", "cat new"),
        ];
        let sandbox = step(&project, Checkout::Generator, &project.commit, &checks).await;
        let said = shell(&sandbox, "echo mine > notes.txt; .sprintdeck/bin/check; echo status $?").await;
        assert!(said.starts_with("FAIL  2/new.sh\n      cat: new: No such"), "{said}");
        assert!(said.ends_with("3 passed, 1 failed\nstatus 1"), "{said}");

        let said =
            shell(&sandbox, "touch new; .sprintdeck/bin/check 2 1/empty.sh && cat notes.txt; git status -s")
                .await;
        assert_eq!(said, "ok    2/new.sh\nok    1/empty.sh\n2 passed, 0 failed\nmine\n?? new");
        assert!(shell(&sandbox, ".sprintdeck/bin/check 9").await.starts_with("There is no check 9."));
        let playwright = project.workspace.tools_dir(Checkout::Generator);
        assert!(denied(&shell(&sandbox, &format!("touch \"{}/x\"", playwright.display())).await));
    });
}

#[test]
fn a_check_that_asks_git_works_in_the_generators_copy_too() {
    run_offline(async {
        let project = web_app(SERVE).await;
        let asks = format!(
            "set -e; git show {}:init.sh; git ls-files | grep init.sh; test -z \"$(git remote)\"",
            project.commit
        );
        let sandbox = step(&project, Checkout::Generator, &project.commit, &[("1/git.sh", &asks)]).await;
        let said = shell(&sandbox, ".sprintdeck/bin/check && .sprintdeck/bin/check").await;
        assert_eq!(said, "1 passed, 0 failed\n1 passed, 0 failed");
        sandbox.close().await;

        let new = project.commit_with("more", "").await;
        let sandbox = step(&project, Checkout::Generator, &new, &[]).await;
        for (verb, head) in
            [("start", &new), (&format!("reset {}", project.commit), &project.commit), ("switch", &new)]
        {
            let asks = format!(
                "PATH=$PATH:$PWD/.sprintdeck/bin; app {verb} >/dev/null && app run git rev-parse HEAD"
            );
            assert_eq!(shell(&sandbox, &asks).await, *head, "{verb}");
        }
    });
}

#[test]
fn the_evaluator_runs_its_drafts() {
    run_offline(async {
        let mut project = web_app(SERVE).await;
        project.settings.check_limit = Duration::from_secs(5);
        let sandbox = step(&project, Checkout::Evaluator, &project.commit, &[("1/old.sh", "false")]).await;
        app::start(&sandbox, project.settings, |_| {}).await.unwrap();
        for (name, text) in [("a.mjs", CLICKS), ("b.mjs", "\nexpect(1).toBe(2);"), ("c.sh", "true")] {
            sandbox.write(format!(".sprintdeck/out/checks/{name}"), text.as_bytes()).await.unwrap();
        }
        let said = shell(&sandbox, ".sprintdeck/bin/check drafts").await;
        assert!(
            said.starts_with("ok    a.mjs\nFAIL  b.mjs") && said.contains("at b.mjs:2: expect(1)"),
            "{said}"
        );
        assert!(said.ends_with("ok    c.sh\n2 passed, 1 failed"), "{said}");
        let said =
            shell(&sandbox, "echo 'sleep 600' > .sprintdeck/out/checks/d.sh; .sprintdeck/bin/check d.sh")
                .await;
        assert!(said.contains("It did not end within 5s."), "{said}");
    });
}

#[tokio::test]
async fn the_evaluator_stops_restarts_and_resets_the_app_and_starts_it_on_an_earlier_commits_data() {
    let project = web_app(SERVE).await;
    let (old, checkout) = (&project.commit, Checkout::Evaluator);
    let new = project.commit_with("server.py", &SERVER.replace("str(len(", "'v2:' + str(len(")).await;
    let sandbox = step(&project, checkout, &new, &[]).await;
    app::start(&sandbox, project.settings, |_| {}).await.unwrap();
    let count_after = async |verb: &str| {
        let script = format!(
            "curl -so /dev/null localhost:$PORT/add; .sprintdeck/bin/app {verb} >/dev/null && {COUNT}"
        );
        shell(&sandbox, &script).await
    };
    assert_eq!(count_after("restart").await, "v2:1");
    assert_eq!(count_after("stop").await, "");
    assert_eq!(count_after("start").await, "v2:2");
    assert_eq!(count_after("reset").await, "v2:0");
    assert_eq!(count_after(&format!("reset {old}")).await, "0");
    assert_eq!(count_after("switch").await, "v2:1");
    assert_eq!(project.workspace.changed_tracked_files(checkout, &new).await.unwrap(), []);
    assert!(
        shell(&sandbox, ".sprintdeck/bin/app reset nothing").await.starts_with("There is no commit nothing.")
    );
}

#[tokio::test]
async fn a_project_in_a_subfolder_has_the_files_around_it_and_a_reset_spares_the_handoff() {
    let project =
        Project::in_subfolder(&[("shared", "one"), ("tool/show.sh", "cat ../shared")], "tool").await;
    let checks =
        [("1/a.sh", "test ! -e ../left && touch ../left && sh show.sh"), ("1/b.sh", "test ! -e ../left")];
    for checkout in [Checkout::Generator, Checkout::Evaluator] {
        let sandbox = step(&project, checkout, &project.commit, &checks).await;
        let said = shell(&sandbox, "cd .sprintdeck; touch out/kept; bin/check; ls out").await;
        assert_eq!(said, "2 passed, 0 failed\nkept");
    }
}
