//! Leases: the right of one node to run a turn, a refresh or a poller. They last while it lives.
//!
//! On SQLite the lock on the home folder admits one node, so there they need no rows.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::{Store, Tx, next_id, sql};
use crate::{Error, Result};

const RETRY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Locks {
    /// What keeps this node's own tasks apart.
    local: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// Leases whose work ended without giving them back, for the next heartbeat to free.
    abandoned: Mutex<Vec<Lease>>,
}

/// Abandons its lease if the work is cancelled, or the database is away when it ends.
struct Held<'s>(&'s Store, Option<Lease>);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.locks.abandoned.lock().extend(self.1.take());
    }
}

#[derive(Clone)]
pub(crate) enum Lease {
    Unrivalled,
    Fenced { name: String, fence: i64 },
}

impl Lease {
    /// Fails unless the lease is still ours, which fences off a node that was presumed dead.
    pub async fn check(&self, tx: &mut Tx) -> Result<()> {
        let Self::Fenced { name, fence } = self else { return Ok(()) };
        let held = sql!("SELECT fence FROM leases WHERE name = $1", name).value(tx).await?;
        if held == Some(*fence) { Ok(()) } else { Err(Error::Interrupted) }
    }

    /// Fails like [`check`](Self::check).
    pub async fn release(&self, tx: &mut Tx) -> Result<()> {
        if self.delete(tx).await? { Ok(()) } else { Err(Error::Interrupted) }
    }

    async fn delete(&self, tx: &mut Tx) -> Result<bool> {
        let Self::Fenced { name, fence } = self else { return Ok(true) };
        sql!("DELETE FROM leases WHERE name = $1 AND fence = $2", name, fence).run(tx).await
    }
}

impl Store {
    /// `None` while another node has it. Keeping this node's own tasks apart is up to the caller.
    pub async fn lease(&self, tx: &mut Tx, name: String) -> Result<Option<Lease>> {
        if !self.is_shared() {
            return Ok(Some(Lease::Unrivalled));
        }
        let fence = next_id();
        let take = sql!(
            "INSERT INTO leases (name, node, fence) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET fence = $3 WHERE leases.node = $2",
            &name,
            self.node,
            fence
        );
        Ok(take.run(tx).await?.then_some(Lease::Fenced { name, fence }))
    }

    /// As [`Self::lease`], in a transaction of its own.
    pub async fn lease_now(&self, name: String) -> Result<Option<Lease>> {
        self.lease_into(&mut None, name).await
    }

    /// `held` has the lease before the commit, which goes through even if this is cancelled.
    async fn lease_into(&self, held: &mut Option<Lease>, name: String) -> Result<Option<Lease>> {
        let mut tx = self.write().await?;
        *held = self.lease(&mut tx, name).await?;
        tx.commit().await.map(|()| held.clone())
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
        if !self.is_shared() {
            return work.await;
        }
        let mut held = Held(self, None);
        let lease = loop {
            match self.lease_into(&mut held.1, name.clone()).await? {
                Some(lease) => break lease,
                None => tokio::time::sleep(RETRY).await,
            }
        };
        let result = work.await;
        let mut tx = self.write().await?;
        lease.release(&mut tx).await?;
        tx.commit().await?;
        held.1 = None;
        result
    }

    /// Commits `tx`, in which the abandoned leases are freed.
    pub(super) async fn release_abandoned(&self, mut tx: Tx) -> Result<()> {
        let abandoned = self.locks.abandoned.lock().clone();
        for lease in &abandoned {
            lease.delete(&mut tx).await?;
        }
        tx.commit().await?;
        self.locks.abandoned.lock().drain(..abandoned.len());
        Ok(())
    }

    fn lock(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.local.lock();
        locks.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.retain(|_, lock| lock.strong_count() > 0);
            locks.insert(name.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }
}
