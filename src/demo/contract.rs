//! Both sides of the negotiation.

use super::{
    grade::probes,
    plan::{BAD_DATES, EASY_PHASES, FIRST_DRAFT, Promise, TRUE_PHASES},
    replies::{Conversation, Played, Reply},
};
use crate::run::{Contract, Feature, Item, Objection, Plan, Review, TaskView, words::count};

pub(super) fn propose(conversation: &mut Conversation, task: TaskView) -> Played<Reply> {
    let (reply, contract) =
        if task.round > 1 { redraft(conversation)? } else { first_draft(conversation, task)? };
    let items = count(contract.items.len(), "item");
    conversation.play(reply.hand_over("contract.json", contract))?;
    Ok(Reply::say(format!("Draft {} has {items}. Over to the evaluator.", task.round)))
}

fn first_draft(conversation: &mut Conversation, task: TaskView) -> Played<(Reply, Contract)> {
    let plan: Plan = conversation.input("plan.json")?;
    let sprint = plan.sprints.get(task.sprint.saturating_sub(1) as usize);
    let features = plan
        .features
        .iter()
        .filter(|feature| sprint.is_none_or(|sprint| sprint.features.contains(&feature.id)));
    let titles: Vec<_> = features.clone().map(|feature| format!("- {}", feature.title)).collect();
    let goal = sprint.map_or(&plan.title, |sprint| &sprint.title).clone();
    let reply = Reply::say(format!("For **{goal}** I propose to build:\n{}", titles.join("\n"))).thinking(
        "Each item should be something that the evaluator can run and see, not a promise about the code.",
    );
    Ok((reply, Contract { goal, items: features.flat_map(items_of).collect() }))
}

fn items_of(feature: &Feature) -> Vec<Item> {
    let known = FIRST_DRAFT.iter().filter(|promise| promise.feature == feature.id);
    let mut items: Vec<_> = known.map(Promise::item).collect();
    if items.is_empty() {
        let check =
            if feature.steps.is_empty() { "Try it by hand".to_owned() } else { feature.steps.join("; ") };
        items.push(Item { id: format!("C-{}", feature.id).into(), check, ..feature.into() });
    }
    items
}

/// Starts from the contract as it stands, so the operator's edits stay.
fn redraft(conversation: &mut Conversation) -> Played<(Reply, Contract)> {
    let mut contract: Contract = conversation.input("contract.json")?;
    let mut items = contract.items.to_vec();
    let Some(easy) = items.iter_mut().find(|item| **item == EASY_PHASES.item()) else {
        return Ok((Reply::say("I propose the contract as it stands."), contract));
    };
    *easy = TRUE_PHASES.item();
    if items.iter().all(|item| *item.id != *BAD_DATES.id) {
        items.push(BAD_DATES.item());
    }
    contract.items = items.into();
    let reply = Reply::say(
        "Both objections are fair.\n\
         - **C1** now answers to real eclipses, on dates that I will not know.\n\
         - **C4** is new: a date that does not exist must be refused.",
    )
    .thinking("An eclipse pins the phase to the day, and nobody can argue with it. That is a better test than mine.");
    Ok((reply, contract))
}

pub(super) fn review(conversation: &mut Conversation, task: TaskView) -> Played<Reply> {
    let contract: Contract = conversation.input("contract.json")?;
    if contract.items.contains(&EASY_PHASES.item()) {
        return object(conversation);
    }
    let beyond: Vec<_> =
        contract.items.iter().filter(|item| probes(item).is_empty()).map(|item| &*item.id).collect();
    let words = match (beyond.as_slice(), task.round) {
        ([], 1) => {
            "Every item names a command and what it must print. A stub would pass none of them.".to_owned()
        }
        ([], _) => {
            "Now a wrong program cannot pass: the sky is the judge, and bad dates are covered.".to_owned()
        }
        (ids, _) => format!(
            "As a script I cannot judge {}, and will report it as not holding. I can run any check worded as: \
             \\`COMMAND\\` prints \\`TEXT\\`.",
            ids.join(", ")
        ),
    };
    conversation
        .play(Reply::say(words).hand_over("review.json", Review { agree: true, ..Review::default() }))?;
    Ok(Reply::say("**Agreed.**"))
}

fn object(conversation: &mut Conversation) -> Played<Reply> {
    let objection =
        |item: Option<&str>, text: &str| Objection { item: item.map(Into::into), text: text.into() };
    let objections = vec![
        objection(
            Some(EASY_PHASES.id),
            "One date that you chose proves nothing. Let me test eclipses of my own choice.",
        ),
        objection(None, "Nothing covers bad input, such as 29 February 2023."),
    ];
    let reply = Reply::say(
        "I cannot agree to this yet.\n\
         1. **C1** checks one date, which the generator chose. A program that always says *Full moon* would pass.\n\
         2. Nothing says what happens on a date that does not exist.",
    )
    .thinking("What is the worst program that would still meet this contract? A very bad one.");
    conversation
        .play(reply.hand_over("review.json", Review { agree: false, objections, ..Review::default() }))?;
    Ok(Reply::say("Sent back with **2 objections**."))
}
