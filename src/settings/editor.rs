//! The user's own editor.

use std::path::Path;

use color_eyre::eyre::{Result, eyre};
use tokio::process::Command;

/// Opens `file` in `$VISUAL` or `$EDITOR`, through the shell as git does, so that `code --wait` works.
pub fn editor(file: &Path) -> Result<Command> {
    let named = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR"));
    let editor = editor
        .ok_or_else(|| eyre!("no editor is set\nhint: Set VISUAL or EDITOR to use your own editor."))?;
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{editor} \"$@\""), "sh"]).arg(file);
    Ok(shell)
}
