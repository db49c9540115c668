//! What the service has seen, and how its switches stand.

use std::collections::HashMap;

use axum::http::HeaderMap;
use futures::channel::mpsc::UnboundedSender;
use serde_json::{Value, json};

use super::{Options, Tool};
use crate::Watched;

/// Messages on their way to a client.
pub(super) type Outlet = UnboundedSender<Value>;

pub(super) struct Shared {
    pub options: Options,
    pub origin: String,
    pub state: Watched<State>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Called {
    pub tool: String,
    pub arguments: Value,
    pub account: String,
    /// The whole header, or nothing.
    pub authorization: String,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The HTTP method.
    pub method: String,
    pub path: String,
    pub headers: HeaderMap,
    /// Null unless it is JSON.
    pub body: Value,
}

impl Request {
    /// The JSON-RPC method, or nothing.
    pub fn rpc(&self) -> &str {
        self.body["method"].as_str().unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Health {
    #[default]
    Up,
    Down,
    Silent,
    Moved(String),
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub tools: Vec<Tool>,
    pub calls: Vec<Called>,
    pub requests: Vec<Request>,
    pub cancelled: bool,
    /// Each with its stream, if it is a legacy one.
    pub sessions: HashMap<String, Option<Outlet>>,
    /// Each with the id of its subscription, which is null in the 2025 era.
    pub listeners: Vec<(Value, Outlet)>,
    /// Clients' answers to the service's own requests, by id.
    pub answers: HashMap<String, Value>,
    /// The accounts and tools whose 2025-era URL question has been put.
    pub sent_to_browser: Vec<(String, String)>,
    pub health: Health,
    pub stalled: bool,
    pub drops: usize,
    pub expired_status: Option<u16>,
    pub open_listing: bool,
    pub scopes: HashMap<String, String>,
    pub revoked: Vec<String>,
    pub messages_at: Option<String>,
    pub canned: HashMap<String, Value>,
}

impl State {
    pub fn announce(&mut self, notice: &Value) {
        self.listeners.retain(|(subscription, outlet)| {
            let mut notice = notice.clone();
            if !subscription.is_null() {
                notice["params"]["_meta"] =
                    json!({"io.modelcontextprotocol/subscriptionId": subscription});
            }
            outlet.unbounded_send(notice).is_ok()
        });
    }
}
