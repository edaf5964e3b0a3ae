//! The exam's apps, read from the files of `criteria/exam/`, and the faults that can be planted in them.

use std::{collections::BTreeMap, ops::RangeInclusive};

use color_eyre::eyre::{Result, WrapErr, ensure, eyre};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::run::{CheckFile, Item, ItemId};

/// Each app, and the criteria that suit it.
const APPS: [(&str, &str); 3] = [("web", "fullstack"), ("game", "game"), ("cli", "software")];
const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/exam.rs"));

/// Texts by their paths.
pub type Files = BTreeMap<String, String>;

/// An `exam.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(skip)]
    pub criteria: &'static str,
    pub title: String,
    pub prompt: String,
    pub spec: String,
    /// The contract.
    pub items: Vec<Item>,
    pub faults: Vec<Fault>,
}

/// The text `old`, which occurs once in `file` of the sound version, becomes `new`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// Also the name of its probe.
    pub id: String,
    pub kind: FaultKind,
    #[serde(default)]
    pub held_out: bool,
    /// The item that it breaks. With none, it breaks only the spec.
    pub item: Option<ItemId>,
    pub file: String,
    pub old: String,
    pub new: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultKind {
    Stub,
    LostData,
    WrongSum,
    Regression,
    /// It takes two screens, or several commands, to reach.
    Deep,
}

/// The held-out faults have a build to themselves, so that the other gradings can be read without meeting them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BuildKind {
    Sound,
    Tuning,
    HeldOut,
}

impl App {
    pub fn all() -> Result<Vec<Self>> {
        let load = |(name, criteria)| {
            let text = files_in(name).remove("exam.toml").unwrap_or_default();
            let app =
                toml::from_str(&text).wrap_err_with(|| format!("the exam's app {name} cannot be read"))?;
            Ok(Self { name, criteria, ..app })
        };
        APPS.into_iter().map(load).collect()
    }

    pub fn has_pages(&self) -> bool {
        self.sound_files().contains_key("init.sh")
    }

    pub fn faults_in(&self, kind: BuildKind) -> Vec<&Fault> {
        let belongs =
            |fault: &&Fault| kind == if fault.held_out { BuildKind::HeldOut } else { BuildKind::Tuning };
        self.faults.iter().filter(belongs).collect()
    }

    pub fn files_with(&self, faults: &[&Fault]) -> Result<Files> {
        let mut files = self.sound_files();
        for Fault { id, file, old, new, .. } in faults {
            let text = files.get_mut(file).ok_or_else(|| eyre!("the fault {id} names no file of the app"))?;
            ensure!(
                text.matches(old).count() == 1,
                "the text of the fault {id} is not in {file} exactly once"
            );
            *text = text.replace(old, new);
        }
        Ok(files)
    }

    /// The lines that `fault` takes up in the build of `faults`.
    pub fn lines_of(&self, fault: &Fault, faults: &[&Fault]) -> Result<RangeInclusive<usize>> {
        let others = Vec::from_iter(faults.iter().copied().filter(|other| other.id != fault.id));
        let text = self.files_with(&others)?.remove(&fault.file).unwrap_or_default();
        let (before, _) =
            text.split_once(&fault.old).ok_or_else(|| eyre!("another fault overlaps {}", fault.id))?;
        let first = before.matches('\n').count() + 1;
        Ok(first..=first + fault.new.trim_end().matches('\n').count())
    }

    /// A check for each fault, which passes unless that fault is there, and their helpers.
    pub fn probes(&self) -> Vec<CheckFile> {
        let files = files_in(&format!("{}/probes", self.name)).into_iter();
        files.map(|(name, source)| CheckFile { file: format!("probes/{name}").into(), source }).collect()
    }

    fn sound_files(&self) -> Files {
        files_in(&format!("{}/app", self.name))
    }
}

fn files_in(folder: &str) -> Files {
    let inside = |(path, text): &(&str, &str)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?.to_owned(), (*text).to_owned()))
    };
    EMBEDDED.iter().filter_map(inside).collect()
}
