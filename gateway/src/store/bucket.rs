//! Token buckets, kept in the database so that they hold for all nodes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Tx, sql};
use crate::Result;
use crate::clock::micros;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    /// Tokens added each second. Above zero.
    pub rps: f64,
    pub burst: u32,
}

impl Rate {
    pub(crate) const fn per_minute(count: u32) -> Self {
        Self { rps: count as f64 / 60.0, burst: count }
    }

    /// Takes a token from the bucket `name`, or says how long until there is one.
    ///
    /// A bucket is stored as the microsecond at which it will be full again.
    pub(crate) async fn take(self, tx: &mut Tx, name: &str) -> Result<Option<Duration>> {
        #[expect(
            clippy::cast_possible_truncation,
            reason = "whole microseconds, bounded by the clamp"
        )]
        let interval = (1e6 / self.rps).clamp(1.0, 1e13) as i64;
        let now = micros();
        let latest = now.saturating_add(interval.saturating_mul(i64::from(self.burst.max(1)) - 1));
        let take = sql!(
            "INSERT INTO buckets (name, full_at) VALUES ($1, $2 + $3) ON CONFLICT (name) DO UPDATE
             SET full_at = CASE WHEN buckets.full_at > $2 THEN buckets.full_at ELSE $2 END + $3
             WHERE buckets.full_at <= $4",
            name,
            now,
            interval,
            latest
        );
        if take.run(tx).await? {
            return Ok(None);
        }
        let full_at: Option<i64> =
            sql!("SELECT full_at FROM buckets WHERE name = $1", name).value(tx).await?;
        Ok(full_at.map(|full_at| Duration::from_micros(full_at.abs_diff(latest))))
    }
}
