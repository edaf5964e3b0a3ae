//! The command line.

mod answer;
mod ask;
mod assets;
mod audits;
mod calibrate;
mod compare;
mod control;
mod criteria;
mod delete;
mod doctor;
mod doctor_live;
mod doctor_report;
mod edit;
mod engine;
mod exam;
mod export;
mod follow_up;
mod fork;
mod help;
mod log;
mod progress;
mod pull_request;
mod replay;
mod report;
mod result;
mod resume;
mod shell;
mod show;
mod start;
mod status;
mod target;
mod terminal;
mod timeline;
mod trust;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use color_eyre::eyre::Result;

use crate::{
    control::bad_input,
    run::{Command, Refusal, words::error_text},
    settings::Paths,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck demo                                     a whole run with no key and no cost
  sprintdeck run \"Build a tile-map editor\" --dir tiles --budget 100
  sprintdeck run --prompt-file task.md --headless     in CI, on the current repository
  sprintdeck attach                                   back to the latest run's screen
  sprintdeck override --score craft=8 --reason \"The layout is deliberate\"

With no command, sprintdeck opens its home screen.";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Verb>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Verb {
    /// Watch a whole run with a scripted model: no key, no cost
    Demo(start::DemoArgs),
    /// Start a build from a prompt
    Run(Box<start::RunArgs>),
    /// List the runs, newest first
    List(status::ListArgs),
    /// Show a run's status
    Status(status::StatusArgs),
    /// Print or follow what the agents said and did
    Log(log::Args),
    /// Open a run's screen
    Attach(target::Target),
    /// Continue a run that was paused, interrupted or stopped
    Resume(resume::Args),
    /// Ask a run for more, now or when it has ended
    Continue(follow_up::Args),
    /// Take in your branch as it is now, and prove the result again
    Sync(resume::Args),
    /// Push the result and open a pull request, with your own gh or glab
    Pr(pull_request::Args),
    /// Put the result into the project again, as after cloning it anew
    Deliver(result::DeliverArgs),
    /// Wait until a run needs someone, or ends
    Wait(wait::Args),
    /// Hold a run before its next request
    Pause(target::Target),
    /// End a run; its work is kept
    Stop(target::Target),
    /// Accept what the open gate shows; a failed verdict goes to the generator
    Approve(answer::AtGate),
    /// Have the step at the open gate done again, with a note
    Reprompt(answer::RepromptArgs),
    /// Change the open verdict, and continue with it
    Override(answer::OverrideArgs),
    /// Grade the open verdict's commit again
    Regrade(answer::AtGate),
    /// Tell the working agent something
    Steer(control::SteerArgs),
    /// Ask the agent that did a step about it; nothing changes
    Ask(ask::Args),
    /// Edit the files yourself at a build or a verdict; your changes become the next build
    Shell(shell::Args),
    /// Change a role's agent, model or effort, from the next step
    Cast(control::CastArgs),
    /// Set a sprint aside, and continue without it
    Skip(control::SkipArgs),
    /// Let the agents reach a host, or a local port
    Allow(control::AllowArgs),
    /// Change a run's budget
    Budget(control::BudgetArgs),
    /// Show or change when each gate waits for you
    Gates(control::GatesArgs),
    /// Print what the gate shows, or the spec, plan, contract, build, verdict, findings or saved checks
    Show(show::Args),
    /// Change the spec, plan or contract at a gate
    Edit(edit::Args),
    /// Start the app as a handoff left it, to try it
    Try(control::TryArgs),
    /// Run the saved checks with no model, or write them out as a test suite
    Replay(replay::Args),
    /// List every handoff with its commit, scores, cost and time
    Timeline(timeline::ListArgs),
    /// Print the latest round's changes, or those between two handoffs
    Diff(timeline::DiffArgs),
    /// Write the files of a step into a folder
    Export(export::Args),
    /// Go back to an earlier handoff; nothing is destroyed
    Rewind(timeline::RewindArgs),
    /// Deliver a round of your choice from a design run
    Pick(timeline::PickArgs),
    /// Start a new run from one of this run's handoffs
    Fork(fork::Args),
    /// Show, change and save the criteria and the evaluator's lessons
    Criteria(criteria::Args),
    /// Measure the evaluator against the verdicts that you overrode, or on apps with planted faults
    Calibrate(calibrate::Args),
    /// Write a run's report: one HTML page, or Markdown
    Report(report::Args),
    /// Show runs side by side, and grade them on equal terms
    Compare(compare::Args),
    /// Delete a run and its private clone
    Delete(delete::Args),
    /// Show a project's sprintdeck.toml, and let it count
    Trust(trust::Args),
    /// Check your settings, or write a starter config
    Config(assets::ConfigArgs),
    /// List the built-in prompts, criteria and themes, or copy them to edit
    Assets(assets::Args),
    /// Print a completion script for your shell
    Completions(assets::CompletionArgs),
    /// Check the agents, git, the sandbox and the browser; at no cost unless --live
    Doctor(doctor::Args),
    #[command(hide = true)]
    Engine(engine::Args),
}

