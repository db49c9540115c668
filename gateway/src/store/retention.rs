//! How long rows are kept, so that the database does not grow without bound.

use super::{Store, in_dashboard, sql};
use crate::Result;
use crate::clock::{DAY, now};

/// Few enough that other writes hardly wait for one batch.
const PRUNED_AT_ONCE: usize = 200;

/// The search reads a whole table, so it runs on a reader. The writer then goes by key.
struct Rule {
    days: u32,
    search: &'static str,
    prune: &'static str,
}

/// In `$old`, `$1` is the time that many days ago. Rows are deleted unless a statement is given.
macro_rules! kept_for {
    ($days:literal, $table:literal, $key:literal as $kind:literal, $old:expr) => {
        kept_for!($days, $table, $key as $kind, $old, concat!("DELETE FROM ", $table))
    };
    ($days:literal, $table:literal, $key:literal as $kind:literal, $old:expr, $how:expr) => {
        Rule {
            days: $days,
            search: concat!(
                concat!("SELECT DISTINCT CAST(", $key, " AS TEXT) FROM ", $table),
                concat!(" WHERE ", $old, " LIMIT 50000")
            ),
            prune: concat!($how, " WHERE ", $key, " = CAST($2 AS ", $kind, ") AND ", $old),
        }
    };
}

const RULES: [Rule; 11] = [
    kept_for!(0, "tokens", "id" as "BIGINT", "expires_at < $1"),
    kept_for!(0, "buckets", "name" as "TEXT", "full_at < $1 * 1000"),
    kept_for!(30, "claims", "name" as "TEXT", "at < $1"),
    // An open flow may still hold a grant to revoke.
    kept_for!(
        30,
        "asks",
        "id" as "BIGINT",
        "ended_at < $1 AND NOT EXISTS (SELECT 1 FROM flows WHERE ask = asks.id AND expires_at > 0)"
    ),
    kept_for!(30, "files", "id" as "BIGINT", "at < $1"),
    kept_for!(365, "history", "conversation" as "BIGINT", "at < $1"),
    kept_for!(365, "posts", "id" as "BIGINT", "at < $1"),
    kept_for!(365, "audit", "id" as "BIGINT", "id < $1 * 1000"),
    kept_for!(365, "usage", "day" as "BIGINT", "day < $1 / 86400000"),
    // A summary goes with the last of its history.
    kept_for!(
        365,
        "conversations",
        "id" as "BIGINT",
        "id < $1 * 1000 AND memory <> '{}'
         AND NOT EXISTS (SELECT 1 FROM history WHERE conversation = conversations.id)",
        "UPDATE conversations SET memory = '{}'"
    ),
    // A chat's row stays, because it says which agent answers there.
    kept_for!(
        365,
        "conversations",
        "id" as "BIGINT",
        concat!(
            in_dashboard!(),
            " AND id < $1 * 1000 AND NOT EXISTS (SELECT 1 FROM posts WHERE conversation = conversations.id)"
        )
    ),
];

impl Store {
    pub async fn prune(&self) -> Result<()> {
        for Rule { days, search, prune } in RULES {
            let limit = now() - days * DAY;
            loop {
                let keys: Vec<String> =
                    sql!(search, limit).values(&mut *self.read().await?).await?;
                let mut pruned = false;
                for batch in keys.chunks(PRUNED_AT_ONCE) {
                    let mut tx = self.write().await?;
                    for key in batch {
                        pruned |= sql!(prune, limit, key).run(&mut tx).await?;
                    }
                    tx.changed();
                    tx.commit().await?;
                }
                if !pruned {
                    break;
                }
            }
        }
        Ok(())
    }
}
