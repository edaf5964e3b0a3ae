//! The vocabulary of a run: its events, its commands, and the state they fold to. No I/O happens here.

mod activity;
mod apply;
mod audit;
mod command;
mod criteria;
mod decide;
mod event;
mod findings;
mod gate;
mod handoff;
mod lessons;
mod live;
mod money;
mod setup;
mod state;
mod step;
mod summary;
mod verdict;
pub mod words;

pub use activity::*;
pub use audit::*;
pub use command::*;
pub use criteria::*;
pub use decide::*;
pub use event::*;
pub use findings::*;
pub use gate::*;
pub use handoff::*;
pub use lessons::*;
pub use live::*;
pub use money::*;
pub use setup::*;
pub use state::*;
pub use step::*;
pub use summary::*;
pub use verdict::*;
