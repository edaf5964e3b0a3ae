//! An id type for each kind of thing in a run, so that one cannot stand in for another.

use std::{borrow::Borrow, fmt, num::ParseIntError, ops::Deref, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize};

/// Ids that count from 1, in the order in which their things were made.
macro_rules! numbered {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The id of the next thing to join `all`.
            pub fn next_in<T>(all: &[T]) -> Self {
                Self(all.len() as u32 + 1)
            }

            /// Its place in a list of all such things. That of 0 is past the end of any list.
            pub fn index(self) -> usize {
                (self.0 as usize).wrapping_sub(1)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    )+};
}

/// Ids that agents and people write.
macro_rules! named {
    ($($name:ident),+) => {$(
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

numbered!(RequestId, LaneId, StepId, GateId, SteeringId, LessonId);
named!(SprintId, ItemId, FindingId, CheckId);

impl CheckId {
    /// Each grading's checks have a folder of their own, so that names never collide.
    pub fn new(grading: StepId, name: &str) -> Self {
        Self(format!("{grading}/{name}"))
    }

    pub fn file_name(&self) -> &str {
        self.split_once('/').map_or(self, |(_, name)| name)
    }
}

impl SprintId {
    pub fn numbered(number: usize) -> Self {
        Self(format!("S{number}"))
    }

    /// Planners write a sprint's id as a number as often as they write it as text.
    pub(super) fn from_text_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a sprint's id is text or a whole number")]
        enum Written {
            Text(String),
            Number(u64),
        }
        Ok(match Option::deserialize(from)? {
            Some(Written::Text(text)) => text.trim().into(),
            Some(Written::Number(number)) => number.to_string().into(),
            None => Self::default(),
        })
    }

    pub(super) fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Self>>, D::Error> {
        #[derive(Deserialize)]
        struct Written(#[serde(deserialize_with = "SprintId::from_text_or_number")] SprintId);
        Ok(Option::<Vec<Written>>::deserialize(from)?.map(|ids| ids.into_iter().map(|id| id.0).collect()))
    }
}
