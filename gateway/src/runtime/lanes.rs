//! Background jobs. Each runs once at a time, different ones run in parallel, and one that is woken
//! while it runs goes round again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tracing::Instrument;

use crate::error::report;
use crate::servers::{Holder, ServerId};
use crate::store::{AskId, ConversationId};
use crate::{Error, Gateway, Result};

const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Turns(ConversationId),
    Delivery(ConversationId),
    Ask(AskId),
    Check(ServerId, Holder),
    Due,
    Queues,
}

/// The running jobs, and whether each was woken again.
#[derive(Default)]
pub(crate) struct Lanes(Mutex<HashMap<Job, bool>>);

impl Gateway {
    pub(super) fn wake(&self, job: Job) {
        if self.stopping.is_cancelled() && !matches!(job, Job::Delivery(_)) {
            return;
        }
        match self.memo.lanes.0.lock().entry(job) {
            Entry::Occupied(mut running) => return *running.get_mut() = true,
            Entry::Vacant(idle) => idle.insert(false),
        };
        let gateway = self.clone();
        let lane = async move {
            loop {
                let done = AssertUnwindSafe(gateway.perform(job))
                    .catch_unwind()
                    .await
                    .unwrap_or(Err(Error::Interrupted));
                if done.is_err() {
                    report(done);
                    gateway
                        .stopping
                        .run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_FAULT))
                        .await;
                }
                let mut lanes = gateway.memo.lanes.0.lock();
                if lanes.insert(job, false) != Some(true) {
                    lanes.remove(&job);
                    break;
                }
            }
        };
        let conversation = match job {
            Job::Turns(id) | Job::Delivery(id) => Some(id.0),
            _ => None,
        };
        self.tasks.spawn(lane.instrument(tracing::error_span!("job", of = ?job, conversation)));
    }

    async fn perform(&self, job: Job) -> Result<()> {
        match job {
            Job::Turns(conversation) => self.work_through(conversation).boxed().await,
            Job::Delivery(conversation) => self.deliver(conversation).boxed().await,
            Job::Ask(ask) => self.advance(ask).boxed().await,
            Job::Check(server, holder) => {
                // The next of many that are due need not wait for a tick.
                if self.check(server, holder).boxed().await? {
                    self.store.raise(crate::store::Signal::Due);
                }
                Ok(())
            }
            Job::Due => self.wake_due().await,
            Job::Queues => self.wake_queues().await,
        }
    }
}
