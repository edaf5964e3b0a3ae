//! The decisions at a plan and at a contract: what changed since the last draft comes before all that did not.

use super::{About, Decision, Row, Sign};
use crate::run::{Contract, Item, Marked, Planned, Sprint, State, Step, StepKind, Subject, words::count};

impl State {
    pub fn plan_decision(&self, step: &Step) -> Option<Decision> {
        let (terms, planned) = (step.terms(), step.planned()?);
        let handed_over = step.terms_at_handoff().planned.as_deref().filter(|old| *old != planned);
        let before =
            handed_over.or_else(|| self.parent_of(step).filter(|_| step.kind() == StepKind::Plan)?.planned());
        let passages =
            before.into_iter().flat_map(|before| Marked::changed_passages(&before.spec, &planned.spec));
        let mut rows: Vec<_> = passages.map(|text| Row::new(Sign::Changed, "spec", "", text)).collect();

        // A follow-up has sprints of its own, which are no changes to the earlier ones.
        let draft = before.filter(|_| handed_over.is_some() || step.task.round > 1);
        let old = |sprint: &Sprint| {
            draft.map(|draft| (draft, draft.plan.sprints.iter().find(|old| old.id == sprint.id)))
        };
        let mut sprints: Vec<_> = (terms.earlier + 1..)
            .zip(&terms.sprints[terms.earlier..])
            .map(|(number, sprint)| {
                let now = sprint_line(planned, sprint);
                let text = match old(sprint).filter(|_| self.setup.switches.plans_sprints()) {
                    Some((draft, old)) => {
                        Marked::changes(&old.map(|old| sprint_line(draft, old)).unwrap_or_default(), &now)
                    }
                    None => now.into(),
                };
                let after: Vec<_> = sprint
                    .after
                    .iter()
                    .flatten()
                    .filter_map(|id| Some(terms.number_of(id)?.to_string()))
                    .collect();
                let sign = if text.is_changed() { Sign::Changed } else { Sign::Plain };
                let row = Row::new(sign, self.setup.switches.unit(), &number.to_string(), text);
                let row = Row {
                    tags: Vec::from_iter((!after.is_empty()).then(|| format!("after {}", after.join(", ")))),
                    ..row
                };
                terms
                    .features(Some(&sprint.id))
                    .iter()
                    .flat_map(|feature| &feature.steps)
                    .fold(row, Row::detail)
            })
            .collect();
        let dropped =
            draft.into_iter().flat_map(|draft| draft.plan.sprints.iter().map(move |old| (draft, old)));
        let dropped =
            dropped.filter(|(_, old)| planned.plan.sprints.iter().all(|sprint| sprint.id != old.id));
        sprints.extend(dropped.map(|(draft, old)| {
            Row::new(Sign::Changed, "dropped", "", Marked::changes(&sprint_line(draft, old), ""))
        }));
        sprints.sort_by_key(|row| row.sign != Sign::Changed);
        rows.extend(sprints);

        let mut summary = vec![count(planned.plan.features.len(), "feature")];
        summary
            .extend(self.setup.switches.plans_sprints().then(|| count(planned.plan.sprints.len(), "sprint")));
        summary.extend(before.map(|_| changes(&rows)));
        let title = format!("plan for {}", planned.plan.title);
        Some(Decision { title, passed: None, summary, rows, document: Some(planned.spec.clone()) })
    }

    pub fn contract_decision(&self, step: &Step) -> Option<Decision> {
        let contract = step.contract()?;
        // The operator was last shown the draft that they sent back or else none, so all since the first counts.
        let earlier: Vec<_> = self.sprint_lineage(step).skip(1).collect();
        let shown = earlier.iter().find(|other| other.gate().is_some());
        let first = earlier.iter().rfind(|other| other.kind() == StepKind::Propose);
        let handed_over = step.terms_at_handoff().contract.as_deref().filter(|old| *old != contract);
        let before = handed_over.or_else(|| shown.or(first).filter(|_| step.is_negotiation())?.contract());

        let objections =
            step.review().filter(|review| !review.agree).into_iter().flat_map(|review| &review.objections);
        let mut rows: Vec<_> = objections
            .map(|it| Row::new(Sign::Fails, "objection", it.item.as_deref().unwrap_or_default(), &it.text))
            .collect();
        let goal = Marked::changes(&before.unwrap_or(contract).goal, &contract.goal);
        rows.extend(goal.is_changed().then(|| Row::new(Sign::Changed, "goal", "", goal.clone())));
        let mut changed = before.map(|before| contract.changes_since(before)).unwrap_or_default();
        // What could weaken the contract comes first.
        changed.sort_by_key(|(change, _)| {
            ["struck", "changed", "added"].iter().position(|known| known == change)
        });
        rows.extend(
            before
                .into_iter()
                .flat_map(|before| changed.iter().map(|(change, item)| changed_item(change, item, before))),
        );
        let summary = [Some(count(contract.items.len(), "item")), before.map(|_| changes(&rows))];
        rows.extend((!goal.is_changed()).then(|| Row::new(Sign::Plain, "goal", "", goal)));
        let same = contract.items.iter().filter(|item| changed.iter().all(|(_, other)| other.id != item.id));
        rows.extend(same.map(|item| whole_item(Sign::Plain, "item", item)));

        let title = format!(
            "contract for {}, draft {}",
            self.subject_of(step),
            self.sprint_lineage(step).find(|it| it.is_negotiation())?.task.round
        );
        Some(Decision {
            title,
            passed: None,
            summary: summary.into_iter().flatten().collect(),
            rows,
            document: None,
        })
    }
}

fn sprint_line(planned: &Planned, sprint: &Sprint) -> String {
    let features = planned.plan.features.iter().filter(|feature| sprint.features.contains(&feature.id));
    let titles: Vec<_> =
        features.map(|feature| &*feature.title).filter(|title| *title != sprint.title).collect();
    if titles.is_empty() { sprint.title.clone() } else { format!("{}: {}", sprint.title, titles.join("; ")) }
}

fn changes(rows: &[Row]) -> String {
    match rows.iter().filter(|row| matches!(row.sign, Sign::Changed | Sign::Added)).count() {
        0 => "no change".to_owned(),
        changes => count(changes, "change"),
    }
}

fn changed_item(change: &'static str, item: &Item, before: &Contract) -> Row {
    let Some(old) = before.items.iter().find(|old| old.id == item.id) else {
        return whole_item(Sign::Added, change, item);
    };
    let compare = |field: fn(&Item) -> &str| {
        Marked::changes(field(old), if change == "struck" { "" } else { field(item) })
    };
    let row = Row::new(Sign::Changed, change, &item.id, compare(|item| &item.behaviour));
    about(item, row.detail(compare(|item| &item.check).led("Check: ")))
}

fn whole_item(sign: Sign, kind: &'static str, item: &Item) -> Row {
    about(item, Row::new(sign, kind, &item.id, &item.behaviour).detail(format!("Check: {}", item.check)))
}

fn about(item: &Item, row: Row) -> Row {
    Row { about: Some(About::Subject(Subject::Item(item.id.clone()))), ..row }
}
