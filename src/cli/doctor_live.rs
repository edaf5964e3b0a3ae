//! `doctor --live`: one real step, which calls a tool, looks at an image and reads the provider's cache.

use std::{path::Path, time::Duration};

use color_eyre::eyre::{OptionExt, Result, WrapErr, bail, ensure, eyre};
use image::{Rgb, RgbImage};
use rust_decimal::Decimal;
use serde_json::json;

use super::{
    bad_input,
    doctor_report::Findings,
    terminal::{confirm, is_interactive, say},
};
use crate::{
    control::{self, CheckedRun, NewRun, RoleChoices},
    host::Engine,
    run::{
        Budget, Role, RoleConfig, State, Step, Usd,
        words::{clip, count, span},
    },
    settings::{Config, Paths, Prompts},
    store::{
        self, RunDir,
        transcript::{Kind, Line, LineReader},
    },
};

/// Most of it is room for the holds, and for an external program's long system prompt.
const CAP: Usd = Usd(Decimal::from_parts(50, 0, 0, false, 2));
const TIME_LIMIT: Duration = Duration::from_secs(300);
const IMAGE: &str = "stripes.png";
const STRIPE_WIDTH: u32 = 80;
const COLOURS: [(&str, [u8; 3]); 4] =
    [("red", [255, 0, 0]), ("green", [0, 170, 0]), ("blue", [0, 0, 255]), ("yellow", [255, 255, 0])];
/// Some models cache no prompt of less than 4,096 tokens.
const PADDING_NUMBERS: u32 = 2000;

#[derive(clap::Args)]
#[group(id = "live_check")]
pub struct Args {
    /// Also spend a few cents on one real step, with a tool call, an image and a cache read
    #[arg(long)]
    pub live: bool,
    /// Do not ask first
    #[arg(long, short, requires = "live")]
    yes: bool,
    /// The agent for that step [default: the generator's]
    #[arg(long, value_name = "NAME", requires = "live")]
    agent: Option<String>,
    /// Its model
    #[arg(long, value_name = "ID", requires = "live")]
    model: Option<String>,
}

impl Args {
    pub fn require_way_to_consent(&self) -> Result<()> {
        match self.live && !self.yes && !is_interactive() {
            true => {
                Err(bad_input("--live spends money, and there is no terminal to ask at\nhint: Pass --yes."))
            }
            false => Ok(()),
        }
    }

    fn choices(&self) -> RoleChoices {
        // A fallback would hide the very failure that is looked for.
        let mut choices = RoleChoices::without_fallback();
        (choices.agent, choices.model) = (self.agent.clone(), self.model.clone());
        choices
    }
}

