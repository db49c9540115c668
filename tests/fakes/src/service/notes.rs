//! The practice notes service: its tools, its one resource and its one prompt.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Called, Reply, Tool};

/// Every account starts with these.
const FIRST_NOTES: [&str; 3] = [
    "Trip notes: Lisbon in May, tram 28 early, a day in Sintra",
    "Groceries: lemons, rice, coffee",
    "Reading list: two novels and a history of maps",
];

pub(super) fn tools() -> Vec<Tool> {
    let accounts = Arc::new(Mutex::new(HashMap::<String, Vec<String>>::new()));
    let tool = |name, description, argument, act: fn(&mut Vec<String>, &str, &str) -> Reply| {
        let accounts = accounts.clone();
        let handler = move |call: &Called| {
            let mut accounts = accounts.lock();
            let notes = accounts.entry(call.account.clone());
            let notes = notes.or_insert_with(|| FIRST_NOTES.map(str::to_owned).into());
            act(notes, call.arguments[argument].as_str().unwrap_or_default(), &call.account)
        };
        Tool::new(name, description, handler).taking(argument)
    };
    let whoami = |call: &Called| {
        Reply::text(format!("{} (Authorization: {})", call.account, call.authorization))
    };
    vec![
        tool("search_notes", "Find notes by the words in them.", "query", search).reads(),
        tool("create_note", "Create a note.", "title", create).writes(),
        tool("echo", "Say the text back.", "text", |_, text, _| Reply::text(text)).reads(),
        Tool::new("whoami", "Say which account is signed in.", whoami).reads(),
        tool("delete_note", "Delete a note by its title.", "title", delete).writes(),
    ]
}

#[expect(clippy::ptr_arg, reason = "it has the same type as the tools that change the notes")]
fn search(notes: &mut Vec<String>, query: &str, account: &str) -> Reply {
    let query = query.to_lowercase();
    let matches = |note: &&String| {
        query.is_empty() || query.split_whitespace().any(|word| note.to_lowercase().contains(word))
    };
    let found: Vec<_> = notes.iter().filter(matches).map(String::as_str).collect();
    let found = if found.is_empty() { "none match".to_owned() } else { found.join("; ") };
    Reply::text(format!("Notes of {account}: {found}"))
}

fn create(notes: &mut Vec<String>, title: &str, account: &str) -> Reply {
    notes.push(title.to_owned());
    Reply::text(format!("Created \"{title}\" for {account}"))
}

fn delete(notes: &mut Vec<String>, title: &str, account: &str) -> Reply {
    match notes.iter().position(|note| note.starts_with(title)) {
        Some(at) => Reply::text(format!("Deleted \"{}\" for {account}", notes.remove(at))),
        None => Reply::failure(&format!("{account} has no note called \"{title}\"")),
    }
}

/// The result of a request for resources or prompts, if there is one.
pub(super) fn browse(method: &str, params: &Value) -> Option<Value> {
    let uri = "notes://trip";
    Some(match method {
        "resources/list" => json!({"resources": [{"uri": uri, "name": "Trip notes"}]}),
        "resources/read" if params["uri"] == uri => {
            json!({"contents": [{"uri": uri, "text": FIRST_NOTES[0]}]})
        }
        "prompts/list" => {
            let arguments = json!([{"name": "topic", "required": true}]);
            json!({"prompts": [{"name": "summarize", "arguments": arguments}]})
        }
        "prompts/get" if params["name"] == "summarize" => {
            let text = format!("Summarize my notes on {}.", params["arguments"]["topic"].as_str()?);
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]})
        }
        _ => return None,
    })
}
