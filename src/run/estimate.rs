//! What the rest of a build will likely cost and take.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Basis, Cost, Pace, Role, SprintId, State, Usd,
    words::{count, span},
};

/// A sprint that has taken longer than usual is still thought to have this share of the usual left.
const LEAST_LEFT: u32 = 10;

type Spent<'a> = HashMap<&'a SprintId, (Cost, Duration)>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// For the whole run, with what is spent.
    pub total_usd: Option<Usd>,
    /// Of work, with no time at gates.
    pub seconds_left: u64,
    /// If nothing waits for a person.
    pub finishes: Timestamp,
    pub basis: Basis,
}

impl State {
    fn spent_on_sprints(&self) -> Spent<'_> {
        let mut spent = Spent::new();
        for step in self.own_steps().filter(|step| !step.rewound) {
            let Some(sprint) = &step.task.sprint else { continue };
            let (cost, time) = spent.entry(sprint).or_default();
            *cost += step.cost;
            *time += step.counted_time();
        }
        spent
    }

    /// The mean of the sprints that are `done`, and the estimate for the rest.
    pub(super) fn pace_and_estimate(&self, done: HashSet<&SprintId>) -> (Option<Pace>, Option<Estimate>) {
        let spent = self.spent_on_sprints();
        let pace = |(cost, time): &(Cost, Duration)| Pace {
            usd: cost.known(),
            seconds: time.as_secs(),
            basis: Basis::ThisRun,
        };
        let each: Vec<_> = done.iter().filter_map(|id| spent.get(id)).map(pace).collect();
        let own = Pace::mean(&each).map(|mean| Pace { basis: Basis::ThisRun, ..mean });
        let estimate =
            own.as_ref().or(self.pace.as_ref()).and_then(|pace| self.estimate_at(pace, &spent, done));
        (own, estimate)
    }

    /// By earlier runs, or else by the published ones: `$16`.
    pub fn usual_sprint_cost(&self) -> Option<String> {
        self.pace.as_ref()?.usd.map(rounded)
    }

    pub fn estimate(&self) -> Option<Estimate> {
        self.pace_and_estimate(self.done_sprints()).1
    }

    fn estimate_at<'a>(
        &'a self,
        pace: &Pace,
        spent: &Spent<'_>,
        mut done: HashSet<&'a SprintId>,
    ) -> Option<Estimate> {
        let has_plan = (self.planned().is_some() && self.plan.sprints.len() > self.plan.earlier)
            || !self.setup.switches.uses(Role::Planner);
        if !has_plan || self.has_ended() {
            return None;
        }
        let heads = self
            .busy_lanes()
            .filter_map(|lane| self.head_of(lane))
            .filter(|_| !self.setup.switches.all_rounds);
        done.extend(
            heads
                .filter(|head| self.pass_before(head).is_some())
                .filter_map(|head| head.task.sprint.as_ref()),
        );
        let to_do = self.wanted_sprints().map(|sprint| &sprint.id).filter(|id| !done.contains(id));
        to_do.clone().next()?;
        let used = |id| spent.get(id).copied().unwrap_or_default();
        let seconds: HashMap<_, _> = (to_do.clone())
            .map(|id| {
                (
                    id,
                    pace.seconds
                        .saturating_sub(used(id).1.as_secs())
                        .max(pace.seconds / u64::from(LEAST_LEFT)),
                )
            })
            .collect();
        let mut seconds_left = seconds.values().sum::<u64>() / self.sprints_at_once() as u64;
        if self.sprints_at_once() > 1 {
            let chains = self.plan.chain_lengths(|id| seconds.get(id).copied().unwrap_or_default());
            seconds_left = chains.into_values().fold(seconds_left, u64::max);
        }
        let rest = |each: Usd| {
            to_do.map(|id| (each - used(id).0.usd).max(Usd(each.0 / Decimal::from(LEAST_LEFT)))).sum()
        };
        Some(Estimate {
            total_usd: self
                .cost
                .known()
                .zip(pace.usd)
                .map(|(spent, each)| Usd((spent + rest(each)).0.round_dp(2))),
            seconds_left,
            finishes: self.updated.checked_add(Duration::from_secs(seconds_left)).ok()?,
            basis: pace.basis,
        })
    }
}

impl Estimate {
    pub fn exceeds(&self, cap: Option<Usd>) -> bool {
        cap.is_some_and(|cap| self.total_usd > Some(cap))
    }

    /// `$41 by 14:20`.
    pub fn short(&self, now: Timestamp) -> String {
        self.total_usd.map(|usd| format!("{} by ", rounded(usd))).unwrap_or_default() + &self.clock(now)
    }

    /// `14:20`, in local time. A step that overruns moves it along.
    pub fn clock(&self, now: Timestamp) -> String {
        self.finishes.max(now).to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M").to_string()
    }

    /// `about $41 in all and 1h 20m more, going by 3 earlier runs`.
    pub fn line(&self, cap: Option<Usd>) -> String {
        let over = cap
            .filter(|_| self.exceeds(cap))
            .map(|cap| format!(" (over the {cap} budget)"))
            .unwrap_or_default();
        let cost =
            self.total_usd.map(|usd| format!("{} in all{over} and ", rounded(usd))).unwrap_or_default();
        let time = match self.seconds_left {
            seconds @ 90..3540 => format!("{}m", seconds.div_ceil(60)),
            seconds => span(Duration::from_secs(seconds)),
        };
        match self.basis {
            Basis::ThisRun => format!("about {cost}{time} more"),
            Basis::EarlierRuns(runs) => {
                format!("about {cost}{time} more, going by {}", count(runs, "earlier run"))
            }
            Basis::Rough => format!("roughly {cost}{time} more, with no earlier run to go by"),
        }
    }
}

/// Cents would claim more than is known.
fn rounded(usd: Usd) -> String {
    if usd < Usd::whole(10) { usd.to_string() } else { format!("${}", usd.0.round()) }
}
