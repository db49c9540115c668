//! Switching a server's tools, and trying one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query};
use axum::routing::{get, post};
use axum_extra::extract::Form;
use gateway::operations::{AskView, Calling, Progress, ToolSummary, ToolView};
use gateway::{AskId, Gateway};
use serde::Deserialize;

use super::connections::Named;
use super::outcome::Outcome;
use super::{Frame, arguments};
use crate::reply::{Problem, Reply, page, see};
use crate::visit::Visit;

const RESULT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Switches {
    on: BTreeSet<String>,
    /// A form leaves out a box that is not ticked, so those that are only here go off.
    shown: BTreeSet<String>,
    all: Option<bool>,
}

#[derive(Deserialize)]
struct Trial {
    tool: String,
    /// What the call waits for.
    ask: Option<AskId>,
}

#[derive(Template)]
#[template(path = "dashboard/try.html")]
struct TryIt {
    frame: Frame,
    named: Named,
    tool: ToolView,
    ask: Option<AskView>,
}

impl TryIt {
    fn has_result(&self) -> bool {
        self.ask.iter().any(|ask| matches!(ask.progress, Progress::Done(_) | Progress::Moved(_)))
    }
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/connections/{agent}/{server}/tools", post(switch))
        .route("/connections/{agent}/{server}/review", post(review))
        .route("/connections/{agent}/{server}/try", get(form).post(call))
}

async fn switch(visit: Visit, Path(named): Path<Named>, Form(form): Form<Switches>) -> Reply {
    let (Visit { gateway, actor, .. }, Named { agent, server }) = (&visit, &named);
    let tools = gateway.server_in_brief(actor, agent, server).await?.tools;
    let switches = tools.into_iter().filter_map(|ToolSummary { name, .. }| {
        let on = form.on.contains(&name);
        let on = form.all.or((on || form.shown.contains(&name)).then_some(on))?;
        Some((name, on))
    });
    gateway.switch_tools(actor, agent, server, switches.collect()).await?;
    Ok(see(&named.path()))
}

async fn review(Visit { gateway, actor, .. }: Visit, Path(named): Path<Named>) -> Reply {
    if gateway.review_tools(&actor, &named.agent, &named.server).await? == actor.person.id {
        return Ok(see("/inbox"));
    }
    Outcome::Notice("An owner has been asked to review them.".into()).show(&named.path())
}

async fn form(visit: Visit, Path(named): Path<Named>, Query(trial): Query<Trial>) -> Reply {
    let tool = trial.find(&visit, &named).await?;
    let ask = match trial.ask {
        Some(id) => Some(visit.gateway.ask(&visit.actor, id).await?),
        None => None,
    };
    page(&TryIt { frame: Frame::at("/connections", &visit).await?, named, tool, ask })
}

/// Makes the call, or with an ask collects the result of the call that waited for it.
async fn call(
    visit: Visit,
    Path(named): Path<Named>,
    Query(trial): Query<Trial>,
    axum::Form(typed): axum::Form<BTreeMap<String, String>>,
) -> Reply {
    let Visit { gateway, actor, .. } = &visit;
    let calling = if let Some(ask) = trial.ask {
        gateway.await_call(actor, ask, RESULT_PATIENCE).await?
    } else {
        let tool = trial.find(&visit, &named).await?;
        let arguments = arguments::read(&tool.schema, typed)?;
        gateway.call_tool(actor, &named.agent, &tool.full_name, arguments).await?
    };
    let here = try_path(&named, &trial.tool);
    match calling {
        Calling::Done(result) => Outcome::Called(result).show(&here),
        Calling::Waiting(ask) => Ok(see(&format!("{here}&ask={ask}"))),
    }
}

impl Trial {
    async fn find(&self, visit: &Visit, named: &Named) -> Reply<ToolView> {
        let found = visit.gateway.tool(&visit.actor, &named.agent, &named.server, &self.tool);
        found.await?.ok_or_else(Problem::not_found)
    }
}

fn try_path(named: &Named, tool: &str) -> String {
    let Ok(tool) = askama::filters::urlencode_strict(tool);
    format!("{}/try?tool={tool}", named.path())
}
