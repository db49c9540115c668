//! What a chat platform's adapter gives the gateway, and what the gateway asks of it.
//!
//! An adapter only translates. Order, retries, rights and wording are the gateway's.

mod file;
mod inbound;
mod outbound;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use url::Url;
use vault::Secret;

pub use file::File;
pub use inbound::{Attachment, Event, Inbound, Inlet, Message, Receipt, Sender};
pub use outbound::{Action, Body, Button, Card, Field, Form, Input, Outgoing, Part, Tone, Urgency};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    Telegram,
    Discord,
    Dashboard,
}

impl Platform {
    /// Whether it holds on to what people send while the bot is away.
    pub(crate) fn keeps_backlog(self) -> bool {
        self == Self::Telegram
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    Private,
    Group,
}

/// A chat, topic or thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub platform: Platform,
    pub audience: Audience,
    /// A group's id. For a private chat, the id of the person's identity on the platform.
    pub chat: String,
    pub thread: Option<String>,
}

impl Place {
    pub fn private(platform: Platform, identity: impl Into<String>) -> Self {
        Self { platform, audience: Audience::Private, chat: identity.into(), thread: None }
    }
}

/// A platform's id of a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub struct MessageId(pub String);

/// What went wrong, by what the gateway does next. No text holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChannelError {
    #[error("the platform asks for a pause of {} s", .0.as_secs())]
    Wait(Duration),
    /// Worth another try: the network, a 5xx, a second poller.
    #[error("{0}")]
    Unavailable(String),
    /// The bot cannot write there: blocked, removed, or direct messages are closed.
    #[error("the bot cannot write to that chat")]
    Closed,
    /// This request will never be accepted, such as an edit of a deleted message.
    #[error("{0}")]
    Refused(String),
    /// Nothing will work until someone acts. The text names the cause and the next step.
    #[error("{0}")]
    Fatal(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BotSettings {
    pub token: Secret,
    /// `None` for the platform's own.
    pub api_url: Option<Url>,
    pub proxy: Option<crate::net::Proxy>,
}

/// Tries the token, and gives a channel that is ready to listen and send.
pub type Adapter =
    fn(Platform, BotSettings) -> BoxFuture<'static, Result<Arc<dyn Channel>, ChannelError>>;

/// An entry of the platform's native command menu.
#[derive(Clone, Copy, Debug)]
pub struct MenuEntry {
    pub name: &'static str,
    pub about: &'static str,
    /// The name of its one optional argument.
    pub argument: Option<&'static str>,
}

pub struct Listening {
    pub inlet: Inlet,
    pub menu: Vec<MenuEntry>,
    /// Each paired identity and its last private message, for a platform that keeps no backlog.
    pub last_seen: Vec<(String, MessageId)>,
}

#[async_trait]
pub trait Channel: Send + Sync {
    /// The bot's name as people address it.
    fn name(&self) -> String;

    /// Where a person goes to pair with `code`: a deep link, or the invitation to a server.
    fn pairing_url(&self, code: &Secret) -> Secret;

    /// Feeds the inlet until something fails. Dropping the future stops everything that it started.
    async fn listen(&self, listening: Listening) -> ChannelError;

    /// Renders markdown as pieces that each fit one message. The same text gives the same pieces.
    fn split(&self, markdown: &str) -> Vec<Part>;

    async fn send(&self, place: &Place, outgoing: Outgoing<'_>) -> Result<MessageId, ChannelError>;

    /// An edit that changes nothing succeeds.
    async fn edit(
        &self,
        place: &Place,
        message: &MessageId,
        body: Body<'_>,
    ) -> Result<(), ChannelError>;

    async fn delete(&self, place: &Place, message: &MessageId) -> Result<(), ChannelError>;

    async fn typing(&self, place: &Place) -> Result<(), ChannelError>;

    /// Downloads an attachment, unless it is longer than `limit` bytes.
    async fn fetch(&self, attachment: &Attachment, limit: usize) -> Result<Vec<u8>, ChannelError>;
}
