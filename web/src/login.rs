//! Logging in by a one-time link, and out.

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use gateway::Gateway;
use vault::Secret;

use crate::cookies::SESSION;
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

/// A link preview fetches the link too, so only this page's form spends it.
#[derive(Template)]
#[template(path = "login.html")]
struct Login;

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/login/{token}", get(async || page(&Login)).post(log_in))
        .route("/logout", post(log_out))
}

async fn log_in(State(gateway): State<Gateway>, Path(token): Path<Secret>) -> Reply {
    let session = gateway.log_in(&token).await?;
    Ok((SESSION.set(&gateway.dashboard_url().await?, &session), see("/")).into_response())
}

async fn log_out(Visit { gateway, session, .. }: Visit) -> Reply {
    gateway.log_out(&session).await?;
    Ok((SESSION.clear(&gateway.dashboard_url().await?), see("/")).into_response())
}
