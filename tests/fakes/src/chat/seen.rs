//! What a person sees of the bot: messages, buttons, and answers for their eyes only.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    pub id: String,
    /// As a person reads it, with no markup.
    pub text: String,
    /// As the bot sent it.
    pub markup: String,
    pub buttons: Vec<Button>,
    /// Masked links, as label and address.
    pub links: Vec<(String, String)>,
    pub silent: bool,
    pub files: Vec<File>,
    pub edits: usize,
    pub(crate) room: u64,
}

impl Seen {
    /// The address behind the URL button or masked link whose label contains `label`.
    pub fn link(&self, label: &str) -> String {
        let buttons = self.buttons.iter().filter_map(|it| Some((&it.label, it.url.as_ref()?)));
        let mut links = buttons.chain(self.links.iter().map(|(text, url)| (text, url)));
        let found = links.find(|(text, _)| text.contains(label));
        found.unwrap_or_else(|| panic!("no link {label:?} in {self:#?}")).1.clone()
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|button| button.label.as_str()).collect()
    }

    /// Whether the text, a button's label or a file's name contains `text`.
    pub fn shows(&self, text: &str) -> bool {
        let names = self.files.iter().map(|file| file.name.as_str());
        names.chain(self.labels()).chain([self.text.as_str()]).any(|shown| shown.contains(text))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    pub url: Option<String>,
    /// What a tap sends back.
    pub data: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn new(name: &str, media_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), media_type: media_type.into(), bytes: bytes.into() }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, {} bytes)", self.name, self.media_type, self.bytes.len())
    }
}

/// What only the person who tapped, submitted or typed gets to see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Nothing,
    Notice(String),
    /// An ephemeral message with a button or a masked link.
    Card(Box<Seen>),
    Modal(Modal),
    /// Completions, as label and value.
    Choices(Vec<(String, String)>),
}

impl Answer {
    pub fn notice(self) -> String {
        let Self::Notice(text) = self else { panic!("expected a notice, got {self:#?}") };
        text
    }

    pub fn card(self) -> Seen {
        let Self::Card(card) = self else { panic!("expected a card, got {self:#?}") };
        *card
    }

    pub fn modal(self) -> Modal {
        let Self::Modal(modal) = self else { panic!("expected a modal, got {self:#?}") };
        modal
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Modal {
    pub title: String,
    /// Each input's name, label and starting value.
    pub fields: Vec<(String, String, String)>,
    pub(crate) data: String,
    pub(crate) room: u64,
    /// The message whose button opened it.
    pub(crate) source: Option<u64>,
}
