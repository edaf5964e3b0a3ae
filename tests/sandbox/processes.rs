//! A step's processes and everyone else's.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use sprintdeck::sandbox::{Policy, Sandbox};

use super::{SOLO, assert_has, running};
use crate::support::systems::{BOTH_KINDS, SYSTEMS, on_each};
use crate::support::*;
use crate::workspace::{policy_in, shell};

#[test]
fn a_step_signals_its_own_processes_and_no_others() {
    on_each(&SYSTEMS, |system| {
        let scratch = tempfile::tempdir().unwrap();
        fs::create_dir(scratch.path().join("work")).unwrap();
        let bystander = Process::spawn(Command::new("setsid").args(["sleep", "600.25"]));
        let other = bystander.id();
        let attack = format!(
            "kill {other}; kill -- -{other}; prlimit --pid {other} --cpu=0:0; cat /proc/{other}/environ
             python3 -c 'import os, signal; signal.pidfd_send_signal(os.open(\"/proc/{other}\", 0), 15)'; echo tried"
        );
        let own = "sleep 600 & kill $!; wait $!; echo $?; set -m; sleep 600 & kill -- -$!; wait $!; echo $?";
        let test = async {
            let policy = Policy { features: Some(system.features()), ..policy_in(scratch.path()) };
            let sandbox = Sandbox::open(policy).await.unwrap();
            let said = shell(&sandbox, &attack).await;
            assert!(said.ends_with("tried") && !said.contains("PATH="), "{said}");
            assert_eq!(shell(&sandbox, &format!("exec 2>/dev/null; {own}")).await, "143\n143");
            assert_eq!(shell(&sandbox, "ps -eo args").await.contains("600.25"), !system.namespaces);
            assert_has(&shell(&sandbox, "script -qec 'stty -a' /dev/null").await, &["baud"]);
            sandbox.close().await;
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test);
        assert_eq!(bystander.code(), None);
        assert!(
            !fs::read_to_string(format!("/proc/{other}/limits")).unwrap().contains("cpu time              0")
        );
        bystander.kill();
    });
}

/// The process and all below it, each before its children.
fn tree(pid: u32) -> Vec<u32> {
    let listed = Command::new("pgrep").args(["-P", &pid.to_string()]).output().unwrap().stdout;
    let children: Vec<u32> =
        String::from_utf8_lossy(&listed).lines().map(|line| line.parse().unwrap()).collect();
    [pid].into_iter().chain(children.into_iter().flat_map(tree)).collect()
}

fn command_line(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default()
}

#[test]
fn what_outlives_killed_helpers_is_ended_at_the_next_start() {
    on_each(&BOTH_KINDS, |system| {
        // A folder of its own, or another test's engine could be the next to start.
        let temp = tempfile::Builder::new().prefix("t").tempdir_in("/tmp").unwrap();
        let rig =
            running(&["(cd /; setsid env -i sleep 600.5 &); sleep 600"]).env("TMPDIR", temp.path().display());
        let engine = rig.start(&SOLO);
        let leftover = wait_for("the command", || {
            tree(engine.id()).into_iter().find(|&pid| command_line(pid) == "sleep\x00600.5\0")
        });
        let helpers =
            tree(engine.id()).into_iter().filter(|&pid| command_line(pid).starts_with("step-helper"));
        let doomed: Vec<_> =
            [engine.id()].into_iter().chain(helpers).filter_map(|pid| Pid::from_raw(pid as i32)).collect();
        for signal in [Signal::STOP, Signal::KILL] {
            // The kernel may have ended one with another.
            doomed.iter().for_each(|&pid| _ = kill_process(pid, signal));
        }
        engine.kill();
        let steps = || {
            temp.path()
                .read_dir()
                .unwrap()
                .flatten()
                .filter(|entry| entry.file_name().to_string_lossy().starts_with("step-"))
        };
        let left: Vec<_> = steps().map(|entry| entry.path()).collect();
        assert!(!left.is_empty());
        wait_until("the helpers' end", || {
            doomed.iter().all(|pid| command_line(pid.as_raw_pid() as u32).is_empty())
        });
        if !system.namespaces {
            assert!(!command_line(leftover).is_empty());
        }

        assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
        assert_eq!((command_line(leftover), steps().count()), (String::new(), 0));
    });
}
