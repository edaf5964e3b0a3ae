//! How a run is set up: its project, agents, switches and limits.

use std::{ops, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::{AcceptedFailures, Budget, GatePolicies, Inputs};

/// Holds no secret: keys and agent definitions are read from the config each time an engine starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub id: String,
    pub project: Project,
    pub mode: Mode,
    pub switches: Switches,
    pub cast: PerRole<RoleConfig>,
    /// Other generators, which take turns with the usual one at the attempts of a round.
    #[serde(default)]
    pub rivals: Vec<RoleConfig>,
    /// The generator for a sprint that has failed twice or stalled.
    #[serde(default)]
    pub escalation: Option<RoleConfig>,
    /// The API and model that the app being built may call, on the run's budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app_model: Option<RoleConfig>,
    pub limits: Limits,
    pub budget: Budget,
    pub gates: GatePolicies,
    /// The file that is watched for new versions of the criteria. The run's own copy is stored
    /// by its bare name, so that the run's folder can move.
    pub criteria_file: PathBuf,
    pub config_file: Option<PathBuf>,
    /// The project's own check, such as its tests, run before each grading.
    pub check: Option<String>,
    #[serde(default)]
    pub accepted_failures: AcceptedFailures,
    pub sandbox: bool,
    /// What the sandbox could not keep agents from when the run began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sandbox_gaps: Vec<String>,
    /// Beyond those of the config.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_hosts: Vec<super::Host>,
    #[serde(default)]
    pub inputs: Arc<Inputs>,
    /// The branches of earlier runs that HEAD had not merged.
    #[serde(default)]
    pub unmerged: Vec<String>,
    /// The model's replies are scripted.
    pub demo: bool,
    pub forked_from: Option<String>,
}

impl Setup {
    /// Every agent that may work in the run or answer its app, but for their fallbacks.
    pub fn agents(&self) -> impl Iterator<Item = &RoleConfig> {
        let cast = self.switches.roles().map(|role| &self.cast[role]);
        cast.chain(&self.rivals).chain(&self.escalation).chain(&self.app_model)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    /// The top of the repository, or the new folder.
    pub root: PathBuf,
    /// Where the project lies below `root`; empty at the top.
    pub subfolder: PathBuf,
    /// The commit that the run starts from, if there is one.
    pub base: Option<String>,
    /// The folder was missing or empty, so it gets a checkout rather than only a branch.
    pub fresh: bool,
}

impl Project {
    /// The way from the project's folder to the top of the repository.
    pub fn way_to_top(&self) -> PathBuf {
        self.subfolder.components().map(|_| "..").collect()
    }

