//! What a command would set in motion: a dry run of `decide` and `next`.

use serde::{Deserialize, Serialize};

use super::{
    Command, Delivery, Event, Job, Lane, LaneId, Next, Outcome, PauseCause, Record, SideWork, State,
    StepKind, Task, decide, next_in,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// The commit that would reach the user's project on the way.
    pub delivers: Option<String>,
    pub then: Consequence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consequence {
    Starts(Task),
    /// For the private clone, at a gate, or for another lane.
    Waits,
    Pauses(PauseCause),
    Ends(Outcome),
}

impl State {
    /// Follows `lane` from `command` to the next thing that takes an agent or a person. A pause that the lane
    /// is already in only delays that, so it is looked past.
    pub fn forecast(&self, command: &Command, lane: LaneId) -> Result<Forecast, String> {
        let mut state = self.after(decide(self, command)?);
        if state.lanes[lane.index()].pause.is_some() {
            state.apply(&Record { at: self.updated, events: vec![Event::Resumed { lane }] });
        }
        let mut delivers = None;
        let then = loop {
            let lane = &state.lanes[lane.index()];
            let events = match (state.requests[self.request().id.index()].outcome(), &lane.pause) {
                (Some(outcome), _) => break Consequence::Ends(outcome),
                (_, Some(pause)) => break Consequence::Pauses(pause.cause),
                (None, None) => match next_in(&state, lane, self.updated) {
                    Next::Record(events) => events,
                    Next::Wait(_) | Next::Run(Job::Prepare) => {
                        let side = state.side_lanes().find(|side| side.owner == lane.id).and_then(Lane::side);
                        break side.map_or(Consequence::Waits, |side| {
                            let task = state.steps[side.of.index()].task.clone();
                            match side.work {
                                SideWork::Attempt(_) => Consequence::Starts(task),
                                SideWork::Comparison(_) => {
                                    Consequence::Starts(Task { kind: StepKind::Compare, ..task })
                                }
                            }
                        });
                    }
                    Next::Run(Job::Work(step)) => {
                        break Consequence::Starts(state.steps[step.index()].task.clone());
                    }
                    Next::Run(Job::Deliver { request, commit }) => {
                        delivers = Some(commit.clone());
                        let delivery = Delivery {
                            commit,
                            made_from: None,
                            branch: String::new(),
                            checked_out: false,
                            note: None,
                        };
                        vec![Event::Delivered { request, delivery }]
                    }
                },
            };
            state.apply(&Record { at: self.updated, events });
        };
        Ok(Forecast { delivers, then })
    }
}
