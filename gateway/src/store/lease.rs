//! Leases: the right of one node to run a turn, a refresh or a poller. They last while it lives.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::{Database, Store, Tx, next_id, sql};
use crate::clock::{Time, now};
use crate::{Error, Result};

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);
const PRESUMED_DEAD: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(50);

pub(super) type Locks = Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>;

pub(crate) struct Lease {
    name: String,
    fence: i64,
}

impl Lease {
    /// Fails unless the lease is still ours, which fences off a node that was presumed dead.
    pub async fn check(&self, tx: &mut Tx) -> Result<()> {
        let held = sql!("SELECT fence FROM leases WHERE name = $1", &self.name).value(tx).await?;
        if held == Some(self.fence) { Ok(()) } else { Err(Error::Interrupted) }
    }

    /// Fails like [`check`](Self::check).
    pub async fn release(&self, tx: &mut Tx) -> Result<()> {
        let delete =
            sql!("DELETE FROM leases WHERE name = $1 AND fence = $2", &self.name, self.fence);
        if delete.run(tx).await? { Ok(()) } else { Err(Error::Interrupted) }
    }
}

impl Store {
    pub fn is_shared(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    /// Marks this node as alive and frees the leases of dead ones. On SQLite the lock on the home
    /// folder means that every other node is dead.
    pub async fn heartbeat(&self) -> Result<()> {
        let dead_before = if self.is_shared() { now() - PRESUMED_DEAD } else { Time::NEVER };
        let mut tx = self.write().await?;
        sql!("DELETE FROM nodes WHERE seen_at < $1 AND id <> $2", dead_before, self.node)
            .run(&mut tx)
            .await?;
        let upsert = "INSERT INTO nodes (id, seen_at) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen_at = $2";
        sql!(upsert, self.node, now()).run(&mut tx).await?;
        tx.commit().await
    }

    /// Frees this node's leases at once.
    pub async fn retire(&self) -> Result<()> {
        let mut tx = self.write().await?;
        sql!("DELETE FROM nodes WHERE id = $1", self.node).run(&mut tx).await?;
        tx.commit().await
    }

    /// `None` while another node has it. Keeping this node's own tasks apart is up to the caller.
    pub async fn lease(&self, tx: &mut Tx, name: String) -> Result<Option<Lease>> {
        let lease = Lease { name, fence: next_id() };
        let take = sql!(
            "INSERT INTO leases (name, node, fence) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET fence = $3 WHERE leases.node = $2",
            &lease.name,
            self.node,
            lease.fence
        );
        Ok(take.run(tx).await?.then_some(lease))
    }

    /// Runs `work` when nothing else under `name` runs, here or on another node.
    pub fn exclusively<'w, T: Send + 'w>(
        &'w self,
        name: String,
        work: impl Future<Output = Result<T>> + Send + 'w,
    ) -> BoxFuture<'w, Result<T>> {
        Box::pin(self.take_turn(name, Box::pin(work)))
    }

    async fn take_turn<T>(&self, name: String, work: BoxFuture<'_, Result<T>>) -> Result<T> {
        let lock = self.lock(&name);
        let _turn = lock.lock().await;
        let lease = loop {
            let mut tx = self.write().await?;
            let lease = self.lease(&mut tx, name.clone()).await?;
            tx.commit().await?;
            match lease {
                Some(lease) => break lease,
                None => tokio::time::sleep(RETRY).await,
            }
        };
        let result = work.await;
        let mut tx = self.write().await?;
        lease.release(&mut tx).await?;
        tx.commit().await?;
        result
    }

    fn lock(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock();
        locks.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.retain(|_, lock| lock.strong_count() > 0);
            locks.insert(name.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }
}
