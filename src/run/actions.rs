//! What the operator can do now, what each action will do, and why the others are refused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Answer, Change, Command, Consequence, Forecast, Gate, GateKind, LaneStatus, Outcome, PauseCause, Role,
    Ruling, State, Step, StepKind, decide,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum OperatorAction {
    Approve,
    Reprompt,
    Override,
    Regrade,
    EditSpec,
    EditPlan,
    EditContract,
    Diff,
    Try,
    Shell,
    Ask,
    Skip,
    Cast,
    Continue,
    Sync,
    /// The host that was refused last.
    Allow,
    Steer,
    Interrupt,
    Pause,
    Resume,
    /// Those of the check before the run, and then resume.
    AcceptFailures,
    RaiseBudget,
    AddRounds,
    Stop,
    Calibrate,
    Delete,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Actions {
    /// What each allowed action will do, in a few words.
    pub allowed: BTreeMap<OperatorAction, String>,
    /// Why each of the others is refused.
    pub refused: BTreeMap<OperatorAction, String>,
    /// The allowed ones that the situation calls for, likeliest first.
    pub suggested: Vec<OperatorAction>,
}

impl Actions {
    pub fn check(&self, action: OperatorAction) -> Result<&str, &str> {
        let refusal = || self.refused.get(&action).map_or("", String::as_str);
        self.allowed.get(&action).map(String::as_str).ok_or_else(refusal)
    }
}

impl State {
    /// `gate` is the one that answers would go to.
    pub fn actions(&self, gate: Option<&Gate>, engine_alive: bool) -> Actions {
        let mut actions = Actions::default();
        for action in OperatorAction::VARIANTS {
            match self.effect(*action, gate, engine_alive) {
                Ok(effect) => actions.allowed.insert(*action, effect),
                Err(why) => actions.refused.insert(*action, why),
            };
        }
        actions.suggested = self.suggestions(gate, engine_alive);
        actions.suggested.retain(|action| actions.allowed.contains_key(action));
        actions
    }

    /// The engine's own rules decide, through a sample of the command, wherever the action is one.
    fn effect(
        &self,
        action: OperatorAction,
        open: Option<&Gate>,
        engine_alive: bool,
    ) -> Result<String, String> {
        let gate = open.map(|gate| gate.id).unwrap_or_default();
        let lane = open.and_then(|gate| self.lane(gate.lane)).unwrap_or(self.front_lane());
        let allowed = |command, effect: &str| decide(self, &command).map(|_| effect.to_owned());
        let need = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
        let answer = |answer, effect| allowed(Command::Answer { gate, answer }, effect);
        let (to, text) = (self.usual_addressee(lane), || "?".to_owned());
        let is_cut_off = self.is_active() && !engine_alive;
        match action {
            OperatorAction::Approve => {
                let forecast = self.forecast(&Command::Answer { gate, answer: Answer::Approve }, lane.id)?;
                Ok(open.map(|gate| self.approval(gate, &forecast)).unwrap_or_default())
            }
            OperatorAction::Reprompt => answer(Answer::Reprompt(text()), "re-prompt"),
            OperatorAction::Regrade => answer(Answer::Regrade, "regrade"),
            OperatorAction::Override => {
                let ruling = Ruling {
                    changes: vec![Change::Verdict { passed: true }],
                    reason: text(),
                    no_lesson: false,
                };
                allowed(Command::Override { gate, ruling }, "override")
            }
            OperatorAction::EditSpec | OperatorAction::EditPlan => {
                need(self.planned().is_some(), "there is no plan to edit")?;
                answer(
                    Answer::Approve,
                    if action == OperatorAction::EditSpec { "edit spec" } else { "edit list" },
                )
            }
            OperatorAction::EditContract => {
                need(self.contract().is_some(), "there is no contract to edit")?;
                answer(Answer::Approve, "edit contract")
            }
            OperatorAction::Diff => {
                need(self.latest_build().is_some(), "nothing has been built yet").map(|()| "diff".to_owned())
            }
            OperatorAction::Try => self
                .step_to_try()
                .map(|_| "try the app".to_owned())
                .ok_or("nothing has been built yet".into()),
            OperatorAction::Shell => allowed(Command::Shell { gate, open: true }, "edit in a shell"),
            OperatorAction::Ask => {
                let about = self.step_to_ask().ok_or("no agent has finished a step yet")?.id;
                allowed(Command::Ask { about, text: text() }, "ask why")
            }
            OperatorAction::Skip => {
                let head = self.head_of(lane).and_then(|head| head.task.sprint.clone());
                let sprint = head.ok_or(format!("no {} is under way", self.setup.switches.unit()))?;
                allowed(Command::Skip { sprint }, &format!("skip the {}", self.setup.switches.unit()))
            }
            OperatorAction::Cast => Ok("change an agent".to_owned()),
            OperatorAction::Continue => allowed(
                Command::Continue { prompt: text() },
                if self.has_ended() { "ask for more" } else { "queue a request" },
            ),
            OperatorAction::Sync => allowed(Command::Sync, "take in your branch"),
            OperatorAction::Allow => {
                let host = self.refused_hosts.last().ok_or("no host has been refused")?;
                allowed(Command::Allow { hosts: vec![host.clone()] }, &format!("allow {host}"))
            }
            OperatorAction::Steer => {
                let effect = if to.both_sides { "join the negotiation" } else { "steer" };
                allowed(Command::Steer { to, text: text(), interrupt: false }, effect)
            }
            OperatorAction::Interrupt => {
                let works = self.head_of(lane).is_some_and(|step| step.is_open() && to.is_at_work_in(step));
                need(works && engine_alive && self.is_lane_active(lane), "no agent is working")?;
                allowed(Command::Steer { to, text: text(), interrupt: true }, "interrupt")
            }
            OperatorAction::Pause => {
                need(!is_cut_off, "its engine is not running")?;
                allowed(Command::Pause, "pause")
            }
            // The next engine starts by recording that the last one was cut off.
            OperatorAction::Resume if is_cut_off => Ok("resume".to_owned()),
            OperatorAction::Resume => allowed(Command::Resume, "resume"),
            OperatorAction::AcceptFailures => {
                let effect =
                    format!("accept {}", super::words::count(self.unaccepted_failures().len(), "failure"));
                let effect = allowed(Command::AcceptFailures { names: Vec::new() }, &effect)?;
                self.effect(OperatorAction::Resume, open, engine_alive).and(Ok(effect))
            }
            OperatorAction::RaiseBudget => Ok("raise the budget".to_owned()),
            OperatorAction::AddRounds => Ok("allow more rounds".to_owned()),
            OperatorAction::Stop => allowed(Command::Stop, "stop"),
            OperatorAction::Calibrate => {
                need(self.setup.switches.uses(Role::Evaluator), "this run has no evaluator")?;
                self.check_audits(self.steps.iter().any(Step::teaches))?;
                Ok("calibrate".to_owned())
            }
            OperatorAction::Delete => {
                need(!engine_alive, "the run is live\nhint: Stop it first.")?;
                Ok(match self.has_undelivered_work() {
                    true => "has undelivered work, which will be lost",
                    false => "has nothing undelivered, and its project is not touched",
                }
                .to_owned())
            }
        }
    }

    /// The forecast for approving `gate`, in words.
    fn approval(&self, gate: &Gate, forecast: &Forecast) -> String {
        let (step, delivers) = (&self.steps[gate.step.index()], forecast.delivers.is_some());
        let chosen = if self.pick().is_some() { "your pick" } else { "the best" };
        let consequence = match &forecast.then {
            _ if gate.kind == GateKind::Plan => " the plan".to_owned(),
            Consequence::Pauses(cause) => format!(", then pause ({cause})"),
            Consequence::Ends(Outcome::Failed) if delivers && self.setup.switches.all_rounds => {
                format!(", deliver {chosen}, end as failed")
            }
            Consequence::Ends(Outcome::Failed) if delivers => ", deliver, end as failed".to_owned(),
            Consequence::Ends(Outcome::Failed) => ", end as failed".to_owned(),
            Consequence::Ends(Outcome::Passed) if delivers && self.setup.switches.all_rounds => {
                format!(", deliver {chosen}")
            }
            _ if delivers => " and deliver".to_owned(),
            Consequence::Ends(_) => " and finish".to_owned(),
            Consequence::Waits => String::new(),
            Consequence::Starts(task) if task.sprint != step.task.sprint => {
                format!(", next {}", self.setup.switches.unit())
            }
            Consequence::Starts(task) => match task.kind {
                StepKind::Sync | StepKind::Answer => "",
                StepKind::Plan | StepKind::Propose | StepKind::Review => ", on to a new contract",
                StepKind::Build if step.is_negotiation() && self.is_failure(step) => {
                    " despite the objections"
                }
                StepKind::Build if step.is_negotiation() => " and build",
                StepKind::Build if self.is_failure(step) && !self.setup.switches.all_rounds => ", send back",
                StepKind::Build => ", next round",
                StepKind::Merge => ", on to the merge",
                StepKind::Check | StepKind::Replay => ", on to the checks",
                StepKind::Grade => ", on to grading",
                StepKind::Compare => ", compare the best rounds",
            }
            .to_owned(),
        };
        format!("{}{consequence}", if gate.kind == GateKind::Verdict { "accept" } else { "approve" })
    }

    fn suggestions(&self, gate: Option<&Gate>, engine_alive: bool) -> Vec<OperatorAction> {
        use OperatorAction::*;
        let is_working = self.is_active() && engine_alive;
        let way_on = match self.request().outcome() {
            Some(Outcome::Failed) => AddRounds,
            Some(Outcome::Stopped) if self.has_skipped_all() => Continue,
            _ if self.request_lanes().any(|lane| lane.is_paused_for(PauseCause::Budget)) => RaiseBudget,
            _ => Resume,
        };
        let rest: &[_] = match gate.map(|gate| gate.kind) {
            Some(GateKind::Plan) => &[Approve, Reprompt, EditSpec, EditPlan],
            Some(GateKind::Contract) => &[Approve, Reprompt, EditContract],
            Some(GateKind::Build) => &[Approve, Reprompt, Diff, Try, Shell],
            Some(GateKind::Verdict) => &[Approve, Override, Reprompt, Regrade, Diff, Try, Ask, Shell],
            None if self.request().outcome() == Some(Outcome::Failed) => &[Skip, Continue, Diff, Try],
            None if self.has_ended() => &[Continue, Diff, Try],
            None if !is_working => &[AcceptFailures, Steer, Stop],
            None if self.is_negotiating(self.front_lane()) => &[Steer, Pause],
            None => &[Steer, Interrupt, Pause],
        };
        [way_on].into_iter().chain(rest.iter().copied().filter(|action| *action != way_on)).collect()
    }

    /// The run holds work that the project does not.
    pub(super) fn has_undelivered_work(&self) -> bool {
        let delivery = self.request().delivery.as_ref();
        let safe = delivery.map(|delivery| delivery.run_commit().as_str()).or(self.first_commit.as_deref());
        let mut heads = self.request_lanes().filter_map(|lane| Some((lane, self.head_of(lane)?)));
        let building = heads.any(|(lane, head)| {
            let is_unmerged =
                lane.id != self.front_lane().id && lane.status != LaneStatus::Free && head.is_in_round();
            is_unmerged || (head.is_open() && head.kind() == StepKind::Build)
        });
        let built = self.steps.iter().any(|step| step.built().is_some_and(|built| built.changed));
        building || self.commit() != safe || (delivery.is_none() && built)
    }
}
