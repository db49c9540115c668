//! What a script has the model do.

use serde_json::Value;

use super::rules::Fault;
use crate::Watched;

#[derive(Clone, Default)]
pub struct Step {
    pub(super) kind: Kind,
    pub(super) text: String,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) ending: Ending,
    pub(super) retry_after: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) enum Kind {
    #[default]
    Speak,
    Refuse(Fault),
    Raw {
        status: u16,
        content_type: &'static str,
        body: String,
    },
}

#[derive(Clone, Default)]
pub(super) enum Ending {
    #[default]
    Whole,
    Cut,
    Held(Hold),
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(name: impl Into<String>, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    pub fn and_call(mut self, name: impl Into<String>, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments));
        self
    }

    /// Ends the stream after the text and half of the last call's arguments.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Streams the text, and finishes once `hold` is released.
    pub fn held(self, hold: &Hold) -> Self {
        Self { ending: Ending::Held(hold.clone()), ..self }
    }

    /// A JSON `body` is sent as it is. Any other is the message of the provider's own error.
    pub fn fail(status: u16, body: impl Into<String>) -> Self {
        let body = body.into();
        if body.starts_with(['{', '[']) {
            Self::raw(status, "application/json", body)
        } else {
            Self::refuse(Fault::Other(status, body))
        }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    pub fn context_full() -> Self {
        Self::refuse(Fault::Context)
    }

    /// Refuses the schema of the tool at this place in `Prompt::tools`.
    pub fn refuse_tool(place: usize) -> Self {
        Self::refuse(Fault::Schema(place, "JSON schema is invalid".into()))
    }

    /// For what no well-behaved provider sends.
    pub fn raw(status: u16, content_type: &'static str, body: impl Into<String>) -> Self {
        Self { kind: Kind::Raw { status, content_type, body: body.into() }, ..Self::default() }
    }

    fn refuse(fault: Fault) -> Self {
        Self { kind: Kind::Refuse(fault), ..Self::default() }
    }

    /// The text in a few pieces, however long it is.
    pub(super) fn pieces(&self) -> impl Iterator<Item = &str> {
        <[_; 2]>::from(halves(&self.text)).into_iter().filter(|piece| !piece.is_empty())
    }
}

pub(super) fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

pub(super) fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 12]>()))
}

#[derive(Clone, Default)]
pub struct Hold(Watched<bool>);

impl Hold {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn release(&self) {
        self.0.change(|released| *released = true);
    }

    pub(super) async fn released(&self) {
        self.0.when(|released| released.then_some(())).await;
    }
}

/// Server-sent events, before and after the point at which a stream is cut or held.
#[derive(Default)]
pub(super) struct Frames {
    pub early: Vec<String>,
    pub late: Vec<String>,
}

impl Frames {
    /// An event with a `type` is named after it.
    pub fn push(&mut self, data: &Value) {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
        self.late.push(format!("{}data: {data}\n\n", name.unwrap_or_default()));
    }

    /// Puts that point after everything so far.
    pub fn mark(&mut self) {
        self.early.append(&mut self.late);
    }
}
