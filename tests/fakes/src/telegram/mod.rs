//! Telegram's Bot API: routing, long polling and the shape of its errors.

mod html;
mod methods;
mod updates;

use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

pub use updates::{addressed, update};

use crate::Watched;
use crate::chat::request::{Outcome, Payload, Refusal, list};
use crate::chat::world::{Listener, World};

const BATCH: usize = 100;
const CONFLICT: &str = "Conflict: terminated by other getUpdates request; \
                        make sure that only one bot instance is running";

pub fn router(world: Watched<World>) -> Router {
    Router::new()
        .route("/{bot}/{method}", post(call))
        .route("/file/{bot}/{*path}", get(download))
        .layer(DefaultBodyLimit::disable())
        .with_state(world)
}

async fn call(
    State(world): State<Watched<World>>,
    Path((bot, method)): Path<(String, String)>,
    request: Request,
) -> (StatusCode, Json<Value>) {
    let (payload, method) = (Payload::read(request).await, method.to_lowercase());
    let outcome = match world.change(|world| world.admit(bot.trim_start_matches("bot"), &payload)) {
        Ok(()) if method == "getupdates" => poll(&world, &payload.json).await,
        Ok(()) => world.change(|world| methods::call(world, &method, payload)),
        Err(refusal) => Err(refusal),
    };
    world.change(|world| world.note(&method, &outcome));
    match outcome {
        Ok(result) => (StatusCode::OK, Json(json!({"ok": true, "result": result}))),
        Err(refusal) => refuse(&refusal),
    }
}

fn refuse(refusal: &Refusal) -> (StatusCode, Json<Value>) {
    let mut body = json!({"ok": false});
    let (status, description) = match refusal {
        Refusal::Unauthorized => (401, "Unauthorized".into()),
        Refusal::Down => (502, "Bad Gateway".into()),
        Refusal::Throttled(wait) => {
            let seconds = wait.as_millis().div_ceil(1000);
            body["parameters"] = json!({"retry_after": seconds});
            (429, format!("Too Many Requests: retry after {seconds}"))
        }
        Refusal::Invalid(why) => (400, format!("Bad Request: {why}")),
        Refusal::Denied(status, _, why) => (*status, (*why).into()),
    };
    body["error_code"] = status.into();
    body["description"] = description.into();
    (StatusCode::from_u16(status).unwrap(), Json(body))
}

/// An update is given again and again, until a poll's offset passes it.
async fn poll(world: &Watched<World>, json: &Value) -> Outcome {
    let allowed = list(&json["allowed_updates"]);
    let wanted = |update: &Value| {
        allowed.is_empty()
            || allowed.iter().any(|kind| update.get(kind.as_str().unwrap()).is_some())
    };
    let unconfirmed = |update: &Value| update["update_id"].as_i64() >= json["offset"].as_i64();
    world.change(|world| world.events.retain(|update| unconfirmed(update) && wanted(update)));

    let listener = Listener::take_over(world);
    let batch = world.when(|world| {
        if world.faults.revoked {
            return Some(Err(Refusal::Unauthorized));
        }
        if !listener.is_current(world) {
            return Some(Err(Refusal::Denied(409, 0, CONFLICT)));
        }
        let batch: Vec<_> = world.events.iter().filter(|it| wanted(it)).take(BATCH).collect();
        (!batch.is_empty()).then(|| Ok(json!(batch)))
    });
    let patience = Duration::from_secs(json["timeout"].as_u64().unwrap_or(0));
    tokio::time::timeout(patience, batch).await.unwrap_or(Ok(json!([])))
}

async fn download(
    State(world): State<Watched<World>>,
    Path((bot, path)): Path<(String, String)>,
) -> Result<Vec<u8>, StatusCode> {
    let id = path.trim_start_matches("files/").parse().unwrap_or_default();
    let file = world.read(|world| world.attached(id).filter(|_| bot.ends_with(&world.token)));
    file.ok_or(StatusCode::NOT_FOUND)
}
