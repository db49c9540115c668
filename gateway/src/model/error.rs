//! Why a request failed: whether waiting helps, and what to tell a person.

use std::time::Duration;

use genai::webc;
use http::HeaderMap;
use serde_json::Value;

use super::{Attached, Message, Request, Settings, Tool};
use crate::net::NetError;
use crate::screening::find_keys;

const MAX_REASON_CHARS: usize = 300;
/// No provider's error is longer, and a proxy's page need not be read to its end.
const MAX_READ_CHARS: usize = 16 << 10;

/// Providers share no error codes, so these are the words that they use.
const KEY: &[&str] =
    &["api key not valid", "api key expired", "incorrect api key", "invalid api key"];
const NO_MODEL: &[&str] = &[
    "model_not_found",
    "model not found",
    "invalid model",
    "not a valid model",
    "model not exist",
    "model_decommissioned",
];
const CONTEXT: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
];
/// Whole words, or "immediately" would be about media.
const FILE: &str = "image images pdf file files document mime media multimodal vision";
/// These come as a 429, but no wait cures them.
const UNPAID: &[&str] = &["insufficient_quota", "insufficient balance", "spend_limit_reached"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("{service} refused the API key. An owner can set a new one with /model.")]
    KeyRefused { service: String },
    #[error(
        "{service} has no model named {model} for this key. An owner can pick another with /model."
    )]
    UnknownModel { service: String, model: String },
    #[error("This conversation is too long for the model. Start a fresh one with /new.")]
    ContextFull,
    #[error("The model's provider refused the tool {tool}: {reason}. Switch it off with /tools.")]
    ToolRefused { tool: String, reason: String },
    #[error("The model could not read an attachment: {reason}. Send its content as text.")]
    FileRefused { reason: String },
    #[error("{service} is not available: {reason}. Try again in a little while.")]
    Unavailable { service: String, reason: String },
    #[error("{service} refused the request: {reason}. If it keeps happening, try /new or /model.")]
    Refused { service: String, reason: String },
}

/// What went wrong in one attempt. It may quote the key, so only `explain` shows it.
pub(super) enum Failure {
    Status {
        status: u16,
        body: String,
        wait: Option<Duration>,
    },
    Broken(String),
    /// The request could not be made as the settings describe it.
    Misconfigured(String),
    TimedOut,
    TooLarge(usize),
    CallTooLong,
    Filtered(String),
}

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        use genai::Error;
        match error {
            Error::HttpError { status, body, headers, .. }
            | Error::WebModelCall {
                webc_error: webc::Error::ResponseFailedStatus { status, body, headers },
                ..
            } => Self::Status { status: status.as_u16(), wait: wait(&headers, &body), body },
            Error::WebModelCall { webc_error: webc::Error::Reqwest(error), .. } => error.into(),
            Error::WebModelCall { .. } | Error::ChatResponseGeneration { .. } => {
                Self::Misconfigured("its answer was not a model's, so check base_url".into())
            }
            Error::WebStream { error, .. } if error.is::<webc::StreamTimeout>() => Self::TimedOut,
            Error::WebStream { error, cause, .. } => match error.downcast::<Error>() {
                Ok(inner) => (*inner).into(),
                Err(error) => {
                    error.downcast::<reqwest::Error>().map_or(Self::Broken(cause), |e| (*e).into())
                }
            },
            Error::ChatResponse { body, .. } => Self::reported(&body),
            Error::StreamParse { serde_error, .. } => {
                Self::Broken(format!("the reply broke off ({serde_error})"))
            }
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() {
            return Self::Misconfigured("the key or base_url is malformed".into());
        }
        Self::Broken(NetError::from(error).to_string())
    }
}

