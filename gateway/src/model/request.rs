//! A request as genai takes it, with each format's quirks.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ContentPart,
    ReasoningEffort, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget};
use serde_json::{Value, json};

use super::message::Content;
use super::repair::is_blank;
use super::settings::Format;
use super::{Attached, Message, Provider, Request, Said, Settings, Tool, compatible, names};

const MAX_REPLY_TOKENS: u32 = 16_384;
/// Long enough for a local model to read a long prompt on a processor.
const MAX_SILENCE: Duration = Duration::from_mins(5);
/// Gemini's documented stand-in, for a call that it did not write.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// genai uses a request up, and making it again for a retry is cheaper than copying it every time.
pub(super) type Prepare<'p> = &'p (dyn Fn() -> Prepared + Sync);

pub(super) struct Prepared {
    pub format: Format,
    pub identity: String,
    pub target: ServiceTarget,
    pub request: ChatRequest,
    pub options: ChatOptions,
}

impl Prepared {
    /// The messages must have been repaired.
    pub fn new(settings: &Settings, request: Request<'_>) -> Self {
        let format = settings.format();
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(format != Format::ChatCompletions)
            .with_capture_reasoning_content(format == Format::Anthropic)
            .with_stream_header_timeout(MAX_SILENCE)
            .with_stream_read_timeout(MAX_SILENCE);
        // A local server may refuse a limit that does not fit beside the prompt.
        let is_local = settings.base_url.is_some() || settings.provider == Provider::Ollama;
        if format != Format::ChatCompletions || !is_local {
            options = options.with_max_tokens(MAX_REPLY_TOKENS);
        }

        let system = (!is_blank(request.system)).then(|| ChatMessage::system(request.system));
        let has_system = system.is_some();
        // Anthropic wants the results of parallel calls in one message.
        let is_result = |message: &Message| matches!(message, Message::Result { .. });
        let groups = request.messages.chunk_by(|one, next| is_result(one) && is_result(next));
        let history = groups.map(|group| chat_message(group, settings));
        let mut messages = Vec::new();
        if format != Format::ChatCompletions {
            messages.extend(system.into_iter().chain(history));
        }
        match format {
            Format::Anthropic => {
                // One marker for the tools and instructions, and one that moves with the chat.
                for place in [has_system.then_some(0), messages.len().checked_sub(1)] {
                    if let Some(message) = place.and_then(|place| messages.get_mut(place)) {
                        message.options = Some(CacheControl::Ephemeral.into());
                    }
                }
            }
            // Without a key, genai switches OpenAI's caching off.
            Format::Responses => options.prompt_cache_key = Some(names::short_hash(request.system)),
            Format::ChatCompletions => {
                // `json!` would copy the messages and tools, and genai would copy the tools twice.
                let mut body = json!({ "model": settings.name });
                body["messages"] = compatible::messages(request, settings.provider).into();
                if !request.tools.is_empty() {
                    body["tools"] = request.tools.iter().map(compatible::tool).collect();
                }
                options.extra_body = Some(body);
                // A budget is never sent, and stops genai reading `qwen3-max` as an effort.
                options.reasoning_effort = Some(ReasoningEffort::Budget(0));
            }
            Format::Gemini => {}
        }

        let mut chat = ChatRequest::new(messages);
        if format != Format::ChatCompletions && !request.tools.is_empty() {
            chat = chat.with_tools(request.tools.iter().map(|tool| chat_tool(tool, format)));
        }
        Self {
            format,
            identity: settings.identity(),
            target: target(settings),
            request: chat,
            options,
        }
    }

    pub fn at_most(self, tokens: u32) -> Self {
        Self { options: self.options.with_max_tokens(tokens), ..self }
    }

    pub fn without_thinking(mut self) -> Self {
        for message in &mut self.request.messages {
            let parts = std::mem::take(&mut message.content).into_iter();
            message.content = parts.filter(|part| stored_thought(part).is_none()).collect();
        }
        self
    }
}

