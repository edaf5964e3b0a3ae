//! Chooses and embeds screenshots, up to a size that can still be sent by mail.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;

use super::run_report::open_first;
use crate::{
    run::{FindingId, State, StepId},
    store::RunDir,
};

const TOTAL_BYTES: u64 = 12 << 20;
const PER_GRADING: usize = 3;

/// Data addresses.
#[derive(Default, Serialize)]
pub(super) struct Pictures {
    by_finding: BTreeMap<FindingId, String>,
    by_step: BTreeMap<StepId, Vec<String>>,
    /// How many the run kept that the page does not show.
    left_out: usize,
}

impl Pictures {
    /// Findings come first, open ones before the rest; then the last few of each grading, newest first.
    pub fn gather(run: &RunDir, state: &State) -> Self {
        // A finding's screenshot is named by an agent, so only names that the harness recorded are opened.
        let kept: HashSet<_> = state.steps.iter().flat_map(|step| &step.screenshots).collect();
        let (mut room, mut shown, mut pictures) = (TOTAL_BYTES, HashSet::new(), Self::default());
        for entry in open_first(state) {
            if let Some(name) = entry.finding.screenshot.as_ref().and_then(|name| kept.get(name))
                && let Some(address) = embed(run, name, &mut room)
            {
                shown.insert(*name);
                pictures.by_finding.insert(entry.id, address);
            }
        }
        for step in state.steps.iter().rev().filter(|step| step.grading().is_some()) {
            let last = &step.screenshots[step.screenshots.len().saturating_sub(PER_GRADING)..];
            for name in last {
                if let Some(address) = embed(run, name, &mut room) {
                    shown.insert(name);
                    pictures.by_step.entry(step.id).or_default().push(address);
                }
            }
        }
        Self { left_out: kept.len() - shown.len(), ..pictures }
    }
}

fn embed(run: &RunDir, name: &str, room: &mut u64) -> Option<String> {
    let path = run.evidence().join(name);
    *room = room.checked_sub(fs::metadata(&path).ok()?.len())?;
    let bytes = fs::read(path).ok()?;
    let kind = image::guess_format(&bytes).ok()?.to_mime_type();
    Some(format!("data:{kind};base64,{}", STANDARD.encode(bytes)))
}
