//! The form of a criteria file, and its checks.

use std::collections::HashSet;

use color_eyre::eyre::Result;
use serde::Deserialize;
use toml::Spanned;

use crate::{
    run::{Criteria, Criterion, Example, Score},
    settings::Source,
};

const HEAVIEST: f64 = 1000.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Words,
    #[serde(default)]
    browser: bool,
    #[serde(default)]
    criterion: Vec<CriterionTable>,
    #[serde(default)]
    example: Vec<ExampleTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[criterion]] table")]
struct CriterionTable {
    id: Spanned<Words>,
    name: Words,
    weight: Weight,
    threshold: Score,
    description: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[example]] table")]
struct ExampleTable {
    criterion: Option<Spanned<Words>>,
    saw: String,
    said: Option<String>,
    score: Option<Spanned<Score>>,
    why: String,
}

/// Text that says something, without the white space around it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Words(String);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            Err("this text cannot be empty")
        } else {
            Ok(Self(text.trim().to_owned()))
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Weight(f64);

impl TryFrom<f64> for Weight {
    type Error = String;

    fn try_from(weight: f64) -> Result<Self, String> {
        if weight > 0.0 && weight <= HEAVIEST {
            return Ok(Self(weight));
        }
        Err(format!("{weight} is out of range: a weight is above 0 and at most {HEAVIEST}"))
    }
}

pub fn parse(source: &Source) -> Result<Criteria> {
    let file: File = source.parse()?;
    let ids = ids_of(&file.criterion, source)?;
    let examples =
        file.example.into_iter().map(|table| example(table, &ids, source)).collect::<Result<_>>()?;
    let criterion = |table: CriterionTable| Criterion {
        id: table.id.into_inner().0,
        name: table.name.0,
        weight: table.weight.0,
        threshold: table.threshold,
        description: table.description.0,
    };
    let criteria = file.criterion.into_iter().map(criterion).collect();
    Ok(Criteria { name: file.name.0, browser: file.browser, criteria, examples })
}

fn ids_of<'a>(tables: &'a [CriterionTable], source: &Source) -> Result<HashSet<&'a str>> {
    if tables.is_empty() {
        return Err(source.error_at(0, "there are no criteria\nhint: Add a [[criterion]] table."));
    }
    let mut ids = HashSet::new();
    for table in tables {
        let (id, at) = (table.id.get_ref().0.as_str(), table.id.span().start);
        if id.contains(|c: char| c.is_control() || c == '=') {
            return Err(source.error_at(at, format!("the id {id:?} must be one line, without `=`")));
        }
        if !ids.insert(id) {
            return Err(source.error_at(at, format!("duplicate id {id:?}: each criterion needs its own")));
        }
    }
    Ok(ids)
}

fn example(table: ExampleTable, ids: &HashSet<&str>, source: &Source) -> Result<Example> {
    match (&table.criterion, &table.score) {
        (Some(id), _) if !ids.contains(id.get_ref().0.as_str()) => {
            let cause = format!("this example is for {:?}, but no criterion has that id", id.get_ref().0);
            Err(source.error_at(id.span().start, cause))
        }
        (None, Some(score)) => {
            Err(source.error_at(score.span().start, "a score needs the `criterion` it is for"))
        }
        _ => Ok(Example {
            criterion: table.criterion.map(|id| id.into_inner().0),
            saw: table.saw.trim().to_owned(),
            said: table.said.map(|said| said.trim().to_owned()),
            score: table.score.map(Spanned::into_inner),
            why: table.why.trim().to_owned(),
        }),
    }
}
