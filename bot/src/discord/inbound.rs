//! Turns Discord's messages into the gateway's events.

use gateway::channel::{
    self, Attachment, Audience, Event, Inbound, MessageId, Place, Platform, Sender,
};
use serenity::all::{ChannelId, GuildId, Message, MessageType, MessageUpdateEvent, User, UserId};
use vault::Secret;

const UNKNOWN_TYPE: &str = "application/octet-stream";

/// Who did something, and where.
pub struct Origin<'a>(pub &'a User, pub Option<GuildId>, pub ChannelId);

impl Origin<'_> {
    pub fn inbound(&self, id: String, event: Event) -> Option<Inbound> {
        let Self(user, guild, channel) = self;
        let mut place = Place::private(Platform::Discord, user.id.to_string());
        if guild.is_some() {
            (place.audience, place.chat) = (Audience::Group, channel.to_string());
        }
        let sender = Sender { id: user.id.to_string(), name: user.display_name().into() };
        (!user.bot && !user.system).then_some(Inbound { id, place, sender, event })
    }
}

pub fn message(message: &Message, me: UserId) -> Option<Inbound> {
    let is_written = matches!(message.kind, MessageType::Regular | MessageType::InlineReply);
    let addressed = message.guild_id.is_none() || message.mentions_user_id(me);
    // With no privileged intent, nearly all that is not addressed to the bot arrives blank.
    if !is_written || (!addressed && message.content.is_empty()) {
        return None;
    }
    let text = message.content.replace(&format!("<@{me}>"), "").replace(&format!("<@!{me}>"), "");
    let replied_to = message.referenced_message.as_ref().map(|earlier| &earlier.content);
    let forwarded = message.message_snapshots.first();
    let quoted = replied_to.or(forwarded.map(|it| &it.content)).filter(|text| !text.is_empty());
    let files = message.attachments.iter().chain(forwarded.iter().flat_map(|it| &it.attachments));
    let files = files.map(|file| {
        let media_type = file.content_type.as_deref().and_then(|it| it.split(';').next());
        let media_type = media_type.unwrap_or(UNKNOWN_TYPE).into();
        Attachment { name: file.filename.clone(), media_type, handle: file.url.clone() }
    });
    let stickers = message.sticker_items.iter().map(|_| Attachment {
        name: "sticker".into(),
        media_type: UNKNOWN_TYPE.into(),
        handle: String::new(),
    });
    let content = channel::Message {
        id: Some(MessageId(message.id.to_string())),
        text: Secret::new(text.trim()),
        quoted: quoted.map(Secret::new),
        attachments: files.chain(stickers).collect(),
    };
    let event = if addressed { Event::Message(content) } else { Event::Overheard(content) };
    let origin = Origin(&message.author, message.guild_id, message.channel_id);
    origin.inbound(message.id.to_string(), event)
}

/// An update with no time of editing is only Discord adding a preview.
pub fn edit(update: MessageUpdateEvent) -> Option<Inbound> {
    let id = format!("{}:{}", update.id, update.edited_timestamp?);
    let content = channel::Message {
        id: Some(MessageId(update.id.to_string())),
        text: Secret::new(update.content.filter(|text| !text.is_empty())?),
        ..channel::Message::default()
    };
    Origin(&update.author?, update.guild_id, update.channel_id)
        .inbound(id, Event::Overheard(content))
}
