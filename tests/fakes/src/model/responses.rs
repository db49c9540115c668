//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::prompt::{list, text, texts};
use super::rules::{Fault, Transcript, require};
use super::step::{Frames, fresh_id, halves};
use super::{
    CACHED_TOKENS, Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Offered, Prompt, Step, Turn, chat,
};

pub(super) const DIALECT: Dialect =
    Dialect { base: "/v1/responses", route: "/v1/responses", read, write, ..chat::DIALECT };

fn read(body: &Value, prompt: &mut Prompt) -> Result<(), Fault> {
    require!(
        body["max_output_tokens"].as_u64().is_none_or(|tokens| tokens >= 16),
        "Invalid 'max_output_tokens': integer below minimum value."
    );
    prompt.system = text(&body["instructions"]);
    prompt.tools =
        list(&body["tools"]).iter().map(|tool| Offered::read(tool, "parameters")).collect();
    let mut transcript = Transcript::new(prompt);
    for item in list(&body["input"]) {
        let (id, content) = (text(&item["call_id"]), texts(&item["content"]));
        match item["role"].as_str().or(item["type"].as_str()).unwrap_or_default() {
            "system" | "developer" => transcript.prompt.system = content,
            "assistant" => transcript.say(Turn::Assistant(content))?,
            "function_call" => chat::read_call(&mut transcript, id, item)?,
            "function_call_output" => transcript.result(id, text(&item["output"]))?,
            kind => {
                require!(kind == "user", "Invalid value: '{kind}' is not a kind of input.");
                let parts = list(&item["content"]).iter();
                for url in parts.filter_map(|part| part.get("image_url").or(part.get("file_data")))
                {
                    transcript.data_url(&text(url))?;
                }
                transcript.say(Turn::User(content))?;
            }
        }
    }
    transcript.finish()
}

fn write(step: &Step, prompt: &Prompt) -> Frames {
    let event = |kind: &str, index: usize, field: &str, value: Value| json!({ "type": format!("response.{kind}"), "output_index": index, field: value });
    let mut response =
        json!({ "id": fresh_id("resp"), "model": prompt.model, "status": "in_progress" });
    let mut frames = Frames::default();
    frames.push(&json!({ "type": "response.created", "response": response }));
    step.pieces()
        .for_each(|piece| frames.push(&event("output_text.delta", 0, "delta", piece.into())));
    frames.mark();
    for (index, (name, arguments)) in (1..).zip(&step.calls) {
        let mut item = json!({ "type": "function_call", "call_id": fresh_id("call"), "name": name, "arguments": "" });
        frames.push(&event("output_item.added", index, "item", item.clone()));
        let arguments = arguments.to_string();
        let (start, rest) = halves(&arguments);
        frames.push(&event("function_call_arguments.delta", index, "delta", start.into()));
        frames.mark();
        frames.push(&event("function_call_arguments.delta", index, "delta", rest.into()));
        item["arguments"] = arguments.into();
        frames.push(&event("output_item.done", index, "item", item));
    }
    response["status"] = "completed".into();
    response["usage"] = json!({
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "input_tokens_details": { "cached_tokens": CACHED_TOKENS },
    });
    frames.push(&json!({ "type": "response.completed", "response": response }));
    frames
}
