//! What a build is graded on.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer};

use super::{LessonId, StepId};

/// A score or threshold, from 0 to 10.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "f64")]
pub struct Score(f64);

impl Score {
    pub fn get(self) -> f64 {
        self.0
    }

    pub fn meets(self, threshold: Self) -> bool {
        self >= threshold
    }
}

impl TryFrom<f64> for Score {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=10.0).contains(&value) {
            Ok(Self(value.abs()))
        } else {
            Err(format!("{value} is out of range: scores and thresholds run from 0 to 10"))
        }
    }
}

impl FromStr for Score {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse::<f64>().map_err(|_| format!("{text:?} is not a number from 0 to 10"))?.try_into()
    }
}

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 { to.serialize_u8(self.0 as u8) } else { to.serialize_f64(self.0) }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    pub name: String,
    /// The evaluator gets a browser, and no round passes unless it was used.
    pub browser: bool,
    pub criteria: Vec<Criterion>,
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: String,
    pub name: String,
    pub weight: f64,
    pub threshold: Score,
    pub description: String,
}

/// A judgement shown to the evaluator so that it grades as the operator would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// `None` for a ruling on an item, a finding or a whole verdict.
    pub criterion: Option<String>,
    /// What there was to see.
    pub saw: String,
    /// What the evaluator made of it, where it was corrected.
    pub said: Option<String>,
    /// The right score.
    pub score: Option<Score>,
    pub why: String,
}

impl Criteria {
    pub fn get(&self, id: &str) -> Option<&Criterion> {
        self.criteria.iter().find(|criterion| criterion.id == id)
    }

    /// Whether scores given under `graded` answer these criteria too. Weights and thresholds
    /// only change the arithmetic, and a removed criterion asks nothing new.
    pub fn asks_nothing_beyond(&self, graded: &Self) -> bool {
        let worded_alike = |new: &Criterion| {
            graded.get(&new.id).is_some_and(|old| old.name == new.name && old.description == new.description)
        };
        self.criteria.iter().all(worded_alike)
            && self.examples.iter().all(|example| graded.examples.contains(example))
            && (graded.browser || !self.browser)
    }

    /// What differs from `old`, a phrase for each change.
    pub fn changes_since(&self, old: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for new in &self.criteria {
            let name = &new.name;
            let Some(was) = old.get(&new.id) else {
                changes.push(format!("{name} added"));
                continue;
            };
            if was.threshold != new.threshold {
                changes.push(format!("{name} threshold {} → {}", was.threshold, new.threshold));
            }
            if was.weight != new.weight {
                changes.push(format!("{name} weight {} → {}", was.weight, new.weight));
            }
            if (&was.name, &was.description) != (name, &new.description) {
                changes.push(format!("{name} reworded"));
            }
        }
        let removed = old.criteria.iter().filter(|was| self.get(&was.id).is_none());
        changes.extend(removed.map(|was| format!("{} removed", was.name)));
        if self.examples != old.examples {
            changes.push("examples changed".to_owned());
        }
        if self.browser != old.browser {
            changes.push(format!("browser {}", if self.browser { "on" } else { "off" }));
        }
        if self.name != old.name {
            changes.push(format!("renamed to {}", self.name));
        }
        changes
    }
}

/// The evaluator gets the newest this many.
pub const LESSONS_SHOWN: usize = 12;

/// An example drawn from an override.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    pub id: LessonId,
    /// The grading that was overridden.
    pub step: StepId,
    pub example: Example,
    /// It stays on record, so that a calibration can tell where a saved example came from.
    pub deleted: bool,
}

impl Criteria {
    /// These criteria with the newest lessons among their examples.
    pub fn taught<'a>(mut self, lessons: impl IntoIterator<Item = &'a Lesson>) -> Self {
        let applies = |example: &Example| example.criterion.as_ref().is_none_or(|id| self.get(id).is_some());
        let fresh: Vec<_> = lessons
            .into_iter()
            .filter(|lesson| {
                !lesson.deleted && applies(&lesson.example) && !self.examples.contains(&lesson.example)
            })
            .map(|lesson| lesson.example.clone())
            .collect();
        let older = fresh.len().saturating_sub(LESSONS_SHOWN);
        self.examples.extend(fresh.into_iter().skip(older));
        self
    }
}
