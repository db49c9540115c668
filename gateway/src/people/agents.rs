//! Agents: a model and instructions, with servers and secrets of their own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::AgentName;
use crate::store::{Db, Rate, Tx, json_column, sql};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Agent {
    pub name: AgentName,
    pub profile: Profile,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub instructions: String,
    /// Replaces the name in the model's settings.
    pub model: Option<String>,
    /// Lets an owner, in private, manage every agent's servers through this one.
    pub admin: bool,
    /// Keyed `server.tool`, or `tool` for one bucket shared by all servers.
    pub rate_limits: BTreeMap<String, Rate>,
}

json_column!(Profile);

pub(crate) async fn find(db: &mut Db, name: &AgentName) -> Result<Option<Agent>> {
    sql!("SELECT * FROM agents WHERE name = $1", name).one(db).await
}

pub(crate) async fn get(db: &mut Db, name: &AgentName) -> Result<Agent> {
    find(db, name).await?.ok_or_else(|| Error::NotFound(format!("There is no agent named {name}.")))
}

pub(crate) async fn all(db: &mut Db) -> Result<Vec<Agent>> {
    sql!("SELECT * FROM agents ORDER BY name <> 'main', name").all(db).await
}

pub(crate) async fn save(tx: &mut Tx, agent: &Agent) -> Result<()> {
    tx.changed();
    let upsert = "INSERT INTO agents (name, profile) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET profile = $2";
    sql!(upsert, &agent.name, &agent.profile).apply(tx).await
}

pub(crate) async fn remove(tx: &mut Tx, name: &AgentName) -> Result<()> {
    tx.changed();
    sql!("DELETE FROM agents WHERE name = $1", name).apply(tx).await
}
