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
/// Past this many, a listing leaves no session behind, and a remote one is kept only briefly.
const CROWD: usize = 64;
const IDLE_LIMIT_IN_A_CROWD: Duration = Duration::from_mins(1);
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

    /// Closes the key's session, once its running requests have ended.
    pub fn close(&self, key: &str) {
        self.0.slots.lock().remove(key);
        self.0.ways.lock().remove(key);
    }

    /// Ends every session now, and waits for their processes to be gone.
    pub async fn shutdown(&self) {
        self.0.stopping.cancel();
        self.0.slots.lock().clear();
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
        retried(dial, replay, || async { work(self.session(dial).await?).await }).await
    }

    /// As [`Self::run`], for a read that is no sign of use: it keeps no session open, or open longer.
    pub(super) async fn run_in_passing<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        dial: &Dial,
        work: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, McpError> {
        let attempt = || async {
            let session = match self.open_session(dial) {
                Some(session) => session,
                None => Box::pin(self.0.open(dial, None)).await?,
            };
            work(session).await
        };
        retried(dial, Replay::Safe, attempt).await
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.0.slots.lock().len() >= CROWD
    }

    fn open_session(&self, dial: &Dial) -> Option<Arc<Session>> {
        let slots = self.0.slots.lock();
        let slot = slots.get(&dial.key).filter(|slot| slot.endpoint == dial.endpoint)?;
        slot.opening.peek()?.clone().ok().filter(|session| session.is_usable())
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
            let opening = inner.open(&own, Some(inner.on_list_changed.clone()));
            let opened = inner.stopping.run_until_cancelled(opening).await;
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
    async fn open(
        &self,
        dial: &Dial,
        report: Option<OnListChanged>,
    ) -> Result<Arc<Session>, McpError> {
        let remembered = self.ways.lock().get(&dial.key).cloned();
        let handler = Handler::default();
        let connecting =
            handshake::connect(&self.net, &dial.endpoint, remembered.as_ref(), &handler);
        let connection = tokio::time::timeout(dial.timeout, connecting).await.map_err(|_| {
            McpError::Unreachable(format!("it did not answer within {:?}", dial.timeout))
        })??;
        self.ways.lock().insert(dial.key.clone(), connection.way.clone());
        let key = dial.key.clone();
        let report = report.map(|report| move || report(key.clone()));
        let (session, running) = Session::start(connection, self.stopping.child_token(), report);
        self.tasks.spawn(running);
        Ok(Arc::new(session))
    }

    /// A request that is still running keeps its own hold on its session.
    fn close_idle(&self, now: Time) {
        let mut slots = self.slots.lock();
        let remote_limit = if slots.len() > CROWD { IDLE_LIMIT_IN_A_CROWD } else { IDLE_LIMIT };
        slots.retain(|_, slot| match slot.endpoint {
            Endpoint::Remote { .. } => now.since(slot.used) < remote_limit,
            Endpoint::Process(_) => now.since(slot.used) < IDLE_LIMIT,
        });
    }
}

async fn retried<T, F: Future<Output = Result<T, Fault>>>(
    dial: &Dial,
    replay: Replay,
    attempt: impl Fn() -> F,
) -> Result<T, McpError> {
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
