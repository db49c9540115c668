//! What a tool, a resource or a prompt gave, as text and files.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::channel::File;

const MAX_FILE_NAME_CHARS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub content: Vec<Content>,
    pub structured: Option<Value>,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    File(#[serde(with = "StoredFile")] File),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "File")]
struct StoredFile {
    name: String,
    media_type: String,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    bytes: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD_NO_PAD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD_NO_PAD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
}

impl ToolResult {
    pub(super) fn read(mut result: Value) -> Self {
        let structured = result.get_mut("structuredContent").map(Value::take);
        Self {
            content: items(&result["content"]).map(Content::block).collect(),
            structured: structured.filter(|value| !value.is_null()),
            is_error: result["isError"] == true,
        }
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Content {
    /// A link, or a kind that we do not know, is passed on as its JSON.
    pub(super) fn block(block: &Value) -> Self {
        let known = match block["type"].as_str() {
            Some("text") => block["text"].as_str().map(|text| Self::Text(text.to_owned())),
            Some(kind @ ("image" | "audio")) => Some(file(kind, block, &block["data"])),
            Some("resource") => Some(Self::resource(&block["resource"])),
            _ => None,
        };
        known.unwrap_or_else(|| Self::Text(block.to_string()))
    }

    pub(super) fn resource(resource: &Value) -> Self {
        if let Some(text) = resource["text"].as_str() {
            return Self::Text(text.to_owned());
        }
        let path = resource["uri"].as_str().and_then(|uri| uri.split(['?', '#']).next());
        let name = path.and_then(|path| path.rsplit(['/', '\\', ':']).next());
        file(name.unwrap_or_default(), resource, &resource["blob"])
    }
}

/// The name comes from the server, so only harmless characters of it are kept.
fn file(name: &str, about: &Value, base64: &Value) -> Content {
    let encoded = base64.as_str().map(|text| text.replace(['\r', '\n', '='], ""));
    let Some(Ok(bytes)) = encoded.map(|text| BASE64_STANDARD_NO_PAD.decode(text)) else {
        return Content::Text("[The server sent a file that could not be read.]".into());
    };
    let media_type = about["mimeType"].as_str().unwrap_or("application/octet-stream").to_owned();
    let harmless = name.chars().filter(|c| c.is_alphanumeric() || "._-".contains(*c));
    let name: String = harmless.skip_while(|c| *c == '.').take(MAX_FILE_NAME_CHARS).collect();
    let mut name = if name.is_empty() { "file".to_owned() } else { name };
    if let Some(ending) = File::ending(&media_type).filter(|_| !name.contains('.')) {
        name = format!("{name}.{ending}");
    }
    Content::File(File { name, media_type, bytes })
}
