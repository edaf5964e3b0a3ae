//! An operator who sends random commands, some of them late or senseless.

use fastrand::Rng;

use super::agents::{CRITERION, contract_for, feature, score, text};
use crate::run::*;

pub const POLICIES: &[GatePolicy] =
    &[GatePolicy::Always, GatePolicy::Always, GatePolicy::Failures, GatePolicy::Never, GatePolicy::After(60)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Approve,
    Reprompt,
    Regrade,
    Override,
    EditPlan,
    EditContract,
    Steer,
    Pause,
    Resume,
    AcceptFailures,
    Stop,
    SetLimits,
    SetGates,
    Rewind,
    Pick,
    Audit,
    Continue,
    Sync,
    Shell,
    HandEdit,
    Cast,
    Skip,
    Ask,
}

use Action::*;

impl Action {
    /// The commoner ones stand here more than once.
    pub const WEIGHTED: &[Self] = &[
        Approve,
        Approve,
        Approve,
        Approve,
        Approve,
        Approve,
        Reprompt,
        Regrade,
        Override,
        Override,
        EditPlan,
        EditPlan,
        EditPlan,
        EditContract,
        Steer,
        Pause,
        Resume,
        Resume,
        Resume,
        AcceptFailures,
        AcceptFailures,
        Stop,
        SetLimits,
        SetGates,
        Rewind,
        Rewind,
        Rewind,
        Pick,
        Audit,
        Audit,
        Continue,
        Continue,
        Sync,
        Sync,
        Shell,
        Action::HandEdit,
        Action::HandEdit,
        Cast,
        Skip,
        Skip,
        Ask,
    ];

    pub fn command(self, state: &State, dice: &mut Rng) -> Option<Command> {
        let any_gate = GateId(dice.u32(..=state.next_gate_id().0));
        let open: Vec<_> = state.open_gates().collect();
        let gate = dice.choice(open).filter(|_| dice.u8(..8) > 0).map_or(any_gate, |gate| gate.id);
        let step = StepId(dice.u32(1..=state.steps.len() as u32 + 1));
        Some(match self {
            Approve => Command::Answer { gate, answer: Answer::Approve },
            Reprompt => Command::Answer { gate, answer: Answer::Reprompt(text()) },
            Regrade => Command::Answer { gate, answer: Answer::Regrade },
            Override => {
                let change = match dice.u8(..4) {
                    0 => Change::Score { criterion: CRITERION.to_owned(), score: score(dice.u8(5..10)) },
                    1 => Change::Finding { id: "N1".into(), dismissed: dice.bool() },
                    _ => Change::Verdict { passed: dice.bool() },
                };
                Command::Override {
                    gate,
                    ruling: Ruling { changes: vec![change], reason: text(), no_lesson: dice.bool() },
                }
            }
            EditPlan => Command::EditPlan { gate, planned: edited(state, dice)? },
            EditContract => {
                Command::EditContract { gate, contract: contract_for(state.step(state.gate(gate)?.step)?) }
            }
            Steer => {
                let usual = state.usual_addressee(state.front_lane());
                let named = Addressee {
                    role: dice.choice([Role::Planner, Role::Generator, Role::Evaluator])?,
                    both_sides: false,
                    ..usual
                };
                Command::Steer {
                    to: if dice.bool() { usual } else { named },
                    text: text(),
                    interrupt: dice.bool(),
                }
            }
            Pause => Command::Pause,
            Resume => Command::Resume,
            AcceptFailures => Command::AcceptFailures {
                names: Vec::from_iter(dice.choice(state.unaccepted_failures()).filter(|_| dice.bool())),
            },
            Stop => Command::Stop,
            SetLimits => Command::SetLimits {
                budget: dice.bool().then(|| Budget::chosen(Some(Usd::whole(dice.u32(1..30))))),
                rounds: dice.bool().then(|| dice.u32(..5)),
                resume: dice.bool(),
            },
            SetGates => Command::SetGates { gates: GatePolicies::all(*dice.choice(POLICIES)?) },
            Continue => Command::Continue { prompt: text() },
            Sync => Command::Sync,
            Shell => Command::Shell { gate, open: dice.bool() },
            Action::HandEdit => {
                let files = vec![FileChange { path: text(), added: 1, removed: 0 }];
                let (commit, tree) = (format!("hand{}", state.records), format!("tree{}", dice.u8(..8)));
                Command::HandEdit { gate, edit: crate::run::HandEdit { commit, tree, files } }
            }
            Cast => {
                let role = dice.choice([Role::Planner, Role::Generator, Role::Evaluator])?;
                Command::Cast {
                    role,
                    agent: RoleConfig {
                        model: Some(format!("model{}", dice.u8(..2))),
                        ..state.setup.cast[role].clone()
                    },
                }
            }
            Skip => Command::Skip { sprint: dice.choice(state.sprint_progress())?.sprint.id.clone() },
            Ask => Command::Ask { about: step, text: text() },
            Rewind => Command::Rewind { to: step },
            Pick => Command::Pick { step },
            Audit => {
                let audit = crate::run::Audit {
                    commit: state.commit()?.to_owned(),
                    prompt: text(),
                    planned: state.planned().cloned(),
                    items: Vec::new(),
                    criteria: state.criteria().clone(),
                    evaluator: state.setup.cast.evaluator.clone(),
                    case: None,
                    exam: false,
                };
                Command::Audit { audits: vec![audit; dice.usize(..5)] }
            }
        })
    }
}

/// The plan reordered, or with a feature or sprint more or less. The ids of its sprints may be left out.
fn edited(state: &State, dice: &mut Rng) -> Option<Planned> {
    let mut planned = state.planned()?.clone();
    let Plan { features, sprints, .. } = &mut planned.plan;
    let (new, place) = (format!("E{}", state.records), dice.usize(..sprints.len()));
    match dice.u8(..5) {
        0 | 1 => {
            sprints.reverse();
            features.reverse();
        }
        2 => {
            sprints[place].features = sprints[place].features.iter().chain([&new]).cloned().collect();
            features.push(feature(new));
        }
        3 => {
            sprints.insert(
                place,
                Sprint {
                    id: SprintId::default(),
                    title: format!("{} {new}", text()),
                    features: [new.clone()].into(),
                    after: dice.bool().then(Vec::new),
                },
            );
            features.insert(0, feature(new));
        }
        _ => {
            let removed = sprints.remove(place);
            features.retain(|feature| !removed.features.contains(&feature.id));
        }
    }
    if dice.bool() {
        sprints.iter_mut().for_each(|sprint| sprint.id = SprintId::default());
    }
    Some(planned)
}
