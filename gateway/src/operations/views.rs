//! What people are shown of servers and asks.

use directory::Auth;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::asks::{self, Ask, Ending, Stage};
use crate::calls::Line;
use crate::channel::{Card, Platform};
use crate::people::{Actor, AgentName, PersonId, ServerName};
use crate::screening::Class;
use crate::servers::{self, Facts, Policy, Source, Spec, State, Switch};
use crate::store::AskId;
use crate::{Error, Gateway, Result};

/// A server as it stands for one person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerView {
    pub agent: AgentName,
    pub name: ServerName,
    pub source: Source,
    pub spec: Spec,
    pub policy: Policy,
    pub auth: Option<Auth>,
    /// Of an app of its own.
    pub client_id: Option<String>,
    pub state: State,
    pub holding: Holding,
    pub facts: Facts,
    pub tools: Vec<ToolView>,
}

/// Whose connection a person would use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holding {
    Nobody,
    Own,
    Shared,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolView {
    /// As the server names it.
    pub name: String,
    /// As the model knows it.
    pub full_name: String,
    pub description: String,
    pub schema: Value,
    pub class: Class,
    pub switch: Switch,
    /// Whether the model gets it: it is on, and its server is not refused.
    pub offered: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct AskView {
    pub id: AskId,
    pub agent: AgentName,
    pub server: Option<ServerName>,
    pub card: Card,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// It is the person's move, with what went wrong last time.
    Waiting(Option<String>),
    Working,
    WantsPin,
    Done(String),
    /// Declined, expired or void.
    Failed(String),
    /// It led to this ask.
    Moved(AskId),
}

fn view(line: &Line, person: PersonId) -> ServerView {
    let server = &*line.server;
    let holding = match &line.connection {
        Some(connection) if connection.holder == person.into() => Holding::Own,
        Some(connection) if connection.state != State::NeedsSignIn => Holding::Shared,
        _ => Holding::Nobody,
    };
    let accepted = line.refusal().is_none();
    let tools = line.tools().map(|offered| {
        let crate::model::Tool { name: full_name, description, schema } = offered.for_model();
        let (class, switch) = (offered.tool.class.clone(), offered.switch());
        ToolView {
            name: offered.tool.name().to_owned(),
            full_name,
            description,
            schema,
            class,
            switch,
            offered: accepted && switch == Switch::On,
        }
    });
    let mut facts =
        line.connection.as_ref().map(|connection| connection.facts.clone()).unwrap_or_default();
    facts.problem = line.refusal().or(facts.problem);
    ServerView {
        agent: server.agent.clone(),
        name: server.name.clone(),
        source: server.source,
        spec: server.spec.clone(),
        policy: server.policy.clone(),
        auth: facts.way.or(server.auth()),
        client_id: server
            .spec
            .app
            .as_ref()
            .map(|app| app.client_id.clone())
            .or(server.learned.client_id.clone()),
        state: line.state(),
        holding,
        facts,
        tools: tools.collect(),
    }
}

impl Gateway {
    pub async fn servers(&self, actor: &Actor, agent: &AgentName) -> Result<Vec<ServerView>> {
        actor.must_have(agent)?;
        self.agent(agent).await?;
        Ok(self
            .toolbox(agent, actor.person.id)
            .await?
            .lines
            .iter()
            .map(|line| view(line, actor.person.id))
            .collect())
    }

    /// As [`Self::servers`], after a short wait for those that were only just declared.
    pub async fn listed_servers(
        &self,
        actor: &Actor,
        agent: &AgentName,
    ) -> Result<Vec<ServerView>> {
        actor.must_have(agent)?;
        self.first_listings(agent, actor).await?;
        self.servers(actor, agent).await
    }

    pub async fn server(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &ServerName,
    ) -> Result<ServerView> {
        actor.must_have(agent)?;
        servers::named(&mut *self.store.read().await?, agent, name).await?;
        let toolbox = self.toolbox(agent, actor.person.id).await?;
        toolbox
            .line(name.as_str())
            .map(|line| view(line, actor.person.id))
            .ok_or(Error::Interrupted)
    }

    /// Checks the connection that the actor would use, and waits for the result.
    pub async fn check_now(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &ServerName,
    ) -> Result<ServerView> {
        actor.must_have(agent)?;
        if let Some(line) = self.toolbox(agent, actor.person.id).await?.line(name.as_str()) {
            self.check_at_once(line.server.id, line.holder(actor.person.id)).await?;
        }
        self.server(actor, agent, name).await
    }

    /// Everything that waits for the actor, newest first.
    pub async fn inbox(&self, actor: &Actor) -> Result<Vec<AskView>> {
        let open = asks::open_for(&mut *self.store.read().await?, actor.person.id).await?;
        let mut views = Vec::new();
        for ask in open {
            views.push(self.view_ask(ask).await?);
        }
        Ok(views)
    }

    pub async fn ask(&self, actor: &Actor, id: AskId) -> Result<AskView> {
        self.view_ask(self.own_ask(actor, id).await?).await
    }

    pub(crate) async fn own_ask(&self, actor: &Actor, id: AskId) -> Result<Ask> {
        let ask = asks::get(&mut *self.store.read().await?, id).await?;
        if ask.person != actor.person.id {
            return Err(Error::Forbidden("That card is for someone else.".into()));
        }
        actor.must_have(&ask.agent).map(|()| ask)
    }

    async fn view_ask(&self, ask: Ask) -> Result<AskView> {
        let progress = match &ask.stage {
            Stage::Waiting | Stage::Device { .. } => Progress::Waiting(ask.problem.clone()),
            Stage::Working | Stage::Activating { .. } => Progress::Working,
            Stage::Pin { .. } => Progress::WantsPin,
            Stage::Ended(Ending::Moved { to, .. }) => Progress::Moved(*to),
            Stage::Ended(done @ (Ending::Done(_) | Ending::Called(_))) => {
                Progress::Done(done.summary().into())
            }
            Stage::Ended(other) => Progress::Failed(other.summary().into()),
        };
        let server =
            ask.server(&mut *self.store.read().await?).await.ok().map(|server| server.name);
        Ok(AskView {
            id: ask.id,
            server,
            agent: ask.agent.clone(),
            card: self.card(ask, Platform::Dashboard).await?,
            progress,
        })
    }
}
