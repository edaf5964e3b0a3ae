//! Tries new checks, to learn whether each gives the same answer every time.

use std::collections::HashMap;

use color_eyre::eyre::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    app::App,
    file::CheckOutcome,
    runner::Runner,
    session::{CheckRun, Session, in_running_order, select},
};
use crate::run::Trial;
use crate::run::{CheckFile, CheckId};

const PASSES_NEEDED: usize = 3;
const SYNTAX_CHECKS_AT_ONCE: usize = 4;

/// What is known of one check so far.
#[derive(Default)]
struct Record {
    passes: usize,
    /// It failed where other checks may have been the cause.
    needs_clean_run: bool,
    settled: Option<Trial>,
}

impl Record {
    fn add(&mut self, attempt: CheckRun) {
        let output = attempt.output;
        match attempt.outcome {
            CheckOutcome::Passed => self.passes += 1,
            CheckOutcome::Broken => self.settled = Some(Trial::Broken { output }),
            CheckOutcome::Failed if !attempt.on_clean_data => self.needs_clean_run = true,
            CheckOutcome::Failed if self.passes > 0 => self.settled = Some(Trial::Flaky { output }),
            CheckOutcome::Failed => self.settled = Some(Trial::Fails { output }),
        }
    }

    fn has_only_passed(&self) -> bool {
        self.settled.is_none() && !self.needs_clean_run
    }
}

struct Records<'a>(HashMap<&'a str, Record>);

impl<'a> Records<'a> {
    fn of(&mut self, file: &'a CheckFile) -> &mut Record {
        self.0.entry(&file.file).or_default()
    }

    fn that_only_passed(&mut self, checks: &[&'a CheckFile]) -> Vec<&'a CheckFile> {
        checks.iter().copied().filter(|file| self.of(file).has_only_passed()).collect()
    }
}

impl Runner<'_> {
    /// One answer for each of `paths`, in their order. `say` is told as each part of the trial begins.
    pub async fn trial(
        &self,
        commit: &str,
        files: &[CheckFile],
        paths: &[CheckId],
        say: impl Fn(&str),
    ) -> Result<Vec<Trial>> {
        let (checks, mut records) = (select(files, paths)?, Records(HashMap::new()));
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let mut session = Session::open(self, commit, files, &checks).await?;
        find_syntax_errors(&session, &checks, &mut records).await?;
        if session.app_is_up() {
            for run in 1..PASSES_NEEDED {
                say(&format!("Run {run} of {PASSES_NEEDED}: side by side"));
                run_together(&session, &checks, &mut records).await?;
            }
            say(&format!("Run {PASSES_NEEDED} of {PASSES_NEEDED}: one at a time"));
            self.run_apart(&mut session, &checks, &mut records).await?;
            retry_on_clean_data(&mut session, &checks, &mut records, say).await?;
        }
        let otherwise = match session.close().await {
            App::Failed { why, log } => {
                Trial::Fails { output: format!("{log}\nThe app does not start. {why}") }
            }
            App::NoScript | App::Listening { .. } | App::Ready => Trial::Passes,
        };
        Ok(checks
            .iter()
            .map(|file| records.of(file).settled.clone().unwrap_or_else(|| otherwise.clone()))
            .collect())
    }

    /// Gives each check clean data of its own. If the app starts too slowly for that, a few share it, in the
    /// opposite order to before.
    async fn run_apart<'f>(
        &self,
        session: &mut Session<'_>,
        checks: &[&'f CheckFile],
        records: &mut Records<'f>,
    ) -> Result<()> {
        let mut left = in_running_order(&records.that_only_passed(checks));
        let mut time_left = self.time_for_resets;
        while !left.is_empty() && session.reset().await? {
            time_left = time_left.saturating_sub(session.start_took);
            let resets_left = time_left.div_duration_f64(session.start_took) as usize;
            let group = left.split_off(left.len() - left.len().div_ceil(resets_left + 1));
            for file in group.into_iter().rev() {
                records.of(file).add(session.run_alone(file).await?);
            }
        }
        Ok(())
    }
}

async fn find_syntax_errors<'f>(
    session: &Session<'_>,
    checks: &[&'f CheckFile],
    records: &mut Records<'f>,
) -> Result<()> {
    let asked = stream::iter(checks).map(|file| session.syntax_error(file));
    let errors: Vec<_> = asked.buffered(SYNTAX_CHECKS_AT_ONCE).try_collect().await?;
    for (file, error) in checks.iter().zip(errors) {
        records.of(file).settled = error.map(|output| Trial::Broken { output });
    }
    Ok(())
}

async fn run_together<'f>(
    session: &Session<'_>,
    checks: &[&'f CheckFile],
    records: &mut Records<'f>,
) -> Result<()> {
    let mut queue = in_running_order(&records.that_only_passed(checks));
    let record = |attempt: CheckRun<'f>| {
        records.of(attempt.file).add(attempt);
        true
    };
    session.run_together(&mut queue, record).await
}

/// A check that fails only beside others is sound, since a replay confirms each failure on clean data.
async fn retry_on_clean_data<'f>(
    session: &mut Session<'_>,
    checks: &[&'f CheckFile],
    records: &mut Records<'f>,
    say: impl Fn(&str),
) -> Result<()> {
    for file in checks {
        let record = records.of(file);
        if record.needs_clean_run {
            say(&format!("{} failed beside other checks, so it is tried on clean data", file.file));
        }
        for _ in 0..PASSES_NEEDED {
            if !record.needs_clean_run || record.settled.is_some() {
                break;
            }
            let Some(attempt) = session.run_on_clean_data(file).await? else { return Ok(()) };
            record.add(attempt);
        }
    }
    Ok(())
}
