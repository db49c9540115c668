//! The dashboard's chat.

use askama::Template;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use directory::Entry;
use gateway::operations::{Conversation, Draft, FileId, Shown, ThreadView};
use gateway::{ConversationId, Gateway};

use super::Frame;
use super::message::{self, Message};
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

const SUGGESTIONS: usize = 4;

#[derive(Template)]
#[template(path = "dashboard/start.html")]
struct Start<'d> {
    frame: Frame,
    threads: Vec<Conversation>,
    suggestions: Vec<&'d Entry>,
    has_model: bool,
}

#[derive(Template)]
#[template(path = "dashboard/thread.html")]
struct Chat {
    frame: Frame,
    threads: Vec<Conversation>,
    thread: ThreadView,
}

#[derive(Template)]
#[template(path = "dashboard/draft.html")]
pub struct Drafting<'d> {
    pub draft: &'d Draft,
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/chat", get(start).post(begin))
        .route("/chat/{id}", get(thread).post(say))
        .layer(DefaultBodyLimit::max(message::LARGEST))
        .route("/files/{id}", get(file))
}

async fn start(visit: Visit) -> Reply {
    let Visit { gateway, actor, .. } = &visit;
    let directory = gateway.directory();
    page(&Start {
        frame: Frame::at("/chat", &visit).await?,
        threads: gateway.threads(actor).await?,
        has_model: gateway.setup(actor).await?.model.is_some(),
        suggestions: directory.complete("").into_iter().take(SUGGESTIONS).collect(),
    })
}

async fn begin(visit: Visit, mut message: Message) -> Reply {
    Gateway::check_uploads(&message.files)?;
    let agent = message.agent.take().unwrap_or_else(|| visit.actor.person.first_agent());
    let id = visit.gateway.new_thread(&visit.actor, &agent).await?;
    say(visit, Path(id), message).await
}

async fn thread(visit: Visit, Path(id): Path<ConversationId>) -> Reply {
    let Visit { gateway, actor, .. } = &visit;
    page(&Chat {
        thread: gateway.thread(actor, id).await?,
        threads: gateway.threads(actor).await?,
        frame: Frame::at("/chat", &visit).await?,
    })
}

async fn say(visit: Visit, Path(id): Path<ConversationId>, message: Message) -> Reply {
    visit.gateway.say(&visit.actor, id, message.text, message.files).await?;
    Ok(see(&format!("/chat/{id}")))
}

/// Anything but a plain picture is a download, so that no file runs as a page of ours.
async fn file(visit: Visit, Path(id): Path<FileId>) -> Reply {
    let file = visit.gateway.file(&visit.actor, id).await?;
    let (kind, disposition) = if is_picture(&file.media_type) {
        (file.media_type.as_str(), "inline")
    } else {
        ("application/octet-stream", "attachment")
    };
    let Ok(name) = askama::filters::urlencode_strict(&file.name);
    let disposition = format!("{disposition}; filename*=UTF-8''{name}");
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &disposition)], file.bytes).into_response())
}

fn is_picture(media_type: &str) -> bool {
    matches!(media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
}

fn title(conversation: &Conversation) -> &str {
    if conversation.title.is_empty() { "New conversation" } else { &conversation.title }
}
