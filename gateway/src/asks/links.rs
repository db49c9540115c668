//! Links: the private, short-lived addresses behind cards' buttons. Only their digests are stored.

use std::time::Duration;

use vault::{Digest, Secret};

use super::Ask;
use crate::Result;
use crate::clock::Time;
use crate::store::{AskId, Db, Tx, sql};

pub(crate) const LIFETIME: Duration = Duration::from_mins(15);

pub(crate) async fn mint(tx: &mut Tx, ask: &Ask) -> Result<Secret> {
    let token = vault::random_token("");
    let insert = "INSERT INTO links (digest, ask, expires_at) VALUES ($1, $2, $3)";
    sql!(insert, Digest::of(&token), ask.id, ask.link_until).apply(tx).await?;
    Ok(token)
}

/// A link's ask, and when the link expires.
pub(crate) async fn find(db: &mut Db, token: &Secret) -> Result<Option<(AskId, Time)>> {
    sql!("SELECT ask, expires_at FROM links WHERE digest = $1", Digest::of(token)).one(db).await
}

/// Ends every link of an ask, for when one may be in a stranger's hands.
pub(crate) async fn expire(tx: &mut Tx, ask: AskId) -> Result<()> {
    sql!("UPDATE links SET expires_at = 0 WHERE ask = $1", ask).apply(tx).await
}
