//! A contract or a plan as text that is easy to type, and back again.
//!
//! Each text is written on one line. One that comes back unchanged keeps its original line breaks.

use std::collections::{HashMap, HashSet};

use crate::run::{Contract, Feature, Item, Plan, Sprint, text::one_line};

/// The line, from 1, and what is wrong with it.
pub type Fault = (usize, String);

#[derive(Default)]
struct Outline {
    head: String,
    entries: Vec<Entry>,
    sprints: Vec<String>,
    /// The `After:` line of each sprint that has one, by its place.
    after: HashMap<usize, String>,
}

#[derive(Default)]
struct Entry {
    line: usize,
    id: String,
    text: String,
    checks: Vec<String>,
    /// How many `Sprint:` lines came before it.
    sprint: usize,
}

fn write_entry(id: &str, text: &str, checks: &[String]) -> String {
    let checks: String = checks.iter().map(|check| format!("\n  Check: {}", one_line(check))).collect();
    format!("\n- [{}] {}{checks}", one_line(id), one_line(text))
}

pub fn write_contract(contract: &Contract) -> String {
    let item = |item: &Item| {
        format!("\n{}", write_entry(&item.id, &item.behaviour, std::slice::from_ref(&item.check)))
    };
    format!("Goal: {}{}", one_line(&contract.goal), contract.items.iter().map(item).collect::<String>())
}

pub fn write_plan(plan: &Plan, in_sprints: bool) -> String {
    let by_id: HashMap<_, _> = plan.features.iter().map(|feature| (&feature.id, feature)).collect();
    let entry = |feature: &Feature| write_entry(&feature.id, &feature.title, &feature.steps);
    let sprint = |sprint: &Sprint| {
        let entries: String =
            sprint.features.iter().filter_map(|id| by_id.get(id).copied()).map(entry).collect();
        let after = sprint.after.as_ref().map(|ids| {
            format!("\nAfter: {}", ids.iter().map(|id| one_line(id)).collect::<Vec<_>>().join(", "))
        });
        let after = after.unwrap_or_default();
        format!("\n\nSprint: [{}] {}{after}{entries}", one_line(&sprint.id), one_line(&sprint.title))
    };
    let body: String = match in_sprints {
        true => plan.sprints.iter().map(sprint).collect(),
        false => "\n".to_owned() + &plan.features.iter().map(entry).collect::<String>(),
    };
    format!("Title: {}{body}", one_line(&plan.title))
}

fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_once(':')
        .filter(|(word, _)| word.trim().eq_ignore_ascii_case(label))
        .map(|(_, rest)| rest.trim())
}

/// `[id] text`, or the text alone.
fn with_id(line: &str) -> (String, String) {
    let (id, text) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", line));
    (id.trim().to_owned(), text.trim().to_owned())
}

/// A line with no label of its own carries on the one above.
fn read(text: &str, head: &str, in_sprints: bool) -> Result<Outline, Fault> {
    let mut outline = Outline::default();
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
        let sprint = outline.sprints.len();
        let open_entry = outline.entries.last_mut().filter(|entry| entry.sprint == sprint);
        if let Some(text) = labelled(line, head) {
            outline.head = text.to_owned();
        } else if let Some(title) = labelled(line, "Sprint") {
            if !in_sprints {
                return Err((number, "there are no sprints to edit here".to_owned()));
            }
            outline.sprints.push(title.to_owned());
        } else if let Some(ids) = labelled(line, "After").filter(|_| sprint > 0 && open_entry.is_none()) {
            outline.after.insert(sprint - 1, ids.to_owned());
        } else if let Some(check) = labelled(line, "Check") {
            let entry = open_entry
                .ok_or((number, "a check belongs under a line that starts with \"- \"".to_owned()))?;
            entry.checks.push(check.to_owned());
        } else if let Some(rest) = line.strip_prefix("- ").or(line.strip_prefix("* ")).map(str::trim) {
            let (id, text) = with_id(rest);
            outline.entries.push(Entry { line: number, id, text, checks: Vec::new(), sprint });
        } else {
            let above = match open_entry {
                Some(entry) => entry.checks.last_mut().unwrap_or(&mut entry.text),
                None => outline.sprints.last_mut().unwrap_or(&mut outline.head),
            };
            *above = format!("{above} {line}").trim_start().to_owned();
        }
    }
    Ok(outline)
}

/// Gives each entry without an id one that nothing has, or had before the edit.
fn name_entries<'a>(entries: &mut [Entry], letter: char, old: impl Iterator<Item = &'a str>) {
    let taken: HashSet<_> =
        old.map(str::to_owned).chain(entries.iter().map(|entry| entry.id.clone())).collect();
    let free =
        (taken.len().max(1)..).map(|number| format!("{letter}{number}")).filter(|id| !taken.contains(id));
    for (entry, id) in entries.iter_mut().filter(|entry| entry.id.is_empty()).zip(free) {
        entry.id = id;
    }
}

fn kept(new: String, old: Option<&String>) -> String {
    old.filter(|old| one_line(old) == new).cloned().unwrap_or(new)
}

