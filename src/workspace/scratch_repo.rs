//! A throwaway repository of the harness's own over an agent's files, used from inside the sandbox.
//!
//! Nothing an agent does to its own `.git` matters here. Only the index is kept between uses, so that
//! files that have not changed are not read again.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, Instant, SystemTime};

use color_eyre::eyre::{Result, WrapErr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;

use super::commit_store::CommitStore;
use super::git::{RawChange, environment, fields, line, log_command, object_format, raw_changes, stdout_of};
use super::rules::Rules;
use crate::sandbox::{Launch, Policy, Sandbox, Stdio};

/// A named pipe in place of a file that git reads would hold it for ever.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// In the sandbox's temporary folder.
const CONFIG_FILE: &str = "git/config";

pub struct ScratchRepo {
    pub sandbox: Sandbox,
    pub git_dir: PathBuf,
    pub index: PathBuf,
    pub rules: Rules,
}

impl ScratchRepo {
    /// The policy's working folder is the top of the agent's files, and it lets `index` be written.
    pub async fn open(policy: Policy, index: PathBuf, commits: &CommitStore, commit: &str) -> Result<Self> {
        let sandbox = Sandbox::open(Policy { network: None, ..policy }).await?;
        let git_dir = sandbox.temp_dir().join("scratch");
        let init =
            ["init", "--quiet", "--bare", "--template=", object_format(commit), &git_dir.to_string_lossy()];
        run(&sandbox, Launch::new("git", init), b"").await?;
        let objects = commits.objects();
        sandbox
            .write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())
            .await?;
        let rules = commits.rules()?;
        let files = [
            ("scratch/info/exclude", rules.own_exclude()),
            ("scratch/agents-exclude", rules.agents_exclude()),
            ("scratch/info/attributes", rules.attributes.clone()),
            ("git/attributes", rules.global_attributes.clone()),
            (CONFIG_FILE, rules.config.clone()),
        ];
        for (name, text) in files.iter().filter(|(_, text)| !text.trim().is_empty()) {
            sandbox.write(sandbox.temp_dir().join(name), text.as_bytes()).await?;
        }
        if let Some(shallow) = commits.shallow() {
            sandbox.write(git_dir.join("shallow"), &shallow).await?;
        }
        Ok(Self { sandbox, git_dir, index, rules })
    }

    pub async fn git(&self, args: &[&str]) -> Result<String> {
        Ok(line(&self.feed(args, b"").await?))
    }

    pub async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        run(&self.sandbox, self.launch(args, self.sandbox.workdir(), &self.index), input).await
    }

    /// Makes `folder` hold the commit's files. Those that `index` does not list are left alone.
    pub async fn unpack(&self, commit: &str, folder: &Path, index: &Path) -> Result<()> {
        // `--reset` looks at one file after another, and `diff-files` at many at once.
        let look = ["diff-files", "--quiet", "--ignore-submodules=dirty"];
        let is_unedited =
            index.exists() && self.git_in(folder, index, &look).await.is_ok() && trust_index(index).is_ok();
        // `-m` refuses to overwrite an untracked file.
        if !is_unedited || self.git_in(folder, index, &["read-tree", "-m", "-u", commit]).await.is_err() {
            self.git_in(folder, index, &["read-tree", "--reset", "-u", commit]).await?;
        }
        Ok(())
    }

    pub async fn git_in(&self, folder: &Path, index: &Path, args: &[&str]) -> Result<Vec<u8>> {
        run(&self.sandbox, self.launch(args, folder, index), b"").await
    }

    /// A setting under which git also ignores the folders of tools.
    pub fn ignoring_tools(&self) -> String {
        format!("core.excludesFile={}", self.git_dir.join("agents-exclude").display())
    }

    /// The files in `folder` that `index` lacks and git does not ignore, but for the folders of tools.
    pub async fn new_files(&self, folder: &Path, index: &Path) -> Result<Vec<Vec<u8>>> {
        let others = ["-c", &self.ignoring_tools(), "ls-files", "-z", "--others", "--exclude-standard"];
        Ok(fields(&self.git_in(folder, index, &others).await?).map(<[u8]>::to_vec).collect())
    }

    /// What each commit after `parent` changes, for `raw_changes`.
    pub async fn raw_log(&self, parent: &str, last: &str) -> Result<Vec<u8>> {
        self.feed(
            &["log", "--raw", "-z", "-m", "--no-renames", "--format=", &format!("{parent}..{last}")],
            b"",
        )
        .await
    }

    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let args: Vec<_> =
            ["commit-tree", "--no-gpg-sign"].into_iter().chain(parents).chain([tree]).collect();
        Ok(line(&self.feed(&args, format!("{}\n", message.replace('\0', "").trim_end()).as_bytes()).await?))
    }

    /// The files of `commit` that `folder` has otherwise, or lacks.
    pub async fn changed_files(&self, folder: &Path, index: &Path, commit: &str) -> Result<Vec<Vec<u8>>> {
        let diff =
            ["diff", "--raw", "--no-abbrev", "-z", "--no-renames", "--ignore-submodules", commit, "--"];
        let diff = self.git_in(folder, index, &diff).await?;
        let changes = raw_changes(&diff);
        let untouched: HashSet<_> =
            self.untouched(folder, changes.clone()).await?.iter().map(|change| change.path).collect();
        Ok(changes
            .iter()
            .filter(|change| !untouched.contains(change.path))
            .map(|change| change.path.to_vec())
            .collect())
    }

    /// Those of `changes` whose file has the very bytes that were committed, so that only a conversion differs.
    pub async fn untouched<'a>(
        &self,
        folder: &Path,
        mut changes: Vec<RawChange<'a>>,
    ) -> Result<Vec<RawChange<'a>>> {
        changes.retain(|change| {
            let is_plain = !change.path.contains(&b'\n')
                && !change.path.starts_with(b"\"")
                && !change.path.ends_with(b"\r");
            is_plain && change.old_mode == change.new_mode && change.new_mode.starts_with("100")
        });
        if !changes.is_empty() {
            let paths: Vec<_> = changes.iter().flat_map(|change| [change.path, b"\n"].concat()).collect();
            let launch = self.launch(&["hash-object", "--no-filters", "--stdin-paths"], folder, &self.index);
            let ids = line(&run(&self.sandbox, launch, &paths).await?);
            let mut ids = ids.lines();
            changes.retain(|change| ids.next() == Some(change.old_id));
        }
        Ok(changes)
    }

    fn launch(&self, args: &[&str], folder: &Path, index: &Path) -> Launch {
        let launch = Launch::new("git", args).env("GIT_DIR", &self.git_dir).env("GIT_INDEX_FILE", index);
        Launch { cwd: folder.to_owned(), ..launch.env("GIT_WORK_TREE", folder) }
    }
}

