//! Bad input gets a message that names the cause and the next step, and loses nothing.

use std::net::TcpListener;

use fakes::model::Step;

use crate::story::{REQUEST, TRIP};
use crate::world::{Channel, World, agent, assert_has, on_channels};

on_channels!([Telegram, Discord]: a_wrong_bot_token_is_named_and_the_dashboard_still_works);

async fn a_wrong_bot_token_is_named_and_the_dashboard_still_works(channel: Channel) {
    let world = World::on(channel).prepare().await;
    let variable = format!("{channel:?}_BOT_TOKEN").to_uppercase();
    world.set_variable(&variable, &format!("{}x", world.chat().token()));
    world.start().await;

    let source = if channel == Channel::Telegram { "BotFather" } else { "discord.com/developers" };
    assert_has(&world.printed(source).await, &[&format!("{channel:?}"), "token"]);
    world.owner_in_dashboard().await.asks("hello", "You said").await;
}

#[tokio::test]
async fn a_taken_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let world =
        World::on(Channel::Dashboard).config(&format!("listen = '{address}'")).prepare().await;

    assert_has(&world.cli(["serve"]).await.failure(), &[&address, "listen"]);
}

#[tokio::test]
async fn a_broken_configuration_names_its_line_and_leaves_a_running_gateway_alone() {
    let world = World::on(Channel::Dashboard).start().await;
    let owner = world.owner().await;
    owner.connects_notion("alice").await;

    world.write("switchboard.toml", "# Ours.\n[model\n");
    assert_has(&world.cli(["reload"]).await.failure(), &["switchboard.toml", "line 2"]);
    owner.asks("find my trip notes", TRIP).await;

    world.kill().await;
    assert_has(&world.cli(["serve"]).await.failure(), &["switchboard.toml", "line 2"]);
}

#[tokio::test]
async fn a_link_that_never_existed_says_how_to_get_one() {
    let world = World::on(Channel::Dashboard).start().await;
    for path in ["/connect/nosuchlink", "/oauth/callback?code=a&state=b", "/oauth/callback"] {
        let page = world.browser().open(path).await;
        assert!(page.shows("Go back to your chat").status.is_client_error(), "{page:?}");
    }
}

on_channels!(a_refused_consent_can_be_given_after_all, a_model_outage_is_named_and_loses_nothing);

async fn a_refused_consent_can_be_given_after_all(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;

    owner.asks(REQUEST, "Connect Notion").await.open().await.deny().await.shows("declined");
    let card = owner.sees("declined").await;
    assert_eq!(world.provider.counts().exchanges, 0);

    owner.confirms(&card.open().await.consent().await).await;
    owner.sees(TRIP).await;
}

async fn a_model_outage_is_named_and_loses_nothing(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    world.model.steps([Step::fail(503, "The engine is overloaded").retry_after(0)]);

    assert_has(&owner.asks("my code word is heron", "model server").await.text, &["again"]);
    owner.connects_notion("alice").await;

    world.model.script(agent::sensible);
    owner.asks("find my trip notes", TRIP).await;
    assert!(format!("{:?}", world.model.requests().last()).contains("heron"));
}
