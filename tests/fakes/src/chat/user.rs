//! A person's account, and what they do with it.

use super::world::{Act, Kind, Message, World};
use super::{Answer, Chat, File, Modal, Platform, Room, Seen};
use crate::{discord, telegram};

#[derive(Clone)]
pub struct User {
    chat: Chat,
    id: u64,
}

impl User {
    pub(super) fn new(chat: Chat, id: u64) -> Self {
        Self { chat, id }
    }

    pub fn id(&self) -> String {
        self.id.to_string()
    }

    pub fn dm(&self) -> Room {
        Room::new(self.chat.clone(), self.chat.world.read(|world| world.dm(self.id).unwrap()))
    }

    /// Addresses the bot, and gives the message's id. A `/command` on the menu is sent natively,
    /// for which Discord needs the bot to be listening.
    pub async fn says(&self, room: &Room, text: &str) -> String {
        if self.chat.platform() == Platform::Discord && text.starts_with('/') {
            self.chat.menu().await;
            if let Some(act) = self.chat.world.read(|world| discord::command(world, text)) {
                self.chat.listening().await;
                return self.acts(room.id, &act).to_string();
            }
        }
        self.posts(self.addressing(room, text))
    }

    /// Writes exactly `text`, with no mention added.
    pub fn chatters(&self, room: &Room, text: &str) -> String {
        self.posts(Message::new(self.id, room.id, text))
    }

    pub fn edits(&self, message: &str, text: &str) {
        let id = message.parse().unwrap();
        let room = self.chat.world.change(|world| {
            let seen = &mut world.messages.get_mut(&id).unwrap().seen;
            text.clone_into(&mut seen.text);
            seen.edits += 1;
            seen.room
        });
        self.acts(room, &Act::Edit(id));
    }

    /// Replies to the message with the id `quoted`, and mentions the bot unless it wrote that one.
    pub fn quotes(&self, room: &Room, quoted: &str, text: &str) -> String {
        let quoted = quoted.parse().unwrap();
        let message = if self.chat.world.read(|world| world.is_bots(quoted)) {
            Message::new(self.id, room.id, text)
        } else {
            self.addressing(room, text)
        };
        self.posts(Message { quoted: Some(quoted), ..message })
    }

    /// On Telegram, `image/jpeg` goes as a photo and `audio/ogg` as a voice message.
    pub fn attaches(&self, room: &Room, file: File, caption: &str) -> String {
        let mut message = self.addressing(room, caption);
        message.seen.files.push(file);
        self.posts(message)
    }

    /// Presses the button whose label contains `label`, as `seen` showed it.
    pub async fn taps(&self, seen: &Seen, label: &str) -> Answer {
        let mut buttons = seen.buttons.iter().filter(|button| button.label.contains(label));
        let data = buttons.find_map(|button| button.data.clone());
        let data = data.unwrap_or_else(|| panic!("no button {label:?} to tap in {seen:#?}"));
        self.asks(seen.room, &Act::Tap { message: seen.id.parse().unwrap(), data }).await
    }

    /// Fills in inputs by name or label, and leaves the others as they are.
    pub async fn submits(&self, modal: &Modal, values: &[(&str, &str)]) -> Answer {
        let mut modal = modal.clone();
        for (key, value) in values {
            let field =
                modal.fields.iter_mut().find(|(name, label, _)| name == key || label == key);
            field.unwrap_or_else(|| panic!("the modal has no input {key:?}")).2 = (*value).into();
        }
        self.asks(modal.room, &Act::Submit(modal)).await
    }

    /// Discord's suggestions for a command's argument, as label and value.
    pub async fn completes(&self, command: &str, typed: &str) -> Vec<(String, String)> {
        self.chat.menu().await;
        let act = Act::Complete { command: command.into(), typed: typed.into() };
        match self.asks(self.dm().id, &act).await {
            Answer::Choices(choices) => choices,
            other => panic!("expected choices, got {other:#?}"),
        }
    }

    /// Waits for what Discord showed only to the sender of the native command with this id.
    pub async fn answer_to(&self, id: &str) -> Answer {
        let id = id.parse().unwrap();
        let answer = |world: &World| world.interactions[&id].answer.clone();
        self.chat.world.until("an answer", answer).await
    }

    /// Blocks the bot on Telegram, or turns direct messages off on Discord.
    pub fn closes_dms(&self) {
        self.dm().closes();
    }

    /// Turns this account into another bot, or on Telegram's groups an anonymous admin.
    pub fn is_a_bot(self) -> Self {
        self.chat.world.change(|world| world.bots.insert(self.id));
        self
    }

    fn addressing(&self, room: &Room, text: &str) -> Message {
        let text =
            self.chat.world.read(|world| match (world.rooms[&room.id].kind, world.platform) {
                (Kind::Private(_), _) => text.to_owned(),
                (_, Platform::Telegram) => telegram::addressed(text),
                (_, Platform::Discord) => discord::addressed(text),
            });
        Message::new(self.id, room.id, &text)
    }

    fn posts(&self, message: Message) -> String {
        let room = message.seen.room;
        let id = self.chat.world.change(|world| world.post(message));
        self.acts(room, &Act::Post(id));
        id.to_string()
    }

    async fn asks(&self, room: u64, act: &Act) -> Answer {
        self.chat.listening().await;
        self.answer_to(&self.acts(room, act).to_string()).await
    }

    fn acts(&self, room: u64, act: &Act) -> u64 {
        self.chat.world.change(|world| {
            let id = world.begin(room, act);
            let event = match world.platform {
                Platform::Telegram => telegram::update(world, id, self.id, act),
                Platform::Discord => discord::dispatch(world, id, self.id, act),
            };
            world.events.push(event);
            id
        })
    }
}
