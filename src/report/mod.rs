//! Reports on a run and comparisons of several, as self-contained pages and Markdown.

mod blind;
mod chart;
mod comparison;
mod phases;
mod pictures;
mod render;
mod run_report;
mod sprints;

pub use blind::Conditions;
use color_eyre::eyre::Result;
pub use comparison::Comparison;
use minijinja::{context, value::Serde};

use self::{pictures::Pictures, run_report::RunReport};
use crate::{run::State, store::RunDir};

/// The whole run as one HTML page.
pub fn page(run: &RunDir, state: &State) -> Result<String> {
    render::render(
        "run.html",
        context! {
            run => Serde(RunReport::of(state, run.has_engine())),
            pictures => Serde(Pictures::gather(run, state)),
            score_charts => Serde(chart::scores(state)),
            cost_chart => Serde(chart::cost(state)),
        },
    )
}

/// A description for a pull request.
pub fn markdown(run: &RunDir, state: &State) -> Result<String> {
    render::render(
        "run.md",
        context! {
            run => Serde(RunReport::of(state, run.has_engine())),
            changes => Serde(run_report::done_sprints(state)),
        },
    )
}
