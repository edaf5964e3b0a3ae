//! The history that the user gets: one commit for each sprint.

use super::{
    History, Output, State, Step,
    text::{clean, one_line},
    words::{clip, short},
};

const SUBJECT_CHARS: usize = 72;

/// One commit to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    /// The run's commit, whose files it is to have.
    pub commit: String,
    /// Commits of the user's that it builds on. With none, it follows the milestone before it.
    pub parents: Vec<String>,
    pub message: String,
}

impl State {
    /// The name that the user's repository has for a commit of the run, if it is the one last delivered.
    pub fn as_delivered<'a>(&'a self, commit: &'a str) -> &'a str {
        let delivery = self.request().delivery.as_ref().filter(|delivery| delivery.run_commit() == commit);
        delivery.map_or(commit, |delivery| &delivery.commit)
    }

    /// Oldest first, and the last has the files of `commit`. There are none if that is delivered as it is.
    pub fn milestones(&self, commit: &str) -> Vec<Milestone> {
        let Some(last) =
            self.step_to_deliver(commit).filter(|_| self.setup.inputs.history == History::Sprints)
        else {
            return Vec::new();
        };
        let (steps, mut milestones, mut parents) =
            (Vec::from_iter(self.steps_to(last)), Vec::new(), Vec::new());
        for sprint in steps.chunk_by(|a, b| a.shares_sprint_with(b)) {
            for step in sprint {
                if let Some(Output::Sync(synced)) = &step.output
                    && !synced.parents.is_empty()
                {
                    // The user's commits have all that was delivered before them.
                    (milestones, parents) = (Vec::new(), synced.parents.clone());
                }
            }
            let end = sprint[sprint.len() - 1];
            if end.task.sprint.is_some() || end.id == last.id {
                let (subject, body) = self.describe_sprint(sprint, end);
                let trailer = format!("Sprintdeck-Run: {} at {}", self.setup.id, short(&end.commit));
                let parts =
                    [clip(&one_line(&subject), SUBJECT_CHARS), clean(body.trim()).into_owned(), trailer];
                let message = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n");
                milestones.push(Milestone {
                    commit: end.commit.clone(),
                    parents: std::mem::take(&mut parents),
                    message,
                });
            }
        }
        milestones
    }

    /// A later round's summary tells only of its fixes, so the plan and the contract speak where there are any.
    fn describe_sprint(&self, steps: &[&Step], end: &Step) -> (String, String) {
        let Some(sprint) = end.sprint().or(end.terms().sprints.last()) else { return Default::default() };
        let features = end.terms().features(Some(&sprint.id));
        let mut summaries =
            steps.iter().filter_map(|step| step.built()).map(|built| built.report.summary.trim());
        let summary = match self.setup.switches.all_rounds {
            true => summaries.next_back(),
            false => summaries.next(),
        };
        let (first_line, rest) = summary.map_or(("", ""), |text| text.split_once('\n').unwrap_or((text, "")));
        if self.requests.iter().any(|request| request.sync_sprint().as_ref() == Some(&sprint.id)) {
            (sprint.title.clone(), summary.unwrap_or_default().to_owned())
        } else if self.setup.switches.plans_sprints() {
            let list: String =
                features.iter().map(|feature| format!("- {}\n", one_line(&feature.title))).collect();
            let about = end.contract().map(|contract| contract.goal.trim()).or(summary);
            let about = about.filter(|about| *about != sprint.title).unwrap_or_default();
            (sprint.title.clone(), format!("{about}\n\n{list}"))
        } else {
            let is_cut = first_line.chars().count() > SUBJECT_CHARS;
            (first_line.to_owned(), summary.filter(|_| is_cut).unwrap_or(rest).to_owned())
        }
    }
}
