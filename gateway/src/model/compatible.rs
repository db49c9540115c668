//! What compatible servers put in Chat Completions and genai's types drop.
//!
//! Gemini signs a call in `extra_content`, and `DeepSeek` and OpenRouter attach reasoning to a
//! message. Each refuses the next request unless that comes back. So genai carries the request,
//! and the tools, messages and calls in it are written and read here.

use serde_json::{Map, Value, json};

use super::message::Content;
use super::repair::is_blank;
use super::settings::Format;
use super::{Attached, Message, Provider, Request, Said, Tool, ToolCall};

pub(super) fn messages(request: Request<'_>, provider: Provider) -> Vec<Value> {
    let system = from("system", request.system.into());
    let mut written = Vec::from_iter((!is_blank(request.system)).then_some(system));
    for message in request.messages {
        let follows_result = written.last().is_some_and(|last| last["role"] == "tool");
        match message {
            Message::User { text, files } => {
                // Mistral refuses a person's message directly after a result.
                if follows_result && provider == Provider::Mistral {
                    written.push(from("assistant", "…".into()));
                }
                written.push(from("user", user_content(text, files)));
            }
            Message::Assistant(said) => written.push(assistant(said)),
            Message::Result { call, text, .. } => {
                written.push(json!({ "role": "tool", "tool_call_id": call, "content": text }));
            }
        }
    }
    written
}

pub(super) fn tool(tool: &Tool) -> Value {
    let function = Value::from_iter([
        ("name", tool.name.as_str().into()),
        ("description", tool.about().into()),
        ("parameters", tool.schema.cleaned(Format::ChatCompletions)),
        ("strict", false.into()),
    ]);
    Value::from_iter([("type", "function".into()), ("function", function)])
}

fn from(role: &str, content: Value) -> Value {
    Value::from_iter([("role", role.into()), ("content", content)])
}

/// A plain string where that will do, since text-only servers take nothing else.
fn user_content(text: &str, files: &[Attached]) -> Value {
    if files.is_empty() {
        return text.into();
    }
    let mut texts = Vec::new();
    let mut parts = Vec::new();
    for file in files {
        match &file.content {
            Content::Text { text } => texts.push(file.quote(text)),
            Content::Binary { media_type, base64 } => {
                let url = format!("data:{media_type};base64,{base64}");
                parts.push(if media_type.starts_with("image/") {
                    json!({ "type": "image_url", "image_url": { "url": url } })
                } else {
                    json!({ "type": "file", "file": { "filename": file.name, "file_data": url } })
                });
            }
        }
    }
    texts.extend((!is_blank(text)).then(|| text.to_owned()));
    let text = texts.join("\n\n");
    if parts.is_empty() {
        return text.into();
    }
    parts.extend((!text.is_empty()).then(|| json!({ "type": "text", "text": text })));
    parts.into()
}

fn assistant(said: &Said) -> Value {
    let mut message = Value::from(said.opaque.clone());
    message["role"] = "assistant".into();
    message["content"] = said.text.clone().into();
    if !said.calls.is_empty() {
        message["tool_calls"] = said.calls.iter().map(tool_call).collect();
    }
    message
}

fn tool_call(call: &ToolCall) -> Value {
    let mut written = Value::from(call.opaque.clone());
    written["id"] = call.id.clone().into();
    written["type"] = "function".into();
    written["function"] = json!({ "name": call.name, "arguments": call.arguments.to_string() });
    written
}

/// The calls and opaque fields of one reply, put together from its chunks.
#[derive(Default)]
pub(super) struct Assembly {
    /// Their arguments are still text.
    pub calls: Vec<ToolCall>,
    pub opaque: Map<String, Value>,
    pub finish_reason: Option<String>,
    /// Where in `calls` each of the server's indexes points.
    places: std::collections::HashMap<Option<u64>, usize>,
}

impl Assembly {
    /// Takes a chunk of a stream, or a whole reply.
    pub fn add(&mut self, chunk: &Value) {
        let choice = &chunk["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        if let Some(more) = delta["reasoning_content"].as_str() {
            append(self.opaque.entry("reasoning_content").or_insert(Value::Null), more);
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.add_detail(detail);
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(piece);
        }
    }

    /// OpenRouter streams one block of reasoning in pieces, and wants it back whole.
    fn add_detail(&mut self, piece: &Value) {
        let details = self.opaque.entry("reasoning_details").or_insert(json!([]));
        let Some(details) = details.as_array_mut() else { return };
        let continues = |last: &&mut Value| {
            let is_text = piece["type"] == "reasoning.text" && last["type"] == "reasoning.text";
            is_text && last["index"] == piece["index"]
        };
        let Some(last) = details.last_mut().filter(continues) else {
            return details.push(piece.clone());
        };
        for field in ["text", "signature"] {
            if let Some(more) = piece[field].as_str() {
                append(&mut last[field], more);
            }
        }
    }

    /// Some servers give no index, or the same one to every call, so a new id starts a call too.
    fn add_to_call(&mut self, piece: &Value) {
        let index = piece["index"].as_u64();
        let id = piece["id"].as_str().unwrap_or_default();
        let name = piece["function"]["name"].as_str().unwrap_or_default();
        let continues = |&place: &usize| {
            name.is_empty()
                || if id.is_empty() { index.is_some() } else { id == self.calls[place].id }
        };
        let place = self.places.get(&index).copied().filter(continues).unwrap_or_else(|| {
            self.calls.push(ToolCall { id: id.to_owned(), ..ToolCall::default() });
            self.calls.len() - 1
        });
        self.places.insert(index, place);
        let call = &mut self.calls[place];
        if !name.is_empty() {
            name.clone_into(&mut call.name);
        }
        match &piece["function"]["arguments"] {
            Value::String(more) => append(&mut call.arguments, more),
            Value::Null => {}
            whole => call.arguments = whole.clone(),
        }
        if let Some(extra) = piece.get("extra_content").filter(|extra| !extra.is_null()) {
            call.opaque.insert("extra_content".into(), extra.clone());
        }
    }
}

fn append(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}
