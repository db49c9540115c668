//! What arrives from a platform, and the gateway's immediate answer to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use vault::Secret;

use super::{Card, ChannelError, Form, MessageId, Place};

/// Returns once the event is stored. Until then, the platform must not be told that we have it.
pub type Inlet =
    Arc<dyn Fn(Inbound) -> BoxFuture<'static, Result<Receipt, ChannelError>> + Send + Sync>;

/// Something that a human did. Adapters drop what bots and anonymous admins send.
#[derive(Clone, Debug)]
pub struct Inbound {
    /// Unique on the platform, and the same when the platform repeats the event.
    pub id: String,
    pub place: Place,
    pub sender: Sender,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub struct Sender {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A private message, or one in a group that mentions, answers or commands the bot.
    Message(Message),
    /// Any other message in a group, or an edit anywhere. It is only searched for secrets.
    Overheard(Message),
    /// A press of an [`Action::Tap`](super::Action::Tap) button.
    Tap(String),
    /// A filled-in [`Form`], with its `data`.
    Form { data: String, values: BTreeMap<String, Secret> },
    /// A command's argument as typed so far.
    Complete { command: String, typed: String },
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    /// `None` for a native command, which leaves no message behind.
    pub id: Option<MessageId>,
    /// The text or caption, without the bot's mention. A native command reads `/name argument`.
    /// It is a secret until the gateway has taken PINs and pasted keys out.
    pub text: Secret,
    pub quoted: Option<Secret>,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub media_type: String,
    /// What [`Channel::fetch`](super::Channel::fetch) needs to find it.
    pub handle: String,
}

#[derive(Clone, Debug)]
pub enum Receipt {
    Taken,
    /// A line for the sender's eyes only, in answer to a tap or a form.
    Notice(String),
    /// A card for the sender's eyes only. Given on Discord and in the dashboard.
    Card(Card),
    /// A form to open for the sender. Given on Discord.
    Form(Form),
    /// Completions, as label and value.
    Choices(Vec<(String, String)>),
}
