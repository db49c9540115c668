//! Looking after the vault and the database: rotating keys, backing up and restoring.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vault::{MasterKey, Vault};

use crate::audit::Action;
use crate::config::Config;
use crate::people::{Actor, Via};
use crate::store::{self, Db};
use crate::{Error, Gateway, Result, servers};

/// Few enough that other writes hardly wait for one batch.
const RESEALED_AT_ONCE: i64 = 100;
const OTHERS_NEED_THE_KEY: &str = "Other nodes run on this database, and need the new key too. Make one with \
    `openssl rand -hex 32`, put it in master.key.next in the home of every node, and run this again.";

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
                Rotated::Master => {
                    let is_handed_out = self.vault.has_next_master_key(tx.direct().await?).await?;
                    if !is_handed_out && self.store.has_other_nodes(&mut tx).await? {
                        return Err(Error::refused(OTHERS_NEED_THE_KEY));
                    }
                    self.vault.rewrap(tx.direct().await?).await?;
                }
                Rotated::Data => self.vault.add_data_key(tx.direct().await?).await?,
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
                    || self.vault.reseal(tx.direct().await?, &mut cursor, RESEALED_AT_ONCE).await?
                        == 0
                {
                    self.vault.settle_master_key(tx.direct().await?).await?;
                    Vault::drop_unused_keys(tx.direct().await?).await?;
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

pub struct Restored {
    /// The file that holds the database which was replaced, if there was one.
    pub earlier: Option<PathBuf>,
    /// The servers that the backup's `switchboard.toml` declared, and this home's does not.
    pub undeclared: Vec<String>,
}

/// Puts a backup in place of a stopped deployment's database. Its undeclared servers leave the
/// file's care, because the next start would otherwise remove them and revoke their grants.
pub async fn restore(
    config: &Config,
    home: &Path,
    backup: &Path,
    master: MasterKey,
) -> Result<Restored> {
    let mut undeclared = Vec::new();
    let spare = async |db: &mut Db| {
        for server in servers::managed_by_file(db).await? {
            if !config.declares(&server) {
                servers::leave_to_command_line(db, server.id).await?;
                undeclared.push(format!("{} (agent {})", server.name, server.agent));
            }
        }
        Ok(())
    };
    let earlier = store::restore(&config.database(home), home, backup, master, spare).await?;
    Ok(Restored { earlier, undeclared })
}
