//! O1 and O3 to O5: signing in, refreshing, and what ends a grant.

use fakes::provider::TokenEndpoint;
use futures::future::join_all;
use reqwest::Method;
use reqwest::header::HOST;
use url::Url;

use crate::story::{REQUEST, TRIP, state_of};
use crate::world::{Channel, Person, World, eventually};

async fn connected() -> (World, Person) {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    owner.connects_notion("alice").await;
    (world, owner)
}

fn parameter(url: &Url, name: &str) -> String {
    url.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned()
}

#[tokio::test]
async fn o1_each_try_has_its_own_state_and_verifier_and_works_once() {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    let offer = owner.asks(REQUEST, "Connect Notion").await.open().await;
    let (first, second) = (offer.proceed().await.url, offer.proceed().await.url);
    for name in ["state", "code_challenge"] {
        assert_ne!(parameter(&first, name), parameter(&second, name));
    }

    let callback = world.provider.consent(first.as_str(), "alice");
    let end = owner.browser.open(&callback).await;
    assert_eq!(world.browser().open(&callback).await.shown_pin(), None);
    owner.says(&end.pin()).await;
    owner.sees(TRIP).await;

    owner.browser.open(&callback).await;
    owner.browser.open(&world.provider.consent(first.as_str(), "mallory")).await;
    owner.browser.open(&world.provider.consent(second.as_str(), "mallory")).await;
    assert_eq!(world.provider.counts().exchanges, 1);
    owner.asks("find my trip notes", TRIP).await;
}

#[tokio::test]
async fn o1_a_callback_with_another_state_or_issuer_spends_no_code() {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    let card = owner.asks(REQUEST, "Connect Notion").await;

    for name in ["state=", "iss="] {
        let screen = card.open().await.proceed().await;
        let callback = world.provider.consent(screen.url.as_str(), "alice");
        let end = owner.browser.open(&callback.replace(name, &format!("{name}x"))).await;
        assert_eq!((end.shown_pin(), world.provider.counts().exchanges), (None, 0));
    }

    owner.confirms(&card.open().await.consent().await).await;
    owner.sees(TRIP).await;
}

#[tokio::test]
async fn o3_fifty_callers_make_one_refresh() {
    let (world, _owner) = connected().await;
    world.provider.expire_access_tokens();

    let call = || world.cli(["mcp", "call", "--tool", "mcp__notion__whoami", "--args", "{}"]);
    for output in join_all((0..50).map(|_| call())).await {
        assert!(output.ok().contains("alice"));
    }
    assert_eq!(world.provider.counts().refreshes, 1);
}

#[tokio::test]
async fn o3_a_refresh_outlives_its_cancelled_caller() {
    let (world, owner) = connected().await;
    hold_a_refresh(&world, &owner).await;

    owner.asks("/stop", "Stopped").await;
    world.provider.set_token_endpoint(TokenEndpoint::Up);

    owner.asks("find my trip notes", TRIP).await;
    assert_eq!((world.provider.counts().refreshes, world.provider.live_grants()), (1, 1));
}

#[tokio::test]
async fn o3_a_refresh_never_revives_a_disconnected_grant() {
    let (world, owner) = connected().await;
    hold_a_refresh(&world, &owner).await;

    world.cli(["mcp", "disconnect", "notion"]).await.ok();
    world.provider.set_token_endpoint(TokenEndpoint::Up);

    owner.sees("Connect Notion").await;
    assert_eq!(state_of(&world, "notion").await, "needs_sign_in");
    eventually("the revocation", async || (world.provider.live_grants() == 0).then_some(())).await;
    assert_eq!(world.notion.calls(), []);
}

async fn hold_a_refresh(world: &World, owner: &Person) {
    world.provider.expire_access_tokens();
    world.provider.set_token_endpoint(TokenEndpoint::StalledAfterIssuing);
    owner.says("find my trip notes").await;
    world.provider.until("the refresh", |counts| counts.refreshes == 1).await;
}

#[tokio::test]
async fn o4_an_outage_of_the_provider_or_the_server_ends_no_grant() {
    let (world, owner) = connected().await;

    world.provider.expire_access_tokens();
    world.provider.set_token_endpoint(TokenEndpoint::Down);
    owner.asks("find my trip notes", "could not be reached").await;
    assert_eq!(world.provider.counts().refreshes, 1);
    world.provider.set_token_endpoint(TokenEndpoint::Up);
    owner.asks("find my trip notes", TRIP).await;

    world.notion.down();
    owner.asks("find my trip notes", "could not be reached").await;
    world.notion.up();
    owner.asks("find my trip notes", TRIP).await;

    let counts = world.provider.counts();
    assert_eq!((counts.exchanges, counts.refreshes, counts.revocations), (1, 2, 0));
}

#[tokio::test]
async fn o5_a_forged_host_does_not_change_our_redirect() {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    let link = owner.asks(REQUEST, "Connect Notion").await.address();
    let browser = &owner.browser;
    let submit =
        || browser.request(Method::POST, &link).header("origin", world.url("")).form(&[("", "")]);

    let forged = browser.send(submit().header(HOST, "forged.example")).await;
    assert!(forged.status.is_client_error(), "{forged:?}");

    let screen = browser.follow(submit().header("x-forwarded-host", "forged.example")).await;
    assert_eq!(parameter(&screen.url, "redirect_uri"), world.url("/oauth/callback"));
}
