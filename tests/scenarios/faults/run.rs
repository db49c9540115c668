//! The fault run: people talk, sign in and approve writes on both chat platforms through a storm.
//!
//! `FAULT_KILLS` sets its length and `FAULT_SEED` its choices. The order in which the gateway's tasks
//! run is not seeded, so a failure may need a few tries to come back.

use std::cell::Cell;
use std::collections::BTreeSet;

use fakes::Watched;
use fakes::chat::Chat;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::caller::{self, Caller};
use super::children::Children;
use super::storm::{Storm, Tally};
use crate::world::{Channel, World};

/// The fakes remember every request, so a long run moves on to a new deployment.
const KILLS_IN_ONE_WORLD: usize = 50;
const PEOPLE: [&str; 4] = ["ada", "ben", "cleo", "dev"];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect("it must be a number"))
}

#[tokio::test]
async fn nothing_is_lost_repeated_or_leaked_in_a_storm_of_faults() {
    let (kills, seed) = (setting("FAULT_KILLS", 15), setting("FAULT_SEED", 1));
    let (mut dice, tally) = (StdRng::seed_from_u64(seed as u64), Tally::default());
    let Tally { database_cuts, kills_with_children, writes, refreshes, .. } = &tally;
    let tried = [database_cuts, kills_with_children, writes, refreshes];
    // A short run goes on until it has tried everything.
    while tally.kills.get() < kills || tried.iter().any(|count| count.get() == 0) {
        let done = tally.kills.get();
        assert!(done < kills + 2 * KILLS_IN_ONE_WORLD, "something never happens: {tally:?}");
        let more = kills.saturating_sub(done).clamp(10, KILLS_IN_ONE_WORLD);
        Box::pin(weather(&mut dice, &tally, done + more)).await;
        println!("seed {seed}: {tally:?}");
    }
}

/// The world's teardown looks for canaries and panics.
async fn weather(dice: &mut StdRng, tally: &Tally, kills: usize) {
    let (world, discord) = (World::on(Channel::Telegram).prepare().await, Chat::discord().await);
    world.configure_bot(&discord);
    world.model.script(caller::script);
    let (chats, children) = ([world.chat().clone(), discord], Children::of(&world));
    let storm = Storm { world: &world, tally, chats, children, life: Watched::new(Some(0)) };
    world.start().await;
    let mut callers = Vec::new();
    for (at, name) in PEOPLE.into_iter().enumerate() {
        let role = if at == 0 { "owner" } else { "member" };
        let mut caller = Caller {
            storm: &storm,
            person: world.paired(&storm.chats[at % 2], name, role).await,
            name: name.into(),
            dice: StdRng::from_rng(dice),
            acknowledged: 0,
            allowed: BTreeSet::new(),
        };
        caller.connect().await;
        callers.push(caller);
    }

    while tally.kills.get() < kills {
        let over = Cell::new(false);
        let strikes = async {
            for _ in 0..dice.random_range(2..=8).min(kills - tally.kills.get()) {
                storm.strike(dice).await;
            }
            over.set(true);
        };
        let errands = callers.iter_mut().map(async |caller| {
            while !over.get() {
                caller.errand().await;
            }
            caller.check_credential().await;
        });
        tokio::join!(strikes, join_all(errands));
    }

    check_writes(&world, &callers, tally).await;
    tally.refreshes.update(|count| count + world.provider.counts().refreshes);
    for chat in &storm.chats {
        assert!(!chat.everything_sent().contains(fakes::CANARY), "a secret is in the chat");
        let violations = chat.forgives();
        assert!(violations.is_empty(), "{violations:#?}");
    }
}

/// A note is made only if it was allowed, at most once, and exactly once if the person was told so.
async fn check_writes(world: &World, callers: &[Caller<'_>], tally: &Tally) {
    let mut writes = world.notion.calls();
    writes.retain(|call| call.tool == "create_note");
    tally.writes.update(|count| count + writes.len());
    for caller in callers {
        let shown = caller.person.transcript().await;
        for title in &caller.allowed {
            let made = writes.extract_if(.., |call| call.arguments["title"] == **title).count();
            let told = shown.iter().any(|seen| seen.shows(&format!("Created \"{title}\"")));
            assert!((usize::from(told)..=1).contains(&made), "{title} was made {made} times");
        }
    }
    assert_eq!(writes, [], "nobody allowed these");
}
