//! Checks a deployment from its configuration to its connections, with a remedy for each fault.

mod connections;
mod services;

use std::path::Path;

use directory::Directory;
use serde::{Deserialize, Serialize};
use vault::MasterKey;

use crate::channel::Adapter;
use crate::config::Config;
use crate::people::Actor;
use crate::store::{Database, sql};
use crate::{Error, Gateway, Result, Start, prose};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub subject: String,
    pub verdict: Verdict,
    /// What was found, and for a fault or a warning what to do.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Warning,
    Fault,
}

impl Verdict {
    fn on(self, subject: impl Into<String>, detail: impl std::fmt::Display) -> Check {
        Check { subject: subject.into(), verdict: self, detail: detail.to_string() }
    }
}

/// Checks a home in which no gateway runs. It applies no change of the file, and makes no key.
pub async fn examine_stopped(
    home: &Path,
    master_key: MasterKey,
    adapter: Adapter,
) -> Result<Vec<Check>> {
    let config = match configuration(home) {
        Ok(config) => config,
        Err(fault) => return Ok(vec![fault, services::sandbox().await]),
    };
    let mut checks = vec![
        Verdict::Warning.on("gateway", "It is not running. Start it with `switchboard serve`."),
        sound_configuration(),
    ];
    let database = config.database(home);
    let is_new = database.is_new().await;
    let start = |master_key| Start {
        home: home.into(),
        address: config.listen,
        config: config.clone(),
        master_key,
        adapter,
    };
    let mut opened = None;
    if is_new {
        checks.push(Verdict::Ok.on("database", "The first start creates it, and the master key."));
    } else {
        match Gateway::attach(start(master_key), database).await {
            Ok(gateway) => {
                checks.extend(gateway.examine_storage().await);
                opened = Some(gateway);
            }
            Err(error) => checks.push(storage_fault(&error)),
        }
    }
    // Without the real database, the other checks run on one that is thrown away.
    let scratch = tempfile::tempdir().map_err(Error::refused)?;
    let gateway = if let Some(gateway) = opened {
        gateway
    } else {
        let (key, database) = (scratch.path().join("key"), scratch.path().join("database"));
        Gateway::attach(start(MasterKey::File(key)), Database::Sqlite(database)).await?
    };
    if is_new && let Err(error) = gateway.apply_declared().await {
        checks.push(Verdict::Fault.on("configuration", error));
    }
    let peers = gateway.examine_peers().await;
    gateway.stop().await;
    checks.extend(peers?);
    Ok(checks)
}

impl Gateway {
    pub async fn examine(&self, actor: &Actor) -> Result<Vec<Check>> {
        actor.must_be_owner("examine the deployment")?;
        let mut checks = vec![
            Verdict::Ok.on("gateway", format_args!("It runs at {}", self.local_url)),
            configuration(&self.home).map_or_else(|fault| fault, |_| sound_configuration()),
        ];
        checks.extend(self.examine_storage().await);
        let (public_url, peers) =
            tokio::join!(self.examine_public_address(actor), self.examine_peers());
        checks.push(public_url?);
        checks.extend(peers?);
        Ok(checks)
    }

    async fn examine_peers(&self) -> Result<Vec<Check>> {
        let (bots, models, sandbox, connections) = tokio::join!(
            self.examine_bots(),
            Box::pin(self.examine_models()),
            services::sandbox(),
            Box::pin(self.examine_connections())
        );
        Ok([bots?, models?, vec![sandbox], connections?].concat())
    }

    async fn examine_storage(&self) -> [Check; 2] {
        let key = async {
            self.vault.check_master_key(self.store.read().await?.direct().await?).await?;
            Ok(Verdict::Ok.on("master key", "It opens the vault."))
        };
        let database = async {
            let probe =
                if self.store.is_shared() { "SELECT 'ok'" } else { "PRAGMA quick_check(1)" };
            let answer: Option<String> = sql!(probe).value(&mut *self.store.read().await?).await?;
            Ok(match answer.as_deref() {
                Some("ok") => Verdict::Ok.on("database", "It answers, and its schema is current."),
                _ => Verdict::Fault.on("database", "It is damaged. Restore a backup."),
            })
        };
        [key.await, database.await]
            .map(|check: Result<Check>| check.unwrap_or_else(|error| storage_fault(&error)))
    }
}

fn configuration(home: &Path) -> Result<Config, Check> {
    let fault = |why: String| Verdict::Fault.on("configuration", why);
    let config = Config::load(home, |name| std::env::var(name).ok())
        .map_err(|error| fault(error.to_string()))?;
    Directory::in_home(home).map_err(|error| fault(error.to_string()))?;
    Ok(config)
}

fn sound_configuration() -> Check {
    Verdict::Ok.on("configuration", "It has no mistake.")
}

fn storage_fault(error: &Error) -> Check {
    let why = prose::sentence(&error.to_string());
    match error {
        Error::Vault(vault::VaultError::Database(_)) | Error::Store(_) => Verdict::Fault
            .on("database", format_args!("{why} Check database_url, or restore a backup.")),
        Error::Vault(_) => Verdict::Fault.on("master key", why),
        _ => Verdict::Fault.on("database", why),
    }
}
