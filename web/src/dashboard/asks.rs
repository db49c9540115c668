//! The inbox, an ask's own page, and the buttons of cards.

use askama::Template;
use axum::extract::Path;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Form, Router};
use gateway::channel::{Action, Card, Receipt};
use gateway::operations::{AskView, Entrance, Page, Progress};
use gateway::{AskId, Gateway};
use serde::Deserialize;
use vault::Secret;

use super::Frame;
use super::outcome::Outcome;
use crate::links;
use crate::reply::{Problem, Reply, page, see};
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "dashboard/inbox.html")]
struct Inbox {
    frame: Frame,
    asks: Vec<AskView>,
}

#[derive(Template)]
#[template(path = "dashboard/ask.html")]
struct CardPage {
    card: Card,
}

#[derive(Deserialize)]
struct Tap {
    data: String,
}

#[derive(Deserialize)]
struct Typed {
    text: Secret,
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/inbox", get(inbox).post(take_reply))
        .route("/asks/{id}", get(open).post(submit))
        .route("/taps", post(tap))
}

async fn inbox(visit: Visit) -> Reply {
    let asks = visit.gateway.inbox(&visit.actor).await?;
    page(&Inbox { frame: Frame::at("/inbox", &visit).await?, asks })
}

async fn take_reply(visit: Visit, Form(Typed { text }): Form<Typed>) -> Reply {
    let answer = visit.gateway.take_reply(&visit.actor, &text).await?;
    let why = "Nothing is waiting for that. Enter the six digits, or the whole address.";
    Outcome::Notice(answer.ok_or_else(|| Problem::invalid(why))?).show("/inbox")
}

/// The link page where the ask has one, and otherwise its card.
async fn open(
    Visit { gateway, actor, .. }: Visit,
    Path(id): Path<AskId>,
    headers: HeaderMap,
) -> Reply {
    let AskView { card, progress, .. } = gateway.ask(&actor, id).await?;
    if let Progress::Moved(next) = progress {
        return Ok(see(&format!("/asks/{next}")));
    }
    let here = Action::Open(Secret::new(format!("/asks/{id}")));
    let leads_here = card.buttons.iter().any(|button| button.action == here);
    match gateway.page(&Entrance::Ask(actor, id)).await? {
        Page::Offer(_) | Page::Refused { .. } if !leads_here => page(&CardPage { card }),
        shown => links::show(&gateway, &headers, &shown).await,
    }
}

async fn submit(
    visit: Visit,
    Path(id): Path<AskId>,
    headers: HeaderMap,
    values: links::Values,
) -> Reply {
    links::submit(&visit.gateway, &Entrance::Ask(visit.actor, id), &headers, values).await
}

async fn tap(visit: Visit, Form(Tap { data }): Form<Tap>) -> Reply {
    match visit.gateway.tap(&visit.actor, &data).await? {
        Receipt::Notice(text) => Outcome::Notice(text).show("/inbox"),
        Receipt::Card(card) => Outcome::Card(card).show("/inbox"),
        _ => Ok(visit.back("/inbox")),
    }
}
