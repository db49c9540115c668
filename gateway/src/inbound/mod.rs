//! What comes in from a chat: who sent it, what must be taken out of it, and where it is queued.

mod commands;
mod keys;
mod queue;
mod reading;
mod strangers;

use std::sync::Arc;

use vault::Secret;

pub(crate) use commands::menu;

use crate::channel::{
    Audience, Event, File, Inbound, Message, MessageId, Place, Platform, Receipt,
};
use crate::conversations::inbox::{self, Work};
use crate::conversations::posts::Post;
use crate::conversations::{self, Content, Conversation, files};
use crate::people::{Actor, Person, Via, identities};
use crate::store::{Cache, ConversationId, Rate, Tx, claim};
use crate::{Error, Gateway, Result};

pub const LONGEST_MESSAGE: usize = 256 << 10;
pub const LARGEST_ATTACHMENT: usize = 10 << 20;
pub const MOST_ATTACHMENTS: usize = 10;
const MESSAGES_A_MINUTE: u32 = 300;

#[derive(Default)]
pub(crate) struct Arrivals {
    people: Cache<(Platform, String), Option<Person>>,
    places: Cache<Place, Option<Arc<Conversation>>>,
}

/// What is done with a message once it has been screened.
#[derive(Default)]
struct Intake {
    /// The message as it may be stored.
    text: String,
    /// The gateway's own answer.
    answer: Option<String>,
    work: Option<Work>,
}

impl Gateway {
    /// Returns once the event is stored or dealt with.
    pub(crate) async fn receive(&self, inbound: Inbound) -> Result<Receipt> {
        let (platform, account) = (inbound.place.platform, &inbound.sender.id);
        let load =
            async { identities::person(&mut *self.store.read().await?, platform, account).await };
        let Some(person) =
            self.memo.arrivals.people.get(&self.store, (platform, account.clone()), load).await?
        else {
            return Box::pin(self.meet_stranger(inbound)).await;
        };
        let actor = Actor { person, via: Via::Chat };
        let taken = match inbound.event.clone() {
            Event::Message(message) => self.take_message(&actor, &inbound, message).await,
            Event::Overheard(message) => Box::pin(self.overhear(&actor, &inbound, &message)).await,
            Event::Tap(data) => Box::pin(self.tap_on(&actor, &data, platform)).await,
            Event::Form { data, values } => {
                Box::pin(self.submit_in_chat(&actor, &data, values)).await
            }
            Event::Complete { command, typed } => {
                self.complete(&actor, &inbound.place, &command, &typed).await.map(Receipt::Choices)
            }
        };
        match taken {
            Err(error) if error.is_answer() => Ok(Receipt::Notice(error.to_string())),
            taken => taken,
        }
    }

    /// The conversation that answers in `place`. The first message there starts one.
    async fn conversation_in(&self, place: &Place, person: &Person) -> Result<Arc<Conversation>> {
        let load = async {
            Ok(conversations::current(&mut *self.store.read().await?, place).await?.map(Arc::new))
        };
        let current = self.memo.arrivals.places.get(&self.store, place.clone(), load).await?;
        let chosen = |it: &Arc<Conversation>| {
            it.chosen_at.0 > 0 && (it.is_group() || person.may_use(&it.agent))
        };
        if let Some(conversation) = current.filter(chosen) {
            return Ok(conversation);
        }
        let mut tx = self.store.write().await?;
        let conversation =
            conversations::choose(&mut tx, place, &person.first_agent(), person.id).await?;
        tx.commit().await.map(|()| Arc::new(conversation))
    }

    async fn take_message(
        &self,
        actor: &Actor,
        inbound: &Inbound,
        message: Message,
    ) -> Result<Receipt> {
        let conversation = self.conversation_in(&inbound.place, &actor.person).await?;
        let seen = message.id.clone().unwrap_or_else(|| MessageId(inbound.id.clone()));
        let intake = self.screen(actor, &conversation, Some(inbound), message).await?;
        let mut tx = self.store.write().await?;
        if claim(&mut tx, &event_name(inbound)).await? {
            if inbound.place.audience == Audience::Private {
                identities::saw(&mut tx, &inbound.place, Some(&seen)).await?;
            }
            accept(&mut tx, actor, &conversation, intake).await?;
        }
        tx.commit().await.map(|()| Receipt::Taken)
    }

    pub fn check_uploads(uploads: &[File]) -> Result<()> {
        if uploads.len() > MOST_ATTACHMENTS
            || uploads.iter().any(|file| file.bytes.len() > LARGEST_ATTACHMENT)
        {
            return Err(Error::Refused(format!(
                "A message takes up to {MOST_ATTACHMENTS} files of {} MB each.",
                LARGEST_ATTACHMENT >> 20
            )));
        }
        Ok(())
    }

