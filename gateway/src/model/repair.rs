//! Turns any stored history into one that every provider accepts.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Message, Said, names};

const INTERRUPTED: &str = "The call was interrupted. Whether it took effect is unknown.";
const NO_OUTPUT: &str = "(no output)";
const CONTINUE: &str = "(continue)";

/// Pairs each call with one result that directly follows it, and leaves out what is empty.
///
/// `reader` is the model that will be asked. Appending to `history` does not change how its
/// finished exchanges come out, so providers' caches keep hitting.
pub(super) fn repair(history: &[Message], reader: &str) -> Vec<Message> {
    let results = results_by_call(history);
    let mut ids = Ids::default();
    let mut repaired = Vec::with_capacity(history.len());
    for (position, message) in history.iter().enumerate() {
        match message {
            Message::User { text, files } if !is_blank(text) || !files.is_empty() => {
                repaired.push(message.clone());
            }
            Message::Assistant(said) if !is_blank(&said.text) || !said.calls.is_empty() => {
                give_the_model_its_turn(&mut repaired);
                let said = replayable(said.clone(), reader, &mut ids);
                repaired.push(Message::Assistant(said.clone()));
                for (nth, call) in said.calls.into_iter().enumerate() {
                    let text = results.get(&(position, nth)).copied().unwrap_or(INTERRUPTED);
                    let text = if is_blank(text) { NO_OUTPUT } else { text }.to_owned();
                    repaired.push(Message::Result { call: call.id, tool: call.name, text });
                }
            }
            _ => {}
        }
    }
    give_the_model_its_turn(&mut repaired);
    repaired
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Anthropic and Gemini let the model speak only after a person or a tool.
fn give_the_model_its_turn(messages: &mut Vec<Message>) {
    if matches!(messages.last(), None | Some(Message::Assistant(_))) {
        messages.push(Message::user(CONTINUE));
    }
}

/// A result answers the latest call with its id, because some servers reuse ids.
fn results_by_call(history: &[Message]) -> HashMap<(usize, usize), &str> {
    let mut latest = HashMap::new();
    let mut results = HashMap::new();
    for (position, message) in history.iter().enumerate() {
        match message {
            Message::Assistant(said) => {
                let calls = said.calls.iter().enumerate();
                latest.extend(calls.map(|(nth, call)| (&call.id, (position, nth))));
            }
            Message::Result { call, text, .. } => {
                results.extend(latest.get(call).map(|&place| (place, text.as_str())));
            }
            Message::User { .. } => {}
        }
    }
    results
}

fn replayable(mut said: Said, reader: &str, ids: &mut Ids) -> Said {
    let is_foreign = said.by != reader;
    if is_foreign {
        said.opaque.clear();
    }
    for call in &mut said.calls {
        if is_foreign {
            call.opaque.clear();
        }
        if is_foreign || call.id.is_empty() || !ids.used.insert(call.id.clone()) {
            call.id = ids.fresh();
        }
        call.name = names::acceptable(&call.name);
        if !call.arguments.is_object() {
            call.arguments = json!({});
        }
    }
    said
}

#[derive(Default)]
struct Ids {
    used: HashSet<String>,
    issued: usize,
}

impl Ids {
    /// Nine letters and digits: the only shape that Mistral takes, and one that all others do.
    fn fresh(&mut self) -> String {
        loop {
            self.issued += 1;
            let id = format!("call{:05}", self.issued);
            if self.used.insert(id.clone()) {
                return id;
            }
        }
    }
}
