//! Conversations: one agent in one chat, with its history and the queues in and out.

pub(crate) mod files;
pub(crate) mod history;
pub(crate) mod inbox;
pub(crate) mod posts;

use serde::{Deserialize, Serialize};

pub use files::{FileId, Stored};
pub use inbox::Request;
pub use posts::{Content, PostId};

use crate::channel::{Audience, Place, Platform};
use crate::clock::{Time, now};
use crate::people::{AgentName, PersonId, identities};
use crate::store::{ConversationId, Db, Tx, in_dashboard, json_column, sql};
use crate::{Error, Result, prose};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Conversation {
    pub id: ConversationId,
    pub place: Place,
    pub agent: AgentName,
    /// `None` in a group.
    pub person: Option<PersonId>,
    pub title: String,
    /// Of a place's conversations, the one chosen last is the one that answers.
    pub chosen_at: Time,
    /// The last `/new` or `/stop`. Requests from before it do not resume by themselves.
    pub reset_at: Time,
    #[serde(skip)]
    pub(crate) memory: Memory,
}

/// What the model is given besides the history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// History up to this position is left out.
    pub after: i64,
    /// Stands in for what is left out.
    pub summary: String,
    /// Tools that were found on demand, oldest first.
    pub loaded: Vec<String>,
}

json_column!(Place, Memory);

impl Conversation {
    pub fn is_group(&self) -> bool {
        self.place.audience == Audience::Group
    }
}

pub(crate) async fn get(db: &mut Db, id: ConversationId) -> Result<Conversation> {
    let conversation = sql!("SELECT * FROM conversations WHERE id = $1", id).one(db).await?;
    conversation.ok_or_else(|| Error::NotFound("That conversation is gone.".into()))
}

pub(crate) async fn current(db: &mut Db, place: &Place) -> Result<Option<Conversation>> {
    sql!(
        "SELECT * FROM conversations WHERE place = $1 ORDER BY chosen_at DESC, id DESC LIMIT 1",
        place
    )
    .one(db)
    .await
}

/// Newest first.
pub(crate) async fn in_dashboard(db: &mut Db, person: PersonId) -> Result<Vec<Conversation>> {
    let select = concat!(
        "SELECT * FROM conversations WHERE person = $1 AND ",
        in_dashboard!(),
        " ORDER BY id DESC LIMIT 200"
    );
    sql!(select, person).all(db).await
}

/// Finds or starts the agent's conversation in `place`, without making it the one that answers.
pub(crate) async fn ensure(
    tx: &mut Tx,
    place: &Place,
    agent: &AgentName,
    person: PersonId,
) -> Result<Conversation> {
    let select = sql!("SELECT * FROM conversations WHERE place = $1 AND agent = $2", place, agent);
    if let Some(conversation) = select.one(tx).await? {
        return Ok(conversation);
    }
    let id = ConversationId::new();
    let person = (place.audience == Audience::Private).then_some(person);
    let insert =
        "INSERT INTO conversations (id, place, agent, person, title, chosen_at, reset_at, memory)
                  VALUES ($1, $2, $3, $4, '', 0, 0, '{}')";
    sql!(insert, id, place, agent, person).apply(tx).await?;
    get(tx, id).await
}

/// Makes the agent the one that answers in `place`.
pub(crate) async fn choose(
    tx: &mut Tx,
    place: &Place,
    agent: &AgentName,
    person: PersonId,
) -> Result<Conversation> {
    let conversation = ensure(tx, place, agent, person).await?;
    tx.changed();
    sql!("UPDATE conversations SET chosen_at = $2 WHERE id = $1", conversation.id, now())
        .apply(tx)
        .await?;
    get(tx, conversation.id).await
}

/// Where to tell `person` something privately: the conversation that it came up in if that is
/// theirs, else their chat on its platform, else the chat that they used last.
pub(crate) async fn private(
    tx: &mut Tx,
    person: PersonId,
    agent: &AgentName,
    near: Option<&Conversation>,
) -> Result<Conversation> {
    if let Some(own) = near.filter(|near| near.person == Some(person)) {
        return Ok(own.clone());
    }
    let places = identities::places(tx, person).await?;
    let same_platform =
        places.iter().find(|place| near.is_some_and(|near| near.place.platform == place.platform));
    if let Some(place) = same_platform.or(places.first()) {
        return ensure(tx, place, agent, person).await;
    }
    let conversation =
        ensure(tx, &Place::private(Platform::Dashboard, person.to_string()), agent, person).await?;
    name(tx, conversation.id, "Notices").await?;
    Ok(conversation)
}

/// Gives a conversation its title, unless it has one.
pub(crate) async fn name(tx: &mut Tx, id: ConversationId, title: &str) -> Result<()> {
    sql!(
        "UPDATE conversations SET title = $2 WHERE id = $1 AND title = ''",
        id,
        prose::label(title)
    )
    .apply(tx)
    .await
}

pub(crate) async fn remember(tx: &mut Tx, id: ConversationId, memory: &Memory) -> Result<()> {
    sql!("UPDATE conversations SET memory = $2 WHERE id = $1", id, memory).apply(tx).await
}

pub(crate) async fn reset(tx: &mut Tx, id: ConversationId) -> Result<()> {
    sql!("UPDATE conversations SET reset_at = $2 WHERE id = $1", id, now()).apply(tx).await
}

/// Sends each owner a private copy of `post`.
pub(crate) async fn tell_owners(tx: &mut Tx, agent: &AgentName, post: &posts::Post) -> Result<()> {
    for owner in crate::people::owners(tx).await? {
        let home = private(tx, owner.id, agent, None).await?;
        posts::Post { id: PostId::new(), ..post.clone() }.queue(tx, &home).await?;
    }
    Ok(())
}
