//! Anthropic's Messages API.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::prompt::{list, text, texts};
use super::rules::{Fault, Transcript, is_name, require};
use super::step::{Frames, fresh_id, halves};
use super::{CACHED_TOKENS, Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Offered, Prompt, Step, Turn};

pub(super) const DIALECT: Dialect = Dialect {
    provider: "anthropic",
    base: "/v1",
    route: "/v1/messages",
    key_header: ("x-api-key", ""),
    read,
    write,
    refuse,
};

const THINKING: &str = "A tool will help.";
const SIGNATURE: &str = "signed-thinking";

fn read(body: &Value, prompt: &mut Prompt) -> Result<(), Fault> {
    require!(body["max_tokens"].is_u64(), "max_tokens: Field required");
    let (tools, messages) = (list(&body["tools"]), list(&body["messages"]));
    let blocks = messages.iter().flat_map(|message| list(&message["content"]));
    let cacheable = blocks.clone().chain(tools).chain(list(&body["system"]));
    require!(
        cacheable.filter(|block| block["cache_control"].is_object()).count() <= 4,
        "A maximum of 4 blocks with cache_control may be provided."
    );
    let mut ids = HashSet::new();
    for id in blocks.filter(|block| block["type"] == "tool_use").map(|block| text(&block["id"])) {
        require!(is_name(&id, ""), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
        require!(ids.insert(id), "`tool_use` ids must be unique");
    }
    require!(
        messages.last().is_none_or(|last| last["role"] == "user"),
        "This model does not support assistant message prefill."
    );
    prompt.system = texts(&body["system"]);
    prompt.tools = tools.iter().map(|tool| Offered::read(tool, "input_schema")).collect();
    let mut transcript = Transcript::new(prompt);
    messages.iter().try_for_each(|message| read_message(message, &mut transcript))?;
    transcript.finish()
}

fn read_message(message: &Value, transcript: &mut Transcript) -> Result<(), Fault> {
    let (blocks, said) = (list(&message["content"]), texts(&message["content"]));
    require!(
        !blocks.is_empty() || !said.trim().is_empty(),
        "all messages must have non-empty content"
    );
    if message["role"] == "assistant" {
        transcript.say(Turn::Assistant(said.clone()))?;
    }
    for block in blocks {
        match block["type"].as_str().unwrap_or_default() {
            "text" => require!(
                !text(&block["text"]).trim().is_empty(),
                "text content blocks must contain non-whitespace text"
            ),
            "thinking" => require!(
                block["thinking"] == THINKING && block["signature"] == SIGNATURE,
                "Invalid `signature` in `thinking` block"
            ),
            "tool_use" => {
                transcript.call(
                    text(&block["id"]),
                    text(&block["name"]),
                    block["input"].clone(),
                )?;
            }
            "tool_result" => {
                transcript.result(text(&block["tool_use_id"]), texts(&block["content"]))?;
            }
            _ => transcript
                .file(&text(&block["source"]["media_type"]), &text(&block["source"]["data"]))?,
        }
    }
    if message["role"] == "assistant" {
        return Ok(());
    }
    let is_results =
        !blocks.is_empty() && blocks.iter().all(|block| block["type"] == "tool_result");
    if is_results { transcript.settled() } else { transcript.say(Turn::User(said)) }
}

fn write(step: &Step, prompt: &Prompt) -> Frames {
    let mut blocks = Vec::new();
    if !step.calls.is_empty() {
        let deltas = vec![
            json!({ "type": "thinking_delta", "thinking": THINKING }),
            json!({ "type": "signature_delta", "signature": SIGNATURE }),
        ];
        blocks.push((json!({ "type": "thinking", "thinking": "" }), deltas));
    }
    if !step.text.is_empty() {
        let deltas = step.pieces().map(|piece| json!({ "type": "text_delta", "text": piece }));
        blocks.push((json!({ "type": "text", "text": "" }), deltas.collect()));
    }
    for (name, arguments) in &step.calls {
        let deltas = <[_; 2]>::from(halves(&arguments.to_string()))
            .map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
        let start =
            json!({ "type": "tool_use", "id": fresh_id("toolu"), "name": name, "input": {} });
        blocks.push((start, deltas.into()));
    }

    let usage = json!({
        "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "output_tokens": 1,
    });
    let message = json!({ "id": fresh_id("msg"), "role": "assistant", "model": prompt.model, "usage": usage });
    let mut frames = Frames::default();
    frames.push(&json!({ "type": "message_start", "message": message }));
    frames.push(&json!({ "type": "ping" }));
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        frames.push(
            &json!({ "type": "content_block_start", "index": index, "content_block": start }),
        );
        for delta in deltas {
            frames.mark();
            frames.push(&json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        if start["type"] == "text" {
            frames.mark();
        }
        frames.push(&json!({ "type": "content_block_stop", "index": index }));
    }
    let delta =
        json!({ "stop_reason": if step.calls.is_empty() { "end_turn" } else { "tool_use" } });
    let usage = json!({ "output_tokens": OUTPUT_TOKENS });
    frames.push(&json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    frames.push(&json!({ "type": "message_stop" }));
    frames
}

fn refuse(fault: &Fault, prompt: &Prompt) -> (u16, Value) {
    let (status, message) = match fault {
        Fault::Key => (401, "invalid x-api-key".into()),
        Fault::Model => (404, format!("model: {}", prompt.model)),
        Fault::Context => (400, "prompt is too long: 200251 tokens > 200000 maximum".into()),
        Fault::Name(place) => {
            (400, format!("tools.{place}.custom.name: String should match pattern"))
        }
        Fault::Schema(place, why) => (400, format!("tools.{place}.custom.input_schema: {why}")),
        Fault::Unanswered(id) => (
            400,
            format!(
                "`tool_use` ids were found without `tool_result` blocks immediately after: {id}"
            ),
        ),
        Fault::Unasked(id) => {
            (400, format!("unexpected `tool_use_id` found in `tool_result` blocks: {id}"))
        }
        Fault::Other(status, message) => (*status, message.clone()),
    };
    let kind = match status {
        401 => "authentication_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    (status, json!({ "type": "error", "error": { "type": kind, "message": message } }))
}