    pub fn dir(&self) -> PathBuf {
        self.root.components().chain(self.subfolder.components()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Role {
    Planner,
    Generator,
    Evaluator,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PerRole<T> {
    pub planner: T,
    pub generator: T,
    pub evaluator: T,
}

impl<T> PerRole<T> {
    pub fn try_from_fn<E>(mut make: impl FnMut(Role) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self {
            planner: make(Role::Planner)?,
            generator: make(Role::Generator)?,
            evaluator: make(Role::Evaluator)?,
        })
    }
}

impl<T> ops::Index<Role> for PerRole<T> {
    type Output = T;

    fn index(&self, role: Role) -> &T {
        match role {
            Role::Planner => &self.planner,
            Role::Generator => &self.generator,
            Role::Evaluator => &self.evaluator,
        }
    }
}

impl<T> ops::IndexMut<Role> for PerRole<T> {
    fn index_mut(&mut self, role: Role) -> &mut T {
        match role {
            Role::Planner => &mut self.planner,
            Role::Generator => &mut self.generator,
            Role::Evaluator => &mut self.evaluator,
        }
    }
}

/// The agent and model for one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleConfig {
    /// A built-in agent's name, or one from the config.
    pub agent: String,
    /// `None` leaves the choice to an external agent.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub context: ContextPolicy,
    /// The size at which the context is cut. `None` lets the agent choose.
    pub context_tokens: Option<u64>,
    pub abilities: Abilities,
    /// Takes over a step that meets a refusal or an outage. It has none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Box<Self>>,
}

impl RoleConfig {
    /// With the default effort and context settings, and no fallback.
    pub fn new(agent: &str, model: Option<String>, abilities: Abilities) -> Self {
        let (agent, context) = (agent.to_owned(), ContextPolicy::Compact);
        Self { agent, model, effort: None, context, context_tokens: None, abilities, fallback: None }
    }

    /// They differ at most in their fallbacks, so one can continue the other's conversation.
    pub fn works_like(&self, other: &Self) -> bool {
        Self { fallback: other.fallback.clone(), ..self.clone() } == *other
    }
}

/// `anthropic with claude-opus-5-6`.
impl std::fmt::Display for RoleConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.agent)?;
        self.model.iter().try_for_each(|model| write!(f, " with {model}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub payer: Payer,
    /// It reports dollars as it works. If not, a time limit per step stands in for the cap.
    pub meters_cost: bool,
    /// It receives steering in mid-turn, not only when its turn ends.
    pub steers_mid_turn: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Payer {
    #[serde(rename = "API key")]
    #[strum(serialize = "API key")]
    ApiKey,
    Subscription,
    /// Whatever account the external program is signed in to.
    #[serde(rename = "agent's own login")]
    #[strum(serialize = "agent's own login")]
    AgentLogin,
    #[serde(rename = "no charge")]
    #[strum(serialize = "no charge")]
    Nobody,
}

impl Payer {
    /// Nothing is billed by the token, so amounts are list prices and only a cap that the user chose stops them.
    pub fn is_notional(self) -> bool {
        matches!(self, Self::Subscription | Self::Nobody)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Effort {
    Low,
    Medium,
    High,
    #[serde(rename = "xhigh")]
    #[strum(serialize = "xhigh")]
    ExtraHigh,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum ContextPolicy {
    /// The same agent continues from a summary.
    Compact,
    /// A fresh agent continues from `handoff.md`.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Mode {
    Sprints,
    Marathon,
    Design,
    Features,
    Solo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Planning {
    Spec,
    /// A feature list that the generator works through, one fresh context each.
    Checklist,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Evaluation {
    #[serde(rename = "sprint")]
    #[strum(serialize = "sprint")]
    PerSprint,
    #[serde(rename = "end")]
    #[strum(serialize = "end")]
    AtEnd,
    Off,
}

/// The parts of the one loop that a run uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switches {
    pub planner: Planning,
    pub sprints: bool,
    pub contract: bool,
    pub evaluator: Evaluation,
    /// Use every round even after a pass, and deliver the best.
    pub all_rounds: bool,
}

impl Switches {
    /// A checklist is built, and so has to be graded, feature by feature.
    pub fn made_consistent(self) -> Self {
        Self { sprints: self.sprints || self.has_checklist(), ..self }
    }

    /// What is built in one go.
    pub fn unit(&self) -> &'static str {
        if self.has_checklist() { "feature" } else { "sprint" }
    }

    /// The generator marks each feature as passing in a list, and has a fresh context for each.
    pub fn has_checklist(&self) -> bool {
        self.planner == Planning::Checklist
    }

    /// Whether the plan's list of sprints is followed.
    pub fn plans_sprints(&self) -> bool {
        self.sprints && self.planner == Planning::Spec
    }

    /// Each sprint is proven by itself and then merged, so several can be built at once.
    pub fn merges_sprints(&self) -> bool {
        self.plans_sprints() && self.evaluator == Evaluation::PerSprint && !self.all_rounds
    }

    /// One agent on the bare prompt, with no help from the harness.
    pub fn is_bare(&self) -> bool {
        self.planner == Planning::Off && self.evaluator == Evaluation::Off && !self.contract
    }

    /// The roles that take part.
    pub fn roles(self) -> impl Iterator<Item = Role> + Clone {
        Role::VARIANTS.iter().copied().filter(move |role| self.uses(*role))
    }

    pub fn uses(&self, role: Role) -> bool {
        match role {
            Role::Planner => self.planner != Planning::Off,
            Role::Generator => true,
            Role::Evaluator => self.evaluator != Evaluation::Off,
        }
    }
}

impl Mode {
    pub fn switches(self) -> Switches {
        let (planner, sprints, contract, evaluator) = match self {
            Self::Sprints => (Planning::Spec, true, true, Evaluation::PerSprint),
            Self::Marathon => (Planning::Spec, false, false, Evaluation::AtEnd),
            Self::Design => (Planning::Off, false, false, Evaluation::AtEnd),
            Self::Features => (Planning::Checklist, true, false, Evaluation::Off),
            Self::Solo => (Planning::Off, false, false, Evaluation::Off),
        };
        Switches { planner, sprints, contract, evaluator, all_rounds: self == Self::Design }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Builds per sprint.
    pub max_rounds: u32,
    /// Contract drafts before the open objections go to the operator.
    pub max_drafts: u32,
    /// The default time limit of one shell command.
    pub command_seconds: u64,
    /// The time limit of one step, for an agent that cannot report its cost.
    pub step_minutes: u64,
    /// Sprints under way at once.
    pub parallel: u32,
    /// Builds of each round, of which the best is kept.
    pub attempts: u32,
    /// How long gradings must take before the next sprint starts during one. With 0 it always does.
    pub overlap_seconds: u32,
}

impl Limits {
    pub const MOST_PARALLEL: u32 = 16;

    pub const MOST_ATTEMPTS: u32 = 8;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_rounds: 5,
            max_drafts: 4,
            command_seconds: 600,
            step_minutes: 120,
            parallel: 3,
            attempts: 1,
            overlap_seconds: 60,
        }
    }
}
