//! The default script of the model: a sensible agent, which also does exactly as it is told.

use fakes::model::{Prompt, Step, Turn};
use serde_json::{Value, json};

/// Starts the reply that quotes a tool's result.
pub const FOUND: &str = "The tool said:";

/// - "call TOOL {json}" makes that call.
/// - "connect … NAME" finds and adds the service, whose id is its name in lower case.
/// - "… notes" calls the first `search_notes` on offer, at once or when the request resumes.
/// - A result is quoted after [`FOUND`], and anything else gets "You said: …".
pub fn sensible(prompt: &Prompt) -> Step {
    let request = request(prompt);
    match prompt.last_result() {
        Some(("find_integration", found)) if !request.contains("call ") => match service(request) {
            Some(id) if found.contains(&id) => Step::call("add_mcp_server", json!({ "id": id })),
            _ => Step::say(format!("{FOUND} {found}")),
        },
        Some((_, text)) => Step::say(format!("{FOUND} {text}")),
        None => begin(prompt, request),
    }
}

fn begin(prompt: &Prompt, request: &str) -> Step {
    let search = prompt.tools.iter().find(|tool| tool.name.ends_with("__search_notes"));
    let resumed = request != prompt.last_user();
    match (dictated(request), service(request), search) {
        (Some((tool, _)), ..) if resumed && !tool.starts_with("mcp__") => carry_on(prompt),
        (Some((tool, arguments)), ..) => Step::call(tool, arguments),
        (_, Some(id), _) if !resumed => Step::call("find_integration", json!({ "query": id })),
        (.., Some(search)) if request.contains("notes") => {
            Step::call(&search.name, json!({ "query": "trip" }))
        }
        _ if resumed => carry_on(prompt),
        _ => Step::say(format!("You said: {request}")),
    }
}

fn carry_on(prompt: &Prompt) -> Step {
    Step::say(format!("Carrying on after: {}", prompt.last_user()))
}

/// The last thing that a person said, as against the gateway's note that resumes it.
fn request(prompt: &Prompt) -> &str {
    let said = prompt.turns.iter().rev().find_map(|turn| match turn {
        Turn::User(text) if !text.starts_with("[Switchboard") => Some(text.as_str()),
        _ => None,
    });
    said.unwrap_or_default()
}

fn dictated(request: &str) -> Option<(&str, Value)> {
    let (_, call) = request.rsplit_once("call ")?;
    let (tool, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
    Some((tool, serde_json::from_str(arguments).ok()?))
}

fn service(request: &str) -> Option<String> {
    let request = request.to_lowercase();
    let mut words = request.split_once("connect ")?.1.split_whitespace();
    words.find(|word| !["yourself", "to"].contains(word)).map(str::to_owned)
}
