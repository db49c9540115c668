//! Putting a backup in place of a stopped deployment's database, once it has passed every check.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use vault::{MasterKey, Vault};

use super::db::Survives;
use super::{Database, Db, backup, open, sql, transfer};
use crate::clock::now;
use crate::{Error, Result};

const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

/// Has `amend` change the checked copy first. Gives the file in `home` that holds the earlier
/// database, if there was one.
pub(crate) async fn restore(
    database: &Database,
    home: &Path,
    backup: &Path,
    master: MasterKey,
    amend: impl AsyncFnOnce(&mut Db) -> Result<()>,
) -> Result<Option<PathBuf>> {
    let refused = |why: Error| {
        let (backup, why) = (backup.display(), crate::prose::sentence(&why.to_string()));
        Error::Refused(format!("{backup} was not restored, and nothing was changed. {why}"))
    };
    let folder = tempfile::tempdir_in(home).map_err(Error::refused).map_err(refused)?;
    let copy = folder.path().join("restored.db");
    take_copy(backup, &copy).map_err(Error::refused).map_err(refused)?;
    let mut vetted = vet(&copy, master).await.map_err(refused)?;
    amend(&mut vetted).await.map_err(refused)?;
    vetted.close().await.map_err(refused)?;

    let earlier = home.join(format!("switchboard.before-{}.db", now().0));
    match database {
        Database::Sqlite(target) => swap(&copy, target, &earlier).map_err(|cause| {
            Error::Refused(format!("Cannot replace {}: {cause}.", target.display()))
        })?,
        Database::Postgres(_) => import(&copy, database, &earlier).await.map_err(refused)?,
    }
    Ok(earlier.exists().then_some(earlier))
}

/// The database of a gateway that was killed has its newest changes in the journal beside it.
fn take_copy(backup: &Path, copy: &Path) -> io::Result<()> {
    let (mut file, mut header) = (File::open(backup)?, [0; SQLITE_HEADER.len()]);
    if file.read_exact(&mut header).is_err() || header != *SQLITE_HEADER {
        return Err(io::Error::other("it is not a Switchboard backup"));
    }
    vault::write_private(copy, header.as_slice().chain(file))?;
    match File::open(beside(backup, "-wal")) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        journal => vault::write_private(&beside(copy, "-wal"), journal?),
    }
}

/// Checks that `copy` is a whole database of this or an earlier version, which `master` opens, and
/// brings its schema up to date.
async fn vet(copy: &Path, master: MasterKey) -> Result<Db> {
    let whole = async {
        let mut db = Database::Sqlite(copy.into()).connect().await.ok()?;
        let verdict: String = sql!("PRAGMA integrity_check(1)").value(&mut db).await.ok()??;
        sql!("SELECT id FROM vault_keys LIMIT 1").value::<i64>(&mut db).await.ok()??;
        (verdict == "ok").then_some(db)
    };
    let damaged = || Error::refused("it is damaged, or is not a Switchboard backup");
    let mut db = whole.await.ok_or_else(damaged)?;
    open::migrate(&mut db).await?;
    Vault::open(db.direct().await?, master).await?;
    Ok(db)
}

fn swap(copy: &Path, target: &Path, earlier: &Path) -> io::Result<()> {
    move_database(target, earlier)?;
    move_database(copy, target)
}

/// A journal that was left behind holds part of the data, and would corrupt another database.
fn move_database(from: &Path, to: &Path) -> io::Result<()> {
    let mut parts = ["-wal", "-shm", ""].into_iter().filter(|part| beside(from, part).exists());
    parts.try_for_each(|part| fs::rename(beside(from, part), beside(to, part)))
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// In one transaction, so that PostgreSQL ends up with all of the backup or none.
async fn import(copy: &Path, database: &Database, earlier: &Path) -> Result<()> {
    let mut postgres = database.connect().await?;
    let running = "SELECT application_name FROM pg_stat_activity
                   WHERE datname = current_database() AND application_name LIKE 'switchboard %'";
    if sql!(running).value::<String>(&mut postgres).await?.is_some() {
        return Err(Error::refused("a node still runs on this database. Stop every node first"));
    }
    open::migrate(&mut postgres).await?;
    postgres.begin(Survives::PowerCut).await?;
    if sql!("SELECT id FROM vault_keys").value::<i64>(&mut postgres).await?.is_some() {
        backup::write_backup(database, earlier).await?;
    }
    let mut source = Database::Sqlite(copy.into()).connect().await?;
    transfer::replace_rows(&transfer::tables(&mut source).await?, &mut source, &mut postgres)
        .await?;
    source.close().await?;
    postgres.commit(String::new).await
}
