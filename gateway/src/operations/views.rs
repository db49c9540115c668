//! What people are shown of servers and asks.

use std::collections::HashMap;
use std::sync::Arc;

use directory::Auth;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::asks::{self, Ask, Ending, Stage};
use crate::calls::{Line, Offered, Toolbox};
use crate::channel::{Card, Platform};
use crate::credentials::Failure;
use crate::people::{Actor, AgentName, PersonId, ServerName};
use crate::screening::{Class, Effect};
use crate::servers::{self, Facts, Policy, Source, Spec, State, Switch, connections};
use crate::store::AskId;
use crate::{Error, Gateway, Result, prose};

const LONGEST_SUMMARY: usize = 200;

/// A server as it stands for one person, with as much of each tool as `T` holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerView<T = ToolView> {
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
    pub tools: Vec<T>,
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

/// Whether tools come with their schemas, which are most of their size.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schemas {
    #[default]
    With,
    Without,
}

/// A tool in a list of switches.
#[derive(Clone, Debug)]
pub struct ToolSummary {
    pub name: String,
    /// The start of its description.
    pub summary: String,
    pub effect: Effect,
    pub switch: Switch,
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
    /// The person is to enter the device code on its card.
    WantsCode,
    Done(String),
    /// Declined, expired or void.
    Failed(String),
    /// It led to this ask.
    Moved(AskId),
}

impl ToolView {
    fn of(offered: Offered<'_>) -> Self {
        let schema = offered.tool.visible_schema(&offered.line.server.policy);
        Self { schema: Value::clone(&schema), ..Self::without_schema(offered) }
    }

    fn without_schema(offered: Offered<'_>) -> Self {
        Self {
            name: offered.tool.name().to_owned(),
            full_name: offered.name.to_owned(),
            description: offered.tool.definition.description.clone(),
            schema: Value::Null,
            class: offered.tool.class.clone(),
            switch: offered.switch(),
            offered: offered.is_usable(),
        }
    }
}

fn view<T>(line: &Line, person: PersonId, mut facts: Facts, tools: Vec<T>) -> ServerView<T> {
    let server = &*line.server;
    let holding = match &line.connection {
        Some(connection) if connection.holder == person.into() => Holding::Own,
        Some(connection) if connection.state != State::NeedsSignIn => Holding::Shared,
        _ => Holding::Nobody,
    };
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
        tools,
    }
}

impl Gateway {
    pub(crate) async fn servers(
        &self,
        actor: &Actor,
        agent: &AgentName,
        schemas: Schemas,
    ) -> Result<Vec<ServerView>> {
        let show = match schemas {
            Schemas::With => ToolView::of,
            Schemas::Without => ToolView::without_schema,
        };
        self.views(actor, &self.own_toolbox(actor, agent).await?.lines, show).await
    }

    /// The agent's servers, with only the switch of each tool.
    pub async fn overview(
        &self,
        actor: &Actor,
        agent: &AgentName,
    ) -> Result<Vec<ServerView<Switch>>> {
        self.views(actor, &self.own_toolbox(actor, agent).await?.lines, |it| it.switch()).await
    }

    /// For an owner, how many other people's connections to each server fail.
    pub async fn failing_for_others(
        &self,
        actor: &Actor,
        agent: &AgentName,
    ) -> Result<HashMap<ServerName, i64>> {
        if !actor.person.is_owner() {
            return Ok(HashMap::new());
        }
        let db = &mut *self.store.read().await?;
        Ok(connections::failing_for_others(db, agent, actor.person.id).await?.into_iter().collect())
    }

    async fn own_toolbox(&self, actor: &Actor, agent: &AgentName) -> Result<Arc<Toolbox>> {
        actor.must_have(agent)?;
        self.agent(agent).await?;
        self.toolbox(agent, actor.person.id).await
    }

