//! The checks as a test suite that is delivered with the project.

use std::{fs, os::unix::fs::symlink, path::Path};

use sprintdeck::{checks::standalone_suite, run::CheckFile};

use super::*;
use crate::{support::tools, workspace::user};

fn deliver(project: &Project, files: &[CheckFile]) {
    for (path, text, is_program) in standalone_suite(files, project.settings).unwrap() {
        let path = Path::new("tests/saved").join(path);
        fs::create_dir_all(project.folder.join(&path).parent().unwrap()).unwrap();
        fs::write(project.folder.join(&path), text).unwrap();
        if is_program {
            user(&project.folder, &format!("chmod +x {}", path.display()));
        }
    }
}

#[test]
fn it_runs_without_sprintdeck_and_leaves_the_users_data_alone() {
    run_offline(async {
        let project = web_app(SERVE).await;
        deliver(
            &project,
            &files(&[("1/a.mjs", CLICKS), ("1/b.sh", STARTS_EMPTY), ("2/c.sh", SURVIVES_RESTART)]),
        );
        let run =
            |then: &str| user(&project.folder, &format!("HOME=$PWD/.. tests/saved/bin/check 2>&1 {then}"));
        assert!(run("|| true").contains("hint: Run `npm install` in"));
        symlink(tools::folder().join("node_modules"), project.folder.join("tests/saved/node_modules"))
            .unwrap();
        fs::write(project.folder.join("notes.txt"), "mine").unwrap();
        assert_eq!(run("; cat notes.txt"), "3 passed, 0 failed\nmine");
    });
}

#[tokio::test]
async fn shell_checks_need_no_node() {
    let project = Project::new(&[("add.sh", "echo $(($1 + $2))")]).await;
    deliver(&project, &files(&[("1/sum.sh", r#"! command -v node && test "$(sh add.sh 2 3)" = 5"#)]));
    let without_node = "mkdir ../path; ln -s /usr/bin/* ../path; rm -f ../path/node ../path/nodejs";
    let script = format!("{without_node}; HOME=$PWD/.. PATH=$PWD/../path tests/saved/bin/check");
    assert_eq!(user(&project.folder, &script), "1 passed, 0 failed");
    assert!(!project.folder.join("tests/saved/package.json").exists());
}
