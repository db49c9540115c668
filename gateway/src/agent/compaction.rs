//! Keeping the history short: its older part is replaced by the model's own notes on it.

use super::Turn;
use crate::conversations::history::Readers;
use crate::model::{self, Message, ModelError};
use crate::{Result, conversations, prose};

/// Past either, a history costs more time and money than it is worth, whatever the context holds.
const MOST_TOKENS: usize = 80_000;
const MOST_MESSAGES: usize = 200;
const LONGEST_SUMMARY: usize = 3000;

const SHED: &str = "[This earlier result was left out to make room. Repeat a read if you need it.]";
const TASK: &str = "Summarize this conversation in under 300 words, as notes for yourself. Keep facts, names, decisions and open requests.";

impl Turn<'_> {
    pub(super) fn tokens(&self) -> usize {
        self.messages.iter().map(Message::tokens).sum()
    }

    pub(super) async fn compact_if_long(&mut self) -> Result<()> {
        let (tokens, budget) = (self.tokens(), MOST_TOKENS.min(self.model.context_tokens() / 2));
        if tokens > budget || self.messages.len() > MOST_MESSAGES {
            Box::pin(self.compact(tokens.min(budget) / 3)).await?;
            self.shed_results(budget);
        }
        Ok(())
    }

    /// Cuts the oldest results short until the rest fits `budget`, for an exchange that is too long
    /// by itself. The latest step's stay whole, and so do all the stored ones. Says whether any was cut.
    pub(super) fn shed_results(&mut self, budget: usize) -> bool {
        let (before, latest) = (
            self.tokens(),
            self.messages.iter().rposition(|it| matches!(it, Message::Assistant(_))),
        );
        let mut tokens = before;
        for message in self.messages.iter_mut().take(latest.unwrap_or(0)) {
            let whole = message.tokens();
            if let Message::Result { text, .. } = message
                && tokens > budget
                && text.len() > SHED.len()
            {
                SHED.clone_into(text);
                tokens -= whole - message.tokens();
            }
        }
        tokens < before
    }

    /// Keeps about `keep` tokens, in whole exchanges and always the one under way. Says whether
    /// anything could go.
    pub(super) async fn compact(&mut self, keep: usize) -> Result<bool> {
        let (mut cut, mut kept) = (None, 0);
        for (at, message) in self.messages.iter().enumerate().rev() {
            kept += message.tokens();
            if cut.is_some() && (kept > keep || self.messages.len() - at > MOST_MESSAGES / 3) {
                break;
            }
            cut = if matches!(message, Message::User { .. }) { Some(at) } else { cut };
        }
        let Some(cut) = cut.filter(|cut| *cut > 0) else { return Ok(false) };

        // Only what was said in the chat: the notes are read by everyone's turns, and unmarked.
        let public = self
            .marks
            .iter()
            .zip(&self.messages)
            .take(cut)
            .filter(|(mark, _)| mark.readers == Readers::All);
        let lines = public.filter_map(|(_, message)| match message {
            Message::User { text, .. } => Some(format!("Person: {}\n", prose::shorten(text, 2000))),
            Message::Assistant(said) => {
                Some(format!("You: {}\n", prose::shorten(&said.text, 2000)))
            }
            Message::Result { .. } => None,
        });
        let transcript: String = lines.collect();
        let recent = prose::tail(&transcript, self.model.context_tokens() * 2);
        let messages = [Message::user(format!("{}\n\n{recent}", self.conversation.memory.summary))];
        let request = model::Request { system: TASK, messages: &messages, tools: &[] };
        match model::complete(&self.gateway.net, &self.model, request, &|_| ()).await {
            Ok(reply) => {
                self.count(reply.usage);
                self.conversation.memory.summary =
                    prose::shorten(reply.said.text.trim(), LONGEST_SUMMARY).into_owned();
            }
            // Asking again would not help, so the last lines themselves join the old notes.
            Err(ModelError::ContextFull | ModelError::Refused { .. }) => {
                let notes = prose::shorten(&self.conversation.memory.summary, LONGEST_SUMMARY / 2);
                self.conversation.memory.summary =
                    format!("{notes}\n{}", prose::tail(recent, LONGEST_SUMMARY / 2));
            }
            Err(_) => return Ok(false),
        }
        self.conversation.memory.after = self.marks[cut].position - 1;
        let mut tx = self.fenced().await?;
        conversations::remember(&mut tx, self.conversation.id, &self.conversation.memory).await?;
        tx.commit().await?;
        self.forget_first(cut);
        Ok(true)
    }
}
