//! Reads JSON that an agent or the operator wrote, and finds all of its errors in one go.
//!
//! Serde stops at the first error. So each wrong value is replaced by one that fits, and the document is
//! read again. A type's `Deserialize` thus stays its only description.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::{Path, Segment};

use super::{text::without_bom, words::clip};

/// Each error costs several readings of the document.
const MOST_ERRORS: usize = 100;
/// Takes the place of text that is wrong or missing.
const PLACEHOLDER: &str = "<no usable value>";

/// The error has a line for each wrong field.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    parse_valid_json(text, |_| Ok(()))
}

/// The same, with the lines of `validate`, which sees as much of a faulty document as can be read.
pub fn parse_valid_json<T: DeserializeOwned>(
    text: &str,
    validate: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, String> {
    let text = without_bom(text);
    let mut json = serde_json::Deserializer::from_str(text);
    let first = match serde_path_to_error::deserialize(&mut json) {
        Ok(value) => {
            return all_valid([json.end().map_err(|error| error.to_string()), validate(&value)])
                .map(|()| value);
        }
        Err(error) if error.inner().is_data() => error.to_string(),
        Err(error) => return Err(error.to_string()),
    };
    let (value, mut errors) = match serde_json::from_str(text) {
        Ok(document) => read_past_errors::<T>(document),
        Err(syntax) => (None, vec![syntax.to_string()]),
    };
    // Only the first reading knows line numbers, and sees a key that is written twice.
    errors.retain(|error| !first.starts_with(error));
    errors.insert(0, first);
    let invalid = value.and_then(|value| validate(&value).err()).unwrap_or_default();
    let unreadable = errors.iter().map(|error| clip(error, 400));
    let invalid = invalid.lines().filter(|line| !line.contains(PLACEHOLDER)).map(str::to_owned);
    Err(unreadable.chain(invalid).collect::<Vec<_>>().join("\n"))
}

/// Every error among `results`, one to a line.
pub fn all_valid(results: impl IntoIterator<Item = Result<(), String>>) -> Result<(), String> {
    let errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
}

/// Both values, or the errors of both.
pub fn both_valid<A, B>(a: Result<A, String>, b: Result<B, String>) -> Result<(A, B), String> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (Err(a), Err(b)) => Err(format!("{a}\n{b}")),
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

fn read_past_errors<T: DeserializeOwned>(mut document: Value) -> (Option<T>, Vec<String>) {
    let mut errors = Vec::new();
    // For each place that was wrong, the values still to try there, last first.
    let mut untried = HashMap::<Vec<String>, Vec<Value>>::new();
    while errors.len() < MOST_ERRORS {
        let error = match serde_path_to_error::deserialize(&document) {
            Ok(value) => return (Some(value), errors),
            Err(error) => error,
        };
        let (message, mut place) = (error.inner().to_string(), keys(error.path()));
        let mut quoted = message.split('`').skip(1).step_by(2);
        if message.starts_with("missing field") {
            place.extend(quoted.next().map(str::to_owned));
        }
        if !untried.keys().any(|replaced| place.starts_with(replaced)) {
            errors.push(error.to_string());
        }
        let values = untried.entry(place.clone()).or_insert_with(|| {
            vec![json!({}), json!([]), json!(1), json!(true), json!(PLACEHOLDER), Value::Null]
        });
        // An enum answers the placeholder with the names that it takes.
        if quoted.next() == Some(PLACEHOLDER) {
            values.extend(quoted.next().map(Value::from));
        }
        let is_unwanted = message.starts_with("unknown field");
        if values
            .pop()
            .and_then(|new| replace(&mut document, &place, (!is_unwanted).then_some(new)))
            .is_none()
        {
            return (None, errors);
        }
    }
    errors.push(format!("reading stopped after {MOST_ERRORS} errors"));
    (None, errors)
}

fn keys(path: &Path) -> Vec<String> {
    let key = |segment: &Segment| match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
        Segment::Unknown => None,
    };
    path.iter().map_while(key).collect()
}

