//! Everything that an agent is told about a step: the values behind its prompt, and its `in/` files.

use std::{path::Path, sync::Arc};

use color_eyre::eyre::{Result, WrapErr};
use serde::Serialize;
use serde_json::json;

use super::{
    app_model::AppModelBrief,
    exchange::{self, IN, OUT},
    history::BriefHistory,
    known::Known,
    skills::Skill,
    topics,
    workplace::Workplace,
};
use crate::{
    checks::app::App,
    run::{
        Criteria, FileChange, GradingTask, Item, Mode, Planned, Role, SavedCheck, State, Step, StepKind,
        Switches, TaskList, TaskView, words::some_of,
    },
    sandbox::Sandbox,
    settings::{AgentKind, Prompts},
    workspace::{InputFiles, diff, file_changes},
};

const SPEC_BYTES_QUOTED: usize = 32 << 10;
const DIFF_LINES_QUOTED: u64 = 600;
const DIFF_BYTES_QUOTED: usize = 32 << 10;

/// The fields, with those of `BriefHistory` and `Known`, are the variables of the templates in `prompts/`.
#[derive(Serialize)]
pub struct Brief {
    #[serde(flatten)]
    task: TaskView,
    switches: Switches,
    /// Solo mode: the agent gets the prompt and nothing else.
    bare: bool,
    prompt: String,
    /// What was asked for, and built, before `prompt`.
    earlier_prompts: Vec<String>,
    /// The project had code before the run.
    existing: bool,
    /// Where the project lies in its repository.
    subfolder: String,
    has_spec: bool,
    /// The spec, if it is short enough to quote, which saves the request that would read it.
    spec: Option<String>,
    budget: Option<String>,
    /// What a sprint is expected to cost.
    sprint_cost: Option<String>,
    /// The user's own, for the planner of the first request.
    given_spec: Option<String>,
    tasks: Option<TaskList>,
    attachments: Vec<String>,
    setup_command: Option<String>,
    /// Some of the paths that are copied into each checkout, in a line.
    copied: String,
    checklist_file: String,
    /// The request only takes in the user's branch.
    syncs: bool,
    pub skills: Vec<Skill>,
    pub app_model: Option<AppModelBrief>,
    /// What must hold: the contract's items, else the features. A grading gets those that it must answer.
    items: Vec<Item>,
    /// The others, which a saved check has just proven.
    proven: Vec<Item>,
    /// For the grading of a rework: those of `items` that held last time, and are worded as they were.
    held_before: Vec<String>,
    /// For those of `items` that a saved check covers, in part or with a failure: those checks.
    item_checks: Vec<SavedCheck>,
    /// The failing checks that the generator called outdated.
    disputed: Vec<SavedCheck>,
    /// The step's checks are kept, as they are for any grading but an audit.
    saves_checks: bool,
    #[serde(skip)]
    pub grading: GradingTask,
    pub criteria: Criteria,
    pub browser: bool,
    /// The product may run a server, so its port and `init.sh` matter.
    pub serves: bool,
    /// One of the step's features seems to call a language model.
    has_ai_feature: bool,
    asks_for_small: bool,
    /// For the grading of a rework: the files that changed since the last one.
    reworked_files: Vec<FileChange>,
    rework_diff: Option<String>,
    /// Blind steps get none, so that the briefs for two runs are the same.
    pub workplace: Option<Workplace>,
    pub app: App,
    #[serde(flatten)]
    pub history: BriefHistory,
    #[serde(skip)]
    known: Known,
    #[serde(skip)]
    planned: Option<Arc<Planned>>,
}

