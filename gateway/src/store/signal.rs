//! Word that rows changed. A signal carries no data, and a missed one costs only a delay.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;
use tokio::sync::broadcast;

use super::{AskId, ConversationId, Database, Db, NodeId, PersonId, Store, sql};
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
    /// An ask or a connection is due now.
    Due,
    /// Signals may have been lost: look at everything again.
    Missed,
}

pub(super) struct Signals {
    sender: broadcast::Sender<Signal>,
    generation: AtomicU64,
}

impl Default for Signals {
    fn default() -> Self {
        Self { sender: broadcast::Sender::new(1024), generation: AtomicU64::new(0) }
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

    /// Waits for a signal that is `wanted`, or for word that one may have been missed.
    pub async fn wait_for(&mut self, wanted: impl Fn(Signal) -> bool) {
        loop {
            let signal = self.next().await;
            if signal == Signal::Missed || wanted(signal) {
                return;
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

    pub(super) fn generation(&self) -> u64 {
        self.signals.generation.load(Ordering::SeqCst)
    }

    /// Raises the other nodes' signals here, until the connection to the database is lost.
    pub async fn hear_other_nodes(&self) -> Result<()> {
        let Database::Postgres(url) = &self.database else { return std::future::pending().await };
        let mut listener = PgListener::connect(url.expose()).await?;
        listener.listen(CHANNEL).await?;
        self.raise(Signal::Missed);
        while let Some(notice) = listener.try_recv().await? {
            match serde_json::from_str::<(NodeId, Vec<Signal>)>(notice.payload()) {
                Ok((node, _)) if node == self.node => {}
                Ok((_, signals)) => signals.into_iter().for_each(|signal| self.raise(signal)),
                Err(_) => self.raise(Signal::Missed),
            }
        }
        Ok(())
    }
}

pub(super) async fn tell_other_nodes(db: &mut Db, node: NodeId, signals: &[Signal]) -> Result<()> {
    // A notification holds 8,000 bytes.
    for some in signals.chunks(100) {
        sql!(
            "SELECT pg_notify($1, $2)::TEXT",
            CHANNEL,
            serde_json::json!((node, some)).to_string()
        )
        .run(db)
        .await?;
    }
    Ok(())
}
