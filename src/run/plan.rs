//! The plan, and the sprints that a run builds from it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    Contract, Feature, Item, Planning, SprintId, Switches, all_valid, distinct, filled, require,
    words::some_of,
};

/// The planner's two files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub spec: String,
    pub plan: Plan,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    pub features: Vec<Feature>,
    pub sprints: Vec<Sprint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sprint {
    /// Empty until `Plan::identify_sprints`, where the planner or the operator wrote none.
    #[serde(default, deserialize_with = "SprintId::from_text_or_number")]
    pub id: SprintId,
    pub title: String,
    pub features: Arc<[String]>,
    /// What it builds on. Without this, the sprint before it.
    #[serde(default, deserialize_with = "SprintId::list", skip_serializing_if = "Option::is_none")]
    pub after: Option<Vec<SprintId>>,
}

fn builds_on<'a>(all: &'a [Sprint], sprint: &'a Sprint) -> impl Iterator<Item = &'a SprintId> {
    let before =
        all.iter().take_while(|other| other.id != sprint.id).last().filter(|_| sprint.after.is_none());
    sprint.after.iter().flatten().chain(before.map(|before| &before.id))
}

impl From<&Feature> for Item {
    fn from(feature: &Feature) -> Self {
        Self { id: (*feature.id).into(), behaviour: feature.title.clone(), check: feature.steps.join("; ") }
    }
}

impl Plan {
    /// With `in_sprints`, a feature that no sprint holds is an error, since it would never be built.
    pub fn validate(&self, in_sprints: bool) -> Result<(), String> {
        let ids: HashSet<_> = self.features.iter().map(|feature| &feature.id).collect();
        let mut results = vec![
            filled("title", &self.title),
            require(!ids.is_empty(), || "features is empty".to_owned()),
            distinct("features", self.features.iter().map(|feature| &*feature.id)),
            distinct("sprints", self.sprints.iter().map(|sprint| &*sprint.id).filter(|id| !id.is_empty())),
        ];
        for feature in &self.features {
            results.push(filled(&format!("the title of feature {}", feature.id), &feature.title));
        }
        for (number, sprint) in (1..).zip(&self.sprints) {
            results.push(filled(&format!("the title of sprint {number}"), &sprint.title));
            results.push(require(!sprint.features.is_empty(), || format!("sprint {number} has no features")));
            let unknown = sprint.features.iter().filter(|id| !ids.contains(id));
            results.extend(
                unknown.map(|id| Err(format!("sprint {number} names {id:?}, which is not in features"))),
            );
        }
        let scheduled: HashSet<_> = self.sprints.iter().flat_map(|sprint| sprint.features.iter()).collect();
        let left_out = self.features.iter().filter(|feature| in_sprints && !scheduled.contains(&feature.id));
        results.extend(left_out.map(|feature| Err(format!("feature {:?} is in no sprint", feature.id))));
        all_valid(results)
    }

    /// Every sprint must be able to start. They must have their ids by now.
    pub fn validate_order(&self) -> Result<(), String> {
        let ids: Vec<_> = self.sprints.iter().map(|sprint| &*sprint.id).collect();
        let unknown = self.sprints.iter().flat_map(|sprint| {
            let unknown = sprint.after.iter().flatten().filter(|id| !ids.contains(&&***id));
            unknown.map(|id| {
                Err(format!(
                    "sprint {} is after {:?}, but the sprints are {}",
                    sprint.id,
                    &**id,
                    some_of(&ids)
                ))
            })
        });
        all_valid(unknown)?;
        let (mut started, mut waiting) = (HashSet::new(), Vec::from_iter(&self.sprints));
        while let Some(ready) =
            waiting.iter().position(|sprint| builds_on(&self.sprints, sprint).all(|id| started.contains(id)))
        {
            started.insert(&waiting.remove(ready).id);
        }
        require(waiting.is_empty(), || {
            let ids = some_of(waiting.iter().map(|sprint| &*sprint.id));
            format!(
                "these sprints wait for each other in a circle: {ids}. One with no `after` waits for the one before it"
            )
        })
    }

    /// Gives its sprints ids that none of `earlier` has. Those are done, so it need not say that it builds on them.
    pub fn follow_sprints(&mut self, earlier: &[Sprint]) {
        let own: HashSet<_> = self.sprints.iter().map(|sprint| sprint.id.clone()).collect();
        let is_earlier = |id: &SprintId| earlier.iter().any(|sprint| sprint.id == *id);
        let free = (1..).map(SprintId::numbered).filter(|id| !is_earlier(id) && !own.contains(id));
        let taken = self.sprints.iter().map(|sprint| sprint.id.clone()).filter(is_earlier);
        let renamed: HashMap<_, _> = taken.zip(free).collect();
        for Sprint { id, after, .. } in &mut self.sprints {
            if let Some(after) = after {
                after.retain(|base| !is_earlier(base) || (base != id && own.contains(base)));
            }
            for id in after.iter_mut().flatten().chain([id]) {
                *id = renamed.get(id).unwrap_or(id).clone();
            }
        }
    }

