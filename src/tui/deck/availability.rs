//! Why an action is disabled. The run's view says so for all but those that only show something.

use super::{action::Action, context::ViewContext};
use crate::run::OperatorAction;

/// What an action asks of the run. The pause key resumes a run that can be resumed.
pub fn operator_action(action: Action, cx: &ViewContext<'_>) -> Option<OperatorAction> {
    let mut meanings = MEANINGS.iter().filter(|(own, _)| *own == action).map(|(_, meaning)| *meaning);
    let allowed = meanings.clone().find(|meaning| cx.facts.view.actions.check(*meaning).is_ok());
    allowed.or(meanings.next())
}

/// The action that does what the view suggests.
pub fn action_for(meaning: OperatorAction) -> Option<Action> {
    MEANINGS.iter().find(|(_, own)| *own == meaning).map(|(action, _)| *action)
}

const MEANINGS: &[(Action, OperatorAction)] = &[
    (Action::Approve, OperatorAction::Approve),
    (Action::Reprompt, OperatorAction::Reprompt),
    (Action::Override, OperatorAction::Override),
    (Action::Regrade, OperatorAction::Regrade),
    (Action::EditSpec, OperatorAction::EditSpec),
    (Action::EditPlan, OperatorAction::EditPlan),
    (Action::EditContract, OperatorAction::EditContract),
    (Action::Diff, OperatorAction::Diff),
    (Action::TryApp, OperatorAction::Try),
    (Action::Shell, OperatorAction::Shell),
    (Action::Ask, OperatorAction::Ask),
    (Action::Continue, OperatorAction::Continue),
    (Action::Skip, OperatorAction::Skip),
    (Action::Allow, OperatorAction::Allow),
    (Action::Cast, OperatorAction::Cast),
    (Action::Steer, OperatorAction::Steer),
    (Action::Interrupt, OperatorAction::Interrupt),
    (Action::Pause, OperatorAction::Resume),
    (Action::Pause, OperatorAction::Pause),
    (Action::AcceptFailures, OperatorAction::AcceptFailures),
    (Action::Budget, OperatorAction::RaiseBudget),
    (Action::Budget, OperatorAction::AddRounds),
    (Action::Stop, OperatorAction::Stop),
    (Action::Calibrate, OperatorAction::Calibrate),
];

pub fn check(action: Action, cx: &ViewContext<'_>) -> Result<(), String> {
    let steps = &cx.state.steps;
    let need = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    match (action, operator_action(action, cx)) {
        (_, Some(meaning)) => cx.facts.view.actions.check(meaning).map(drop).map_err(str::to_owned),
        (Action::Timeline, _) => {
            need(steps.iter().any(|step| step.output.is_some()), "there is no handoff yet")
        }
        (Action::Transcript, _) => need(cx.facts.decision.is_some(), "no gate is open"),
        (Action::NextSprint, _) => need(cx.facts.view.lanes.len() > 1, "no other sprint is under way"),
        (Action::Screenshots, _) => {
            need(steps.iter().any(|step| !step.screenshots.is_empty()), "no screenshot has been taken")
        }
        _ => Ok(()),
    }
}
