//! Keeping the history short: its older part is replaced by the model's own notes on it.

use super::Turn;
use crate::conversations::history::Readers;
use crate::model::{self, Message, ModelError};
use crate::{Result, conversations, prose};

/// Past either, a history costs more time and money than it is worth, whatever the context holds.
const MOST_TOKENS: usize = 80_000;
const MOST_MESSAGES: usize = 200;
const LONGEST_SUMMARY: usize = 3000;

const TASK: &str = "Summarize this conversation in under 300 words, as notes for yourself. Keep facts, names, decisions and open requests.";

impl Turn<'_> {
    pub(super) fn tokens(&self) -> usize {
        self.messages.iter().map(Message::tokens).sum()
    }

    pub(super) async fn compact_if_long(&mut self) -> Result<()> {
        let (tokens, budget) = (self.tokens(), MOST_TOKENS.min(self.model.context_tokens() / 2));
        if tokens > budget || self.messages.len() > MOST_MESSAGES {
            Box::pin(self.compact(tokens.min(budget) / 3)).await?;
        }
        Ok(())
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
        let recent = &transcript[transcript.ceil_char_boundary(
            transcript.len().saturating_sub(self.model.context_tokens() * 2),
        )..];
        let messages = [Message::user(format!("{}\n\n{recent}", self.conversation.memory.summary))];
        let request = model::Request { system: TASK, messages: &messages, tools: &[] };
        match model::complete(&self.gateway.net, &self.model, request, &|_| ()).await {
            Ok(reply) => {
                self.count(reply.usage);
                self.conversation.memory.summary =
                    prose::shorten(reply.said.text.trim(), LONGEST_SUMMARY).into_owned();
            }
            // Asking again would not help, so the old notes stay and the chat goes on.
            Err(ModelError::ContextFull | ModelError::Refused { .. }) => {}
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
