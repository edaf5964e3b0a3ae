//! The environment that a step gets, and the secrets in ours.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::policy::Policy;

const PLAIN: &[&str] = &[
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "GOSUMDB",
    "GONOSUMDB",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
];

/// Variables that name a toolchain or certificates. What they name becomes readable.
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
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

/// How a word in the name of a secret variable ends.
const SECRET_WORDS: &[&str] = &[
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTH",
    "PAT",
];

const NO_PROXY: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";

/// Blanking anything shorter would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

pub fn ours() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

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
        ("XDG_CACHE_HOME", text(&policy.cache)),
        ("npm_config_cache", text(&policy.cache.join("npm"))),
        ("PIP_CACHE_DIR", text(&policy.cache.join("pip"))),
        // Go's module cache is otherwise read-only, and the run could not be deleted.
        ("GOFLAGS", "-modcacherw".into()),
        ("TERM", "dumb".into()),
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
        // Node's own `fetch` and Yarn ignore those unless told.
        env.extend([("NODE_USE_ENV_PROXY".into(), "1".into()), ("YARN_HTTPS_PROXY".into(), address)]);
    }
    env.extend(policy.env.iter().cloned());
    env.extend([("TMPDIR".into(), text(temp)), ("PORT".into(), port.to_string())]);
    #[cfg(target_os = "macos")]
    env.extend(super::os::variables(home, temp));
    env
}

pub fn names_a_proxy(name: &str) -> bool {
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name))
}

fn is_harmless(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let listed = PLAIN.contains(&&*name) || LOCATIONS.contains(&&*name) || name.starts_with("LC_");
    listed && login_in_url(value).is_none()
}

pub fn locations() -> impl Iterator<Item = PathBuf> {
    LOCATIONS.iter().filter_map(std::env::var_os).map(PathBuf::from)
}

/// The secret values in our environment, longest first, for blanking out of whatever is stored.
pub fn secrets(pass_env: &[String]) -> Vec<String> {
    let mut found: Vec<String> = ours()
        .filter_map(|(name, value)| secret_in(&name, &value, pass_env.contains(&name)).map(str::to_owned))
        .collect();
    found.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
    found.dedup();
    found
}

/// The secret values in a file of `NAME=value` lines, such as `.env`.
pub fn secrets_in_settings(text: &str) -> Vec<String> {
    let secret = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
        secret_in(name, value, false).map(str::to_owned)
    };
    text.lines().filter_map(secret).collect()
}

fn secret_in<'a>(name: &str, value: &'a str, passed: bool) -> Option<&'a str> {
    let value = value.trim();
    let secret = match login_in_url(value) {
        Some(login) => login.split_once(':').map_or(login, |(_, password)| password),
        None if value.contains("://") || (value.starts_with('/') && Path::new(value).exists()) => {
            return None;
        }
        None if names_a_secret(name) || (passed && looks_generated(value)) => value,
        None => return None,
    };
    // What no agent is given can turn up only by chance, as a password such as `postgres` would.
    let is_rare = secret.len() >= 16 || (secret.len() >= 12 && secret.contains(char::is_numeric));
    (is_rare || (passed && secret.len() >= SHORTEST_SECRET)).then_some(secret)
}

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| SECRET_WORDS.iter().any(|end| word.ends_with(end)))
}

/// Tells a token from a setting such as `production`.
pub fn looks_generated(value: &str) -> bool {
    !value.contains(' ') && (value.len() >= 16 || value.contains(char::is_numeric))
}

/// The `user:password` of the first address in the text that has one. That of a proxy often has no scheme.
pub fn login_in_url(text: &str) -> Option<&str> {
    let in_url =
        text.split("://").skip(1).find_map(|rest| Some(rest.split(['/', ' ']).next()?.rsplit_once('@')?.0));
    let bare = |word: &'_ str| {
        let (login, host) = word.rsplit_once('@')?;
        let is_host = host.contains(['.', ':']) && host.contains(|c: char| c.is_alphabetic() || c == ':');
        (is_host && !login.contains('/') && !login.split_once(':')?.1.is_empty()).then_some(login.len())
    };
    in_url.or_else(|| text.split([' ', '"', '\'', '=']).find_map(|word| word.get(..bare(word)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        let cases = [
            ("ANTHROPIC_API_KEY", "dummy-key-value", true, Some("dummy-key-value")),
            ("GITHUB_TOKEN", "ghp_4eC39HqLyjWD", false, Some("ghp_4eC39HqLyjWD")),
            ("PGPASSWORD", "postgres", false, None),
            ("DATABASE_URL", "postgres://postgres:postgres@db/app", false, None),
            ("NEXTAUTH_URL", "http://localhost:3000", false, None),
            ("PGPASSWORD", "correct horse", true, Some("correct horse")),
            ("DATABASE_URL", "postgres://app:hunter2hunter2@db/app", false, Some("hunter2hunter2")),
            ("STRIPE", "sk_test_4eC39Hq", true, Some("sk_test_4eC39Hq")),
            ("STRIPE", "sk_test_4eC39Hq", false, None),
            ("NODE_ENV", "production", true, None),
            ("API_URL", "http://localhost:8080/v1", true, None),
            ("GIT_AUTHOR_NAME", "Somebody Or Other", false, None),
            ("SSH_AUTH_SOCK", "/dev/null", false, None),
            ("OPENAI_API_KEY", "none", false, None),
        ];
        for (name, value, passed, expected) in cases {
            assert_eq!(secret_in(name, value, passed), expected, "{name}");
        }
    }

    #[test]
    fn a_listed_variable_with_a_login_is_held_back() {
        assert!(!is_harmless("https_proxy", "me:secret@proxy.test:3128"));
        assert!(is_harmless("https_proxy", "http://proxy.test:3128"));
        assert!(!is_harmless("https_proxy", "http://me:secret@proxy.test:3128"));
        assert!(!is_harmless("GITHUB_TOKEN", "anything"));
    }
}
