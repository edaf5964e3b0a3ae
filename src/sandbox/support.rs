//! What the sandbox can enforce on this system.

use color_eyre::eyre::{Result, bail};

#[derive(Clone, Debug)]
pub struct Support {
    /// The mechanism's name, or why there is none.
    pub mechanism: Result<String, String>,
    /// What an agent is kept from, each a phrase such as "signalling other processes".
    pub enforced: Vec<&'static str>,
    /// What it would be kept from on a newer system, but is not on this one.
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
