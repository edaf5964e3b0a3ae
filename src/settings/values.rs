//! Config values that are checked as they are read, so that an error has its line.

use std::{
    num::{NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;

use super::expand_home;
use crate::run::{Budget, Limits};

pub(super) fn program_path(command: &str) -> String {
    expand_home(command).to_string_lossy().into_owned()
}

/// A path that means the same from any folder.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "PathBuf")]
struct FullPath(PathBuf);

impl TryFrom<PathBuf> for FullPath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        let full = expand_home(&path);
        if full.is_absolute() { Ok(Self(full)) } else { Err(format!("{path:?} must start with / or ~/")) }
    }
}

pub fn is_web_address(text: &str) -> bool {
    reqwest::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

#[derive(Clone, Debug)]
pub(super) struct WebAddress(pub String);

impl<'de> Deserialize<'de> for WebAddress {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?.trim().to_owned();
        if !is_web_address(&text) {
            return Err(D::Error::custom("expected an address that starts with http:// or https://"));
        }
        Ok(Self(text))
    }
}

#[derive(Clone, Debug)]
pub(super) struct VariableName(pub String);

impl<'de> Deserialize<'de> for VariableName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let name = String::deserialize(from)?;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            // What stands here instead is often the key itself, so it is not repeated.
            return Err(D::Error::custom("expected the name of an environment variable, such as MY_API_KEY"));
        }
        Ok(Self(name))
    }
}

pub(super) fn variable_names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<VariableName>::deserialize(from)?.into_iter().map(|name| name.0).collect())
}

pub(super) fn budget<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Budget>, D::Error> {
    let text = match Value::deserialize(from)? {
        Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(D::Error::custom)
}

pub(super) fn full_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    Ok(Some(FullPath::deserialize(from)?.0))
}

pub(super) fn web_address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(WebAddress::deserialize(from)?.0))
}

pub(super) fn positive<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    Ok(Some(NonZeroU64::deserialize(from)?.get()))
}

pub(super) fn limits<'de, D: Deserializer<'de>>(from: D) -> Result<Limits, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Given {
        max_rounds: Option<NonZeroU32>,
        max_drafts: Option<NonZeroU32>,
        command_seconds: Option<NonZeroU32>,
        step_minutes: Option<NonZeroU32>,
        parallel: Option<NonZeroU32>,
        attempts: Option<NonZeroU32>,
        overlap_seconds: Option<u32>,
    }
    let (given, usual) = (Given::deserialize(from)?, Limits::default());
    let at_most = |name: &str, given: Option<NonZeroU32>, usual: u32, most: u32| match given {
        Some(given) if given.get() > most => Err(D::Error::custom(format!("{name} is at most {most}"))),
        given => Ok(given.map_or(usual, NonZeroU32::get)),
    };
    Ok(Limits {
        parallel: at_most("parallel", given.parallel, usual.parallel, Limits::MOST_PARALLEL)?,
        attempts: at_most("attempts", given.attempts, usual.attempts, Limits::MOST_ATTEMPTS)?,
        overlap_seconds: given.overlap_seconds.unwrap_or(usual.overlap_seconds),
        max_rounds: given.max_rounds.map_or(usual.max_rounds, NonZeroU32::get),
        max_drafts: given.max_drafts.map_or(usual.max_drafts, NonZeroU32::get),
        command_seconds: given.command_seconds.map_or(usual.command_seconds, |seconds| seconds.get().into()),
        step_minutes: given.step_minutes.map_or(usual.step_minutes, |minutes| minutes.get().into()),
    })
}

pub(super) fn full_paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    Ok(Vec::<FullPath>::deserialize(from)?.into_iter().map(|path| path.0).collect())
}
