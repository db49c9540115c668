//! A server of canned replies, which records what it is asked.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::{Loopback, Watched};

/// Answers 404 to whatever it has no reply for.
#[derive(Clone)]
pub struct Scripted {
    server: Arc<Loopback>,
    script: Watched<Script>,
}

#[derive(Debug, Default)]
struct Script {
    replies: HashMap<String, VecDeque<Reply>>,
    requests: Vec<Request>,
}

impl Scripted {
    pub async fn start() -> Self {
        let script = Watched::default();
        let server = Loopback::start(|_| Router::new().fallback(answer).with_state(script.clone()));
        Self { server: Arc::new(server.await), script }
    }

    /// The address of `path`, or the bare origin for an empty one.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.origin())
    }

    /// From now on, answers a `route` such as `POST /token` with `reply`.
    pub fn on(&self, route: &str, reply: Reply) -> &Self {
        self.in_turn(route, [reply])
    }

    /// From now on, answers `route` with each of `replies` in turn. The last one repeats.
    pub fn in_turn(&self, route: &str, replies: impl IntoIterator<Item = Reply>) -> &Self {
        let replies = replies.into_iter().collect();
        self.script.change(|script| script.replies.insert(route.to_owned(), replies));
        self
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script.read(|script| script.requests.clone())
    }

    /// The route of each request so far.
    pub fn routes(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.route).collect()
    }

    /// The latest request to `route`, once there is one.
    pub async fn request_to(&self, route: &str) -> Request {
        let latest = |script: &Script| script.requests.iter().rfind(|r| r.route == route).cloned();
        self.script.until(route, latest).await
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The method and the path, such as `POST /token`.
    pub route: String,
    pub query: Option<String>,
    pub headers: HeaderMap,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn form(&self) -> BTreeMap<String, String> {
        serde_urlencoded::from_str(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Each has status 200 until `status` gives it another.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
    stalls: bool,
}

impl Reply {
    pub fn empty() -> Self {
        Self::default()
    }

    pub fn text(body: impl Into<String>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }

    pub fn html(body: impl Into<String>) -> Self {
        Self::text(body).header(header::CONTENT_TYPE.as_str(), "text/html")
    }

    pub fn json(body: &Value) -> Self {
        Self::text(body.to_string()).header(header::CONTENT_TYPE.as_str(), "application/json")
    }

    /// A 307, which asks the client to send the same request to `location`.
    pub fn redirect(location: &str) -> Self {
        Self::empty().status(307).header(header::LOCATION.as_str(), location)
    }

    /// A reply that never comes.
    pub fn never() -> Self {
        Self { stalls: true, ..Self::default() }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status: StatusCode::from_u16(status).unwrap(), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }
}

async fn answer(
    State(script): State<Watched<Script>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let route = format!("{method} {}", uri.path());
    let reply = script.change(|script| {
        let query = uri.query().map(str::to_owned);
        script.requests.push(Request { route: route.clone(), query, headers, body });
        let replies = script.replies.get_mut(&route)?;
        if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() }
    });
    match reply {
        None => StatusCode::NOT_FOUND.into_response(),
        Some(Reply { stalls: true, .. }) => std::future::pending().await,
        Some(Reply { status, headers, body, .. }) => (status, headers, body).into_response(),
    }
}
