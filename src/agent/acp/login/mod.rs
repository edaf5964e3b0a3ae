//! Gives an ACP agent a copy of the user's login, so that nothing in the sandbox can damage the original.

mod codex;
mod renewal;

use std::{ffi::OsStr, fs, io, path::Path};

use color_eyre::eyre::{Result, WrapErr, ensure};
pub use renewal::run_login_helper_if_asked;
use uuid::Uuid;

use self::codex::{AuthFile, TokenId};
use crate::{
    sandbox::{Launch, Sandbox},
    settings::{AgentConfig, Config, Login},
};

/// Points `$HOME/$1` at the file `$2`, or at nothing. A linked folder could be the user's own.
const LINK_SCRIPT: &str = r#"link=$HOME/$1; folder=${link%/*}
[ ! -L "$folder" ] && mkdir -p "$folder" && rm -f "$link" && { [ -z "$2" ] || ln -s "$2" "$link"; }"#;

/// What one conversation knows of its login, from one process to the next.
#[derive(Default)]
pub struct LoginCopy {
    /// The access token that the latest process got, if Codex can renew it.
    given: Option<TokenId>,
    /// The token was refused, and the model has not answered since.
    refused: bool,
    /// The next process needs another token.
    must_renew: bool,
}

impl LoginCopy {
    /// Call it before each process starts: the user's own program may have renewed the login since the last.
    pub async fn install(
        &mut self,
        definition: &AgentConfig,
        config: &Config,
        sandbox: &Sandbox,
    ) -> Result<()> {
        for &login in &definition.logins {
            let copy = match login {
                Login::Codex => self.copy_for_codex(definition, config).await?,
                // Google's refresh tokens can be used again, so a renewal in the copy may be discarded.
                Login::Gemini => read(&login.path())?,
            };
            place(login, copy, sandbox).await?;
        }
        Ok(())
    }

    /// Notes that the agent's API refused the login. Tells whether a restart with a renewed one may help.
    pub fn note_refusal(&mut self) -> bool {
        self.must_renew = self.given.is_some() && !self.refused;
        self.refused = self.must_renew;
        self.must_renew
    }

    pub fn note_accepted(&mut self) {
        self.refused = false;
    }

    async fn copy_for_codex(&mut self, definition: &AgentConfig, config: &Config) -> Result<Option<Vec<u8>>> {
        let path = Login::Codex.path();
        let refused = self.given.take().filter(|_| std::mem::take(&mut self.must_renew));
        let mut file = AuthFile::read(&path)?;
        if let Some(current) = &file
            && let Some(token) = current.renewable_token()
            && (refused == Some(token) || current.expires_soon())
        {
            renewal::renew(&path, token, refused == Some(token), definition, config).await?;
            file = AuthFile::read(&path)?;
        }
        self.given = file.as_ref().and_then(AuthFile::renewable_token);
        file.map(AuthFile::without_refresh_token).transpose()
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).wrap_err_with(|| format!("cannot read {}", path.display())),
    }
}

/// The copy is in the step's temporary folder, so that no token stays in the run's folder.
async fn place(login: Login, copy: Option<Vec<u8>>, sandbox: &Sandbox) -> Result<()> {
    let failed = || format!("cannot put a copy of ~/{} in the agent's private home folder", login.file());
    let path = sandbox.temp_dir().join(format!("login-{}.json", Uuid::new_v4()));
    if let Some(bytes) = &copy {
        sandbox.write(&path, bytes).await.wrap_err_with(failed)?;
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
