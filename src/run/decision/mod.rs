//! What the operator needs in order to answer a gate, worst first and one line each. The screen, `show` and
//! notifications all render this.

mod build;
mod terms;
mod verdict;

pub use build::is_generated;

use super::{Marked, Output, State, Step, Subject};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    /// `verdict on Level editor, round 2`.
    pub title: String,
    /// For a verdict.
    pub passed: Option<bool>,
    pub summary: Vec<String>,
    pub rows: Vec<Row>,
    /// Markdown to read after the rows.
    pub document: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub sign: Sign,
    /// `blocker`, `item`, `changed` and the like.
    pub kind: &'static str,
    pub id: String,
    pub text: Marked,
    /// Short, and the first to give way.
    pub tags: Vec<String>,
    pub details: Vec<Marked>,
    /// What its result rests on.
    pub proof: Vec<String>,
    pub screenshot: Option<String>,
    pub about: Option<About>,
}

/// What a row stands for, where the operator can act on that.
#[derive(Clone, Debug, PartialEq)]
pub enum About {
    Score(String),
    Subject(Subject),
    File(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sign {
    /// A finding that fails the round.
    Serious,
    Fails,
    Minor,
    Holds,
    /// It differs from the draft before, and is shown whole.
    Changed,
    /// It is new, and so can weaken nothing.
    Added,
    Notice,
    #[default]
    Plain,
}

impl Sign {
    pub fn symbol(self) -> char {
        match self {
            Self::Serious => '●',
            Self::Fails => '✗',
            Self::Minor => '○',
            Self::Holds => '✓',
            Self::Changed => '~',
            Self::Added => '+',
            Self::Notice => '!',
            Self::Plain => '·',
        }
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Self::Serious | Self::Fails)
    }
}

impl Row {
    fn new(sign: Sign, kind: &'static str, id: &str, text: impl Into<Marked>) -> Self {
        Self { sign, kind, id: id.to_owned(), text: text.into(), ..Self::default() }
    }

    fn detail(mut self, text: impl Into<Marked>) -> Self {
        self.details.extend(Some(text.into()).filter(|text| !text.to_string().trim().is_empty()));
        self
    }

    /// `blocker N7 Reload erases the last layer`.
    pub fn line(&self) -> String {
        super::text::one_line(&format!("{} {} {}", self.kind, self.id, self.text))
    }
}

impl State {
    /// For a plan, a contract, a build or a grading.
    pub fn decision(&self, step: &Step) -> Option<Decision> {
        Some(match step.output.as_ref()? {
            Output::Plan(_) => self.plan_decision(step)?,
            Output::Contract(_) | Output::Review(_) => self.contract_decision(step)?,
            Output::Build(built) => self.build_decision(step, built),
            Output::Grading(_) => self.verdict_decision(step)?,
            _ => return None,
        })
    }

    /// `Level editor`, or `the build` where there is only one sprint.
    fn subject_of(&self, step: &Step) -> String {
        step.sprint()
            .filter(|_| self.setup.switches.sprints)
            .map_or("the build".to_owned(), |sprint| sprint.title.clone())
    }
}
