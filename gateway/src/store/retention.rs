//! How long rows are kept, so that the database does not grow without bound.

use super::{Store, sql};
use crate::Result;
use crate::clock::{DAY, now};

/// Each statement deletes what is older than its number of days.
const KEPT_FOR: [(u32, &str); 8] = [
    (0, "DELETE FROM tokens WHERE expires_at < $1"),
    (0, "DELETE FROM buckets WHERE full_at / 1000 < $1"),
    (30, "DELETE FROM claims WHERE at < $1"),
    (
        30,
        "DELETE FROM asks WHERE ended_at < $1 AND id NOT IN (SELECT ask FROM flows WHERE expires_at > 0)",
    ),
    (30, "DELETE FROM files WHERE at < $1"),
    (365, "DELETE FROM history WHERE at < $1"),
    (365, "DELETE FROM posts WHERE at < $1"),
    (365, "DELETE FROM audit WHERE id / 1000 < $1"),
];

impl Store {
    pub async fn prune(&self) -> Result<()> {
        for (days, delete) in KEPT_FOR {
            let mut tx = self.write().await?;
            sql!(delete, now() - days * DAY).run(&mut tx).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
