//! Talks to a language model, in whichever format its provider speaks.

mod answer;
mod compatible;
mod error;
mod message;
mod names;
mod provider;
mod repair;
mod request;
mod schema;
mod settings;
#[cfg(test)]
mod tests;
mod tool;

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use reqwest::Method;
use serde_json::Value;
use url::Url;

pub use error::ModelError;
pub use message::{Attached, Message, Said, ToolCall};
pub use names::{TOOL_PREFIX, tool_name};
pub use provider::{Provider, UnknownProvider};
pub use settings::Settings;
pub use tool::{Schema, Tool};

use crate::net::{self, Net, Reach};
use error::Failure;
use request::{Prepare, Prepared};

/// The most tools that one request may offer. The limit is OpenAI's, and the lowest.
pub const MAX_TOOLS: usize = 128;

const RETRIES: usize = 3;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A person is watching, so a longer wait is theirs to choose.
const TOTAL_WAIT: Duration = Duration::from_secs(8);
/// The least that OpenAI accepts.
const CHECK_TOKENS: u32 = 16;

const OLLAMA_DEADLINE: Duration = Duration::from_millis(500);
const MAX_LIST_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// Empty when the model had nothing to add.
    pub said: Said,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes `cached`.
    pub input: i64,
    pub output: i64,
    pub cached: i64,
}

/// Asks for the model's next message.
///
/// `on_text` is given the whole text so far, which starts over when a cut stream is retried.
pub async fn complete(
    net: &Net,
    settings: &Settings,
    request: Request<'_>,
    on_text: &(dyn Fn(&str) + Sync),
) -> Result<Reply, ModelError> {
    let started = Instant::now();
    let answer = exchange(net, settings, request, on_text).await;
    crate::metrics::model_request(&answer, started.elapsed());
    answer
}

async fn exchange(
    net: &Net,
    settings: &Settings,
    request: Request<'_>,
    on_text: &(dyn Fn(&str) + Sync),
) -> Result<Reply, ModelError> {
    if let Some(extra) = request.tools.get(MAX_TOOLS) {
        let reason = format!("one request holds at most {MAX_TOOLS} tools");
        return Err(ModelError::ToolRefused { tool: extra.name.clone(), reason });
    }
    let messages = repair::repair(request.messages, &settings.identity());
    let prepare = || Prepared::new(settings, Request { messages: &messages, ..request });
    let outcome = match persist(net, &prepare, on_text).await {
        // Anthropic ties thinking to all that preceded it, which a new tool or a summary changes.
        Err(failure) if failure.is_stale_thinking() => {
            persist(net, &|| prepare().without_thinking(), on_text).await
        }
        outcome => outcome,
    };
    let mut reply = outcome.map_err(|failure| failure.explain(settings, request))?;
    for call in &mut reply.said.calls {
        if let Some(tool) = request.tools.iter().find(|tool| tool.name == call.name) {
            schema::restore_names(&tool.schema, settings.format(), &mut call.arguments);
        }
    }
    Ok(reply)
}

/// Tries the address, key and model name with the cheapest real request.
pub async fn check(net: &Net, settings: &Settings) -> Result<(), ModelError> {
    let request = Request { system: "", messages: &[Message::user("Say OK.")], tools: &[] };
    let prepare = || Prepared::new(settings, request).at_most(CHECK_TOKENS);
    let outcome = persist(net, &prepare, &|_| ()).await;
    outcome.map(drop).map_err(|failure| failure.explain(settings, request))
}

/// Sends a request, and again for as long as waiting may help.
async fn persist(
    net: &Net,
    prepare: Prepare<'_>,
    on_text: &(dyn Fn(&str) + Sync),
) -> Result<Reply, Failure> {
    let mut patience = TOTAL_WAIT;
    (|| answer::receive(net, prepare, on_text))
        .retry(ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES))
        .when(Failure::may_pass)
        .adjust(|failure, backoff| {
            let wait = backoff.map(|backoff| failure.asked_wait().unwrap_or(backoff))?;
            patience = patience.checked_sub(wait)?;
            Some(wait)
        })
        .await
}

/// The models of an Ollama on this machine, if one is running.
pub async fn local_ollama(net: &Net) -> Option<Vec<String>> {
    ollama_models(net, &Provider::Ollama.facts().address.parse().ok()?).await
}

/// The models of the Ollama at `address`, which the operator chose.
pub async fn ollama_models(net: &Net, address: &Url) -> Option<Vec<String>> {
    let list = address.join("/api/tags").ok()?;
    let request = net.request(&Reach::HostOf(address.clone()), Method::GET, &list).ok()?;
    let response = request.timeout(OLLAMA_DEADLINE).send().await.ok()?;
    let body = net::read_body(response, MAX_LIST_BYTES).await.ok()?;
    let body: Value = serde_json::from_slice(&body).ok()?;
    let models = body["models"].as_array()?.iter();
    Some(models.filter_map(|model| model["name"].as_str().map(str::to_owned)).collect())
}
