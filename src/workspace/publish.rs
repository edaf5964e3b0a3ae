//! Makes the commits that the user gets from those of the run.

use std::collections::HashMap;

use color_eyre::eyre::Result;

use super::{commit_store::CommitStore, user_git::UserGit};
use crate::run::Milestone;

/// Each ref is named after the first parent and the run's commit, so a later delivery builds on the same commits.
const PUBLISHED: &str = "refs/published";

/// Gives the last of them.
pub async fn publish(
    commits: &CommitStore,
    user: &UserGit,
    milestones: &[Milestone],
) -> Result<Option<String>> {
    if milestones.is_empty() {
        return Ok(None);
    }
    let git = commits.git().with(user.identity());
    let refs = git.run(&["for-each-ref", "--format=%(refname) %(objectname)", PUBLISHED]).await?;
    let known: HashMap<_, _> = refs.lines().filter_map(|entry| entry.split_once(' ')).collect();
    let mut last = commits.users_base().await?;
    for Milestone { commit, parents, message } in milestones {
        let parents = if parents.is_empty() { Vec::from_iter(last.take()) } else { parents.clone() };
        let name = format!("{PUBLISHED}/{}-{commit}", parents.first().map_or("first", String::as_str));
        if let Some(published) = known.get(&*name) {
            last = Some((*published).to_owned());
            continue;
        }
        let tree = commits.tree(commit).await?;
        last = match &parents[..] {
            [parent] if commits.tree(parent).await? == tree => Some(parent.clone()),
            _ => {
                let parents = parents.iter().flat_map(|parent| ["-p", parent]);
                let args: Vec<_> =
                    ["commit-tree", "--no-gpg-sign", &tree].into_iter().chain(parents).collect();
                let made = super::git::line(&git.feed(&args, format!("{message}\n").as_bytes()).await?);
                git.run(&["update-ref", &name, &made]).await?;
                Some(made)
            }
        };
    }
    Ok(last)
}
