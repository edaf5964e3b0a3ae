//! Writes changed criteria back into their file, touching only what differs.

use std::path::Path;

use color_eyre::eyre::Result;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

use super::parse;
use crate::{
    run::{Criteria, Criterion, Example},
    settings::{Source, source::rewrite},
};

/// The keys of one table, each with its value or `None` to leave it out.
type Fields = Vec<(&'static str, Option<Value>)>;

/// Makes the file say `criteria`. Criteria that would not load are refused, and the file stays as it was.
pub fn update(path: &Path, criteria: &Criteria) -> Result<()> {
    rewrite(path, |source| edited(source, criteria))
}

/// The text of `source`, changed to say `criteria`. The examples of a removed criterion go with it.
pub fn edited(source: &Source, criteria: &Criteria) -> Result<String> {
    let mut document: DocumentMut = source
        .text
        .parse()
        .map_err(|error: toml_edit::TomlError| source.toml_error(error.span(), error.message()))?;
    let browser = (criteria.browser || document.contains_key("browser")).then(|| criteria.browser.into());
    set_fields(&mut document, vec![("name", text(&criteria.name)), ("browser", browser)]);
    let applies = |example: &&Example| example.criterion.as_ref().is_none_or(|id| criteria.get(id).is_some());
    set_tables(&mut document, "criterion", 1, criteria.criteria.iter().map(criterion_fields).collect());
    set_tables(
        &mut document,
        "example",
        2,
        criteria.examples.iter().filter(applies).map(example_fields).collect(),
    );
    let changed = Source { path: source.path.clone(), text: document.to_string() };
    parse(&changed)?;
    Ok(changed.text)
}

fn criterion_fields(criterion: &Criterion) -> Fields {
    vec![
        ("id", text(&criterion.id)),
        ("name", text(&criterion.name)),
        ("weight", number(criterion.weight)),
        ("threshold", number(criterion.threshold.get())),
        ("description", text(&criterion.description)),
    ]
}

fn example_fields(example: &Example) -> Fields {
    vec![
        ("criterion", example.criterion.as_deref().and_then(text)),
        ("saw", text(&example.saw)),
        ("said", example.said.as_deref().and_then(text)),
        ("score", example.score.and_then(|score| number(score.get()))),
        ("why", text(&example.why)),
    ]
}

fn text(words: &str) -> Option<Value> {
    Some(words.trim().into())
}

fn number(value: f64) -> Option<Value> {
    Some(if value.fract() == 0.0 { (value as i64).into() } else { value.into() })
}

/// Whether two values mean the same, however each is spelled.
fn alike(old: Option<&Value>, new: Option<&Value>) -> bool {
    fn meaning(value: &Value) -> (Option<&str>, Option<f64>, Option<bool>) {
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
        (value.as_str().map(str::trim), number, value.as_bool())
    }
    old.map(meaning) == new.map(meaning)
}

fn says(table: &Table, (key, value): &(&str, Option<Value>)) -> bool {
    alike(table.get(key).and_then(Item::as_value), value.as_ref())
}

fn set_fields(table: &mut Table, fields: Fields) {
    for field in fields {
        if says(table, &field) {
            continue;
        }
        match (table.get_mut(field.0).and_then(Item::as_value_mut), field.1) {
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(table.insert(field.0, new.into())),
            (_, None) => drop(table.remove(field.0)),
        }
    }
}

/// Gives each wanted entry its old table, comments and all: the one whose first `identity` fields match,
/// or else one that is alike in most fields, as a renamed or reworded entry is.
fn set_tables(document: &mut DocumentMut, key: &str, identity: usize, wanted: Vec<Fields>) {
    let old = document.get(key).cloned().and_then(|item| item.into_array_of_tables().ok());
    let mut old: Vec<Table> = old.into_iter().flatten().collect();
    let mut claim = |fits: &dyn Fn(&Table) -> bool| old.iter().position(fits).map(|at| old.remove(at));
    let same: Vec<_> = wanted
        .iter()
        .map(|fields| claim(&|table| fields[..identity].iter().all(|field| says(table, field))))
        .collect();
    let mut tables = ArrayOfTables::new();
    for (fields, same) in wanted.into_iter().zip(same) {
        let similar =
            |table: &Table| fields.iter().filter(|field| says(table, field)).count() + 1 >= fields.len();
        let mut table = same.or_else(|| claim(&similar)).unwrap_or_default();
        set_fields(&mut table, fields);
        tables.push(table);
    }
    // The kept tables share out their old places in the file, in their new order.
    let mut places: Vec<_> = tables.iter().filter_map(Table::position).collect();
    places.sort_unstable();
    for (table, place) in tables.iter_mut().filter(|table| table.position().is_some()).zip(places) {
        table.set_position(Some(place));
    }
    document[key] = Item::ArrayOfTables(tables);
}
