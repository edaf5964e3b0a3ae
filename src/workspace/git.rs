//! Runs git outside the sandbox, in repositories that no agent can write to.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Instant;

use color_eyre::eyre::{Result, WrapErr, bail};
use tokio::process::Command;

/// Overrides whatever the user's or an agent's config says.
const SETTINGS: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.fsync", "committed"),
    ("core.quotePath", "false"),
    ("checkout.workers", "0"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("fetch.unpackLimit", "1"),
    ("fetch.writeCommitGraph", "false"),
    ("submodule.recurse", "false"),
    ("protocol.file.allow", "always"),
    // Only this version lets a commit be fetched by its id.
    ("protocol.version", "2"),
];

/// For `Git::with`: git then syncs the objects that it writes, but not the refs.
pub const UNSYNCED_REFS: [(&str, &str); 1] = [("GIT_CONFIG_PARAMETERS", "'core.fsync=objects'")];

/// Copies objects, and changes nothing but the refs that it is given.
pub const FETCH: &[&str] =
    &["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];

pub fn environment() -> Vec<(OsString, OsString)> {
    let mut env = vec![("GIT_CONFIG_COUNT".to_owned(), SETTINGS.len().to_string())];
    for (index, (key, value)) in SETTINGS.iter().enumerate() {
        env.push((format!("GIT_CONFIG_KEY_{index}"), (*key).into()));
        env.push((format!("GIT_CONFIG_VALUE_{index}"), (*value).into()));
    }
    for who in ["AUTHOR", "COMMITTER"] {
        env.push((format!("GIT_{who}_NAME"), "sprintdeck".into()));
        env.push((format!("GIT_{who}_EMAIL"), "sprintdeck@localhost".into()));
    }
    env.extend([("LC_ALL".into(), "C".into()), ("GIT_OPTIONAL_LOCKS".into(), "0".into())]);
    env.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// The option that makes a new repository able to hold this commit.
pub fn object_format(commit: &str) -> &'static str {
    if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" }
}

pub fn stdout_of(name: &str, output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        bail!("`{name}` failed ({}): {}", output.status, line(&output.stderr).replace('\n', " "));
    }
    Ok(output.stdout)
}

/// `name` leaves out the arguments, since a commit message may quote the prompt.
pub fn log_command(name: &str, dir: &Path, began: Instant, output: &std::io::Result<Output>) {
    let code = output.as_ref().ok().and_then(|output| output.status.code());
    tracing::debug!(command = name, ?dir, code, took = ?began.elapsed(), "command ended");
}

pub fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

/// The fields of git's `-z` output.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// Input for git's `-z` option.
pub fn records<'a>(prefix: &str, paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| [prefix.as_bytes(), path, b"\0"].concat()).collect()
}

/// An entry of git's `--raw -z` output, with no renames.
#[derive(Clone, Copy)]
pub struct RawChange<'a> {
    pub old_mode: &'a str,
    pub new_mode: &'a str,
    pub old_id: &'a str,
    pub status: &'a str,
    pub path: &'a [u8],
}

pub fn raw_changes<'a>(output: &'a [u8]) -> Vec<RawChange<'a>> {
    let change = |pair: &[&'a [u8]]| {
        let summary: Vec<_> =
            str::from_utf8(pair[0]).ok()?.trim_start_matches([':', '\n']).split(' ').collect();
        let [old_mode, new_mode, old_id, _, status] = summary[..] else { return None };
        Some(RawChange { old_mode, new_mode, old_id, status, path: pair[1] })
    };
    Vec::from_iter(fields(output)).chunks_exact(2).filter_map(change).collect()
}

#[derive(Clone)]
pub struct Git<'a> {
    dir: PathBuf,
    /// Keeps git from searching the folders above for a repository.
    git_dir: Option<&'static str>,
    lock: Option<&'a File>,
    variables: Vec<(OsString, OsString)>,
}

impl<'a> Git<'a> {
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), git_dir: None, lock: None, variables: Vec::new() }
    }

    pub fn checkout(top: impl Into<PathBuf>) -> Self {
        Self { git_dir: Some("--git-dir=.git"), ..Self::at(top) }
    }

    pub fn bare(dir: impl Into<PathBuf>) -> Self {
        Self { git_dir: Some("--git-dir=."), ..Self::at(dir) }
    }

    /// Git keeps this file locked until it is done, even if the engine dies first.
    pub fn holding(self, lock: &'a File) -> Self {
        Self { lock: Some(lock), ..self }
    }

    pub fn with(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.variables.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(line(&self.bytes(args).await?))
    }

    pub async fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        stdout_of(&format!("git {}", args[0]), self.output(args, None).await?)
    }

    pub async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let file = tempfile::tempfile()?;
        file.write_all_at(input, 0)?;
        stdout_of(&format!("git {}", args[0]), self.output(args, Some(file)).await?)
    }

    /// For a question that git answers "no" to by failing.
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(args, None).await?;
        Ok(output.status.success().then(|| line(&output.stdout)))
    }

    pub async fn commit(&self, name: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).await
    }

    /// False if it lacks either commit.
    pub async fn has_ancestor(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", ancestor, commit]).await?.is_some())
    }

    pub async fn fetch(&self, options: &[&str], from: &Path, refspecs: &[&str]) -> Result<()> {
        // The user has told git that their repository is safe, and git would ask the same about its `.git`.
        let trusting = ["--upload-pack=git -c 'safe.directory=*' upload-pack"];
        self.run(&[FETCH, &trusting, options, &[&from.to_string_lossy()], refspecs].concat()).await.map(drop)
    }

    async fn output(&self, args: &[&str], input: Option<File>) -> Result<Output> {
        let mut command = Command::new("git");
        // Set when we are started from a hook or an alias, these would point git at another repository.
        let inherited = std::env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| redirects_git(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        let stdin =
            input.or(self.lock.map(File::try_clone).transpose()?).map_or_else(Stdio::null, Stdio::from);
        command.envs(environment()).arg("-C").arg(&self.dir).args(self.git_dir).args(args);
        command.envs(self.variables.clone());
        let began = Instant::now();
        // In a group of its own it finishes whatever happens to the engine, and leaves no lock behind.
        let output = command.stdin(stdin).process_group(0).output().await;
        log_command(&format!("git {}", args[0]), &self.dir, began, &output);
        output.wrap_err("cannot start git\nhint: Install version 2.31 or later and put it on PATH.")
    }
}

fn redirects_git(name: &str) -> bool {
    const KEPT: [&str; 6] = [
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
        "GIT_CONFIG_NOSYSTEM",
        "GIT_EXEC_PATH",
        "GIT_SSH",
        "GIT_SSH_COMMAND",
    ];
    name.starts_with("GIT_") && !KEPT.contains(&name)
}
