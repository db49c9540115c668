//! Backups. Each is one SQLite file, whichever database it was taken from.

use std::path::Path;

use super::db::Survives;
use super::{Database, Db, Store, open, sql, transfer};
use crate::{Error, Result};

impl Store {
    /// Writes a consistent, owner-only copy to a file that must not exist yet.
    pub async fn copy_to(&self, path: &Path) -> Result<()> {
        write_backup(&self.database, path).await
    }
}

/// The file gets its name only once it is whole.
pub(super) async fn write_backup(database: &Database, path: &Path) -> Result<()> {
    let unwritable = |cause: std::io::Error| {
        Error::Refused(format!(
            "Cannot write {}: {}. Name a new file.",
            path.display(),
            cause.kind()
        ))
    };
    if path.exists() {
        return Err(Error::Refused(format!("{} exists already. Name a new file.", path.display())));
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::with_prefix_in("unfinished-backup-", folder);
    let draft = draft.map_err(unwritable)?;
    let mut source = database.connect().await?;
    match database {
        Database::Sqlite(_) => {
            let target = draft.path().to_string_lossy().into_owned();
            sql!("VACUUM INTO $1", target).run(&mut source).await?;
        }
        Database::Postgres(_) => export(&mut source, draft.path()).await?,
    }
    source.close().await?;
    draft.as_file().sync_all().map_err(unwritable)?;
    draft.persist_noclobber(path).map(drop).map_err(|failed| unwritable(failed.error))
}

async fn export(postgres: &mut Db, path: &Path) -> Result<()> {
    let mut copy = Database::Sqlite(path.into()).connect().await?;
    open::migrate(&mut copy).await?;
    // A newer node may have changed the schema since this one started.
    open::migrate(postgres).await?;
    let tables = transfer::tables(&mut copy).await?;
    postgres.script("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
    copy.begin(Survives::Crash).await?;
    transfer::replace_rows(&tables, postgres, &mut copy).await?;
    copy.commit(String::new).await?;
    copy.close().await
}
