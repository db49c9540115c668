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
