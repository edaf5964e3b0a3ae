//! Playwright MCP with the machine's own Chrome or Chromium.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, ensure, eyre};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{
    run::words::clip,
    sandbox::{Grants, Sandbox},
    settings::{Config, McpServer},
    tools::program::trial,
};

const PACKAGE: &str = "@playwright/mcp@0.0.88";
/// Not `playwright`, which Codex would drop in favour of a user's server of that name.
const SERVER: &str = "sprintdeck";
const BROWSERS: [&str; 6] = [
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const INSTALL: &str = "Install Chrome or Chromium (on Debian: `sudo apt install chromium`; a snap cannot run in the \
                       sandbox), or set `browser` in the config to the path of one.";
const LOAD_LIMIT: Duration = Duration::from_secs(90);
const PROOF: &str = "The browser works";

/// It starts outside the project, whose `.npmrc` or `node_modules` could otherwise swap it for a fake.
const LAUNCH: &str =
    r#"cd "$TMPDIR" && exec npx --yes --prefer-offline --prefix . "$@" --output-dir browser"#;
const FLAGS: [&str; 8] = [
    "--headless",
    "--isolated",
    // Chromium's own sandbox cannot nest inside ours, which also decides what files it reaches.
    "--no-sandbox",
    "--allow-unrestricted-file-access",
    "--ignore-roots",
    "--file-paths=absolute",
    // The page being graded must not offer tools to its grader.
    "--no-webmcp",
    "--codegen=none",
];

pub fn browser_server(config: &Config) -> Result<McpServer> {
    let browser = find_browser(config)?;
    let npx = which::which("npx").map_err(|_| {
        eyre!("The browser is driven through npx, which is not on PATH.\nhint: Install Node.js 20 or later.")
    })?;
    let path = format!("--executable-path={}", browser.display());
    let args = ["-c", LAUNCH, "sh", PACKAGE, &path].into_iter().chain(FLAGS).map(str::to_owned).collect();
    let readable = [Grants::program(&npx).readable, vec![installation(&browser)]].concat();
    Ok(McpServer {
        name: SERVER.to_owned(),
        command: "sh".to_owned(),
        args,
        readable,
        ..McpServer::default()
    })
}

fn find_browser(config: &Config) -> Result<PathBuf> {
    match &config.browser {
        Some(chosen) => which::which(chosen).map_err(|_| {
            eyre!("`browser` in the config is {}, which is not a program.\nhint: {INSTALL}", chosen.display())
        }),
        None => BROWSERS.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
            eyre!("The criteria ask for a browser, and there is none on PATH.\nhint: {INSTALL}")
        }),
    }
}

/// A browser needs the files beside it, unless it is a lone script in the home folder.
fn installation(browser: &Path) -> PathBuf {
    let file = browser.canonicalize().unwrap_or_else(|_| browser.to_owned());
    let is_its_own = |folder: &&Path| !env::home_dir().is_some_and(|home| home.starts_with(folder));
    file.parent().filter(is_its_own).unwrap_or(&file).to_owned()
}

/// Loads a page from loopback as a step would, and returns the browser that did it.
pub async fn check_browser(config: &Config, sandboxed: bool) -> Result<PathBuf> {
    let (browser, servers) = (find_browser(config)?, [browser_server(config)?]);
    let load = async |sandbox: &Sandbox| load_page(&servers, sandbox, &browser).await;
    trial(super::grants(&servers), config, sandboxed, load).await?;
    Ok(browser)
}

async fn load_page(servers: &[McpServer], sandbox: &Sandbox, browser: &Path) -> Result<()> {
    let servers = super::Servers::start(servers, &[], sandbox).await.wrap_err(format!(
        "npx could not run {PACKAGE}, which drives the browser\n\
         hint: It needs Node.js 20 or later and the npm registry."
    ))?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let visit =
        servers.call("browser_navigate", json!({"url": format!("http://{}/", listener.local_addr()?)}));
    let said = tokio::select! {
        outcome = visit => outcome.text,
        Err(error) = serve_page(&listener) => error.to_string(),
        () = tokio::time::sleep(LOAD_LIMIT) => "it did not answer".to_owned(),
    };
    let reason = clip(said.trim_start_matches("### Error").trim(), 600);
    ensure!(said.contains(PROOF), "{} could not load a page: {reason}\nhint: {INSTALL}", browser.display());
    Ok(())
}

async fn serve_page(listener: &TcpListener) -> std::io::Result<()> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        // A browser opens spare connections that never carry a request.
        tokio::spawn(async move {
            let page = format!("HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<title>{PROOF}</title>");
            if stream.read(&mut vec![0; 8192]).await.is_ok() {
                let _ = stream.write_all(page.as_bytes()).await;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tests_install_the_version_that_is_pinned_here() {
        let (name, version) = PACKAGE.rsplit_once('@').unwrap();
        let pins = std::fs::read_to_string("tests/tools/package.json").unwrap();
        assert!(pins.contains(&format!("\"{name}\": \"{version}\"")));
    }
}
