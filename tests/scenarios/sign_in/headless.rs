//! Signing in from a phone, with no public address and no terminal.

use std::time::Duration;

use fakes::provider::Options;
use regex::Regex;

use crate::world::{Channel, Person, Post, World, assert_has, on_channels};

on_channels!([Telegram, Discord]:
    the_address_that_failed_to_load_is_pasted_into_the_chat,
    a_device_code_is_entered_on_any_device_and_outlives_a_restart,
);

async fn headless(channel: Channel) -> (World, Person) {
    let provider = Options { device_code: true, ..Options::default() };
    let world = World::on(channel).no_public_url().provider(provider).start().await;
    let owner = world.owner().await;
    (world, owner)
}

async fn device_code(owner: &Person, card: &Post) -> String {
    card.tap("Use a code").await;
    let card = owner.sees("enter this code").await;
    let code = Regex::new("[0-9A-F]{4}-[0-9A-F]{4}").unwrap().find(&card.text);
    code.unwrap_or_else(|| panic!("no code in {}", card.text)).as_str().to_owned()
}

async fn the_address_that_failed_to_load_is_pasted_into_the_chat(channel: Channel) {
    let (world, owner) = headless(channel).await;
    let card = owner.asks("connect Notion and find my trip notes", "Connect Notion").await;
    assert_has(&card.text, &["will fail to load", "It asks for: notes"]);
    let stranded = world.provider.consent(&card.address(), "alice");

    world.member("Mona").await.asks(&stranded, "someone else's sign-in").await;
    assert_eq!(world.provider.counts().exchanges, 0);
    owner.asks(&format!("here it is: {stranded}"), "Connected,").await;
    owner.sees("Lisbon").await;
    owner.asks(&stranded, "That sign-in is over").await;
    assert_eq!(world.provider.counts().exchanges, 1);
}

async fn a_device_code_is_entered_on_any_device_and_outlives_a_restart(channel: Channel) {
    let (world, owner) = headless(channel).await;
    let card = owner.asks("connect Notion and find my trip notes", "Connect Notion").await;
    let code = device_code(&owner, &card).await;
    world.provider.until("a poll", |counts| counts.device_polls > 0).await;

    world.restart().await;
    world.provider.approve_device(&code, "alice");
    owner.sees("Connected,").await;
    owner.sees("Lisbon").await;
}

#[tokio::test]
async fn on_the_gateways_own_machine_the_callback_lands_and_wants_the_pin() {
    let (_world, owner) = headless(Channel::Telegram).await;
    let page = owner.card_for("notion").await.open().await.consent().await;
    owner.asks(&page.pin(), "Connected,").await;
}

#[tokio::test]
async fn a_device_code_that_is_declined_or_never_entered_is_reported() {
    let (world, owner) = headless(Channel::Telegram).await;
    let code = device_code(&owner, &owner.card_for("notion").await).await;
    world.provider.refuse_device(&code);
    owner.sees("Notion is not connected: the sign-in was declined").await;

    device_code(&owner, &owner.sees("Use a code").await).await;
    world.restart_ahead(Duration::from_mins(11)).await;
    owner.sees("Notion is not connected: the provider refused the sign-in (the code expired").await;
    assert_eq!(world.provider.live_grants(), 0);
}

#[tokio::test]
async fn a_forms_card_names_the_terminal_and_discord_takes_the_key_in_a_modal() {
    let (world, owner) = headless(Channel::Discord).await;
    let card = owner.card_for("ledger").await;
    assert_has(&card.text, &["switchboard mcp connect ledger", "public address"]);
    let modal = card.tap("Enter it here").await.modal();
    owner.user().submits(&modal, &[("key", world.key_of("alice"))]).await;
    owner.calls("ledger__whoami", "alice").await;
}
