//! Checks what the user gives a run beside its prompt, and keeps it with the run.

use std::path::{Path, PathBuf};

use color_eyre::eyre::{OptionExt, Result, WrapErr, ensure};

use super::one_of;
use crate::{
    run::{History, Inputs, Role, Switches, TEXT_BYTES, words::some_of},
    sandbox::secrets_in_settings,
    settings::{Config, Source, read_text, task_list},
    store::RunDir,
    workspace::{InputFiles, Origin},
};

const ATTACHMENT_BYTES: u64 = 32 << 20;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "What the run starts from")]
pub struct InputChoices {
    /// Run in each checkout before agents and checks work there, such as "npm install"
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// An ignored file or folder of the project for each checkout, never committed; may be repeated
    #[arg(long, value_name = "PATH")]
    copy: Vec<String>,
    /// Start from the working tree instead of HEAD
    #[arg(long)]
    uncommitted: bool,
    /// Your own spec, which is taken word for word and only split into sprints
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Your own tasks: a feature_list.json, a Ralph prd.json, or a Markdown checklist such as spec-kit's tasks.md
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// A mock-up or document for every role; may be repeated
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// What each commit of the result holds [default: sprints]
    #[arg(long, value_parser = one_of::<History>())]
    history: Option<History>,
}

pub struct CheckedInputs {
    pub inputs: Inputs,
    /// Where each of the attachments is.
    attached: Vec<PathBuf>,
    secrets: Vec<String>,
}

impl InputChoices {
    /// For a run that is given no prompt.
    pub fn implied_prompt(&self) -> Option<&'static str> {
        let from_spec = self.spec.as_ref().map(|_| "Build what the spec describes.");
        self.plan.as_ref().map(|_| "Build the open tasks of the list.").or(from_spec)
    }

    pub async fn check(self, origin: &Origin, config: &Config, switches: &Switches) -> Result<CheckedInputs> {
        ensure!(
            self.implied_prompt().is_none() || switches.uses(Role::Planner),
            "--spec and --plan need a mode with a planner\nhint: Pass the file with --prompt-file or --attach instead."
        );
        let spec = self.spec.as_ref().map(|file| read_text(file, TEXT_BYTES as u64)).transpose()?;
        ensure!(spec.as_ref().is_none_or(|spec| !spec.trim().is_empty()), "the spec is empty");
        let tasks = self.plan.as_ref().map(|file| task_list::parse(&Source::read(file)?)).transpose()?;
        // A list has more to say than its tasks, such as their phases.
        let attached: Vec<_> = self.attach.into_iter().chain(self.plan).collect();
        let mut attachments = Vec::new();
        for file in &attached {
            let name = attachment_name(file)?;
            ensure!(!attachments.contains(&name), "two attachments are called {name}\nhint: Rename one.");
            attachments.push(name);
        }

        // The config's are for whichever project has them.
        let usual = config.copy.iter().filter(|path| origin.project.dir().join(path).exists());
        let copied = origin.paths_to_copy(&Vec::from_iter(usual.cloned().chain(self.copy))).await?;
        let is_settings = |path: &&String| {
            path.rsplit('/').next().is_some_and(|name| name.contains("env") || name.ends_with("rc"))
        };
        let settings = copied
            .iter()
            .filter(is_settings)
            .filter_map(|path| Source::read(&origin.project.root.join(path)).ok());
        let secrets =
            origin.unpublished(settings.flat_map(|file| secrets_in_settings(&file.text)).collect()).await?;

        let changed: Vec<_> = origin.changed.iter().filter(|path| !copied.contains(path)).collect();
        let working_tree = match self.uncommitted && !changed.is_empty() {
            true => Some(
                origin.commit_working_tree(&copied).await.wrap_err("cannot start from the working tree")?,
            ),
            false => None,
        };
        let mut notices = Vec::from_iter((!changed.is_empty()).then(|| match self.uncommitted {
            true => format!("The run starts from your working tree, which is committed first on the result's branch: {}.", some_of(changed)),
            false => format!("The run starts from HEAD, and does not see uncommitted changes: {}. --uncommitted brings them.", some_of(changed)),
        }));
        notices.extend(origin.unseen(&copied).await?);
        let inputs = Inputs {
            branch: origin.branch.clone(),
            working_tree,
            setup_command: self.setup.or(config.setup.clone()).filter(|command| !command.trim().is_empty()),
            copied,
            attachments,
            spec,
            tasks,
            checklist_file: spare_checklist_file(&origin.project.dir()),
            team_config: None,
            history: self.history.or(config.history).unwrap_or(History::Sprints),
            notices,
        };
        Ok(CheckedInputs { inputs, attached, secrets })
    }
}

impl CheckedInputs {
    pub fn keep(&self, run: &RunDir, root: &Path) -> Result<()> {
        let files = InputFiles::of(run.path());
        self.inputs.copied.iter().try_for_each(|path| files.copy_in(root, path))?;
        self.attached
            .iter()
            .zip(&self.inputs.attachments)
            .try_for_each(|(file, name)| files.attach(file, name))?;
        files.keep_secrets(&self.secrets)
    }
}

fn attachment_name(file: &Path) -> Result<String> {
    let (found, shown) =
        (file.metadata().wrap_err_with(|| format!("cannot read {}", file.display()))?, file.display());
    ensure!(found.is_file(), "{shown} is not a file");
    ensure!(
        found.len() <= ATTACHMENT_BYTES,
        "{shown} is larger than the limit of {} MiB",
        ATTACHMENT_BYTES >> 20
    );
    Ok(file.file_name().ok_or_eyre("an attachment needs a name")?.to_string_lossy().into_owned())
}

/// A project's own list is never overwritten.
fn spare_checklist_file(dir: &Path) -> Option<String> {
    let is_free = |name: &str| dir.join(name).symlink_metadata().is_err();
    let mut spares = (2..).map(|number| format!("feature_list-{number}.json"));
    (!is_free(Inputs::CHECKLIST_FILE)).then(|| spares.find(|name| is_free(name))).flatten()
}
