//! Turning queued work into what the model reads.

use std::fmt::Write;

use super::{LARGEST_ATTACHMENT, MOST_ATTACHMENTS};
use crate::channel::{Attachment, File};
use crate::conversations::history::Readers;
use crate::conversations::inbox::{Item, Work};
use crate::conversations::{Conversation, Request, files};
use crate::model::{Attached, Message};
use crate::people::Person;
use crate::{Gateway, Result, prose};

/// Marks the gateway's own messages to the model. Nobody else may write it.
const GATEWAY: &str = "[Switchboard]";
const LONGEST_QUOTE: usize = 4000;

#[derive(Default)]
pub(super) struct Read {
    pub messages: Vec<(Readers, Message)>,
    /// Sentences for the person on what could not be read.
    pub unread: Vec<String>,
}

/// What the batch asks for, which is parked if the turn comes to need a person.
pub(super) fn request(batch: &[Item]) -> Request {
    let mut texts = Vec::new();
    for item in batch {
        match &item.work {
            Work::Resume { request, .. } => return request.clone(),
            Work::Message { text, .. } if !text.trim().is_empty() => texts.push(text.as_str()),
            _ => texts.push("(an attachment)"),
        }
    }
    Request { text: texts.join("\n"), ..Request::default() }
}

impl Gateway {
    pub(super) async fn read(
        &self,
        conversation: &Conversation,
        person: &Person,
        batch: &[Item],
    ) -> Result<Read> {
        let mut read = Read::default();
        for item in batch.iter().filter(|item| item.attempts == 0) {
            let (text, quoted, attachments, uploads) = match &item.work {
                Work::Message { text, quoted, attachments, uploads } => {
                    (text, quoted, attachments, uploads)
                }
                Work::Resume { note, request } => {
                    let text = format!(
                        "{GATEWAY} {note}\nCarry on with the request: {}",
                        prose::shorten(&request.text, LONGEST_QUOTE)
                    );
                    read.messages.push((Readers::Requester, Message::user(text)));
                    continue;
                }
                Work::Command(_) => continue,
            };
            let sender =
                if conversation.is_group() { format!("{}: ", person.name) } else { String::new() };
            let quoted = quoted.as_ref().map(|quoted| {
                format!("> {}\n\n", prose::shorten(quoted, LONGEST_QUOTE).replace('\n', "\n> "))
            });
            let mut text = format!("{sender}{}{text}", quoted.unwrap_or_default())
                .replace(GATEWAY, "Switchboard");
            let mut fetched = Vec::new();
            for attachment in attachments.iter().take(MOST_ATTACHMENTS) {
                fetched.push((&attachment.name, self.fetch(conversation, attachment).await));
            }
            for upload in uploads {
                let file = files::get(
                    &mut *self.store.read().await?,
                    upload.id,
                    Some(conversation.id),
                    None,
                )
                .await?;
                fetched.push((&upload.name, Ok(file)));
            }
            let mut files = Vec::new();
            for (name, file) in fetched {
                match file.and_then(|file| readable(&file)) {
                    Ok(file) => files.push(file),
                    Err(why) => {
                        let _ = write!(text, "\n[The attachment {name} could not be read.]");
                        read.unread.push(format!("I cannot read {name}: {why}."));
                    }
                }
            }
            read.messages.push((Readers::All, Message::User { text, files }));
        }
        Ok(read)
    }

    async fn fetch(
        &self,
        conversation: &Conversation,
        attachment: &Attachment,
    ) -> Result<File, String> {
        let platform = conversation.place.platform;
        if attachment.handle.is_empty() {
            return Err(UNREADABLE.into());
        }
        self.channel_settled(platform).await.map_err(|error| error.to_string())?;
        let channel =
            self.memo.channels.get(platform).ok_or_else(|| format!("{platform} is offline"))?;
        let bytes = channel
            .fetch(attachment, LARGEST_ATTACHMENT)
            .await
            .map_err(|error| error.to_string())?;
        Ok(File { name: attachment.name.clone(), media_type: attachment.media_type.clone(), bytes })
    }
}

const UNREADABLE: &str = "I read images, PDFs and text files";

/// A key in a text file is taken out as it is from a message.
fn readable(file: &File) -> Result<Attached, String> {
    let mut file = file.clone();
    if let Ok(text) = str::from_utf8(&file.bytes)
        && !text.starts_with("%PDF")
    {
        file.bytes = super::keys::without_shapes(text).into_bytes();
    }
    Attached::from_file(&file).ok_or_else(|| UNREADABLE.into())
}
