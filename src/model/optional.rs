//! The parts of a request that a strict server may refuse, and that it can do without.

use std::{
    fmt,
    sync::{Mutex, PoisonError},
};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    Field(&'static str),
    /// On Chat Completions. To leave the effort out is no cure, since the model then reasons by default.
    ReasoningWithTools,
}

/// The notice for the transcript.
impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(field) => write!(f, "The server refuses `{field}`, so that is left out from now on"),
            Self::ReasoningWithTools => f.write_str(
                "The server refuses reasoning beside tools, so the effort is `none` from now on. \
                 An agent of the kind `openai` can have both",
            ),
        }
    }
}

/// The address and model, and what was refused there. Every lane of the engine learns from the first.
static REFUSED: Mutex<Vec<(String, Refused)>> = Mutex::new(Vec::new());

pub(super) fn refused(place: &str) -> Vec<Refused> {
    let all = REFUSED.lock().unwrap_or_else(PoisonError::into_inner);
    all.iter().filter(|(known, _)| known == place).map(|(_, part)| *part).collect()
}

/// The part that `complaint` names, unless it was among the first `left_out` and so cannot be the cause.
pub(super) fn refuse(place: &str, complaint: &str, left_out: usize) -> Option<Refused> {
    let known = refused(place);
    let wants_no_effort = ["tools", "reasoning_effort", "'none'"].iter().all(|sign| complaint.contains(sign));
    let fields = FIELDS.into_iter().filter(|field| names(complaint, field)).map(Refused::Field);
    let mut named = wants_no_effort.then_some(Refused::ReasoningWithTools).into_iter().chain(fields);
    let part = named.find(|part| !known[..left_out].contains(part))?;
    if !known.contains(&part) {
        REFUSED.lock().unwrap_or_else(PoisonError::into_inner).push((place.to_owned(), part));
    }
    Some(part)
}

/// One that is an ordinary word counts only in quotes or in a path.
fn names(complaint: &str, field: &str) -> bool {
    let is_named = |(at, _)| field.contains('_') || complaint[..at].ends_with(['.', '\'', '"', '`']);
    complaint.match_indices(field).any(is_named)
}

pub(super) fn without(body: Vec<u8>, refused: &[Refused]) -> Vec<u8> {
    let parsed = (!refused.is_empty()).then(|| serde_json::from_slice::<Value>(&body).ok()).flatten();
    parsed.map_or(body, |mut value| {
        for part in refused {
            match part {
                Refused::Field(field) => remove(&mut value, field),
                Refused::ReasoningWithTools => value["reasoning_effort"] = "none".into(),
            }
        }
        value.to_string().into_bytes()
    })
}

fn remove(value: &mut Value, field: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, field)),
        Value::Object(object) => {
            object.retain(|key, _| key != field);
            object
                .iter_mut()
                .filter(|(key, _)| !OPAQUE.contains(&&***key))
                .for_each(|(_, inner)| remove(inner, field));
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
        assert_eq!(refuse("a", complaint, 0), Some(Refused::Field("eager_input_streaming")));
        assert_eq!((refuse("a", complaint, 0).is_some(), refuse("a", complaint, 1)), (true, None));
        assert_eq!((refuse("b", "The request must include a model", 0), refused("b")), (None, Vec::new()));
        assert_eq!(
            refuse("b", "Verify your organization (`reasoning.summary`)", 0),
            Some(Refused::Field("summary"))
        );
    }

    #[test]
    fn a_tools_own_fields_stay() {
        let body = |strict: Value| {
            json!({"tools": [{"parameters": {"strict": 1}}, strict]}).to_string().into_bytes()
        };
        assert_eq!(without(body(json!({"strict": false})), &[Refused::Field("strict")]), body(json!({})));
    }
}
