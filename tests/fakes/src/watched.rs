//! A fake's state, which a test can wait on without sleeping.

use std::fmt::Debug;
use std::time::Duration;

use tokio::sync::watch;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Watched<T>(watch::Sender<T>);

impl<T> Watched<T> {
    pub fn new(state: T) -> Self {
        Self(watch::Sender::new(state))
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.0.borrow())
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut result = None;
        self.0.send_modify(|state| result = Some(change(state)));
        result.unwrap()
    }

    /// Waits, with no deadline, until `find` finds something.
    pub async fn when<R>(&self, mut find: impl FnMut(&T) -> Option<R>) -> R {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(found) = find(&changes.borrow_and_update()) {
                return found;
            }
            changes.changed().await.unwrap();
        }
    }

    /// Waits until `find` finds something, or fails the test with `what` and the state.
    pub async fn until<R>(&self, what: &str, find: impl FnMut(&T) -> Option<R>) -> R
    where
        T: Debug,
    {
        let found = tokio::time::timeout(PATIENCE, self.when(find)).await;
        found.unwrap_or_else(|_| panic!("gave up waiting for {what}: {:#?}", *self.0.borrow()))
    }
}

impl<T> Clone for Watched<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Default> Default for Watched<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}
