//! Has an agent's own program renew the user's login outside the sandbox, with its own locks and way of saving.
//!
//! A helper process does the asking. The program exits when its input closes, so if the engine held that input,
//! killing the engine in mid-renewal would lose the new refresh token.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use color_eyre::eyre::{OptionExt, Result, WrapErr, ensure};
use rustix::process::{Signal, kill_current_process_group, setsid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sandbox::own_program;

/// The helper's `argv[0]`. It leaves out the product's name, so `pkill sprintdeck` lets it finish.
const HELPER_NAME: &str = "login-helper";
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Both programs renew an access token this long before it expires.
pub const RENEWAL_MARGIN_SECONDS: i64 = 5 * 60;

/// A checksum that tells access tokens apart, and is safe on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct TokenId(u32);

impl TokenId {
    pub fn of(token: &str) -> Self {
        Self(crc32fast::hash(token.as_bytes()))
    }
}

#[derive(Deserialize, Serialize)]
pub struct Renewal {
    pub file: PathBuf,
    /// A JSON pointer to the access token in it.
    pub token_at: String,
    pub stale: TokenId,
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Each is sent once the one before is answered: an id, which the answer repeats, and the message.
    pub requests: Vec<(String, Value)>,
}

impl Renewal {
    /// Blocks. Whether the token was replaced shows in the file; a login that cannot be renewed fails at its next use.
    pub fn run(&self, variables: impl IntoIterator<Item = (OsString, OsString)>) -> Result<()> {
        let output = Command::new(own_program())
            .arg0(HELPER_NAME)
            .arg(serde_json::to_string(self)?)
            .env_clear()
            .envs(variables)
            .current_dir("/")
            .stdin(Stdio::null())
            .output()
            .wrap_err("cannot start the process that renews it")?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{}",
            if said.is_empty() { "it did not answer in time" } else { said.trim() }
        );
        Ok(())
    }

    fn run_in_helper(&self) -> Result<()> {
        // Away from the engine's terminal and process group, and the signals sent to them.
        setsid()?;
        // One renewal at a time, across runs. Where a folder cannot be locked, the program's own locks remain.
        let lock = File::open(self.file.parent().ok_or_eyre("the login is in no folder")?)?;
        let _ = lock.lock();
        let login: Value = serde_json::from_slice(&fs::read(&self.file)?).unwrap_or_default();
        if login.pointer(&self.token_at).and_then(Value::as_str).map(TokenId::of) != Some(self.stale) {
            return Ok(());
        }
        thread::spawn(|| {
            thread::sleep(TIME_LIMIT);
            kill_current_process_group(Signal::KILL)
        });
        self.ask_program()
    }

    fn ask_program(&self) -> Result<()> {
        let mut program = Command::new(&self.program)
            .args(&self.args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .wrap_err_with(|| format!("cannot start {}", self.program.display()))?;
        let (mut input, output) =
            program.stdin.take().zip(program.stdout.take()).ok_or_eyre("it has no pipes")?;
        let mut output = BufReader::new(output);
        // An answer's content does not count: it can be an error after a renewal that worked.
        let asked = self.requests.iter().try_for_each(|(id, request)| {
            writeln!(input, "{request}")?;
            let answered =
                (&mut output).lines().map_while(Result::ok).any(|line| line.contains(&format!("\"{id}\"")));
            ensure!(answered, "it ended before it answered {id}");
            Ok(())
        });
        drop(input);
        io::copy(&mut output, &mut io::sink())?;
        program.wait()?;
        asked
    }
}

/// Call this at the start of `main`. In a helper process it does not return.
pub fn run_login_helper_if_asked() {
    let mut args = env::args_os();
    if args.next().is_some_and(|name| name == HELPER_NAME) {
        let renewal = serde_json::from_slice::<Renewal>(args.next().unwrap_or_default().as_encoded_bytes());
        let result = renewal.map_err(Into::into).and_then(|renewal| renewal.run_in_helper());
        if let Err(error) = &result {
            let _ = writeln!(io::stderr(), "{error:#}");
        }
        process::exit(result.is_err().into());
    }
}

/// What one conversation knows of a login that can be renewed, from one process to the next.
#[derive(Clone, Copy, Default)]
pub struct LoginState {
    /// The access token that the latest process got.
    pub given: Option<TokenId>,
    /// The token was refused, and the model has not answered since.
    refused: bool,
    /// The next process needs another token.
    must_renew: bool,
}

impl LoginState {
    /// Notes that the agent's API refused the login. Tells whether a restart with a renewed one may help.
    pub fn note_refusal(&mut self) -> bool {
        self.must_renew = self.given.is_some() && !self.refused;
        self.refused = self.must_renew;
        self.must_renew
    }

    pub fn note_accepted(&mut self) {
        self.refused = false;
    }

    /// The token that must be replaced even if it has not expired.
    pub fn take_refused(&mut self) -> Option<TokenId> {
        let must_renew = std::mem::take(&mut self.must_renew);
        self.given.take().filter(|_| must_renew)
    }
}