impl Failure {
    /// An error inside a reply whose status was 200.
    pub fn reported(body: &Value) -> Self {
        // All that genai passes on when Gemini blocks a prompt.
        if body.get("finishReason").is_some() {
            return Self::Filtered("the prompt was blocked".into());
        }
        let error = body.get("error").unwrap_or(body);
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let status =
            code.unwrap_or(if error["type"] == "invalid_request_error" { 400 } else { 500 });
        Self::Status { status, body: body.to_string(), wait: None }
    }

    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status { status: 408 | 429 | 500.., .. } => {
                !self.mentions(UNPAID) && !self.mentions(CONTEXT)
            }
            other => matches!(other, Self::Broken(_)),
        }
    }

    pub fn asked_wait(&self) -> Option<Duration> {
        if let Self::Status { wait, .. } = self { *wait } else { None }
    }

    pub fn is_stale_thinking(&self) -> bool {
        self.mentions(&["`signature` in `thinking` block"])
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        let Self::Status { body, .. } = self else { return false };
        let body = start(body, MAX_READ_CHARS).to_lowercase();
        phrases.iter().any(|phrase| body.contains(phrase))
    }

    pub fn explain(&self, settings: &Settings, request: Request<'_>) -> ModelError {
        let (service, reason) = (settings.service(), presentable(&self.reason(), settings));
        let Self::Status { status, body, .. } = self else {
            return match self {
                Self::Broken(_) | Self::TimedOut => ModelError::Unavailable { service, reason },
                _ => ModelError::Refused { service, reason },
            };
        };
        let has_files = request.messages.iter().any(|message| {
            matches!(message, Message::User { files, .. } if files.iter().any(Attached::is_binary))
        });
        if *status == 401 || self.mentions(KEY) {
            ModelError::KeyRefused { service }
        } else if self.mentions(CONTEXT) {
            ModelError::ContextFull
        } else if let (400 | 422, Some(tool)) = (status, blamed(body, request.tools)) {
            ModelError::ToolRefused { tool: tool.name.clone(), reason }
        } else if has_files && (*status == 413 || *status != 429 && is_about_a_file(&reason)) {
            ModelError::FileRefused { reason }
        } else if *status == 413 {
            ModelError::ContextFull
        } else if self.mentions(NO_MODEL) || *status == 404 && self.mentions(&["model"]) {
            ModelError::UnknownModel { service, model: settings.name.clone() }
        } else if self.may_pass() {
            ModelError::Unavailable { service, reason }
        } else {
            ModelError::Refused { service, reason }
        }
    }

    fn reason(&self) -> String {
        match self {
            Self::Status { status, body, wait } => {
                let said = message(body).unwrap_or_else(|| match status {
                    300..400 | 404 | 405 => "no model answers there, so check base_url".into(),
                    _ => "it gave no reason".into(),
                });
                let wait = wait.filter(|wait| wait.as_secs() > 0);
                let wait = wait.map(|wait| format!(", wait {} s", wait.as_secs()));
                format!(
                    "{} (status {status}{})",
                    said.trim_end_matches('.'),
                    wait.unwrap_or_default()
                )
            }
            Self::Broken(reason) | Self::Misconfigured(reason) => reason.clone(),
            Self::TimedOut => NetError::TimedOut.to_string(),
            Self::TooLarge(limit) => NetError::TooLarge(*limit).to_string(),
            Self::CallTooLong => "the model ran out of room while writing a tool call".into(),
            Self::Filtered(reason) => format!("its content filter stopped the reply ({reason})"),
        }
    }
}

fn is_about_a_file(reason: &str) -> bool {
    let mut words = reason.split(|c: char| !c.is_alphabetic());
    words.any(|word| FILE.split(' ').any(|listed| listed.eq_ignore_ascii_case(word)))
}

/// The provider's own sentence. A proxy's HTML page has none.
fn message(body: &str) -> Option<String> {
    let places = [
        "/error/metadata/raw",
        "/error/message",
        "/0/error/message",
        "/error",
        "/message",
        "/detail",
        "",
    ];
    let text = match serde_json::from_str::<Value>(body) {
        Ok(json) => places.iter().find_map(|place| json.pointer(place)?.as_str())?.to_owned(),
        Err(_) => body.trim().to_owned(),
    };
    (!text.is_empty() && !text.starts_with('<')).then_some(text)
}

/// One short line, with no key in it.
fn presentable(reason: &str, settings: &Settings) -> String {
    let key = Vec::from_iter(settings.key().map(vault::Secret::new));
    let mut text = start(&vault::scrub(reason, &key), MAX_READ_CHARS).to_owned();
    for found in find_keys(&text).into_iter().rev() {
        text.replace_range(found, "[secret]");
    }
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    start(&line, MAX_REASON_CHARS).to_owned()
}

fn start(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// From `Retry-After`, or Gemini's `RetryInfo`.
fn wait(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let mut details = body["error"]["details"].as_array().into_iter().flatten();
    let header = headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok());
    let seconds = header.or_else(|| details.find_map(|detail| detail["retryDelay"].as_str()))?;
    Duration::try_from_secs_f64(seconds.trim_end_matches('s').parse().ok()?).ok()
}

/// The tool that an error points at, by its place in the request or by its name.
fn blamed<'t>(body: &str, tools: &'t [Tool]) -> Option<&'t Tool> {
    let body = start(body, MAX_READ_CHARS);
    // Gemini's functions all sit in `tools[0]`, so their own index comes first.
    let by_place = ["function_declarations[", "tools[", "tools."].iter().find_map(|marker| {
        let after = body.split_once(marker)?.1;
        tools.get(after.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?)
    });
    let is_named =
        |tool: &&Tool| body.contains("schema") && body.contains(&format!("'{}'", tool.name));
    by_place.or_else(|| tools.iter().find(is_named))
}
