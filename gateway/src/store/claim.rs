//! Things that must happen at most once.

use super::{Db, Tx, sql};
use crate::Result;
use crate::clock::{Time, now};

/// True the first time that `name` is claimed.
pub(crate) async fn claim(tx: &mut Tx, name: &str) -> Result<bool> {
    sql!("INSERT INTO claims (name, at) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, now())
        .run(tx)
        .await
}

/// Claims `name` as of now, whether or not it was claimed before.
pub(crate) async fn claim_anew(tx: &mut Tx, name: &str) -> Result<()> {
    let upsert =
        "INSERT INTO claims (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = $2";
    sql!(upsert, name, now()).apply(tx).await
}

pub(crate) async fn claimed_at(db: &mut Db, name: &str) -> Result<Option<Time>> {
    sql!("SELECT at FROM claims WHERE name = $1", name).value(db).await
}

pub(crate) async fn is_claimed(db: &mut Db, name: &str) -> Result<bool> {
    Ok(claimed_at(db, name).await?.is_some())
}
