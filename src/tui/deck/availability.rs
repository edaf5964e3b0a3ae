//! Why an action is disabled. The engine's own rules decide wherever they can.

use super::{action::Action, context::ViewContext};
use crate::run::{Answer, Change, Command, Phase, Role, Ruling, decide};

pub fn check(action: Action, cx: &ViewContext<'_>) -> Result<(), String> {
    let (state, gate) = (cx.state, cx.gate);
    let allowed = |command| decide(state, &command).map(drop);
    let answer = |answer| allowed(Command::Answer { gate, answer });
    let need = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    match action {
        Action::Approve | Action::Reprompt => answer(Answer::Approve),
        Action::Regrade => answer(Answer::Regrade),
        Action::Override => {
            let ruling = Ruling { changes: vec![Change::Verdict { passed: true }], reason: "?".to_owned() };
            allowed(Command::Override { gate, ruling })
        }
        Action::EditContract => {
            need(state.contract().is_some(), "there is no contract to edit")?;
            answer(Answer::Approve)
        }
        Action::EditSpec | Action::EditPlan => {
            need(state.planned().is_some(), "there is no plan to edit")?;
            answer(Answer::Approve)
        }
        Action::TryApp => {
            need(has_build(cx), "nothing has been built yet")?;
            allowed(Command::Preview { on: cx.live.preview.is_none() })
        }
        Action::Steer => allowed(Command::Steer { text: "?".to_owned(), interrupt: false }),
        Action::Interrupt => need(cx.working().is_some(), "no agent is working"),
        Action::Pause if cx.phase == Phase::Interrupted => Ok(()),
        Action::Pause => allowed(if state.is_active() { Command::Pause } else { Command::Resume }),
        Action::Stop => allowed(Command::Stop),
        Action::Calibrate => {
            need(state.setup.switches.uses(Role::Evaluator), "this run has no evaluator")?;
            allowed(Command::Audit { audits: state.calibration() })
        }
        Action::Diff => need(has_build(cx), "nothing has been built yet"),
        Action::Timeline => {
            need(state.steps.iter().any(|step| step.output.is_some()), "there is no handoff yet")
        }
        Action::Screenshots => {
            need(state.steps.iter().any(|step| !step.screenshots.is_empty()), "no screenshot has been taken")
        }
        _ => Ok(()),
    }
}

fn has_build(cx: &ViewContext<'_>) -> bool {
    cx.state.active_path().any(|step| step.built().is_some())
}
