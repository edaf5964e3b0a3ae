//! `criteria`: the live editor's work, from the command line.

use clap::Subcommand;
use color_eyre::eyre::{Result, ensure, eyre};

use super::{
    bad_input,
    target::Target,
    terminal::{say, say_json, say_table, warn},
};
use crate::{
    link,
    run::{Command, Criteria, Criterion, LessonId, Score, State, words::count},
    settings::{Paths, criteria},
    store,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck criteria show frontend
  sprintdeck criteria set functionality --threshold 8
  sprintdeck criteria add speed --description \"Every page answers within 200 ms.\"
  sprintdeck criteria save house-style";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Verb {
    /// Print a run's criteria, or check and print a set or a file
    Show {
        /// A set's name or a file, instead of a run
        #[arg(value_name = "NAME|FILE", conflicts_with = "run")]
        set: Option<String>,
        /// For scripts
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Change a criterion's threshold, weight or wording
    Set(Edit),
    /// Add a criterion, with weight 1 and threshold 6 unless given
    Add(Edit),
    /// Remove a criterion and its examples
    Remove {
        id: String,
        #[command(flatten)]
        target: Target,
    },
    /// List what changed in each version
    Versions(Target),
    /// List what the evaluator has learned from your overrides
    Lessons(Target),
    /// Delete a lesson
    Forget {
        /// Its number in `criteria lessons`
        number: LessonId,
        #[command(flatten)]
        target: Target,
    },
    /// Save the criteria and their lessons, for `run --criteria NAME`
    Save {
        name: String,
        /// Replace a saved set of that name
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Edit {
    /// The criterion's id
    id: String,
    /// The lowest score that passes, from 0 to 10
    #[arg(long, value_name = "N")]
    threshold: Option<Score>,
    /// Its share of the weighted score
    #[arg(long, value_name = "N")]
    weight: Option<f64>,
    /// The name that is shown
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// What a high score takes, and what fails
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, paths: &Paths) -> Result<()> {
    let state_of = |target: &Target| store::load(&target.to_read(paths)?);
    match args.verb.unwrap_or(Verb::Show { set: None, json: false, target: args.target }) {
        Verb::Show { set: Some(set), json, .. } => {
            show(&criteria::resolve(paths, &set).map_err(bad_input)?.criteria, json)
        }
        Verb::Show { set: None, json, target } => show_run(&state_of(&target)?, json),
        Verb::Set(edit) => change(&edit.target, paths, |set| edit.set(set)).await,
        Verb::Add(edit) => change(&edit.target, paths, |set| edit.add(set)).await,
        Verb::Remove { id, target } => {
            change(&target, paths, |set| place_of(&id, set).map(|place| drop(set.criteria.remove(place))))
                .await
        }
        Verb::Versions(target) => state_of(&target).map(|state| versions(&state)),
        Verb::Lessons(target) => state_of(&target).map(|state| lessons(&state)),
        Verb::Forget { number, target } => {
            link::send(&target.to_steer(paths)?, Command::DeleteLesson { id: number }).await?;
            say(format!("Deleted lesson {number}."));
            Ok(())
        }
        Verb::Save { name, force, target } => {
            save(&state_of(&target)?, &name, force, paths).map_err(bad_input)
        }
    }
}

fn place_of(id: &str, set: &Criteria) -> Result<usize> {
    let ids: Vec<_> = set.criteria.iter().map(|criterion| criterion.id.as_str()).collect();
    let place = ids.iter().position(|known| *known == id);
    place.ok_or_else(|| eyre!("there is no criterion {id:?}; the ids are {}", ids.join(", ")))
}

impl Edit {
    fn set(&self, set: &mut Criteria) -> Result<()> {
        let place = place_of(&self.id, set)?;
        ensure!(
            self.threshold.is_some()
                || self.weight.is_some()
                || self.name.is_some()
                || self.description.is_some(),
            "no change was given\nhint: Pass --threshold, --weight, --name or --description."
        );
        let criterion = &mut set.criteria[place];
        criterion.threshold = self.threshold.unwrap_or(criterion.threshold);
        criterion.weight = self.weight.unwrap_or(criterion.weight);
        criterion.name = self.name.as_ref().unwrap_or(&criterion.name).clone();
        criterion.description = self.description.as_ref().unwrap_or(&criterion.description).clone();
        Ok(())
    }

    fn add(&self, set: &mut Criteria) -> Result<()> {
        ensure!(
            set.get(&self.id).is_none(),
            "there is a criterion {:?} already\nhint: Change it with `criteria set`.",
            self.id
        );
        ensure!(self.description.is_some(), "a new criterion needs a --description");
        let (id, threshold) = (self.id.clone(), Score::try_from(6.0).map_err(|error| eyre!(error))?);
        set.criteria.push(Criterion {
            name: id.clone(),
            id,
            weight: 1.0,
            threshold,
            description: String::new(),
        });
        self.set(set)
    }
}

/// The file is what counts, so it is changed first, and the engine then reads it.
async fn change(
    target: &Target,
    paths: &Paths,
    edit: impl FnOnce(&mut Criteria) -> Result<()>,
) -> Result<()> {
    let run = target.to_steer(paths)?;
    let file = store::load(&run)?.setup.criteria_file;
    let before = criteria::load(&file).map_err(bad_input)?;
    let mut wanted = before.clone();
    edit(&mut wanted).and_then(|()| criteria::update(&file, &wanted)).map_err(bad_input)?;
    link::send(&run, Command::ReloadCriteria).await?;
    let state = store::load(&run)?;
    match state.criteria().changes_since(&before).as_slice() {
        [] => say("Nothing changed."),
        changes => say(format!("Version {}: {}.", state.criteria_version(), changes.join("; "))),
    }
    if let Some(verdict) = state.open_verdict() {
        let stale =
            if verdict.stale { " It is stale; `sprintdeck regrade` grades the commit again." } else { "" };
        say(format!("The open verdict: {}{stale}", verdict.headline()));
    }
    Ok(())
}

fn show_run(state: &State, json: bool) -> Result<()> {
    if let Some(fault) = &state.criteria_fault {
        warn(format!("The file is broken, so the last good version is in force. {fault}"));
    }
    if !json {
        say(format!("Version {} of {}", state.criteria_version(), state.setup.criteria_file.display()));
    }
    show(state.criteria(), json)
}

fn show(set: &Criteria, json: bool) -> Result<()> {
    if json {
        return say_json(set);
    }
    let browser = if set.browser { ", graded in a browser" } else { "" };
    say(format!("{}, with {}{browser}", set.name, count(set.examples.len(), "example")));
    for Criterion { id, name, weight, threshold, description } in &set.criteria {
        say(format!("\n{name} ({id}): threshold {threshold}, weight {weight}"));
        description.lines().for_each(|line| say(format!("    {line}").trim_end()));
    }
    Ok(())
}

fn versions(state: &State) {
    let first = format!("as the run began: {}", state.criteria_at(1).name);
    let later = state.criteria_versions.windows(2).map(|pair| pair[1].changes_since(&pair[0]).join("; "));
    let verdicts = state.verdicts();
    let row = |(version, changes): (u32, String)| {
        let judged = verdicts.iter().filter(|verdict| verdict.judged_under == version).count();
        vec![version.to_string(), judged.to_string(), changes]
    };
    let heading = ["VERSION", "VERDICTS", "CHANGES"].map(str::to_owned).into();
    say_table(
        &[heading]
            .into_iter()
            .chain((1..).zip([first].into_iter().chain(later)).map(row))
            .collect::<Vec<_>>(),
    );
}

fn lessons(state: &State) {
    if state.kept_lessons().next().is_none() {
        say("There are no lessons. Each override makes one.");
    }
    for lesson in state.kept_lessons() {
        let example = &lesson.example;
        let ruled = example.score.map(|score| format!("It scores {score}. ")).unwrap_or_default();
        say(format!("Lesson {}", lesson.id));
        say(format!("    saw        {}", example.saw));
        say(format!("    evaluator  {}", example.said.as_deref().unwrap_or_default()));
        say(format!("    you        {ruled}{}", example.why));
    }
}

fn save(state: &State, name: &str, force: bool, paths: &Paths) -> Result<()> {
    let taught = state.criteria().clone().taught(&state.lessons);
    let file = criteria::save(paths, name, &taught, &state.setup.criteria_file, force)?;
    let lessons = count(taught.examples.len() - state.criteria().examples.len(), "lesson");
    say(format!("Saved {} with {lessons}. Use it with: --criteria {name}", file.display()));
    Ok(())
}
