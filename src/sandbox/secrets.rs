//! Tells the secrets in our environment, and in files of settings, from plain values.

use std::path::Path;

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

/// Blanking anything shorter would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

pub fn ours() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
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
}
