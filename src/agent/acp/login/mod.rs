//! Gives an ACP agent copies of the user's login files, with stand-ins for the secrets in them.

mod codex;
mod gemini;

use std::ffi::OsStr;

use color_eyre::eyre::{Result, WrapErr, ensure};
use uuid::Uuid;

use crate::{
    agent::external::{Access, LoginState, read_if_present},
    sandbox::{Launch, Sandbox},
    settings::{AgentConfig, Config, Login},
};

/// Points `$HOME/$1` at the file `$2`, or at nothing. A linked folder could be the user's own.
const LINK_SCRIPT: &str = r#"link=$HOME/$1; folder=${link%/*}
[ ! -L "$folder" ] && mkdir -p "$folder" && rm -f "$link" && { [ -z "$2" ] || ln -s "$2" "$link"; }"#;

/// Call it before each process starts: the user's own program may have renewed the login since the last.
pub async fn launch(
    state: &mut LoginState,
    definition: &AgentConfig,
    config: &Config,
    sandbox: &Sandbox,
) -> Result<Launch> {
    let mut access = Access::new(definition, config, sandbox);
    for &login in &definition.logins {
        let read = || read_if_present(&login.path());
        let copy = match login {
            Login::Codex => codex::copy_of_login(state, definition, &mut access).await?,
            Login::CodexSettings => {
                read()?.map(|text| codex::copy_of_settings(&text, &mut access)).transpose()?
            }
            Login::Gemini => read()?.map(|text| gemini::copy_of_login(&text, &access)).transpose()?,
            Login::GeminiVariables => read()?.map(|text| gemini::copy_of_variables(&text, &mut access)),
        };
        place(login, copy, sandbox).await?;
    }
    access.into_launch()
}

/// The copy is in the step's temporary folder, so that nothing of it stays in the run's folder.
async fn place(login: Login, copy: Option<String>, sandbox: &Sandbox) -> Result<()> {
    let failed = || format!("cannot put a copy of ~/{} in the agent's private home folder", login.file());
    let path = sandbox.temp_dir().join(format!("login-{}", Uuid::new_v4()));
    if let Some(text) = &copy {
        sandbox.write(&path, text.as_bytes()).await.wrap_err_with(failed)?;
    }
    let target = if copy.is_some() { path.as_os_str() } else { OsStr::new("") };
    let args = ["-c", LINK_SCRIPT, "sh", login.file()].map(OsStr::new).into_iter().chain([target]);
    let status = sandbox.spawn(Launch::new("/bin/sh", args)).await.wrap_err_with(failed)?.wait().await;
    ensure!(
        status.success(),
        "{}\nhint: List single files in the agent's `readable`, not the folder that holds the login.",
        failed()
    );
    Ok(())
}
