//! What the model is reminded of, across restarts, crashes and the end of its context.

use fakes::model::{Prompt, Step, Turn};

use super::{FORMATS, heard, last_request, with_notes};
use crate::world::{Channel, Person, World, assert_has};

const SMALL_CONTEXT: usize = 8000;

/// The fake refuses a call with no result, and one replayed without the provider's signature.
#[tokio::test]
async fn a_turn_that_a_crash_cut_short_carries_on_in_every_format() {
    for format in FORMATS {
        let (world, owner, notes) = with_notes(World::on(Channel::Telegram).model(format)).await;
        owner.asks("I am vegetarian", "You said").await;
        notes.stall();
        owner.says("find my trip notes").await;
        notes.called("search_notes").await;

        world.kill().await;
        notes.release();
        world.start().await;

        owner.sees("Lisbon").await;
        assert_eq!(heard(&last_request(&world)), "I am vegetarian\nfind my trip notes");
    }
}

#[tokio::test]
async fn a_call_that_never_got_its_result_is_repaired_in_every_format() {
    for format in FORMATS {
        let (world, owner, notes) = with_notes(World::on(Channel::Discord).model(format)).await;
        notes.stall();
        owner.says("find my trip notes").await;
        notes.called("search_notes").await;
        owner.asks("/stop", "Stopped").await;
        world.restart().await;

        owner.asks("hello", "You said: hello").await;
        let is_repair =
            |turn: &Turn| matches!(turn, Turn::Result { text, .. } if text.contains("interrupted"));
        assert!(last_request(&world).turns.iter().any(is_repair), "{format:?}");
        assert_eq!(notes.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_history_is_summarized_before_it_outgrows_the_context() {
    for format in FORMATS {
        let (world, owner) = with_small_context(format).await;
        world.model.script(|prompt| summary(prompt).unwrap_or_else(|| acknowledgement(prompt)));

        for number in 0..10 {
            tell_at_length(&owner, number).await;
        }
        world.restart().await;
        tell_at_length(&owner, 10).await;

        assert!(world.model.requests().iter().all(|request| request.bytes < SMALL_CONTEXT * 4));
        let request = last_request(&world);
        assert_has(&request.system, &["They began with chapter 0"]);
        assert!(!heard(&request).contains("chapter 0"));
    }
}

#[tokio::test]
async fn an_outage_while_summarizing_forgets_nothing() {
    let (world, owner) = with_small_context(FORMATS[0]).await;
    world.model.script(|prompt| match summary(prompt) {
        Some(_) => Step::fail(429, "Slow down").retry_after(3600),
        None => acknowledgement(prompt),
    });

    for number in 0..6 {
        tell_at_length(&owner, number).await;
    }

    assert!(world.model.requests().iter().any(|request| summary(request).is_some()));
    assert_has(&heard(&last_request(&world)), &["chapter 0"]);
}

#[tokio::test]
async fn a_context_that_is_smaller_than_we_thought_is_met_by_compacting() {
    for format in FORMATS {
        let world = World::on(Channel::Telegram).model(format).start().await;
        let owner = world.owner().await;
        world.model.script(|prompt| match summary(prompt) {
            None if prompt.turns.len() > 4 => Step::context_full(),
            summary => summary.unwrap_or_else(|| acknowledgement(prompt)),
        });

        for number in 0..3 {
            tell_at_length(&owner, number).await;
        }
        assert_has(&last_request(&world).system, &["They began with chapter 0"]);
    }
}

#[tokio::test]
async fn each_request_starts_with_the_one_before_until_new() {
    for format in FORMATS {
        let (world, owner, _notes) = with_notes(World::on(Channel::Telegram).model(format)).await;
        owner.asks("hello", "You said: hello").await;
        owner.asks("find my trip notes", "Lisbon").await;
        owner.asks("thanks", "You said: thanks").await;

        // Only the date may differ, should the test run across midnight.
        let undated = |prompt: &Prompt| prompt.system.split("Today is").next().map(str::to_owned);
        for pair in world.model.requests().windows(2) {
            assert_eq!((undated(&pair[0]), &pair[0].tools), (undated(&pair[1]), &pair[1].tools));
            assert!(pair[1].turns.starts_with(&pair[0].turns), "{format:?}");
        }

        owner.asks("/new", "Starting afresh").await;
        owner.asks("again", "You said: again").await;
        assert_eq!(last_request(&world).turns, [Turn::User("again".into())]);
    }
}

async fn with_small_context(format: fakes::model::Format) -> (World, Person) {
    let context = format!("model.context_tokens = {SMALL_CONTEXT}");
    let world = World::on(Channel::Telegram).model(format).config(&context).start().await;
    let owner = world.owner().await;
    (world, owner)
}

async fn tell_at_length(owner: &Person, number: usize) {
    let text = format!("chapter {number}: {}", "and then ".repeat(400));
    owner.asks(&text, &format!("Noted chapter {number}.")).await;
}

fn acknowledgement(prompt: &Prompt) -> Step {
    Step::say(format!("Noted {}.", prompt.last_user().split(':').next().unwrap()))
}

/// The answer to a request for a summary, which keeps the first chapter only if it is shown it.
fn summary(prompt: &Prompt) -> Option<Step> {
    let knows_the_start = prompt.last_user().contains("chapter 0");
    let notes = if knows_the_start { "They began with chapter 0." } else { "They talked." };
    prompt.system.starts_with("Summarize").then(|| Step::say(notes))
}