    /// Takes what a person wrote in a dashboard thread.
    pub async fn say(
        &self,
        actor: &Actor,
        thread: ConversationId,
        text: Secret,
        mut uploads: Vec<File>,
    ) -> Result<()> {
        let conversation = self.own_thread(actor, thread).await?;
        if text.expose().trim().is_empty() && uploads.is_empty() {
            return Ok(());
        }
        Self::check_uploads(&uploads)?;
        let mut intake =
            self.screen(actor, &conversation, None, Message { text, ..Message::default() }).await?;
        for file in &mut uploads {
            if self.take_keys_out(actor, &conversation.agent, file).await? {
                intake.answer =
                    Some("A file seems to hold a key, which I took out before storing it.".into());
            }
        }
        let mut tx = self.store.write().await?;
        let mut stored = Vec::new();
        for file in uploads {
            stored.push(files::keep(&mut tx, thread, actor.person.id, file).await?);
        }
        if let Some(Work::Message { uploads, .. }) = &mut intake.work {
            uploads.clone_from(&stored);
        }
        conversations::name(&mut tx, thread, &intake.text).await?;
        Post::of(Content::Said { text: intake.text.clone(), files: stored })
            .queue(&mut tx, &conversation)
            .await?;
        accept(&mut tx, actor, &conversation, intake).await?;
        tx.commit().await
    }

    /// Takes PINs, callback addresses, pairing codes and keys out, before anything is stored.
    async fn screen(
        &self,
        actor: &Actor,
        conversation: &Conversation,
        inbound: Option<&Inbound>,
        message: Message,
    ) -> Result<Intake> {
        let answered = |text: &str, answer: String| Intake {
            text: text.into(),
            answer: Some(answer),
            work: None,
        };
        if message.text.expose().len() > LONGEST_MESSAGE {
            return Ok(answered(
                "…",
                format!(
                    "That message is over the limit of {} KB, so I did not take it. Send it as a file.",
                    LONGEST_MESSAGE >> 10
                ),
            ));
        }
        if strangers::pairing_code(message.text.expose()).is_some() {
            return Ok(answered(
                "/pair",
                "You are already paired. /help shows what I can do.".into(),
            ));
        }
        // Acting on these twice would cost a PIN try or repeat a warning.
        let delicate = message.text.expose().bytes().filter(u8::is_ascii_digit).count() >= 6
            || message.text.expose().contains("state=");
        if delicate
            && !self.is_repeat(inbound).await?
            && let Some(answer) = self.take_reply(actor, &message.text).await?
        {
            if conversation.is_group() {
                self.unsend(&conversation.place, message.id.as_ref()).await;
            }
            return Ok(answered("••••••", answer));
        }
        let (text, caught) = self.without_keys(actor, &conversation.agent, &message.text).await?;
        let answer = if caught && !self.is_repeat(inbound).await? {
            Some(self.warn_of_key(actor, conversation, message.id.as_ref()).await?)
        } else {
            None
        };
        let quoted = match &message.quoted {
            Some(quoted) => Some(keys::without_links(
                &self.without_keys(actor, &conversation.agent, quoted).await?.0,
            )),
            None => None,
        };
        let text = keys::without_links(&text);
        let work = match commands::recognise(&text) {
            Some(command) => Some(Work::Command(command)),
            None if caught
                && text.split_whitespace().count() <= 4
                && message.attachments.is_empty() =>
            {
                None
            }
            None => Some(Work::Message {
                text: text.clone(),
                quoted,
                attachments: message.attachments,
                uploads: Vec::new(),
            }),
        };
        Ok(Intake { text, answer, work })
    }

    async fn is_repeat(&self, inbound: Option<&Inbound>) -> Result<bool> {
        match inbound {
            Some(inbound) => {
                crate::store::is_claimed(&mut *self.store.read().await?, &event_name(inbound)).await
            }
            None => Ok(false),
        }
    }
}

fn event_name(inbound: &Inbound) -> String {
    format!("{}:{}", inbound.place.platform, inbound.id)
}

async fn accept(
    tx: &mut Tx,
    actor: &Actor,
    conversation: &Conversation,
    intake: Intake,
) -> Result<()> {
    let (person, mut answer) = (actor.person.id, intake.answer);
    match intake.work {
        Some(Work::Command(command))
            if command == "stop" && actor.person.may_use(&conversation.agent) =>
        {
            conversations::reset(tx, conversation.id).await?;
            answer = Some(
                if inbox::stop(tx, conversation.id, person).await? {
                    "Stopped."
                } else {
                    "Nothing is running."
                }
                .into(),
            );
        }
        Some(work) => {
            if Rate::per_minute(MESSAGES_A_MINUTE)
                .take(tx, &format!("messages:{person}"))
                .await?
                .is_none()
            {
                inbox::push(tx, conversation.id, person, &work).await?;
            } else if Rate::per_minute(1).take(tx, &format!("slow down:{person}")).await?.is_none()
            {
                answer = Some(format!(
                    "That is over the limit of {MESSAGES_A_MINUTE} messages a minute, so I am skipping some. Send them again in a moment."
                ));
            }
        }
        None => {}
    }
    match answer {
        Some(answer) => Post::text(answer).queue(tx, conversation).await,
        None => Ok(()),
    }
}