    async fn line<'t>(
        &self,
        toolbox: &'t Toolbox,
        agent: &AgentName,
        name: &ServerName,
    ) -> Result<&'t Line> {
        if let Some(line) = toolbox.line(name.as_str()) {
            return Ok(line);
        }
        // This says which servers there are. If it finds one, that was added a moment ago.
        servers::named(&mut *self.store.read().await?, agent, name).await?;
        Err(Error::Interrupted)
    }

    async fn views<T>(
        &self,
        actor: &Actor,
        lines: &[Line],
        show: fn(Offered<'_>) -> T,
    ) -> Result<Vec<ServerView<T>>> {
        let person = actor.person.id;
        let stored = connections::facts_for(&mut *self.store.read().await?, person).await?;
        let mut stored: HashMap<_, _> =
            stored.into_iter().map(|(server, holder, facts)| ((server, holder), facts)).collect();
        let views = lines.iter().map(|line| {
            let facts = stored.remove(&(line.server.id, line.holder(person)));
            let mut view =
                view(line, person, facts.unwrap_or_default(), line.tools().map(show).collect());
            // What is known of the address may be newer than this holder's last check.
            let probe = self.memo.reachability.of(line.server.id).filter(|probe| {
                view.state == State::Connected
                    && view.facts.reachable.is_some_and(|own| own.at < probe.at)
            });
            if let Some(probe) = probe {
                view.facts.reachable = Some(probe.checked());
                if let Some(why) = probe.fault {
                    let problem = format!("{} {}", view.spec.title, Failure::Down(why).describe());
                    (view.state, view.facts.problem) = (State::Unreachable, Some(problem));
                }
            }
            view
        });
        Ok(views.collect())
    }

    /// The agent's servers, after a short wait for those that were only just declared.
    pub async fn listed_servers(
        &self,
        actor: &Actor,
        agent: &AgentName,
        schemas: Schemas,
    ) -> Result<Vec<ServerView>> {
        actor.must_have(agent)?;
        self.first_listings(agent, actor).await?;
        self.servers(actor, agent, schemas).await
    }

    pub async fn server(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &ServerName,
    ) -> Result<ServerView> {
        self.view_one(actor, agent, name, ToolView::of).await
    }

    /// As [`Self::server`], without the tools' schemas.
    pub async fn server_in_brief(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &ServerName,
    ) -> Result<ServerView<ToolSummary>> {
        let summarise = |offered: Offered<'_>| ToolSummary {
            name: offered.tool.name().to_owned(),
            summary: prose::shorten(&offered.tool.definition.description, LONGEST_SUMMARY)
                .into_owned(),
            effect: offered.tool.class.effect,
            switch: offered.switch(),
        };
        self.view_one(actor, agent, name, summarise).await
    }

    /// The tool that the server itself names `tool`.
    pub async fn tool(
        &self,
        actor: &Actor,
        agent: &AgentName,
        server: &ServerName,
        tool: &str,
    ) -> Result<Option<ToolView>> {
        let toolbox = self.own_toolbox(actor, agent).await?;
        let line = self.line(&toolbox, agent, server).await?;
        Ok(line.tools().find(|offered| offered.tool.name() == tool).map(ToolView::of))
    }

    async fn view_one<T>(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &ServerName,
        show: fn(Offered<'_>) -> T,
    ) -> Result<ServerView<T>> {
        let toolbox = self.own_toolbox(actor, agent).await?;
        let line = std::slice::from_ref(self.line(&toolbox, agent, name).await?);
        self.views(actor, line, show).await?.pop().ok_or(Error::Interrupted)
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

    /// How many asks the inbox holds.
    pub async fn waiting(&self, actor: &Actor) -> Result<usize> {
        asks::count_open(&mut *self.store.read().await?, actor.person.id).await
    }

    pub async fn ask(&self, actor: &Actor, id: AskId) -> Result<AskView> {
        self.view_ask(self.own_ask(actor, id).await?).await
    }

    pub(crate) async fn own_ask(&self, actor: &Actor, id: AskId) -> Result<Ask> {
        let ask = self.stored_ask(id).await?;
        if ask.person != actor.person.id {
            return Err(Error::Forbidden("That card is for someone else.".into()));
        }
        actor.must_have(&ask.agent).map(|()| ask)
    }

    async fn view_ask(&self, ask: Ask) -> Result<AskView> {
        let progress = match &ask.stage {
            Stage::Waiting => Progress::Waiting(ask.problem.clone()),
            Stage::Device { .. } => Progress::WantsCode,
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
