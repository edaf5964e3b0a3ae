//! Time and cost by phase.

use std::time::Duration;

use serde::Serialize;

use crate::run::{Cost, State, Step, StepKind, Usd, words::span};

const PHASES: [(&str, &[StepKind]); 5] = [
    ("plan", &[StepKind::Sync, StepKind::Plan]),
    ("contract", &[StepKind::Propose, StepKind::Review]),
    ("build", &[StepKind::Build]),
    ("check", &[StepKind::Merge, StepKind::Check, StepKind::Replay]),
    ("grade", &[StepKind::Grade, StepKind::Compare]),
];

/// What some steps took.
#[derive(Clone, Debug, Serialize)]
pub(super) struct StepTotals {
    pub steps: usize,
    pub seconds: u64,
    /// `None` when part of the cost is unknown.
    pub cost_usd: Option<Usd>,
    /// The same two, as people read them.
    pub time: String,
    pub cost: String,
    #[serde(skip)]
    pub sum: Cost,
}

impl StepTotals {
    pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let (mut count, mut time, mut sum) = (0, Duration::ZERO, Cost::default());
        for step in steps {
            count += 1;
            time += step.counted_time();
            sum += step.cost;
        }
        Self {
            steps: count,
            seconds: time.as_secs(),
            cost_usd: sum.known(),
            time: span(time),
            cost: sum.to_string(),
            sum,
        }
    }

    /// The run's own work, rewound steps included.
    pub fn own(state: &State) -> Self {
        Self::of(state.own_steps())
    }

    /// Audits and answers, which are no part of what the build cost.
    pub fn audits(state: &State) -> Self {
        Self::of(state.steps.iter().filter(|step| step.is_extra()))
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct PhaseTotals {
    pub phase: &'static str,
    #[serde(flatten)]
    pub outlay: StepTotals,
}

/// Every phase in order, used or not.
pub(super) fn phase_totals(state: &State) -> Vec<PhaseTotals> {
    let outlay =
        |kinds: &[StepKind]| StepTotals::of(state.own_steps().filter(|step| kinds.contains(&step.kind())));
    PHASES.into_iter().map(|(phase, kinds)| PhaseTotals { phase, outlay: outlay(kinds) }).collect()
}

pub(super) fn phase_of(step: &Step) -> &'static str {
    PHASES.iter().find(|(_, kinds)| kinds.contains(&step.kind())).map_or("", |(phase, _)| phase)
}
