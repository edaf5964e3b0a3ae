//! Turns the operator's overrides into examples for later gradings.

use super::{Change, Example, Lesson, Ruling, State, Step, words::clip};

/// Each text of a lesson is cut to this.
const LESSON_CHARS: usize = 600;

impl State {
    /// The lessons that have not been deleted, oldest first.
    pub fn kept_lessons(&self) -> impl Iterator<Item = &Lesson> {
        self.lessons.iter().filter(|lesson| !lesson.deleted)
    }

    /// One example for each change of a ruling that has yet to be applied to `step`.
    pub(super) fn examples_from(&self, step: &Step, ruling: &Ruling) -> Vec<Example> {
        let Some(verdict) = self.verdict(step).filter(|_| !ruling.no_lesson) else { return Vec::new() };
        let holds = |passed: bool| if passed { "passes" } else { "fails" };
        let example = |change: &Change| {
            let (saw, said) = match change {
                Change::Score { criterion, .. } => {
                    let mark = verdict.scores.iter().find(|mark| mark.id == *criterion)?;
                    (mark.reason.clone(), format!("{criterion} scores {}", mark.given?))
                }
                Change::Item { id, .. } => {
                    let mark = verdict.items.iter().find(|mark| mark.item.id == *id)?;
                    (
                        format!("{}: {}", mark.item.behaviour, mark.evidence),
                        format!("the item {}", holds(mark.given?)),
                    )
                }
                Change::Finding { id, .. } => {
                    let entry = self.findings_at(step).into_iter().find(|entry| entry.id == *id)?;
                    (
                        format!("{}: {}", entry.finding.title, entry.finding.detail),
                        format!("a {} finding", entry.status),
                    )
                }
                Change::Verdict { .. } => {
                    let marks = verdict.scores.iter().filter_map(|mark| Some((mark, mark.given?)));
                    let seen: Vec<_> = marks
                        .map(|(mark, given)| format!("{} {given}: {}", mark.name, mark.reason))
                        .collect();
                    (seen.join(" "), format!("the round {}", holds(verdict.evaluator_passed)))
                }
            };
            let (criterion, score, why) = match change {
                Change::Score { criterion, score } => {
                    (Some(criterion.clone()), Some(*score), ruling.reason.clone())
                }
                _ => (None, None, format!("The operator ruled that {change}. {}", ruling.reason)),
            };
            Some(Example {
                criterion,
                saw: clip(&saw, LESSON_CHARS),
                said: Some(said),
                score,
                why: clip(&why, LESSON_CHARS),
            })
        };
        ruling.changes.iter().filter_map(example).collect()
    }
}
