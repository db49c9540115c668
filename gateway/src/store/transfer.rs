//! Copying every row between SQLite and PostgreSQL, whose schemas are at the same version.

use futures::{StreamExt, TryStreamExt};
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Arguments, AssertSqlSafe, Row};

use super::{Db, sql};
use crate::Result;

/// A table that holds bytes goes row by row, because one file may be megabytes.
const ROWS_AT_ONCE: usize = 100;

pub(super) struct Table {
    /// Quoted, like the names of its columns.
    name: String,
    columns: Vec<Column>,
}

#[derive(sqlx::FromRow)]
struct Column {
    name: String,
    kind: String,
}

/// The tables whose rows outlive a node, each after those that it refers to.
pub(super) async fn tables(sqlite: &mut Db) -> Result<Vec<Table>> {
    let names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'
                 AND name NOT IN ('_sqlx_migrations', 'nodes', 'leases') ORDER BY rowid";
    let columns = r#"SELECT printf('"%w"', name) AS name, type AS kind FROM pragma_table_info($1)"#;
    let mut tables = Vec::new();
    for name in sql!(names).values::<String>(sqlite).await? {
        let columns = sql!(columns, &name).all(sqlite).await?;
        tables.push(Table { name: format!("\"{}\"", name.replace('"', "\"\"")), columns });
    }
    Ok(tables)
}

/// Replaces the rows in `to` with those in `from`. Each is in a transaction of the caller's.
pub(super) async fn replace_rows(tables: &[Table], from: &mut Db, to: &mut Db) -> Result<()> {
    for table in tables.iter().rev() {
        to.script(format!("DELETE FROM {}", table.name)).await?;
    }
    for table in tables {
        let select = format!("SELECT {} FROM {}", table.column_names(), table.name);
        let is_heavy = table.columns.iter().any(|column| column.kind == "BYTEA");
        let rows = sqlx::query(AssertSqlSafe(select)).fetch(from.direct().await?);
        let mut batches = rows.try_chunks(if is_heavy { 1 } else { ROWS_AT_ONCE });
        while let Some(batch) = batches.next().await {
            table.insert(to, &batch.map_err(|cut_short| cut_short.1)?).await?;
        }
    }
    Ok(())
}

impl Table {
    fn column_names(&self) -> String {
        self.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    async fn insert(&self, db: &mut Db, rows: &[AnyRow]) -> Result<()> {
        let mut values = AnyArguments::default();
        for row in rows {
            for (at, column) in self.columns.iter().enumerate() {
                // PostgreSQL wants to know the type even of a NULL.
                let added = match column.kind.as_str() {
                    "BIGINT" => values.add(row.try_get::<Option<i64>, _>(at)?),
                    "BYTEA" => values.add(row.try_get::<Option<Vec<u8>>, _>(at)?),
                    _ => values.add(row.try_get::<Option<String>, _>(at)?),
                };
                added.map_err(sqlx::Error::Encode)?;
            }
        }
        let places = super::placeholders(rows.len(), self.columns.len());
        let insert = format!("INSERT INTO {} ({}) VALUES {places}", self.name, self.column_names());
        sqlx::query_with(AssertSqlSafe(insert), values).execute(db.direct().await?).await?;
        Ok(())
    }
}