impl Brief {
    pub fn new(state: &State, step: &Step, agent: AgentKind) -> Self {
        let setup = &state.setup;
        let (task, switches, prompt, criteria, history) = match &step.audit {
            // The run's history, mode and rulings would each sway an audit, so it is told none of them.
            Some(audit) => {
                let task = TaskView { kind: StepKind::Grade, sprint: 1, round: 1 };
                (
                    task,
                    Mode::Marathon.switches(),
                    &audit.prompt,
                    audit.criteria.clone(),
                    BriefHistory::default(),
                )
            }
            None => {
                let criteria = state.criteria_at(step.criteria).clone();
                // With the scored examples, the other roles could build for the scale instead of the user.
                let criteria = match step.role() {
                    Role::Evaluator => criteria.taught(&state.lessons),
                    Role::Planner | Role::Generator => Criteria { examples: Vec::new(), ..criteria },
                };
                let history =
                    if step.is_blind() { BriefHistory::default() } else { BriefHistory::of(state, step) };
                (step.into(), setup.switches, &state.request().prompt, criteria, history)
            }
        };
        let given =
            Some(&setup.inputs).filter(|_| step.kind() == StepKind::Plan && state.request().after.is_none());
        let grading = (step.kind() == StepKind::Grade).then(|| state.grading_task(step));
        let items = grading.as_ref().map_or_else(|| step.items(&switches), |task| task.to_answer.clone());
        let grading = grading.unwrap_or_default();
        let last_marks =
            history.last_graded.iter().filter(|_| history.grades_rework).flat_map(|last| &last.items);
        let held_before = last_marks
            .filter(|mark| mark.holds() && items.contains(&mark.item))
            .map(|mark| mark.item.id.to_string())
            .collect();
        let spec = step.planned().map_or("", |planned| planned.spec.as_str());
        let has_ai_feature = match step.planned() {
            Some(_) => step.features().iter().any(|feature| topics::names_ai(&feature.title)),
            None => topics::names_ai(prompt),
        };
        Self {
            task,
            switches,
            bare: switches.is_bare(),
            prompt: prompt.clone(),
            earlier_prompts: (state.requests.iter().rev().skip(1).rev())
                .filter(|request| step.audit.is_none() && !request.syncs)
                .map(|request| request.prompt.clone())
                .collect(),
            existing: setup.project.base.is_some() || state.requests.len() > 1,
            subfolder: setup.project.subfolder.display().to_string(),
            has_spec: step.planned().is_some(),
            spec: step
                .planned()
                .filter(|planned| planned.spec.len() <= SPEC_BYTES_QUOTED && !switches.has_checklist())
                .map(|planned| planned.spec.clone()),
            budget: state.cap().map(|cap| cap.to_string()),
            sprint_cost: state.usual_sprint_cost(),
            given_spec: given.and_then(|given| {
                Some(step.planned().map_or(given.spec.as_ref()?, |draft| &draft.spec).clone())
            }),
            tasks: given.and_then(|given| given.tasks.clone()),
            attachments: setup.inputs.attachments.clone(),
            setup_command: setup.inputs.setup_command.clone(),
            copied: some_of(&setup.inputs.copied),
            checklist_file: setup.inputs.checklist_file().to_owned(),
            syncs: state.request().syncs && step.audit.is_none(),
            skills: Vec::new(),
            app_model: None,
            items,
            proven: grading.proven.iter().map(|(item, _)| item.clone()).collect(),
            held_before,
            item_checks: grading.checks_of_items_to_answer().cloned().collect(),
            disputed: grading.disputed.clone(),
            saves_checks: step.audit.is_none() || step.is_exam(),
            grading,
            browser: criteria.browser,
            serves: criteria.browser || topics::names_a_server(prompt) || topics::names_a_server(spec),
            has_ai_feature,
            asks_for_small: topics::asks_for_small(prompt),
            reworked_files: Vec::new(),
            rework_diff: None,
            workplace: None,
            criteria,
            app: App::NoScript,
            history,
            known: Known::of(state, step, !agent.is_external()),
            planned: step.terms().planned.clone(),
        }
    }

    /// The message that opens the step, less what its conversation already holds.
    pub fn opening(&self, prompts: &Prompts) -> Result<String> {
        self.render(prompts, &self.known)
    }

    /// The same for an agent that remembers nothing.
    pub fn whole(&self, prompts: &Prompts) -> Result<String> {
        self.render(prompts, &Known::default())
    }

