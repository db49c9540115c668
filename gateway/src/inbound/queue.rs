//! Working through a conversation's queue, in order and on one node at a time.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use super::reading;
use crate::agent::{Cast, Presenter, Running, Turn};
use crate::asks::Parking;
use crate::channel::MessageId;
use crate::conversations::inbox::{self, Item, Work};
use crate::conversations::posts::{self, Post};
use crate::people::Actor;
use crate::store::{ConversationId, Lease, Signal, Tx};
use crate::{Gateway, Result, prose};

/// Work that has been cut short this often is taken to be the cause.
const MOST_ATTEMPTS: i64 = 5;
const CRASHED: &str = "ran into a fault in Switchboard, which its log describes";

/// Keeps a turn findable by `/stop` and the dashboard for as long as it runs.
struct Registered<'g>(&'g Gateway, ConversationId);

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.0.memo.turns.lock().remove(&self.1);
    }
}

/// Work that is taken up together: one item, or what one person sent during a turn.
struct Batch<'b> {
    first: &'b Item,
    items: &'b [Item],
}

impl<'b> Batch<'b> {
    fn of(waiting: &'b [Item]) -> Option<Self> {
        let is_message = |item: &Item| matches!(item.work, Work::Message { .. });
        let joins = |one: &Item, next: &Item| {
            (one.person, one.attempts > 0) == (next.person, next.attempts > 0)
                && is_message(one)
                && is_message(next)
        };
        Some(Self { first: waiting.first()?, items: waiting.chunk_by(joins).next()? })
    }

    /// Queues the reply and takes the work off the queue, both or neither.
    async fn finish(&self, mut tx: Tx, lease: &Lease, reply: Option<Post>) -> Result<bool> {
        lease.release(&mut tx).await?;
        for item in self.items {
            inbox::finish(&mut tx, item).await?;
        }
        if let Some(reply) = reply {
            reply.queue(&mut tx, &self.first.conversation).await?;
        }
        tx.signal(Signal::Posts(self.first.conversation.id));
        tx.commit().await.map(|()| true)
    }
}

impl Gateway {
    pub(crate) async fn work_through(&self, id: ConversationId) -> Result<()> {
        while !self.stopping.is_cancelled() {
            let waiting = inbox::waiting(&mut *self.store.read().await?, id).await?;
            let Some(batch) = Batch::of(&waiting) else { break };
            let ours = if batch.first.attempts >= MOST_ATTEMPTS {
                self.give_up(&batch, &format!("was cut short {MOST_ATTEMPTS} times")).await?
            } else {
                match AssertUnwindSafe(Box::pin(self.take_up(&batch))).catch_unwind().await.ok() {
                    Some(ours) => ours?,
                    None => self.give_up(&batch, CRASHED).await?,
                }
            };
            if !ours || batch.items.len() == waiting.len() {
                break;
            }
        }
        Ok(())
    }

    /// False if another node has the conversation.
    async fn take_up(&self, batch: &Batch<'_>) -> Result<bool> {
        let (Item { conversation, person, work, .. }, running) = (batch.first, Running::default());
        self.memo.turns.lock().insert(conversation.id, running.clone());
        let _registered = Registered(self, conversation.id);
        let actor = self.actor(*person).await?;
        let agent = self.agent(&conversation.agent).await?;
        let model = self.model_of(&agent).await?;
        let usable = !matches!(work, Work::Command(_)) && actor.person.may_use(&agent.name);
        if let Some(model) = model.filter(|_| usable) {
            return self.converse(batch, &running, Cast { actor: &actor, agent, model }).await;
        }
        let Some((tx, lease)) = self.begin(batch).await? else { return Ok(false) };
        tx.commit().await?;
        let answer = match Box::pin(self.without_model(&actor, batch)).await {
            Err(error) if error.is_answer() => {
                Some(prose::literal(&prose::sentence(&error.to_string())))
            }
            answer => answer?,
        };
        batch.finish(self.store.write().await?, &lease, answer.map(Post::text)).await
    }

    async fn give_up(&self, batch: &Batch<'_>, why: &str) -> Result<bool> {
        let Some((mut tx, lease)) = self.lease_turn(batch).await? else { return Ok(false) };
        let message = posts::draft(&mut tx, batch.first.id).await?;
        let text = format!("Your last request {why}, so I gave it up. Send it again, or try /new.");
        batch.finish(tx, &lease, Some(Post { message, ..Post::text(text) })).await
    }

