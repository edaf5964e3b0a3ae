//! `edit`: a run's documents, in the formats that the agents use.

use std::{fs, path::PathBuf};

use clap::ValueEnum;
use color_eyre::eyre::{Result, WrapErr, ensure};

use super::{
    answer::AtGate,
    bad_input,
    show::{missing, planned},
    terminal::tell,
};
use crate::{
    run::{Command, HANDOFF_BYTES, Planned, parse_json},
    settings::{Paths, editor, read_text},
};

#[derive(Clone, Copy, ValueEnum)]
enum Editable {
    Spec,
    Plan,
    Contract,
}

#[derive(clap::Args)]
pub struct Args {
    document: Editable,
    /// The new version, in the form that `show --json` prints [default: open $VISUAL or $EDITOR]
    #[arg(long)]
    file: Option<PathBuf>,
    #[command(flatten)]
    at: AtGate,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let (mut follower, gate) = args.at.find(paths)?;
    let file = match &args.file {
        Some(file) => file.clone(),
        None => {
            let (name, text) = match args.document {
                Editable::Spec => ("spec.md", planned(&follower.state)?.spec.clone()),
                Editable::Plan => {
                    ("plan.json", serde_json::to_string_pretty(&planned(&follower.state)?.plan)?)
                }
                Editable::Contract => (
                    "contract.json",
                    serde_json::to_string_pretty(
                        follower.state.contract().ok_or_else(|| missing("contract"))?,
                    )?,
                ),
            };
            let (_, draft) = tempfile::Builder::new()
                .suffix(&format!("-{name}"))
                .tempfile_in(follower.run.path())?
                .keep()?;
            fs::write(&draft, text)?;
            ensure!(editor(&draft)?.status().await?.success(), "the editor failed, so nothing was changed");
            draft
        }
    };
    let saved = async {
        let text = read_text(&file, HANDOFF_BYTES).map_err(bad_input)?;
        let command = match args.document {
            Editable::Spec => Command::EditPlan {
                gate,
                planned: Planned { spec: text, ..planned(&follower.state)?.clone() },
            },
            Editable::Plan => Command::EditPlan {
                gate,
                planned: Planned {
                    plan: parse_json(&text).map_err(bad_input)?,
                    ..planned(&follower.state)?.clone()
                },
            },
            Editable::Contract => {
                Command::EditContract { gate, contract: parse_json(&text).map_err(bad_input)? }
            }
        };
        tell(&mut follower, command, "Saved. The gate is still open.").await
    };
    saved.await.wrap_err_with(|| {
        format!("{} was not taken\nhint: Fix it and pass it with --file.", file.display())
    })?;
    if args.file.is_none() {
        fs::remove_file(file)?;
    }
    Ok(())
}
