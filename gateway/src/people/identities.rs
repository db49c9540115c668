//! The Telegram and Discord accounts by which people are known.

use super::{Person, PersonId};
use crate::Result;
use crate::channel::{MessageId, Place, Platform};
use crate::clock::now;
use crate::store::{Db, Tx, json_column, sql};

json_column!(Platform);

pub(crate) async fn person(
    db: &mut Db,
    platform: Platform,
    account: &str,
) -> Result<Option<Person>> {
    let select = "SELECT people.* FROM identities JOIN people ON people.id = person WHERE platform = $1 AND account = $2";
    sql!(select, platform, account).one(db).await
}

/// The person's private chats, the one that they last wrote in first.
pub(crate) async fn places(db: &mut Db, person: PersonId) -> Result<Vec<Place>> {
    let select = sql!(
        "SELECT platform, account FROM identities WHERE person = $1 ORDER BY seen_at DESC",
        person
    );
    let rows: Vec<(Platform, String)> = select.all(db).await?;
    Ok(rows.into_iter().map(|(platform, account)| Place::private(platform, account)).collect())
}

pub(crate) async fn add(
    tx: &mut Tx,
    person: PersonId,
    platform: Platform,
    account: &str,
) -> Result<()> {
    tx.changed();
    let insert =
        "INSERT INTO identities (platform, account, person, seen_at) VALUES ($1, $2, $3, $4)";
    sql!(insert, platform, account, person, now()).apply(tx).await
}

/// Notes a message in a private chat.
pub(crate) async fn saw(tx: &mut Tx, place: &Place, message: Option<&MessageId>) -> Result<()> {
    let update = "UPDATE identities SET seen_at = $3, last_message = COALESCE($4, last_message)
                  WHERE platform = $1 AND account = $2";
    sql!(update, place.platform, &place.chat, now(), message).apply(tx).await
}

/// Each account's last private message, or a mark from before all messages if it sent none.
pub(crate) async fn last_seen(db: &mut Db, platform: Platform) -> Result<Vec<(String, MessageId)>> {
    let select = "SELECT account, COALESCE(last_message, '1') FROM identities WHERE platform = $1 ORDER BY seen_at DESC";
    sql!(select, platform).all(db).await
}
