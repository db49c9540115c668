//! "Connect yourself to Notion", from the first start to a revoked grant, on every channel.

use fakes::model::Format;

use crate::world::{Channel, Person, World, assert_has, on_channels};

pub const REQUEST: &str = "connect yourself to Notion and find my trip notes";
pub const TRIP: &str = "Notes of alice: Trip notes: Lisbon";

on_channels!(
    the_agent_connects_itself_and_recovers_from_a_revoked_grant,
    a_key_goes_through_a_form_that_tries_it_first,
    commands_do_the_same_jobs_with_no_model,
    a_wrong_id_is_answered_with_the_nearest_entries,
);

async fn the_agent_connects_itself_and_recovers_from_a_revoked_grant(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;

    let card = owner.asks(REQUEST, "Connect Notion").await;
    assert!(!card.text.contains("://"), "the link is a button: {}", card.text);
    assert_eq!(card.markup.contains("<img"), channel == Channel::Dashboard, "Notion's logo");
    let offer = card.open().await;
    offer.shows("Notion").shows("main").shows("127.0.0.1").shows("notes");
    let end = offer.consent().await;
    assert_eq!(end.shown_pin().is_none(), channel == Channel::Dashboard, "{end:?}");
    owner.confirms(&end).await;
    assert_eq!(owner.sees("Connected, 5 tools").await.id, card.id, "the card itself changes");
    owner.sees(TRIP).await;
    owner.asks("call list_mcp_tools", "search_notes").await;

    world.provider.revoke_all();
    let card = owner.asks("find my trip notes", "Reconnect Notion").await;
    assert_has(&card.text, &["revoked", "notion-local"]);
    assert_eq!(world.provider.counts().refreshes, 1);
    assert_eq!(state_of(&world, "notion").await, "needs_reconnect");
    let end = card.open().await.consent().await;
    assert_eq!(end.shown_pin(), None, "the browser is remembered");
    owner.sees("Connected, 5 tools").await;
    owner.sees(TRIP).await;

    assert_eq!(world.notion.calls().len(), 2);
    assert_eq!((world.provider.counts().registrations, world.provider.live_grants()), (1, 1));
    assert!(!world.model.everything_received().contains("invalid_token"));
}

async fn a_key_goes_through_a_form_that_tries_it_first(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;

    let card = owner.asks("connect Ledger and find my trip notes", "Connect Ledger").await;
    let form = card.open().await;
    assert_has(&form.html, &["https://ledger.example/keys"]);
    let again = form.enter_key(&fakes::canary()).await;
    again.shows("refused");
    assert_ne!(state_of(&world, "ledger").await, "connected");

    owner.confirms(&again.enter_key(world.key_of("alice")).await).await;
    owner.sees("Connected, 5 tools").await;
    owner.sees(TRIP).await;
}

async fn commands_do_the_same_jobs_with_no_model(channel: Channel) {
    let world = World::on(channel).no_model().start().await;
    let owner = world.owner().await;

    let card = owner.asks("connect Notion", "Connect Notion").await;
    owner.confirms(&card.open().await.consent().await).await;
    owner.sees("Connected, 5 tools").await;
    owner.connects_ledger(world.key_of("alice")).await;
    assert_has(&owner.asks("/connections", "notion").await.text, &["ledger", "connected"]);
    owner.asks("/tools", "search_notes").await;

    owner.asks("/disconnect notion", "Disconnected").await;
    assert_eq!(world.provider.live_grants(), 0);
    assert_eq!(state_of(&world, "notion").await, "needs_sign_in");
    assert!(world.model.requests().is_empty());
}

async fn a_wrong_id_is_answered_with_the_nearest_entries(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    owner.asks(r#"call add_mcp_server {"id": "notoin-mcp"}"#, "notion").await;
    assert_eq!(world.cli(["mcp", "servers", "--json"]).await.json(), serde_json::json!([]));
}

#[tokio::test]
async fn the_story_runs_in_the_format_of_every_model() {
    for format in Format::ALL {
        let world = World::on(Channel::Telegram).model(format).start().await;
        let owner = world.owner().await;
        let card = owner.asks(REQUEST, "Connect Notion").await;
        owner.confirms(&card.open().await.consent().await).await;
        owner.sees(TRIP).await;
    }
}

#[tokio::test]
async fn two_agents_use_one_server_with_different_keys() {
    let second = "[agents.work]\ninstructions = 'Be brief.'";
    let world = World::on(Channel::Dashboard).config(second).start().await;
    let at_home = world.owner().await;
    let at_work = Person::in_dashboard(at_home.browser.clone(), "work").await;

    at_home.connects_ledger(world.key_of("alice")).await;
    at_work.connects_ledger(world.key_of("bob")).await;

    at_home.asks("find my trip notes", "Notes of alice").await;
    at_work.asks("find my trip notes", "Notes of bob").await;
}

#[tokio::test]
async fn the_first_start_makes_its_home_and_says_what_to_do_next() {
    let world = World::on(Channel::Telegram).no_public_url().prepare().await;
    world.set_variable("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.2 22");
    world.start().await;
    world.printed("ssh -L").await;

    let log = world.printed("?start=").await;
    let printed = |part| log.split_whitespace().find(|word| word.contains(part)).unwrap();
    let dashboard = world.browser().log_in(printed("/login/")).await;
    assert!(dashboard.status.is_success() && !dashboard.url.path().starts_with("/login"));

    let newcomer = world.stranger("Olive").await;
    newcomer
        .asks(&format!("/start {}", printed("?start=").split_once('=').unwrap().1), "Paired")
        .await;
    newcomer.asks("hello", "You said").await;
}

/// The owner's state of a server, as the command line gives it.
pub async fn state_of(world: &World, server: &str) -> String {
    let servers = world.cli(["mcp", "servers", "--json"]).await.json();
    let found = servers.as_array().unwrap().iter().find(|it| it["name"] == server);
    found.and_then(|it| it["state"].as_str()).unwrap_or_else(|| panic!("{servers:#}")).to_owned()
}
