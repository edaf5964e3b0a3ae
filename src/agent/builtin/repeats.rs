//! Notices an agent that repeats the same calls.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{
    agent::{Halt, Turn},
    run::{Activity, PauseCause, text::one_line, words::clip},
};

/// The longest cycle of calls that is noticed.
const LONGEST_CYCLE: usize = 4;
const WARN_AT: usize = 4;
const PAUSE_AT: usize = 8;

#[derive(Default)]
pub struct Repeats {
    /// One fingerprint for each reply's calls and their results.
    rounds: Vec<u64>,
    current: DefaultHasher,
}

impl Repeats {
    pub fn add(&mut self, call_and_result: impl Hash) {
        call_and_result.hash(&mut self.current);
    }

    /// Ends one reply's calls, naming the last. Returns the number of repeats once the agent should be warned.
    pub fn end_round(&mut self, name: &str, subject: &str, turn: &Turn) -> Result<Option<usize>, Halt> {
        let times = self.count();
        if times < WARN_AT {
            return Ok(None);
        }
        let subject = clip(&one_line(&turn.redact(subject)), 80);
        let what = format!("The agent has repeated `{name} {subject}` {times} times with the same result");
        if times >= PAUSE_AT {
            return Err(Halt::pause(
                PauseCause::NoProgress,
                format!("{what}.\nhint: Steer it, or resume to let it continue."),
            ));
        }
        turn.show(Activity::Notice(&what));
        Ok(Some(times))
    }

    /// How many times in a row the latest cycle has come round.
    fn count(&mut self) -> usize {
        self.rounds.push(std::mem::take(&mut self.current).finish());
        let times = |length| {
            let last = self.rounds.rchunks_exact(length).next();
            self.rounds.rchunks_exact(length).take_while(|cycle| Some(*cycle) == last).count()
        };
        (1..=LONGEST_CYCLE).map(times).max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(rounds: &str) -> usize {
        let mut repeats = Repeats::default();
        rounds.chars().fold(0, |_, round| {
            repeats.add(round);
            repeats.count()
        })
    }

    #[test]
    fn short_cycles_count_and_work_between_repeats_does_not() {
        assert_eq!(times("xaaaa"), 4);
        assert_eq!(times("xabcabcabc"), 3);
        assert_eq!(times("t1t2t3t4t"), 1);
    }
}
