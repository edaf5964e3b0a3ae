//! The environment that a step gets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::policy::Policy;
use super::secrets::{login_in_url, ours};
use super::tool_settings::{BUNDLE_VARIABLES, is_network_variable, names_a_proxy};

const PLAIN: &[&str] = &[
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "TZ",
    "GOSUMDB",
    "GONOSUMDB",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];

/// What these and `BUNDLE_VARIABLES` name becomes readable.
const LOCATIONS: &[&str] = &[
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "NVM_DIR",
    "FNM_DIR",
    "VOLTA_HOME",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "GOROOT",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "DEVELOPER_DIR",
    "SDKROOT",
    "LOCALE_ARCHIVE",
    "PLAYWRIGHT_BROWSERS_PATH",
    "SSL_CERT_DIR",
];

const NO_PROXY: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";

/// `proxy` is the port of the step's proxy, if it has one.
pub fn for_step(
    policy: &Policy,
    home: &Path,
    temp: &Path,
    port: u16,
    proxy: Option<u16>,
) -> BTreeMap<String, String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // The JVM heeds none of HOME, TMPDIR and HTTP_PROXY.
    let mut java = format!("-Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\"", text(home), text(temp));
    if let Some(port) = proxy {
        java.extend(
            ["http", "https"].map(|kind| format!(" -D{kind}.proxyHost=127.0.0.1 -D{kind}.proxyPort={port}")),
        );
        java += " -Daether.connector.http.useSystemProperties=true";
    }
    // Seatbelt does not take ::ffff:127.0.0.1, which the JVM would use, for localhost.
    #[cfg(target_os = "macos")]
    java.push_str(" -Djava.net.preferIPv4Stack=true");
    let defaults = [
        ("HOME", text(home)),
        // Named outright, in case a program is started with another HOME.
        ("CARGO_HOME", text(&home.join(".cargo"))),
        ("GOPATH", text(&home.join("go"))),
        ("GIT_CONFIG_GLOBAL", text(&home.join(".gitconfig"))),
        ("XDG_CONFIG_HOME", text(&home.join(".config"))),
        ("XDG_DATA_HOME", text(&home.join(".local/share"))),
        ("XDG_STATE_HOME", text(&home.join(".local/state"))),
        // Without these, pnpm and tmux use /tmp itself.
        ("XDG_RUNTIME_DIR", text(temp)),
        ("TMUX_TMPDIR", text(temp)),
        ("XDG_CACHE_HOME", text(&policy.cache)),
        ("npm_config_cache", text(&policy.cache.join("npm"))),
        ("PIP_CACHE_DIR", text(&policy.cache.join("pip"))),
        // Go's module cache is otherwise read-only, and the run could not be deleted.
        ("GOFLAGS", "-modcacherw".into()),
        ("TERM", "dumb".into()),
        ("npm_config_update_notifier", "false".into()),
        ("JAVA_TOOL_OPTIONS", java),
    ];
    let mut env: BTreeMap<_, _> =
        defaults.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    env.extend(ours().filter(|(name, value)| policy.pass_env.contains(name) || is_harmless(name, value)));
    if let Some(port) = proxy {
        env.retain(|name, _| !names_a_proxy(name));
        let address = format!("http://127.0.0.1:{port}");
        for (name, value) in [("HTTP_PROXY", &*address), ("HTTPS_PROXY", &address), ("NO_PROXY", NO_PROXY)] {
            env.extend([name.to_owned(), name.to_ascii_lowercase()].map(|name| (name, value.to_owned())));
        }
        // Node's own `fetch` and Yarn ignore those unless told. Node 22 then warns on every start, which would
        // fail a test of a program's output, and the flag against that one warning stops an older Node from starting.
        env.insert("NODE_NO_WARNINGS".into(), "1".into());
        env.extend([("NODE_USE_ENV_PROXY".into(), "1".into()), ("YARN_HTTPS_PROXY".into(), address)]);
    }
    env.extend(policy.env.iter().cloned());
    env.extend([("TMPDIR".into(), text(temp)), ("PORT".into(), port.to_string())]);
    #[cfg(target_os = "macos")]
    env.extend(super::os::variables(home, temp));
    env
}

fn is_harmless(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let listed = PLAIN.contains(&&*name)
        || LOCATIONS.contains(&&*name)
        || is_network_variable(&name)
        || name.starts_with("LC_");
    listed && login_in_url(value).is_none()
}

pub fn locations() -> impl Iterator<Item = PathBuf> {
    LOCATIONS.iter().chain(&BUNDLE_VARIABLES).filter_map(std::env::var_os).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_variable_with_a_login_is_held_back() {
        assert!(!is_harmless("https_proxy", "me:secret@proxy.test:3128"));
        assert!(is_harmless("https_proxy", "http://proxy.test:3128"));
        assert!(!is_harmless("https_proxy", "http://me:secret@proxy.test:3128"));
        assert!(!is_harmless("GITHUB_TOKEN", "anything"));
    }
}
