//! The commands that answer a gate.

use color_eyre::eyre::Result;

use super::{bad_input, free_text, target::Target, terminal::tell};
use crate::{
    link::Follower,
    run::{Answer, Change, Command, FindingId, GateId, ItemId, Ruling, Score},
    settings::Paths,
};

#[derive(clap::Args)]
pub struct AtGate {
    #[command(flatten)]
    target: Target,
    /// Act only if the open gate has this id, from `status --json`
    #[arg(long, value_name = "N")]
    gate: Option<GateId>,
}

impl AtGate {
    /// The run, with the gate that is meant in focus, and that gate's id.
    pub fn find(&self, paths: &Paths) -> Result<(Follower, GateId)> {
        let mut follower = self.target.open_to_steer(paths)?;
        let state = &mut follower.state;
        match self.gate.or(state.oldest_gate().map(|gate| gate.id)) {
            Some(gate) => {
                state.focus = state.gate(gate).map(|gate| gate.lane);
                Ok((follower, gate))
            }
            None => Err(bad_input(format!("no gate is open. {}", state.situation()))),
        }
    }

    async fn answer(&self, paths: &Paths, answer: Answer, done: &str) -> Result<()> {
        let (mut follower, gate) = self.find(paths)?;
        tell(&mut follower, Command::Answer { gate, answer }, done).await
    }
}

#[derive(clap::Args)]
pub struct RepromptArgs {
    /// What to do differently
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    text: String,
    #[command(flatten)]
    at: AtGate,
}

#[derive(clap::Args)]
pub struct OverrideArgs {
    /// The round passes, whatever its scores
    #[arg(long)]
    pass: bool,
    /// The round fails, whatever its scores
    #[arg(long, conflicts_with = "pass")]
    fail: bool,
    /// Set one score, from 0 to 10
    #[arg(long, value_name = "CRITERION=N", value_parser = score_change)]
    score: Vec<Change>,
    /// This contract item holds
    #[arg(long, value_name = "ID")]
    pass_item: Vec<ItemId>,
    /// This contract item does not hold
    #[arg(long, value_name = "ID")]
    fail_item: Vec<ItemId>,
    /// Dismiss a finding permanently
    #[arg(long, value_name = "ID")]
    dismiss: Vec<FindingId>,
    /// Open a dismissed or fixed finding again
    #[arg(long, value_name = "ID")]
    reopen: Vec<FindingId>,
    /// Why. The generator is told it, and the evaluator learns from it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// The evaluator is not to learn from this override
    #[arg(long)]
    no_lesson: bool,
    #[command(flatten)]
    at: AtGate,
}

fn score_change(text: &str) -> Result<Change, String> {
    let (criterion, score) = text.rsplit_once('=').ok_or("write it like functionality=7")?;
    Ok(Change::Score { criterion: criterion.trim().to_owned(), score: score.parse::<Score>()? })
}

pub async fn approve(at: &AtGate, paths: &Paths) -> Result<()> {
    let (mut follower, gate) = at.find(paths)?;
    let done = match follower.state.open_verdict() {
        Some(verdict) if verdict.stale => format!("Approved, though it is stale: {}", verdict.headline()),
        Some(verdict) => format!("Approved: {}", verdict.headline()),
        None => "Approved.".to_owned(),
    };
    tell(&mut follower, Command::Answer { gate, answer: Answer::Approve }, &done).await
}

pub async fn reprompt(args: RepromptArgs, paths: &Paths) -> Result<()> {
    args.at.answer(paths, Answer::Reprompt(args.text), "The step will be done again.").await
}

pub async fn regrade(at: &AtGate, paths: &Paths) -> Result<()> {
    at.answer(paths, Answer::Regrade, "The commit will be graded again.").await
}

pub async fn override_verdict(args: OverrideArgs, paths: &Paths) -> Result<()> {
    let (mut follower, gate) = args.at.find(paths)?;
    let items = |ids: Vec<ItemId>, passed| ids.into_iter().map(move |id| Change::Item { id, passed });
    let findings =
        |ids: Vec<FindingId>, dismissed| ids.into_iter().map(move |id| Change::Finding { id, dismissed });
    let changes = (args.score.into_iter())
        .chain(items(args.pass_item, true).chain(items(args.fail_item, false)))
        .chain(findings(args.dismiss, true).chain(findings(args.reopen, false)))
        .chain((args.pass || args.fail).then_some(Change::Verdict { passed: args.pass }));
    tell(
        &mut follower,
        Command::Override {
            gate,
            ruling: Ruling { changes: changes.collect(), reason: args.reason, no_lesson: args.no_lesson },
        },
        "Overridden.",
    )
    .await
}
