//! Runs whose files were torn, spoilt or could not be written.

use std::fs;

#[cfg(target_os = "linux")]
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::{assert_adder_delivered, journal, resume};
#[cfg(target_os = "linux")]
use crate::support::cast::build;
use crate::support::*;

fn killed_at_the_build_gate() -> Rig {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract"]);
    rig.gate("build");
    engine.kill();
    rig
}

#[test]
fn a_torn_last_line_is_dropped() {
    let rig = killed_at_the_build_gate();
    let whole = fs::read_to_string(journal(&rig)).unwrap();
    fs::write(journal(&rig), format!("{whole}{}", &whole.lines().last().unwrap()[..40])).unwrap();

    let engine = resume(&rig);
    rig.state("waiting");
    rig.approve(&["build", "verdict"]);
    assert_eq!(engine.wait(), 0);
    assert_adder_delivered(&rig);
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn damage_in_mid_journal_is_named_and_nothing_continues() {
    let rig = killed_at_the_build_gate();
    let path = journal(&rig);
    let whole = fs::read_to_string(&path).unwrap();
    let fifth = format!("{}\n", whole.lines().nth(4).unwrap());
    let requests = rig.server.requests().len();
    for spoilt in [whole.replace(&fifth, &fifth.replacen("20", "21", 1)), whole.replace(&fifth, "")] {
        fs::write(&path, &spoilt).unwrap();
        for command in [&["resume", "--headless"][..], &["status"]] {
            let output = rig.try_cli(command);
            assert!(
                output.code != 0 && output.stderr.contains("damaged at line 5"),
                "{command:?}: {output:?}"
            );
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), spoilt);
    }
    assert_eq!(rig.server.requests().len(), requests);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_spending_and_loses_nothing() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| match scene.nth {
        0 => Reply::bash("echo precious > notes"),
        1 => Reply::bash(build("+")).held(&held),
        2 => Reply::bash(build("+")),
        _ => Reply::done(),
    }));
    // With this signal ignored, a write past the size limit fails as it does on a full disk.
    let script = "trap '' XFSZ; exec \"$0\" \"$@\"";
    let args = [&["-c", script, BINARY], &rig.run_args(&["--headless"])[..]].concat();
    let said = rig.root.join("said");
    let file = fs::File::create(&said).unwrap();
    let engine = Process::spawn(rig.command("sh", &args).stdout(std::process::Stdio::null()).stderr(file));
    latch.reached();
    let room = Some(fs::metadata(journal(&rig)).unwrap().len() + 20);
    prlimit(Pid::from_raw(engine.id() as i32), Resource::Fsize, Rlimit { current: room, maximum: room })
        .unwrap();
    latch.release();

    assert!([1, 4].contains(&engine.wait()));
    assert!(fs::read_to_string(said).unwrap().contains("File too large"));
    assert_eq!(rig.scenes(Step::Build).len(), 2);
    assert_eq!(resume(&rig).wait(), 0);
    assert_adder_delivered(&rig);
    assert_eq!(rig.sh("cat notes"), "precious\n");
    assert!(rig.cost() >= rig.server.usd());
}
