//! The model API that the app in a sandbox may call: one endpoint, behind a stand-in key, on the run's budget.

mod call;
mod kind;
mod refusal;
mod request;
mod server;

pub use kind::AppApiKind;
pub use server::AppApi;
