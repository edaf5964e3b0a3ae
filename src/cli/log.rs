//! `log`: prints transcripts, plain or as JSON Lines.

use std::{
    collections::HashMap,
    io::{self, BufWriter, StdoutLock, Write},
    path::Path,
};

use color_eyre::eyre::{Result, WrapErr};
use serde_json::{Value, json};

use super::{bad_input, target::Target};
use crate::{
    link::Follower,
    run::{Step, StepId, TaskView},
    settings::Paths,
    store::transcript::{Fold, Kind, Line, LineReader, ToolEnd, detail_path},
};

#[derive(clap::Args)]
pub struct Args {
    /// Keep printing until the run, or the step, stops
    #[arg(long, short)]
    follow: bool,
    /// Only this step; `timeline` gives the numbers
    #[arg(long, value_name = "N")]
    step: Option<StepId>,
    /// One JSON object a line, each with `step` and `kind`
    #[arg(long)]
    json: bool,
    /// Leave out the text of briefs, tool output and diffs
    #[arg(long)]
    folded: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let follower = Follower::open(args.target.to_read(paths)?)?;
    if let Some(step) = args.step.filter(|step| follower.state.step(*step).is_none()) {
        let last = follower.state.steps.len();
        return Err(bad_input(format!("there is no step {step}; this run has reached step {last}")));
    }
    let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let printed = Printer { args, out, offsets: HashMap::new(), last_step: None }.follow(follower).await;
    let closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    printed.or_else(|error| if error.downcast_ref().is_some_and(closed) { Ok(()) } else { Err(error) })
}

struct Printer<'a> {
    args: &'a Args,
    out: BufWriter<StdoutLock<'static>>,
    /// How far each step has been printed; `None` once it is over and printed in full.
    offsets: HashMap<StepId, Option<u64>>,
    last_step: Option<StepId>,
}

impl Printer<'_> {
    async fn follow(&mut self, mut follower: Follower) -> Result<()> {
        loop {
            let (state, only) = (&follower.state, self.args.step);
            let is_step_open = only.and_then(|step| state.step(step)).is_none_or(Step::is_open);
            let continues = self.args.follow && follower.engine_alive && is_step_open;
            for step in state.steps.iter().filter(|step| only.is_none_or(|only| only == step.id)) {
                let Some(from) = *self.offsets.entry(step.id).or_insert(Some(0)) else { continue };
                let (path, growing) = (follower.run.transcript(step.id), continues && step.is_open());
                let reached = self.step(step, &path, from, growing);
                let reached = reached.wrap_err_with(|| format!("cannot print {}", path.display()))?;
                self.offsets.insert(step.id, growing.then_some(reached));
            }
            self.out.flush()?;
            if !continues {
                return Ok(());
            }
            follower.changed(|_, _| {}).await?;
        }
    }

    /// Returns the offset that it reached. The last line of a growing step waits for its end.
    fn step(&mut self, step: &Step, path: &Path, mut at: u64, growing: bool) -> io::Result<u64> {
        let (mut log, mut detail) =
            (LineReader::open(path.to_owned())?, LineReader::open(detail_path(path))?);
        while let Some(line) = log.joined_at(at)?.filter(|line| line.whole || !growing) {
            at = line.bytes.end;
            if self.last_step != Some(step.id) {
                self.heading(step)?;
            }
            match line.fold() {
                Some(fold) => {
                    let shown = !self.args.folded && line.kind != Kind::ToolStarted;
                    let inside = if shown { detail.passages(fold.detail.clone())? } else { Vec::new() };
                    self.fold(step.id, line.kind, &fold, &inside)?;
                }
                None if line.kind.is_fold() => {}
                None => self.line(step.id, &line)?,
            }
        }
        Ok(at)
    }

    fn heading(&mut self, step: &Step) -> io::Result<()> {
        let (task, role) = (TaskView::from(step), step.role());
        let gap = if self.last_step.replace(step.id).is_some() { "\n" } else { "" };
        if self.args.json {
            return self.json(
                json!({"step": step.id, "kind": "step", "role": role, "task": task, "started": step.started}),
            );
        }
        writeln!(self.out, "{gap}== Step {}: {} ({role})", step.id, step.label())
    }

    fn line(&mut self, step: StepId, line: &Line) -> io::Result<()> {
        if self.args.json {
            return self.json(json!({"step": step, "kind": line.kind, "text": line.text}));
        }
        let label = match line.kind {
            Kind::Thinking => "[thinking] ",
            Kind::Steering => "[operator] ",
            Kind::Notice => "[notice] ",
            Kind::Screenshot => "[screenshot] ",
            _ => "",
        };
        writeln!(self.out, "{label}{}", line.text)
    }

    fn fold(&mut self, step: StepId, kind: Kind, fold: &Fold, inside: &[(Kind, String)]) -> io::Result<()> {
        if self.args.json {
            return self.json(fold_json(step, kind, fold, inside));
        }
        let Fold { name, subject, .. } = fold;
        match fold.outcome {
            None => writeln!(self.out, "[{name}] {subject}")?,
            Some(outcome) => writeln!(self.out, "[{name} {}] {subject}", outcome_words(outcome))?,
        }
        for (kind, text) in inside {
            let margin = if *kind == Kind::Input { "  > " } else { "  | " };
            for line in text.as_bytes().split(|byte| *byte == b'\n') {
                self.out.write_all(margin.as_bytes())?;
                self.out.write_all(line)?;
                self.out.write_all(b"\n")?;
            }
        }
        Ok(())
    }

    fn json(&mut self, object: Value) -> io::Result<()> {
        writeln!(self.out, "{object}")
    }
}

fn outcome_words(outcome: ToolEnd) -> String {
    let changed =
        outcome.changed.map(|(added, removed)| format!(", +{added} -{removed}")).unwrap_or_default();
    format!("{}, {:.1}s{changed}", if outcome.ok { "ok" } else { "failed" }, outcome.millis as f64 / 1000.0)
}

fn fold_json(step: StepId, kind: Kind, fold: &Fold, inside: &[(Kind, String)]) -> Value {
    let mut object = json!({"step": step, "kind": kind, "name": fold.name, "subject": fold.subject});
    if let Some(outcome) = fold.outcome {
        (object["ok"], object["millis"]) = (outcome.ok.into(), outcome.millis.into());
        if let Some((added, removed)) = outcome.changed {
            (object["added"], object["removed"]) = (added.into(), removed.into());
        }
    }
    let field = |(kind, _): &(Kind, String)| match kind {
        Kind::Input => "subject",
        Kind::Output => "output",
        Kind::Diff => "diff",
        _ => "text",
    };
    for passages in inside.chunk_by(|a, b| field(a) == field(b)) {
        object[field(&passages[0])] =
            passages.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n").into();
    }
    object
}