pub fn main() -> ExitCode {
    let matches = help::with_groups(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = block_on(async { dispatch(cli.command, &Paths::discover()?).await });
    outcome.unwrap_or_else(|error| {
        terminal::warn(format!("error: {}", error_text(&error)));
        ExitCode::from(if error.is::<Refusal>() { 2 } else { 1 })
    })
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    done
}

/// Text may begin with a dash, as a list does. A lone word that does is a mistyped flag, and must start no run.
fn free_text(text: &str) -> Result<String, &'static str> {
    let is_flag = text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_flag { Err("there is no such flag") } else { Ok(text.to_owned()) }
}

async fn dispatch(verb: Option<Verb>, paths: &Paths) -> Result<ExitCode> {
    let Some(verb) = verb else { return terminal::home(paths).await.map(|()| ExitCode::SUCCESS) };
    match verb {
        Verb::Demo(args) => return start::demo(args, paths).await,
        Verb::Run(args) => return start::run(*args, paths).await,
        Verb::Resume(args) => return resume::run(args, paths).await,
        Verb::Continue(args) => return follow_up::run(args, paths).await,
        Verb::Sync(args) => return result::sync(args, paths).await,
        Verb::Wait(args) => return wait::run(&args, paths).await,
        Verb::Fork(args) => return fork::run(args, paths).await,
        Verb::Replay(args) => return replay::run(&args, paths).await,
        Verb::Doctor(args) => return doctor::run(&args, paths).await,
        Verb::List(args) => status::list(&args, paths),
        Verb::Status(args) => status::status(&args, paths).await,
        Verb::Log(args) => log::run(&args, paths).await,
        Verb::Attach(target) => terminal::attach(paths, target.to_read(paths)?).await,
        Verb::Pause(target) => {
            terminal::tell(&mut target.open_to_steer(paths)?, Command::Pause, "Paused.").await
        }
        Verb::Stop(target) => control::stop(&target, paths).await,
        Verb::Approve(at) => answer::approve(&at, paths).await,
        Verb::Reprompt(args) => answer::reprompt(args, paths).await,
        Verb::Override(args) => answer::override_verdict(args, paths).await,
        Verb::Regrade(at) => answer::regrade(&at, paths).await,
        Verb::Steer(args) => control::steer(args, paths).await,
        Verb::Ask(args) => ask::run(args, paths).await,
        Verb::Shell(args) => shell::run(&args, paths).await,
        Verb::Cast(args) => control::cast(args, paths).await,
        Verb::Skip(args) => control::skip(&args, paths).await,
        Verb::Allow(args) => control::allow(args, paths).await,
        Verb::Export(args) => export::run(&args, paths).await,
        Verb::Budget(args) => control::budget(&args, paths).await,
        Verb::Gates(args) => control::gates(&args, paths).await,
        Verb::Show(args) => show::run(&args, paths),
        Verb::Edit(args) => edit::run(&args, paths).await,
        Verb::Try(args) => control::try_app(&args, paths).await,
        Verb::Timeline(args) => timeline::list(&args, paths),
        Verb::Diff(args) => timeline::diff(&args, paths).await,
        Verb::Rewind(args) => timeline::rewind(&args, paths).await,
        Verb::Pick(args) => timeline::pick(&args, paths).await,
        Verb::Calibrate(args) => calibrate::run(&args, paths).await,
        Verb::Delete(args) => delete::run(&args, paths).await,
        Verb::Pr(args) => pull_request::run(args, paths).await,
        Verb::Deliver(args) => result::deliver(&args, paths).await,
        Verb::Trust(args) => trust::run(&args, paths),
        Verb::Criteria(args) => criteria::run(args, paths).await,
        Verb::Report(args) => report::run(args, paths),
        Verb::Compare(args) => compare::run(&args, paths).await,
        Verb::Config(args) => assets::config(args, paths),
        Verb::Assets(args) => assets::run(args, paths),
        Verb::Completions(args) => assets::completions(&args, Cli::command()),
        Verb::Engine(args) => engine::detached(args, paths).await,
    }
    .map(|()| ExitCode::SUCCESS)
}
