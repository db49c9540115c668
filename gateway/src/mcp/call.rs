//! Calling a tool, and the questions that may come back in place of its result.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::error::Fault;
use super::session::{Caller, Session};
use super::{Answer, Dial, McpError, Question, Sessions, Tool, ToolResult, tools};

/// In 2025-11-25: a person must visit an address, and the call must then be made again.
const URL_ELICITATION_REQUIRED: i32 = -32042;
/// How often a server may ask to be called again without asking a person anything.
const MAX_SILENT_ROUNDS: usize = 10;
const MAX_QUESTIONS: usize = 20;

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;
pub type Ask = Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

#[derive(Clone)]
pub struct Call {
    pub tool: Tool,
    pub arguments: Map<String, Value>,
    pub replay: Replay,
    pub resume: Option<Resume>,
    pub progress: Option<Progress>,
    /// Puts a 2025-era question to a person. The call stays open and its deadline pauses. The
    /// future is dropped if the call ends first. Without it, such a question is cancelled.
    pub ask: Option<Ask>,
}

/// Whether a call that was sent and then lost may be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replay {
    Safe,
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done(ToolResult),
    /// Call again with a [`Resume`] that has the answers, under the same names, and `state`.
    Questions {
        questions: Vec<(String, Question)>,
        state: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub answers: Vec<(String, Answer)>,
    pub state: Option<String>,
}

impl Sessions {
    /// Dropping the future cancels the call at the server.
    pub async fn call(&self, dial: &Dial, call: Call) -> Result<Outcome, McpError> {
        let (call, mut caller) = (&call, Caller::of(dial));
        (caller.progress, caller.ask) = (call.progress.as_ref(), call.ask.as_ref());
        self.run(dial, call.replay, |session| rounds(session, call, caller)).await
    }
}

async fn rounds(session: Arc<Session>, call: &Call, caller: Caller<'_>) -> Result<Outcome, Fault> {
    let mut resume = call.resume.clone().unwrap_or_default();
    if !session.is_stateless() {
        // This era has no field for answers, and calling again would only ask again.
        if resume.answers.iter().any(|(_, answer)| !matches!(answer, Answer::Accept(_))) {
            let reason = "it needs a step in the browser, which was declined";
            return Err(McpError::Rejected(reason.into()).into());
        }
        resume = Resume::default();
    } else if !session.listed.load(Ordering::Relaxed) && mirrors_headers(&call.tool.schema) {
        tools::list(&session, caller).await.map_err(|fault| match fault {
            Fault::Lost(reason) => Fault::Stale(reason),
            other => other,
        })?;
    }
    for _ in 0..MAX_SILENT_ROUNDS {
        let result = match session.request("tools/call", params(call, resume), caller).await {
            Err(Fault::Rpc(error)) if error.code.0 == URL_ELICITATION_REQUIRED => {
                let asked = error.data.as_ref().and_then(|data| data["elicitations"].as_array());
                let Some(asked) = asked.filter(|asked| !asked.is_empty()) else {
                    return Err(Fault::Rpc(error));
                };
                return questions(asked.iter().zip(1..).map(|(one, n)| (n.to_string(), one)), None);
            }
            result => result?,
        };
        if result["resultType"] != "input_required" {
            return Ok(Outcome::Done(ToolResult::read(result)));
        }
        let state = result["requestState"].as_str().map(str::to_owned);
        let Some(asked) = result["inputRequests"].as_object().filter(|all| !all.is_empty()) else {
            resume = Resume { answers: Vec::new(), state };
            continue;
        };
        if let Some(other) = asked.values().find(|one| one["method"] != "elicitation/create") {
            let reason =
                format!("it asks for {}, which Switchboard does not offer", other["method"]);
            return Err(McpError::Rejected(reason).into());
        }
        return questions(asked.iter().map(|(name, one)| (name.clone(), &one["params"])), state);
    }
    Err(McpError::Rejected(format!("it had no result after {MAX_SILENT_ROUNDS} rounds")).into())
}

fn params(call: &Call, resume: Resume) -> Value {
    let mut params = json!({"name": call.tool.name, "arguments": call.arguments});
    if !resume.answers.is_empty() {
        let answers = resume.answers.into_iter().map(|(name, answer)| (name, answer.to_wire()));
        params["inputResponses"] = answers.collect();
    }
    if let Some(state) = resume.state {
        params["requestState"] = state.into();
    }
    params
}

fn questions<'v>(
    asked: impl Iterator<Item = (String, &'v Value)>,
    state: Option<String>,
) -> Result<Outcome, Fault> {
    let read = asked.map(|(name, params)| Question::read(params).map(|question| (name, question)));
    let questions: Vec<_> = read.take(MAX_QUESTIONS + 1).collect::<Result<_, _>>()?;
    if questions.len() > MAX_QUESTIONS {
        let reason = format!("it asks more than the limit of {MAX_QUESTIONS} questions at once");
        return Err(McpError::Rejected(reason).into());
    }
    Ok(Outcome::Questions { questions, state })
}

/// Whether the schema wants some argument repeated as an HTTP header.
fn mirrors_headers(schema: &Value) -> bool {
    let mut fields = schema["properties"].as_object().into_iter().flat_map(Map::values);
    schema.get("x-mcp-header").is_some() || fields.any(mirrors_headers)
}
