//! A tool as a model is offered it.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::repair::is_blank;
use super::schema;
use super::settings::Format;

const MAX_DESCRIPTION_CHARS: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Schema,
}

impl Tool {
    /// A description that every provider takes.
    pub(super) fn about(&self) -> &str {
        let text = if is_blank(&self.description) { &self.name } else { &self.description };
        text.char_indices().nth(MAX_DESCRIPTION_CHARS).map_or(text, |(end, _)| &text[..end])
    }
}

/// A tool's schema as its server sent it. Copies share it, and what every request works out from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema(Arc<Known>);

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
struct Known {
    sent: Value,
    #[serde(skip)]
    bytes: OnceLock<usize>,
    /// For the first format that asked, which in most deployments is the only one.
    #[serde(skip)]
    cleaned: OnceLock<Box<(Format, Value)>>,
}

impl Schema {
    /// Its length as JSON.
    pub(crate) fn bytes(&self) -> usize {
        *self.0.bytes.get_or_init(|| self.0.sent.to_string().len())
    }

    pub(crate) fn edited(&self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut copy = self.0.sent.clone();
        edit(&mut copy);
        copy.into()
    }

    pub(super) fn cleaned(&self, format: Format) -> Value {
        let clean = || schema::clean(self, format);
        let (known_for, known) = &**self.0.cleaned.get_or_init(|| Box::new((format, clean())));
        if *known_for == format { known.clone() } else { clean() }
    }
}

impl From<Value> for Schema {
    fn from(sent: Value) -> Self {
        Self(Arc::new(Known { sent, bytes: OnceLock::new(), cleaned: OnceLock::new() }))
    }
}

impl Deref for Schema {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.sent
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Schema {}

#[test]
fn each_format_gets_its_own_cleaning_of_a_shared_schema() {
    let schema = Schema::from(serde_json::json!({"properties": {"a": {"minLength": 1}}}));
    let keeps_it = |format| schema.clone().cleaned(format)["properties"]["a"]["minLength"] == 1;
    let formats = [Format::Anthropic, Format::Gemini, Format::Anthropic];
    assert_eq!(formats.map(keeps_it), [true, false, true]);
}
