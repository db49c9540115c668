//! History as it is stored. Rows outlive releases, so a field may be added but never renamed.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::channel::File;

/// Prose takes about four bytes a token. JSON and most scripts other than Latin take fewer.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_MESSAGE: usize = 4;
const TOKENS_PER_IMAGE: usize = 1600;
const PDF_BYTES_PER_TOKEN: usize = 50;

const PDF: &str = "application/pdf";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<Attached>,
    },
    Assistant(Said),
    Result {
        call: String,
        tool: String,
        text: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The provider and model that said it, which alone get the opaque fields back.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub by: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub opaque: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Always an object in a reply.
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Map<String, Value>,
}

/// A file in a form that models read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attached {
    pub name: String,
    #[serde(flatten)]
    pub(super) content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Binary { media_type: String, base64: Arc<str> },
    Text { text: String },
}

impl Attached {
    /// Judges by the bytes, since providers refuse a file whose declared type is wrong.
    pub fn from_file(file: &File) -> Option<Self> {
        let content = if let Some(media_type) = sniff(&file.bytes) {
            let base64 = BASE64_STANDARD.encode(&file.bytes).into();
            Content::Binary { media_type: media_type.to_owned(), base64 }
        } else {
            Content::Text { text: file.text().filter(|text| !text.contains('\0'))?.into_owned() }
        };
        Some(Self { name: file.name.clone(), content })
    }

    /// A text file as the model sees it.
    pub(super) fn quote(&self, text: &str) -> String {
        format!("<file name={:?}>\n{text}\n</file>", self.name)
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self.content, Content::Binary { .. })
    }

    fn tokens(&self) -> usize {
        match &self.content {
            Content::Text { text } => text.len() / BYTES_PER_TOKEN,
            Content::Binary { media_type, base64 } if media_type == PDF => {
                TOKENS_PER_IMAGE.max(base64.len() / PDF_BYTES_PER_TOKEN)
            }
            Content::Binary { .. } => TOKENS_PER_IMAGE,
        }
    }
}

fn sniff(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some(PDF),
        _ => None,
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), files: Vec::new() }
    }

    /// A cheap estimate, on the high side for prose.
    pub fn tokens(&self) -> usize {
        let (bytes, files) = match self {
            Self::User { text, files } => (text.len(), files.iter().map(Attached::tokens).sum()),
            Self::Result { tool, text, .. } => (tool.len() + text.len(), 0),
            Self::Assistant(Said { text, calls, .. }) => {
                let size = |call: &ToolCall| call.name.len() + call.arguments.to_string().len();
                (text.len() + calls.iter().map(size).sum::<usize>(), 0)
            }
        };
        TOKENS_PER_MESSAGE + bytes / BYTES_PER_TOKEN + files
    }
}
