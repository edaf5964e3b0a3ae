//! Reads a run's commits with no checkout. It writes nothing, so it is safe beside a live engine.

use std::path::Path;

use color_eyre::eyre::Result;

use super::commit_store::CommitStore;

/// Two commits hold the same files if this is the same for both.
pub async fn tree_id(run_dir: &Path, commit: &str) -> Result<String> {
    CommitStore::of(run_dir).git().run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
}
