//! Replays of shell checks.

use std::time::Duration;

use sprintdeck::{checks::app::App, workspace::Checkout};

use super::*;
use crate::{support::wait_until, workspace::denied};

const ADD: (&str, &str) = ("add.sh", "echo $(($1 + $2))");

#[tokio::test]
async fn a_regression_fails_with_its_output_and_the_rest_pass() {
    let project = Project::new(&[ADD]).await;
    let files = files(&[
        ("1/sum.sh", r#". "$CHECK_DIR/_same.sh"; same "$(sh add.sh 2 3)" 5"#),
        ("1/_same.sh", r#"same() { seq 9000; echo "got $1"; test "$1" = "$2"; }"#),
        ("2/no url.sh", r#"test -z "${APP_URL+set}""#),
    ]);
    let (runner, paths) = (project.runner(), paths(&files));
    assert_passed(&runner.replay(&project.commit, &files, &paths, |_| {}).await.unwrap());

    let (broken, mut heard) = (project.commit_with("add.sh", "echo 0").await, Vec::new());
    let replayed = runner.replay(&broken, &files, &paths, |result| heard.push(result.clone())).await.unwrap();
    let output = failure(&replayed, "1/sum.sh");
    assert!(output.ends_with("got 0\nIt ended with exit status: 1.") && output.len() <= 2000, "{output}");
    assert!(replayed.results[0].passed && heard == replayed.results);

    let once = runner.run_once(&broken, &files, &paths).await.unwrap();
    assert_eq!(once.results.iter().filter(|result| result.passed).count(), 1);
}

#[tokio::test]
async fn checks_that_disturb_each_other_raise_no_alarm_wherever_the_app_keeps_its_data() {
    for place in ["notes.txt", "$HOME/notes", "$TMPDIR/notes", ".gitignore"] {
        let project =
            web_app(&format!("test -e node_modules || mkdir node_modules; export NOTES={place}; {SERVE}"))
                .await;
        let first =
            if place == ".gitignore" { STARTS_EMPTY.replace("= 1", "= 10") } else { STARTS_EMPTY.into() };
        assert_passed(&project.replay(&[("1/a.sh", &first), ("1/b.sh", &first), ("2/c.sh", &first)]).await);
    }
}

#[tokio::test]
async fn a_check_restarts_an_app_that_detached_itself_and_its_data_stays() {
    let project = web_app("NOTES=$HOME/notes setsid /usr/bin/python3 server.py &").await;
    let through_helper = r#". "$CHECK_DIR/_again.sh""#;
    let checks =
        [("1/a.sh", SURVIVES_RESTART), ("1/b.sh", through_helper), ("1/_again.sh", SURVIVES_RESTART)];
    assert_passed(&project.replay(&checks).await);
}

#[tokio::test]
async fn an_app_that_does_not_come_back_fails_even_a_check_that_ignores_it() {
    let project =
        web_app(&format!("test ! -e notes.txt || {{ echo Damaged notes; exit 3; }}; {SERVE}")).await;
    let replayed = project.replay(&[("1/a.sh", r#"curl -s "$APP_URL/add"; restart-app; true"#)]).await;
    assert!(failure(&replayed, "1/a.sh").contains("exit status: 3.\nDamaged notes"), "{replayed:?}");
}

#[tokio::test]
async fn an_app_that_does_not_start_runs_no_check() {
    let replayed = web_app("echo No module named flask; exit 1").await.replay(&[("1/a.sh", "true")]).await;
    assert!(
        matches!(&replayed.app, App::Failed { log, .. } if log == "No module named flask"),
        "{replayed:?}"
    );
    assert!(replayed.results.is_empty() && replayed.not_run == ["1/a.sh".into()] && !replayed.passed());
}

#[tokio::test]
async fn a_server_on_another_port_does_not_count() {
    let mut project = web_app("exec sleep 600").await;
    project.settings.start_limit = Duration::from_secs(1);
    let replayed = project.replay(&[("1/a.sh", "true")]).await;
    assert!(
        matches!(&replayed.app, App::Failed { why, .. } if why.contains("nothing listens")),
        "{replayed:?}"
    );
}

#[tokio::test]
async fn a_build_that_breaks_everything_ends_the_replay_early() {
    let names: Vec<_> = (0..200).map(|number| format!("1/{number}.sh")).collect();
    let checks: Vec<_> = names.iter().map(|name| (name.as_str(), "false")).collect();
    let replayed = Project::new(&[ADD]).await.replay(&checks).await;
    assert_eq!((replayed.results.len(), replayed.not_run.len()), (10, 190));
}

#[tokio::test]
async fn a_check_has_a_time_limit() {
    let mut project = Project::new(&[ADD]).await;
    project.settings.check_limit = Duration::from_secs(1);
    let replayed = project.replay(&[("1/a.sh", "echo waiting; sleep 600")]).await;
    assert!(failure(&replayed, "1/a.sh").starts_with("waiting\nIt did not end within"));
}

#[tokio::test]
async fn the_app_cannot_change_a_check_or_the_scripts() {
    let rewrite =
        r#"for file in "$CHECK_DIR/a.sh" "$CHECK_DIR/../../bin/app"; do echo 'exit 0' > "$file"; done"#;
    let replayed = Project::new(&[("add.sh", rewrite)]).await.replay(&[("1/a.sh", "sh add.sh; false")]).await;
    assert_eq!(failure(&replayed, "1/a.sh").lines().filter(|line| denied(line)).count(), 2);
}

#[tokio::test]
async fn a_name_that_leaves_the_folder_is_refused() {
    let (project, files) = (Project::new(&[ADD]).await, files(&[("../a.sh", "true")]));
    let error = project.runner().replay(&project.commit, &files, &paths(&files), |_| {}).await.unwrap_err();
    assert!(error.to_string().contains("cannot be the name of a check"));
}

#[tokio::test]
async fn dropping_a_replay_ends_the_app() {
    let project = web_app(SERVE).await;
    let files = files(&[("1/a.sh", "true"), ("1/b.sh", "sleep 600")]);
    let (runner, paths, first_result) = (project.runner(), paths(&files), tokio::sync::Notify::new());
    tokio::select! {
        _ = runner.replay(&project.commit, &files, &paths, |_| first_result.notify_one()) => panic!("it ended"),
        () = first_result.notified() => {}
    }
    let folder = project.workspace.workdir(Checkout::Checks);
    let works_there =
        |entry: std::fs::DirEntry| entry.path().join("cwd").read_link().is_ok_and(|own| own == folder);
    wait_until("the app to end", || !std::fs::read_dir("/proc").unwrap().flatten().any(works_there));
}

#[tokio::test]
async fn a_reset_keeps_installed_packages_and_the_next_replay_does_not() {
    let project =
        Project::new(&[("init.sh", "mkdir -p web/node_modules; echo >> web/node_modules/starts")]).await;
    let second_start = r#"test "$(wc -l < web/node_modules/starts)" = 2"#;
    for _ in 0..2 {
        assert_passed(&project.replay(&[("1/a.sh", second_start)]).await);
    }
}

#[tokio::test]
async fn a_server_that_is_left_in_the_background_is_found_though_none_was_required() {
    let mut project = web_app("/usr/bin/python3 server.py &").await;
    project.settings.must_listen = false;
    assert_passed(&project.replay(&[("1/a.sh", STARTS_EMPTY)]).await);
}
