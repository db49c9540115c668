//! Catching a key that was pasted into a chat, by its shape or because the vault holds it.

use std::time::Duration;

use vault::Secret;

use super::event_name;
use crate::asks::{self, Goal, Stage, Subject};
use crate::channel::{Inbound, Message, MessageId, Place, Platform, Receipt, Urgency};
use crate::conversations::Conversation;
use crate::conversations::posts::Post;
use crate::credentials::vault_holder;
use crate::people::{Actor, AgentName};
use crate::screening::find_keys;
use crate::servers::Holder;
use crate::state::DEPLOYMENT;
use crate::store::claim;
use crate::{Gateway, Result};

const REMOVED: &str = "[secret]";
/// A stored value is looked for only in a message with a word this long.
const SHORTEST_KEY: usize = 12;

/// Our own links and a provider's consent address, which a person may quote or paste.
pub(super) fn without_links(text: &str) -> String {
    let is_link = |word: &str| {
        let token = word
            .split_once("/connect/")
            .or(word.split_once("/login/"))
            .map(|(_, rest)| rest.chars().take_while(char::is_ascii_alphanumeric).count());
        token.is_some_and(|length| length >= 32)
            || word.contains("code_challenge=")
            || word.contains("/oauth/callback?")
    };
    text.split_inclusive(char::is_whitespace)
        .map(|word| if is_link(word) { "[link] " } else { word })
        .collect()
}

fn without_shapes(text: &str) -> String {
    let (mut clean, mut copied) = (String::new(), 0);
    for key in find_keys(text) {
        clean.extend([&text[copied..key.start], REMOVED]);
        copied = key.end;
    }
    clean + &text[copied..]
}

impl Gateway {
    /// The text with its keys replaced, and whether it had any.
    pub(super) async fn without_keys(
        &self,
        actor: &Actor,
        agent: &AgentName,
        text: &Secret,
    ) -> Result<(String, bool)> {
        let original = text.expose();
        let mut clean = without_shapes(original);
        if clean
            .split_whitespace()
            .any(|word| word.len() >= SHORTEST_KEY && !word.chars().all(char::is_alphabetic))
        {
            let (config, mut known) = (self.config(), Vec::new());
            known.extend(
                config
                    .bots
                    .values()
                    .map(|bot| bot.token.clone())
                    .chain(config.model.iter().filter_map(|model| model.api_key.clone())),
            );
            let db = &mut *self.store.read().await?;
            for holder in [
                &vault_holder(agent, actor.person.id.into()),
                &vault_holder(agent, Holder::AGENT),
                DEPLOYMENT,
            ] {
                known.extend(self.vault.values(db.direct().await?, holder).await?);
            }
            known.retain(|value| value.expose().len() >= SHORTEST_KEY);
            clean = vault::scrub(&clean, &known).into_owned();
        }
        let caught = clean != original;
        Ok((clean, caught))
    }

    /// Tries to delete a person's message, and says whether that worked.
    pub(super) async fn unsend(&self, place: &Place, message: Option<&MessageId>) -> bool {
        let (Some(channel), Some(message)) = (self.memo.channels.get(place.platform), message)
        else {
            return false;
        };
        matches!(
            tokio::time::timeout(Duration::from_secs(5), channel.delete(place, message)).await,
            Ok(Ok(()))
        )
    }

    /// Deletes the message, sends the form that the key was probably meant for, and gives the warning.
    pub(super) async fn warn_of_key(
        &self,
        actor: &Actor,
        conversation: &Conversation,
        message: Option<&MessageId>,
    ) -> Result<String> {
        let place = &conversation.place;
        let fate = match self.unsend(place, message).await {
            _ if place.platform == Platform::Dashboard => "It was not stored.".into(),
            true => format!(
                "I deleted the message, but {} has already seen it, so replace the key.",
                place.platform
            ),
            false => {
                "I could not delete the message, so delete it yourself and replace the key.".into()
            }
        };
        let mut tx = self.store.write().await?;
        let open = asks::open_for(&mut tx, actor.person.id).await?.into_iter();
        let mut forms = open.filter(|ask| matches!((&ask.stage, &ask.subject), (Stage::Waiting, Subject::Enter(goal)) if !matches!(goal, Goal::Answers(_))));
        let next = if let Some(mut ask) = forms.next() {
            ask.offer_link(None);
            ask.origin = Some(conversation.id);
            ask.store(&mut tx).await?;
            ask.show(&mut tx, Urgency::Normal).await?;
            "Use the card's secure form instead."
        } else {
            "To give me a key, send /connect with the service's name, and I will send a secure form."
        };
        tx.commit().await?;
        Ok(format!(
            "That looked like a key, so I kept it from the history and the model. {fate} {next}"
        ))
    }

    /// An edit, or a message in a group that is not for the bot, is only searched for secrets.
    pub(super) async fn overhear(
        &self,
        actor: &Actor,
        inbound: &Inbound,
        message: &Message,
    ) -> Result<Receipt> {
        let (_, caught) =
            self.without_keys(actor, &actor.person.first_agent(), &message.text).await?;
        if !caught || self.is_repeat(Some(inbound)).await? {
            return Ok(Receipt::Taken);
        }
        let conversation = self.conversation_in(&inbound.place, &actor.person).await?;
        let warning = self.warn_of_key(actor, &conversation, message.id.as_ref()).await?;
        let mut tx = self.store.write().await?;
        claim(&mut tx, &event_name(inbound)).await?;
        Post::text(warning).queue(&mut tx, &conversation).await?;
        tx.commit().await.map(|()| Receipt::Taken)
    }
}
