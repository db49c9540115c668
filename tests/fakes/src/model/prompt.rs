//! A request as a script sees it, the same in every format.

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub system: String,
    pub turns: Vec<Turn>,
    pub tools: Vec<Offered>,
    /// Images and PDFs. A text file is part of its message.
    pub files: Vec<Sent>,
    pub model: String,
    /// The size of the request's body.
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    User(String),
    Assistant(String),
    Call { name: String, arguments: Value },
    Result { name: String, text: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offered {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl Prompt {
    pub fn last_user(&self) -> &str {
        let said = self.turns.iter().rev().find_map(|turn| match turn {
            Turn::User(text) => Some(text.as_str()),
            _ => None,
        });
        said.unwrap_or_default()
    }

    /// The tool and its text, when the last turn is a result.
    pub fn last_result(&self) -> Option<(&str, &str)> {
        match self.turns.last()? {
            Turn::Result { name, text } => Some((name, text)),
            _ => None,
        }
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }
}

impl Offered {
    pub(super) fn read(declared: &Value, schema: &str) -> Self {
        let (name, description) = (text(&declared["name"]), text(&declared["description"]));
        Self { name, description, schema: declared[schema].clone() }
    }
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content that is a string, or the texts among a list of parts.
pub(super) fn texts(content: &Value) -> String {
    let parts: Vec<_> = list(content).iter().filter_map(|part| part["text"].as_str()).collect();
    content.as_str().map_or_else(|| parts.join("\n\n"), str::to_owned)
}
