//! Keeps a run from being billed to someone else than it began with, such as a key in place of a subscription.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use color_eyre::eyre::{Result, ensure};

use crate::{
    agent::preflight,
    run::{RoleConfig, Setup},
    settings::Config,
};

/// Who pays depends on an engine's environment and config, so each engine asks each agent once.
pub struct Payers {
    config: Arc<Config>,
    confirmed: Mutex<Vec<RoleConfig>>,
    /// Held while an agent is asked, which can take minutes.
    asking: tokio::sync::Mutex<()>,
}

impl Payers {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, confirmed: Mutex::default(), asking: Default::default() }
    }

    /// For a run that has just been set up in this same environment.
    pub fn assume_unchanged(&self, setup: &Setup) {
        self.confirmed().extend(setup.agents().cloned());
    }

    pub async fn confirm(&self, role: &RoleConfig) -> Result<()> {
        if self.confirmed().contains(role) {
            return Ok(());
        }
        let _asking = self.asking.lock().await;
        if !self.confirmed().contains(role) {
            let (config, definition, model) =
                (self.config.clone(), self.config.agent(&role.agent)?, role.model.clone());
            let (_, now) =
                tokio::task::spawn_blocking(move || preflight(&definition, model, &config)).await??;
            let (was, now) = (role.abilities.payer, now.payer);
            ensure!(
                was == now,
                "{} was paid by {was} in this run, and would now be by {now}\n\
                 hint: Resume it with the login and variables that it started with.",
                role.agent
            );
            self.confirmed().push(role.clone());
        }
        Ok(())
    }

    fn confirmed(&self) -> MutexGuard<'_, Vec<RoleConfig>> {
        self.confirmed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
