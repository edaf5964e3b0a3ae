//! `pr`. It runs the user's own git and `gh` or `glab`, with their logins and hooks.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use color_eyre::eyre::{Result, WrapErr, ensure};

use super::{bad_input, target::Target, terminal::warn};
use crate::{
    control, report,
    run::{Outcome, text::one_line, words::clip},
    settings::Paths,
    store,
    workspace::Since,
};

#[derive(clap::Args)]
pub struct Args {
    /// The branch to merge into [default: the one that the run began on]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Where to push
    #[arg(long, default_value = "origin")]
    remote: String,
    /// Open it as a draft, which a run that has not passed needs
    #[arg(long)]
    draft: bool,
    /// The program that opens it [default: glab if the remote's address has "gitlab" in it, else gh]
    #[arg(long, value_parser = ["gh", "glab"])]
    with: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_change(paths)?;
    let state = store::load(&run)?;
    let (root, remote) = (&state.setup.project.root, &args.remote);
    let delivery =
        state.request().delivery.as_ref().ok_or_else(|| bad_input("this run has delivered nothing"))?;
    let branch = &delivery.branch;
    let refusal = if delivery.checked_out {
        Some(format!(
            "the result is {branch} itself, so there is nothing to merge it into\nhint: Push it with git."
        ))
    } else if !args.draft && !state.request().outcome().is_some_and(Outcome::is_complete) {
        Some("the run has not passed\nhint: Pass --draft to open one for what it has delivered.".to_owned())
    } else {
        match Since::new(&state.setup, delivery).branch_tip().await? {
            None => Some(format!(
                "{branch} is not in {}\nhint: Put it back with `sprintdeck deliver`.",
                root.display()
            )),
            Some(tip) if tip != delivery.commit => Some(format!(
                "{branch} has changed since it was proven\nhint: Prove it again with `sprintdeck sync`."
            )),
            Some(_) => None,
        }
    };
    refusal.map_or(Ok(()), |why| Err(bad_input(why)))?;

    let address =
        command(root, "git").args(["remote", "get-url", "--", remote]).stderr(Stdio::null()).output()?;
    if !address.status.success() {
        return Err(bad_input(format!("the project has no remote {remote}\nhint: Name one with --remote.")));
    }
    let is_gitlab = String::from_utf8_lossy(&address.stdout).contains("gitlab");
    let program = args.with.as_deref().unwrap_or(if is_gitlab { "glab" } else { "gh" });
    which::which(program).map_err(|_| {
        bad_input(format!("{program} is not installed\nhint: Install it, or push {branch} and paste what `sprintdeck report --markdown` prints."))
    })?;
    let view = state.view(false);
    control::uncovered(&state.setup, &view)
        .await?
        .into_iter()
        .for_each(|line| warn(format!("{line}; `sprintdeck sync` takes that in.")));

    let (title, body) = (clip(&one_line(&view.title), 200), report::markdown(&run, &state)?);
    let mut body_file = tempfile::NamedTempFile::new()?;
    body_file.write_all(body.as_bytes())?;
    let base = args.base.as_ref().or(state.setup.inputs.branch.as_ref());
    let mut open = command(root, program);
    if program == "gh" {
        open.args(["pr", "create", &format!("--head={branch}"), "--body-file"]).arg(body_file.path());
        open.args(base.map(|base| format!("--base={base}")));
    } else {
        open.args([
            "mr",
            "create",
            "--yes",
            &format!("--source-branch={branch}"),
            &format!("--description={body}"),
        ]);
        open.args(base.map(|base| format!("--target-branch={base}")));
    }
    open.arg(format!("--title={title}")).args(args.draft.then_some("--draft"));
    succeed(command(root, "git").args([
        "push",
        "--set-upstream",
        "--",
        remote,
        &format!("refs/heads/{branch}"),
    ]))
    .wrap_err("cannot push the branch")?;
    succeed(&mut open).wrap_err_with(|| format!("{branch} is pushed, but no request was opened"))
}

fn command(root: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root);
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    ensure!(status.success(), "{} ended with {status}", command.get_program().display());
    Ok(())
}