    fn render(&self, prompts: &Prompts, known: &Known) -> Result<String> {
        #[derive(Serialize)]
        struct Variables<'a> {
            #[serde(flatten)]
            brief: &'a Brief,
            #[serde(flatten)]
            known: &'a Known,
        }
        let variables = Variables { brief: self, known };
        let (task, workplace) =
            (prompts.render(self.template(), &variables)?, prompts.render("workplace", &variables)?);
        Ok(format!("{task}\n\n{workplace}").trim_end().to_owned())
    }

    /// The message for an agent that was cut off, and now has another sandbox.
    pub fn resuming(&self, prompts: &Prompts) -> Result<String> {
        let files = self.files_to_write();
        prompts.render("resume", json!({"files": files, "serves": self.serves, "workplace": self.workplace}))
    }

    fn template(&self) -> &'static str {
        match self.task.kind {
            StepKind::Plan if !self.earlier_prompts.is_empty() => "follow-up",
            StepKind::Plan if self.given_spec.is_some() || self.tasks.is_some() => "split",
            StepKind::Plan if self.switches.has_checklist() => "initialize",
            StepKind::Build if self.bare && !self.syncs => "solo",
            kind => kind.into_str(),
        }
    }

    pub fn files_to_write(&self) -> Vec<String> {
        exchange::files(self.task.kind)
            .iter()
            .filter(|name| self.given_spec.is_none() || **name != "spec.md")
            .map(|name| format!("{OUT}/{name}"))
            .collect()
    }

    /// A short diff is quoted, which saves the request that would read it.
    pub async fn add_rework(&mut self, run_dir: &Path, commit: &str) -> Result<()> {
        let Some(last) = self.history.last_graded.as_ref().filter(|_| self.history.grades_rework) else {
            return Ok(());
        };
        self.reworked_files = file_changes(run_dir, &last.commit, commit).await?;
        if self.reworked_files.iter().map(|file| file.added + file.removed).sum::<u64>() <= DIFF_LINES_QUOTED
        {
            let text = diff(run_dir, &last.commit, commit).await?;
            self.rework_diff = Some(text).filter(|text| text.len() <= DIFF_BYTES_QUOTED);
        }
        Ok(())
    }

    pub async fn write_files(&self, sandbox: &Sandbox, inputs: &InputFiles) -> Result<()> {
        for name in &self.attachments {
            let bytes =
                tokio::fs::read(inputs.attachment(name)).await.wrap_err("cannot read an attachment")?;
            sandbox
                .write(format!("{IN}/attachments/{name}"), &bytes)
                .await
                .wrap_err("cannot pass on an attachment")?;
        }
        fn json(value: impl Serialize) -> Option<String> {
            serde_json::to_string_pretty(&value).ok()
        }
        let (planned, history) = (self.planned.as_deref(), &self.history);
        let graded = self.switches.uses(Role::Evaluator);
        let TaskView { kind, sprint, round } = self.task;
        let (note, rulings) = (&history.note, &history.rulings);
        let task = json!({"kind": kind, "sprint": sprint, "round": round, "note": note, "rulings": rulings});
        let files = [
            ("task.json", json(task)),
            ("prompt.md", Some(self.prompt.clone())),
            ("spec.md", planned.map(|planned| planned.spec.clone())),
            ("plan.json", planned.and_then(|planned| json(&planned.plan))),
            ("contract.json", history.contract.as_ref().and_then(json)),
            ("review.json", history.review.as_ref().and_then(json)),
            ("items.json", json(&self.items)),
            ("criteria.json", json(&self.criteria).filter(|_| graded)),
            ("findings.json", json(&history.ledger).filter(|_| graded)),
            ("last-verdict.json", history.verdict.as_ref().and_then(json)),
            (
                "earlier-contracts.json",
                json(&history.earlier_contracts).filter(|_| history.has_earlier_contracts),
            ),
        ];
        for (name, text) in files {
            if let Some(text) = text {
                let path = format!("{IN}/{name}");
                sandbox
                    .write(&path, text.as_bytes())
                    .await
                    .wrap_err_with(|| format!("cannot write {path}"))?;
            }
        }
        Ok(())
    }
}
