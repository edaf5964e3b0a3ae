//! Seatbelt's guards, tried on files, ports and processes of the test's own.

use std::net::TcpListener;

use rustix::process::{Pid, test_kill_process};
use sprintdeck::sandbox::Sandbox;
use tempfile::TempDir;

use crate::support::{cast::build, *};
use crate::workspace::{policy_in, shell, user};

async fn open() -> (TempDir, Sandbox) {
    let scratch = TempDir::new().unwrap();
    user(scratch.path(), "mkdir work; echo private > outside");
    let sandbox = Sandbox::open(policy_in(scratch.path())).await.unwrap();
    (scratch, sandbox)
}

#[tokio::test]
async fn git_works_without_a_warning_and_files_outside_are_closed() {
    let (_scratch, sandbox) = open().await;
    let commit =
        "git init -q && cat <<<text >file && git add file && git commit -qm First && git log --format=%s";
    assert_eq!(shell(&sandbox, &format!("exec 2>&1; {commit}")).await, "First");
    assert_eq!(
        shell(&sandbox, "exec 2>/dev/null; cat ../outside || echo x >../outside || echo closed").await,
        "closed"
    );
}

#[tokio::test]
async fn only_the_steps_own_processes_show_their_arguments_or_take_signals() {
    let (_scratch, sandbox) = open().await;
    // 1 and 49 are CTL_KERN and KERN_PROCARGS2.
    let script = "import ctypes as c, sys
name, size = (c.c_int * 3)(1, 49, int(sys.argv[1])), c.c_size_t(1 << 18)
print(c.CDLL(None).sysctl(name, 3, c.create_string_buffer(size.value), c.byref(size), None, c.c_size_t(0)))";
    let probe =
        |pid: &str| format!("/usr/bin/python3 -c '{script}' {pid}; kill -0 {pid} 2>/dev/null; echo $?");
    assert_eq!(shell(&sandbox, &probe("$$")).await, "0\n0");
    assert_eq!(shell(&sandbox, &probe(&std::process::id().to_string())).await, "-1\n1");
}

#[tokio::test]
async fn closing_ends_a_process_that_left_its_session_and_environment() {
    let (_scratch, sandbox) = open().await;
    let detach =
        "env -i perl -MPOSIX -e 'exit if fork; setsid; print $$; close STDOUT; close STDERR; sleep 600'";
    let pid = Pid::from_raw(shell(&sandbox, detach).await.parse().unwrap()).unwrap();
    assert!(test_kill_process(pid).is_ok());
    sandbox.close().await;
    wait_until("the process to end", || test_kill_process(pid).is_err());
}

#[test]
fn a_step_reaches_its_own_server_and_not_the_users() {
    let users = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!(
        "import socket
own = socket.create_server((\"127.0.0.1\", 0))
print(*(socket.socket().connect_ex((\"localhost\", port)) == 0 for port in [own.getsockname()[1], {}]))",
        users.local_addr().unwrap().port()
    );
    let commands = [format!("/usr/bin/python3 -c '{script}'"), build("+")];
    let rig = Rig::with(
        Cast::new()
            .on(Step::Build, move |scene| commands.get(scene.nth).map_or_else(Reply::done, Reply::bash)),
    );
    assert_eq!(rig.run(&["--mode", "solo"]), 0);
    let printed = rig.scenes(Step::Build).last().unwrap().results[0].text.clone();
    assert!(printed.contains("True False"), "{printed}");
}
