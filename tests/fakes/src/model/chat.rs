//! OpenAI's Chat Completions, which most other servers copy.

use serde_json::{Value, json};

use super::prompt::{list, text, texts};
use super::rules::{Fault, Transcript, require};
use super::step::{Frames, fresh_id, halves};
use super::{CACHED_TOKENS, Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Offered, Prompt, Step, Turn};

pub(super) const DIALECT: Dialect = Dialect {
    provider: "openai",
    base: "/v1",
    route: "/v1/chat/completions",
    key_header: ("authorization", "Bearer "),
    read,
    write,
    refuse,
};

const REASONING: &str = "A tool will help.";

fn signature(id: &str) -> Value {
    json!({ "google": { "thought_signature": format!("signed-{id}") } })
}

fn read(body: &Value, prompt: &mut Prompt) -> Result<(), Fault> {
    require!(body["tools"] != json!([]), "Invalid 'tools': empty array.");
    let tools = list(&body["tools"]).iter();
    prompt.tools = tools.map(|tool| Offered::read(&tool["function"], "parameters")).collect();
    let messages = list(&body["messages"]);
    let current = messages.iter().rposition(|message| message["role"] == "user").unwrap_or(0);
    let mut transcript = Transcript::new(prompt);
    for (place, message) in messages.iter().enumerate() {
        let content = texts(&message["content"]);
        match message["role"].as_str().unwrap_or_default() {
            "system" | "developer" => transcript.prompt.system = content,
            "tool" => transcript.result(text(&message["tool_call_id"]), content)?,
            "user" => {
                for part in list(&message["content"]).iter().filter(|part| part["type"] != "text") {
                    let url =
                        part["image_url"]["url"].as_str().or(part["file"]["file_data"].as_str());
                    transcript.data_url(url.unwrap_or_default())?;
                }
                transcript.say(Turn::User(content))?;
            }
            role => {
                require!(role == "assistant", "Invalid value: '{role}' is not a role.");
                let calls = list(&message["tool_calls"]);
                require!(
                    !content.is_empty() || !calls.is_empty(),
                    "An assistant message is empty."
                );
                if place > current {
                    check_replayed(message, &transcript.prompt.model)?;
                }
                transcript.say(Turn::Assistant(content))?;
                for call in calls {
                    let id = text(&call["id"]);
                    require!(id.len() <= 40, "Invalid 'tool_calls[].id': string too long.");
                    read_call(&mut transcript, id, &call["function"])?;
                }
            }
        }
    }
    transcript.finish()
}

pub(super) fn read_call(
    transcript: &mut Transcript,
    id: String,
    call: &Value,
) -> Result<(), Fault> {
    let arguments = serde_json::from_str(&text(&call["arguments"])).unwrap_or_default();
    transcript.call(id, text(&call["name"]), arguments)
}

fn check_replayed(message: &Value, model: &str) -> Result<(), Fault> {
    let Some(call) = message["tool_calls"].get(0) else { return Ok(()) };
    require!(
        !model.starts_with("gemini") || call["extra_content"] == signature(&text(&call["id"])),
        "Function call is missing a thought_signature in functionCall parts."
    );
    require!(
        !model.starts_with("deepseek") || message["reasoning_content"] == REASONING,
        "The `reasoning_content` in the thinking mode must be passed back to the API."
    );
    Ok(())
}

fn write(step: &Step, prompt: &Prompt) -> Frames {
    let chunk = |choices: Value| json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "model": prompt.model, "choices": choices });
    let delta =
        |delta: Value| chunk(json!([{ "index": 0, "delta": delta, "finish_reason": null }]));
    let mut frames = Frames::default();
    frames.push(&delta(json!({ "role": "assistant", "content": "" })));
    if prompt.model.starts_with("deepseek") {
        for piece in <[_; 2]>::from(halves(REASONING)) {
            frames.push(&delta(json!({ "reasoning_content": piece })));
        }
    }
    step.pieces().for_each(|piece| frames.push(&delta(json!({ "content": piece }))));
    frames.mark();
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let (id, arguments) = (fresh_id("call"), arguments.to_string());
        let mut call = json!({ "id": id, "type": "function", "function": { "name": name } });
        if prompt.model.starts_with("gemini") {
            // Gemini sends each call whole, with no index, and signs the first.
            call["function"]["arguments"] = arguments.into();
            if index == 0 {
                call["extra_content"] = signature(&id);
            }
            frames.push(&delta(json!({ "tool_calls": [call] })));
            continue;
        }
        let (start, rest) = halves(&arguments);
        call["index"] = index.into();
        call["function"]["arguments"] = start.into();
        frames.push(&delta(json!({ "tool_calls": [call] })));
        frames.mark();
        let rest = json!({ "index": index, "function": { "arguments": rest } });
        frames.push(&delta(json!({ "tool_calls": [rest] })));
    }
    let reason = if step.calls.is_empty() { "stop" } else { "tool_calls" };
    frames.push(&chunk(json!([{ "index": 0, "delta": {}, "finish_reason": reason }])));
    let mut last = chunk(json!([]));
    last["usage"] = json!({
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "prompt_tokens_details": { "cached_tokens": CACHED_TOKENS },
    });
    frames.push(&last);
    frames.late.push("data: [DONE]\n\n".into());
    frames
}

pub(super) fn refuse(fault: &Fault, prompt: &Prompt) -> (u16, Value) {
    let (status, code, message) = match fault {
        Fault::Key => (401, "invalid_api_key", "Incorrect API key provided.".into()),
        Fault::Model => (
            404,
            "model_not_found",
            format!("The model `{}` does not exist or you do not have access to it.", prompt.model),
        ),
        Fault::Context => (
            400,
            "context_length_exceeded",
            "This model's maximum context length is 128000 tokens.".into(),
        ),
        Fault::Name(place) => (
            400,
            "invalid_value",
            format!("Invalid 'tools[{place}].function.name': string does not match pattern."),
        ),
        Fault::Schema(place, why) => (
            400,
            "invalid_function_parameters",
            format!("Invalid schema for function '{}': {why}.", prompt.tools[*place].name),
        ),
        Fault::Unanswered(id) => {
            (400, "", format!("The following tool_call_ids did not have response messages: {id}"))
        }
        Fault::Unasked(id) => (400, "", format!("No tool call found for the output with id {id}.")),
        Fault::Other(status, message) => (*status, "", message.clone()),
    };
    let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
    let code = Some(code).filter(|code| !code.is_empty());
    (status, json!({ "error": { "message": message, "type": kind, "param": null, "code": code } }))
}
