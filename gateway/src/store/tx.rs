//! A write transaction, and the signals that it raises once it has committed.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::db::Survives;
use super::pool::{Pool, Pooled};
use super::signal::{self, Signals};
use super::{Db, NodeId, Signal, Store};
use crate::Result;

/// It never spans network I/O, and rolls back when dropped.
pub(crate) struct Tx {
    db: Pooled,
    raised: Vec<Signal>,
    signals: Arc<Signals>,
    node: NodeId,
    /// Dropped after `db`, which is back in the pool by then.
    rollback: Rollback,
}

/// Whoever takes the connection next rolls it back. This does so at once, to free its locks.
struct Rollback(Option<Pool>);

impl Drop for Rollback {
    fn drop(&mut self) {
        if let Some(writer) = self.0.take() {
            tokio::spawn(async move { writer.get_once().await.map(drop) });
        }
    }
}

impl Store {
    /// A transaction that survives a crash of the process once committed.
    pub async fn write(&self) -> Result<Tx> {
        self.begin(Survives::Crash).await
    }

    /// A transaction that also survives a power cut: for credentials, and for marks of write calls.
    pub async fn write_durably(&self) -> Result<Tx> {
        self.begin(Survives::PowerCut).await
    }

    async fn begin(&self, survives: Survives) -> Result<Tx> {
        let mut tx = Tx {
            db: self.writer.get().await?,
            raised: Vec::new(),
            signals: self.signals.clone(),
            node: self.node,
            rollback: Rollback(Some(self.writer.clone())),
        };
        tx.db.begin(survives).await?;
        Ok(tx)
    }
}

impl Tx {
    /// Raises `signal` once this commits.
    pub fn signal(&mut self, signal: Signal) {
        if !self.raised.contains(&signal) {
            self.raised.push(signal);
        }
    }

    /// Empties every cache once this commits.
    pub fn changed(&mut self) {
        self.signal(Signal::Changed);
    }

    pub async fn commit(self) -> Result<()> {
        // In a task of its own, so that a cancelled caller cannot commit and leave caches stale.
        tokio::spawn(self.commit_and_raise()).await?
    }

    async fn commit_and_raise(mut self) -> Result<()> {
        // Caches are emptied before anything is woken to read them.
        self.raised.sort_by_key(|signal| *signal != Signal::Changed);
        self.db.commit(|| signal::notices(self.node, &self.raised)).await?;
        self.rollback.0 = None;
        for signal in &self.raised {
            self.signals.raise(*signal);
        }
        Ok(())
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.db
    }
}
