//! What can go wrong in the vault, each with its remedy.

use std::path::PathBuf;

use crate::MASTER_KEY_VARIABLE;

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error(
        "the database holds secrets, but the master key {} is missing. Put that file back, or give \
         the key in {MASTER_KEY_VARIABLE}. A new key would not open them, so none was made",
        .0.display()
    )]
    MissingMasterKey(PathBuf),
    #[error("the master key in {0} is not the one that sealed this database. Use the original key")]
    WrongMasterKey(String),
    #[error(
        "the master key in {0} is not 32 bytes as hex or base64. `openssl rand -hex 32` makes one"
    )]
    MalformedMasterKey(String),
    #[error("cannot use the master key file {}: {cause}", path.display())]
    KeyFile { path: PathBuf, cause: std::io::Error },
    #[error(
        "the master key comes from {MASTER_KEY_VARIABLE}, which Switchboard cannot change. Put it in \
         master.key in the home, restart without the variable, and rotate then"
    )]
    KeyNotInFile,
    #[error("a stored secret is damaged or was moved, and does not open. Enter it again")]
    Damaged,
    #[error("a stored secret has format {0}, from a newer Switchboard. Upgrade to open it")]
    NewerFormat(u8),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
}
