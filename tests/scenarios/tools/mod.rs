//! The owner decides what tools may do.

mod approvals;
mod changes;
mod limits;
mod switches;

use fakes::model::{Prompt, Step};
use fakes::service::{Options, Service};

use crate::world::{Channel, Person, World, agent, eventually};

/// A world whose file declares the open server `desk`, with `more` as its other settings.
async fn with_desk(channel: Channel, more: &str) -> (World, Service, Person) {
    let desk = Service::start(Options::default()).await;
    let (world, owner) = declaring(channel, &desk, more).await;
    (world, desk, owner)
}

async fn declaring(channel: Channel, desk: &Service, more: &str) -> (World, Person) {
    let config = format!("[agents.main.servers.desk]\nurl = '{}'\n{more}", desk.url());
    let world = World::on(channel).config(&config).start().await;
    world.model.script(reporting);
    let owner = world.owner().await;
    eventually("the first listing", async || {
        (!world.cli(["mcp", "servers", "--json"]).await.ok().contains(r#""checking""#))
            .then_some(())
    })
    .await;
    (world, owner)
}

/// The sensible agent, except that it repeats the gateway's note in place of calling again.
fn reporting(prompt: &Prompt) -> Step {
    match prompt.last_user() {
        note if note.starts_with("[Switchboard]") => Step::say(format!("Woken: {note}")),
        _ => agent::sensible(prompt),
    }
}

fn calls_of(service: &Service, tool: &str) -> usize {
    service.calls().iter().filter(|call| call.tool == tool).count()
}
