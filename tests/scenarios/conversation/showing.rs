//! What a chat shows of a turn, and the commands that it offers.

use fakes::model::{Hold, Step};
use serde_json::json;

use super::with_notes;
use crate::world::{Channel, World, assert_has, eventually, on_channels};

on_channels!([Telegram, Discord]:
    a_long_turn_types_and_then_edits_one_message,
    a_long_reply_arrives_whole_and_rendered,
    every_command_in_the_help_is_on_the_native_menu,
);

async fn a_long_turn_types_and_then_edits_one_message(channel: Channel) {
    let (world, owner, notes) = with_notes(World::on(channel)).await;
    let hold = Hold::new();
    world.model.steps([
        Step::say("Looking.").and_call("mcp__notes__search_notes", json!({ "query": "trip" })),
        Step::say("You go to Lisbon.").held(&hold),
    ]);
    notes.stall();

    owner.says("where do I go?").await;
    owner.user().dm().sees_typing().await;
    let working = owner.sees("search_notes").await;
    notes.release();
    assert_eq!(owner.sees("You go to Lisbon.").await.id, working.id, "the text streams into it");
    hold.release();

    assert_eq!(owner.times_shown("Looking.").await, 1);
    assert_eq!(owner.times_shown("Lisbon").await, 1);
    assert_eq!(owner.times_shown("search_notes").await, 0);
}

async fn a_long_reply_arrives_whole_and_rendered(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let link = "https://example.com/a_b?client_id=1&redirect_uri=2";
    let (faces, code) = ("🙂".repeat(3000), "let answer = 42;\n".repeat(300));
    world
        .model
        .steps([Step::say(format!("**Bold** {faces} {link}\n\n```rust\n{code}```\n\nFin."))]);

    owner.asks("tell me everything", "Fin.").await;

    let parts = owner.transcript().await;
    let whole: String = parts.iter().map(|part| part.text.as_str()).collect();
    assert_eq!(whole.matches('🙂').count(), 3000);
    assert_eq!(whole.matches("let answer = 42;").count(), 300);
    assert!(parts.iter().any(|part| part.shows(link)));
    let (bold, fence) =
        if channel == Channel::Telegram { ("<b>Bold</b>", "<pre>") } else { ("**Bold**", "```") };
    assert!(parts.iter().any(|part| part.markup.contains(bold)));
    let mut listings = parts.iter().filter(|part| part.shows("let answer"));
    assert!(listings.all(|part| part.markup.contains(fence)));
}

async fn every_command_in_the_help_is_on_the_native_menu(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;

    let help = owner.asks("/help", "Or use a command").await;
    let lines = help.text.lines().filter_map(|line| line.split_once('/'));
    let listed: Vec<_> = lines.filter_map(|(_, rest)| rest.split([' ', ':']).next()).collect();
    assert_eq!(listed, world.chat().menu().await);
    assert_has(&help.text, &["/connect", "/agent", "/model", "/new", "/stop"]);

    owner.asks("/frobnicate", "There is no command /frobnicate").await;
    owner.asks("/etc/hosts is empty", "You said: /etc/hosts").await;
}

#[tokio::test]
async fn discord_completes_connect_from_the_directory_for_paired_people() {
    let world = World::on(Channel::Discord).start().await;
    let (owner, stranger) = (world.owner().await, world.stranger("Sam").await);

    // Discord's deadline makes a slow answer an empty one.
    let best = async || owner.user().completes("connect", "noti").await.into_iter().next();
    assert_eq!(eventually("a completion", best).await, ("Notion".into(), "notion".into()));
    assert_eq!(stranger.user().completes("connect", "noti").await, []);
}
