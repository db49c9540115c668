//! People, who do the same things in the same words on every channel.

use std::ops::Deref;

use fakes::chat::{Answer, Chat, Room, Seen, User};

use super::dashboard::Thread;
use super::{Browser, Page, World};

#[derive(Clone)]
pub struct Person {
    /// Logged in on the dashboard channel. Elsewhere the gateway does not know it at first.
    pub browser: Browser,
    seat: Seat,
}

#[derive(Clone)]
enum Seat {
    Chat(User, Room),
    Dashboard(Thread),
}

/// A message or card as one person saw it.
#[derive(Clone)]
pub struct Post {
    seen: Seen,
    reader: Person,
}

impl World {
    /// Pairs or logs in the owner. Call it once.
    pub async fn owner(&self) -> Person {
        match &self.chat {
            Some(chat) => self.paired(chat, "Olive", "owner").await,
            None => self.owner_in_dashboard().await,
        }
    }

    /// The owner in the dashboard, whichever channel the world has.
    pub async fn owner_in_dashboard(&self) -> Person {
        let browser = self.browser();
        browser.log_in(self.cli(["login", "--json"]).await.json()["url"].as_str().unwrap()).await;
        Person::in_dashboard(browser, "main").await
    }

    /// Members get in through a chat, so a dashboard world is restarted with a bot for its first.
    pub async fn member(&self, name: &str) -> Person {
        if let Some(chat) = &self.chat {
            return self.paired(chat, name, "member").await;
        }
        let chat = self.members_chat.get_or_init(async || {
            let chat = Chat::telegram().await;
            self.configure_bot(&chat);
            self.restart().await;
            chat
        });
        self.paired(chat.await, name, "member").await.logs_in().await
    }

    /// Someone who has not paired or logged in.
    pub async fn stranger(&self, name: &str) -> Person {
        match &self.chat {
            Some(chat) => self.stranger_on(chat, name).await,
            None => Person::in_dashboard(self.browser(), "main").await,
        }
    }

    /// Pairs someone as `owner` or `member`, on any chat that the configuration names.
    pub async fn paired(&self, chat: &Chat, name: &str, role: &str) -> Person {
        let invitation = self.cli(["pair", "--role", role, "--json"]).await.json();
        let person = self.stranger_on(chat, name).await;
        person.asks(&format!("/pair {}", invitation["code"].as_str().unwrap()), "Paired").await;
        person
    }

    async fn stranger_on(&self, chat: &Chat, name: &str) -> Person {
        chat.listening().await;
        let user = chat.user(name);
        Person { browser: self.browser(), seat: Seat::Chat(user.clone(), user.dm()) }
    }
}

impl Person {
    /// Whoever `browser` is logged in as, in a new thread with `agent`.
    pub async fn in_dashboard(browser: Browser, agent: &str) -> Self {
        Self { seat: Seat::Dashboard(Thread::start(&browser, agent).await), browser }
    }

    /// The same person in the dashboard, by way of `/login`.
    pub async fn logs_in(&self) -> Self {
        self.browser.log_in(&self.asks("/login", "dashboard").await.address()).await;
        Self::in_dashboard(self.browser.clone(), "main").await
    }

    /// The same person, speaking and reading in a group or thread.
    pub fn within(&self, room: &Room) -> Self {
        Self { browser: self.browser.clone(), seat: Seat::Chat(self.user().clone(), room.clone()) }
    }

    /// Their account, for what only a chat platform has.
    pub fn user(&self) -> &User {
        let Seat::Chat(user, _) = &self.seat else { panic!("this person is in the dashboard") };
        user
    }

    pub async fn says(&self, text: &str) {
        match &self.seat {
            Seat::Chat(user, room) => drop(user.says(room, text).await),
            Seat::Dashboard(thread) => drop(thread.say(text).await),
        }
    }

    /// Waits for a message or card that shows `text`, in a revision that they have not yet seen.
    pub async fn sees(&self, text: &str) -> Post {
        self.reads(&match &self.seat {
            Seat::Chat(_, room) => room.sees(text).await,
            Seat::Dashboard(thread) => thread.sees(text).await,
        })
    }

    /// Says `text`, and waits for a reply that shows `reply`.
    pub async fn asks(&self, text: &str, reply: &str) -> Post {
        self.says(text).await;
        self.sees(reply).await
    }

    /// Someone else's post, for this person to open or tap.
    pub fn reads(&self, seen: &Seen) -> Post {
        Post { seen: seen.clone(), reader: self.clone() }
    }

    /// What the bot has written to them here, as it stands.
    pub async fn transcript(&self) -> Vec<Seen> {
        match &self.seat {
            Seat::Chat(_, room) => room.transcript(),
            Seat::Dashboard(thread) => thread.transcript().await,
        }
    }

    /// Sends the PIN, if the page on which a flow ended shows one.
    pub async fn confirms(&self, page: &Page) {
        if let Some(pin) = page.shown_pin() {
            self.says(&pin).await;
        }
    }

    /// Connects Notion by command, as the provider's `account`.
    pub async fn connects_notion(&self, account: &str) {
        let card = self.asks("/connect notion", "Connect Notion").await;
        self.confirms(&card.open().await.consent_as(account).await).await;
        self.sees("Connected").await;
    }

    /// Connects Ledger by command.
    pub async fn connects_ledger(&self, key: &str) {
        let card = self.asks("/connect ledger", "Connect Ledger").await;
        self.confirms(&card.open().await.enter_key(key).await).await;
        self.sees("Connected").await;
    }
}

impl Post {
    /// The address behind the first button that has one, or else the first masked link.
    pub fn address(&self) -> String {
        self.link("")
    }

    /// Opens [`Self::address`] in the reader's browser.
    pub async fn open(&self) -> Page {
        self.reader.browser.open(&self.address()).await
    }

    /// Presses the button whose label contains `label`. The dashboard's answer is its next page.
    pub async fn tap(&self, label: &str) -> Answer {
        if let Seat::Chat(user, _) = &self.reader.seat {
            return user.taps(&self.seen, label).await;
        }
        let mut buttons = self.buttons.iter().filter(|button| button.label.contains(label));
        let data = buttons.find_map(|button| button.data.as_deref());
        let data = data.unwrap_or_else(|| panic!("no button {label:?} in {:#?}", self.seen));
        Answer::Notice(self.reader.browser.post("/taps", &[("data", data)]).await.text())
    }
}

impl Deref for Post {
    type Target = Seen;

    fn deref(&self) -> &Seen {
        &self.seen
    }
}
