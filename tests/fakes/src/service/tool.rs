//! A tool of the fake service: its definition, and what it replies.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Called;

#[derive(Clone)]
pub struct Tool {
    /// As `tools/list` gives it.
    pub definition: Value,
    pub(super) handler: Arc<dyn Fn(&Called) -> Reply + Send + Sync>,
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// A whole `tools/call` result.
    Result(Value),
    /// A JSON-RPC error.
    Error(i32, String),
    /// Asks in the way of the client's era, and then replies with the answer as JSON text.
    Form { message: String, schema: Value },
    /// Sends the person to `url`, and replies "Done in the browser" to the call after that.
    Url { message: String, url: String },
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Result(json!({"content": [{"type": "text", "text": text.into()}]}))
    }

    /// A result with `isError`.
    pub fn failure(text: &str) -> Self {
        Self::Result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
    }

    pub fn file(name: &str, media_type: &str, bytes: &[u8]) -> Self {
        let (uri, blob) = (format!("file:///{name}"), BASE64_STANDARD.encode(bytes));
        let resource = json!({"uri": uri, "mimeType": media_type, "blob": blob});
        Self::Result(json!({"content": [{"type": "resource", "resource": resource}]}))
    }

    pub fn huge(bytes: usize) -> Self {
        Self::text("x".repeat(bytes))
    }
}

impl Tool {
    /// A tool with no arguments and no annotations.
    pub fn new(
        name: &str,
        description: &str,
        handler: impl Fn(&Called) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let schema = json!({"type": "object", "properties": {}});
        let definition = json!({"name": name, "description": description, "inputSchema": schema});
        Self { definition, handler: Arc::new(handler) }
    }

    /// A read-only tool that always gives `reply`.
    pub fn replying(name: &str, reply: Reply) -> Self {
        Self::new(name, "A practice tool.", move |_| reply.clone()).reads()
    }

    /// Adds a required string argument.
    pub fn taking(mut self, argument: &str) -> Self {
        let schema = &mut self.definition["inputSchema"];
        schema["properties"][argument] = json!({"type": "string"});
        schema["required"] = schema["properties"].as_object().unwrap().keys().cloned().collect();
        self
    }

    pub fn reads(self) -> Self {
        self.with("annotations", json!({"readOnlyHint": true}))
    }

    pub fn writes(self) -> Self {
        self.with("annotations", json!({"readOnlyHint": false}))
    }

    /// Sets a field of the definition, such as `inputSchema`.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.definition[field] = value;
        self
    }

    pub fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
