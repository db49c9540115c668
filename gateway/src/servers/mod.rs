//! Servers: what an agent has added, each holder's connection to it, and its tools.

pub(crate) mod connections;
pub(crate) mod consents;
mod difference;
mod policy;
mod spec;
mod template;
pub(crate) mod tools;

use directory::{Auth, KeyUse, Transport};
use serde::{Deserialize, Serialize};

pub use connections::{Checked, Connection, Facts, Holder, State};
pub use policy::{Policy, Writes};
pub use spec::{App, Declaration, LONGEST_TIMEOUT_SECONDS, Sandbox, Spec, Target};
pub use template::{Reference, Template};
pub use tools::{Change, KnownTool, Switch};

use crate::audit::{self, Action};
use crate::people::{AgentName, PersonId, ServerName};
pub use crate::store::ServerId;
use crate::store::{Db, Tx, json_column, sql};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Server {
    pub id: ServerId,
    pub agent: AgentName,
    pub name: ServerName,
    pub source: Source,
    pub spec: Spec,
    pub policy: Policy,
    pub learned: Learned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Added by this person in a chat, the dashboard or an MCP client.
    Person(PersonId),
    CommandLine,
    /// Managed by `switchboard.toml`.
    File,
}

/// What the gateway found out by itself. It is forgotten when the server is repointed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Learned {
    pub auth: Option<Auth>,
    /// Its first way to sign in was replaced, so earlier sign-ins are no guide to the next.
    pub auth_was_changed: bool,
    pub transport: Option<Transport>,
    /// The header and prefix that an owner set in an unlisted server's form.
    pub key: Option<KeyUse>,
    /// The own app that was entered in the form. Its secret is in the vault.
    pub client_id: Option<String>,
    pub outage_reported: bool,
}

json_column!(Source, Learned);

impl Server {
    /// How it signs in, as far as that is known.
    pub fn auth(&self) -> Option<Auth> {
        self.learned.auth.or(self.spec.auth.first().copied())
    }

    /// How the connection's holder signs in again, if their last sign-in settles that.
    pub(crate) fn way_again(&self, connection: &Connection) -> Option<Auth> {
        if self.learned.auth_was_changed { self.auth() } else { connection.facts.way }
    }

    pub fn key_use(&self) -> &KeyUse {
        self.learned.key.as_ref().unwrap_or(&self.spec.key)
    }

    /// Whether the directory vouches for its address.
    pub fn is_listed(&self) -> bool {
        self.spec.integration.is_some()
    }

    pub(crate) fn audit(&self, action: Action, by: impl Into<Option<PersonId>>) -> audit::Row {
        audit::Row { server: Some(self.name.clone()), ..action.by(by).on_agent(&self.agent) }
    }
}

pub(crate) async fn get(db: &mut Db, id: ServerId) -> Result<Server> {
    let server = sql!("SELECT * FROM servers WHERE id = $1", id).one(db).await?;
    server.ok_or_else(|| Error::NotFound("That server has been removed.".into()))
}

pub(crate) async fn find(
    db: &mut Db,
    agent: &AgentName,
    name: &ServerName,
) -> Result<Option<Server>> {
    sql!("SELECT * FROM servers WHERE agent = $1 AND name = $2", agent, name).one(db).await
}

/// Answers a wrong name with the right ones.
pub(crate) async fn named(db: &mut Db, agent: &AgentName, name: &ServerName) -> Result<Server> {
    if let Some(server) = find(db, agent, name).await? {
        return Ok(server);
    }
    let names: Vec<_> = names(db, agent).await?.iter().map(ServerName::to_string).collect();
    let has = if names.is_empty() { "none yet".to_owned() } else { names.join(", ") };
    Err(Error::NotFound(format!(
        "The agent {agent} has no server named {name}. Its servers: {has}."
    )))
}

pub(crate) async fn of(db: &mut Db, agent: &AgentName) -> Result<Vec<Server>> {
    sql!("SELECT * FROM servers WHERE agent = $1 ORDER BY name", agent).all(db).await
}

/// The main agent's first.
pub(crate) async fn all(db: &mut Db) -> Result<Vec<Server>> {
    sql!("SELECT * FROM servers ORDER BY agent <> $1, agent, name", AgentName::default())
        .all(db)
        .await
}

pub(crate) fn name_taken(name: &ServerName) -> Error {
    Error::Refused(format!(
        "The agent already has another server named {name}. Choose a different name."
    ))
}

pub(crate) async fn names(db: &mut Db, agent: &AgentName) -> Result<Vec<ServerName>> {
    sql!("SELECT name FROM servers WHERE agent = $1 ORDER BY name", agent).values(db).await
}

pub(crate) async fn managed_by_file(db: &mut Db) -> Result<Vec<Server>> {
    sql!("SELECT * FROM servers WHERE source = $1", Source::File).all(db).await
}

pub(crate) async fn leave_to_command_line(db: &mut Db, id: ServerId) -> Result<()> {
    let update = sql!("UPDATE servers SET source = $2 WHERE id = $1", id, Source::CommandLine);
    update.run(db).await.map(drop)
}

pub(crate) async fn save(tx: &mut Tx, server: &Server) -> Result<()> {
    tx.changed();
    let Server { id, agent, name, source, spec, policy, learned } = server;
    let upsert = "INSERT INTO servers (id, agent, name, source, spec, policy, learned) VALUES ($1, $2, $3, $4, $5, $6, $7)
                  ON CONFLICT (id) DO UPDATE SET source = $4, spec = $5, policy = $6, learned = $7";
    sql!(upsert, id, agent, name, source, spec, policy, learned).apply(tx).await
}

pub(crate) async fn remove(tx: &mut Tx, id: ServerId) -> Result<()> {
    tx.changed();
    sql!("DELETE FROM servers WHERE id = $1", id).apply(tx).await
}
