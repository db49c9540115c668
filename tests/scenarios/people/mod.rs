//! Several people, their credentials, the groups that they meet in and the agents that they use.

mod agents;
mod credentials;
mod groups;
mod keys;
mod members;

use crate::world::{Channel, Person, World};

/// A world with its owner, Olive, and the member Max.
async fn household(channel: Channel) -> (World, Person, Person) {
    let world = World::on(channel).start().await;
    let (owner, member) = (world.owner().await, world.member("Max").await);
    (world, owner, member)
}
