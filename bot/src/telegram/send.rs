//! Messages, edits and files on their way to Telegram, always with link previews off.

use gateway::channel::{ChannelError, File, Urgency};
use teloxide::prelude::*;
use teloxide::types::{
    InlineKeyboardButton, InlineKeyboardMarkup, InputFile, LinkPreviewOptions, MessageId,
    ParseMode, ThreadId,
};

use super::error::{self, translate};
use super::{Telegram, html};
use crate::card::{Key, Layout};

const LARGEST_PHOTO: usize = 10 << 20;

const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

#[derive(Clone, Copy)]
pub struct Target {
    pub chat: ChatId,
    pub topic: Option<ThreadId>,
    pub urgency: Urgency,
}

impl Target {
    /// The `message_thread_id` and `disable_notification` of every method that sends.
    fn options(self) -> (Option<ThreadId>, Option<bool>) {
        (self.topic, (self.urgency == Urgency::Silent).then_some(true))
    }
}

impl Telegram {
    pub(super) async fn post(&self, to: Target, layout: Layout) -> Result<Message, ChannelError> {
        let request = |markup| {
            let mut request = self.bot.send_message(to.chat, markup);
            (request.message_thread_id, request.disable_notification) = to.options();
            request.reply_markup = keyboard(&layout).map(Into::into);
            request.parse_mode(ParseMode::Html).link_preview_options(NO_PREVIEW)
        };
        formatted_or_not(&layout, request).await
    }

    /// An edit with no keyboard takes the message's buttons away.
    pub(super) async fn rewrite(
        &self,
        chat: ChatId,
        message: MessageId,
        layout: Layout,
    ) -> Result<Message, ChannelError> {
        let request = |markup| {
            let mut request = self.bot.edit_message_text(chat, message, markup);
            request.reply_markup = keyboard(&layout);
            request.parse_mode(ParseMode::Html).link_preview_options(NO_PREVIEW)
        };
        formatted_or_not(&layout, request).await
    }

    /// An image goes as a photo, unless Telegram dislikes its size or shape.
    pub(super) async fn upload(&self, to: Target, file: &File) -> Result<Message, ChannelError> {
        let input = InputFile::memory(file.bytes.clone()).file_name(file.name.clone());
        let is_photo = matches!(file.media_type.as_str(), "image/jpeg" | "image/png");
        if is_photo && file.bytes.len() <= LARGEST_PHOTO {
            let mut request = self.bot.send_photo(to.chat, input.clone());
            (request.message_thread_id, request.disable_notification) = to.options();
            match request.await.map_err(translate) {
                Err(ChannelError::Refused(_)) => {}
                outcome => return outcome,
            }
        }
        let mut request = self.bot.send_document(to.chat, input);
        (request.message_thread_id, request.disable_notification) = to.options();
        request.await.map_err(translate)
    }
}

/// Only a complaint about the markup is a reason to go without it.
async fn formatted_or_not<R>(
    layout: &Layout,
    request: impl Fn(String) -> R,
) -> Result<Message, ChannelError>
where
    R: IntoFuture<Output = ResponseResult<Message>>,
{
    match request(layout.markup.clone()).await.map_err(translate) {
        Err(error) if error::is_bad_markup(&error) => {
            request(html::unformatted(&layout.markup)).await.map_err(translate)
        }
        outcome => outcome,
    }
}

fn keyboard(layout: &Layout) -> Option<InlineKeyboardMarkup> {
    let button = |key: &Key| match key {
        Key::Open { label, url } => InlineKeyboardButton::url(label, url.clone()),
        Key::Tap { label, data } => InlineKeyboardButton::callback(label, data),
    };
    let rows = layout.rows.iter().map(|row| row.iter().map(button));
    (!layout.rows.is_empty()).then(|| InlineKeyboardMarkup::new(rows))
}
