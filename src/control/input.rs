//! Reading what the user gave, and blaming it when it is wrong.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use color_eyre::eyre::Report;
use strum::VariantArray;

use crate::run::{Refusal, words::error_text};

/// Marks an error as the fault of what the user gave, for exit code 2.
pub fn bad_input(error: impl Into<Problem>) -> Report {
    Refusal(error.into().0).into()
}

/// A message or an error, with any hint.
pub struct Problem(String);

impl From<Report> for Problem {
    fn from(error: Report) -> Self {
        Self(error_text(&error))
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

/// Reads a flag that takes one of an enum's names.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Copy + Into<&'static str> + Send + Sync,
{
    let named = |name: String| {
        T::VARIANTS.iter().copied().find(|value| name == (*value).into()).ok_or("no such value")
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(|value| -> &str { (*value).into() })).try_map(named)
}
