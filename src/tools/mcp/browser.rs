//! The browser tools: our MCP server on a pinned Playwright, with the machine's own Chrome or Chromium.

use std::{
    env, fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, bail, ensure, eyre};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::{
    run::words::clip,
    sandbox::{Grants, Launch, Sandbox, Stdio, remove_tree_in_background},
    settings::{Config, McpServer, write_atomically},
    tools::program::{Program, trial},
    workspace::{Checkout, Workspace},
};

pub const PACKAGE: &str = "playwright";
pub const VERSION: &str = "1.66.1";
/// Not `playwright`, which Codex would drop in favour of a user's server of that name.
const SERVER: &str = "sprintdeck";
pub const BROWSERS: [&str; 6] = [
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const INSTALL: &str = "Install Chrome or Chromium (on Debian: `sudo apt install chromium`; a snap cannot run in the \
                       sandbox), or set `browser` in the config to the path of one.";
const FETCHED: &str = "playwright";
const FETCH_LIMIT: Duration = Duration::from_secs(300);
const LOAD_LIMIT: Duration = Duration::from_secs(90);
const PROOF: &str = "The browser works";

/// What browser checks and the browser tools share.
pub const SCRIPT_MODULES: [(&str, &str); 4] = [
    ("browser-actions.mjs", include_str!("../../checks/bin/browser-actions.mjs")),
    ("browser-loader.mjs", include_str!("../../checks/bin/browser-loader.mjs")),
    ("browser-script.mjs", include_str!("../../checks/bin/browser-script.mjs")),
    ("browser-sound.mjs", include_str!("../../checks/bin/browser-sound.mjs")),
];
const SERVER_PROGRAM: &str = "browser-server.mjs";
const SERVER_MODULES: [(&str, &str); 5] = [
    (SERVER_PROGRAM, include_str!("../../checks/bin/browser-server.mjs")),
    ("browser-idle.mjs", include_str!("../../checks/bin/browser-idle.mjs")),
    ("browser-step.mjs", include_str!("../../checks/bin/browser-step.mjs")),
    ("browser-structure.mjs", include_str!("../../checks/bin/browser-structure.mjs")),
    ("browser-tools.mjs", include_str!("../../checks/bin/browser-tools.mjs")),
];

/// A browser, and the pinned Playwright that drives it.
#[derive(Clone, Debug)]
pub struct Browser {
    pub executable: PathBuf,
    pub node: PathBuf,
    /// The folder whose `node_modules` holds the packages.
    pub playwright: PathBuf,
}

impl Browser {
    /// Installs Playwright for this checkout's sandboxes, unless that is done. It lies where none of them can
    /// write, and is fetched with no cache or settings that one of them could have changed.
    pub async fn install(config: &Config, workspace: &Workspace, checkout: Checkout) -> Result<Self> {
        let (tools, name) = (workspace.tools_dir(checkout), format!("{PACKAGE}-{VERSION}"));
        let browser = Self::at(config, tools.join(name))?;
        if !browser.playwright.exists() {
            fs::create_dir_all(&tools)?;
            let draft = tempfile::tempdir_in(&tools)?.keep();
            let sandbox = Sandbox::open(workspace.policy_in(&draft).with(browser.program_grants())).await?;
            let fetched = fetch_playwright(&sandbox).await;
            sandbox.close().await;
            let moved = fetched.map(|fetched| fs::rename(fetched, &browser.playwright));
            remove_tree_in_background(&draft);
            // Of two that install at once, one is enough.
            if let Err(error) = moved? {
                ensure!(browser.playwright.exists(), "cannot install Playwright: {error}");
            }
        }
        tokio::task::spawn_blocking(|| browser.write_server().map(|()| browser)).await?
    }

    fn server_folder(&self) -> PathBuf {
        self.playwright.with_file_name("browser-tools")
    }

    /// A run may be resumed by another version of sprintdeck.
    fn write_server(&self) -> Result<()> {
        for (name, text) in SCRIPT_MODULES.into_iter().chain(SERVER_MODULES) {
            let path = self.server_folder().join(name);
            if !fs::read_to_string(&path).is_ok_and(|written| written == text) {
                write_atomically(&path, text)?;
            }
        }
        Ok(())
    }

    /// Leaves the server the step's folder, port and proxy, since Codex starts it with few variables.
    pub async fn enter(&self, sandbox: &Sandbox) -> Result<()> {
        let launch = Launch::new(&self.node, [self.server_folder().join(SERVER_PROGRAM), "--enter".into()]);
        let status = sandbox.spawn(launch).await?.wait().await;
        ensure!(
            status.success(),
            "{} cannot run the browser tools: it ended with {status}.\nhint: They need Node.js 20.6 or later.",
            self.node.display()
        );
        Ok(())
    }

    fn at(config: &Config, playwright: PathBuf) -> Result<Self> {
        Ok(Self { executable: find_browser(config)?, node: which::which("node")?, playwright })
    }

    /// What a sandbox needs to run it.
    pub fn grants(&self) -> Grants {
        let mut grants = self.program_grants();
        grants.readable.extend([self.playwright.clone(), self.server_folder()]);
        grants
    }

    fn program_grants(&self) -> Grants {
        let mut grants = Program::grants("npm");
        grants.readable.extend(Grants::program(&self.node).readable);
        grants.readable.push(installation(&self.executable));
        grants
    }

    pub fn server(&self) -> McpServer {
        let paths = [&self.server_folder().join(SERVER_PROGRAM), &self.playwright, &self.executable];
        let paths = paths.map(|path| path.to_string_lossy().into_owned());
        McpServer {
            name: SERVER.to_owned(),
            command: self.node.to_string_lossy().into_owned(),
            // Node would otherwise look for Playwright's optional packages in the home folder, which the app can write.
            args: ["--no-global-search-paths".to_owned()].into_iter().chain(paths).collect(),
            readable: self.grants().readable,
            ..McpServer::default()
        }
    }
}

/// Gives the folder that it made inside the working folder.
async fn fetch_playwright(sandbox: &Sandbox) -> Result<PathBuf> {
    let package = format!("{PACKAGE}@{VERSION}");
    let args = ["install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", &package];
    let log = tempfile::tempfile_in(sandbox.temp_dir())?;
    let launch =
        Launch { cwd: FETCHED.into(), stdout: Stdio::File(log.try_clone()?), ..Launch::new("npm", args) };
    let status = timeout(FETCH_LIMIT, sandbox.spawn(launch).await?.wait()).await;
    if !status.is_ok_and(|status| status.success()) {
        let mut said = vec![0; 600];
        let length = log.read_at(&mut said, 0)?;
        bail!(
            "npm could not install {package}, which drives the browser: {}\n\
             hint: It needs Node.js 20.6 or later and the npm registry.",
            String::from_utf8_lossy(&said[..length]).trim()
        );
    }
    Ok(sandbox.workdir().join(FETCHED))
}

/// Also fails if there is no Node.js to drive it with.
pub fn find_browser(config: &Config) -> Result<PathBuf> {
    for program in ["node", "npm"] {
        ensure!(
            which::which(program).is_ok(),
            "The browser is driven through {program}, which is not on PATH.\nhint: Install Node.js 20.6 or later."
        );
    }
    match &config.browser {
        Some(chosen) => which::which(chosen).map_err(|_| {
            eyre!("`browser` in the config is {}, which is not a program.\nhint: {INSTALL}", chosen.display())
        }),
        None => preferred(BROWSERS.iter().filter_map(|name| which::which(name).ok())).ok_or_else(|| {
            eyre!("The criteria ask for a browser, and there is none on PATH.\nhint: {INSTALL}")
        }),
    }
}

/// A snap cannot run in the sandbox, so it is taken only to say that.
fn preferred(found: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    found.min_by_key(|found| found.starts_with("/snap"))
}

/// A browser needs the files beside it, unless it is a lone script in the home folder.
fn installation(browser: &Path) -> PathBuf {
    let file = browser.canonicalize().unwrap_or_else(|_| browser.to_owned());
    let is_its_own = |folder: &&Path| !env::home_dir().is_some_and(|home| home.starts_with(folder));
    let macos_bundle = file.ancestors().find(|folder| folder.extension().is_some_and(|kind| kind == "app"));
    macos_bundle.or(file.parent()).filter(is_its_own).unwrap_or(&file).to_owned()
}

/// Loads a page from loopback as a step would, and returns the browser that did it.
pub async fn check_browser(config: &Config, sandboxed: bool) -> Result<PathBuf> {
    let browser = Browser::at(config, PathBuf::new())?;
    let load = async |sandbox: &Sandbox| {
        let installed = Browser { playwright: fetch_playwright(sandbox).await?, ..browser.clone() };
        installed.write_server()?;
        load_page(&[installed.server()], sandbox, &browser.executable).await
    };
    trial(browser.program_grants(), config, sandboxed, load).await?;
    Ok(browser.executable)
}

async fn load_page(servers: &[McpServer], sandbox: &Sandbox, browser: &Path) -> Result<()> {
    let servers = super::Servers::start(servers, &[], sandbox)
        .await
        .wrap_err("cannot run the browser tools, which need Node.js 20.6 or later")?;
    sandbox.serve(sandbox.port(), serve_page).await?;
    let visit =
        servers.call("browser_navigate", json!({"url": format!("http://127.0.0.1:{}/", sandbox.port())}));
    let said = tokio::select! {
        outcome = visit => outcome.text,
        () = tokio::time::sleep(LOAD_LIMIT) => "it did not answer".to_owned(),
    };
    let reason = clip(said.trim(), 600);
    ensure!(said.contains(PROOF), "{} could not load a page: {reason}\nhint: {INSTALL}", browser.display());
    Ok(())
}

async fn serve_page(mut stream: TcpStream) {
    let page = format!("HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<title>{PROOF}</title>");
    if stream.read(&mut vec![0; 8192]).await.is_ok() {
        let _ = stream.write_all(page.as_bytes()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ubuntus_snap_does_not_hide_a_working_chrome() {
        let found =
            ["/snap/bin/chromium", "/usr/bin/google-chrome", "/usr/bin/chromium-browser"].map(PathBuf::from);
        assert_eq!(preferred(found.clone().into_iter()).as_ref(), Some(&found[1]));
    }

    #[test]
    fn the_tests_install_the_version_that_is_pinned_here() {
        let pins = std::fs::read_to_string("tests/tools/package.json").unwrap();
        assert!(pins.contains(&format!("\"{PACKAGE}\": \"{VERSION}\"")));
    }
}
