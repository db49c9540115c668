//! A server's own questions, put to the person as asks.

use std::sync::Arc;

use super::{Called, Caller, result};
use crate::asks::{self, Ask, Ending, Goal, Inquiry, Invocation, Parking, Subject, links};
use crate::channel::Urgency;
use crate::clock::now;
use crate::credentials::Access;
use crate::mcp::{self, Answer, Question, Resume};
use crate::people::{PersonId, Via};
use crate::servers::Server;
use crate::store::{AskId, ConversationId, Signal, next_id};
use crate::{Gateway, Result};

pub(super) fn resume(inquiry: &Inquiry) -> Resume {
    let answered = inquiry.questions.iter().zip(&inquiry.answers);
    let answers = answered
        .map(|((name, question), answer)| (name.clone(), question.with_defaults(answer.clone())));
    Resume { answers: answers.collect(), state: inquiry.state.clone() }
}

fn ask_for(person: PersonId, server: &Server, inquiry: Inquiry) -> Ask {
    let ask = Ask::about(
        person,
        server,
        &format!("question {}", next_id()),
        Subject::Enter(Goal::Answers(Box::new(inquiry))),
    );
    Ask { link_until: now() + links::LIFETIME, ..ask }
}

/// Ends the ask of a question whose call has ended.
struct Held(Gateway, AskId);

impl Drop for Held {
    fn drop(&mut self) {
        let (gateway, id) = (self.0.clone(), self.1);
        self.0.tasks.spawn(async move {
            let mut tx = gateway.store.write().await?;
            let mut ask = asks::get(&mut tx, id).await?;
            if ask.ending().is_none() {
                ask.settle(
                    &mut tx,
                    Ending::Void("The call ended before this was answered".into()),
                    None,
                )
                .await?;
            }
            tx.commit().await
        });
    }
}

impl Gateway {
    /// Parks a call that came back with questions. It is made again once they are answered.
    pub(super) async fn ask_questions(
        &self,
        caller: &Caller<'_>,
        server: &Server,
        access: &Access,
        (questions, state): (Vec<(String, Question)>, Option<String>),
        invocation: Invocation,
    ) -> Result<Called> {
        let questions = result::scrub_any(&questions, &access.secrets).unwrap_or_default();
        // A client learns the outcome by repeating the call.
        let repeats = matches!(caller.actor.via, Via::Client { .. });
        if repeats && let Some(earlier) = self.earlier_ask(caller, server, &invocation).await? {
            return Ok(Called::Waiting(Box::new(earlier)));
        }
        let topic = Ask::topic_on(server, &super::approval::topic("question", caller, &invocation));
        let inquiry =
            Inquiry { questions, answers: Vec::new(), state, invocation: Some(invocation) };
        let ask = ask_for(caller.actor.person.id, server, inquiry);
        let ask = self
            .put_question(if repeats { Ask { topic, ..ask } } else { ask }, caller.parking)
            .await?;
        Ok(Called::Waiting(Box::new(ask)))
    }

    /// Answers a 2025-era question, which holds its call open.
    pub(super) fn asker(
        &self,
        caller: &Caller<'_>,
        server: &Arc<Server>,
        access: &Arc<Access>,
    ) -> mcp::Ask {
        let (gateway, server, access) = (self.clone(), server.clone(), access.clone());
        let (person, origin) =
            (caller.actor.person.id, caller.parking.map(|parking| parking.conversation));
        Arc::new(move |question| {
            let (gateway, server) = (gateway.clone(), server.clone());
            let question = result::scrub_any(&question, &access.secrets);
            Box::pin(async move {
                let Some(question) = question else { return Answer::Cancel };
                gateway
                    .hold_for_answer(person, origin, &server, question)
                    .await
                    .ok()
                    .flatten()
                    .unwrap_or(Answer::Cancel)
            })
        })
    }

    async fn hold_for_answer(
        &self,
        person: PersonId,
        origin: Option<ConversationId>,
        server: &Server,
        question: Question,
    ) -> Result<Option<Answer>> {
        let inquiry = Inquiry {
            questions: vec![(String::new(), question)],
            answers: Vec::new(),
            state: None,
            invocation: None,
        };
        let ask =
            self.put_question(Ask { origin, ..ask_for(person, server, inquiry) }, None).await?;
        let _held = Held(self.clone(), ask.id);
        match self.ended(ask.id).await?.subject {
            Subject::Enter(Goal::Answers(mut inquiry)) => Ok(inquiry.answers.pop()),
            _ => Ok(None),
        }
    }

    async fn put_question(&self, ask: Ask, parking: Option<&Parking>) -> Result<Ask> {
        let mut tx = self.store.write().await?;
        let ask = ask.open(&mut tx, parking).await?;
        ask.show(&mut tx, Urgency::Normal).await?;
        tx.commit().await?;
        Ok(ask)
    }

    /// Waits until the ask has ended.
    pub(crate) async fn ended(&self, id: AskId) -> Result<Ask> {
        let mut signals = self.subscribe();
        loop {
            let ask = self.stored_ask(id).await?;
            if ask.ending().is_some() {
                return Ok(ask);
            }
            signals
                .wait_for(|signal| matches!(signal, Signal::Ask(changed, _) if changed == id))
                .await;
        }
    }
}
