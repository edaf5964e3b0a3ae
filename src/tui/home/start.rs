//! The form for a new run, and the command line that it stands for.

use std::iter::once;

use crate::{
    run::{Budget, Mode},
    settings::{Config, Paths, Shelf, expand_home},
    tui::widgets::{Field, Form},
};

const PROMPT: usize = 0;
const FOLDER: usize = 1;
const BUDGET: usize = 7;
/// The flag of each field after the folder.
const FLAGS: [&str; 7] =
    ["--mode=", "--agent=", "--model=", "--cast=evaluator=", "--criteria=", "--budget=", "--gates="];
/// A choice that passes no flag, and so leaves the matter to the config.
const USUAL: &str = "default";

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
            Field::choice("Mode", Mode::ALL, config.mode.unwrap_or(Mode::Sprints).name()).help(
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
            or_usual("Criteria", Shelf::Criteria.names(paths)).help(
                "The default is the config's, or else fullstack (frontend in design mode). \
                 Choose software if there is no screen.",
            ),
            Field::line("Budget $", &usual_budget)
                .help("The run pauses before it would spend more. `none` lifts the cap."),
            or_usual("Gates", ["all", "failures", "none"].map(str::to_owned).into())
                .help("When the run waits for you. The default is the config's, or else at every handoff."),
        ];
        Self { form: Form::new(fields), usual_budget }
    }

    /// The arguments of `sprintdeck`, or `None` with the form pointing at what is wrong.
    pub fn arguments(&mut self) -> Option<Vec<String>> {
        let filled = |lack: &'static str| {
            move |text: &str| if text.is_empty() { Err(lack.to_owned()) } else { Ok(text.to_owned()) }
        };
        let prompt = self.form.parse(PROMPT, filled("Say what to build."))?;
        let folder = self.form.parse(FOLDER, filled("Name the project's folder."))?;
        self.form.parse(BUDGET, str::parse::<Budget>)?;
        let flags = (FOLDER + 1..).zip(FLAGS).filter_map(|(field, flag)| {
            let text = self.form.text(field).trim().to_owned();
            let usual = if field == BUDGET { &self.usual_budget } else { USUAL };
            (!text.is_empty() && text != usual).then(|| format!("{flag}{text}"))
        });
        let start =
            ["run".to_owned(), "--detach".to_owned(), format!("--dir={}", expand_home(folder).display())];
        Some(start.into_iter().chain(flags).chain(["--".to_owned(), prompt]).collect())
    }
}
