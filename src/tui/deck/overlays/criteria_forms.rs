//! The criteria editor's forms. Each writes the file, which stays the one source of the criteria.

use color_eyre::eyre::{Result, ensure, eyre};

use super::{dialog::Dialog, document::Document};
use crate::{
    run::{Command, Criteria, Criterion, Example, Score, words::error_line},
    settings::{Source, criteria, write_atomically},
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Job, done, order},
        },
        widgets::Field,
    },
};

const WHOLE_VERDICT: &str = "(any)";

fn reload(saved: Result<()>, cx: &ViewContext<'_>) -> Result<Job, String> {
    saved.map_err(|error| error_line(&error))?;
    order(cx, Command::ReloadCriteria, "")
}

/// Applies `change` to what the file says now, so that a save from another editor is not lost.
pub fn change_file(
    cx: &ViewContext<'_>,
    change: impl FnOnce(&mut Criteria) -> Result<()>,
) -> Result<Job, String> {
    let file = &cx.state.setup.criteria_file;
    let saved = criteria::load(file).and_then(|mut current| {
        change(&mut current)?;
        criteria::update(file, &current)
    });
    reload(saved, cx)
}

/// Puts `new` in the place of the entry that `is_old`, or at the end if there never was one.
fn replace<T>(list: &mut Vec<T>, is_old: Option<impl Fn(&T) -> bool>, new: T) -> Result<()> {
    match is_old {
        Some(is_old) => {
            *list
                .iter_mut()
                .find(|entry| is_old(entry))
                .ok_or_else(|| eyre!("it is no longer in the file"))? = new
        }
        None => list.push(new),
    }
    Ok(())
}

fn filled(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("this cannot be empty".to_owned()) } else { Ok(text.to_owned()) }
}

fn free_id(name: &str, criteria: &Criteria) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let base = Some(words.collect::<Vec<_>>().join("_").to_lowercase()).filter(|id| !id.is_empty());
    let base = base.unwrap_or_else(|| "criterion".to_owned());
    let mut ids = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
    ids.find(|id| criteria.get(id).is_none()).unwrap_or_default()
}

pub fn criterion(old: Option<&Criterion>) -> Dialog {
    let text = |of: fn(&Criterion) -> String, new: &str| old.map_or(new.to_owned(), of);
    let fields = vec![
        Field::line("Name", &text(|old| old.name.clone(), ""))
            .help("New wording makes an open verdict stale."),
        Field::line("Weight", &text(|old| old.weight.to_string(), "1"))
            .help("Its share of the weighted score."),
        Field::line("Threshold", &text(|old| old.threshold.to_string(), "6"))
            .help("A score below this fails the round."),
        Field::lines("Description", &text(|old| old.description.trim().to_owned(), ""), 10)
            .help("What a high score takes, and what fails. Both agents read it."),
    ];
    let (title, id) =
        (if old.is_some() { "Edit the criterion" } else { "New criterion" }, old.map(|old| old.id.clone()));
    let dialog = Dialog::new(title, "save", fields, move |form, cx| {
        let name = form.parse(0, filled)?;
        let weight = form.parse(1, |text| text.parse().map_err(|_| format!("{text:?} is not a number")))?;
        let (threshold, description) = (form.parse(2, str::parse)?, form.parse(3, filled)?);
        Some(change_file(cx, |criteria| {
            let new = Criterion {
                id: id.clone().unwrap_or_else(|| free_id(&name, criteria)),
                name,
                weight,
                threshold,
                description,
            };
            replace(&mut criteria.criteria, id.as_ref().map(|id| move |old: &Criterion| old.id == *id), new)
        }))
    });
    dialog.drafted(old)
}

pub fn example(old: Option<&Example>, criteria: &Criteria) -> Dialog {
    let text = |of: fn(&Example) -> Option<String>| old.and_then(of).unwrap_or_default();
    let ids = criteria.criteria.iter().map(|criterion| criterion.id.as_str()).chain([WHOLE_VERDICT]);
    let about = old.map_or("", |old| old.criterion.as_deref().unwrap_or(WHOLE_VERDICT));
    let fields = vec![
        Field::choice("Criterion", ids, about),
        Field::lines("What was seen", &text(|old| Some(old.saw.trim().to_owned())), 4),
        Field::line("Right score", &text(|old| old.score.map(|score| score.to_string())))
            .help("From 0 to 10."),
        Field::lines("Why", &text(|old| Some(old.why.trim().to_owned())), 4),
    ];
    let (title, was) = (if old.is_some() { "Edit the example" } else { "New example" }, old.cloned());
    let dialog = Dialog::new(title, "save", fields, move |form, cx| {
        let new = Example {
            criterion: Some(form.text(0)).filter(|id| id != WHOLE_VERDICT),
            saw: form.parse(1, filled)?,
            score: form.parse(2, |text| (!text.is_empty()).then(|| text.parse::<Score>()).transpose())?,
            why: form.parse(3, filled)?,
            said: was.as_ref().and_then(|was| was.said.clone()),
        };
        let is_old = was.as_ref().map(|was| move |example: &Example| example == was);
        Some(change_file(cx, |criteria| replace(&mut criteria.examples, is_old, new)))
    });
    dialog.drafted(old)
}

pub fn save_as() -> Dialog {
    let fields = vec![
        Field::line("Name", "")
            .help("Saves these criteria with your lessons as examples, for --criteria NAME."),
        Field::choice("If it exists", ["keep it", "replace it"], ""),
    ];
    Dialog::new("Save for other runs", "save", fields, |form, cx| {
        let (state, name) = (cx.state, form.parse(0, filled)?);
        let taught = state.criteria().clone().taught(&state.lessons);
        let saved =
            criteria::save(cx.paths, &name, &taught, &state.setup.criteria_file, form.text(1) != "keep it");
        let said =
            |file: std::path::PathBuf| done(format!("Saved for --criteria {name}, in {}", file.display()));
        Some(saved.map(said).map_err(|error| error_line(&error)))
    })
}

/// The file as it is, broken or not.
pub fn file(cx: &ViewContext<'_>) -> Effect {
    let source = match Source::read(&cx.state.setup.criteria_file) {
        Ok(source) => source,
        Err(error) => return Effect::Refuse(error_line(&error)),
    };
    let about = ("Edit the criteria file", ".toml", "It is checked before it is saved.");
    Effect::open(Document::new(about, source.text.clone(), move |text, cx| {
        let save = || {
            let text = format!("{}\n", text.trim_end());
            criteria::parse(&Source { path: "line".into(), text: text.clone() })?;
            ensure!(
                Source::read(&source.path)? == source,
                "the file was saved from elsewhere since this was opened"
            );
            write_atomically(&source.path, &text)
        };
        reload(save(), cx).map_err(|error| {
            let located = error.strip_prefix("line:").and_then(|rest| rest.split_once(": "));
            located
                .and_then(|(line, cause)| Some((line.parse().ok()?, cause.to_owned())))
                .unwrap_or((0, error.clone()))
        })
    }))
}
