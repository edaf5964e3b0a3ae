//! The scripted model behind `sprintdeck demo`. It builds a moon almanac with the real tools.
//!
//! Each reply is worked out from the conversation alone: the script reads its task and the files, as
//! a model would, so it follows the run through rewinds, edits and restarts.

mod build;
mod contract;
mod grade;
mod plan;
mod replies;

use self::replies::{Conversation, Played, Reply};
use crate::{
    model::script::{Said, ScriptedReply},
    run::{Basis, Pace, StepKind, TaskView, Usd},
};

pub const PROMPT: &str =
    "Build a moon almanac for the terminal: for any date, draw the moon and name its phase.";
pub const CRITERIA: &str = "software";

/// The name of the scripted model. The fast one does not pause between words.
pub fn model(fast: bool) -> &'static str {
    if fast { "demo-fast" } else { "demo" }
}

/// What one of its sprints takes, more or less.
pub fn pace() -> Pace {
    Pace { usd: Some(Usd(rust_decimal::Decimal::new(30, 2))), seconds: 45, basis: Basis::Rough }
}

pub fn reply(said: &[Said]) -> ScriptedReply {
    let mut conversation = Conversation::new(said);
    let reply = play(&mut conversation).unwrap_or_else(|unplayed| unplayed);
    conversation.deliver(reply)
}

/// Returns the words that end the turn.
fn play(conversation: &mut Conversation) -> Played<Reply> {
    const NOTES: &str = "The task is in `.sprintdeck/in/`, and the files show how far it has come.";
    if conversation.is_asked_to_summarise() {
        return Ok(Reply::say(NOTES));
    }
    if conversation.is_asked_for("handoff.md") {
        conversation.play(Reply::default().write(&replies::out("handoff.md"), NOTES))?;
        return Ok(Reply::say("The notes for my successor are written."));
    }
    let task: TaskView = conversation.task()?;
    match task.kind {
        StepKind::Plan => plan::write(conversation),
        StepKind::Propose => contract::propose(conversation, task),
        StepKind::Review => contract::review(conversation, task),
        StepKind::Build => build::work(conversation, task),
        StepKind::Answer => Ok(Reply::say(
            "I am a script, and cannot answer. A real model would, from its own record of the step.",
        )),
        StepKind::Sync
        | StepKind::Grade
        | StepKind::Compare
        | StepKind::Merge
        | StepKind::Check
        | StepKind::Replay => grade::judge(conversation, task),
    }
}
