//! One turn: ask the model, run its calls, and go on until it answers or a person is needed.
//!
//! Each step is in the history before the next begins, so a turn that a crash cut short carries on.

use std::sync::Arc;

use super::builtins::{self, Extras};
use super::{Presenter, Running, offering, prompt};
use crate::asks::parked;
use crate::conversations::history::{self, Mark, Readers};
use crate::conversations::posts::Post;
use crate::conversations::{self, Conversation, Request, inbox};
use crate::model::{self, Message, ModelError, Said, Usage};
use crate::people::{Actor, Agent};
use crate::screening::planted_instructions;
use crate::store::{Lease, Signal, Tx};
use crate::{Gateway, Result, prose};

const MOST_STEPS: usize = 30;

/// Who asks, and who answers.
pub(crate) struct Cast<'t> {
    pub actor: &'t Actor,
    pub agent: Arc<Agent>,
    pub model: model::Settings,
}

pub(crate) struct Turn<'t> {
    pub gateway: &'t Gateway,
    pub lease: &'t Lease,
    pub running: &'t Running,
    pub presenter: &'t Presenter,
    pub actor: &'t Actor,
    pub agent: Arc<Agent>,
    pub model: model::Settings,
    pub conversation: Conversation,
    pub request: Request,
    stored_request: Request,
    /// The history, and for each message its place in it.
    pub(super) messages: Vec<Message>,
    pub(super) marks: Vec<Mark>,
    /// How many of `messages` are stored.
    stored: usize,
    last_position: i64,
    /// What the model has said so far, and has not been posted.
    pub(super) said: String,
    pub(super) usage: Usage,
    /// Whether a server has answered in this turn, so that there is something to answer from.
    pub(super) has_answers: bool,
}

