//! The third-party programs that `tests/run` installs, and the network namespace that they run in.

use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const AGENTS: [&str; 4] = ["claude", "codex", "codex-acp", "gemini"];
const FOLDER: &str = "SPRINTDECK_TEST_TOOLS";
const INSIDE: &str = "SPRINTDECK_TEST_OFFLINE";

pub fn folder() -> PathBuf {
    env::var_os(FOLDER)
        .map_or_else(|| env::home_dir().unwrap().join(".cache/sprintdeck-test-tools"), PathBuf::from)
}

/// The pinned copy of a program from `tests/tools/package.json`.
#[track_caller]
pub fn pinned(program: &str) -> PathBuf {
    assert!(is_offline(), "{program} may only run inside `offline`");
    let installed = std::fs::read_to_string(folder().join("installed.json")).unwrap_or_default();
    let path = folder().join("node_modules/.bin").join(program);
    let current = installed == include_str!("../tools/package-lock.json");
    assert!(current && path.exists(), "the pinned {program} is not installed: run tests/run");
    path
}

pub fn is_offline() -> bool {
    env::var_os(INSIDE).is_some()
}

/// This program again, with a cleared environment, in a network namespace that has only loopback.
pub fn offline_self() -> Command {
    offline_command(&[])
}

/// The same, started through `wrapper`.
pub fn offline_command(wrapper: &[&str]) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    command.args(wrapper).arg(env::current_exe().unwrap());
    command.env_clear().env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin").env(INSIDE, "1").env(FOLDER, folder());
    command
}

/// Runs the calling test again in such a namespace, and its body there.
#[track_caller]
pub fn offline(body: impl FnOnce()) {
    if is_offline() {
        return body();
    }
    run_again(offline_self());
}

/// Runs the calling test through `command`, which starts this program.
#[track_caller]
pub fn run_again(mut command: Command) {
    command.args(["--exact", std::thread::current().name().unwrap()]);
    // The test inside has deadlines of its own.
    let done = command.output().expect("unshare is not installed: run tests/run");
    let (stdout, stderr) = (String::from_utf8_lossy(&done.stdout), String::from_utf8_lossy(&done.stderr));
    assert!(stdout.contains("running 1 test"), "no network namespace (see tests/run): {stderr}");
    assert!(done.status.success(), "{stdout}{stderr}");
}

/// A PATH of `own` and the system's programs, on which no agent that this machine has can be found.
pub fn path_without_agents(own: &Path) -> String {
    let mut path = vec![own.to_owned()];
    path.extend(Some(folder().join("node/bin")).filter(|node| node.exists()));
    for system in ["/usr/bin", "/bin"].map(Path::new) {
        if AGENTS.iter().any(|agent| system.join(agent).exists()) {
            let programs = system.read_dir().unwrap().flatten();
            for program in
                programs.filter(|program| !AGENTS.iter().any(|agent| program.file_name() == *agent))
            {
                let _ = symlink(program.path(), own.join(program.file_name()));
            }
        } else {
            path.push(system.to_owned());
        }
    }
    env::join_paths(path).unwrap().into_string().unwrap()
}
