//! Notices an agent that goes round in circles.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The longest cycle of calls that is noticed.
const LONGEST_CYCLE: usize = 4;
pub const WARN_AT: usize = 4;
pub const PAUSE_AT: usize = 8;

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

    /// Ends one reply's calls, and returns how many times in a row the latest cycle has come round.
    pub fn end_round(&mut self) -> usize {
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
            repeats.end_round()
        })
    }

    #[test]
    fn short_cycles_count_and_work_between_repeats_does_not() {
        assert_eq!(times("xaaaa"), 4);
        assert_eq!(times("xabcabcabc"), 3);
        assert_eq!(times("t1t2t3t4t"), 1);
    }
}
