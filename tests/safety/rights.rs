//! Files whose rights an agent took away, which only matters to a user who is not root.

use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::support::cast::build;
use crate::support::*;

const NOBODY: u32 = 65534;

/// A headless run as an ordinary user, who may not be able to reach the build folder.
fn run_without_root(rig: &Rig) -> Output {
    let program = rig.bin.join("sprintdeck");
    rig.sh(&format!("cp '{BINARY}' '{}'", program.display()));
    let mut command = rig.command(program.to_str().unwrap(), &rig.run_args(&["--headless"]));
    if rustix::process::geteuid().is_root() {
        rig.sh(&format!("chown -R {NOBODY}:{NOBODY} '{}'", rig.root.display()));
        command.uid(NOBODY).gid(NOBODY);
    }
    Output::of(&mut command)
}

#[test]
fn locked_files_are_handed_over_and_locked_folders_are_cleared_away() {
    let lock =
        "mkdir -p hidden \"$TMPDIR/ro/x\"; echo a >hidden/a; chmod -R a-w \"$TMPDIR/ro\"; chmod 000 hidden";
    let cast = Cast::new()
        .on(Step::Build, move |scene| match scene.visit {
            0 => scene.run(&[&format!("echo $TMPDIR >temp; {lock}; {}", build("-"))]),
            _ => scene.run(&[&format!("echo b >b; chmod 000 b; {}", build("+"))]),
        })
        .on(Step::Grade, |scene| {
            let lock = "mkdir -p ro/x; echo a >ro/x/f; chmod -R a-w ro .sprintdeck/in";
            scene.run(&[&format!("{}; {lock}", scene.usual_command())])
        });
    let rig = Rig::with(cast);
    let ran = run_without_root(&rig);
    rig.sh("chmod -R u+rwX ..");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(rig.sh("cat hidden/a b"), "a\nb\n");
    assert!(!Path::new(rig.sh("cat temp").trim()).exists());
    let first = rig.sh("git -c safe.directory='*' log --format=%h -- hidden temp");
    assert_eq!(first.lines().count(), 1, "the first handoff left a folder out");
}

#[test]
fn a_folder_that_cannot_be_made_is_refused_before_anything_is_spent() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--dir", "/proc/nowhere"]), 2);
    assert!(rig.log().contains("/proc is not writable") && rig.server.requests().is_empty(), "{}", rig.log());
}

/// As in a container, where the mounted repository is someone else's. Only root can set that up.
#[test]
fn a_repository_of_another_user_works_once_git_is_told_that_it_is_safe() {
    let rig = Rig::new();
    crate::workspace::user(
        &rig.root,
        &format!("mkdir project; cd project; {}", crate::workspace::REPOSITORY),
    );
    if rustix::process::geteuid().is_root() {
        rig.sh(&format!("chown -R {NOBODY}:{NOBODY} ."));
        assert_eq!(rig.run(&[]), 2);
        assert!(rig.log().contains("safe.directory"), "{}", rig.log());
    }
    rig.sh("git config --global safe.directory \"$PWD\"");
    assert_eq!(rig.run(&[]), 0);
    assert!(rig.sh("git show $(git branch --list 'sprintdeck/*'):add.sh").contains('+'));
    rig.sh("git -c user.name=U -c user.email=u@example.test commit -q --allow-empty -m later");
    rig.cli(&["sync", "--headless"]);
}
