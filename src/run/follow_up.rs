//! A further request on a run, which starts from the result of the one before.

use jiff::Timestamp;

use super::{Ending, Event, Lane, LaneId, Purpose, Request, RequestId, State, Step, StepId, check_text};

impl State {
    /// All that the user has asked for, oldest first.
    pub fn prompts(&self) -> String {
        Vec::from_iter(self.requests.iter().filter(|request| !request.syncs).map(|request| &*request.prompt))
            .join("\n\nAnd then: ")
    }

    /// Starts on `prompt` if the run has ended, and queues it if not.
    pub(super) fn follow_up(&self, prompt: &str) -> Result<Event, String> {
        check_text("the request", prompt)?;
        let prompts = [self.queued.clone(), vec![prompt.trim().to_owned()]].concat();
        check_text("the request, with those that are queued,", &prompts.concat())?;
        if !self.has_ended() {
            return Ok(Event::Queued { prompts });
        }
        self.check_no_shell()?;
        self.next_request(&prompts).ok_or_else(|| {
            "this run has delivered nothing to continue from\n\
             hint: Resume it, with more rounds if it failed, or rewind to a verdict and override that."
                .to_owned()
        })
    }

    fn next_request(&self, prompts: &[String]) -> Option<Event> {
        Some(Event::Requested {
            request: RequestId::next_in(&self.requests),
            lane: LaneId::next_in(&self.lanes),
            prompt: prompts.join("\n\n"),
            after: Some(self.request().delivered?),
            syncs: false,
        })
    }

    /// One record, so that no engine leaves between a request and the one that was queued behind it.
    pub(super) fn end_request(&self, ending: Ending) -> Vec<Event> {
        let continues = ending.outcome.is_complete() && !self.queued.is_empty();
        let ended = vec![Event::Ended { request: self.request().id, ending }];
        let next = continues.then(|| self.after(ended.clone()).next_request(&self.queued)).flatten();
        ended.into_iter().chain(next).collect()
    }

    /// Several steps can have the commit. The one that counts is the one that the request stands on.
    pub(super) fn step_to_deliver(&self, commit: &str) -> Option<&Step> {
        // Not the front lane, since a client's focus must not change what the fold gives.
        let head = self.head_of(&self.lanes[self.request().lane.index()]);
        let sprint =
            head.and_then(|head| head.task.sprint.as_ref()).filter(|_| self.setup.switches.all_rounds);
        let chosen = sprint.and_then(|id| self.chosen_round(id)).map(|round| round.step);
        let candidates = [self.request().main_line, chosen, head.map(|head| head.id)];
        candidates.into_iter().flatten().filter_map(|id| self.step(id)).find(|step| step.commit == commit)
    }

    pub(super) fn note_delivered_step(&mut self) {
        let delivery = self.request().delivery.as_ref();
        let step =
            delivery.and_then(|delivery| self.step_to_deliver(delivery.run_commit())).map(|step| step.id);
        self.change_request(Some(self.request().id), |request| {
            request.delivered = step.or(request.delivered)
        });
    }

    pub(super) fn open_request(
        &mut self,
        id: RequestId,
        lane: LaneId,
        prompt: &str,
        after: Option<StepId>,
        syncs: bool,
        at: Timestamp,
    ) {
        let delivery = self.requests.last().and_then(|request| request.delivery.clone());
        let skipped = if syncs { self.request().skipped.clone() } else { Vec::new() };
        if let Some(result) = after {
            self.close_request(result);
        }
        self.lanes.push(Lane::new(lane, Purpose::Main(id)));
        self.requests.push(Request {
            id,
            prompt: prompt.to_owned(),
            started: at,
            after,
            syncs,
            skipped,
            lane,
            main_line: None,
            picked: None,
            delivery,
            delivered: after,
            ending: None,
            ended: at,
        });
        self.plan_sync();
        self.focus = None;
        self.queued.retain(|_| syncs);
        for steering in self.steering.iter_mut().filter(|steering| steering.delivered_in().is_none()) {
            steering.to.lane = lane;
        }
    }

    /// Leaves behind all work of the latest request that did not lead to `result`.
    fn close_request(&mut self, result: StepId) {
        for lane in self.request_lanes().map(|lane| lane.id).collect::<Vec<_>>() {
            self.abandon_head(lane);
            self.change_lane(lane, |lane| (lane.closed, lane.gate) = (true, None));
        }
        self.restore_gates(result);
        let (step, switches) = (&self.steps[result.index()], self.setup.switches);
        let (path, plan) =
            (self.path_to(step), step.terms().for_follow_up(&self.sprints_in(step), &switches));
        // A design run's other rounds lost, and stay part of its story.
        let lost = |other: &&Step| switches.all_rounds && !other.rewound && other.shares_sprint_with(step);
        let standing = path.into_iter().chain(self.steps.iter().filter(lost).map(|other| other.id)).collect();
        self.leave_behind_all_but(standing);
        self.follow_plan(plan);
    }
}
