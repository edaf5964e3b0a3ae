//! Turns whatever the generator left in its folder into a commit.

use color_eyre::eyre::{Result, ensure};

use super::clutter::without_clutter;
use super::git::{FETCH, fields, line};
use super::scratch_repo::ScratchRepo;
use super::submodules::GITLINK;

/// Commits the files in the scratch repository. Gives `parent` itself if they are the same as there.
pub async fn capture(scratch: &ScratchRepo, parent: &str, message: &str) -> Result<String> {
    // Whatever is wrong with the agent's history, its files are all that the handoff needs.
    let start = agents_commits(scratch, parent).await.unwrap_or_else(|_| parent.to_owned());
    scratch.git(&["read-tree", "--reset", &start]).await?;
    scratch.git(&["add", "--update"]).await?;
    add_new_files(scratch).await?;
    let tree = scratch.git(&["write-tree"]).await?;
    for commit in [parent, &start] {
        if scratch.git(&["rev-parse", &format!("{commit}^{{tree}}")]).await? == tree {
            return Ok(commit.to_owned());
        }
    }
    let message = format!("{}\n", message.replace('\0', "").trim_end());
    Ok(line(&scratch.feed(&["commit-tree", "--no-gpg-sign", "-p", &start, &tree], message.as_bytes()).await?))
}

/// The agent's own last commit, if it builds on `parent` and nothing on the way is unfit to hand over.
async fn agents_commits(scratch: &ScratchRepo, parent: &str) -> Result<String> {
    // Tells the fetch what it need not copy.
    scratch.git(&["update-ref", "refs/parent", parent]).await?;
    scratch.git(&[&["-c", "fetch.fsckObjects=true"], FETCH, &["./.git", "HEAD:refs/agent"]].concat()).await?;
    scratch.git(&["merge-base", "--is-ancestor", parent, "refs/agent"]).await?;
    let log = ["log", "--raw", "-z", "-m", "--no-renames", "--format=", "refs/parent..refs/agent"];
    ensure!(is_fit(&scratch.feed(&log, b"").await?), "The agent committed clutter.");
    scratch.git(&["rev-parse", "refs/agent"]).await
}

/// Whether raw changes add no clutter, and no link to a nested repository in place of its files.
fn is_fit(raw: &[u8]) -> bool {
    let fields: Vec<_> = fields(raw).collect();
    let changes = || fields.chunks_exact(2).map(|pair| (line(pair[0]), pair[1]));
    let added: Vec<_> =
        changes().filter(|(summary, _)| summary.ends_with('A')).map(|(_, path)| path).collect();
    let links_a_repository = changes().any(|(summary, _)| summary.split(' ').nth(1) == Some(GITLINK));
    let declares_submodule = changes().any(|(_, path)| path == b".gitmodules");
    without_clutter(&added).len() == added.len() && (declares_submodule || !links_a_repository)
}

async fn add_new_files(scratch: &ScratchRepo) -> Result<()> {
    let mut placeholders: Vec<Vec<u8>> = Vec::new();
    loop {
        let listing = scratch.feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"").await?;
        let new = without_clutter(&fields(&listing).collect::<Vec<_>>());
        // Git lists a nested repository as a folder, and looks inside only once it tracks a file there.
        let nested = new.iter().filter(|path| path.ends_with(b"/"));
        let wanted = nested.map(|folder| [folder, &b".sprintdeck-placeholder"[..]].concat());
        let missing: Vec<_> = wanted.filter(|path| !placeholders.contains(path)).collect();
        if missing.is_empty() {
            // The placeholders are not on disk, so this removes them again.
            let paths = records("", placeholders.iter().map(Vec::as_slice).chain(new));
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            return scratch.feed(&add, &paths).await.map(drop);
        }
        let empty_file = format!("100644 {}\t", scratch.git(&["hash-object", "--stdin"]).await?);
        let entries = records(&empty_file, missing.iter().map(Vec::as_slice));
        scratch.feed(&["update-index", "-z", "--index-info"], &entries).await?;
        placeholders.extend(missing);
    }
}

/// Input for git's `-z` option.
fn records<'a>(prefix: &str, paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| [prefix.as_bytes(), path, b"\0"].concat()).collect()
}
