//! A run put into words, the same on the screen, the command line and in notifications.

use super::{GateKind, Output, PauseCause, Payer, RoleConfig, State, Step, words};

impl RoleConfig {
    /// Says that this fallback takes a step over.
    pub fn takeover_line(&self, reason: &str) -> String {
        let reason = reason.trim_end_matches('.');
        format!("{reason}. The step falls back to {self}, paid by: {}.", self.abilities.payer)
    }
}

fn payment_terms(payer: Payer) -> String {
    match payer {
        Payer::Nobody => "at no charge; its dollars are notional".to_owned(),
        Payer::Subscription => "paid by your subscription; its dollars are notional".to_owned(),
        Payer::ApiKey => "paid by your API key".to_owned(),
        Payer::AgentLogin => format!("paid by the {payer}"),
    }
}

impl State {
    /// What the operator should know before anything is spent: who works, who pays, and from what.
    pub fn preamble(&self) -> Vec<String> {
        let setup = &self.setup;
        let mut role_configs: Vec<(String, Vec<&str>)> = Vec::new();
        let roles = setup.switches.roles().map(|role| (role.into_str(), &setup.cast[role]));
        let rivals = setup.rivals.iter().map(|agent| ("rival generator", agent));
        let stronger = setup.escalation.iter().map(|agent| ("stronger generator", agent));
        let fallbacks = setup.agents().filter_map(|agent| Some(("fallback", agent.fallback.as_deref()?)));
        for (role, role_config) in roles.chain(rivals).chain(stronger).chain(fallbacks) {
            let terms = payment_terms(role_config.abilities.payer);
            let unmetered = format!(
                "; it reports no cost, so a step is limited to {} minutes",
                setup.limits.step_minutes
            );
            let line = format!(
                "{role_config}, {terms}{}.",
                if role_config.abilities.meters_cost { "" } else { &unmetered }
            );
            match role_configs.iter_mut().find(|(other, _)| *other == line) {
                Some((_, roles)) if roles.contains(&role) => {}
                Some((_, roles)) => roles.push(role),
                None => role_configs.push((line, vec![role])),
            }
        }
        let mut lines: Vec<_> = role_configs
            .iter()
            .map(|(line, roles)| match roles.split_last().filter(|_| role_configs.len() > 1) {
                None => format!("The agent is {line}"),
                Some((only, [])) => format!("The {only} is {line}"),
                Some((last, others)) => format!("The {} and {last} are {line}", others.join(", ")),
            })
            .collect();
        lines.extend(setup.app_model.iter().map(|model| {
            format!(
                "The app may call {model}, {}. That counts in the run's cost.",
                payment_terms(model.abilities.payer)
            )
        }));
        let budget = match (self.cap(), setup.budget.cap) {
            (Some(cap), _) => format!("a budget of {cap}"),
            (None, Some(_)) => "no budget for notional dollars".to_owned(),
            (None, None) => "no budget".to_owned(),
        };
        lines.push(format!("Mode {}, with {budget}, in {}.", setup.mode, setup.project.dir().display()));
        let attempts = setup.limits.attempts;
        lines.extend(
            (attempts > 1)
                .then(|| format!("Each round is built {attempts} ways, for as many times the cost.")),
        );
        lines.extend(setup.inputs.preamble());
        lines.extend(setup.unmerged.iter().map(|branch| {
            format!("An earlier run's result, {branch}, is not merged, so this run does not see it. Merge it first, or build on it with `sprintdeck continue`.")
        }));
        if !setup.sandbox_gaps.is_empty() {
            lines.push(format!(
                "Here the sandbox does not keep agents from: {}.",
                setup.sandbox_gaps.join("; ")
            ));
        }
        let notes = [
            (!setup.sandbox, "There is no sandbox: agents run with all of your own rights."),
            (setup.demo, "This is a demo. The model's replies are scripted; everything else is real."),
        ];
        lines.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()));
        lines
    }

    /// How the generator says to start the result.
    pub fn run_command(&self) -> Option<String> {
        let built = self.lineage(self.step(self.request().delivered?)?).find_map(Step::built)?;
        built.report.run.as_deref().map(super::text::one_line)
    }

    /// Where the result is, and how to use it.
    pub fn result_advice(&self) -> Vec<String> {
        let (delivery, dir) =
            (&self.request().delivery, self.setup.project.dir().to_string_lossy().into_owned());
        let dir = shlex::try_quote(&dir).map_or(dir.clone(), Into::into);
        let mut lines = Vec::new();
        match delivery {
            Some(delivery) if delivery.checked_out => {
                lines.push(format!("The result is in {dir}."));
                lines.push(match self.run_command() {
                    Some(command) => format!("The generator says to run it there with: {command}"),
                    None => format!("Look at it with: cd {dir} && git log --stat"),
                });
            }
            Some(delivery) => {
                lines.push(format!("The result is on the branch {} in {dir}.", delivery.branch));
                let stash =
                    self.setup.inputs.working_tree.as_ref().map(|_| format!("git -C {dir} stash -u && "));
                lines.push(format!(
                    "Merge it with: {}git -C {dir} merge {}",
                    stash.unwrap_or_default(),
                    delivery.branch
                ));
            }
            None => lines.push("Nothing has been delivered.".to_owned()),
        }
        lines.extend(delivery.as_ref().and_then(|delivery| delivery.note.clone()));
        lines
    }

    /// Why the run ended or paused, what its gate shows, or what it is working on.
    pub fn situation(&self) -> String {
        let at_gate = || {
            let gate = self.front_gate()?;
            let cap = self.cap();
            let estimate = (gate.kind == GateKind::Plan).then(|| self.estimate()).flatten();
            let estimate =
                estimate.map(|estimate| format!(" Expect {}.", estimate.line(cap))).unwrap_or_default();
            Some(self.handoff_line(self.step(gate.step)?)? + &estimate)
        };
        let ending = self.request().ending.as_ref().map(|ending| &ending.detail);
        let (lane, pause) = (self.front_lane(), self.front_lane().pause.as_ref().or(self.pause()));
        let pause = pause.filter(|pause| pause.cause != PauseCause::Gate || self.front_gate().is_none());
        let detail = ending.or(pause.map(|pause| &pause.detail)).map(String::as_str).or(lane.failure());
        detail.map(str::to_owned).or_else(at_gate).unwrap_or_else(|| match self.head() {
            Some(step) if step.attempts > 1 && step.is_open() => {
                format!("Working: {}, in {} attempts.", step.label(), step.attempts)
            }
            Some(_) if self.side_lanes().any(|side| side.owner == lane.id) => {
                "Comparing the best rounds.".to_owned()
            }
            Some(step) if self.waits_for_base(lane) => {
                format!("Sprint {} waits for the one that it builds on.", step.sprint_number)
            }
            Some(step) => format!("Working: {}.", step.label()),
            None if self.request().after.is_some() => "Starting on the follow-up.".to_owned(),
            None => "Making the private clone.".to_owned(),
        })
    }

    /// What a finished step handed over, in a line.
    pub fn handoff_line(&self, step: &Step) -> Option<String> {
        let heading = match step.output.as_ref()? {
            Output::Sync(_) => "Your commits:".to_owned(),
            Output::Reply(_) => "Answer:".to_owned(),
            Output::Plan(_) => "Plan:".to_owned(),
            Output::Contract(_) | Output::Review(_) => "Contract:".to_owned(),
            Output::Build(_) => format!("Build at {}:", words::short(&step.commit)),
            Output::Merge(_) => format!("Merge at {}:", words::short(&step.commit)),
            Output::Check(_) => "Check:".to_owned(),
            Output::Replay(_) => "Saved checks:".to_owned(),
            Output::Grading(_) => "Verdict:".to_owned(),
            Output::Choice(_) => "Comparison:".to_owned(),
        };
        let heading = step
            .attempt()
            .into_iter()
            .fold(heading, |heading, number| format!("Attempt {number}. {heading}"));
        let notes = match step.checked() {
            Some(checked) => checked.notes.clone(),
            None => step.grading().map(|_| self.check_notes(step)).unwrap_or_default(),
        };
        Some([vec![heading, self.handoff_result(step)?], notes].concat().join(" "))
    }

    /// The same, for a list that names the step and its commit beside it.
    pub fn handoff_result(&self, step: &Step) -> Option<String> {
        let items = || Some(words::count(step.contract()?.items.len(), "item"));
        Some(match step.output.as_ref()? {
            Output::Plan(_) => {
                let plan = &step.planned()?.plan;
                let features = words::count(plan.features.len(), "feature");
                match self.setup.switches.plans_sprints() {
                    true => format!(
                        "{}, {features} in {}.",
                        plan.title,
                        words::count(plan.sprints.len(), "sprint")
                    ),
                    false => format!("{}, {features}.", plan.title),
                }
            }
            Output::Sync(synced) => synced.to_string(),
            Output::Reply(text) => words::clip(&super::text::one_line(text), 160),
            Output::Contract(_) => format!("draft {} has {}.", step.task.round, items()?),
            Output::Review(review) if review.agree => {
                let amended = match review.amendments.len() {
                    0 => String::new(),
                    count => format!(", {count} of them amended by the evaluator"),
                };
                format!("agreed at draft {}, with {}{amended}.", step.task.round, items()?)
            }
            Output::Review(review) => {
                let objections = words::count(review.objections.len(), "open objection");
                format!("draft {} is not agreed; {objections}.", step.task.round)
            }
            Output::Build(built) => {
                let summary =
                    words::clip(built.report.summary.trim().lines().next().unwrap_or_default(), 160);
                let approach =
                    built.report.approach.map(|approach| format!("({approach}) ")).unwrap_or_default();
                let attempt = built.attempt.and_then(|id| self.step(id)?.attempt());
                let attempt = attempt
                    .map(|number| format!("(attempt {number} of {}) ", step.attempts))
                    .unwrap_or_default();
                format!(
                    "{attempt}{approach}{}{summary}",
                    if built.changed { "" } else { "no file changed. " }
                )
            }
            Output::Choice(choice) => {
                let name = |side: &Step| {
                    side.attempt().map_or(format!("round {}", side.task.round), |n| format!("attempt {n}"))
                };
                let [a, b] = self.compared_in(step)?;
                let (letter, ranked) = if choice.winner == a.id { ("A", [a, b]) } else { ("B", [b, a]) };
                let [better, worse] = ranked.map(name);
                format!("{better} ({letter}) is better than {worse}. {}", words::clip(&choice.reason, 200))
            }
            Output::Merge(merged) if merged.conflicts.is_empty() => {
                "no conflict with the main line.".to_owned()
            }
            Output::Merge(merged) => {
                format!("conflicts go to the generator: {}.", words::some_of(&merged.conflicts))
            }
            Output::Check(checked) if !checked.reasons.is_empty() => {
                format!("sent back. {}", checked.reasons.join(" "))
            }
            Output::Check(checked) if checked.passed => "passed.".to_owned(),
            Output::Check(checked) if checked.blamed => "a new failure.".to_owned(),
            Output::Check(checked) if step.is_baseline() => {
                let last = checked.log.trim().lines().next_back().unwrap_or_default();
                format!("it already fails. {}", words::clip(last, 160))
            }
            Output::Check(_) => "fails as it did before the run.".to_owned(),
            Output::Replay(replayed) => {
                let (all, failed) =
                    (replayed.results.len(), replayed.results.iter().filter(|result| !result.passed).count());
                let names: Vec<_> = replayed.sent_back.iter().map(|id| &**id).collect();
                match failed {
                    _ if replayed.app_error.is_some() && !names.is_empty() => {
                        "the app does not start, so the build goes back.".to_owned()
                    }
                    0 if names.is_empty() => format!("{all} of {all} pass."),
                    _ if names.is_empty() => {
                        format!("{} of {all} pass, and the rest do not hold up the build.", all - failed)
                    }
                    _ => format!(
                        "{}, so the build goes back: {}.",
                        words::count(names.len(), "failure"),
                        words::clip(&names.join(", "), 160)
                    ),
                }
            }
            Output::Grading(grading) => {
                let retired: Vec<_> =
                    grading.disputed.iter().filter(|check| check.retired).map(|check| &*check.file).collect();
                let retired = (!retired.is_empty())
                    .then(|| format!(" Retired as outdated: {}.", words::clip(&retired.join(", "), 160)));
                self.verdict(step)?.headline() + &retired.unwrap_or_default()
            }
        })
    }
}
