//! The names of agents and servers, which appear in commands and in tool names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, prose};

const LONGEST: usize = 48;

macro_rules! name {
    ($name:ident, $noun:literal) => {
        #[derive(
            Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, sqlx::Type,
        )]
        #[serde(try_from = "String")]
        #[sqlx(transparent, no_pg_array)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                checked(text, $noun).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(AgentName, "an agent");
name!(ServerName, "a server");

impl Default for AgentName {
    fn default() -> Self {
        Self("main".into())
    }
}

impl ServerName {
    /// The nearest valid name to any text.
    pub fn like(text: &str) -> Self {
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        name.truncate(LONGEST);
        name.trim_end_matches('-').parse().unwrap_or_else(|_| Self("server".into()))
    }
}

/// `__` separates a server's name from its tool's, so it may not be in a name or form at its end.
fn checked(text: &str, noun: &str) -> Result<String, Error> {
    let name = text.trim().to_ascii_lowercase();
    let plain = |c: char| c.is_ascii_alphanumeric();
    let valid = name.len() <= LONGEST
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|c| plain(c) || c == '-' || c == '_')
        && !name.contains("__");
    valid.then_some(name).ok_or_else(|| {
        Error::Refused(format!(
            "\"{}\" cannot name {noun}. Use up to {LONGEST} letters and digits, joined by - or a single _.",
            prose::label(text)
        ))
    })
}
