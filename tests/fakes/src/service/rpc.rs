//! The service's JSON-RPC methods in both eras, whichever transport brought the message.

use std::sync::Arc;

use serde_json::{Value, json};

use super::state::{Outlet, Shared};
use super::{Called, Era, Reply, Request, notes};

pub(super) const STATELESS: &str = "2026-07-28";
const REQUEST_STATE: &str = "asked-once";

pub(super) fn result(request: &Value, result: Value) -> Value {
    let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
    reply["result"] = result;
    reply
}

pub(super) fn error(request: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
}

/// One message from a client, and the way back to it.
pub(super) struct Exchange {
    pub shared: Arc<Shared>,
    pub request: Request,
    pub account: String,
    pub outlet: Outlet,
}

impl Exchange {
    pub async fn run(self) {
        let (message, state) = (&self.request.body, &self.shared.state);
        let (method, params) = (self.request.rpc(), &message["params"]);
        if let Some(canned) = state.read(|state| state.canned.get(method).cloned()) {
            return self.send(result(message, canned));
        }
        let capabilities = json!({"tools": {"listChanged": true}, "resources": {}, "prompts": {}});
        let info = json!({"name": "Practice notes", "version": "1"});
        let reply = match method {
            "" => {
                let id = message["id"].as_str().unwrap_or_default().to_owned();
                return state.change(|s| drop(s.answers.insert(id, message["result"].clone())));
            }
            "notifications/cancelled" => return state.change(|state| state.cancelled = true),
            _ if message.get("id").is_none() => return,
            "subscriptions/listen" => return self.subscribe(),
            "initialize" => {
                let version =
                    if let Era::Only(only) = self.shared.options.era { only } else { "2025-11-25" };
                self.done(json!({
                    "protocolVersion": version, "capabilities": capabilities, "serverInfo": info,
                }))
            }
            "server/discover" => self.done(json!({
                "supportedVersions": [STATELESS], "capabilities": capabilities,
                "_meta": {"io.modelcontextprotocol/serverInfo": info},
            })),
            "tools/list" => self.done(self.page()),
            "tools/call" => self.call().await,
            _ => match notes::browse(method, params) {
                Some(found) => self.done(found),
                None => error(message, -32601, "Method not found"),
            },
        };
        self.send(reply);
    }

    fn is_stateless(&self) -> bool {
        self.request.header("mcp-protocol-version") == Some(STATELESS)
    }

    fn send(&self, message: Value) {
        let _client_left = self.outlet.unbounded_send(message);
    }

    fn done(&self, mut found: Value) -> Value {
        if self.is_stateless() {
            found["resultType"] = "complete".into();
            if !matches!(self.request.rpc(), "tools/call" | "prompts/get") {
                (found["ttlMs"], found["cacheScope"]) = (60_000.into(), "private".into());
            }
        }
        result(&self.request.body, found)
    }

    fn subscribe(&self) {
        let id = &self.request.body["id"];
        let params = json!({
            "notifications": {"toolsListChanged": true},
            "_meta": {"io.modelcontextprotocol/subscriptionId": id},
        });
        let method = "notifications/subscriptions/acknowledged";
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
        self.shared.state.change(|state| state.listeners.push((id.clone(), self.outlet.clone())));
    }

    fn page(&self) -> Value {
        let cursor = self.request.body["params"]["cursor"].as_str();
        let (from, size) =
            (cursor.map_or(0, |at| at.parse().unwrap()), self.shared.options.page_size);
        self.shared.state.read(|state| {
            let tools =
                state.tools.iter().skip(from).take(size).map(|tool| tool.definition.clone());
            let mut page = json!({"tools": tools.collect::<Value>()});
            if from + size < state.tools.len() {
                page["nextCursor"] = (from + size).to_string().into();
            }
            page
        })
    }

    async fn call(&self) -> Value {
        let (message, state) = (&self.request.body, &self.shared.state);
        let params = &message["params"];
        let called = Called {
            tool: params["name"].as_str().unwrap_or_default().to_owned(),
            arguments: params["arguments"].clone(),
            account: self.account.clone(),
            authorization: self.request.header("authorization").unwrap_or_default().to_owned(),
        };
        let tool = state.read(|s| s.tools.iter().find(|tool| tool.name() == called.tool).cloned());
        let Some(tool) = tool else { return error(message, -32602, "Unknown tool") };
        let stalled = state.change(|state| {
            state.calls.push(called.clone());
            state.stalled
        });
        if stalled {
            self.stall().await;
        }
        let reply = self.reply((tool.handler)(&called), called).await;
        let dropped = state.change(|state| state.drops.checked_sub(1).map(|n| state.drops = n));
        dropped.map_or(reply, |()| Value::Null)
    }

    /// Reports progress once, and waits. In the stateless era, hanging up is how a client cancels.
    async fn stall(&self) {
        struct HungUp<'e>(Option<&'e Shared>);
        impl Drop for HungUp<'_> {
            fn drop(&mut self) {
                self.0.inspect(|shared| shared.state.change(|state| state.cancelled = true));
            }
        }
        let mut hung_up = HungUp(self.is_stateless().then_some(&self.shared));
        if let Some(token) = self.request.body["params"]["_meta"].get("progressToken") {
            let params = json!({"progressToken": token, "progress": 1, "message": "Still working"});
            self.send(
                json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}),
            );
        }
        self.shared.state.when(|state| (!state.stalled).then_some(())).await;
        hung_up.0.take();
    }

    async fn reply(&self, reply: Reply, called: Called) -> Value {
        let (request, state) = (&self.request.body, &self.shared.state);
        let mut question = match reply {
            Reply::Result(found) => return self.done(found),
            Reply::Error(code, message) => return error(request, code, &message),
            Reply::Form { message, schema } => {
                json!({"mode": "form", "message": message, "requestedSchema": schema})
            }
            Reply::Url { message, url } => json!({"mode": "url", "message": message, "url": url}),
        };
        let in_browser = question["mode"] == "url";
        let answer = if self.is_stateless() {
            let params = &request["params"];
            if params["requestState"] != REQUEST_STATE {
                let asked = json!({"only": {"method": "elicitation/create", "params": question}});
                return result(
                    request,
                    json!({
                        "resultType": "input_required", "inputRequests": asked,
                        "requestState": REQUEST_STATE,
                    }),
                );
            }
            params["inputResponses"]["only"].clone()
        } else if in_browser {
            let visit = (called.account, called.tool);
            if !state.read(|state| state.sent_to_browser.contains(&visit)) {
                state.change(|state| state.sent_to_browser.push(visit));
                question["elicitationId"] = "only".into();
                let mut reply = error(request, -32042, "A step in the browser is needed");
                reply["error"]["data"] = json!({"elicitations": [question]});
                return reply;
            }
            json!({"action": "accept"})
        } else {
            let id = format!("question-{}", rand::random::<u32>());
            self.send(json!({
                "jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": question,
            }));
            state.when(|state| state.answers.get(&id).cloned()).await
        };
        let visited = in_browser && answer["action"] == "accept";
        let text = if visited { "Done in the browser".to_owned() } else { answer.to_string() };
        self.done(json!({"content": [{"type": "text", "text": text}]}))
    }
}
