//! Trials of new checks.

use std::time::Duration;

use super::*;

fn kinds(trials: &[Trial]) -> Vec<&'static str> {
    let kind = |trial: &Trial| match trial {
        Trial::Passes => "passes",
        Trial::Fails { .. } => "fails",
        Trial::Flaky { .. } => "flaky",
        Trial::Broken { .. } => "broken",
    };
    trials.iter().map(kind).collect()
}

const LEAVES: (&str, &str) = ("1/leaves.sh", "touch left");
const NEEDS: (&str, &str) =
    ("1/needs.sh", "for _ in $(seq 50); do test -e left && exit; sleep 0.02; done; false");

#[tokio::test]
async fn each_kind_of_check_is_told_apart() {
    let every_other_time = r#"cd "$XDG_CACHE_HOME"; rm turn || { touch turn; false; }"#;
    let checks = [
        ("1/clean.sh", STARTS_EMPTY),
        ("1/restart.sh", SURVIVES_RESTART),
        ("1/wrong.sh", "echo no; false"),
        ("1/syntax.sh", "true\nif then"),
        ("1/chance.sh", every_other_time),
        LEAVES,
        NEEDS,
    ];
    let trials = web_app(SERVE).await.trial(&checks).await;
    assert_eq!(
        kinds(&trials),
        ["passes", "passes", "fails", "broken", "flaky", "passes", "flaky"],
        "{trials:?}"
    );
    assert!(
        matches!(&trials[3], Trial::Broken { output } if output.starts_with("1/syntax.sh: 2:")),
        "{trials:?}"
    );
}

#[tokio::test]
async fn leftovers_are_also_found_when_there_is_no_time_to_reset_for_each_check() {
    let (project, files) = (web_app(SERVE).await, files(&[LEAVES, NEEDS, ("1/last.sh", "true")]));
    let mut runner = project.runner();
    runner.time_for_resets = Duration::ZERO;
    let trials = runner.trial(&project.commit, &files, &paths(&files), |_| {}).await.unwrap();
    assert_eq!(kinds(&trials), ["passes", "flaky", "passes"]);
}

#[tokio::test]
async fn no_check_passes_if_the_app_does_not_start() {
    let trials = web_app("exit 1").await.trial(&[("1/a.sh", "true")]).await;
    assert!(
        matches!(&trials[..], [Trial::Fails { output }] if output.contains("does not start")),
        "{trials:?}"
    );
}
