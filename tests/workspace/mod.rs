//! The private clone, snapshots and delivery, with real git and the real sandbox but no engine.

mod checkouts;
mod delivery;
mod origins;
mod snapshots;

use std::path::{Path, PathBuf};
use std::process::Command;

use sprintdeck::sandbox::{Launch, Policy, Sandbox, Stdio};
use sprintdeck::workspace::{Checkout, Origin, Screening, Workspace};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

/// Shell lines that leave a repository with one commit.
pub const REPOSITORY: &str = "git init -qb main; echo one > a.txt; git add -A; git commit -qm first";

/// Runs shell lines as the user would, and gives their output.
#[track_caller]
pub fn user(dir: &Path, script: &str) -> String {
    let identity = "git() { command git -c user.name=U -c user.email=u@example.test \
                    -c protocol.file.allow=always \"$@\"; }";
    let output = Command::new("sh")
        .args(["-ec", &format!("{identity}\n{script}")])
        .current_dir(dir)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Runs shell lines in a sandbox, and gives all that they printed.
pub async fn shell(sandbox: &Sandbox, script: &str) -> String {
    let launch = Launch { stdout: Stdio::Pipe, ..Launch::new("bash", ["-c", script]) };
    let mut child = sandbox.spawn(launch).await.unwrap();
    let mut output = String::new();
    child.stdout.take().unwrap().read_to_string(&mut output).await.unwrap();
    child.wait().await;
    output.trim_end().to_owned()
}

/// Whether a message tells of the sandbox's refusal, which has three wordings.
pub fn denied(message: &str) -> bool {
    ["Permission denied", "Read-only file system", "No such file"]
        .iter()
        .any(|wording| message.contains(wording))
}

pub fn policy_in(root: &Path) -> Policy {
    Policy {
        helper: env!("CARGO_BIN_EXE_sprintdeck").into(),
        ..Policy::new(root.join("work"), root.join("cache"))
    }
}

struct Desk {
    scratch: TempDir,
    project: PathBuf,
    workspace: Workspace,
    base: String,
}

impl Desk {
    async fn new(set_up: &str) -> Self {
        Self::in_subfolder(set_up, "").await
    }

    async fn in_subfolder(set_up: &str, subfolder: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let project = scratch.path().join("mon café: \"app\"");
        std::fs::create_dir(&project).unwrap();
        user(&project, set_up);
        let workspace = workspace(scratch.path(), &project.join(subfolder), "r1").await;
        let base = workspace.prepare().await.unwrap();
        workspace.checkout(Checkout::Generator, &base).await.unwrap();
        Self { scratch, project, workspace, base }
    }

    fn run_dir(&self) -> PathBuf {
        run_dir(self.scratch.path(), "r1")
    }

    async fn agent(&self, checkout: Checkout, script: &str) -> String {
        let sandbox = Sandbox::open(self.workspace.policy(checkout)).await.unwrap();
        let output = shell(&sandbox, script).await;
        sandbox.close().await;
        output
    }

    /// Has the generator run shell lines, and hands the result off.
    async fn build(&self, parent: &str, script: &str) -> String {
        let output = self.agent(Checkout::Generator, &format!("set -e; {script}\necho finished")).await;
        assert!(output.ends_with("finished"), "{output}");
        self.hand_over(parent, "Handoff").await
    }

    /// An agent that is told of a fault changes nothing, and hands over again.
    async fn hand_over(&self, parent: &str, message: &str) -> String {
        let (secrets, mut told) = (&Default::default(), String::new());
        loop {
            match self.workspace.snapshot(parent, message, &Screening { secrets, told: &told }).await.unwrap()
            {
                Ok(snapshot) => return snapshot.commit,
                Err(faults) => assert_eq!(std::mem::replace(&mut told, faults), ""),
            }
        }
    }

    fn user(&self, script: &str) -> String {
        user(&self.project, script)
    }

    fn commits(&self, script: &str) -> String {
        user(&self.run_dir().join("vault.git"), script)
    }

    fn files(&self, commit: &str) -> String {
        self.commits(&format!("git ls-tree -r --name-only {commit}")).replace('\n', " ")
    }
}

fn run_dir(scratch: &Path, id: &str) -> PathBuf {
    scratch.join("données de run").join(id)
}

async fn workspace(scratch: &Path, dir: &Path, id: &str) -> Workspace {
    let run_dir = run_dir(scratch, id);
    std::fs::create_dir_all(&run_dir).unwrap();
    Workspace::new(&run_dir, Origin::inspect(dir).await.unwrap().project, id, policy_in(&run_dir))
}
