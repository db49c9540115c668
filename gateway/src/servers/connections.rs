//! One holder's connection to one server: its state, and the tools that it was shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ServerId;
use super::tools::Tools;
use crate::Result;
use crate::clock::{Time, now};
use crate::people::{AgentName, PersonId, ServerName};
use crate::store::{Db, Signal, Tx, json_column, sql};

/// Who holds a credential: a person, or the agent for everyone who uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub struct Holder(i64);

impl Holder {
    pub const AGENT: Self = Self(0);

    pub fn person(self) -> Option<PersonId> {
        (self != Self::AGENT).then_some(PersonId(self.0))
    }
}

impl From<PersonId> for Holder {
    fn from(person: PersonId) -> Self {
        Self(person.0)
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Checking,
    Connected,
    /// Never given: not dialled, not retried, no alert.
    NeedsSignIn,
    /// Was given, and is now refused.
    NeedsReconnect,
    MissingSecret,
    Unreachable,
}

impl State {
    /// What the operator does next about a server in this state.
    pub fn remedy(self, agent: &AgentName, server: &ServerName) -> String {
        let option =
            if *agent == AgentName::default() { String::new() } else { format!(" -a {agent}") };
        match self {
            // The problem of a missing secret already says how to set it.
            Self::Connected | Self::MissingSecret => String::new(),
            Self::Checking => format!("Run `switchboard mcp status {server}{option}` in a moment."),
            Self::NeedsSignIn | Self::NeedsReconnect => {
                format!("Run `switchboard mcp connect {server}{option}`.")
            }
            Self::Unreachable => "Check its address or command, and that it is up.".into(),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Checking => "checking",
            Self::Connected => "connected",
            Self::NeedsSignIn => "needs sign-in",
            Self::NeedsReconnect => "needs reconnect",
            Self::MissingSecret => "missing secret",
            Self::Unreachable => "unreachable",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub ok: bool,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub reachable: Option<Checked>,
    pub authorized: Option<Checked>,
    /// Why the state is not `connected`.
    pub problem: Option<String>,
    /// How the holder signed in.
    pub way: Option<directory::Auth>,
    pub resource: Option<String>,
    pub scopes: Vec<String>,
    pub expires: Option<Time>,
    /// The latest time for the check that renews the grant.
    pub renew_by: Option<Time>,
    /// The owner who shared the credential.
    pub shared_by: Option<PersonId>,
    pub down_since: Option<Time>,
    /// When the token endpoint last failed, so that callers who waited for that try do not repeat it.
    pub renewal_failed: Option<Time>,
    /// When the tools were last listed. Until the first time, none is pinned.
    pub listed: Option<Time>,
    /// Whether it offers resources or prompts.
    pub browsable: bool,
}

json_column!(State, Facts);

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Connection {
    pub server: ServerId,
    pub holder: Holder,
    pub state: State,
    pub facts: Facts,
    pub tools: Tools,
    pub used_at: Time,
    /// When the health check looks at it next.
    pub due_at: Time,
}

impl Connection {
    pub(crate) fn new(server: ServerId, holder: Holder) -> Self {
        let (facts, tools) = (Facts::default(), Tools::default());
        Self { server, holder, state: State::Checking, facts, tools, used_at: now(), due_at: now() }
    }

    /// Whether more has changed than the times of its checks.
    fn differs_from(&self, earlier: &Self) -> bool {
        let timeless = |facts: &Facts| {
            let untimed = |checked: Checked| Checked { at: Time::default(), ..checked };
            Facts {
                reachable: facts.reachable.map(untimed),
                authorized: facts.authorized.map(untimed),
                listed: facts.listed.map(|_| Time::default()),
                ..facts.clone()
            }
        };
        self.state != earlier.state
            || self.tools != earlier.tools
            || timeless(&self.facts) != timeless(&earlier.facts)
    }
}

pub(crate) async fn find(
    db: &mut Db,
    server: ServerId,
    holder: Holder,
) -> Result<Option<Connection>> {
    sql!("SELECT * FROM connections WHERE server = $1 AND holder = $2", server, holder)
        .one(db)
        .await
}

/// The person's own connections to the agent's servers, and the agent's.
pub(crate) async fn open_to(
    db: &mut Db,
    agent: &AgentName,
    person: PersonId,
) -> Result<Vec<Connection>> {
    let select = "SELECT connections.* FROM connections JOIN servers ON servers.id = server
                  WHERE holder IN ($1, $2) AND agent = $3";
    sql!(select, Holder::from(person), Holder::AGENT, agent).all(db).await
}

/// The facts of the connections that the person may use, whose times no cache follows.
pub(crate) async fn facts_for(
    db: &mut Db,
    person: PersonId,
) -> Result<Vec<(ServerId, Holder, Facts)>> {
    let select = "SELECT server, holder, facts FROM connections WHERE holder IN ($1, $2)";
    sql!(select, Holder::from(person), Holder::AGENT).all(db).await
}

/// How many connections are checked from time to time.
pub(crate) async fn scheduled(db: &mut Db) -> Result<usize> {
    sql!("SELECT COUNT(*) FROM connections WHERE due_at < $1", Time::NEVER).count(db).await
}

/// The servers with a connection that is checked from time to time, but not by `soon`.
pub(crate) async fn unwatched(db: &mut Db, soon: Time) -> Result<Vec<ServerId>> {
    let select = "SELECT DISTINCT server FROM connections WHERE due_at > $1 AND due_at < $2";
    sql!(select, soon, Time::NEVER).values(db).await
}

/// The connection that finds out for all whether the server is up: the first that is unreachable,
/// else the first that is connected.
pub(crate) async fn scout(db: &mut Db, server: ServerId) -> Result<Option<(Holder, State)>> {
    let first = "SELECT holder, state FROM connections WHERE server = $1 AND state = $2 ORDER BY holder LIMIT 1";
    match sql!(first, server, State::Unreachable).one(db).await? {
        None => sql!(first, server, State::Connected).one(db).await,
        down => Ok(down),
    }
}

pub(crate) async fn is_down_for_others(db: &mut Db, own: &Connection) -> Result<bool> {
    let other =
        "SELECT holder FROM connections WHERE server = $1 AND state = $2 AND holder <> $3 LIMIT 1";
    Ok(sql!(other, own.server, State::Unreachable, own.holder).value::<Holder>(db).await?.is_some())
}

pub(crate) async fn holders(db: &mut Db, server: ServerId) -> Result<Vec<(Holder, State)>> {
    sql!("SELECT holder, state FROM connections WHERE server = $1 ORDER BY holder", server)
        .all(db)
        .await
}

/// For each of the agent's servers, how many people other than `person` have a connection that fails.
pub(crate) async fn failing_for_others(
    db: &mut Db,
    agent: &AgentName,
    person: PersonId,
) -> Result<Vec<(ServerName, i64)>> {
    let select = sql!(
        "SELECT name, COUNT(*) FROM connections JOIN servers ON id = server
         WHERE agent = $1 AND holder NOT IN ($2, $3) AND state IN ($4, $5) GROUP BY name",
        agent,
        Holder::from(person),
        Holder::AGENT,
        State::NeedsReconnect,
        State::Unreachable
    );
    select.all(db).await
}

pub(crate) async fn held_by(db: &mut Db, holder: Holder) -> Result<Vec<ServerId>> {
    sql!("SELECT server FROM connections WHERE holder = $1", holder).values(db).await
}

pub(crate) async fn due(db: &mut Db, most: i64) -> Result<Vec<(ServerId, Holder)>> {
    sql!(
        "SELECT server, holder FROM connections WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
        now(),
        most
    )
    .all(db)
    .await
}

pub(crate) async fn save(tx: &mut Tx, connection: &Connection) -> Result<()> {
    tx.changed();
    if connection.due_at.is_past() {
        tx.signal(Signal::Due);
    }
    let Connection { server, holder, state, facts, tools, used_at, due_at } = connection;
    let upsert = "INSERT INTO connections (server, holder, state, facts, tools, used_at, due_at)
                  VALUES ($1, $2, $3, $4, $5, $6, $7)
                  ON CONFLICT (server, holder) DO UPDATE SET state = $3, facts = $4, tools = $5, used_at = $6, due_at = $7";
    sql!(upsert, server, holder, state, facts, tools, used_at, due_at).apply(tx).await
}

/// Empties the caches only if more than times has changed since it was read as `earlier`.
pub(crate) async fn save_since(
    tx: &mut Tx,
    connection: &Connection,
    earlier: &Connection,
) -> Result<()> {
    if connection.differs_from(earlier) {
        save(tx, connection).await
    } else {
        save_times(tx, connection).await
    }
}

/// Saves a connection in which only times have changed, and leaves the caches as they are.
pub(crate) async fn save_times(tx: &mut Tx, connection: &Connection) -> Result<()> {
    let Connection { server, holder, facts, due_at, .. } = connection;
    if due_at.is_past() {
        tx.signal(Signal::Due);
    }
    let update = "UPDATE connections SET facts = $3, due_at = $4 WHERE server = $1 AND holder = $2";
    sql!(update, server, holder, facts, due_at).apply(tx).await
}

/// Has those who waited out an outage checked again.
pub(crate) async fn retry_unreachable(tx: &mut Tx, server: ServerId) -> Result<()> {
    let update = "UPDATE connections SET due_at = $3 WHERE server = $1 AND state = $2 AND due_at > $3 AND due_at < $4";
    sql!(update, server, State::Unreachable, now(), Time::NEVER).apply(tx).await
}

/// Notes a call, and brings a check that had backed off forward to `check_by`.
pub(crate) async fn used(
    tx: &mut Tx,
    server: ServerId,
    holder: Holder,
    check_by: Time,
) -> Result<()> {
    let update = "UPDATE connections SET used_at = $3,
                  due_at = CASE WHEN due_at > $4 AND due_at < $5 THEN $4 ELSE due_at END WHERE server = $1 AND holder = $2";
    sql!(update, server, holder, now(), check_by, Time::NEVER).apply(tx).await
}

/// Has the agent's connections that may depend on a named secret checked again.
pub(crate) async fn recheck(tx: &mut Tx, server: ServerId) -> Result<()> {
    tx.changed();
    tx.signal(Signal::Due);
    let update = "UPDATE connections SET state = $2, due_at = $3 WHERE server = $1";
    sql!(update, server, State::Checking, now()).apply(tx).await
}

/// As [`recheck`], for those that another timeout may help.
pub(crate) async fn recheck_unreachable(tx: &mut Tx, server: ServerId) -> Result<()> {
    tx.changed();
    tx.signal(Signal::Due);
    let update = "UPDATE connections SET state = $2, due_at = $3 WHERE server = $1 AND state = $4";
    sql!(update, server, State::Checking, now(), State::Unreachable).apply(tx).await
}

pub(crate) async fn remove(tx: &mut Tx, server: ServerId, holder: Holder) -> Result<bool> {
    tx.changed();
    sql!("DELETE FROM connections WHERE server = $1 AND holder = $2", server, holder).run(tx).await
}
