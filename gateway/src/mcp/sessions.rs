//! The open sessions: one per key, shared by its requests, replaced when lost and closed when idle.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use futures::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::error::Fault;
use super::handler::Handler;
use super::handshake::{self, Way};
use super::session::Session;
use super::{Dial, Endpoint, McpError, Replay};
use crate::clock::{self, Time};
use crate::net::Net;

const IDLE_LIMIT: Duration = Duration::from_mins(30);
const SWEEP_EVERY: Duration = Duration::from_mins(1);

/// Told the key of a session whose tools may have changed.
pub type OnListChanged = Arc<dyn Fn(String) + Send + Sync>;

type Opening = Shared<BoxFuture<'static, Result<Arc<Session>, McpError>>>;

struct Slot {
    endpoint: Endpoint,
    opening: Opening,
    used: Time,
}

#[derive(Clone)]
pub struct Sessions(Arc<Inner>);

struct Inner {
    net: Net,
    on_list_changed: OnListChanged,
    slots: Mutex<HashMap<String, Slot>>,
    /// The way that last worked for each key, which outlives its session.
    ways: Mutex<HashMap<String, Way>>,
    tasks: TaskTracker,
    stopping: CancellationToken,
    sweeper: Once,
}

impl Sessions {
    pub fn new(net: Net, on_list_changed: OnListChanged) -> Self {
        Self(Arc::new(Inner {
            net,
            on_list_changed,
            slots: Mutex::default(),
            ways: Mutex::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            sweeper: Once::new(),
        }))
    }

    /// Closes each session whose key starts so, once its running requests have ended.
    pub fn close(&self, key_prefix: &str) {
        self.0.slots.lock().retain(|key, _| !key.starts_with(key_prefix));
        self.0.ways.lock().retain(|key, _| !key.starts_with(key_prefix));
    }

    /// Ends every session now, and waits for their processes to be gone.
    pub async fn shutdown(&self) {
        self.0.stopping.cancel();
        self.close("");
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    /// Runs `work` in the key's session, and once more if that is safe and may help.
    pub(super) async fn run<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        dial: &Dial,
        replay: Replay,
        work: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, McpError> {
        let attempt = || async { work(self.session(dial).await?).await };
        let result = match (attempt().await, replay) {
            (Err(Fault::Stale(_)), _) | (Err(Fault::Lost(_)), Replay::Safe) => attempt().await,
            (result, _) => result,
        };
        result.map_err(|fault| {
            let error = match (fault, replay) {
                (Fault::Lost(reason), Replay::Never) => McpError::OutcomeUnknown(reason),
                (fault, _) => fault.into(),
            };
            error.scrubbed(&dial.endpoint)
        })
    }

    /// The key's session, or the one handshake that all of its requests wait for.
    fn session(&self, dial: &Dial) -> Opening {
        let mut slots = self.0.slots.lock();
        let mut successor = false;
        if let Some(slot) = slots.get_mut(&dial.key).filter(|slot| slot.endpoint == dial.endpoint) {
            slot.used = clock::now();
            match slot.opening.peek() {
                Some(Err(_)) => {}
                Some(Ok(session)) if !session.is_usable() => successor = true,
                _ => return slot.opening.clone(),
            }
        }
        self.0.sweeper.call_once(|| drop(tokio::spawn(sweep(Arc::downgrade(&self.0)))));
        let (inner, own) = (self.0.clone(), dial.clone());
        // A task, so that a slow first start is not undone when its caller gives up.
        let task = self.0.tasks.spawn(async move {
            let opened = inner.stopping.run_until_cancelled(inner.open(&own)).await;
            let session = opened.unwrap_or_else(|| Err(stopped()))?;
            session.successor.store(successor, Ordering::Relaxed);
            Ok(session)
        });
        let opening = task.map(|ended| ended.unwrap_or_else(|_| Err(stopped()))).boxed().shared();
        // Only a polled future shows its result, and a failure must not wait for the next request.
        tokio::spawn(opening.clone());
        let slot =
            Slot { endpoint: dial.endpoint.clone(), opening: opening.clone(), used: clock::now() };
        slots.insert(dial.key.clone(), slot);
        opening
    }

    #[cfg(test)]
    pub(super) fn close_idle(&self, now: Time) {
        self.0.close_idle(now);
    }
}

impl Inner {
    async fn open(&self, dial: &Dial) -> Result<Arc<Session>, McpError> {
        let remembered = self.ways.lock().get(&dial.key).cloned();
        let handler = Handler::default();
        let connecting =
            handshake::connect(&self.net, &dial.endpoint, remembered.as_ref(), &handler);
        let connection = tokio::time::timeout(dial.timeout, connecting).await.map_err(|_| {
            McpError::Unreachable(format!("it did not answer within {:?}", dial.timeout))
        })??;
        self.ways.lock().insert(dial.key.clone(), connection.way.clone());
        let (key, report) = (dial.key.clone(), self.on_list_changed.clone());
        let (session, running) =
            Session::start(connection, self.stopping.child_token(), move || report(key.clone()));
        self.tasks.spawn(running);
        Ok(Arc::new(session))
    }

    /// A request that is still running keeps its own hold on its session.
    fn close_idle(&self, now: Time) {
        self.slots.lock().retain(|_, slot| now.since(slot.used) < IDLE_LIMIT);
    }
}

async fn sweep(sessions: Weak<Inner>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(sessions) = sessions.upgrade() else { return };
        sessions.close_idle(clock::now());
    }
}

fn stopped() -> McpError {
    McpError::Unreachable("Switchboard is shutting down".into())
}