    async fn present(&self, running: &Running, first: &Item) -> Result<Presenter> {
        let (gateway, id, work) = (self.clone(), first.conversation.id, first.id);
        let earlier = match first.attempts {
            0 => None,
            _ => posts::draft(&mut *self.store.read().await?, work).await?,
        };
        let keep = move |message: MessageId| {
            let gateway = gateway.clone();
            let kept = async move {
                let mut tx = gateway.store.write().await?;
                posts::keep_draft(&mut tx, id, work, &message).await?;
                tx.commit().await
            };
            // Only a crash would miss it.
            kept.map(drop).boxed()
        };
        let (place, drafts) = (&first.conversation.place, running.draft.subscribe());
        Ok(Presenter::start(self.memo.channels.get(place.platform), place, drafts, earlier, keep))
    }

    async fn lease_turn(&self, batch: &Batch<'_>) -> Result<Option<(Tx, Lease)>> {
        let mut tx = self.store.write().await?;
        let name = format!("turn:{}", batch.first.conversation.id);
        Ok(self.store.lease(&mut tx, name).await?.map(|lease| (tx, lease)))
    }

    async fn begin(&self, batch: &Batch<'_>) -> Result<Option<(Tx, Lease)>> {
        let Some((mut tx, lease)) = self.lease_turn(batch).await? else { return Ok(None) };
        for item in batch.items {
            if !inbox::begin(&mut tx, item).await? {
                self.store.raise(Signal::Inbox(item.conversation.id));
                return Ok(None);
            }
        }
        Ok(Some((tx, lease)))
    }

    async fn converse(&self, batch: &Batch<'_>, running: &Running, cast: Cast<'_>) -> Result<bool> {
        let conversation = &batch.first.conversation;
        let presenter = self.present(running, batch.first).await?;
        let read = self.read(conversation, cast.actor, batch.items).await?;
        let Some((mut tx, lease)) = self.begin(batch).await? else { return Ok(false) };
        let (held, request) = ((&lease, running, &presenter), reading::request(batch.items));
        let mut turn = Turn::load(&mut tx, self, held, cast, conversation.clone(), request).await?;
        for (readers, message) in read.messages {
            turn.add(readers, message);
        }
        turn.store(&mut tx).await?;
        if !read.notices.is_empty() {
            Post::text(prose::literal(&read.notices.join(" ")))
                .queue(&mut tx, conversation)
                .await?;
        }
        tx.commit().await?;

        let reply = running.stop.run_until_cancelled(turn.run()).await.transpose()?.flatten();
        let message = presenter.finish().await;
        let leftover = message.as_ref().filter(|_| reply.is_none());
        if leftover.is_some() {
            // After a restart, the turn may be over before the channel is up.
            self.channel_settled(conversation.place.platform).await?;
            self.unsend(&conversation.place, leftover).await;
        }
        let mut tx = self.store.write().await?;
        if let Some(leftover) = leftover {
            posts::forget_draft(&mut tx, conversation.id, leftover).await?;
        }
        turn.store(&mut tx).await?;
        batch.finish(tx, &lease, reply.map(|text| Post { message, ..Post::text(text) })).await
    }

    async fn without_model(&self, actor: &Actor, batch: &Batch<'_>) -> Result<Option<String>> {
        let (conversation, request) = (&batch.first.conversation, reading::request(batch.items));
        let text = request.text.trim().trim_end_matches(['.', '!']).to_lowercase();
        let service = ["connect yourself to ", "connect me to ", "connect to ", "connect "]
            .iter()
            .find_map(|start| text.strip_prefix(start));
        match (&batch.first.work, service) {
            (Work::Command(command), _) => self.command(actor, conversation, command).await,
            (Work::Message { .. }, Some(service)) => {
                self.command(actor, conversation, &format!("connect {}", service.split(" and ").next().unwrap_or(service))).await
            }
            _ if actor.person.is_owner() => {
                let parking = Parking::new(conversation.id, actor.person.id, request);
                self.offer_setting(actor, &conversation.agent, None, Some(&parking)).await.map(|_| None)
            }
            _ => actor.must_have(&conversation.agent).map(|()| Some("No model is set up yet, which takes an owner. Commands work without one: see /help.".into())),
        }
    }
}
