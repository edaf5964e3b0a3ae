//! Chooses each role's agent and model from the flags, the config and what this machine has.

use std::str::FromStr;

use color_eyre::eyre::{Result, WrapErr, bail, eyre};
use strum::VariantArray;

use super::one_of;
use crate::{
    agent::{AppApiKind, preflight},
    run::{Budget, Command, ContextPolicy, Effort, Payer, PerRole, Role, RoleConfig, Setup, Switches},
    settings::{AgentKind, Config, NO_FALLBACK, Paths, agent_and_model, fallback_choice},
};

/// An API key comes first, then an installed agent.
pub const PREFERRED: [&str; 5] = ["anthropic", "openai", "claude-code", "codex", "gemini"];

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Agents")]
pub struct RoleChoices {
    /// anthropic, openai, openai-chat, claude-code, codex, gemini, or a name from the config
    /// [default: the run's own or, for a new run, what is set up]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// The model, for every role
    #[arg(long, value_name = "ID")]
    pub model: Option<String>,
    /// How hard the model thinks
    #[arg(long, value_parser = one_of::<Effort>())]
    pub effort: Option<Effort>,
    /// One role's agent, as in evaluator=codex or planner=anthropic:claude-sonnet-5-6
    #[arg(long, value_name = "ROLE=AGENT[:MODEL]")]
    pub cast: Vec<RoleChoice>,
    /// Who takes a step over after a refusal or an outage, or none
    #[arg(long, value_name = "AGENT[:MODEL]")]
    fallback: Option<String>,
    /// What happens to a full context [default: compact]
    #[arg(long, value_name = "POLICY", value_parser = one_of::<ContextPolicy>())]
    context: Option<ContextPolicy>,
    /// The size at which a context counts as full
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1..))]
    context_tokens: Option<u64>,
}

#[derive(Clone)]
pub struct RoleChoice {
    pub role: Role,
    pub agent: String,
    pub model: Option<String>,
}

impl FromStr for RoleChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, choice) = text.split_once('=').ok_or("write it like evaluator=codex")?;
        let role = *Role::VARIANTS
            .iter()
            .find(|known| known.into_str().eq_ignore_ascii_case(role))
            .ok_or("the roles are planner, generator and evaluator")?;
        Ok(Self::new(role, choice))
    }
}

impl RoleChoice {
    fn new(role: Role, choice: &str) -> Self {
        let (agent, model) = agent_and_model(choice);
        Self { role, agent, model }
    }
}

impl RoleChoices {
    pub fn of(agent: &str, model: &str) -> Self {
        Self { agent: Some(agent.to_owned()), model: Some(model.to_owned()), ..Self::default() }
    }

    pub fn without_fallback() -> Self {
        Self { fallback: Some(NO_FALLBACK.to_owned()), ..Self::default() }
    }

    /// A role that the switches leave out uses the generator's role config, so that it needs no set-up.
    pub fn cast(&self, config: &Config, switches: &Switches) -> Result<PerRole<RoleConfig>> {
        let generator = self.role_config(config, Role::Generator)?;
        // Asking an external program who pays takes a while, so the same choice is tried out once.
        let differs = |role| {
            role != Role::Generator
                && (!self.cast.is_empty() || config.role(role) != config.role(Role::Generator))
        };
        PerRole::try_from_fn(|role| {
            if switches.uses(role) && differs(role) {
                self.role_config(config, role)
            } else {
                Ok(generator.clone())
            }
        })
    }

    /// The roles that these choices change in a run that exists. What they do not name stays as it is.
    pub fn changes(&self, setup: &Setup, paths: &Paths) -> Result<Vec<(Role, RoleConfig)>> {
        let for_all = self.agent.is_some() || self.model.is_some();
        let tunes = self.fallback.is_some()
            || self.effort.is_some()
            || self.context.is_some()
            || self.context_tokens.is_some();
        if let Some(unused) = self.cast.iter().find(|choice| !setup.switches.uses(choice.role)) {
            bail!("this run has no {}", unused.role);
        }
        let mut changes = Vec::new();
        for role in setup.switches.roles() {
            let (old, named) = (&setup.cast[role], self.cast.iter().rfind(|choice| choice.role == role));
            if named.is_none() && !for_all && !(tunes && self.cast.is_empty()) {
                continue;
            }
            let agent =
                named.map(|choice| &choice.agent).or(self.agent.as_ref()).unwrap_or(&old.agent).clone();
            let kept = old.model.clone().filter(|_| agent == old.agent && self.model.is_none());
            let model = named.and_then(|choice| choice.model.clone()).or(kept);
            let config = Config::of_run(paths, setup)?;
            let new = RoleConfig {
                effort: self.effort.or(old.effort),
                context: self.context.unwrap_or(old.context),
                context_tokens: self.context_tokens.or(old.context_tokens),
                ..self.with_choice(&config, role, Some(&RoleChoice { role, agent, model }))?
            };
            let new = match self.fallback.is_none() && new.agent == old.agent {
                true => backed_by(new, old.fallback.as_deref()),
                false => self.with_fallback(&config, role, new)?,
            };
            require_price(&new, setup.budget, &config, paths)?;
            changes.push((role, new));
        }
        Ok(changes)
    }

