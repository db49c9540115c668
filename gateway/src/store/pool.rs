//! The connections that are kept open. sqlx's own pool would ask the database something each time
//! that one is given back.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleResult};
use tokio::time::{sleep, timeout};

use super::{Database, Db, NodeId};
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(10);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);
/// A firewall may have dropped an idle connection without a word. Past this it is replaced.
const SLOWEST_RESET: Duration = Duration::from_secs(2);

/// A checkpoint holds up every write while the disk syncs, so one is made per 16 MB and not per 4.
const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                            PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 4000";

pub(crate) type Pooled = Object<Source>;

pub(crate) struct Source(Database, NodeId);

impl managed::Manager for Source {
    type Type = Db;
    type Error = Error;

    async fn create(&self) -> Result<Db> {
        let Self(database, node) = self;
        // Boxed, or every caller's future would have room for it.
        let mut db = Box::pin(database.dial()).await?;
        db.script(match database {
            Database::Sqlite(_) => SQLITE_SETUP.to_owned(),
            // A node that froze while it held the turn to write would stop all the others.
            Database::Postgres(_) => format!(
                "SET application_name = 'switchboard {node}';
                 SET idle_in_transaction_session_timeout = {}",
                super::node::SILENCE.as_millis()
            ),
        })
        .await?;
        Ok(db)
    }

    async fn recycle(&self, db: &mut Db, _: &Metrics) -> RecycleResult<Error> {
        let reset = timeout(SLOWEST_RESET, Box::pin(db.reset())).await;
        Ok(reset.map_err(|_| Error::Interrupted)??)
    }
}

#[derive(Clone)]
pub(super) struct Pool(managed::Pool<Source>);

impl Pool {
    pub fn new(database: &Database, node: NodeId, size: usize) -> Result<Self> {
        let builder = managed::Pool::builder(Source(database.clone(), node)).max_size(size);
        builder.queue_mode(QueueMode::Lifo).build().map(Self).map_err(Error::refused)
    }

    /// Waits out a restart of PostgreSQL.
    pub async fn get(&self) -> Result<Pooled> {
        let pauses = ExponentialBuilder::new().with_min_delay(FIRST_RETRY);
        let tries = (|| self.get_once())
            .retry(pauses.with_max_delay(SLOWEST_RETRY).without_max_times())
            .when(is_passing);
        timeout(PATIENCE, tries).await.map_err(|_| sqlx::Error::PoolTimedOut)?
    }

    pub async fn get_once(&self) -> Result<Pooled> {
        self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            _ => sqlx::Error::PoolClosed.into(),
        })
    }

    /// Waits for each connection to come back.
    pub async fn close(&self) {
        loop {
            for db in self.0.retain(|_, _| false).removed {
                let _dropping_closes_it_too = db.close().await;
            }
            if self.0.status().size == 0 {
                return self.0.close();
            }
            sleep(FIRST_RETRY).await;
        }
    }
}

fn is_passing(error: &Error) -> bool {
    match error {
        Error::Store(sqlx::Error::Io(cause)) => {
            cause.kind() == std::io::ErrorKind::ConnectionRefused
        }
        // `too_many_connections` and `cannot_connect_now`
        Error::Store(sqlx::Error::Database(cause)) => {
            matches!(cause.code().as_deref(), Some("53300" | "57P03"))
        }
        _ => false,
    }
}
