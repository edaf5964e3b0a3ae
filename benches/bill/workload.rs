//! A four-hour build, made up from a fixed seed: six sprints, of which three need a second round.

use std::time::Duration;

use fastrand::Rng;

use crate::support::Step;

pub const SPRINTS: usize = 6;
pub const SUMMARY_BYTES: usize = 12_000;
/// The operator leaves the first failed verdict open this long.
pub const GATE: Duration = Duration::from_secs(30 * 60);

/// One step of one agent.
pub struct Stint {
    pub step: Step,
    pub calls: Vec<Call>,
    /// For a grading.
    pub passes: bool,
    pub wait_after: Duration,
}

#[derive(Clone, Copy)]
pub struct Call {
    /// Bytes of thinking and arguments.
    pub written: usize,
    pub printed: usize,
    pub writing: Duration,
    pub running: Duration,
}

impl Call {
    /// The model writes 70 tokens a second.
    fn new(written: usize, printed: usize, running_seconds: u64) -> Self {
        let writing = Duration::from_secs(2 + written as u64 / 280);
        Self { written, printed, writing, running: Duration::from_secs(running_seconds) }
    }

    /// After each cut the agent reads 20,000 tokens of files again, which counts against cutting.
    pub fn rereading() -> [Self; 8] {
        [Self::new(300, 10_000, 0); 8]
    }
}

pub fn four_hours() -> Vec<Stint> {
    let rng = &mut Rng::with_seed(7);
    let stint = |step, calls| Stint { step, calls, passes: false, wait_after: Duration::ZERO };
    let mut stints = vec![stint(Step::Plan, reading(rng, 4))];
    for sprint in 0..SPRINTS {
        stints.extend([stint(Step::Propose, reading(rng, 3)), stint(Step::Review, reading(rng, 3))]);
        stints.push(stint(Step::Build, building(rng, 52)));
        if sprint % 2 == 1 {
            let wait_after = if sprint == 1 { GATE } else { Duration::ZERO };
            stints.push(Stint { wait_after, ..stint(Step::Grade, grading(rng)) });
            stints.push(stint(Step::Build, building(rng, 22)));
        }
        stints.push(Stint { passes: true, ..stint(Step::Grade, grading(rng)) });
    }
    stints
}

fn reading(rng: &mut Rng, calls: usize) -> Vec<Call> {
    (0..calls).map(|_| Call::new(rng.usize(200..800), rng.usize(1000..12_000), 0)).collect()
}

/// Includes one command of more than five minutes.
fn building(rng: &mut Rng, calls: usize) -> Vec<Call> {
    let call = |_| match rng.u8(..100) {
        // An edit or a new file, a file read, a test run, and a long log.
        ..40 => Call::new(rng.usize(600..8000), 20, 0),
        40..65 => reading(rng, 1)[0],
        65..95 => Call::new(rng.usize(200..1200), rng.usize(100..3000), rng.u64(1..15)),
        _ => Call::new(rng.usize(200..1200), rng.usize(20_000..80_000), rng.u64(10..40)),
    };
    let mut calls: Vec<_> = (1..calls).map(call).collect();
    calls.insert(calls.len() * 3 / 4, Call::new(400, 3000, rng.u64(330..480)));
    calls
}

/// Seven to ten minutes.
fn grading(rng: &mut Rng) -> Vec<Call> {
    let each = rng.u64(17..=25);
    (0..20).map(|_| Call::new(rng.usize(560..1100), rng.usize(300..6000), each)).collect()
}
