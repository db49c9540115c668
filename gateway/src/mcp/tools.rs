//! A server's tools, listed page by page within limits.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use directory::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::density::{MAX_VALUES, Values};
use super::error::Fault;
use super::session::{Caller, Session};
use super::{Dial, Endpoint, McpError, Replay, Sessions};

/// Of one server. Its resources and its prompts have the same limit.
pub const MAX_TOOLS: usize = 5000;
pub const MAX_PAGES: usize = 500;
pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
pub const MAX_SCHEMA_DEPTH: usize = 64;
/// Of all pages together.
const MAX_LISTING_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub tools: Vec<Tool>,
    pub transport: Transport,
    pub offers_resources: bool,
    pub offers_prompts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    pub schema: crate::model::Schema,
    pub read_only: Option<bool>,
}

impl Sessions {
    /// Always asks the server.
    pub async fn list_tools(&self, dial: &Dial) -> Result<Listing, McpError> {
        if self.is_crowded() && matches!(dial.endpoint, Endpoint::Remote { .. }) {
            return self.check_tools(dial).await;
        }
        let caller = Caller::of(dial);
        self.run(dial, Replay::Safe, |session| async move { list(&session, caller).await }).await
    }

    /// As [`Self::list_tools`], and leaves no session behind.
    pub async fn check_tools(&self, dial: &Dial) -> Result<Listing, McpError> {
        let caller = Caller::of(dial);
        self.run_in_passing(dial, |session| async move { list(&session, caller).await }).await
    }
}

pub(super) async fn list(session: &Arc<Session>, caller: Caller<'_>) -> Result<Listing, Fault> {
    let offered = session.peer.peer_info().map(|server| server.capabilities.clone());
    let offered = offered.unwrap_or_default();
    // Servers forget to declare their tools, so the declaration only excuses an error.
    let listed = match pages(session, "tools/list", "tools", caller).await {
        Err(Fault::Rpc(_)) if offered.tools.is_none() => Vec::new(),
        listed => listed?,
    };
    session.listed.store(true, Ordering::Relaxed);
    let mut names = HashSet::new();
    let tools = listed.into_iter().filter_map(read).filter(|tool| names.insert(tool.name.clone()));
    let checked = tools
        .map(|tool| check_schema(&format!("its tool {}", tool.name), &tool.schema).map(|()| tool));
    Ok(Listing {
        tools: checked.collect::<Result<_, _>>()?,
        transport: session.way.transport,
        offers_resources: offered.resources.is_some(),
        offers_prompts: offered.prompts.is_some(),
    })
}

/// Lenient, because one sloppy definition should not cost a server all of its tools.
fn read(mut tool: Value) -> Option<Tool> {
    let schema = tool.get_mut("inputSchema").map(Value::take).filter(Value::is_object);
    let hints = &tool["annotations"];
    Some(Tool {
        name: tool["name"].as_str().filter(|name| !name.is_empty())?.to_owned(),
        title: tool["title"].as_str().or(hints["title"].as_str()).map(str::to_owned),
        description: tool["description"].as_str().unwrap_or_default().to_owned(),
        schema: schema.unwrap_or_else(|| json!({"type": "object"})).into(),
        read_only: hints["readOnlyHint"]
            .as_bool()
            .or((hints["destructiveHint"] == true).then_some(false)),
    })
}

/// The items under `field` of every page.
pub(super) async fn pages(
    session: &Arc<Session>,
    method: &str,
    field: &str,
    caller: Caller<'_>,
) -> Result<Vec<Value>, Fault> {
    let too_much = |what| Err(McpError::Rejected(format!("it lists more than {what}")).into());
    let (mut items, mut bytes, mut params) = (Vec::new(), 0, json!({}));
    let mut values = Values::default();
    for _ in 0..MAX_PAGES {
        let mut page = session.request(method, params, caller).await?;
        let text = page.to_string();
        bytes += text.len();
        if values.exceeded_by(text.as_bytes()) {
            return too_much(format!("the limit of {MAX_VALUES} values in its {field}"));
        }
        let Some(Value::Array(found)) = page.get_mut(field) else {
            return Err(McpError::Rejected(format!("its reply to {method} held no list")).into());
        };
        items.append(found);
        if items.len() > MAX_TOOLS {
            return too_much(format!("the limit of {MAX_TOOLS} {field}"));
        }
        if bytes > MAX_LISTING_BYTES {
            return too_much(format!("the limit of {} MiB of {field}", MAX_LISTING_BYTES >> 20));
        }
        match page["nextCursor"].as_str() {
            None | Some("") => return Ok(items),
            Some(cursor) => params = json!({"cursor": cursor}),
        }
    }
    too_much(format!("the limit of {MAX_PAGES} pages of {field}"))
}

pub(super) fn check_schema(owner: &str, schema: &Value) -> Result<(), McpError> {
    let limit = if depth(schema) > MAX_SCHEMA_DEPTH {
        format!("{MAX_SCHEMA_DEPTH} levels")
    } else if schema.to_string().len() > MAX_SCHEMA_BYTES {
        format!("{} MiB", MAX_SCHEMA_BYTES >> 20)
    } else {
        return Ok(());
    };
    Err(McpError::Rejected(format!("the schema of {owner} passes the limit of {limit}")))
}

/// The parser has already refused anything deep enough to trouble the stack.
fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
