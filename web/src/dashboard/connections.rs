//! An agent's servers: their state, signing in and out, and their settings.

use askama::Template;
use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use axum_extra::extract::Form;
use directory::Auth;
use gateway::Gateway;
use gateway::operations::{Connecting, Holding, ServerView, ToolSummary, Wanted};
use gateway::people::{AgentName, ServerName};
use gateway::screening::Effect;
use gateway::servers::{LONGEST_TIMEOUT_SECONDS, Source, State, Switch, Target, Writes};
use serde::Deserialize;

use super::outcome::Outcome;
use super::{Chosen, Frame};
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

#[derive(Deserialize)]
pub struct Named {
    pub agent: AgentName,
    pub server: ServerName,
}

impl Named {
    pub fn path(&self) -> String {
        format!("/connections/{}/{}", self.agent, self.server)
    }
}

#[derive(Template)]
#[template(path = "dashboard/connections.html")]
struct Connections {
    frame: Frame,
    agent: AgentName,
    servers: Vec<ServerView<Switch>>,
}

#[derive(Template)]
#[template(path = "dashboard/server.html")]
struct ServerPage {
    frame: Frame,
    server: ServerView<ToolSummary>,
}

#[derive(Deserialize)]
struct Connect {
    agent: Option<AgentName>,
    service: String,
    name: Option<String>,
    #[serde(default)]
    again: bool,
}

/// Each form sends one setting, so saving it cannot undo another.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
struct Setting {
    url: Option<String>,
    auth: Option<Auth>,
    timeout_seconds: Option<u64>,
    writes: Option<Writes>,
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/connections", get(list).post(connect))
        .route("/connections/{agent}/{server}", get(show).post(change))
        .route("/connections/{agent}/{server}/check", post(check))
        .route("/connections/{agent}/{server}/share", post(share))
        .route("/connections/{agent}/{server}/disconnect", post(disconnect))
        .route("/connections/{agent}/{server}/remove", post(remove))
}

async fn list(visit: Visit, Form(chosen): Form<Chosen>) -> Reply {
    let agent = chosen.or_first(&visit);
    let servers = visit.gateway.overview(&visit.actor, &agent).await?;
    page(&Connections { frame: Frame::at("/connections", &visit).await?, agent, servers })
}

async fn show(visit: Visit, Path(named): Path<Named>) -> Reply {
    let server = visit.gateway.server_in_brief(&visit.actor, &named.agent, &named.server).await?;
    page(&ServerPage { frame: Frame::at("/connections", &visit).await?, server })
}

async fn connect(visit: Visit, Form(form): Form<Connect>) -> Reply {
    let agent = Chosen { agent: form.agent }.or_first(&visit);
    let name = form.name.filter(|name| !name.is_empty()).map(|name| name.parse()).transpose()?;
    let wanted = Wanted { service: form.service, route: None, name, again: form.again };
    match visit.gateway.connect(&visit.actor, &agent, wanted, None).await? {
        Connecting::Already { server, .. } => Ok(see(&Named { agent, server }.path())),
        Connecting::Asked(ask) => Ok(see(&format!("/asks/{ask}"))),
        Connecting::AskedOwner(owner) => {
            Outcome::Notice(format!("{owner} has been asked to allow it.")).show("/connections")
        }
    }
}

async fn change(visit: Visit, Path(named): Path<Named>, Form(setting): Form<Setting>) -> Reply {
    let (Visit { gateway, actor, .. }, Named { agent, server }) = (&visit, &named);
    if let Some(writes) = setting.writes {
        gateway.change_policy(actor, agent, server, |policy| policy.writes = writes).await?;
        return Ok(see(&named.path()));
    }
    if setting.timeout_seconds.is_some_and(|it| !(1..=LONGEST_TIMEOUT_SECONDS.into()).contains(&it))
    {
        let why = format!("A timeout is from 1 to {LONGEST_TIMEOUT_SECONDS} seconds.");
        return Err(crate::reply::Problem::invalid(why));
    }
    let changing = gateway.change_spec(actor, agent, server, |spec| {
        if let Some(url) = setting.url.filter(|url| *url != spec.target.destination()) {
            spec.target = Target::at(&url);
        }
        if let Some(way) = setting.auth {
            spec.auth.retain(|other| *other != way);
            spec.auth.insert(0, way);
        }
        spec.timeout_seconds = setting.timeout_seconds.or(spec.timeout_seconds);
    });
    changing.await?;
    Ok(see(&named.path()))
}

async fn check(visit: Visit, Path(named): Path<Named>) -> Reply {
    visit.gateway.check_now(&visit.actor, &named.agent, &named.server).await?;
    Ok(visit.back(&named.path()))
}

async fn share(visit: Visit, Path(named): Path<Named>) -> Reply {
    visit.gateway.share(&visit.actor, &named.agent, &named.server).await?;
    Ok(see(&named.path()))
}

async fn disconnect(visit: Visit, Path(named): Path<Named>) -> Reply {
    let said = visit.gateway.disconnect(&visit.actor, &named.agent, &named.server).await?;
    Outcome::Notice(said).show(&named.path())
}

async fn remove(visit: Visit, Path(Named { agent, server }): Path<Named>) -> Reply {
    let said = visit.gateway.remove_server(&visit.actor, &agent, &server).await?;
    Outcome::Notice(said).show(&format!("/connections?agent={agent}"))
}

pub fn tone<T>(server: &ServerView<T>) -> &'static str {
    match server.state {
        State::Connected => "good",
        State::Checking | State::NeedsSignIn => "quiet",
        State::MissingSecret => "waiting",
        State::NeedsReconnect | State::Unreachable => "bad",
    }
}

fn tools_on(server: &ServerView<Switch>) -> usize {
    server.tools.iter().filter(|switch| **switch == Switch::On).count()
}

impl ServerPage {
    fn tools_on(&self) -> usize {
        self.server.tools.iter().filter(|tool| tool.switch == Switch::On).count()
    }

    fn has_unseen_tools(&self) -> bool {
        self.server.tools.iter().any(|tool| tool.switch == Switch::Unseen)
    }

    fn may_remove(&self) -> bool {
        let person = &self.frame.person;
        self.server.source == Source::Person(person.id)
            || person.is_owner() && self.server.source != Source::File
    }
}

fn way_in<T>(server: &ServerView<T>) -> &'static str {
    if server.auth.is_none() && server.spec.has_configured_key() {
        return "A key from its configuration";
    }
    let way = server.auth.or((server.state == State::Connected).then_some(Auth::None));
    way.map_or("Not known yet", super::directory::way_name)
}
