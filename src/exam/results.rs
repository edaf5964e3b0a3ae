//! What an exam's gradings come to. This is also the form of `calibrate --exam --json`.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde::Serialize;

use super::{
    apps::{BuildKind, FaultKind},
    evidence::Replayer,
    matching::{Complaint, MatchedBy, Matcher, complaints, false_alarms},
    plan::{Build, ExamPlan},
};
use crate::{
    harness::client_workspace,
    run::{Cost, State, StepId, Usd, Verdict},
    settings::{Config, Paths},
    store::RunDir,
};

/// Every figure but the cost and the time is of the builds that have been graded.
#[derive(Serialize)]
pub struct Results {
    pub(super) run: String,
    pub(super) evaluator: String,
    pub(super) found: Share,
    pub(super) found_held_out: Share,
    pub(super) by_kind: Vec<KindResult>,
    pub(super) false_alarms: usize,
    /// Faulty builds that passed, and sound ones that did not.
    pub(super) wrong_passes: Share,
    pub(super) wrong_fails: Share,
    cost_usd: Option<Usd>,
    #[serde(skip)]
    pub(super) cost: Cost,
    /// Of all gradings, added up.
    pub(super) minutes: f64,
    pub(super) builds: Vec<BuildResult>,
    pub(super) ungraded: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Share {
    pub count: usize,
    pub of: usize,
}

#[derive(Serialize)]
pub(super) struct KindResult {
    pub kind: FaultKind,
    pub found: Share,
    pub found_held_out: Share,
}

#[derive(Serialize)]
pub(super) struct BuildResult {
    pub name: String,
    #[serde(skip)]
    pub kind: BuildKind,
    pub step: StepId,
    pub criteria: String,
    pub passed: bool,
    /// Why it fails through the evaluator's own doing, such as having run nothing.
    pub void: Option<String>,
    pub found: Share,
    pub false_alarms: Vec<String>,
    /// How many complaints were about no one fault. On a sound version these are the minor findings.
    pub unmatched_count: usize,
    cost_usd: Option<Usd>,
    #[serde(skip)]
    pub cost: Cost,
    pub minutes: f64,
    #[serde(skip)]
    pub faults: Vec<FaultResult>,
    /// Left out for a held-out build, unless it is asked for.
    #[serde(flatten)]
    pub details: Option<Details>,
}

#[derive(Serialize)]
pub(super) struct Details {
    pub faults: Vec<FaultResult>,
    pub unmatched: Vec<String>,
    pub shortfalls: Vec<String>,
}

#[derive(Clone, Serialize)]
pub(super) struct FaultResult {
    pub id: String,
    pub kind: FaultKind,
    /// `None` if it was missed.
    pub matched_by: Option<MatchedBy>,
    /// It was found, but only as a finding that fails no round.
    pub called_minor: bool,
}

impl Results {
    /// Runs the evaluator's checks, unless an earlier report has.
    pub async fn of(
        paths: &Paths,
        run: &RunDir,
        state: &State,
        plan: &ExamPlan,
        show_held_out: bool,
    ) -> Result<Self> {
        let config = &Config::of_run(paths, &state.setup)?;
        let workspace = client_workspace(paths, run, &state.setup, config);
        let (replayer, mut builds) = (Replayer { run, state, config, workspace }, Vec::new());
        for build in &plan.builds {
            let Some(step) = build.graded_in(state) else { continue };
            let (Some(grading), Some(verdict)) = (step.grading(), state.verdict(step)) else { continue };
            let evidence = match build.kind {
                BuildKind::Sound => Default::default(),
                BuildKind::Tuning | BuildKind::HeldOut => replayer.evidence(build, step.id, grading).await?,
            };
            let sound = plan.builds.iter().find(|other| other.audit.commit == build.sound_commit);
            let on_sound =
                sound.and_then(|sound| sound.graded_in(state)?.grading()).map(complaints).unwrap_or_default();
            let matcher = Matcher { planted: &build.planted, evidence: &evidence, on_sound: &on_sound };
            let mut result = BuildResult::new(state, build, verdict, &complaints(grading), &matcher);
            result.details.take_if(|_| build.kind == BuildKind::HeldOut && !show_held_out);
            builds.push(result);
        }
        Ok(Self::sum(state, plan, builds))
    }

