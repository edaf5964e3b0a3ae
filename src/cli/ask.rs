//! `ask`.

use color_eyre::eyre::{Result, bail};

use super::{
    bad_input, free_text,
    target::{InSprint, Target},
    terminal::{say, warn},
};
use crate::{
    link::{self, Follower},
    run::{Command, Lane, StepId},
    settings::Paths,
};

#[derive(clap::Args)]
pub struct Args {
    /// The question, such as "Why did C9 fail?"
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    text: String,
    /// The step that it is about, from `timeline` [default: the latest that an agent has finished]
    #[arg(long, value_name = "N")]
    step: Option<StepId>,
    #[command(flatten)]
    sprint: InSprint,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_steer(paths)?;
    let before = args.sprint.load(&run)?;
    let about = args.step.or(before.step_to_ask().map(|step| step.id));
    let about = about.ok_or_else(|| bad_input("no agent has finished a step yet"))?;
    link::send(&run, Command::Ask { about, text: args.text }).await?;
    let mut follower = Follower::open(run)?;
    let is_question = |lane: &&Lane| lane.question().is_some();
    loop {
        let state = &follower.state;
        let lane = state.lanes.iter().skip(before.lanes.len()).find(is_question);
        match lane.and_then(|lane| Some((state.answer_in(lane)?, state.head_of(lane)))) {
            Some((Ok(answer), step)) => {
                say(answer);
                step.inspect(|step| {
                    warn(format!("The {}'s {} cost {}.", step.role(), step.label(), step.cost))
                });
                return Ok(());
            }
            Some((Err(why), _)) => bail!("the question was not answered. {why}"),
            None if !follower.engine_alive => bail!("the engine ended before the answer came"),
            None => follower.changed(|_, _| {}).await?,
        }
    }
}
