//! Looking after the vault and the database: rotating keys, backing up and restoring.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vault::{MasterKey, Vault};

use crate::audit::Action;
use crate::clock::now;
use crate::people::{Actor, Via};
use crate::store::{Database, Store};
use crate::{Error, Gateway, Result};

/// Few enough that other writes hardly wait for one batch.
const RESEALED_AT_ONCE: i64 = 100;
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotated {
    Master,
    Data,
}

fn must_be_operator(actor: &Actor) -> Result<()> {
    if actor.via == Via::Operator {
        Ok(())
    } else {
        Err(Error::Forbidden("Only the command line can do this.".into()))
    }
}

impl Gateway {
    pub async fn rotate(&self, actor: &Actor, key: Rotated) -> Result<()> {
        must_be_operator(actor)?;
        let rotation = async {
            let mut tx = self.store.write_durably().await?;
            match key {
                Rotated::Master => self.vault.rewrap(&mut tx).await?,
                Rotated::Data => self.vault.add_data_key(&mut tx).await?,
            }
            Action::RotatedKey
                .by(actor.person.id)
                .about(format!("{key:?}").to_lowercase())
                .record(&mut tx)
                .await?;
            tx.commit().await?;
            let mut cursor = (String::new(), String::new());
            loop {
                let mut tx = self.store.write().await?;
                if key == Rotated::Master
                    || self.vault.reseal(&mut tx, &mut cursor, RESEALED_AT_ONCE).await? == 0
                {
                    self.vault.settle_master_key(&mut tx).await?;
                    Vault::drop_unused_keys(&mut tx).await?;
                    return tx.commit().await;
                }
                tx.commit().await?;
            }
        };
        self.store.exclusively("rotation".into(), rotation).await
    }

    /// Copies the database while it runs. The copy does not hold the master key.
    pub async fn back_up(&self, actor: &Actor, file: &Path) -> Result<()> {
        must_be_operator(actor)?;
        self.flush_calls().await?;
        self.store.copy_to(file).await?;
        let mut tx = self.store.write().await?;
        Action::BackedUp.by(actor.person.id).record(&mut tx).await?;
        tx.commit().await
    }
}

/// Puts a backup in place of a stopped gateway's database, once a copy of it has passed every
/// check. Gives the file to which the earlier database was moved.
pub async fn restore(
    database: Database,
    backup: &Path,
    master: MasterKey,
) -> Result<Option<PathBuf>> {
    let Database::Sqlite(target) = database else {
        return Err(Error::refused(
            "This deployment is on PostgreSQL. Restore it with pg_restore.",
        ));
    };
    let refused = |why: &dyn std::fmt::Display| {
        Error::Refused(format!(
            "{} was not restored, and nothing was changed: {why}.",
            backup.display()
        ))
    };
    let mut header = [0; SQLITE_HEADER.len()];
    let mut file = fs::File::open(backup).map_err(|cause| refused(&cause))?;
    if file.read_exact(&mut header).is_err() || header != *SQLITE_HEADER {
        return Err(refused(&"it is not a Switchboard backup"));
    }
    let folder = tempfile::tempdir_in(target.parent().unwrap_or(Path::new(".")))
        .map_err(|cause| refused(&cause))?;
    let copy = folder.path().join("restored.db");
    vault::write_private(&copy, header.as_slice().chain(file)).map_err(|cause| refused(&cause))?;
    Store::vet(&copy, master).await.map_err(|error| refused(&error))?;

    let earlier = target.exists().then(|| target.with_extension(format!("before-{}.db", now().0)));
    let moved = earlier.iter().try_for_each(|earlier| move_database(&target, earlier));
    moved.and_then(|()| move_database(&copy, &target)).map_err(|cause| {
        Error::Refused(format!("Cannot replace {}: {cause}.", target.display()))
    })?;
    Ok(earlier)
}

/// A journal that was left behind holds part of the data, and would corrupt another database.
fn move_database(from: &Path, to: &Path) -> std::io::Result<()> {
    for journal in
        ["db-wal", "db-shm"].into_iter().filter(|journal| from.with_extension(journal).exists())
    {
        fs::rename(from.with_extension(journal), to.with_extension(journal))?;
    }
    fs::rename(from, to)
}
