//! A person in the fault run, who waits for each answer and remembers what they were told.

use std::collections::BTreeSet;
use std::time::Duration;

use fakes::chat::Seen;
use fakes::model::{Prompt, Step};
use rand::RngExt;
use rand::rngs::StdRng;
use reqwest::Method;
use reqwest::header::{LOCATION, ORIGIN};
use serde_json::json;

use super::storm::{Storm, count};
use crate::world::{Browser, Person, agent, within};

/// For one answer, through all the kills of an episode.
const PATIENCE: Duration = Duration::from_secs(90);
const TAP_AGAIN: Duration = Duration::from_secs(1);
const ALLOW: &str = "Allow once";
const RECONNECT: &str = "Reconnect Notion";
const GIVEN_UP: &str = "cut short 5 times";
/// Answers that say why a request came to nothing.
const EXCUSES: [&str; 3] = ["The model", GIVEN_UP, RECONNECT];

/// A request is `N: TEXT`. The model makes a dictated call once, and ends its answer with `(N)`.
pub fn script(prompt: &Prompt) -> Step {
    // Messages that were taken up together are one request of several lines.
    let said = prompt.last_user().rsplit("\n\n").next().unwrap_or_default();
    let resumed = said.split_once("Carry on with the request: ").map(|(_, request)| request);
    let line = resumed.unwrap_or(said).lines().last().unwrap_or_default();
    let (number, request) = line.split_once(": ").unwrap_or_default();
    match (prompt.last_result(), resumed, agent::dictated(request)) {
        (Some((_, result)), ..) => Step::say(format!("{result} ({number})")),
        (_, None, Some((tool, arguments))) => Step::call(tool, arguments),
        _ => Step::say(format!("Heard: {} ({number})", prompt.last_user())),
    }
}

pub struct Caller<'s> {
    pub storm: &'s Storm<'s>,
    pub person: Person,
    /// Their accounts at the provider are `NAME-N`, with a higher N at each sign-in.
    pub name: String,
    pub dice: StdRng,
    /// The N of the newest sign-in that they were told had worked.
    pub acknowledged: usize,
    /// The titles of the notes that they allowed.
    pub allowed: BTreeSet<String>,
}

