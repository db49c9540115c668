//! Gemini's `streamGenerateContent`.

use serde_json::{Value, json};

use super::prompt::{list, text, texts};
use super::rules::{Fault, Transcript, require};
use super::step::Frames;
use super::{CACHED_TOKENS, Dialect, INPUT_TOKENS, OUTPUT_TOKENS, Offered, Prompt, Step, Turn};

pub(super) const DIALECT: Dialect = Dialect {
    provider: "gemini",
    base: "/v1beta",
    route: "/v1beta/models/{action}",
    key_header: ("x-goog-api-key", ""),
    read,
    write,
    refuse,
};

const UNSIGNED: &str = "skip_thought_signature_validator";

fn signature(name: &str) -> String {
    format!("signed-{name}")
}

fn read(body: &Value, prompt: &mut Prompt) -> Result<(), Fault> {
    prompt.system = texts(&body["systemInstruction"]["parts"]);
    let declared = list(&body["tools"]).iter().flat_map(|tool| list(&tool["functionDeclarations"]));
    prompt.tools = declared.map(|tool| Offered::read(tool, "parametersJsonSchema")).collect();
    let mut transcript = Transcript::new(prompt);
    let mut follows_user = false;
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        require!(
            !parts.is_empty() && parts.iter().all(|part| part["text"] != ""),
            "contents.parts must not be empty."
        );
        if content["role"] == "model" {
            require!(
                follows_user || parts.iter().all(|part| part["functionCall"].is_null()),
                "Please ensure that function call turn comes immediately after a user turn or \
                after a function response turn."
            );
            read_model(content, &mut transcript)?;
        } else {
            read_user(content, &mut transcript)?;
        }
        follows_user = content["role"] == "user";
    }
    require!(follows_user, "Requests ending with a model turn are not supported.");
    transcript.finish()
}

fn id(call: &Value) -> String {
    text(call.get("id").unwrap_or(&call["name"]))
}

fn read_model(content: &Value, transcript: &mut Transcript) -> Result<(), Fault> {
    transcript.say(Turn::Assistant(texts(&content["parts"])))?;
    let calls = list(&content["parts"]).iter().filter(|part| part["functionCall"].is_object());
    for (nth, part) in calls.enumerate() {
        let (call, signed) = (&part["functionCall"], &part["thoughtSignature"]);
        let name = text(&call["name"]);
        require!(
            nth > 0 || *signed == signature(&name) || signed == UNSIGNED,
            "Function call is missing a thought_signature in functionCall parts. \
            Additional data, function call `default_api:{name}`."
        );
        transcript.call(id(call), name, call["args"].clone())?;
    }
    Ok(())
}

fn read_user(content: &Value, transcript: &mut Transcript) -> Result<(), Fault> {
    let parts = list(&content["parts"]);
    for part in parts {
        if let Some(result) = part.get("functionResponse") {
            let said = &result["response"]["content"];
            require!(
                said.get("$ref").is_none(),
                "The referenced name in function_response.response does not match to a display_name."
            );
            transcript.result(id(result), text(said))?;
        } else if let Some(file) = part.get("inline_data").or(part.get("inlineData")) {
            let media_type = file.get("mime_type").unwrap_or(&file["mimeType"]);
            transcript.file(&text(media_type), &text(&file["data"]))?;
        }
    }
    if parts.iter().all(|part| part["functionResponse"].is_object()) {
        return transcript.settled();
    }
    transcript.say(Turn::User(texts(&content["parts"])))
}

fn write(step: &Step, prompt: &Prompt) -> Frames {
    let chunk = |part: Value| {
        let content = json!({ "role": "model", "parts": [part] });
        json!({ "candidates": [{ "content": content, "index": 0 }], "modelVersion": prompt.model })
    };
    let mut frames = Frames::default();
    step.pieces().for_each(|piece| frames.push(&chunk(json!({ "text": piece }))));
    for (nth, (name, arguments)) in step.calls.iter().enumerate() {
        let mut part = json!({ "functionCall": { "name": name, "args": arguments } });
        if nth == 0 {
            part["thoughtSignature"] = signature(name).into();
        }
        frames.push(&chunk(part));
    }
    frames.mark();
    let mut last = chunk(json!({ "text": "" }));
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({
        "promptTokenCount": INPUT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
    });
    frames.push(&last);
    frames
}

fn refuse(fault: &Fault, prompt: &Prompt) -> (u16, Value) {
    let function =
        |place| format!("* GenerateContentRequest.tools[0].function_declarations[{place}]");
    let (code, message) = match fault {
        Fault::Key => (400, "API key not valid. Please pass a valid API key.".into()),
        Fault::Model => (404, format!("models/{} is not found for API version v1beta", prompt.model)),
        Fault::Context => (
            400,
            "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).".into(),
        ),
        Fault::Name(place) => (400, format!("{}.name: Invalid function name.", function(place))),
        Fault::Schema(place, why) => (400, format!("{}.parameters: {why}", function(place))),
        Fault::Unanswered(_) | Fault::Unasked(_) => (
            400,
            "Please ensure that the number of function response parts is equal to the number of \
            function call parts of the function call turn."
                .into(),
        ),
        Fault::Other(code, message) => (*code, message.clone()),
    };
    let status = match code {
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    };
    (code, json!({ "error": { "code": code, "message": message, "status": status } }))
}
