//! Tokens for `/mcp`, dashboard sessions and remembered browsers.

use askama::Template;
use axum::extract::Path;
use axum::routing::{get, post};
use axum::{Form, Router};
use gateway::Gateway;
use gateway::people::{Access, AgentName, PAGE, Purpose, Token, TokenId};
use serde::Deserialize;

use crate::dashboard::Frame;
use crate::dashboard::outcome::Outcome;
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

const HERE: &str = "/settings/tokens";

#[derive(Template)]
#[template(path = "settings/tokens.html")]
struct Tab {
    frame: Frame,
    /// Each with its person's name.
    tokens: Vec<(Token, String)>,
}

#[derive(Deserialize)]
struct Paging {
    before: Option<TokenId>,
}

#[derive(Deserialize)]
struct Wanted {
    label: String,
    agent: AgentName,
    access: Access,
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route(HERE, get(show).post(create))
        .route("/settings/tokens/{id}/revoke", post(revoke))
}

async fn show(visit: Visit, Form(paging): Form<Paging>) -> Reply {
    let Visit { gateway, actor, .. } = &visit;
    let mut tokens = Vec::new();
    for token in gateway.tokens(actor, paging.before).await? {
        let name = gateway.name_of(token.person).await?;
        tokens.push((token, name));
    }
    page(&Tab { frame: Frame::at(HERE, &visit).await?, tokens })
}

async fn create(Visit { gateway, actor, .. }: Visit, Form(wanted): Form<Wanted>) -> Reply {
    let token = gateway.create_token(&actor, &wanted.agent, &wanted.label, wanted.access).await?;
    Outcome::Token(token, gateway.mcp_url().await?).show(HERE)
}

async fn revoke(visit: Visit, Path(id): Path<TokenId>) -> Reply {
    visit.gateway.revoke_token(&visit.actor, id).await?;
    Ok(see(HERE))
}
