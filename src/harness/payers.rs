//! Keeps a run from being billed to someone else than it began with, such as a key in place of a subscription.

use std::sync::{Arc, Mutex, PoisonError};

use color_eyre::eyre::{Result, ensure};

use crate::{
    agent::preflight,
    run::{RoleConfig, Setup},
    settings::Config,
};

/// Who pays depends on an engine's environment and config, so each engine asks each agent once.
#[derive(Clone)]
pub struct Payers {
    config: Arc<Config>,
    confirmed: Arc<Mutex<Vec<RoleConfig>>>,
}

impl Payers {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, confirmed: Arc::default() }
    }

    /// For a run that has just been set up in this same environment.
    pub fn assume_unchanged(&self, setup: &Setup) {
        self.confirmed.lock().unwrap_or_else(PoisonError::into_inner).extend(setup.agents().cloned());
    }

    /// It may wait for an external program.
    pub fn confirm_blocking(&self, role: &RoleConfig) -> Result<()> {
        let mut confirmed = self.confirmed.lock().unwrap_or_else(PoisonError::into_inner);
        if !confirmed.contains(role) {
            let (_, now) = preflight(&self.config.agent(&role.agent)?, role.model.clone(), &self.config)?;
            let (was, now) = (role.abilities.payer, now.payer);
            ensure!(
                was == now,
                "{} was paid by {was} in this run, and would now be by {now}\n\
                 hint: Resume it with the login and variables that it started with.",
                role.agent
            );
            confirmed.push(role.clone());
        }
        Ok(())
    }

    pub async fn confirm(&self, role: &RoleConfig) -> Result<()> {
        let (payers, role) = (self.clone(), role.clone());
        tokio::task::spawn_blocking(move || payers.confirm_blocking(&role)).await?
    }
}
