//! The commands that act on a run in mid-step.

use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use strum::VariantArray;

use super::{
    bad_input, free_text,
    target::{InSprint, Target},
    terminal::{exit_summary, say, say_table, tell},
    timeline::handoff,
};
use crate::{
    control::{RoleChoice, RoleChoices, one_of, wait_until_engine_leaves},
    link::{self, Follower},
    run::{Addressee, Budget, Command, Effort, GateKind, GatePolicy, Host, Preview, Role, decide},
    settings::Paths,
    store,
};

/// Returns once the agents are gone and their last request is booked.
pub async fn stop(target: &Target, paths: &Paths) -> Result<()> {
    let run = target.to_steer(paths)?;
    link::send(&run, Command::Stop).await?;
    let mut follower = Follower::open(run.clone())?;
    wait_until_engine_leaves(&run, Duration::from_secs(15)).await;
    follower.catch_up(|_, _| {})?;
    say(exit_summary(&follower.state, run.has_engine()).join("\n"));
    Ok(())
}

#[derive(clap::Args)]
pub struct SteerArgs {
    /// What to tell it. In a negotiation both sides receive it
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    text: String,
    /// Who receives it [default: the agent at work, or else the generator]
    #[arg(long, value_name = "ROLE", value_parser = one_of::<Role>())]
    to: Option<Role>,
    /// Cut short the reply or command under way
    #[arg(long)]
    interrupt: bool,
    #[command(flatten)]
    sprint: InSprint,
    #[command(flatten)]
    target: Target,
}

pub async fn steer(args: SteerArgs, paths: &Paths) -> Result<()> {
    let mut follower = args.target.open_to_steer(paths)?;
    args.sprint.focus(&mut follower.state)?;
    let usual = follower.state.usual_addressee(follower.state.front_lane());
    let to = args.to.map_or(usual, |role| Addressee { role, both_sides: false, ..usual });
    tell(
        &mut follower,
        Command::Steer { to, text: args.text, interrupt: args.interrupt },
        &format!("Queued for {to}."),
    )
    .await
}

#[derive(clap::Args)]
pub struct BudgetArgs {
    /// The most that the whole run may cost, or none
    #[arg(value_name = "USD")]
    budget: Budget,
    #[command(flatten)]
    target: Target,
}

/// A run whose engine waits for money continues at once. One with no engine is left for `resume`,
/// whose caller chooses how it runs.
pub async fn budget(args: &BudgetArgs, paths: &Paths) -> Result<()> {
    let mut follower = args.target.open_to_steer(paths)?;
    let done = args
        .budget
        .cap
        .map_or("The run has no budget now.".to_owned(), |cap| format!("The budget is {cap}."));
    let command =
        Command::SetLimits { budget: Some(args.budget), rounds: None, resume: follower.engine_alive };
    tell(&mut follower, command, &done).await
}

#[derive(clap::Args)]
pub struct GatesArgs {
    /// all, failures, none, or a time such as 10m after which the gate approves itself
    policy: Option<GatePolicy>,
    /// Change only this gate
    #[arg(long, value_name = "GATE", requires = "policy", value_parser = one_of::<GateKind>())]
    only: Option<GateKind>,
    #[command(flatten)]
    target: Target,
}

pub async fn gates(args: &GatesArgs, paths: &Paths) -> Result<()> {
    let run =
        if args.policy.is_some() { args.target.to_steer(paths)? } else { args.target.to_read(paths)? };
    let mut gates = store::load(&run)?.setup.gates;
    if let Some(policy) = args.policy {
        for kind in GateKind::VARIANTS.iter().filter(|kind| args.only.is_none_or(|only| only == **kind)) {
            *gates.get_mut(*kind) = policy;
        }
        link::send(&run, Command::SetGates { gates }).await?;
    }
    say_table(
        &GateKind::VARIANTS
            .iter()
            .map(|kind| vec![kind.to_string(), gates.get(*kind).to_string()])
            .collect::<Vec<_>>(),
    );
    Ok(())
}

#[derive(clap::Args)]
pub struct CastArgs {
    /// As in evaluator=codex or generator=anthropic:claude-sonnet-5-6
    #[arg(value_name = "ROLE=AGENT[:MODEL]", required = true)]
    cast: Vec<RoleChoice>,
    /// How hard the model thinks [default: as before]
    #[arg(long, value_parser = one_of::<Effort>())]
    effort: Option<Effort>,
    #[command(flatten)]
    target: Target,
}

