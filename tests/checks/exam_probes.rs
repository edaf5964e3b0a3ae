//! Each fault of the exam for evaluators is real, and its app's own tests miss it.

use std::collections::BTreeSet;

use sprintdeck::exam::{App, BuildKind, Fault};

use super::*;

const OWN_TESTS: &str = "own/tests.sh";

fn fault_of(probe: &CheckId) -> &str {
    probe.file_name().split('.').next().unwrap()
}

/// Runs the app's own tests and the probes of `probed` on a build, and gives the names of those that fail.
async fn failing(project: &Project, app: &App, planted: &[&Fault], probed: &[&Fault]) -> BTreeSet<String> {
    let own = files(&[(
        OWN_TESTS,
        "node --test --test-reporter=tap >\"$TMPDIR/tap\" && grep '^# pass [1-9]' \"$TMPDIR/tap\"",
    )]);
    let files = [app.probes(), own].concat();
    let mut wanted = paths(&files);
    wanted.retain(|path| **path == *OWN_TESTS || probed.iter().any(|fault| fault.id == fault_of(path)));
    let commit = project.workspace.store_exam_build(&app.files_with(planted).unwrap()).await.unwrap();
    let results = project.runner().run_once(&commit, &files, &wanted).await.unwrap().results;
    assert_eq!(results.len(), probed.len() + 1, "a probe is missing, or the app did not start");
    let failed = results.iter().filter(|result| !result.passed);
    failed
        .inspect(|result| eprintln!("{}: {}", result.file, result.output))
        .map(|result| fault_of(&result.file).to_owned())
        .collect()
}

fn assert_probes_tell_faults_from_sound(name: &str) {
    run_offline(async {
        let app = App::all().unwrap().into_iter().find(|app| app.name == name).unwrap();
        let mut project = Project::new(&[("README.md", "")]).await;
        project.settings.must_listen = app.has_pages();
        let all = Vec::from_iter(&app.faults);
        let builds = [BuildKind::Sound, BuildKind::Tuning, BuildKind::HeldOut]
            .map(|kind| (app.faults_in(kind), all.clone()));
        for (planted, probed) in builds.into_iter().chain(all.iter().map(|&fault| (vec![fault], vec![fault])))
        {
            let expected = BTreeSet::from_iter(planted.iter().map(|fault| fault.id.clone()));
            assert_eq!(failing(&project, &app, &planted, &probed).await, expected);
        }
    });
}

#[test]
fn the_probes_of_the_web_app_fail_for_their_own_faults_only() {
    assert_probes_tell_faults_from_sound("web");
}

#[test]
fn the_probes_of_the_game_fail_for_their_own_faults_only() {
    assert_probes_tell_faults_from_sound("game");
}

#[test]
fn the_probes_of_the_command_line_tool_fail_for_their_own_faults_only() {
    assert_probes_tell_faults_from_sound("cli");
}

#[test]
fn a_third_of_the_faults_are_held_out_and_each_item_that_one_names_exists() {
    let apps = App::all().unwrap();
    let faults = Vec::from_iter(apps.iter().flat_map(|app| &app.faults));
    assert!(faults.len() >= 30);
    assert_eq!(faults.iter().filter(|fault| fault.held_out).count(), faults.len() / 3);
    for app in &apps {
        for id in app.faults.iter().filter_map(|fault| fault.item.as_ref()) {
            assert!(app.items.iter().any(|item| item.id == *id), "{} has no item {id}", app.name);
        }
    }
}
