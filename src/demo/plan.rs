//! The planner's part, and what each planned feature promises.

use super::replies::{Conversation, Played, Reply, out};
use crate::run::{Feature, Item, Plan, Sprint};

/// A contract item, and the feature that it belongs to.
pub(super) struct Promise {
    pub feature: &'static str,
    pub id: &'static str,
    pub behaviour: &'static str,
    pub check: &'static str,
}

pub(super) const EASY_PHASES: Promise = Promise {
    feature: "F1",
    id: "C1",
    behaviour: "It names the phase of a date",
    check: "`./moon 2024-01-25` prints `Full moon`",
};
pub(super) const TRUE_PHASES: Promise = Promise {
    feature: "F1",
    id: "C1",
    behaviour: "Its phases agree with the real sky",
    check: "Solar eclipses give a new moon and lunar ones a full moon, on dates that the evaluator picks",
};
pub(super) const BAD_DATES: Promise = Promise {
    feature: "F1",
    id: "C4",
    behaviour: "A bad date gets a clear message",
    check: "`./moon 2023-02-29` prints `no such day`; `./moon tuesday` prints `is not a date`",
};

/// What the generator first proposes.
pub(super) const FIRST_DRAFT: [Promise; 7] = [
    EASY_PHASES,
    Promise {
        feature: "F1",
        id: "C2",
        behaviour: "With no date it shows tonight",
        check: "`./moon` prints `% lit`",
    },
    Promise {
        feature: "F2",
        id: "C3",
        behaviour: "A waxing moon is lit from the right",
        check: "`./moon 2024-01-18` prints `···▒`",
    },
    Promise {
        feature: "F3",
        id: "C5",
        behaviour: "A month lists its quarters",
        check: "`./moon 2026-08` prints `New moon on day 12`",
    },
    Promise {
        feature: "F3",
        id: "C6",
        behaviour: "A leap February has 29 days",
        check: "`./moon 2024-02` prints `29 `",
    },
    Promise {
        feature: "F4",
        id: "C7",
        behaviour: "It counts the days to the full moon",
        check: "`./moon 2024-01-18` prints `Full in 7 days`",
    },
    Promise {
        feature: "F5",
        id: "C8",
        behaviour: "It fits the moon into one line",
        check: "`./tonight 2024-01-25` prints `Full moon, 100% lit`",
    },
];

const FEATURES: [(&str, &str); 5] = [
    ("F1", "The phase of any date"),
    ("F2", "A picture of the disc"),
    ("F3", "A month at a glance"),
    ("F4", "The next full moon"),
    ("F5", "One line for a status bar"),
];
pub(super) const LOOKING_AHEAD: &[&str] = &["F3", "F4"];
pub(super) const ONE_LINE: &[&str] = &["F5"];

impl Promise {
    pub fn item(&self) -> Item {
        Item { id: self.id.into(), behaviour: self.behaviour.to_owned(), check: self.check.to_owned() }
    }
}

/// Whether `item` belongs to one of these features, wherever the operator has moved it.
pub(super) fn is_about(item: &Item, features: &[&str]) -> bool {
    let mut promises = FIRST_DRAFT.iter().filter(|promise| features.contains(&promise.feature));
    promises.any(|promise| item.behaviour == promise.behaviour || item.check.contains(promise.check))
}

pub(super) fn write(conversation: &mut Conversation) -> Played<Reply> {
    let feature = |(id, title): (&str, &str)| {
        let checks = FIRST_DRAFT.iter().filter(|promise| promise.feature == id);
        Feature {
            id: id.into(),
            title: title.into(),
            steps: checks.map(|promise| promise.check.into()).collect(),
        }
    };
    let sprint = |title: &str, ids: &[&str], after: &[&str]| Sprint {
        id: Default::default(),
        title: title.into(),
        features: ids.iter().map(|id| (*id).to_owned()).collect(),
        after: Some(after.iter().map(|id| (*id).into()).collect()),
    };
    let plan = Plan {
        title: "Moon".to_owned(),
        features: FEATURES.map(feature).into(),
        sprints: vec![
            sprint("One night", &["F1", "F2"], &[]),
            sprint("Looking ahead", LOOKING_AHEAD, &["S1"]),
            sprint("At a glance", ONE_LINE, &["S1"]),
        ],
    };
    let outline = Reply::say(
        "## Moon\n\
         A pocket almanac: give it a date, and it shows the moon as it looked that night.\n\n\
         | Sprint | What you get |\n|---|---|\n\
         | 1 | The phase of any date, and a picture of the disc |\n\
         | 2 | A calendar of moons, and the days to the next full one |\n\
         | 3 | One line for a status bar, built beside sprint 2 |\n\n\
         It should run anywhere, so it uses only `sh` and `awk`.",
    )
    .thinking(
        "Who opens a moon almanac? Someone about to go out at night, or planning a trip. The first \
         wants one picture, now. The second wants a month. A status bar needs neither, so that can be built at the same time.",
    );
    conversation
        .play(outline.write(&out("spec.md"), include_str!("files/spec.md")).hand_over("plan.json", plan))?;
    Ok(Reply::say("The spec and the plan are ready: **5 features in 3 sprints**."))
}