    /// The same as commands.
    pub fn commands(&self, setup: &Setup, paths: &Paths) -> Result<Vec<Command>> {
        Ok(self
            .changes(setup, paths)?
            .into_iter()
            .map(|(role, agent)| Command::Cast { role, agent })
            .collect())
    }

    /// A generator beside the usual one, given as `AGENT[:MODEL]`.
    pub fn other_generator(&self, config: &Config, text: &str) -> Result<RoleConfig> {
        let role = Role::Generator;
        self.with_fallback(config, role, self.with_choice(config, role, Some(&RoleChoice::new(role, text)))?)
    }

    pub fn role_config(&self, config: &Config, role: Role) -> Result<RoleConfig> {
        let choice = self.cast.iter().rfind(|choice| choice.role == role);
        self.with_fallback(config, role, self.with_choice(config, role, choice)?)
    }

    fn with_fallback(&self, config: &Config, role: Role, usual: RoleConfig) -> Result<RoleConfig> {
        let choice = self.fallback.clone().or(config.role(role).fallback);
        let Some((agent, model)) = choice.as_deref().and_then(fallback_choice) else { return Ok(usual) };
        let (model, abilities) = config
            .agent(&agent)
            .and_then(|definition| preflight(&definition, model, config))
            .wrap_err_with(|| format!("the fallback {agent} cannot be used"))?;
        // A line of the config that was written for another agent is no consent to start paying by the token.
        let starts_billing = usual.abilities.payer != Payer::ApiKey && !abilities.payer.is_notional();
        let is_named = self.fallback.is_some() || config.agent_beside_fallback(role) == Some(&usual.agent);
        let fallback = RoleConfig::new(&agent, model, abilities);
        Ok(backed_by(usual, (is_named || !starts_billing).then_some(&fallback)))
    }

    fn with_choice(&self, config: &Config, role: Role, choice: Option<&RoleChoice>) -> Result<RoleConfig> {
        let configured = config.role(role);
        let named = choice.map(|choice| &choice.agent).or(self.agent.as_ref());
        // A model that was meant for another agent would only be refused by this one.
        let meant_for =
            |agent: &Option<String>| agent.is_none() || named.is_none() || agent.as_ref() == named;
        let model = choice.and_then(|choice| choice.model.clone());
        let model = model.or(self.model.clone().filter(|_| meant_for(&self.agent)));
        let model = model.or(configured.model.filter(|_| meant_for(&configured.agent)));
        let try_out = |name: &str| -> Result<RoleConfig> {
            let (model, abilities) = preflight(&config.agent(name)?, model.clone(), config)?;
            Ok(RoleConfig {
                agent: name.to_owned(),
                model,
                effort: self.effort.or(configured.effort),
                context: self.context.or(configured.context).unwrap_or(ContextPolicy::Compact),
                context_tokens: self.context_tokens.or(configured.context_tokens),
                abilities,
                fallback: None,
            })
        };
        match named.or(configured.agent.as_ref()) {
            Some(name) => try_out(name),
            None => PREFERRED.iter().find_map(|name| try_out(name).ok()).ok_or_else(|| {
                eyre!(
                    "no model is set up\nhint: Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or install Claude Code or Codex. \
                     `sprintdeck demo` needs none."
                )
            }),
        }
    }
}

/// What the app may call: the flag's choice, else the config's.
pub(super) fn app_model(flag: Option<&str>, config: &Config) -> Result<Option<RoleConfig>> {
    let Some((agent, model)) = flag.or(config.app_model.as_deref()).and_then(fallback_choice) else {
        return Ok(None);
    };
    let checked = config.agent(&agent).and_then(|definition| {
        AppApiKind::of(&definition)?;
        preflight(&definition, model, config)
    });
    let (model, abilities) = checked.wrap_err_with(|| format!("the app cannot be given {agent}"))?;
    Ok(Some(RoleConfig::new(&agent, model, abilities)))
}

/// The fallback gets the role's effort and context settings. The role's own model is no fallback.
fn backed_by(usual: RoleConfig, fallback: Option<&RoleConfig>) -> RoleConfig {
    let fallback = fallback.cloned().map(|RoleConfig { agent, model, abilities, .. }| RoleConfig {
        agent,
        model,
        abilities,
        ..usual.clone()
    });
    RoleConfig { fallback: fallback.filter(|fallback| *fallback != usual).map(Box::new), ..usual }
}

/// A cap cannot be kept on requests whose price nobody knows.
pub fn require_price(role_config: &RoleConfig, budget: Budget, config: &Config, paths: &Paths) -> Result<()> {
    let kind = config.agent(&role_config.agent)?.kind;
    let priced_here = matches!(kind, AgentKind::Anthropic | AgentKind::OpenAi | AgentKind::OpenAiChat);
    let capped = budget.cap_on(role_config.abilities.payer.is_notional()).is_some();
    match &role_config.model {
        Some(model) if priced_here && capped && config.model(model).price(0).is_none() => bail!(
            "the price of {model} is unknown, so the budget could not be kept\nhint: Pass --budget none, or add its dollars \
             per million tokens to {}:\n\n[models.{model:?}]\nprice = {{ input = 3, output = 15, cache_read = 0.3 }}",
            paths.config_file().display()
        ),
        _ => role_config
            .fallback
            .iter()
            .try_for_each(|fallback| require_price(fallback, budget, config, paths)),
    }
}
