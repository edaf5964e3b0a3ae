//! The processes and files of one step, through the sandbox's own interface.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use sprintdeck::sandbox::{Launch, Sandbox, Stdio};
use tempfile::TempDir;

use crate::workspace::{denied, policy_in, shell, user};

/// Starts four processes that try to outlive their shell.
const DETACHED: &str = "exec >/dev/null 2>&1
    sleep 600 &
    nohup sleep 600 &
    (setsid env -i sleep 600 &)
    (trap '' TERM HUP; setsid sleep 600 &)";

async fn open(enforce: bool) -> (TempDir, Sandbox) {
    let scratch = TempDir::new().unwrap();
    user(scratch.path(), "mkdir work; echo private > outside");
    let mut policy = policy_in(scratch.path());
    policy.enforce = enforce;
    (scratch, Sandbox::open(policy).await.unwrap())
}

/// How many processes work in the step's folder.
fn living(sandbox: &Sandbox) -> usize {
    let all = Path::new("/proc").read_dir().unwrap().flatten();
    all.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|folder| folder == sandbox.workdir()))
        .count()
}

#[tokio::test]
async fn closing_ends_detached_processes_with_or_without_confinement() {
    for enforce in [true, false] {
        let (_scratch, sandbox) = open(enforce).await;
        shell(&sandbox, DETACHED).await;
        assert_eq!(living(&sandbox), 4);
        sandbox.close().await;
        assert_eq!(living(&sandbox), 0);
        assert!(!sandbox.temp_dir().exists());
        assert!(sandbox.spawn(Launch::new("true", [""])).await.unwrap_err().to_string().contains("stopped"));
    }
}

#[tokio::test]
async fn a_later_command_can_end_an_earlier_ones_server_but_another_step_cannot() {
    let ((_a, sandbox), (_b, other)) = (open(true).await, open(true).await);
    let pid = shell(&sandbox, "sleep 600 >/dev/null 2>&1 & echo $!").await;
    shell(&other, &format!("kill {pid}")).await;
    assert_eq!(living(&sandbox), 1);
    let end = format!("kill {pid} && while [ -e /proc/{pid} ]; do sleep 0.01; done && echo ended");
    assert_eq!(shell(&sandbox, &end).await, "ended");
    assert_ne!(sandbox.port(), other.port());
}

#[tokio::test]
async fn a_step_survives_the_loss_of_its_executor_and_leaves_no_orphans() {
    let (_scratch, sandbox) = open(true).await;
    shell(&sandbox, DETACHED).await;
    assert_eq!(shell(&sandbox, "kill $PPID; kill -STOP $PPID; echo on").await, "on");
    assert_eq!(living(&sandbox), 4);
    // It waits for its input to close, so that the executor has reported its start.
    let killer =
        Launch { stdin: Stdio::Pipe, ..Launch::new("bash", ["-c", "read; kill -KILL $PPID; sleep 600"]) };
    let mut killer = sandbox.spawn(killer).await.unwrap();
    killer.stdin = None;
    assert_eq!(killer.wait().await.signal(), Some(libc::SIGKILL));
    assert_eq!(shell(&sandbox, "echo again; cat ../outside 2>/dev/null").await, "again");
    assert_eq!(living(&sandbox), 0);
}

#[tokio::test]
async fn a_programs_end_is_reported_as_it_was() {
    let (_scratch, sandbox) = open(true).await;
    let start = async |script| sandbox.spawn(Launch::new("sh", ["-c", script])).await.unwrap();
    assert_eq!(start("exit 7").await.wait().await.code(), Some(7));
    let mut child = start("sleep 600").await;
    child.terminate();
    assert_eq!(child.wait().await.signal(), Some(libc::SIGTERM));
    let missing = sandbox.spawn(Launch::new("no-such-program", [""])).await;
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn dropping_a_running_program_ends_its_group() {
    let (_scratch, sandbox) = open(true).await;
    let script = "sleep 600 & echo $! > pid; wait";
    let child = sandbox.spawn(Launch::new("sh", ["-c", script])).await.unwrap();
    shell(&sandbox, "until [ -s pid ]; do sleep 0.01; done").await;
    drop(child);
    let gone = "timeout 60 sh -c 'while [ -e /proc/$(cat pid) ]; do sleep 0.01; done' && echo gone";
    assert_eq!(shell(&sandbox, gone).await, "gone");
}

#[tokio::test]
async fn file_access_follows_the_policy_and_never_hangs() {
    let (scratch, sandbox) = open(true).await;
    shell(&sandbox, "ln -s ../outside link; ln -s .. up; mkfifo pipe; echo 12345 > big").await;
    for path in ["../outside", "link", "up/outside"] {
        assert!(denied(&sandbox.read(path, 99).await.unwrap_err().to_string()), "{path}");
        // A link that leads nowhere is replaced.
        assert!(sandbox.write(path, b"x").await.is_err() || path == "link", "{path}");
    }
    assert_eq!(user(scratch.path(), "cat outside"), "private");
    for path in ["pipe", "/dev/zero", "."] {
        assert!(sandbox.read(path, 99).await.is_err() && sandbox.write(path, b"x").await.is_err(), "{path}");
    }
    assert_eq!(sandbox.read("big", 5).await.unwrap_err().kind(), ErrorKind::FileTooLarge);
}

#[tokio::test]
async fn writing_keeps_modes_and_links_and_makes_folders() {
    let (_scratch, sandbox) = open(true).await;
    shell(&sandbox, "touch run; chmod +x run; ln -s run link").await;
    sandbox.write("link", b"echo ran").await.unwrap();
    let large = vec![7; 3 << 20];
    sandbox.write("a/b/c", &large).await.unwrap();
    assert!(sandbox.read("a/b/c", 4 << 20).await.unwrap() == large);
    assert_eq!(shell(&sandbox, "./run; ls -A").await, "ran\na\nlink\nrun");
}

#[tokio::test]
async fn a_protected_path_stays_closed_inside_a_readable_one() {
    let scratch = TempDir::new().unwrap();
    user(
        scratch.path(),
        "mkdir -p work tools/etc; echo open > tools/a; echo key > tools/etc/key; ln -s etc/key tools/b",
    );
    let mut policy = policy_in(scratch.path());
    policy.readable.push(scratch.path().into());
    policy.protected.push(scratch.path().join("tools/etc/key"));
    let sandbox = Sandbox::open(policy).await.unwrap();
    let seen =
        shell(&sandbox, "cd ../tools; cat a b etc/key 2>/dev/null; (echo > a) 2>/dev/null || echo kept")
            .await;
    assert_eq!(seen, "open\nkept");
}

#[tokio::test]
async fn other_terminals_and_shared_memory_are_out_of_reach() {
    let (_scratch, sandbox) = open(true).await;
    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let terminal = pair.master.tty_name().unwrap();
    let shared = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    for path in [&terminal, shared.path()] {
        let script = format!("exec 2>/dev/null; true < {0} || echo closed", path.display());
        assert_eq!(shell(&sandbox, &script).await, "closed", "{path:?}");
    }
    assert_eq!(shell(&sandbox, "script -qec tty /dev/null").await, "/dev/pts/0");
}
