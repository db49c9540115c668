//! Everyday conversation: what is shown, what is remembered, and what survives faults.

mod attachments;
mod delivery;
mod history;
mod models;
mod order;
mod showing;
mod tools;

use fakes::model::{Format, Prompt, Turn};
use fakes::service::{Options, Service};

use crate::world::{Builder, Person, World, eventually};

const FORMATS: [Format; 3] = [Format::OpenAi, Format::Anthropic, Format::Gemini];

/// A world whose agent has the open server `notes`, with its owner paired.
async fn with_notes(builder: Builder) -> (World, Person, Service) {
    let notes = Service::start(Options::default()).await;
    let (world, owner) = serving(builder, &notes).await;
    (world, owner, notes)
}

/// As [`with_notes`], for a service that the test has prepared.
async fn serving(builder: Builder, notes: &Service) -> (World, Person) {
    let server = format!("[agents.main.servers.notes]\nurl = '{}'\nwrites = 'allow'", notes.url());
    let world = builder.config(&server).start().await;
    all_connected(&world).await;
    let owner = world.owner().await;
    (world, owner)
}

async fn all_connected(world: &World) {
    eventually("every server to connect", async || {
        let servers = world.cli(["mcp", "servers", "--json"]).await.json();
        servers.as_array()?.iter().all(|server| server["state"] == "connected").then_some(())
    })
    .await;
}

/// The request that reached the model last.
pub fn last_request(world: &World) -> Prompt {
    world.model.requests().pop().expect("the model was never asked")
}

/// All that people said in a request. Some formats join messages that follow each other.
pub fn heard(prompt: &Prompt) -> String {
    let said = prompt.turns.iter().filter_map(|turn| match turn {
        Turn::User(text) => Some(text.as_str()),
        _ => None,
    });
    said.collect::<Vec<_>>().join("\n")
}

impl Person {
    /// Waits until all that they sent here is answered in full. A command queues behind it.
    pub async fn waits_for_quiet(&self) {
        self.asks("/help", "Or use a command").await;
    }

    /// How many of the bot's messages here show `text`, once it is quiet.
    pub async fn times_shown(&self, text: &str) -> usize {
        self.waits_for_quiet().await;
        self.transcript().await.iter().filter(|seen| seen.shows(text)).count()
    }
}