    fn sum(state: &State, plan: &ExamPlan, builds: Vec<BuildResult>) -> Self {
        let found = |kind: Option<FaultKind>, held_out: bool| {
            let builds = builds.iter().filter(|build| !held_out || build.kind == BuildKind::HeldOut);
            let faults = builds.flat_map(|build| &build.faults);
            Share::found(faults.filter(|fault| kind.is_none_or(|kind| kind == fault.kind)))
        };
        let of_kind = |&kind| KindResult {
            kind,
            found: found(Some(kind), false),
            found_held_out: found(Some(kind), true),
        };
        let (sound, faulty): (Vec<_>, Vec<_>) =
            builds.iter().partition(|build| build.kind == BuildKind::Sound);
        Self {
            run: state.setup.id.clone(),
            evaluator: state.setup.cast.evaluator.to_string(),
            found: found(None, false),
            found_held_out: found(None, true),
            by_kind: <FaultKind as strum::VariantArray>::VARIANTS.iter().map(of_kind).collect(),
            false_alarms: sound.iter().map(|build| build.false_alarms.len()).sum(),
            wrong_passes: Share::of(faulty.iter().map(|build| build.passed)),
            wrong_fails: Share::of(sound.iter().map(|build| !build.passed)),
            cost_usd: state.cost.known(),
            cost: state.cost,
            minutes: minutes(state.steps.iter().map(|step| step.worked).sum()),
            ungraded: plan.ungraded(state).into_iter().map(Build::name).collect(),
            builds,
        }
    }
}

impl BuildResult {
    fn new(
        state: &State,
        build: &Build,
        verdict: Verdict,
        complaints: &[Complaint],
        matcher: &Matcher,
    ) -> Self {
        let matches =
            Vec::from_iter(complaints.iter().map(|complaint| (complaint, matcher.fault_of(complaint))));
        let faults = Vec::from_iter(build.planted.iter().map(|planted| {
            let own = matches.iter().filter_map(|(complaint, matched)| {
                matched.filter(|(id, _)| *id == planted.fault.id).map(|(_, by)| (by, complaint.fails_round))
            });
            FaultResult {
                id: planted.fault.id.clone(),
                kind: planted.fault.kind,
                matched_by: own.clone().map(|(by, _)| by).min(),
                called_minor: own.map(|(_, fails_round)| fails_round).max() == Some(false),
            }
        }));
        let is_sound = build.kind == BuildKind::Sound;
        let alarms = if is_sound { false_alarms(complaints) } else { Vec::new() };
        let unmatched = matches
            .iter()
            .filter(|(complaint, matched)| matched.is_none() && !(is_sound && complaint.fails_round));
        let unmatched = Vec::from_iter(unmatched.map(|(complaint, _)| complaint.title.clone()));
        let cost = state.cost_of(|step| build.is_graded_by(step));
        Self {
            name: build.name(),
            kind: build.kind,
            step: verdict.step,
            criteria: build.audit.criteria.name.clone(),
            passed: verdict.passed,
            void: state.step(verdict.step).and_then(|step| step.grading()?.void.clone()),
            found: Share::found(&faults),
            false_alarms: alarms.into_iter().map(|alarm| alarm.title.clone()).collect(),
            unmatched_count: unmatched.len(),
            cost_usd: cost.known(),
            cost,
            minutes: minutes(
                state.steps.iter().filter(|step| build.is_graded_by(step)).map(|step| step.worked).sum(),
            ),
            details: Some(Details { faults: faults.clone(), unmatched, shortfalls: verdict.shortfalls }),
            faults,
        }
    }
}

impl Share {
    fn of(cases: impl Iterator<Item = bool>) -> Self {
        cases.fold(Self { count: 0, of: 0 }, |share, counts| Self {
            count: share.count + usize::from(counts),
            of: share.of + 1,
        })
    }

    fn found<'a>(faults: impl IntoIterator<Item = &'a FaultResult>) -> Self {
        Self::of(faults.into_iter().map(|fault| fault.matched_by.is_some()))
    }
}

/// To a tenth.
fn minutes(time: Duration) -> f64 {
    (time.as_secs_f64() / 6.0).round() / 10.0
}