pub fn read_contract(text: &str, old: &Contract) -> Result<Contract, Fault> {
    let mut outline = read(text, "Goal", false)?;
    name_entries(&mut outline.entries, 'C', old.items.iter().map(|item| &*item.id));
    let item = |entry: Entry| {
        if entry.checks.is_empty() {
            return Err((entry.line, "this item needs a \"Check:\" line under it".to_owned()));
        }
        let old = old.items.iter().find(|item| *item.id == entry.id);
        let behaviour = kept(entry.text, old.map(|old| &old.behaviour));
        Ok(Item {
            behaviour,
            check: kept(entry.checks.join("; "), old.map(|old| &old.check)),
            id: entry.id.into(),
        })
    };
    let items = outline.entries.into_iter().map(item).collect::<Result<_, _>>()?;
    Ok(Contract { goal: kept(outline.head, Some(&old.goal)), items })
}

pub fn read_plan(text: &str, old: &Plan, in_sprints: bool) -> Result<Plan, Fault> {
    let mut outline = read(text, "Title", in_sprints)?;
    name_entries(&mut outline.entries, 'F', old.features.iter().map(|feature| &*feature.id));
    let before: HashMap<_, _> = old.features.iter().map(|feature| (&feature.id, feature)).collect();
    let mut sprints: Vec<_> = outline
        .sprints
        .iter()
        .map(|line| with_id(line))
        .enumerate()
        .map(|(place, (id, title))| {
            let ids = |line: &String| {
                line.split(',').map(str::trim).filter(|id| !id.is_empty()).map(Into::into).collect()
            };
            let own = outline.entries.iter().filter(|entry| entry.sprint == place + 1);
            let features = own.map(|entry| entry.id.clone()).collect();
            Sprint { id: id.into(), title, features, after: outline.after.get(&place).map(ids) }
        })
        .collect();
    let (mut features, mut places) = (Vec::<Feature>::new(), HashMap::new());
    for Entry { line, id, text, checks, sprint } in outline.entries {
        if in_sprints && !(1..=sprints.len()).contains(&sprint) {
            return Err((line, "this feature needs a \"Sprint:\" line above it".to_owned()));
        }
        let was = before.get(&id);
        let step = |(index, check)| kept(check, was.and_then(|was| was.steps.get(index)));
        let steps = checks.into_iter().enumerate().map(step).collect();
        let feature = Feature { title: kept(text, was.map(|was| &was.title)), steps, id: id.clone() };
        // Two sprints may share a feature, but two features may not share an id.
        match features.get(*places.entry(id.clone()).or_insert(features.len())) {
            Some(first) if in_sprints && *first == feature => {}
            Some(_) => {
                return Err((line, format!("another feature has the id {id}; leave it out for a new one")));
            }
            None => features.push(feature),
        }
    }
    if !in_sprints {
        sprints = old.sprints.clone();
        for Sprint { features, .. } in &mut sprints {
            *features = features.iter().filter(|id| places.contains_key(*id)).cloned().collect();
        }
        sprints.retain(|sprint| !sprint.features.is_empty());
    }
    Ok(Plan { title: kept(outline.head, Some(&old.title)), features, sprints })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contract() -> Contract {
        let item = |id: &str, behaviour: &str| Item {
            id: id.into(),
            behaviour: behaviour.into(),
            check: "Run it".into(),
        };
        Contract {
            goal: "Add".into(),
            items: [item("C1", "Two\n- lines"), item("C2", "Check: a label")].into(),
        }
    }

    fn plan() -> Plan {
        let feature =
            |id: &str| Feature { id: id.into(), title: format!("Do {id}"), steps: vec!["a\nb".into()] };
        let sprint = |ids: &[&str]| Sprint {
            id: format!("S{}", ids.len()).into(),
            title: "S".into(),
            features: ids.iter().map(|id| (*id).into()).collect(),
            after: Some(Vec::from_iter((ids.len() > 1).then(|| "S1".into()))),
        };
        Plan {
            title: "T".into(),
            features: vec![feature("F1"), feature("F2")],
            sprints: vec![sprint(&["F1"]), sprint(&["F1", "F2"])],
        }
    }

    #[test]
    fn untouched_text_changes_nothing() {
        assert_eq!(read_contract(&write_contract(&contract()), &contract()), Ok(contract()));
        for in_sprints in [true, false] {
            assert_eq!(read_plan(&write_plan(&plan(), in_sprints), &plan(), in_sprints), Ok(plan()));
        }
    }

    #[test]
    fn a_new_item_never_takes_the_id_of_a_struck_one() {
        let edited =
            read_contract("goal: Add\n* Wraps\nover lines\nCHECK: one\ncheck: two", &contract()).unwrap();
        assert_eq!(
            *edited.items,
            [Item { id: "C3".into(), behaviour: "Wraps over lines".into(), check: "one; two".into() }]
        );
    }

    #[test]
    fn faults_name_their_line() {
        assert_eq!(read_contract("Goal: x\n\n- No check", &contract()).unwrap_err().0, 3);
        assert_eq!(read_plan("Title: x\n- Early\nSprint: S", &plan(), true).unwrap_err().0, 2);
        assert_eq!(read_plan("Sprint: S\n- [F1] One\n- [F1] Other", &plan(), true).unwrap_err().0, 3);
    }
}