/// With no `new` value, removes the field.
fn replace(document: &mut Value, place: &[String], new: Option<Value>) -> Option<()> {
    let (last, above) = place.split_last()?;
    let parent = above.iter().try_fold(document, |value, key| match value {
        Value::Array(values) => values.get_mut(key.parse::<usize>().ok()?),
        other => other.get_mut(key),
    })?;
    match (parent, new) {
        (Value::Object(fields), Some(new)) => _ = fields.insert(last.clone(), new),
        (Value::Object(fields), None) => _ = fields.shift_remove(last)?,
        (Value::Array(values), Some(new)) => *values.get_mut(last.parse::<usize>().ok()?)? = new,
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::run::{Approach, Contract, Plan, Score};

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Row {
        score: Score,
        approach: Approach,
        note: Option<String>,
        #[serde(default)]
        tags: Vec<String>,
    }

    fn assert_lines(error: &str, starts: &[&str]) {
        assert_eq!(error.lines().count(), starts.len(), "{error}");
        assert!(error.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{error}");
    }

    #[test]
    fn every_kind_of_wrong_field_is_named_once() {
        let rows =
            r#"[{"score": 90, "approach": "guess", "note": 4, "tags": ["a", 2], "extra": 1}, {}, "row"]"#;
        let wanted = [
            "[0].score: 90 is out of range",
            "[0].approach: unknown variant `guess`",
            "[0].note: invalid type: integer `4`",
            "[0].tags[1]: invalid type: integer `2`",
            "[0].extra: unknown field `extra`",
            "[1]: missing field `score`",
            "[1]: missing field `approach`",
            "[2]: invalid type: string \"row\"",
        ];
        assert_lines(&parse_json::<Vec<Row>>(rows).unwrap_err(), &wanted);
    }

    #[test]
    fn what_can_be_read_is_validated_and_a_placeholder_is_never_quoted() {
        let contract = r#"{"goal": "", "items": [{"behaviour": "a", "check": "b"}, {"behaviour": "a", "check": "b"},
            {"id": "C1", "behaviour": 1, "check": ""}, {"id": "C1", "behaviour": "a", "check": "b"}]}"#;
        let wanted = [
            "items[0]: missing field `id` at line 1",
            "items[1]: missing field `id`",
            "items[2].behaviour: invalid type",
            "goal is empty",
            "items has \"C1\" twice",
            "the check of item C1 is empty",
        ];
        assert_lines(&parse_valid_json(contract, Contract::validate).unwrap_err(), &wanted);
    }

    #[test]
    fn a_plan_lists_all_that_is_wrong_with_it() {
        let plan = r#"{"features": [{"id": "a", "title": ""}, {"id": "b", "title": "B"}],
            "sprints": [{"id": [], "title": "S", "features": ["x", "y"]}]}"#;
        let wanted = [
            "sprints[0].id: a sprint's id is text",
            "missing field `title`",
            "the title of feature a is empty",
            "sprint 1 names \"x\"",
            "sprint 1 names \"y\"",
            "feature \"a\" is in no sprint",
            "feature \"b\" is in no sprint",
        ];
        assert_lines(&parse_valid_json(plan, |plan: &Plan| plan.validate(true)).unwrap_err(), &wanted);
    }

    #[test]
    fn a_document_of_another_shape_or_with_endless_errors_is_not_read_for_ever() {
        assert_lines(&parse_json::<Contract>("7").unwrap_err(), &["invalid type: integer `7`"]);
        assert_lines(&parse_json::<Contract>(r#"{"goal": 1, "#).unwrap_err(), &["goal: invalid type", "EOF"]);
        let error = parse_json::<Vec<bool>>(&json!(vec![0; 500]).to_string()).unwrap_err();
        assert_eq!(error.lines().last(), Some("reading stopped after 100 errors"));
    }
}
