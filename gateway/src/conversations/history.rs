//! What the model has read and said in a conversation.

use serde::{Deserialize, Serialize};

use super::Conversation;
use crate::Result;
use crate::clock::now;
use crate::model::{Message, Usage};
use crate::people::{AgentName, PersonId};
use crate::store::{ConversationId, Db, Tx, json_column, sql};

/// Whose turns may read an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Readers {
    /// What was said in the chat.
    All,
    /// Calls and their results, which in a group stay with the person they were made for.
    Requester,
}

#[derive(Default, Serialize, Deserialize)]
struct Entries(Vec<(i64, Readers, Message)>);

json_column!(Readers, Message, Entries);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub position: i64,
    pub readers: Readers,
}

/// The history that a turn for `person` reads, oldest first, with their own calls after `since`.
pub(crate) async fn load(
    db: &mut Db,
    conversation: &Conversation,
    person: PersonId,
    since: Option<i64>,
) -> Result<(Vec<Mark>, Vec<Message>)> {
    // As one row, because the driver spends more on handing over a row than on reading it.
    let select = sql!(
        r#"SELECT COALESCE('[' || string_agg('[' || position || ',"' || readers || '",' || message || ']', ',') || ']', '[]')
           FROM history WHERE conversation = $1 AND position > $2 AND (readers = $3 OR person = $4 AND position > $5)"#,
        conversation.id,
        conversation.memory.after,
        Readers::All,
        person,
        since.unwrap_or(0)
    );
    let Entries(mut rows) = select.value(db).await?.unwrap_or_default();
    rows.sort_by_key(|(position, ..)| *position);
    Ok(rows
        .into_iter()
        .map(|(position, readers, message)| (Mark { position, readers }, message))
        .unzip())
}

pub(crate) async fn last_position(db: &mut Db, conversation: ConversationId) -> Result<i64> {
    let last = sql!(
        "SELECT position FROM history WHERE conversation = $1 ORDER BY position DESC LIMIT 1",
        conversation
    );
    Ok(last.value(db).await?.unwrap_or(0))
}

/// Writes a message, replacing what was at its position.
pub(crate) async fn put(
    tx: &mut Tx,
    conversation: ConversationId,
    person: PersonId,
    mark: Mark,
    message: &Message,
) -> Result<()> {
    let upsert = "INSERT INTO history (conversation, position, person, readers, message, at) VALUES ($1, $2, $3, $4, $5, $6)
                  ON CONFLICT (conversation, position) DO UPDATE SET message = $5";
    sql!(upsert, conversation, mark.position, person, mark.readers, message, now()).apply(tx).await
}

/// Adds to the agent's token count for today.
pub(crate) async fn count_usage(
    tx: &mut Tx,
    agent: &AgentName,
    model: &str,
    usage: Usage,
) -> Result<()> {
    let upsert = "INSERT INTO usage (day, agent, model, input, output, cached) VALUES ($1, $2, $3, $4, $5, $6)
                  ON CONFLICT (day, agent, model) DO UPDATE
                  SET input = usage.input + $4, output = usage.output + $5, cached = usage.cached + $6";
    sql!(upsert, now().day(), agent, model, usage.input, usage.output, usage.cached).apply(tx).await
}