pub async fn check(
    args: &Args,
    paths: &Paths,
    config_file: Option<&Path>,
    findings: &mut Findings,
) -> Result<()> {
    let config = Config::load(paths, config_file)?;
    let agent = args.choices().role_config(&config, Role::Generator)?;
    if !args.yes && !confirm(&question(&agent))? {
        say("Nothing was spent.");
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let (image, project) = (scratch.path().join(IMAGE), scratch.path().join("project"));
    let colours = draw_stripes(&image)?;
    let padding = Vec::from_iter((1..=PADDING_NUMBERS).map(|number| number.to_string())).join(" ");
    let prompt = Prompts::load(paths)?.render("live-check", json!({"image": IMAGE, "padding": padding}))?;
    let mut choices = control::RunChoices::default();
    (choices.cast, choices.budget) = (args.choices(), Some(Budget::chosen(Some(CAP))));
    (choices.config, choices.inputs.attach) = (config_file.map(Path::to_owned), vec![image]);
    let NewRun { run, lock } =
        CheckedRun::trial(paths, &prompt, &project, choices).await?.create(paths, None).await?;

    let served =
        async { Engine::start(paths, run.clone(), lock, false).await?.serve_trial(TIME_LIMIT).await }.await;
    let sees_images = agent.model.as_ref().is_none_or(|model| config.model(model).images);
    let reported = report(&run, sees_images.then_some(&colours), findings);
    served.and(reported).and(control::delete(&run))
}

fn question(agent: &RoleConfig) -> String {
    let limit = match agent.abilities.meters_cost {
        true => format!("It is capped at {CAP}"),
        false => format!("It reports no cost as it works, so it is ended after {}", span(TIME_LIMIT)),
    };
    format!("Spend a few cents on one step of {agent}, paid by: {}? {limit}.", agent.abilities.payer)
}

/// Returns their colours from left to right, which only a model that sees the image can know.
fn draw_stripes(file: &Path) -> Result<[&'static str; 4]> {
    let mut stripes = COLOURS;
    fastrand::shuffle(&mut stripes);
    RgbImage::from_fn(4 * STRIPE_WIDTH, 2 * STRIPE_WIDTH, |x, _| Rgb(stripes[(x / STRIPE_WIDTH) as usize].1))
        .save(file)
        .wrap_err("cannot write the test image")?;
    Ok(stripes.map(|(name, _)| name))
}

/// With no `colours`, the model is known to take no images.
fn report(run: &RunDir, colours: Option<&[&str; 4]>, findings: &mut Findings) -> Result<()> {
    let state = store::load(run)?;
    let step = state.steps.iter().rfind(|step| step.kind().has_agent());
    let transcript = step.map(|step| run.transcript(step.id)).filter(|path| path.exists());
    let lines: Vec<_> = transcript
        .map(|path| LineReader::open(path)?.lines(0..u64::MAX).collect())
        .transpose()?
        .unwrap_or_default();

    findings.need("step", outcome(&state, step));
    if let Some(built) = step.and_then(Step::built) {
        findings.need("tool call", tool_calls(&lines));
        match colours {
            Some(colours) => findings.need("image", image(&built.report.summary, colours)),
            None => findings.mention("image", Err(eyre!("The config says that this model takes none."))),
        }
        findings.mention("cache", cache(&state));
    }
    let preamble = state.preamble();
    for notice in lines.iter().filter(|line| line.kind == Kind::Notice && !preamble.contains(&line.text)) {
        findings.mention("notice", Err(eyre!(notice.text.clone())));
    }
    let (cost, usage) = (state.cost, state.cost.usage);
    let notional = if cost.notional > Usd::ZERO { ", notional," } else { "" };
    let tokens = format!("{} tokens in and {} out", usage.prompt(), usage.output);
    findings.mention("cost", Ok(format!("{cost}{notional} for {tokens}")));
    Ok(())
}

fn outcome(state: &State, step: Option<&Step>) -> Result<String> {
    let agent = &state.setup.cast.generator;
    if let Some(pause) = state.pause() {
        // The run is about to be deleted.
        bail!("{agent}: {}", pause.message().replace(", then resume", ""));
    }
    let step = step.filter(|step| step.built().is_some()).ok_or_eyre(state.situation())?;
    Ok(format!("{agent} took {}", span(step.worked)))
}

fn tool_calls(transcript: &[Line]) -> Result<String> {
    let ends = Vec::from_iter(transcript.iter().filter_map(|line| line.fold()?.outcome));
    let worked = ends.iter().filter(|end| end.ok).count();
    ensure!(worked > 0, "The agent reported none that worked.");
    Ok(format!("{worked} of {} worked", count(ends.len(), "call")))
}

fn image(answer: &str, colours: &[&str; 4]) -> Result<String> {
    let lower = answer.to_lowercase();
    let named = lower.split(|c: char| !c.is_alphabetic()).filter(|word| colours.contains(word));
    ensure!(
        named.take(colours.len()).eq(colours.iter().copied()),
        "The stripes are {}, and the model said: {}\n\
         hint: If it cannot see images, set `images = false` in its [models] table.",
        colours.join(", "),
        clip(answer.trim(), 200)
    );
    Ok("the model named its four colours in order".to_owned())
}

fn cache(state: &State) -> Result<String> {
    let read = state.cost.usage.cache_read;
    ensure!(
        read > 0,
        "No read was reported. If this provider bills by the token, a long run costs several times more."
    );
    Ok(format!("{read} tokens were read from it"))
}
