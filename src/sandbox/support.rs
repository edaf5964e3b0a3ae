//! What the sandbox can enforce on this system.

use color_eyre::eyre::{Result, bail};
use serde::{Deserialize, Serialize};

/// What Linux offers here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features {
    /// Landlock's version, or 0.
    pub landlock: u8,
    pub namespaces: bool,
}

#[derive(Clone, Debug)]
pub struct Support {
    /// The mechanism's name, or why there is none.
    pub mechanism: Result<String, String>,
    /// What an agent is kept from, each a phrase such as "signalling other processes".
    pub enforced: Vec<&'static str>,
    /// What it would be kept from on another system, but is not on this one.
    pub gaps: Vec<&'static str>,
}

impl Support {
    /// Refuses a system that cannot confine anything.
    pub fn require(&self) -> Result<()> {
        if let Err(reason) = &self.mechanism {
            bail!(
                "This system cannot sandbox agents: {reason}.\n\
                 hint: Pass --no-sandbox to let them run with all of your own rights."
            );
        }
        Ok(())
    }
}
