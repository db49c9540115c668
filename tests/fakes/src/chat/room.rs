//! A private chat, group or thread, and what the bot has written there.

use super::world::{BOT, Kind, World};
use super::{Chat, Seen};

#[derive(Clone)]
pub struct Room {
    chat: Chat,
    pub(super) id: u64,
}

impl Room {
    pub(super) fn new(chat: Chat, id: u64) -> Self {
        Self { chat, id }
    }

    /// A new forum topic or thread in this group.
    pub fn thread(&self, name: &str) -> Self {
        let id = self.chat.world.change(|world| world.add_room(name, Kind::Thread(self.id)));
        Self::new(self.chat.clone(), id)
    }

    /// Waits for a message of the bot's that shows `text`, in a revision not yet returned.
    pub async fn sees(&self, text: &str) -> Seen {
        let fresh = |world: &World| {
            let unseen = |it: &&Seen| !world.returned.contains(&(it.id.clone(), it.edits));
            self.shown(world).filter(unseen).find(|seen| seen.shows(text)).cloned()
        };
        let seen = self.chat.world.until(&format!("{text:?} in room {}", self.id), fresh).await;
        self.chat.world.change(|world| world.returned.insert((seen.id.clone(), seen.edits)));
        seen
    }

    /// The bot's messages as they stand, oldest first.
    pub fn transcript(&self) -> Vec<Seen> {
        self.chat.world.read(|world| self.shown(world).cloned().collect())
    }

    /// How often the bot has shown that it is typing.
    pub fn typing(&self) -> usize {
        self.chat.world.read(|world| world.rooms[&self.id].typing)
    }

    pub async fn sees_typing(&self) {
        let typing = |world: &World| (world.rooms[&self.id].typing > 0).then_some(());
        self.chat.world.until("the bot to type", typing).await;
    }

    /// The ids of the messages that the bot deleted, whoever wrote them.
    pub fn deleted(&self) -> Vec<String> {
        self.chat.world.read(|world| {
            let deleted =
                world.messages.values().filter(|it| it.deleted && it.seen.room == self.id);
            deleted.map(|message| message.seen.id.clone()).collect()
        })
    }

    /// Lets the bot delete other people's messages in this group.
    pub fn promotes_bot(&self) {
        self.chat.world.change(|world| world.room(self.id).moderated = true);
    }

    /// Deletes this thread, or removes the bot from this group.
    pub fn closes(&self) {
        self.chat.world.change(|world| world.room(self.id).closed = true);
    }

    fn shown<'w>(&self, world: &'w World) -> impl Iterator<Item = &'w Seen> {
        world.history(self.id).filter(|it| it.author == BOT).map(|message| &message.seen)
    }
}
