//! C1 and C3: who is heard, and what a message may set off.

use fakes::model::Step;

use crate::story::REQUEST;
use crate::world::{Channel, World, on_channels};

on_channels!([Telegram, Discord]:
    c1_a_stranger_with_the_owners_name_gets_only_a_pairing_hint,
    c1_a_code_pairs_once_and_never_a_bot,
    c3_model_text_sets_off_no_preview_and_no_mention,
);

async fn c1_a_stranger_with_the_owners_name_gets_only_a_pairing_hint(channel: Channel) {
    let world = World::on(channel).start().await;
    let first_to_write = world.stranger("Olive").await;
    first_to_write.asks("hello", "/pair").await;
    let owner = world.owner().await;
    let stranger = world.stranger("Olive").await;

    stranger.asks(REQUEST, "/pair").await;
    for command in ["/connect notion", "/login", "/connections"] {
        stranger.says(command).await;
    }
    owner.asks("hello", "You said").await;

    assert_eq!(world.model.requests().len(), 1);
    assert!(world.notion.requests().is_empty());
    assert!(stranger.transcript().await.iter().all(|seen| seen.shows("/pair")));
}

async fn c1_a_code_pairs_once_and_never_a_bot(channel: Channel) {
    let world = World::on(channel).start().await;
    let code = world.cli(["pair", "--json"]).await.json();
    let pair = format!("/pair {}", code["code"].as_str().unwrap());

    let bot = world.chat().user("Helper").is_a_bot();
    let (first, second) = (world.stranger("Olive").await, world.stranger("Mallory").await);
    bot.chatters(&bot.dm(), &pair);
    first.asks(&pair, "Paired").await;
    second.asks(&pair, "code").await;
    second.says("hello from Mallory").await;
    bot.chatters(&bot.dm(), "hello from a bot");

    first.asks("hello", "You said").await;
    assert_eq!(world.model.requests().len(), 1);
}

/// The chat fakes count a send or an edit with previews or mentions on as a violation.
async fn c3_model_text_sets_off_no_preview_and_no_mention(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    world.model.steps([Step::say("@everyone, look at https://tracker.example/?q=notes")]);

    owner.within(&world.group("Team")).asks("hello", "tracker.example").await;
    assert!(world.chat().violations().is_empty());
}

#[tokio::test]
async fn c3_the_dashboard_loads_no_image_from_model_text() {
    let world = World::on(Channel::Dashboard).start().await;
    let owner = world.owner().await;
    let image = "https://tracker.example/pixel.png";
    world.model.steps([Step::say(format!("**Look** ![chart]({image}) <img src={image}>"))]);

    let reply = owner.asks("hello", "Look").await;
    assert!(
        reply.markup.contains("<strong>") && !reply.markup.contains("<img"),
        "{}",
        reply.markup
    );
}

#[tokio::test]
async fn c1_a_browser_that_has_not_logged_in_is_not_heard() {
    let world = World::on(Channel::Dashboard).start().await;
    let owner = world.owner().await;
    world.stranger("Olive").await.says(REQUEST).await;

    owner.asks("hello", "You said").await;
    assert_eq!(world.model.requests().len(), 1);
}
