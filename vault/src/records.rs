//! Secret records: each opens only for the holder, name, kind and destination it was sealed for.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::AnyConnection;

use crate::seal::Plain;
use crate::{Secret, Vault, VaultError, secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A grant or a key for a server.
    Credential,
    /// An OAuth client and its secret.
    Client,
    /// A sign-in under way.
    Flow,
    /// A value that configuration refers to by name.
    Named,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Credential => "credential",
            Self::Client => "client",
            Self::Flow => "flow",
            Self::Named => "named",
        }
    }
}

/// The place of one record. `holder` and `name` find it; all four fields are bound into its seal.
#[derive(Clone, Debug)]
pub struct Slot {
    pub holder: String,
    pub name: String,
    pub kind: Kind,
    /// Where the secret may be sent. Asked for with another destination, the slot is empty.
    pub destination: String,
}

impl Slot {
    fn context(&self) -> [&str; 4] {
        [&self.holder, &self.name, self.kind.as_str(), &self.destination]
    }
}

/// What is sealed: the value, and the secrets in it, so they can be recognised without its type.
#[derive(Serialize, Deserialize)]
struct Record<V, S> {
    value: V,
    secrets: Vec<S>,
}

#[derive(sqlx::FromRow)]
struct Row {
    holder: String,
    name: String,
    kind: String,
    destination: String,
    key_id: i64,
    sealed: Vec<u8>,
}

impl Row {
    fn context(&self) -> [&str; 4] {
        [&self.holder, &self.name, &self.kind, &self.destination]
    }
}

impl Vault {
    /// Stores `value`, replacing what the slot's holder had under its name.
    pub async fn put(
        &self,
        db: &mut AnyConnection,
        slot: &Slot,
        value: &(impl Serialize + Sync),
    ) -> Result<(), VaultError> {
        let plain = secret::reveal(value)
            .and_then(|(value, secrets)| serde_json::to_vec(&Record { value, secrets }))
            .map_err(|_| VaultError::Damaged)?;
        self.store(db, slot.context(), &Plain::new(plain)).await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        db: &mut AnyConnection,
        slot: &Slot,
    ) -> Result<Option<T>, VaultError> {
        let mut select = sqlx::query_as(
            "SELECT * FROM secrets WHERE holder = $1 AND name = $2 AND kind = $3 AND destination = $4",
        );
        for part in slot.context() {
            select = select.bind(part);
        }
        match select.fetch_optional(&mut *db).await? {
            Some(row) => Ok(Some(self.record(db, &row).await?.value)),
            None => Ok(None),
        }
    }

    /// Every secret that `holder` has, for recognising one in text. A damaged record has none.
    pub async fn values(
        &self,
        db: &mut AnyConnection,
        holder: &str,
    ) -> Result<Vec<Secret>, VaultError> {
        let select = sqlx::query_as("SELECT * FROM secrets WHERE holder = $1");
        let mut values = Vec::new();
        for row in select.bind(holder).fetch_all(&mut *db).await? {
            match self.record::<serde::de::IgnoredAny>(db, &row).await {
                Ok(record) => values.extend(record.secrets),
                Err(VaultError::Damaged) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(values)
    }

    pub async fn names(
        db: &mut AnyConnection,
        holder: &str,
        kind: Kind,
    ) -> Result<Vec<String>, VaultError> {
        let select = sqlx::query_scalar(
            "SELECT name FROM secrets WHERE holder = $1 AND kind = $2 ORDER BY name",
        );
        Ok(select.bind(holder).bind(kind.as_str()).fetch_all(db).await?)
    }

    /// Says whether there was anything to remove.
    pub async fn remove(db: &mut AnyConnection, slot: &Slot) -> Result<bool, VaultError> {
        let delete = sqlx::query("DELETE FROM secrets WHERE holder = $1 AND name = $2");
        Ok(delete.bind(&slot.holder).bind(&slot.name).execute(db).await?.rows_affected() > 0)
    }

    pub async fn remove_holder(db: &mut AnyConnection, holder: &str) -> Result<(), VaultError> {
        sqlx::query("DELETE FROM secrets WHERE holder = $1").bind(holder).execute(db).await?;
        Ok(())
    }

    /// Seals up to `most` records anew under the newest data key, and says how many. It starts
    /// after the holder and name in `cursor`, which it moves on. A damaged record is left as it is.
    pub async fn reseal(
        &self,
        db: &mut AnyConnection,
        cursor: &mut (String, String),
        most: i64,
    ) -> Result<usize, VaultError> {
        let select = sqlx::query_as(
            "SELECT * FROM secrets WHERE (holder, name) > ($1, $2) ORDER BY holder, name LIMIT $3",
        );
        let rows: Vec<Row> =
            select.bind(&cursor.0).bind(&cursor.1).bind(most).fetch_all(&mut *db).await?;
        for row in &rows {
            if let Ok(plain) = self.key(db, row.key_id).await?.open(&row.context(), &row.sealed) {
                self.store(db, row.context(), &plain).await?;
            }
            *cursor = (row.holder.clone(), row.name.clone());
        }
        Ok(rows.len())
    }

    async fn store(
        &self,
        db: &mut AnyConnection,
        context: [&str; 4],
        plain: &[u8],
    ) -> Result<(), VaultError> {
        let (key_id, key) = self.newest_key(db).await?;
        let mut upsert = sqlx::query(
            "INSERT INTO secrets (holder, name, kind, destination, key_id, sealed)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (holder, name) DO UPDATE SET kind = $3, destination = $4, key_id = $5, sealed = $6",
        );
        for part in context {
            upsert = upsert.bind(part);
        }
        upsert.bind(key_id).bind(key.seal(key_id, &context, plain)?).execute(db).await?;
        Ok(())
    }

    async fn record<T: DeserializeOwned>(
        &self,
        db: &mut AnyConnection,
        row: &Row,
    ) -> Result<Record<T, Secret>, VaultError> {
        let plain = self.key(db, row.key_id).await?.open(&row.context(), &row.sealed)?;
        serde_json::from_slice(&plain).map_err(|_| VaultError::Damaged)
    }
}
