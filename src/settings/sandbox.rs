//! The `[sandbox]` table.

use std::num::NonZeroU32;

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;

use crate::run::Host;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub network: NetworkAccess,
    #[serde(deserialize_with = "hosts")]
    pub allow: Vec<Host>,
    #[serde(deserialize_with = "gigabytes", rename = "memory_gb")]
    pub memory: Option<u64>,
    #[serde(deserialize_with = "gigabytes", rename = "disk_gb")]
    pub disk: Option<u64>,
    pub processes: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NetworkAccess {
    #[default]
    Closed,
    Open,
}

/// A local port may be a bare number.
pub(super) fn hosts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Host>, D::Error> {
    let parse = |value: Value| value.as_str().map_or_else(|| value.to_string().parse(), str::parse);
    Vec::deserialize(from)?.into_iter().map(parse).collect::<Result<_, _>>().map_err(D::Error::custom)
}

/// As bytes.
fn gigabytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    match f64::deserialize(from)? {
        size @ 0.01..1e6 => Ok(Some((size * f64::from(1 << 30)) as u64)),
        _ => Err(D::Error::custom("expected a number of gigabytes, from 0.01")),
    }
}
