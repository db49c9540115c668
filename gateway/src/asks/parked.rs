//! Requests that wait on an ask.

use std::time::Duration;

use super::{Ask, Subject};
use crate::channel::Urgency;
use crate::clock::{Time, now};
use crate::conversations::inbox::{self, Work};
use crate::conversations::posts::Post;
use crate::conversations::{self, Request};
use crate::people::PersonId;
use crate::store::{AskId, ConversationId, Tx, sql};
use crate::{Result, prose};

/// After this, a request is offered a Continue button in place of resuming by itself.
const FRESH_FOR: Duration = Duration::from_mins(30);

/// Where an ask came up, and what carries on there once it is settled.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Parking {
    pub(crate) conversation: ConversationId,
    pub(crate) person: PersonId,
    /// Empty where a command asked, so that there is nothing to resume.
    pub(crate) request: Request,
    pub(crate) at: Time,
}

impl Parking {
    pub(crate) fn new(conversation: ConversationId, person: PersonId, request: Request) -> Self {
        Self { conversation, person, request, at: now() }
    }
}

/// A command does not displace a request that already waits.
pub(crate) async fn park(tx: &mut Tx, ask: AskId, parking: &Parking) -> Result<()> {
    let upsert = "INSERT INTO parked (ask, conversation, person, request, at) VALUES ($1, $2, $3, $4, $5)
                  ON CONFLICT (ask, conversation, person) DO UPDATE SET request = $4, at = $5 WHERE $6 > 0";
    let Parking { conversation, person, request, at } = parking;
    sql!(upsert, ask, conversation, person, request, at, i64::from(!request.text.is_empty()))
        .apply(tx)
        .await
}

pub(crate) async fn take_all(tx: &mut Tx, ask: AskId) -> Result<Vec<Parking>> {
    sql!("DELETE FROM parked WHERE ask = $1 RETURNING conversation, person, request, at", ask)
        .all(tx)
        .await
}

pub(super) async fn move_all(tx: &mut Tx, from: AskId, to: AskId) -> Result<()> {
    for parking in take_all(tx, from).await? {
        park(tx, to, &parking).await?;
    }
    Ok(())
}

pub(super) async fn resume_all(tx: &mut Tx, ask: &Ask, note: &str) -> Result<()> {
    for mut parking in take_all(tx, ask.id).await? {
        let conversation = conversations::get(tx, parking.conversation).await?;
        // Answering for a request covers that request in its group.
        parking.request.cleared.extend(ask.server.filter(|_| parking.person == ask.person));
        let stale = parking.at < conversation.reset_at || (parking.at + FRESH_FOR).is_past();
        if parking.request.text.is_empty() {
            if conversation.person != Some(ask.person) {
                Post::text(prose::literal(note)).queue(tx, &conversation).await?;
            }
        } else if stale && !matches!(ask.subject, Subject::Continue { .. }) {
            let subject = Subject::Continue { note: note.to_owned() };
            let topic = format!("continue {} {}", ask.id, conversation.id);
            let offer =
                Ask::new(parking.person, &conversation.agent, ask.heading.clone(), topic, subject);
            offer.open(tx, Some(&parking)).await?.show(tx, Urgency::Normal).await?;
        } else {
            let work = Work::Resume { note: note.to_owned(), request: parking.request };
            inbox::push(tx, conversation.id, parking.person, &work).await?;
        }
    }
    Ok(())
}

/// Tells those who waited and cannot see the card that nothing will follow.
pub(super) async fn abandon_all(tx: &mut Tx, ask: &Ask, why: &str) -> Result<()> {
    for parking in take_all(tx, ask.id).await? {
        let conversation = conversations::get(tx, parking.conversation).await?;
        if conversation.person != Some(ask.person) && !(parking.at + FRESH_FOR).is_past() {
            let text = format!("{}: {}", ask.heading.service, prose::sentence(why));
            Post::text(prose::literal(&text)).queue(tx, &conversation).await?;
        }
    }
    Ok(())
}

/// Marks the waiting requests as having met planted instructions.
pub(crate) async fn taint(tx: &mut Tx, ask: AskId) -> Result<()> {
    for mut parking in take_all(tx, ask).await? {
        parking.request.tainted = true;
        park(tx, ask, &parking).await?;
    }
    Ok(())
}

/// The same for everything that `person` has waiting in a conversation.
pub(crate) async fn taint_all(
    tx: &mut Tx,
    conversation: ConversationId,
    person: PersonId,
) -> Result<()> {
    let select = sql!(
        "SELECT ask FROM parked WHERE conversation = $1 AND person = $2",
        conversation,
        person
    );
    for ask in select.values(tx).await? {
        taint(tx, ask).await?;
    }
    Ok(())
}
