//! The scripted model behind `sprintdeck demo`. It builds a moon almanac with the real tools.
//!
//! Each reply is worked out from the conversation alone: the script reads its task and the files, as
//! a model would, so it follows the run through rewinds, edits and restarts.

mod build;
mod contract;
mod grade;
mod plan;
mod stage;

use self::stage::{Beat, Played, Stage};
use crate::{
    model::script::{Said, ScriptedReply},
    run::{StepKind, TaskView},
};

pub const PROMPT: &str =
    "Build a moon almanac for the terminal: for any date, draw the moon and name its phase.";
pub const CRITERIA: &str = "software";

/// The name of the scripted model. The fast one does not pause between words.
pub fn model(fast: bool) -> &'static str {
    if fast { "demo-fast" } else { "demo" }
}

pub fn reply(said: &[Said]) -> ScriptedReply {
    let mut stage = Stage::new(said);
    let beat = play(&mut stage).unwrap_or_else(|unplayed| unplayed);
    stage.deliver(beat)
}

/// Returns the words that end the turn.
fn play(stage: &mut Stage) -> Played<Beat> {
    const NOTES: &str = "The task is in `.sprintdeck/in/`, and the files show how far it has come.";
    if stage.is_asked_to_summarise() {
        return Ok(Beat::say(NOTES));
    }
    if stage.is_asked_for("handoff.md") {
        stage.play(Beat::default().write(&stage::out("handoff.md"), NOTES))?;
        return Ok(Beat::say("The notes for my successor are written."));
    }
    let task: TaskView = stage.task()?;
    match task.kind {
        StepKind::Plan => plan::write(stage),
        StepKind::Propose => contract::propose(stage, task),
        StepKind::Review => contract::review(stage, task),
        StepKind::Build => build::work(stage, task),
        StepKind::Grade | StepKind::Merge | StepKind::Check | StepKind::Replay => grade::judge(stage, task),
    }
}
