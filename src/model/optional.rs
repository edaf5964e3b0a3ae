//! The fields of a request that a strict server may refuse, and that it can do without.

use std::sync::{Mutex, PoisonError};

use serde_json::Value;

/// Each field, after any that a complaint about it would name too.
const FIELDS: [&str; 11] = [
    "eager_input_streaming",
    "ttl",
    "cache_control",
    "display",
    "output_config",
    "stream_options",
    "reasoning_effort",
    "prompt_cache_key",
    "summary",
    "include",
    "strict",
];
/// These hold what a tool or a model wrote, where the same names mean something else.
const OPAQUE: [&str; 5] = ["input_schema", "parameters", "input", "tool_calls", "reasoning_details"];

/// The address and model, and a field that was refused there. Every lane of the engine learns from the first.
static REFUSED: Mutex<Vec<(String, &str)>> = Mutex::new(Vec::new());

pub(super) fn refused(place: &str) -> Vec<&'static str> {
    let all = REFUSED.lock().unwrap_or_else(PoisonError::into_inner);
    all.iter().filter(|(known, _)| known == place).map(|(_, field)| *field).collect()
}

/// The field that `complaint` names, unless it was among the first `left_out` and so cannot be the cause.
pub(super) fn refuse(place: &str, complaint: &str, left_out: usize) -> Option<&'static str> {
    let known = refused(place);
    let field =
        FIELDS.into_iter().find(|field| names(complaint, field) && !known[..left_out].contains(field))?;
    if !known.contains(&field) {
        REFUSED.lock().unwrap_or_else(PoisonError::into_inner).push((place.to_owned(), field));
    }
    Some(field)
}

/// One that is an ordinary word counts only in quotes or in a path.
fn names(complaint: &str, field: &str) -> bool {
    let is_named = |(at, _)| field.contains('_') || complaint[..at].ends_with(['.', '\'', '"', '`']);
    complaint.match_indices(field).any(is_named)
}

pub(super) fn without(body: Vec<u8>, fields: &[&str]) -> Vec<u8> {
    let parsed = (!fields.is_empty()).then(|| serde_json::from_slice(&body).ok()).flatten();
    parsed.map_or(body, |mut value| {
        remove(&mut value, fields);
        value.to_string().into_bytes()
    })
}

fn remove(value: &mut Value, fields: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, fields)),
        Value::Object(object) => {
            object.retain(|key, _| !fields.contains(&&**key));
            object
                .iter_mut()
                .filter(|(key, _)| !OPAQUE.contains(&&***key))
                .for_each(|(_, inner)| remove(inner, fields));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_dropped_once_and_only_where_it_is_named() {
        let complaint = "tools.0.eager_input_streaming: Extra inputs are not permitted";
        assert_eq!(refuse("a", complaint, 0), Some("eager_input_streaming"));
        assert_eq!((refuse("a", complaint, 0).is_some(), refuse("a", complaint, 1)), (true, None));
        assert_eq!((refuse("b", "The request must include a model", 0), refused("b")), (None, Vec::new()));
        assert_eq!(refuse("b", "Verify your organization (`reasoning.summary`)", 0), Some("summary"));
    }

    #[test]
    fn a_tools_own_fields_stay() {
        let body = |strict: Value| {
            json!({"tools": [{"parameters": {"strict": 1}}, strict]}).to_string().into_bytes()
        };
        assert_eq!(without(body(json!({"strict": false})), &["strict"]), body(json!({})));
    }
}