    /// Puts the `passing` features of the checklist `before` ahead of its own, which get ids that that list lacks.
    pub fn follow_checklist(&mut self, before: &Self, passing: &HashSet<String>) {
        self.features.retain(|new| !(before.features.contains(new) && passing.contains(&new.id)));
        let mut used: HashSet<_> = before.features.iter().map(|feature| feature.id.clone()).collect();
        for feature in &mut self.features {
            while !used.insert(feature.id.clone()) {
                feature.id.push('+');
            }
        }
        let kept = before.features.iter().filter(|feature| passing.contains(&feature.id));
        self.features.splice(..0, kept.cloned());
        let features = self.features.iter().map(|feature| feature.id.clone()).collect();
        self.sprints =
            vec![Sprint { id: SprintId::numbered(1), title: self.title.clone(), features, after: None }];
    }

    /// Gives each sprint that has no id that of the sprint in `before` that it plainly is, or else a new one.
    pub fn identify_sprints(&mut self, before: &[Sprint]) {
        type Comparison = fn(&Sprint, &Sprint) -> bool;
        const BEST_FIRST: [Comparison; 4] = [
            |a, b| a.features == b.features && a.title == b.title,
            |a, b| a.features == b.features,
            |a, b| a.title == b.title,
            |a, b| a.features.iter().any(|feature| b.features.contains(feature)),
        ];
        let mut taken: HashSet<_> = self.sprints.iter().map(|sprint| sprint.id.clone()).collect();
        for is_alike in BEST_FIRST {
            for sprint in self.sprints.iter_mut().filter(|sprint| sprint.id.is_empty()) {
                if let Some(old) = before.iter().find(|old| !taken.contains(&old.id) && is_alike(old, sprint))
                {
                    sprint.id = old.id.clone();
                    taken.insert(old.id.clone());
                }
            }
        }
        taken.extend(before.iter().map(|old| old.id.clone()));
        let free = (1..).map(SprintId::numbered).filter(|id| !taken.contains(id));
        for (sprint, id) in self.sprints.iter_mut().filter(|sprint| sprint.id.is_empty()).zip(free) {
            sprint.id = id;
        }
    }
}

/// What the work is held to at one point in a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub planned: Option<Arc<Planned>>,
    /// What is built in one go, in order. Every mode has these, so no later rule asks how they came about.
    pub sprints: Arc<[Sprint]>,
    /// How many of those, at the start, earlier requests built. `planned` has only the rest.
    pub earlier: usize,
    /// That of the current sprint.
    pub contract: Option<Arc<Contract>>,
    /// The features that the sprint had when its contract was last written.
    contract_features: Arc<[String]>,
}

impl Terms {
    pub fn new(planned: Option<Arc<Planned>>, switches: &Switches) -> Self {
        Self::after(&[], planned, switches)
    }

    /// Another plan for the same request.
    pub fn with_plan(&self, planned: Option<Arc<Planned>>, switches: &Switches) -> Self {
        Self::after(self.earlier_sprints(), planned, switches)
    }

    pub fn earlier_sprints(&self) -> &[Sprint] {
        &self.sprints[..self.earlier]
    }

    /// The terms of a follow-up to these, which has the sprints `built` behind it and is not yet planned.
    pub(super) fn for_follow_up(&self, built: &HashSet<&SprintId>, switches: &Switches) -> Self {
        let earlier = self.sprints.iter().filter(|sprint| built.contains(&sprint.id));
        let earlier: Vec<_> = earlier.map(|sprint| Sprint { after: None, ..sprint.clone() }).collect();
        match switches.planner {
            // Its list continues in the project, so the next plan adds to it.
            Planning::Checklist => self.without_contract(),
            Planning::Spec => {
                Self { earlier: earlier.len(), sprints: earlier.into(), ..self.without_contract() }
            }
            Planning::Off => Self::after(&earlier, None, switches),
        }
    }

    fn after(earlier: &[Sprint], planned: Option<Arc<Planned>>, switches: &Switches) -> Self {
        let features = planned.iter().flat_map(|planned| &planned.plan.features);
        let own: Vec<_> = match (&planned, switches.planner) {
            (Some(_), Planning::Checklist) => features
                .map(|feature| Sprint {
                    id: (*feature.id).into(),
                    title: feature.title.clone(),
                    features: [feature.id.clone()].into(),
                    after: None,
                })
                .collect(),
            (Some(planned), _) if switches.sprints => planned.plan.sprints.clone(),
            _ => Vec::from([Sprint {
                id: SprintId::numbered(earlier.len() + 1),
                title: if earlier.is_empty() { "The whole build" } else { "The follow-up" }.to_owned(),
                features: features.map(|feature| feature.id.clone()).collect(),
                after: None,
            }]),
        };
        let sprints = earlier.iter().cloned().chain(own).collect();
        Self { planned, sprints, earlier: earlier.len(), contract: None, contract_features: Arc::default() }
    }

