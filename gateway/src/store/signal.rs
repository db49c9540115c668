//! Word that rows changed. A signal carries no data, and a missed one costs only a delay.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;
use tokio::sync::broadcast;
use tokio::time::timeout;

use super::node::SILENCE;
use super::{AskId, ConversationId, Database, Db, NodeId, PersonId, Store};
use crate::Result;

const CHANNEL: &str = "switchboard";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    /// People, agents, servers, connections or settings changed.
    Changed,
    Inbox(ConversationId),
    /// A post was added or a card changed.
    Posts(ConversationId),
    /// The reply being written, or the tool at work, changed. Only this node hears it.
    Draft(ConversationId),
    Stop(ConversationId),
    Ask(AskId, PersonId),
    /// Calls were added to the audit log.
    Calls,
    /// An ask or a connection is due now.
    Due,
    /// Signals may have been lost: look at everything again.
    Missed,
}

pub(super) struct Signals {
    sender: broadcast::Sender<Signal>,
    generation: AtomicU64,
    hears_others: AtomicBool,
}

impl Default for Signals {
    fn default() -> Self {
        Self {
            sender: broadcast::Sender::new(1024),
            generation: AtomicU64::new(0),
            hears_others: AtomicBool::new(false),
        }
    }
}

impl Signals {
    pub fn raise(&self, signal: Signal) {
        if matches!(signal, Signal::Changed | Signal::Missed) {
            self.generation.fetch_add(1, Ordering::SeqCst);
        }
        let _nobody_listens = self.sender.send(signal);
    }
}

pub struct Subscription(broadcast::Receiver<Signal>);

impl Subscription {
    pub async fn next(&mut self) -> Signal {
        match self.0.recv().await {
            Ok(signal) => signal,
            Err(broadcast::error::RecvError::Lagged(_)) => Signal::Missed,
            Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
        }
    }

    /// For a listener that is about to read everything anew, which covers the signals so far.
    pub fn skip_backlog(&mut self) {
        self.0 = self.0.resubscribe();
    }

    /// Waits for a signal that is `wanted`, or for word that one may have been missed.
    pub async fn wait_for(&mut self, wanted: impl Fn(Signal) -> bool) {
        loop {
            let signal = self.next().await;
            if signal == Signal::Missed || wanted(signal) {
                return self.skip_backlog();
            }
        }
    }
}

impl Store {
    pub fn subscribe(&self) -> Subscription {
        Subscription(self.signals.sender.subscribe())
    }

    pub fn raise(&self, signal: Signal) {
        self.signals.raise(signal);
    }

    /// A node that cannot hear the others does not know what changed, so nothing stays cached.
    pub(super) fn generation(&self) -> u64 {
        if self.is_shared() && !self.signals.hears_others.load(Ordering::SeqCst) {
            return self.signals.generation.fetch_add(1, Ordering::SeqCst) + 1;
        }
        self.signals.generation.load(Ordering::SeqCst)
    }

    /// Raises the other nodes' signals here, until the connection to the database is lost.
    pub async fn hear_other_nodes(&self) -> Result<()> {
        let Database::Postgres(url) = &self.database else { return std::future::pending().await };
        let mut listener = PgListener::connect(url.expose()).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        self.raise(Signal::Missed);
        let _hearing = Hearing::begin(&self.signals.hears_others);
        // Every heartbeat sends a pulse, so a quiet connection is a dead one.
        while let Some(notice) = timeout(SILENCE, listener.try_recv()).await.unwrap_or(Ok(None))? {
            match serde_json::from_str::<(NodeId, Vec<Signal>)>(notice.payload()) {
                Ok((node, _)) if node == self.node => {}
                Ok((_, signals)) => signals.into_iter().for_each(|signal| self.raise(signal)),
                Err(_) => self.raise(Signal::Missed),
            }
        }
        Ok(())
    }
}

/// Keeps a flag up for as long as it lives.
struct Hearing<'f>(&'f AtomicBool);

impl<'f> Hearing<'f> {
    fn begin(flag: &'f AtomicBool) -> Self {
        flag.store(true, Ordering::SeqCst);
        Self(flag)
    }
}

impl Drop for Hearing<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::SeqCst);
    }
}

/// The statements that pass `signals` on to the other nodes.
pub(super) fn notices(node: NodeId, signals: &[Signal]) -> String {
    // A notification holds 8,000 bytes.
    signals.chunks(100).map(|some| notice(node, some)).collect()
}

pub(super) async fn pulse(db: &mut Db, node: NodeId) -> Result<()> {
    db.script(notice(node, &[])).await
}

/// A signal is a name and numbers, so nothing in it can end the literal.
fn notice(node: NodeId, signals: &[Signal]) -> String {
    format!("NOTIFY {CHANNEL}, '{}';", serde_json::json!((node, signals)))
}