fn target(settings: &Settings) -> ServiceTarget {
    let address = settings.address();
    let adapter = match (settings.format(), settings.provider) {
        (Format::Anthropic, _) => AdapterKind::Anthropic,
        (Format::Gemini, _) => AdapterKind::Gemini,
        (Format::Responses, _) => AdapterKind::OpenAIResp,
        (_, Provider::Groq) => AdapterKind::Groq,
        (_, Provider::Xai) => AdapterKind::Xai,
        // Plain Chat Completions. The OpenAI adapter adds fields by the model's name.
        _ => AdapterKind::OpenRouter,
    };
    let auth = match settings.key() {
        None if settings.format() == Format::ChatCompletions => {
            let query = address.find('?').unwrap_or(address.len());
            let url = format!("{}chat/completions{}", &address[..query], &address[query..]);
            AuthData::RequestOverride { url, headers: Headers::default() }
        }
        key => AuthData::from_single(key.unwrap_or_default()),
    };
    let model = ModelIden::new(adapter, settings.name.clone());
    ServiceTarget { endpoint: Endpoint::from_owned(address), auth, model }
}

fn chat_tool(tool: &Tool, format: Format) -> chat::Tool {
    let mut offered = chat::Tool::new(tool.name.as_str())
        .with_description(tool.about())
        .with_schema(tool.schema.cleaned(format));
    // Responses would otherwise make every optional parameter required.
    offered.strict = (format == Format::Responses).then_some(false);
    offered
}

/// `group` is one message, or a row of results.
fn chat_message(group: &[Message], settings: &Settings) -> ChatMessage {
    let role = match group {
        [Message::User { .. }] => ChatRole::User,
        [Message::Assistant(_)] => ChatRole::Assistant,
        _ => ChatRole::Tool,
    };
    let parts = group.iter().flat_map(|message| match message {
        Message::User { text, files } => {
            files.iter().map(file_part).chain(text_part(text)).collect()
        }
        Message::Assistant(said) => said_parts(said, settings),
        Message::Result { call, tool, text } => {
            vec![ToolResponse::new(call, text).with_fn_name(tool).into()]
        }
    });
    ChatMessage::new(role, parts.collect::<Vec<_>>())
}

fn text_part(text: &str) -> Option<ContentPart> {
    (!is_blank(text)).then(|| text.into())
}

fn file_part(file: &Attached) -> ContentPart {
    match &file.content {
        Content::Text { text } => file.quote(text).into(),
        Content::Binary { media_type, base64 } => {
            ContentPart::from_binary_base64(media_type, base64.clone(), Some(file.name.clone()))
        }
    }
}

fn said_parts(said: &Said, settings: &Settings) -> Vec<ContentPart> {
    let thoughts = said.opaque.get("thoughts").and_then(Value::as_array).into_iter().flatten();
    let mut parts: Vec<_> =
        thoughts.filter_map(thought_part).chain(text_part(&said.text)).collect();
    let is_gemini = settings.format() == Format::Gemini;
    for (nth, call) in said.calls.iter().enumerate() {
        let signature = call.opaque.get("signature").and_then(Value::as_str);
        let signature = signature.or((is_gemini && nth == 0).then_some(UNSIGNED));
        parts.push(ContentPart::ToolCall(chat::ToolCall {
            call_id: call.id.clone(),
            fn_name: call.name.clone(),
            fn_arguments: call.arguments.clone(),
            thought_signatures: signature.map(|signature| vec![signature.to_owned()]),
        }));
    }
    parts
}

/// A part of the model's thinking, in a form that does not depend on genai's types.
pub(super) fn stored_thought(part: &ContentPart) -> Option<Value> {
    match part {
        ContentPart::ThoughtSignature(signature) => Some(json!({ "signature": signature })),
        ContentPart::ReasoningContent(text) => Some(json!({ "text": text })),
        ContentPart::Custom(custom) => Some(json!({ "block": custom.data })),
        _ => None,
    }
}

fn thought_part(stored: &Value) -> Option<ContentPart> {
    let string = |key: &str| stored[key].as_str().map(str::to_owned);
    string("signature")
        .map(ContentPart::ThoughtSignature)
        .or_else(|| string("text").map(ContentPart::ReasoningContent))
        .or_else(|| Some(ContentPart::from_custom(stored.get("block")?.clone(), None)))
}