impl<'t> Turn<'t> {
    pub async fn load(
        tx: &mut Tx,
        gateway: &'t Gateway,
        (lease, running, presenter): (&'t Lease, &'t Running, &'t Presenter),
        Cast { actor, agent, model }: Cast<'t>,
        conversation: Conversation,
        mut request: Request,
    ) -> Result<Self> {
        let stored_request = request.clone();
        let mut last_position = conversation.memory.after;
        // In a group, the last entry may be one that this turn does not read.
        if conversation.is_group() {
            last_position = last_position.max(history::last_position(tx, conversation.id).await?);
            request.since.get_or_insert(last_position);
        }
        let (marks, messages) =
            history::load(tx, &conversation, actor.person.id, request.since).await?;
        last_position = last_position.max(marks.last().map_or(0, |mark| mark.position));
        let (stored, said, usage) = (messages.len(), String::new(), Usage::default());
        Ok(Self {
            gateway,
            lease,
            running,
            presenter,
            actor,
            agent,
            model,
            conversation,
            request,
            stored_request,
            messages,
            marks,
            stored,
            last_position,
            said,
            usage,
            has_answers: false,
        })
    }

    pub fn add(&mut self, readers: Readers, message: Message) {
        self.last_position += 1;
        self.marks.push(Mark { position: self.last_position, readers });
        self.messages.push(message);
    }

    /// Writes what was added since the last time, and the tokens that it cost.
    pub async fn store(&mut self, tx: &mut Tx) -> Result<()> {
        for (mark, message) in self.marks.iter().zip(&self.messages).skip(self.stored) {
            history::put(tx, self.conversation.id, self.actor.person.id, *mark, message).await?;
        }
        self.stored = self.messages.len();
        if self.request != self.stored_request {
            inbox::keep_request(tx, self.conversation.id, &self.request).await?;
            if self.request.tainted {
                parked::taint_all(tx, self.conversation.id, self.actor.person.id).await?;
            }
            self.stored_request = self.request.clone();
        }
        let usage = std::mem::take(&mut self.usage);
        if usage.input + usage.output > 0 {
            history::count_usage(tx, &self.agent.name, &self.model.name, usage).await?;
        }
        Ok(())
    }

    /// A transaction that fails if another node has taken the conversation over.
    pub(super) async fn fenced(&mut self) -> Result<Tx> {
        let mut tx = self.gateway.store.write().await?;
        self.lease.check(&mut tx).await?;
        self.store(&mut tx).await?;
        Ok(tx)
    }

    pub(super) fn forget_first(&mut self, count: usize) {
        self.messages.drain(..count);
        self.marks.drain(..count);
        self.stored -= count;
    }

    /// Gives the reply, unless a card says it all.
    pub async fn run(&mut self) -> Result<Option<String>> {
        self.gateway.first_listings(&self.agent.name, self.actor).await?;
        self.request.tainted |= self.conversation.is_group() && self.has_planted_message();
        let mut asked_before = false;
        for _ in 0..MOST_STEPS {
            // After a crash, the history may already end in calls.
            if !matches!(self.messages.last(), Some(Message::Assistant(said)) if !said.calls.is_empty())
            {
                let said = match Box::pin(self.ask_model()).await? {
                    Ok(said) => said,
                    Err(error) => return Ok(self.end_with(&prose::literal(&error.to_string()))),
                };
                if said.calls.is_empty() {
                    let text = if said.text.trim().is_empty() && self.said.is_empty() {
                        "The model gave no answer. Try asking again."
                    } else {
                        &said.text
                    };
                    let reply = self.end_with(text);
                    self.add(Readers::All, Message::Assistant(said));
                    return Ok(reply);
                }
                self.said = joined(&self.said, &said.text);
                self.add(Readers::Requester, Message::Assistant(said));
            }
            match Box::pin(self.run_calls()).await? {
                super::step::After::Results => {}
                // With answers from other servers in hand, the model gets to give them and name the gap.
                super::step::After::SignIn if self.has_answers && !asked_before => {
                    asked_before = true;
                }
                _ => return Ok(self.end_with("")),
            }
        }
        Ok(self.end_with(&format!("I stopped at the limit of {MOST_STEPS} steps for one request. Say \"go on\" to continue.")))
    }

    /// In a group, the history holds words that the requester did not write.
    fn has_planted_message(&self) -> bool {
        self.marks.iter().zip(&self.messages).any(|(mark, message)| {
            mark.readers == Readers::All
                && matches!(message, Message::User { text, .. } if planted_instructions(text))
        })
    }

    fn end_with(&mut self, text: &str) -> Option<String> {
        let text = joined(&std::mem::take(&mut self.said), text);
        (!text.is_empty()).then_some(text)
    }

    pub(super) fn extras(&self, toolbox: &crate::calls::Toolbox) -> Extras {
        let admin = self.agent.profile.admin
            && self.actor.person.is_owner()
            && !self.conversation.is_group();
        Extras { admin, browsable: toolbox.is_browsable() }
    }

    /// Asks the model, and gets around the refusals that can be got around.
    async fn ask_model(&mut self) -> Result<Result<Said, ModelError>> {
        const MOST_TRIES: usize = 12;
        self.compact_if_long().await?;
        let mut tries = 0;
        loop {
            tries += 1;
            let toolbox = self.gateway.toolbox(&self.agent.name, self.actor.person.id).await?;
            let mut tools = builtins::definitions(self.extras(&toolbox));
            tools.extend((!toolbox.lines.is_empty()).then(offering::read_more));
            tools.extend(offering::server_tools(
                &toolbox,
                &self.conversation.memory.loaded,
                self.model.context_tokens(),
            ));
            {
                let refused = self.gateway.memo.refused_tools.lock();
                tools.retain(|tool| {
                    refused.is_empty()
                        || refused.get(&(self.model.name.clone(), tool.name.clone()))
                            != Some(&tool.schema)
                });
            }
            let system =
                prompt::system(&self.agent, &toolbox, &self.conversation, &self.actor.person);
            let request =
                model::Request { system: &system, messages: &self.messages, tools: &tools };
            let (gateway, running, before, id) =
                (self.gateway, self.running, &self.said, self.conversation.id);
            let show = |text: &str| {
                running.draft.send_replace(crate::operations::Draft {
                    text: joined(before, text),
                    activity: None,
                });
                gateway.store.raise(Signal::Draft(id));
            };
            let error = match model::complete(&gateway.net, &self.model, request, &show).await {
                Ok(reply) => {
                    self.count(reply.usage);
                    return Ok(Ok(reply.said));
                }
                Err(error) => error,
            };
            match &error {
                ModelError::ToolRefused { tool, reason }
                    if tries < MOST_TRIES
                        && let Some(refused) = tools.into_iter().find(|it| it.name == *tool) =>
                {
                    gateway
                        .memo
                        .refused_tools
                        .lock()
                        .insert((self.model.name.clone(), refused.name), refused.schema);
                    let text = format!(
                        "The model's provider refuses the tool {tool}, so I have set it aside: {reason}"
                    );
                    let mut tx = self.fenced().await?;
                    let report = Post::text(prose::literal(&text));
                    if self.actor.person.is_owner() {
                        report.queue(&mut tx, &self.conversation).await?;
                    } else {
                        conversations::tell_owners(&mut tx, &self.agent.name, &report).await?;
                    }
                    tx.commit().await?;
                }
                ModelError::ContextFull
                    if tries < MOST_TRIES
                        && (self.compact(self.tokens() / 4).await?
                            || self.shed_results(self.tokens() / 2)) => {}
                ModelError::FileRefused { .. } => {
                    return self.drop_files().await.map(|()| Err(error));
                }
                _ => return Ok(Err(error)),
            }
        }
    }

    pub(super) fn count(&mut self, usage: Usage) {
        self.usage.input += usage.input;
        self.usage.output += usage.output;
        self.usage.cached += usage.cached;
    }

    /// A file that the model cannot read would fail every later request too.
    async fn drop_files(&mut self) -> Result<()> {
        let mut tx = self.fenced().await?;
        for (mark, message) in self.marks.iter().zip(&mut self.messages) {
            if let Message::User { text, files } = message
                && !files.is_empty()
            {
                *message = Message::user(format!(
                    "{text}\n[An attachment that you could not read was removed.]"
                ));
                history::put(&mut tx, self.conversation.id, self.actor.person.id, *mark, message)
                    .await?;
            }
        }
        tx.commit().await
    }
}

fn joined(before: &str, text: &str) -> String {
    [before.trim(), text.trim()]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}
