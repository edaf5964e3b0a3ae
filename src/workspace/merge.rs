//! Merges the main line into a sprint's work.

use color_eyre::eyre::Result;

use super::git::{fields, line};
use super::scratch_repo::ScratchRepo;

/// The scratch repository holds `own`. Gives the merge commit, and the files in which that has conflicts.
/// `git merge-tree` would need no files, but only since git 2.38.
pub async fn merge(
    scratch: &ScratchRepo,
    own: &str,
    main_line: &str,
    message: &str,
) -> Result<(String, Vec<String>)> {
    if scratch.git(&["merge-base", own, main_line]).await? == main_line {
        return Ok((own.to_owned(), Vec::new()));
    }
    scratch.git(&["update-ref", "--no-deref", "HEAD", own]).await?;
    scratch.git(&["update-ref", "refs/heads/main-line", main_line]).await?;
    let merged = scratch.git(&["merge", "--quiet", "--no-commit", "--no-ff", "main-line"]).await;
    let unmerged = scratch.feed(&["diff", "--name-only", "--diff-filter=U", "-z"], b"").await?;
    let conflicts: Vec<_> = fields(&unmerged).map(line).collect();
    if conflicts.is_empty() {
        merged?;
    }
    scratch.git(&["add", "--update"]).await?;
    let tree = scratch.git(&["write-tree"]).await?;
    Ok((scratch.commit(&tree, &[main_line, own], message).await?, conflicts))
}

/// A merge commit with the files of `resolved`, to take the place of `conflicted` and so keep its markers out of history.
pub async fn replace_conflicted(
    scratch: &ScratchRepo,
    conflicted: &str,
    resolved: &str,
    message: &str,
) -> Result<String> {
    let [first, second] = [1, 2].map(|parent| format!("{conflicted}^{parent}"));
    scratch.commit(&format!("{resolved}^{{tree}}"), &[&first, &second], message).await
}
