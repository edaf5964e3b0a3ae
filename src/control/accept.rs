//! The flags that accept failures of the project's check, at the start of a run or when it is resumed.

use crate::run::{AcceptedFailures, Command};

#[derive(clap::Args, Default)]
pub struct AcceptChoices {
    /// Let this failure of the check before the run stand; may be repeated
    #[arg(long = "accept-failure", value_name = "NAME")]
    names: Vec<String>,
    /// Let every test stand that the check fails before the run
    #[arg(long = "accept-all-failures", conflicts_with = "names")]
    all: bool,
}

impl AcceptChoices {
    pub fn all() -> Self {
        Self { names: Vec::new(), all: true }
    }

    pub fn command(&self) -> Option<Command> {
        (self.all || !self.names.is_empty()).then(|| Command::AcceptFailures { names: self.names.clone() })
    }

    pub fn accepted(self) -> AcceptedFailures {
        AcceptedFailures { all: self.all, names: self.names }
    }
}
