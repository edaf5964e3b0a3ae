//! A request that merges the user's branch into the result, and proves that again as a sprint with no features.

use std::fmt;

use super::{
    Event, LaneId, Outcome, Request, RequestId, Setup, Sprint, SprintId, State, Synced, words::some_of,
};

impl Request {
    pub fn sync_sprint(&self) -> Option<SprintId> {
        self.syncs.then(|| (*format!("sync-{}", self.id)).into())
    }
}

impl Setup {
    fn branch_name(&self) -> &str {
        self.inputs.branch.as_deref().unwrap_or("the checked-out branch")
    }

    pub fn sync_title(&self) -> String {
        format!("Merge {}", self.branch_name())
    }
}

impl fmt::Display for Synced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.commits {
            0 => write!(f, "none since the last result.")?,
            commits if self.conflicts.is_empty() => write!(f, "{commits} taken in.")?,
            commits => write!(f, "{commits} taken in, with conflicts in {}.", some_of(&self.conflicts))?,
        }
        self.note.iter().try_for_each(|note| write!(f, " {note}"))
    }
}

impl State {
    pub(super) fn sync(&self) -> Result<Event, String> {
        let has_result = self.request().outcome().is_some_and(Outcome::is_complete)
            || (self.request().syncs && self.has_ended());
        let after = self.request().delivered.filter(|_| has_result).ok_or(
            "only a run that has passed or finished can take in your branch\nhint: See `sprintdeck status`, or `sprintdeck wait` for it.",
        )?;
        self.check_no_shell()?;
        let prompt = format!(
            "Take in {}, which has moved. All that was built before must work together with what it brings. Add nothing.",
            self.setup.branch_name()
        );
        let (request, lane) = (RequestId::next_in(&self.requests), LaneId::next_in(&self.lanes));
        Ok(Event::Requested { request, lane, prompt, after: Some(after), syncs: true })
    }

    pub(super) fn plan_sync(&mut self) {
        let Some(id) = self.request().sync_sprint() else { return };
        let title = self.setup.sync_title();
        let done = if self.setup.switches.has_checklist() {
            &self.plan.sprints
        } else {
            self.plan.earlier_sprints()
        };
        self.plan.sprints = done.iter().cloned().chain([Sprint { id, title, ..Sprint::default() }]).collect();
    }
}
