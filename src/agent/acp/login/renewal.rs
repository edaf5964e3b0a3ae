//! Has Codex renew the user's login outside the sandbox, with its own locks and its own way of saving.
//!
//! A helper process does the asking. Codex exits when its input closes, so if the engine held that input,
//! killing the engine in mid-renewal would lose the new refresh token.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use color_eyre::eyre::{OptionExt, Result, WrapErr, bail, ensure};
use rustix::process::{Signal, kill_current_process_group, setsid};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::codex::{AuthFile, TokenId};
use crate::{
    agent::external,
    sandbox::own_program,
    settings::{AgentConfig, Config},
};

/// The helper's `argv[0]`. It leaves out the product's name, so `pkill sprintdeck` lets it finish.
const HELPER_NAME: &str = "login-helper";
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Deserialize, Serialize)]
struct Job {
    file: PathBuf,
    stale: TokenId,
    /// Renew it even if it has not expired.
    force: bool,
    program: PathBuf,
    args: Vec<String>,
}

/// Whether the token was replaced shows in the file. A login that cannot be renewed fails at its next use.
pub async fn renew(
    file: &Path,
    stale: TokenId,
    force: bool,
    definition: &AgentConfig,
    config: &Config,
) -> Result<()> {
    let (program, args) = (external::locate(definition)?, definition.args.clone());
    let job = Job { file: file.to_owned(), stale, force, program, args };
    let output = tokio::process::Command::new(own_program())
        .arg0(HELPER_NAME)
        .arg(serde_json::to_string(&job)?)
        .envs(external::environment(definition, config))
        // Either would take the place of the login.
        .env_remove("CODEX_API_KEY")
        .env_remove("CODEX_ACCESS_TOKEN")
        .current_dir("/")
        .stdin(Stdio::null())
        .output()
        .await
        .wrap_err("cannot start the process that renews Codex's login")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "Codex did not renew its login: {}\nhint: Run `codex` once, or sign in again with `codex login`.",
        if said.is_empty() { "it did not answer in time" } else { said.trim() }
    );
    Ok(())
}

/// Call this at the start of `main`. In a helper process it does not return.
pub fn run_login_helper_if_asked() {
    let mut args = env::args_os();
    if args.next().is_some_and(|name| name == HELPER_NAME) {
        let result = run_helper(&args.next().unwrap_or_default().to_string_lossy());
        if let Err(error) = &result {
            let _ = writeln!(io::stderr(), "{error:#}");
        }
        process::exit(result.is_err().into());
    }
}

fn run_helper(job: &str) -> Result<()> {
    // Away from the engine's terminal and process group, and the signals sent to them.
    setsid()?;
    let job: Job = serde_json::from_str(job)?;
    let folder = job.file.parent().ok_or_eyre("the login is in no folder")?;
    // One renewal at a time, across runs. Where a folder cannot be locked, Codex's own locks remain.
    let lock = File::open(folder)?;
    let _ = lock.lock();
    if AuthFile::read(&job.file)?.and_then(|file| file.renewable_token()) != Some(job.stale) {
        return Ok(());
    }
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        kill_current_process_group(Signal::KILL)
    });
    ask_codex(&job, folder)
}

/// Speaks to Codex's app server and not to the ACP adapter, which signs the user out on some errors.
fn ask_codex(job: &Job, folder: &Path) -> Result<()> {
    let mut codex = Command::new(&job.program)
        .args(&job.args)
        .args(["cli", "app-server"])
        .env("CODEX_HOME", folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .wrap_err_with(|| format!("cannot start {}", job.program.display()))?;
    let (mut input, output) = codex.stdin.take().zip(codex.stdout.take()).ok_or_eyre("it has no pipes")?;
    let mut output = BufReader::new(output);
    let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    let asked = call(&mut input, &mut output, "initialize", json!({"clientInfo": client}))
        .and_then(|()| call(&mut input, &mut output, "account/read", json!({"refreshToken": job.force})));
    drop(input);
    io::copy(&mut output, &mut io::sink())?;
    codex.wait()?;
    asked
}

/// Waits for the answer and ignores its content, which can be an error after a renewal that worked.
fn call(input: &mut impl Write, output: &mut impl BufRead, method: &str, params: Value) -> Result<()> {
    #[derive(Deserialize)]
    struct Answer {
        id: String,
    }

    writeln!(input, "{}", json!({"id": method, "method": method, "params": params}))?;
    for line in output.lines() {
        if serde_json::from_str::<Answer>(&line?).is_ok_and(|answer| answer.id == method) {
            return Ok(());
        }
    }
    bail!("its app server ended before it answered {method}")
}
