//! Things that must happen at most once.

use super::{Tx, sql};
use crate::Result;
use crate::clock::now;

/// True the first time that `name` is claimed.
pub(crate) async fn claim(tx: &mut Tx, name: &str) -> Result<bool> {
    sql!("INSERT INTO claims (name, at) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, now())
        .run(tx)
        .await
}

pub(crate) async fn is_claimed(db: &mut super::Db, name: &str) -> Result<bool> {
    Ok(sql!("SELECT at FROM claims WHERE name = $1", name).value::<i64>(db).await?.is_some())
}