    pub fn set_plan(&mut self, planned: Arc<Planned>, switches: &Switches) {
        self.follow(&self.with_plan(Some(planned), switches));
    }

    /// Takes the plan of `other`, and keeps its own contract.
    pub fn follow(&mut self, other: &Self) {
        (self.planned, self.sprints, self.earlier) =
            (other.planned.clone(), other.sprints.clone(), other.earlier);
    }

    pub fn without_contract(&self) -> Self {
        Self { contract: None, contract_features: Arc::default(), ..self.clone() }
    }

    pub fn builds_on<'a>(&'a self, sprint: &'a Sprint) -> impl Iterator<Item = &'a SprintId> {
        builds_on(&self.sprints, sprint)
    }

    /// For each sprint, the greatest sum of `weight` along a chain that begins with it.
    pub fn chain_lengths(&self, weight: impl Fn(&SprintId) -> u64) -> HashMap<&SprintId, u64> {
        let mut lengths: HashMap<_, _> =
            self.sprints.iter().map(|sprint| (&sprint.id, weight(&sprint.id))).collect();
        let mut changed = true;
        // Plans have no circles and mostly list sprints in order, so this takes two passes.
        while std::mem::take(&mut changed) {
            for sprint in self.sprints.iter().rev() {
                for base in self.builds_on(sprint) {
                    let through = weight(base) + lengths[&sprint.id];
                    if let Some(length) = lengths.get_mut(base).filter(|length| **length < through) {
                        (*length, changed) = (through, true);
                    }
                }
            }
        }
        lengths
    }

    pub fn set_contract(&mut self, contract: Arc<Contract>, sprint: Option<&SprintId>) {
        self.contract_features =
            sprint.and_then(|id| self.sprint(id)).map(|it| it.features.clone()).unwrap_or_default();
        self.contract = Some(contract);
    }

    pub fn amend_contract(&mut self, amendments: &[Item]) {
        if let Some(contract) = self.contract.as_mut().filter(|_| !amendments.is_empty()) {
            *contract = Arc::new(contract.amended(amendments));
        }
    }

    /// Whether the sprint has been given a feature since its contract was written, which no item then covers.
    pub fn contract_misses_features(&self, sprint: &SprintId) -> bool {
        let mut features = self.sprint(sprint).into_iter().flat_map(|sprint| sprint.features.iter());
        self.contract.is_some() && features.any(|id| !self.contract_features.contains(id))
    }

    pub fn sprint(&self, id: &SprintId) -> Option<&Sprint> {
        self.sprints.iter().find(|sprint| sprint.id == *id)
    }

    /// A sprint's place in the plan, from 1.
    pub fn number_of(&self, id: &SprintId) -> Option<u32> {
        Some(self.sprints.iter().position(|sprint| sprint.id == *id)? as u32 + 1)
    }

    /// The features of one sprint or, given none, of the whole plan.
    pub fn features(&self, sprint: Option<&SprintId>) -> Vec<&Feature> {
        let all = self.planned.iter().flat_map(|planned| &planned.plan.features);
        let wanted: Option<HashSet<_>> =
            sprint.and_then(|id| self.sprint(id)).map(|sprint| sprint.features.iter().collect());
        all.filter(|feature| wanted.as_ref().is_none_or(|wanted| wanted.contains(&feature.id))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::parse_json;

    fn plan(sprints: &str) -> Plan {
        parse_json(&format!(r#"{{"title": "T", "features": [], "sprints": [{sprints}]}}"#)).unwrap()
    }

    fn ids_after_edit(edited: &str) -> Vec<String> {
        let mut old =
            plan(r#"{"title": "Add", "features": ["a"]}, {"title": "Cut", "features": ["b", "c"]}"#);
        old.identify_sprints(&[]);
        let mut new = plan(edited);
        new.identify_sprints(&old.sprints);
        new.sprints.iter().map(|sprint| sprint.id.to_string()).collect()
    }

    #[test]
    fn a_sprint_written_without_its_id_is_known_by_its_features_or_title() {
        let swapped = r#"{"title": "Cut", "features": ["c"]}, {"title": "Sum", "features": ["a"]}"#;
        assert_eq!(ids_after_edit(swapped), ["S2", "S1"]);
        let split = r#"{"title": "One", "features": ["b"]}, {"title": "Two", "features": ["c"]}"#;
        assert_eq!(ids_after_edit(split), ["S2", "S3"]);
    }

    #[test]
    fn a_new_sprint_never_takes_the_id_of_a_removed_one() {
        assert_eq!(ids_after_edit(r#"{"title": "New", "features": ["d"]}"#), ["S3"]);
    }

    #[test]
    fn a_written_id_stands_and_may_be_a_number() {
        let written =
            r#"{"id": 7, "title": "Add", "features": ["a"]}, {"id": null, "title": "X", "features": ["b"]}"#;
        assert_eq!(ids_after_edit(written), ["7", "S2"]);
    }
}
