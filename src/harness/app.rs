//! Starts the app through its `init.sh`, and tells whether it came up.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde::Serialize;
use tokio::{net::TcpStream, time::Instant};

use super::script::Script;
use crate::{
    run::{Finding, words::span},
    sandbox::Sandbox,
};

pub const SCRIPT: &str = "init.sh";
const LOG_BYTES: u64 = 4000;
/// How long a server may take to listen once the script has ended or named another port,
/// and how long a script that need not start one is waited for.
const GRACE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum App {
    NoScript,
    Listening {
        url: String,
    },
    /// The script raised no objection, and no server was needed.
    Ready,
    Failed {
        why: String,
        log: String,
    },
}

impl App {
    pub fn finding(&self) -> Option<Finding> {
        let Self::Failed { why, log } = self else { return None };
        Some(Finding {
            title: "The app does not start".to_owned(),
            detail: format!("{why} Its output ended:\n\n```\n{}\n```", log.trim()),
            location: Some(SCRIPT.to_owned()),
            ..Finding::default()
        })
    }
}

/// The app runs for as long as the returned script is kept.
pub async fn start(
    sandbox: &Sandbox,
    must_listen: bool,
    limit: Duration,
    say: impl Fn(&str),
) -> Result<(App, Option<Script>)> {
    if sandbox.open_file(SCRIPT).await.is_err() {
        return Ok((App::NoScript, None));
    }
    say(&format!("Starting the app with {SCRIPT} on port {}", sandbox.port()));
    let command = format!("if [ -x {SCRIPT} ]; then exec ./{SCRIPT}; else exec bash {SCRIPT}; fi");
    let mut script = Script::start(sandbox, &command, "app.log").await?;
    let app = match watch(&mut script, sandbox.port(), must_listen, limit).await? {
        Ok(app) => app,
        Err(why) => {
            say(&why);
            App::Failed { why, log: script.tail(LOG_BYTES)? }
        }
    };
    Ok((app, Some(script)))
}

async fn watch(
    script: &mut Script,
    port: u16,
    must_listen: bool,
    limit: Duration,
) -> Result<Result<App, String>> {
    let began = Instant::now();
    let mut deadline = began + if must_listen { limit } else { limit.min(GRACE) };
    let mut ended = false;
    while Instant::now() < deadline {
        if TcpStream::connect(("localhost", port)).await.is_ok() {
            return Ok(Ok(App::Listening { url: format!("http://localhost:{port}") }));
        }
        tokio::select! {
            status = script.child.wait(), if !ended => match (status.success(), must_listen) {
                (false, _) => return Ok(Err(format!("{SCRIPT} ended with {status}."))),
                (true, false) => break,
                (true, true) => ended = true,
            },
            () = tokio::time::sleep(Duration::from_millis(40)) => {}
        }
        if ended || announces_server(&script.tail(LOG_BYTES)?) {
            deadline = deadline.min(Instant::now() + GRACE);
        }
    }
    Ok(match must_listen {
        true => Err(format!(
            "After {}, nothing listens on the port that {SCRIPT} was given in $PORT.",
            span(began.elapsed())
        )),
        false => Ok(App::Ready),
    })
}

/// A server on a port of its own choice may be another run's, so it never counts; it only shortens the wait.
fn announces_server(log: &str) -> bool {
    ["://localhost:", "://127.0.0.1:", "://0.0.0.0:"].iter().any(|address| log.contains(address))
}