pub async fn cast(args: CastArgs, paths: &Paths) -> Result<()> {
    let mut follower = args.target.open_to_steer(paths)?;
    let mut choices = RoleChoices::default();
    (choices.cast, choices.effort) = (args.cast, args.effort);
    for (role, agent) in choices.changes(&follower.state.setup, paths).map_err(bad_input)? {
        let done = format!("From its next step the {role} is {agent}, paid by: {}.", agent.abilities.payer);
        tell(&mut follower, Command::Cast { role, agent }, &done).await?;
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct SkipArgs {
    /// The sprint's number, whether or not it has begun [default: the one that `status` is about]
    #[arg(long, value_name = "N")]
    sprint: Option<u32>,
    #[command(flatten)]
    target: Target,
}

pub async fn skip(args: &SkipArgs, paths: &Paths) -> Result<()> {
    let mut follower = args.target.open_to_steer(paths)?;
    let state = &follower.state;
    let row = state
        .sprint_progress()
        .into_iter()
        .find(|row| args.sprint.map_or(row.current, |number| row.number == number));
    let row = row.ok_or_else(|| {
        bad_input(
            args.sprint.map_or("no sprint is under way".to_owned(), |n| format!("there is no sprint {n}")),
        )
    })?;
    let command = Command::Skip { sprint: row.sprint.id.clone() };
    let skipped =
        state.after(decide(state, &command).map_err(bad_input)?).skipped_names().unwrap_or_default();
    tell(&mut follower, command, &format!("The build continues without {skipped}.")).await
}

#[derive(clap::Args)]
pub struct AllowArgs {
    /// Such as api.example.com, '*.example.com', example.com:8080, or 5432 for that port of localhost
    #[arg(value_name = "HOST", required = true)]
    hosts: Vec<Host>,
    #[command(flatten)]
    target: Target,
}

pub async fn allow(args: AllowArgs, paths: &Paths) -> Result<()> {
    let names: Vec<_> = args.hosts.iter().map(ToString::to_string).collect();
    let done = format!("For the rest of this run, agents may reach {}.", names.join(", "));
    tell(&mut args.target.open_to_steer(paths)?, Command::Allow { hosts: args.hosts }, &done).await
}

#[derive(clap::Args)]
pub struct TryArgs {
    /// A step's number or a commit, from `timeline` [default: the open gate, or where the run stands]
    #[arg(value_name = "STEP|COMMIT")]
    step: Option<String>,
    /// End the app. It also ends when its gate closes or, away from a gate, after an hour
    #[arg(long, conflicts_with = "step")]
    stop: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn try_app(args: &TryArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_steer(paths)?;
    if args.stop {
        link::send(&run, Command::Preview { step: None }).await?;
        say("The app is stopped.");
        return Ok(());
    }
    let state = store::load(&run)?;
    let step = args.step.as_ref().map(|name| handoff(&state, name)).transpose()?.or(state.step_to_try());
    let step = step.ok_or_else(|| bad_input("nothing has been built yet"))?.id;
    let is_at_gate = state.open_gates().any(|gate| gate.step == step);
    let until =
        if is_at_gate { "until the gate closes" } else { "for an hour, or until: sprintdeck try --stop" };
    link::send(&run, Command::Preview { step: Some(step) }).await?;
    let mut follower = Follower::open(run)?;
    // The engine's first notice tells what the command led to.
    while follower.engine_alive && (follower.live.records == 0 || follower.live.previewed == Some(step)) {
        match &follower.live.preview {
            Some(Preview::Ready { folder, url }) => {
                url.iter().for_each(|url| say(format!("The app is at {url} {until}.")));
                say(format!("A checkout to try is in {}", folder.display()));
                return Ok(());
            }
            Some(Preview::Failed { log }) => {
                link::send(&follower.run, Command::Preview { step: None }).await?;
                bail!("the app did not start. {log}");
            }
            Some(Preview::Starting) | None => follower.changed(|_, _| {}).await?,
        }
    }
    bail!("the app was ended before it had started. {}", follower.state.situation())
}
