//! Work that a conversation has accepted. A row stays until its answer is queued.

use serde::{Deserialize, Serialize};

use super::{Conversation, Stored};
use crate::Result;
use crate::channel::Attachment;
use crate::people::{AgentName, PersonId};
use crate::store::{ConversationId, Db, ServerId, Signal, Tx, json_column, next_id, sql};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Message {
        text: String,
        quoted: Option<String>,
        attachments: Vec<Attachment>,
        uploads: Vec<Stored>,
    },
    /// A command without its slash: `connect notion`.
    Command(String),
    /// A parked request carries on, with a note that tells the model what happened.
    Resume { note: String, request: Request },
}

/// What a person asked for, and what has been settled about it so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub(crate) text: String,
    /// Servers whose personal credential may answer this request in a group.
    pub(crate) cleared: Vec<ServerId>,
    /// A result or a group's message looked like planted instructions, so no "always" holds.
    pub(crate) tainted: bool,
    /// In a group, where it began in the history. It reads no calls or results from before that,
    /// so consent for one answer does not leave the data open to what others write later.
    pub(crate) since: Option<i64>,
}

json_column!(Work, Request);

#[derive(Clone, Debug, sqlx::FromRow)]
pub(crate) struct Item {
    #[sqlx(rename = "item")]
    pub id: i64,
    #[sqlx(flatten)]
    pub conversation: Conversation,
    #[sqlx(rename = "sender")]
    pub person: PersonId,
    pub work: Work,
    /// Above zero once a turn has begun on it, and so has put it into the history.
    pub attempts: i64,
    /// Its request, once a turn has changed that.
    pub request: Option<Request>,
}

pub(crate) async fn push(
    tx: &mut Tx,
    conversation: ConversationId,
    person: PersonId,
    work: &Work,
) -> Result<()> {
    tx.signal(Signal::Inbox(conversation));
    let insert =
        "INSERT INTO inbox (id, conversation, person, work, attempts) VALUES ($1, $2, $3, $4, 0)";
    sql!(insert, next_id(), conversation, person, work).apply(tx).await
}

/// Oldest first.
pub(crate) async fn waiting(db: &mut Db, conversation: ConversationId) -> Result<Vec<Item>> {
    let select =
        "SELECT inbox.id AS item, inbox.person AS sender, work, attempts, request, conversations.*
                  FROM inbox JOIN conversations ON conversations.id = conversation
                  WHERE conversation = $1 ORDER BY inbox.id LIMIT 50";
    sql!(select, conversation).all(db).await
}

pub(crate) async fn conversations(db: &mut Db) -> Result<Vec<ConversationId>> {
    sql!("SELECT DISTINCT conversation FROM inbox").values(db).await
}

/// False if the item was stopped, or taken by another node, since it was read.
pub(crate) async fn begin(tx: &mut Tx, item: &Item) -> Result<bool> {
    sql!(
        "UPDATE inbox SET attempts = $2 + 1 WHERE id = $1 AND attempts = $2",
        item.id,
        item.attempts
    )
    .run(tx)
    .await
}

/// Stores the request of the turn that is running, for when a crash cuts it short.
pub(crate) async fn keep_request(
    tx: &mut Tx,
    conversation: ConversationId,
    request: &Request,
) -> Result<()> {
    sql!(
        "UPDATE inbox SET request = $2 WHERE conversation = $1 AND attempts > 0",
        conversation,
        request
    )
    .apply(tx)
    .await
}

pub(crate) async fn finish(tx: &mut Tx, item: &Item) -> Result<()> {
    sql!("DELETE FROM inbox WHERE id = $1", item.id).apply(tx).await
}

/// Drops all of `person`'s work, in every conversation.
pub(crate) async fn abandon(tx: &mut Tx, person: PersonId) -> Result<()> {
    let delete = "DELETE FROM inbox WHERE person = $1 RETURNING conversation, attempts";
    let dropped = sql!(delete, person).all(tx).await?;
    cancel_begun(tx, &dropped);
    Ok(())
}

/// Drops all of the agent's work.
pub(crate) async fn abandon_agent(tx: &mut Tx, agent: &AgentName) -> Result<()> {
    let delete =
        "DELETE FROM inbox WHERE conversation IN (SELECT id FROM conversations WHERE agent = $1)
                  RETURNING conversation, attempts";
    let dropped = sql!(delete, agent).all(tx).await?;
    cancel_begun(tx, &dropped);
    Ok(())
}

/// Drops the turn that is running and what `person` has queued. Says whether there was any.
pub(crate) async fn stop(
    tx: &mut Tx,
    conversation: ConversationId,
    person: PersonId,
) -> Result<bool> {
    let delete = "DELETE FROM inbox WHERE conversation = $1 AND (attempts > 0 OR person = $2)
                  RETURNING conversation, attempts";
    let dropped = sql!(delete, conversation, person).all(tx).await?;
    cancel_begun(tx, &dropped);
    Ok(!dropped.is_empty())
}

/// With no turn begun, the signal could only hit someone else's that is about to begin.
fn cancel_begun(tx: &mut Tx, dropped: &[(ConversationId, i64)]) {
    for (conversation, _) in dropped.iter().filter(|(_, attempts)| *attempts > 0) {
        tx.signal(Signal::Stop(*conversation));
    }
}
