//! What the gateway sends: text, files, cards and forms.

use serde::{Deserialize, Serialize};
use vault::Secret;

use super::File;

#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    pub body: Body<'a>,
    /// At most 25 characters, and the same on every try, for platforms that drop repeats.
    pub nonce: &'a str,
    pub urgency: Urgency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    #[default]
    Normal,
    Silent,
}

#[derive(Clone, Copy, Debug)]
pub enum Body<'a> {
    Text(&'a Part),
    Card(&'a Card),
    File(&'a File),
}

/// One message's worth of text, in the markup of the adapter that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part(pub String);

/// What a person sees of an ask. Every string is plain text, never markup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Card {
    pub title: String,
    /// The service's name, for a lettermark.
    pub service: String,
    /// A Simple Icons slug.
    pub icon: Option<String>,
    pub tone: Tone,
    pub lines: Vec<String>,
    /// Shown exactly, in a fixed-width font: a command, a code, a call's arguments.
    pub code: Option<String>,
    pub buttons: Vec<Button>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Waiting,
    Good,
    Bad,
    /// Over, with nothing to do.
    Quiet,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Button {
    pub label: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Opens this address in the person's browser.
    Open(Secret),
    /// Comes back as [`Event::Tap`](super::Event::Tap). At most 64 bytes.
    Tap(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub title: String,
    /// Comes back in [`Event::Form`](super::Event::Form).
    pub data: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub hint: Option<String>,
    pub input: Input,
    pub required: bool,
    /// What the field starts with. Never a secret.
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Text,
    Password,
    Choice(Vec<String>),
}
