//! The settings of Cargo, uv and mise.

use reqwest::Url;
use toml::{Table, Value};

use super::{Key, ToolSettings, above_index};
use crate::sandbox::secrets::looks_generated;

/// The rest of mise's file is variables and scripts, which can hold anything.
const MISE_KEYS: [&str; 6] = ["tools", "settings", "alias", "tool_alias", "plugins", "min_version"];

/// A file that does not parse is left out: its secrets could not be found.
pub fn clean(name: &str, text: &str, credentials: &str, settings: &mut ToolSettings) -> Option<String> {
    let mut table: Table = text.parse().ok()?;
    if name.contains("mise") {
        table.retain(|key, _| MISE_KEYS.contains(&key));
    }
    if let Some(Value::Table(variables)) = table.get_mut("env") {
        let is_token = |value: &Value| {
            let text = value.get("value").unwrap_or(value).as_str().unwrap_or_default();
            text.len() >= 12 && looks_generated(text) && !text.starts_with(['/', '.', '-'])
        };
        variables.retain(|_, value| !is_token(value));
    }
    let with_logins = take_cargo_logins(&table, &credentials.parse().unwrap_or_default(), settings);
    clean_table(&mut table, settings);
    for registry in with_logins {
        // Cargo asks nothing of such a registry unless it has some token.
        if let Some(Value::Table(registry)) =
            table.get_mut("registries").and_then(|all| all.get_mut(&registry))
        {
            registry.insert("token".into(), "stand-in".into());
            registry.insert("credential-provider".into(), "cargo:token".into());
        }
    }
    Some(table.to_string())
}

/// Gives the names of the registries that have one.
fn take_cargo_logins(config: &Table, credentials: &Table, settings: &mut ToolSettings) -> Vec<String> {
    let registries = config.get("registries").and_then(Value::as_table).into_iter().flatten();
    let take = |(name, registry): (&String, &Value)| {
        let url = Url::parse(registry.get("index")?.as_str()?.strip_prefix("sparse+")?).ok()?;
        let variable = format!("CARGO_REGISTRIES_{}_TOKEN", name.to_ascii_uppercase().replace('-', "_"));
        let in_file =
            |file: &Table| Some(file.get("registries")?.get(name)?.get("token")?.as_str()?.to_owned());
        let token = settings
            .variables
            .get(&variable)
            .cloned()
            .or_else(|| in_file(credentials))
            .or_else(|| in_file(config));
        settings.add_login(above_index(&url), token?);
        Some(name.clone())
    };
    registries.filter_map(take).collect()
}

fn clean_table(table: &mut Table, settings: &mut ToolSettings) {
    table.retain(|key, value| clean_value(key, value, settings));
}

/// Tells whether to keep it.
fn clean_value(key: &str, value: &mut Value, settings: &mut ToolSettings) -> bool {
    match value {
        Value::String(text) => return settings.take(key, text).map(|clean| *text = clean).is_some(),
        Value::Array(values) => values.retain_mut(|value| clean_value(key, value, settings)),
        Value::Table(table) => clean_table(table, settings),
        _ => {}
    }
    Key::of(key) != Key::Secret
}
