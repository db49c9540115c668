//! Someone who is not paired gets a hint, or with a code gets in. Nothing that they write is kept.

use super::event_name;
use crate::channel::{Audience, Body, Event, Inbound, MessageId, Outgoing, Receipt, Urgency};
use crate::conversations::posts::Post;
use crate::people::identities;
use crate::store::{Rate, claim, next_id};
use crate::{Gateway, Result, conversations, prose};

const PAIRING_TRIES: Rate = Rate { rps: 1.0 / 120.0, burst: 5 };
const HINTS: Rate = Rate { rps: 1.0 / 60.0, burst: 8 };
const HINT: &str =
    "This is a private agent. If its owner gave you a pairing code, send `/pair CODE`.";

/// Telegram's deep links arrive as `/start CODE`.
pub(super) fn pairing_code(text: &str) -> Option<&str> {
    let (command, code) = text.trim().split_once(char::is_whitespace)?;
    (command.eq_ignore_ascii_case("/pair") || command == "/start").then_some(code)
}

impl Gateway {
    pub(super) async fn meet_stranger(&self, inbound: Inbound) -> Result<Receipt> {
        let message = match &inbound.event {
            Event::Message(message) => message,
            Event::Overheard(_) => return Ok(Receipt::Taken),
            Event::Complete { .. } => return Ok(Receipt::Choices(Vec::new())),
            Event::Tap(_) | Event::Form { .. } => {
                return Ok(Receipt::Notice("That card is for someone else.".into()));
            }
        };
        let (place, sender) = (&inbound.place, &inbound.sender);
        let mut tx = self.store.write().await?;
        if !claim(&mut tx, &event_name(&inbound)).await? {
            return Ok(Receipt::Taken);
        }
        let hint = match pairing_code(message.text.expose()) {
            None => HINT,
            Some(_)
                if PAIRING_TRIES
                    .take(&mut tx, &format!("pairing:{}:{}", place.platform, sender.id))
                    .await?
                    .is_some() =>
            {
                "That is too many tries. Wait a few minutes, then send the code again."
            }
            Some(code) => match Self::pair(&mut tx, place.platform, sender, code).await? {
                None => {
                    "That code is wrong, used or expired. An owner gets a new one with `switchboard pair` or /invite."
                }
                Some(person) => {
                    let seen = message.id.clone().unwrap_or_else(|| MessageId(inbound.id.clone()));
                    identities::saw(
                        &mut tx,
                        &crate::channel::Place::private(place.platform, &sender.id),
                        Some(&seen),
                    )
                    .await?;
                    let conversation = match conversations::current(&mut tx, place).await? {
                        Some(running) if place.audience == Audience::Group => running,
                        _ => {
                            conversations::choose(&mut tx, place, &person.first_agent(), person.id)
                                .await?
                        }
                    };
                    let welcome = format!(
                        "Paired. Welcome, {}. Try \"connect yourself to Notion\", or /help.",
                        prose::literal(&person.name)
                    );
                    Post::text(welcome).queue(&mut tx, &conversation).await?;
                    return tx.commit().await.map(|()| Receipt::Taken);
                }
            },
        };
        let hushed = HINTS
            .take(&mut tx, &format!("hints:{}:{}", place.platform, sender.id))
            .await?
            .is_some();
        tx.commit().await?;
        if let Some(channel) = self.memo.channels.get(place.platform).filter(|_| !hushed) {
            tokio::spawn(async move {
                for part in channel.split(hint) {
                    let outgoing = Outgoing {
                        body: Body::Text(&part),
                        nonce: &next_id().to_string(),
                        urgency: Urgency::Normal,
                    };
                    let _a_stranger_is_owed_no_retry = channel.send(&inbound.place, outgoing).await;
                }
            });
        }
        Ok(Receipt::Taken)
    }
}
