//! The database: SQLite in the home folder, or PostgreSQL shared by several nodes.
//!
//! Writes take turns on both: SQLite has one writer, and on PostgreSQL every write transaction
//! holds one advisory lock. So what a transaction reads stays true until it commits.

mod backup;
mod bucket;
mod cache;
mod claim;
mod column;
mod db;
mod lease;
mod node;
mod open;
mod pool;
mod restore;
mod retention;
mod shared;
mod signal;
mod sql;
#[cfg(test)]
mod tests;
mod transfer;
mod tx;

use std::sync::Arc;

pub use bucket::Rate;
pub(crate) use cache::Cache;
pub(crate) use claim::{claim, claim_anew, claimed_at, is_claimed};
pub(crate) use column::{from_column, id, json_column, next_id, to_column};
pub(crate) use db::Db;
pub(crate) use lease::Lease;
pub(crate) use node::HEARTBEAT;
pub use open::Database;
pub(crate) use restore::restore;
pub use shared::Shared;
pub use signal::{Signal, Subscription};
pub(crate) use sql::{Sql, in_dashboard, placeholders, sql};
pub(crate) use tx::Tx;

use crate::Result;

type NodeId = i64;

id!(ConversationId);
id!(PersonId);
id!(AskId);
id!(ServerId);

pub(crate) struct Store {
    writer: pool::Pool,
    readers: pool::Pool,
    database: Database,
    node: NodeId,
    signals: Arc<signal::Signals>,
    locks: lease::Locks,
}

impl Store {
    /// Hold it only across queries: waiting for a second reader while holding one can deadlock.
    pub async fn read(&self) -> Result<pool::Pooled> {
        self.readers.get().await
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
