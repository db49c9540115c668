//! The deployment's OAuth apps.

use askama::Template;
use axum::routing::{get, post};
use axum::{Form, Router};
use gateway::Gateway;
use gateway::config::DeploymentApp;
use gateway::operations::SetupView;
use serde::Deserialize;
use vault::Secret;

use crate::dashboard::Frame;
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

const HERE: &str = "/settings/apps";

#[derive(Template)]
#[template(path = "settings/apps.html")]
struct Apps {
    frame: Frame,
    setup: SetupView,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct App {
    issuer: String,
    client_id: String,
    client_secret: Secret,
}

pub fn routes() -> Router<Gateway> {
    Router::new().route(HERE, get(show).post(save)).route("/settings/apps/remove", post(remove))
}

async fn show(visit: Visit) -> Reply {
    let setup = visit.gateway.setup(&visit.actor).await?;
    page(&Apps { frame: Frame::at(HERE, &visit).await?, setup })
}

async fn save(visit: Visit, Form(form): Form<App>) -> Reply {
    let secret = form.client_secret.expose().trim();
    let client_secret = (!secret.is_empty()).then(|| Secret::new(secret));
    let app = DeploymentApp { client_id: form.client_id.trim().into(), client_secret };
    visit.gateway.set_app(&visit.actor, &form.issuer, Some(app)).await?;
    Ok(see(HERE))
}

async fn remove(visit: Visit, Form(form): Form<App>) -> Reply {
    visit.gateway.set_app(&visit.actor, &form.issuer, None).await?;
    Ok(see(HERE))
}