impl Caller<'_> {
    pub async fn errand(&mut self) {
        match self.dice.random_range(0..10) {
            0 => drop(self.request(|_| "hello".into()).await),
            1 | 2 => drop(self.request(|_| "call mcp__local__echo".into()).await),
            3 | 4 => drop(self.request(|_| "call mcp__notion__whoami".into()).await),
            5 | 6 => self.sign_in().await,
            _ => self.write().await,
        }
    }

    /// With no fault left, their newest acknowledged sign-in or a later one must work.
    pub async fn check_credential(&mut self) {
        self.sent("/new", |seen| seen.shows("fresh")).await;
        let (_, answer) = self.request(|_| "call mcp__notion__whoami".into()).await;
        if !answer.shows(RECONNECT) {
            let account = self.account_in(&answer.text);
            assert!(account >= Some(self.acknowledged), "{} lost: {answer:#?}", self.acknowledged);
            self.acknowledged = account.unwrap();
            return;
        }
        // The one excuse is a rotated token that never got as far as being stored, and so used.
        let world = self.storm.world;
        let mut replays = world.provider.replays().into_iter();
        let replay = replays.rfind(|it| self.account_in(&it.account) >= Some(self.acknowledged));
        let (name, number) = (&self.name, self.acknowledged);
        let replay = replay.unwrap_or_else(|| panic!("{name}-{number} lost a live grant"));
        let bearer = format!("Bearer {}", replay.access_token);
        let used =
            world.notion.requests().iter().any(|it| it.header("authorization") == Some(&bearer));
        assert!(!used, "{} lost a token that had been used", self.name);
        count(&self.storm.tally.reconnects);
        self.connect().await;
    }

    /// Signs in until that works.
    pub async fn connect(&mut self) {
        let before = self.acknowledged;
        within(PATIENCE, "a sign-in", async || {
            self.sign_in().await;
            (self.acknowledged > before).then_some(())
        })
        .await;
    }

    async fn write(&mut self) {
        let title = |number| format!("note-{number}-");
        let call =
            |number| format!("call mcp__notion__create_note {}", json!({"title": title(number)}));
        let (number, card) = self.request(call).await;
        if !card.shows(ALLOW) {
            return;
        }
        count(&self.storm.tally.approvals);
        // They allow every card that they get for it, so a second ask would mean a second note.
        // A card whose sending was repeated leaves copies that keep their buttons.
        let (user, mut tapped) = (self.person.user(), Vec::new());
        within(PATIENCE, &format!("the result of {}", title(number)), async || {
            let mut later = user.dm().transcript();
            later.retain(|it| id(it) >= id(&card));
            let answered = later.iter().any(|it| is_answer(it, number));
            later.retain(|it| it.shows(ALLOW) && !(answered && tapped.contains(&it.id)));
            let Some(open) = later.last() else { return answered.then_some(()) };
            // It may be an earlier request's, whose answer they mistook for another's.
            let shown = open.text.split('"').find(|part| part.starts_with("note-"));
            self.allowed.insert(shown.expect("the card shows the title").to_owned());
            if tokio::time::timeout(TAP_AGAIN, user.taps(open, ALLOW)).await.is_ok() {
                tapped.push(open.id.clone());
            }
            None
        })
        .await;
    }

    async fn sign_in(&mut self) {
        let Self { storm, .. } = *self;
        let number = count(&storm.tally.messages);
        let answers = |seen: &Seen| seen.shows("Notion") || seen.shows(GIVEN_UP);
        let card = self.sent("/connect notion", answers).await;
        let Some(link) = card.buttons.iter().find_map(|button| button.url.clone()) else { return };
        let known = self.dice.random_bool(0.6);
        let browser = if known { self.person.browser.clone() } else { storm.world.browser() };
        let Some(Some(consent)) = storm.unless_killed(self.consent_page(&browser, &link)).await
        else {
            return;
        };
        let callback = storm.world.provider.consent(&consent, &format!("{}-{number}", self.name));
        let end = within(PATIENCE, "the last page", async || {
            let page = storm.unless_killed(browser.open(&callback)).await?;
            (!page.status.is_server_error() && !page.text().contains("One moment")).then_some(page)
        })
        .await;
        let connected = match end.shown_pin() {
            Some(pin) => {
                self.person.browser = browser;
                self.sent(&pin, |seen| seen.shows("PIN")).await;
                let ended = async || {
                    let shown = self.person.transcript().await.into_iter();
                    let mut cards = shown.filter(|it| id(it) >= id(&card));
                    cards.find(|it| it.shows("Connected,") || it.shows("Not connected"))
                };
                within(PATIENCE, "the end of a sign-in", ended).await.shows("Connected,")
            }
            None => end.text().contains("Connected,"),
        };
        if connected {
            self.acknowledged = number;
            count(&storm.tally.sign_ins);
        }
    }

    async fn consent_page(&self, browser: &Browser, link: &str) -> Option<String> {
        browser.open(link).await;
        let press = browser.request(Method::POST, link).header(ORIGIN, self.storm.world.url(""));
        let page = browser.send(press.form(&[("", "")])).await;
        let address = page.headers.get(LOCATION)?.to_str().unwrap();
        address.starts_with(&self.storm.world.provider.issuer()).then(|| address.to_owned())
    }

    /// Sends a numbered request, and waits for its answer or its approval card.
    async fn request(&self, text: impl Fn(usize) -> String) -> (usize, Seen) {
        let number = count(&self.storm.tally.messages);
        let answers = |seen: &Seen| is_answer(seen, number) || seen.shows(ALLOW);
        (number, self.sent(&format!("{number}: {}", text(number)), answers).await)
    }

    /// Commands go as text too, because Discord keeps no native one for a bot that is away.
    async fn sent(&self, text: &str, answers: impl Fn(&Seen) -> bool) -> Seen {
        let room = self.person.user().dm();
        let sent: u64 = self.person.user().chatters(&room, text).parse().unwrap();
        within(PATIENCE, &format!("an answer to {}'s {text:?}", self.name), async || {
            room.transcript().into_iter().find(|seen| id(seen) > sent && answers(seen))
        })
        .await
    }

    fn account_in(&self, text: &str) -> Option<usize> {
        text.split_once(&format!("{}-", self.name))?.1.split(' ').next()?.parse().ok()
    }
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = self.person.user().dm().transcript();
            for seen in &shown[shown.len().saturating_sub(20)..] {
                eprintln!("To {}: {:?} {:?}", self.name, seen.text, seen.labels());
            }
        }
    }
}

fn is_answer(seen: &Seen, number: usize) -> bool {
    seen.text.ends_with(&format!("({number})")) || EXCUSES.iter().any(|it| seen.shows(it))
}

fn id(seen: &Seen) -> u64 {
    seen.id.parse().unwrap()
}
