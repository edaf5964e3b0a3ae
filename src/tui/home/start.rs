//! The form for a new run.

use std::{iter::once, path::PathBuf};

use strum::VariantArray;

use crate::{
    control::{RoleChoice, RunChoices, Supervision},
    run::{Budget, Mode, Role},
    settings::{AssetKind, Config, Paths, expand_home},
    tui::widgets::{Field, Form},
};

const PROMPT: usize = 0;
const FOLDER: usize = 1;
const MODE: usize = 2;
const AGENT: usize = 3;
const MODEL: usize = 4;
const EVALUATOR: usize = 5;
const CRITERIA: usize = 6;
const BUDGET: usize = 7;
const GATES: usize = 8;
/// A choice that leaves the matter to the config.
const USUAL: &str = "default";

pub struct NewRunForm {
    pub prompt: String,
    pub folder: PathBuf,
    pub choices: RunChoices,
    pub supervision: Supervision,
}

pub struct Draft {
    pub form: Form,
    /// The default cap is not passed on, since a cap that the user set also stops a subscription.
    usual_budget: String,
}

impl Draft {
    pub fn new(paths: &Paths, config: &Config) -> Self {
        let or_usual =
            |label, options: Vec<String>| Field::choice(label, once(USUAL.to_owned()).chain(options), USUAL);
        let agents = || config.agent_names().into_iter().map(str::to_owned).collect();
        let here = std::env::current_dir().unwrap_or_default();
        let usual_budget = config.budget.unwrap_or_default().cap.map_or("none".to_owned(), |cap| cap.exact());
        let fields = vec![
            Field::lines("Prompt", "", 4).help("What to build or change. One to four sentences are enough."),
            Field::line("Folder", &here.to_string_lossy()).help(
                "A new or empty folder, or a git repository. \
                 A repository gets a new branch, made from HEAD without uncommitted changes.",
            ),
            Field::choice("Mode", Mode::VARIANTS, config.mode.unwrap_or(Mode::Sprints).into_str()).help(
                "sprints: graded step by step. marathon: one long build. \
                 design: rounds on the look. features: a checklist. solo: not graded.",
            ),
            or_usual("Agent", agents()).help(
                "Who does the work. The default is the config's, or else an API key \
                 or installed agent that is found.",
            ),
            Field::line("Model", "")
                .help("The model's id. Leave it empty for the config's or the agent's own."),
            or_usual("Evaluator", agents())
                .help("Who grades the work. Another vendor's agent is a harder judge."),
            or_usual("Criteria", AssetKind::Criteria.names(paths)).help(
                "The default is the config's, or else the set that suits the project. \
                 Choose software if there is no screen.",
            ),
            Field::line("Budget $", &usual_budget)
                .help("The run pauses before it would spend more. `none` lifts the cap."),
            or_usual("Gates", ["all", "failures", "none"].map(str::to_owned).into())
                .help("When the run waits for you. The default is the config's, or else at every handoff."),
        ];
        Self { form: Form::new(fields), usual_budget }
    }

    /// What was filled in, or `None` with the form pointing at what is wrong.
    pub fn read(&mut self) -> Option<NewRunForm> {
        let filled = |lack: &'static str| {
            move |text: &str| if text.is_empty() { Err(lack.to_owned()) } else { Ok(text.to_owned()) }
        };
        let prompt = self.form.parse(PROMPT, filled("Say what to build."))?;
        let folder = self.form.parse(FOLDER, filled("Name the project's folder."))?;
        let budget = self.form.parse(BUDGET, str::parse::<Budget>)?;
        let chosen = |field| {
            Some(self.form.text(field).trim().to_owned()).filter(|text| !text.is_empty() && text != USUAL)
        };
        let mut choices = RunChoices::default();
        choices.mode = Mode::VARIANTS.iter().copied().find(|mode| mode.into_str() == self.form.text(MODE));
        choices.criteria = chosen(CRITERIA);
        choices.budget = chosen(BUDGET).filter(|text| *text != self.usual_budget).and(Some(budget));
        (choices.cast.agent, choices.cast.model) = (chosen(AGENT), chosen(MODEL));
        choices.cast.cast.extend(chosen(EVALUATOR).map(|agent| RoleChoice {
            role: Role::Evaluator,
            agent,
            model: None,
        }));
        let gates = chosen(GATES).and_then(|policy| policy.parse().ok());
        Some(NewRunForm {
            prompt,
            folder: expand_home(folder),
            choices,
            supervision: Supervision { gates, ..Supervision::default() },
        })
    }
}
