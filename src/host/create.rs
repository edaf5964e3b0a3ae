//! Brings a run into being, new or forked from another.

use std::{fs, path::Path};

use color_eyre::eyre::{Result, WrapErr, eyre};
use jiff::Timestamp;

use crate::{
    run::{Criteria, Event, Record, Setup, State, StepId, StepKind, text::Secrets},
    sandbox::Policy,
    store::{EngineLock, JournalReader, JournalWriter, RunDir, without_secrets},
    workspace::Workspace,
};

/// Writes the journal under the lock, so that nobody sees the run before its engine holds it.
pub fn create(run: &RunDir, setup: Setup, criteria: Criteria, secrets: &Secrets) -> Result<EngineLock> {
    begin(run, vec![without_secrets(vec![created(run, setup, criteria)], secrets)?])
}

fn created(run: &RunDir, mut setup: Setup, criteria: Criteria) -> Event {
    if let Ok(name) = setup.criteria_file.strip_prefix(run.path()) {
        setup.criteria_file = name.to_owned();
    }
    Event::Created { setup: Box::new(setup), criteria }
}

fn begin(run: &RunDir, batches: Vec<Vec<Event>>) -> Result<EngineLock> {
    let lock = run.lock()?.ok_or_else(|| eyre!("run {} is already held", run.id()))?;
    let at = Timestamp::now();
    let records: Vec<_> = batches.into_iter().map(|events| Record { at, events }).collect();
    JournalWriter::create(&run.journal(), &records)?;
    Ok(lock)
}

/// A run that has the steps of `source` up to `at` and stands at that step's gate. The bill stays with `source`.
pub async fn fork(
    run: &RunDir,
    setup: Setup,
    source: &RunDir,
    state: &State,
    at: StepId,
) -> Result<EngineLock> {
    let policy = Policy::new(run.path(), run.path());
    Workspace::new(run.path(), setup.project.clone(), run.id(), policy).adopt(source.path()).await?;
    copy_steps(&source.transcripts(), &run.transcripts(), at)?;
    copy_steps(&source.evidence(), &run.evidence(), at)?;
    let mut batches = vec![vec![created(run, setup, state.criteria_at(1).clone())]];
    let comes_later = |event: &Event| match event {
        Event::StepStarted { step, task } => *step > at && task.kind != StepKind::Audit,
        _ => false,
    };
    let mut journal = JournalReader::open(&source.journal())?;
    while let Some(Record { mut events, .. }) = journal.next_record()? {
        if events.iter().any(comes_later) {
            break;
        }
        events.retain(is_inherited);
        batches.extend(Some(events).filter(|events| !events.is_empty()));
    }
    batches.push(vec![Event::Rewound { to: at }]);
    begin(run, batches)
}

/// The work and the rulings on it carry over; the money, the settings and the source's own fate do not.
fn is_inherited(event: &Event) -> bool {
    matches!(
        event,
        Event::Prepared { .. }
            | Event::StepStarted { .. }
            | Event::ScreenshotKept { .. }
            | Event::StepFinished { .. }
            | Event::GateOpened { .. }
            | Event::GateClosed { .. }
            | Event::Overridden { .. }
            | Event::PlanEdited { .. }
            | Event::ContractEdited { .. }
            | Event::CriteriaChanged { .. }
            | Event::LessonDeleted { .. }
            | Event::Rewound { .. }
            | Event::AuditsRequested { .. }
            | Event::AuditsDropped { .. }
    )
}

/// Copies the files whose names begin with the number of a step up to `last`.
fn copy_steps(from: &Path, to: &Path, last: StepId) -> Result<()> {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let step = name.to_str().and_then(|name| name.split(['.', '-']).next()?.parse::<StepId>().ok());
        if step.is_some_and(|step| step <= last) {
            fs::create_dir_all(to)
                .and_then(|()| fs::copy(entry.path(), to.join(&name)))
                .wrap_err_with(|| format!("cannot copy {}", entry.path().display()))?;
        }
    }
    Ok(())
}
