//! A person's standing answers about a server. Each binds only that person.

use serde::{Deserialize, Serialize};

use super::ServerId;
use crate::Result;
use crate::people::PersonId;
use crate::store::{ConversationId, Db, Tx, json_column, sql};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    /// This write tool runs without asking.
    Tool(String),
    /// The person's own credential may answer in this group.
    Group(ConversationId),
}

json_column!(Consent);

pub(crate) async fn of(db: &mut Db, person: PersonId) -> Result<Vec<(ServerId, Consent)>> {
    sql!("SELECT server, consent FROM consents WHERE person = $1", person).all(db).await
}

pub(crate) async fn give(
    tx: &mut Tx,
    server: ServerId,
    person: PersonId,
    consent: &Consent,
) -> Result<()> {
    tx.changed();
    let insert =
        "INSERT INTO consents (server, person, consent) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    sql!(insert, server, person, consent).apply(tx).await
}

/// Withdraws one person's answers, or with `None` everyone's.
pub(crate) async fn withdraw(
    tx: &mut Tx,
    server: ServerId,
    person: Option<PersonId>,
) -> Result<()> {
    tx.changed();
    sql!("DELETE FROM consents WHERE server = $1 AND ($2 IS NULL OR person = $2)", server, person)
        .apply(tx)
        .await
}
