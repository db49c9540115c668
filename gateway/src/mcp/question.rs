//! A server's questions to a person (elicitation), and their answers.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::McpError;
use super::tools::check_schema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Form {
        message: String,
        schema: Value,
    },
    /// The address is http or https, and has not been opened.
    Url {
        message: String,
        url: Url,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Accept(Option<Value>),
    Decline,
    Cancel,
}

impl Question {
    /// Reads the parameters of `elicitation/create`.
    pub(super) fn read(params: &Value) -> Result<Self, McpError> {
        let message = params["message"].as_str().unwrap_or_default().to_owned();
        if params["mode"] != "url" {
            let schema = &params["requestedSchema"];
            check_schema("its form", schema)?;
            return Ok(Self::Form { message, schema: schema.clone() });
        }
        match params["url"].as_str().map(Url::parse) {
            Some(Ok(url)) if matches!(url.scheme(), "https" | "http") => {
                Ok(Self::Url { message, url })
            }
            _ => Err(McpError::Rejected("it asked to open something that is no web page".into())),
        }
    }

    /// Fills the fields that an accepted form left out with the form's defaults.
    pub fn with_defaults(&self, answer: Answer) -> Answer {
        let (Self::Form { schema, .. }, Answer::Accept(content)) = (self, &answer) else {
            return answer;
        };
        let mut content = content.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            if let Some(default) = field.get("default") {
                content.entry(name).or_insert_with(|| default.clone());
            }
        }
        Answer::Accept(Some(content.into()))
    }
}

impl Answer {
    pub(super) fn to_wire(&self) -> Value {
        match self {
            Self::Accept(Some(content)) => json!({"action": "accept", "content": content}),
            Self::Accept(None) => json!({"action": "accept"}),
            Self::Decline => json!({"action": "decline"}),
            Self::Cancel => json!({"action": "cancel"}),
        }
    }
}
