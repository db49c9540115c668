//! The service's two HTTP transports, as strict about headers and sessions as the specification.

use std::io;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use futures::channel::mpsc::unbounded;
use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::guard::METADATA;
use super::rpc::{self, Exchange, STATELESS};
use super::state::{Health, Shared};
use super::{Era, Request, Transport};

const SESSION_ID: &str = "mcp-session-id";

pub(super) fn router(shared: Arc<Shared>) -> Router {
    Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(shared)
}

async fn serve(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let request = Request { method: method.to_string(), path: uri.to_string(), headers, body };
    shared.state.change(|state| state.requests.push(request.clone()));
    let awake =
        shared.state.when(|state| Some(state.health.clone()).filter(|h| *h != Health::Silent));
    match (awake.await, uri.path()) {
        (Health::Down, _) => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        (Health::Moved(to), "/mcp") => return Redirect::temporary(&to).into_response(),
        (_, path) if matches!(path.strip_prefix(METADATA), Some("" | "/mcp")) => {
            return shared.metadata();
        }
        (_, "/mcp" | "/mcp/" | "/inbox/") => {}
        _ => return StatusCode::NOT_FOUND.into_response(),
    }
    let account = match shared.admit(&request) {
        Ok(account) => account,
        Err(refusal) => return *refusal,
    };
    match (shared.options.transport, method, uri.query().and_then(|q| q.strip_prefix("s="))) {
        (Transport::Sse(_), Method::POST, Some(id)) => legacy_post(shared, request, account, id),
        (Transport::Sse(200), ..) | (Transport::Sse(_), Method::GET, _) => legacy_stream(&shared),
        (Transport::Sse(status), ..) => StatusCode::from_u16(status).unwrap().into_response(),
        (_, method, _) => match (objection(&shared, &request), method) {
            (Some(objection), _) => objection,
            (None, Method::POST) => post(shared, request, account).await,
            (None, Method::DELETE) => {
                let id = request.header(SESSION_ID).unwrap_or_default();
                shared.state.change(|state| state.sessions.remove(id));
                StatusCode::OK.into_response()
            }
            (None, _) => {
                let (outlet, notices) = unbounded();
                shared.state.change(|state| state.listeners.push((Value::Null, outlet)));
                Sse::new(events(notices)).into_response()
            }
        },
    }
}

/// What is wrong with a streamable HTTP request's version, session or headers.
fn objection(shared: &Shared, request: &Request) -> Option<Response> {
    let refuse = |status, code, message| {
        let mut reply = rpc::error(&request.body, code, message);
        if code == -32022 {
            reply["error"]["data"] = json!({"supported": [STATELESS]});
        }
        Some((StatusCode::from_u16(status).unwrap(), Json(reply)).into_response())
    };
    let (version, params) = (request.header("mcp-protocol-version"), &request.body["params"]);
    let accept = request.header("accept").unwrap_or_default();
    let both = accept.contains("application/json") && accept.contains("text/event-stream");
    match (shared.options.era, request.header(SESSION_ID)) {
        _ if request.method == "POST" && !both => refuse(406, -32000, "Accept both kinds of reply"),
        (Era::Stateless | Era::Both, _) if version == Some(STATELESS) => {
            let name = params["name"].as_str().or(params["uri"].as_str());
            let agree = params["_meta"]["io.modelcontextprotocol/protocolVersion"] == STATELESS
                && request.header("mcp-method") == Some(request.rpc())
                && request.header("mcp-name") == name;
            if agree { None } else { refuse(400, -32020, "The headers differ from the body") }
        }
        (Era::Stateless, _) => refuse(400, -32022, "Unsupported protocol version"),
        (Era::Only(only), _)
            if request.rpc() == "initialize" && params["protocolVersion"] != only =>
        {
            Some((StatusCode::BAD_REQUEST, "unsupported protocol version").into_response())
        }
        _ if request.rpc() == "initialize" => None,
        (_, None) => refuse(400, -32000, "Bad Request: No valid session ID provided"),
        (_, Some(id)) if shared.state.read(|state| state.sessions.contains_key(id)) => None,
        (_, Some(_)) => {
            let status = shared.state.read(|state| state.expired_status);
            refuse(status.unwrap_or(404), -32001, "Session not found")
        }
    }
}

async fn post(shared: Arc<Shared>, request: Request, account: String) -> Response {
    let mut headers = HeaderMap::new();
    if request.rpc() == "initialize" {
        let id = session_id();
        headers.insert(SESSION_ID, id.parse().unwrap());
        shared.state.change(|state| state.sessions.insert(id, None));
    }
    let plain = shared.options.transport == Transport::Json;
    let (outlet, said) = unbounded();
    // The work runs inside the response, so it stops when the client hangs up.
    let work = stream::once(Exchange { shared, request, account, outlet }.run());
    let work = work.filter_map(|()| async { None });
    let mut messages = Box::pin(stream::select(said, work));
    match messages.next().await {
        None => StatusCode::ACCEPTED.into_response(),
        Some(reply) if plain && reply.is_object() && reply.get("method").is_none() => {
            (headers, Json(reply)).into_response()
        }
        Some(first) => {
            (headers, Sse::new(events(stream::iter([first]).chain(messages)))).into_response()
        }
    }
}

fn legacy_stream(shared: &Shared) -> Response {
    let (id, (outlet, messages)) = (session_id(), unbounded());
    let address = shared.state.change(|state| {
        state.listeners.push((Value::Null, outlet.clone()));
        state.sessions.insert(id.clone(), Some(outlet));
        state.messages_at.clone().unwrap_or_else(|| format!("/inbox/?s={id}"))
    });
    let endpoint = Event::default().event("endpoint").data(address);
    Sse::new(stream::iter([Ok(endpoint)]).chain(events(messages))).into_response()
}

fn legacy_post(shared: Arc<Shared>, request: Request, account: String, id: &str) -> Response {
    let Some(Some(outlet)) = shared.state.read(|state| state.sessions.get(id).cloned()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    tokio::spawn(Exchange { shared, request, account, outlet }.run());
    StatusCode::ACCEPTED.into_response()
}

/// A null message breaks the connection.
fn events(messages: impl Stream<Item = Value>) -> impl Stream<Item = io::Result<Event>> {
    messages.map(|message| match message {
        Value::Null => Err(io::ErrorKind::ConnectionReset.into()),
        message => Ok(Event::default().event("message").data(message.to_string())),
    })
}

fn session_id() -> String {
    hex::encode(rand::random::<[u8; 8]>())
}
