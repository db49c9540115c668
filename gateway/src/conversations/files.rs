//! A conversation's files: uploads, what tools returned, and results too long to read at once.

use serde::{Deserialize, Serialize};

use crate::channel::File;
use crate::clock::now;
use crate::people::PersonId;
use crate::store::{ConversationId, Db, Tx, id, sql};
use crate::{Error, Result, prose};

id!(FileId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
}

pub(crate) async fn keep(
    tx: &mut Tx,
    conversation: ConversationId,
    person: PersonId,
    file: File,
) -> Result<Stored> {
    let stored = Stored {
        id: FileId::new(),
        name: prose::label(&file.name),
        media_type: prose::label(&file.media_type),
    };
    let insert = "INSERT INTO files (id, conversation, person, name, media_type, bytes, at) VALUES ($1, $2, $3, $4, $5, $6, $7)";
    sql!(
        insert,
        stored.id,
        conversation,
        person,
        &stored.name,
        &stored.media_type,
        file.bytes,
        now()
    )
    .apply(tx)
    .await?;
    Ok(stored)
}

/// With a conversation or a person, only a file that was kept there or for them.
pub(crate) async fn get(
    db: &mut Db,
    id: FileId,
    within: Option<ConversationId>,
    reader: Option<PersonId>,
) -> Result<File> {
    let select = "SELECT name, media_type, bytes FROM files
                  WHERE id = $1 AND ($2 IS NULL OR conversation = $2) AND ($3 IS NULL OR person = $3)";
    let found = sql!(select, id, within, reader).one(db).await?;
    let (name, media_type, bytes) =
        found.ok_or_else(|| Error::NotFound("There is no such file.".into()))?;
    Ok(File { name, media_type, bytes })
}
