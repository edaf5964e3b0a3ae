//! What an agent would otherwise spend a request to find out: its port, folders, toolchains and files.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde::Serialize;

use super::{Harness, script::Script};
use crate::{
    run::{Step, StepKind, words::count},
    sandbox::Sandbox,
};

/// It runs outside the project, whose files could make a toolchain's launcher download another.
const LIST_TOOLCHAINS: &str = r#"cd "$TMPDIR" && exec 2>/dev/null
export RUSTUP_AUTO_INSTALL=0 GOTOOLCHAIN=local
for ask in 'node --version' 'python3 --version' 'rustc --version' 'go version' 'ruby --version'; do
    [[ $($ask) =~ [0-9]+(\.[0-9]+)+ ]] && echo "${ask% *} $BASH_REMATCH" &
done
wait
for name in npm pnpm yarn bun uv cargo mvn dotnet cc make sqlite3 psql tmux curl; do
    command -v $name >/dev/null && echo $name
done"#;
const LIST_FILES: &str = "git -c core.quotePath=false ls-files 2>/dev/null";
const TIME_LIMIT: Duration = Duration::from_secs(3);
const OUTPUT_LIMIT: u64 = 16 << 20;
const MOST_ENTRIES: usize = 120;

/// The variable `workplace` of the prompts.
#[derive(Serialize)]
pub struct Workplace {
    port: u16,
    temp: String,
    toolchains: Vec<String>,
    /// For a step that plans, negotiates or grades.
    files: Vec<String>,
}

impl Harness {
    pub(super) async fn workplace(&self, step: &Step, sandbox: &Sandbox) -> Result<Workplace> {
        let toolchains = self.toolchains.get_or_try_init(|| sorted_lines(sandbox, LIST_TOOLCHAINS));
        let files = async {
            match matches!(step.kind(), StepKind::Plan | StepKind::Grade) || step.is_negotiation() {
                true => Ok(outline(&sorted_lines(sandbox, LIST_FILES).await?)),
                false => Ok(Vec::new()),
            }
        };
        let (toolchains, files) = tokio::try_join!(toolchains, files)?;
        let temp = sandbox.temp_dir().display().to_string();
        Ok(Workplace { port: sandbox.port(), temp, toolchains: toolchains.clone(), files })
    }
}

/// None if the command is slow: the agent can find these things out itself.
async fn sorted_lines(sandbox: &Sandbox, command: &str) -> Result<Vec<String>> {
    let mut script = Script::start(sandbox, command, &format!("listing-{:x}", fastrand::u32(..))).await?;
    if tokio::time::timeout(TIME_LIMIT, script.child.wait()).await.is_err() {
        return Ok(Vec::new());
    }
    let mut lines: Vec<_> = script.tail(OUTPUT_LIMIT)?.lines().map(str::to_owned).collect();
    lines.sort();
    lines.dedup();
    Ok(lines)
}

/// The sorted paths, with deep folders folded until the list is short.
fn outline(paths: &[String]) -> Vec<String> {
    let folded_at = |depth: usize| {
        let mut rest = paths;
        std::iter::from_fn(move || {
            let first = rest.first()?;
            let folder = first.match_indices('/').nth(depth).map(|(at, _)| &first[..=at]);
            let files = folder.map_or(1, |folder| rest.partition_point(|path| path.starts_with(folder)));
            rest = &rest[files..];
            Some((folder.unwrap_or(first), files))
        })
    };
    let depth = (1..6).rfind(|depth| folded_at(*depth).nth(MOST_ENTRIES).is_none()).unwrap_or(0);
    let entries: Vec<_> = folded_at(depth).collect();
    let left_out = entries.len().saturating_sub(MOST_ENTRIES);
    let describe = |(path, files): (&str, usize)| match path.ends_with('/') {
        true => format!("{path} ({})", count(files, "file")),
        false => path.to_owned(),
    };
    let listed = entries.into_iter().take(MOST_ENTRIES).map(describe);
    listed.chain((left_out > 0).then(|| format!("and {left_out} more"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_folded_and_then_cut() {
        let numbered = |folder: &str| Vec::from_iter((0..200).map(|number| format!("{folder}{number}.rs")));
        let deep = [vec!["src/parts.rs".to_owned()], numbered("src/parts/"), vec!["src/rest.rs".to_owned()]];
        assert_eq!(outline(&deep.concat()), ["src/parts.rs", "src/parts/ (200 files)", "src/rest.rs"]);
        assert_eq!(outline(&numbered("")).last().unwrap(), "and 80 more");
    }
}
