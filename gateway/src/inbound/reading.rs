//! Turning queued work into what the model reads.

use std::fmt::Write;

use vault::Secret;

use super::{LARGEST_ATTACHMENT, MOST_ATTACHMENTS};
use crate::channel::{Attachment, File};
use crate::conversations::history::Readers;
use crate::conversations::inbox::{Item, Work};
use crate::conversations::{Conversation, Request, files};
use crate::model::{Attached, Message};
use crate::people::{Actor, AgentName};
use crate::{Gateway, Result, prose};

/// Marks the gateway's own messages to the model. Nobody else may write it.
const GATEWAY: &str = "[Switchboard]";
const LONGEST_QUOTE: usize = 4000;
const UNREADABLE: &str = "I read images, PDFs and text files";

#[derive(Default)]
pub(super) struct Read {
    pub messages: Vec<(Readers, Message)>,
    /// Sentences for the person on what was left out.
    pub notices: Vec<String>,
}

/// What the batch asks for, which is parked if the turn comes to need a person.
pub(super) fn request(batch: &[Item]) -> Request {
    let mut texts = Vec::new();
    for item in batch {
        match (&item.request, &item.work) {
            (Some(request), _) | (_, Work::Resume { request, .. }) => return request.clone(),
            (_, Work::Message { text, .. }) if !text.trim().is_empty() => texts.push(text.as_str()),
            _ => texts.push("(an attachment)"),
        }
    }
    Request { text: texts.join("\n"), ..Request::default() }
}

impl Gateway {
    pub(super) async fn read(
        &self,
        conversation: &Conversation,
        actor: &Actor,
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
            let sender = if conversation.is_group() {
                format!("{}: ", actor.person.name)
            } else {
                String::new()
            };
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
            for (name, mut file) in fetched {
                if let Ok(file) = &mut file
                    && self.take_keys_out(actor, &conversation.agent, file).await?
                {
                    read.notices.push(format!(
                        "{name} seems to hold a key, which I kept from the model. Replace the key."
                    ));
                }
                match file.and_then(|file| Attached::from_file(&file).ok_or(UNREADABLE.into())) {
                    Ok(file) => files.push(file),
                    Err(why) => {
                        let _ = write!(text, "\n[The attachment {name} could not be read.]");
                        read.notices.push(format!("I cannot read {name}: {why}."));
                    }
                }
            }
            read.messages.push((Readers::All, Message::User { text, files }));
        }
        Ok(read)
    }

    /// Treats a text file as it would a message, and says whether it held a key.
    pub(super) async fn take_keys_out(
        &self,
        actor: &Actor,
        agent: &AgentName,
        file: &mut File,
    ) -> Result<bool> {
        let Some(text) = file.text().filter(|_| !file.bytes.starts_with(b"%PDF-")) else {
            return Ok(false);
        };
        let (clean, caught) = self.without_keys(actor, agent, &Secret::new(text)).await?;
        if caught {
            file.bytes = clean.into_bytes();
        }
        Ok(caught)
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