/// Call it only while the files are known to be as the index has them. Until an index is newer than a file by a
/// second, git reads that file again at every look, in case it changed unseen.
pub fn trust_index(index: &Path) -> io::Result<()> {
    File::open(index)?.set_modified(SystemTime::now())
}

/// Runs a program to its end with git set up as the harness needs it, and gives its output.
/// If the agent has locked some of its files, they are unlocked and the program runs again.
pub async fn run(sandbox: &Sandbox, launch: Launch, input: &[u8]) -> Result<Vec<u8>> {
    let first_arg = launch.args.first().map(OsString::as_os_str).unwrap_or_default();
    let name = format!("{} {}", launch.program.display(), first_arg.display());
    let began = Instant::now();
    let mut output = attempt(sandbox, &launch, input).await;
    if was_denied(&output) {
        let args = ["-s".as_ref(), sandbox.workdir().as_os_str()];
        let unlock = Launch { cwd: "/".into(), ..Launch::new("/bin/sh", args) };
        // What it could not fix, the second try reports.
        let _ = attempt(sandbox, &unlock, include_bytes!("unlock.sh")).await;
        output = attempt(sandbox, &launch, input).await;
    }
    log_command(&name, sandbox.workdir(), began, &output);
    stdout_of(&name, output.wrap_err_with(|| format!("cannot run `{name}`"))?)
}

/// The status does not tell: git only warns of a folder that it cannot read, and leaves it out.
fn was_denied(output: &io::Result<Output>) -> bool {
    match output {
        Ok(output) => line(&output.stderr).contains("Permission denied"),
        Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
    }
}

async fn attempt(sandbox: &Sandbox, launch: &Launch, input: &[u8]) -> io::Result<Output> {
    let launch = Launch {
        env: [launch.env.clone(), environment()].concat(),
        cwd: launch.cwd.clone(),
        stdin: Stdio::Pipe,
        stdout: Stdio::Pipe,
        stderr: Some(Stdio::Pipe),
        ..Launch::new(&launch.program, &launch.args)
    };
    // The private home folder is the agent's to change.
    let launch = launch
        .env("GIT_CONFIG_GLOBAL", sandbox.temp_dir().join(CONFIG_FILE))
        .env("XDG_CONFIG_HOME", sandbox.temp_dir());
    let mut child = sandbox.spawn(launch.env("GIT_CONFIG_NOSYSTEM", "1")).await?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    // A program that stops reading has failed, and its status says so.
    let feed = async move { stdin?.write_all(input).await.ok() };
    let finish = async { tokio::join!(feed, drain(stdout), drain(stderr), child.wait()) };
    let finished = tokio::time::timeout(TIME_LIMIT, finish).await;
    let (_, stdout, stderr, status) =
        finished.map_err(|_| io::Error::other(format!("it took over {TIME_LIMIT:?}")))?;
    Ok(Output { status, stdout: stdout?, stderr: stderr? })
}

async fn drain(pipe: Option<Receiver>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
