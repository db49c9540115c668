//! The home folder: where it is, who runs in it, and how the command line finds that gateway.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use directory::{Directory, DirectoryError};
use etcetera::BaseStrategy;
use gateway::config::{Config, ConfigError};
use url::Url;
use vault::{MASTER_KEY_VARIABLE, MasterKey, Secret};

const LOCK_FILE: &str = "switchboard.lock";
const TOKEN_FILE: &str = "cli-token";
const KEY_FILE: &str = "master.key";

/// A command that looks whether the gateway runs holds the lock for an instant.
const LOCK_TRIES: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// Keeps a second gateway out of the home, until it is dropped or the process ends.
pub struct Lock {
    _file: File,
}

/// What the token file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Contact {
    pub url: Url,
    pub token: Secret,
}

impl Home {
    /// The folder that was chosen, or else the platform's data folder.
    pub fn new(chosen: Option<PathBuf>) -> Result<Self> {
        let path = match chosen {
            Some(path) => path,
            None => etcetera::base_strategy::choose_native_strategy()
                .context("Cannot find a data folder. Name one with --home")?
                .data_dir()
                .join("switchboard"),
        };
        Ok(Self(
            std::path::absolute(path).context("Cannot use that home. Name a folder with --home")?,
        ))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> Result<Config, ConfigError> {
        Config::load(&self.0, |name| std::env::var(name).ok())
    }

    pub fn directory(&self) -> Result<Directory, DirectoryError> {
        Directory::in_home(&self.0)
    }

    pub fn master_key(&self) -> MasterKey {
        match std::env::var(MASTER_KEY_VARIABLE) {
            Ok(key) if !key.trim().is_empty() => MasterKey::Variable(Secret::new(key)),
            _ => MasterKey::File(self.0.join(KEY_FILE)),
        }
    }

    /// Creates the home if need be, closes it to other users, and takes its lock.
    pub async fn claim(&self) -> Result<Lock> {
        let place = self.0.display();
        let unusable =
            || format!("Cannot write to the home {place}. Name a folder of your own with --home");
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).with_context(unusable)?;
        let mut options = File::options();
        let file = options.append(true).create(true).mode(0o600).open(self.0.join(LOCK_FILE));
        let file = file.with_context(unusable)?;
        self.close_to_others();
        for _ in 0..LOCK_TRIES {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _file: file }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                Err(TryLockError::Error(cause)) => return Err(cause).with_context(unusable),
            }
        }
        bail!(
            "Switchboard is already running in {place}. Run `switchboard login` to reach it, or give another --home."
        )
    }

    /// A shared folder such as /tmp, and a volume that someone else owns, are left as they are.
    /// Each file in the home is owner-only by itself.
    fn close_to_others(&self) {
        const STICKY: u32 = 0o1000;
        let mode = fs::metadata(&self.0).map_or(0, |folder| folder.permissions().mode());
        if mode & 0o077 != 0
            && mode & STICKY == 0
            && let Err(cause) = fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700))
        {
            tracing::warn!("other users can list {}: {cause}", self.0.display());
        }
    }

    pub fn is_claimed(&self) -> bool {
        let lock = File::open(self.0.join(LOCK_FILE));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub(crate) fn contact(&self) -> Option<Contact> {
        let text = Secret::new(fs::read_to_string(self.0.join(TOKEN_FILE)).ok()?);
        let mut lines = text.expose().lines();
        Some(Contact { token: Secret::new(lines.next()?), url: lines.next()?.parse().ok()? })
    }

    pub(crate) fn keep_contact(&self, contact: &Contact) -> Result<()> {
        if self.contact().as_ref() == Some(contact) {
            return Ok(());
        }
        let path = self.0.join(TOKEN_FILE);
        let text = format!("{}\n{}\n", contact.token.expose(), contact.url);
        vault::write_private(&path, text.as_bytes())
            .with_context(|| format!("Cannot write {}", path.display()))
    }
}
