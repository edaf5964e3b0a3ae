//! The settings of npm, pnpm and pip.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Url;

use super::{ToolSettings, basic};

/// Comments go too, since people comment out old tokens.
pub fn clean(text: &str, settings: &mut ToolSettings) -> String {
    let (mut kept, mut key) = (String::new(), "");
    let mut logins = BTreeMap::<&str, BTreeMap<&str, String>>::new();
    for line in text.lines() {
        let content = line.split(" ;").flat_map(|line| line.split(" #")).next().unwrap_or_default().trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if content.starts_with('[') {
            kept += &format!("{content}\n");
            continue;
        }
        let is_key = |(name, _): &(&str, &str)| !name.contains("://");
        let Some((name, value)) = content.split_once('=').or_else(|| content.split_once(": ")).filter(is_key)
        else {
            // The value before continues.
            kept.extend(settings.take(key, content).map(|value| format!("    {value}\n")));
            continue;
        };
        let value = value.trim();
        key = name.trim();
        match key.rsplit_once(':').filter(|_| key.starts_with("//")) {
            Some((place, field)) => {
                _ = logins.entry(place).or_default().insert(field, unquoted(value, settings))
            }
            None if key.starts_with('_') => {
                _ = logins.entry("").or_default().insert(key, unquoted(value, settings))
            }
            None => kept.extend(settings.take(key, value).map(|value| format!("{key}={value}\n"))),
        }
    }
    for (place, fields) in logins {
        if let Some((url, header)) = registry_at(place, &kept, settings).zip(header(&fields)) {
            settings.add_login(url, header);
        }
    }
    kept
}

fn unquoted(value: &str, settings: &ToolSettings) -> String {
    settings.expand(value.trim_matches(['"', '\'']))
}

/// A login names its registry with no scheme, or not at all if it is the main one.
fn registry_at(place: &str, file: &str, settings: &ToolSettings) -> Option<Url> {
    if place.is_empty() {
        return Url::parse(file.lines().find_map(|line| line.strip_prefix("registry="))?.trim_matches('"'))
            .ok();
    }
    let plain = Url::parse(&format!("http:{place}")).ok()?;
    let is_plain = settings.registries.iter().any(|url| url.origin() == plain.origin());
    if is_plain { Some(plain) } else { Url::parse(&format!("https:{place}")).ok() }
}

fn header(fields: &BTreeMap<&str, String>) -> Option<String> {
    let get = |name| fields.get(name).filter(|value| !value.is_empty());
    let with_password = || {
        let password = String::from_utf8(BASE64_STANDARD.decode(get("_password")?).ok()?).ok()?;
        Some(basic(get("username")?, &password))
    };
    let token = get("_authToken").map(|token| format!("Bearer {token}"));
    token.or_else(|| get("_auth").map(|login| format!("Basic {login}"))).or_else(with_password)
}
