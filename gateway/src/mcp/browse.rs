//! A server's resources and prompts, given as a tool's result would be.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::content::items;
use super::error::Fault;
use super::session::{Caller, Session};
use super::tools::pages;
use super::{Content, Dial, McpError, Replay, Sessions, ToolResult};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Browse {
    /// Resources, and the templates for further ones.
    Resources,
    Resource {
        uri: String,
    },
    Prompts,
    Prompt {
        name: String,
        arguments: Map<String, Value>,
    },
}

impl Sessions {
    pub async fn browse(&self, dial: &Dial, browse: Browse) -> Result<ToolResult, McpError> {
        let caller = Caller::of(dial);
        let content = self.run(dial, Replay::Safe, |session| fetch(session, &browse, caller));
        Ok(ToolResult { content: content.await?, ..ToolResult::default() })
    }
}

async fn fetch(
    session: Arc<Session>,
    browse: &Browse,
    caller: Caller<'_>,
) -> Result<Vec<Content>, Fault> {
    let read = async |method, params| {
        let result = session.request(method, params, caller).await?;
        if result["resultType"] == "input_required" {
            let reason = "it has questions first, which only its tools may ask";
            return Err(Fault::from(McpError::Rejected(reason.into())));
        }
        Ok(result)
    };
    Ok(match browse {
        Browse::Resources => {
            let mut all = pages(&session, "resources/list", "resources", caller).await?;
            match pages(&session, "resources/templates/list", "resourceTemplates", caller).await {
                Ok(templates) => all.extend(templates),
                // Many servers have resources and do not know this method.
                Err(Fault::Rpc(_) | Fault::Invalid(_) | Fault::Final(McpError::Rejected(_))) => {}
                Err(fault) => return Err(fault),
            }
            catalogue(&all)
        }
        Browse::Prompts => catalogue(&pages(&session, "prompts/list", "prompts", caller).await?),
        Browse::Resource { uri } => {
            let result = read("resources/read", json!({"uri": uri})).await?;
            items(&result["contents"]).map(Content::resource).collect()
        }
        Browse::Prompt { name, arguments } => {
            // A prompt's arguments are strings, whatever a model made of them.
            let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let arguments: Value = arguments.iter().map(|(k, v)| (k, text(v))).collect();
            let result = read("prompts/get", json!({"name": name, "arguments": arguments})).await?;
            items(&result["messages"]).map(|message| Content::block(&message["content"])).collect()
        }
    })
}

/// A JSON list of what is needed to choose an entry and ask for it.
fn catalogue(entries: &[Value]) -> Vec<Content> {
    let fields = ["name", "uri", "uriTemplate", "description", "mimeType", "arguments"];
    let brief = |entry: &Value| -> Value {
        fields.iter().filter_map(|field| Some((*field, entry.get(field)?.clone()))).collect()
    };
    vec![Content::Text(entries.iter().map(brief).collect::<Value>().to_string())]
}
