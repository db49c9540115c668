//! What a server sends unasked: progress, questions, pings and changes to its tools.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ErrorCode, ErrorData, Implementation, ProgressToken,
    ProtocolVersion, RequestId, ServerNotification, ServerRequest,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext};
use rmcp::{RoleClient, Service};
use serde_json::json;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::{Answer, Question};

/// Something for the request that it concerns.
pub(super) enum Event {
    Progress(String),
    Question(Question, oneshot::Sender<Answer>),
}

pub(super) struct Waiting {
    pub token: ProgressToken,
    pub events: mpsc::Sender<Event>,
}

#[derive(Clone, Default)]
pub(super) struct Handler {
    pub version: ProtocolVersion,
    pub waiting: watch::Sender<HashMap<RequestId, Waiting>>,
    pub tools_changed: Arc<Notify>,
    /// Set when a legacy stream was given up for a message that was too large.
    pub overflowed: Arc<AtomicBool>,
}

impl Handler {
    pub fn offering(&self, version: ProtocolVersion) -> Self {
        Self { version, ..self.clone() }
    }

    /// Only streamable HTTP says which request a question belongs to. Elsewhere it waits until one
    /// request is left, since a guess could show it to the wrong person.
    async fn ask(&self, question: Question, origin: Option<&RequestId>) -> Option<Answer> {
        let mut waiting = self.waiting.subscribe();
        let asker = |all: &HashMap<RequestId, Waiting>| match origin {
            Some(id) => all.get(id).map(|request| request.events.clone()),
            None if all.len() == 1 => all.values().next().map(|request| request.events.clone()),
            None => None,
        };
        let events = {
            let all = waiting.wait_for(|all| all.is_empty() || asker(all).is_some()).await.ok()?;
            asker(&all)?
        };
        let (reply, answer) = oneshot::channel();
        events.try_send(Event::Question(question.clone(), reply)).ok()?;
        Some(question.with_defaults(answer.await.ok()?))
    }
}

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request.method() {
            "ping" => return Ok(ClientResult::empty(())),
            "elicitation/create" => {}
            other => {
                return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, other.to_owned(), None));
            }
        }
        let question = Question::read(&json!(request)["params"])
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let origin = match context.extensions.get() {
            Some(InboundStreamOrigin::OutboundRequest(id)) => Some(id),
            _ => None,
        };
        let answer = context.ct.run_until_cancelled(self.ask(question, origin)).await;
        let answer = answer.flatten().unwrap_or(Answer::Cancel);
        Ok(ClientResult::CustomResult(CustomResult(answer.to_wire())))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _context: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        match notification {
            ServerNotification::ToolListChangedNotification(_) => self.tools_changed.notify_one(),
            ServerNotification::ProgressNotification(notice) => {
                let step = notice.params;
                let text = step.message.unwrap_or_else(|| match step.total {
                    Some(total) => format!("{} of {total}", step.progress),
                    None => format!("step {}", step.progress),
                });
                let all = self.waiting.borrow();
                if let Some(request) = all.values().find(|one| one.token == step.progress_token) {
                    // A request that is behind can do without this step.
                    let _full = request.events.try_send(Event::Progress(text));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}});
        let capabilities = serde_json::from_value(capabilities).unwrap_or_default();
        let us = Implementation::new("Switchboard", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(capabilities, us).with_protocol_version(self.version.clone())
    }
}
