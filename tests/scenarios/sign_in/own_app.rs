//! The form for an OAuth app of the person's own.

use fakes::provider::{Options, Registration};

use super::{owner_of, with_provider};
use crate::world::{Channel, Page, World, assert_has, on_channels};

on_channels!(an_entry_that_needs_an_own_app_opens_on_its_form_and_asks_only_once);

async fn enter(form: &Page, id: &str, secret: &str) -> Page {
    form.press("Continue", &[("client_id", id), ("client_secret", secret)]).await
}

async fn an_entry_that_needs_an_own_app_opens_on_its_form_and_asks_only_once(channel: Channel) {
    let world = World::on(channel).prepare().await;
    let marked = "auth = ['oauth-own-app']\nconsole_url = 'https://crm.example/apps'";
    world.list("acme", "Acme", &world.notion, marked);
    let owner = owner_of(&world).await;
    let redirect = world.url("/oauth/callback");
    let (id, secret) = world.provider.add_client(&redirect);

    let form = owner.card_for("acme").await.open().await;
    assert_has(&form.html, &[&redirect, "data-copy", "https://crm.example/apps"]);
    assert_has(&form.html, &["Connect yourself to Composio, and reach Acme through it"]);
    owner.finishes(&enter(&form, &id, &secret).await.consent().await).await;
    assert_eq!(world.server_in("acme", "connected").await["client_id"], id);

    owner.asks("/disconnect acme", "Disconnected").await;
    world.restart().await;
    let again = owner.card_for("acme").await.open().await;
    assert!(!again.html.contains("client_secret"), "{again:?}");
    owner.finishes(&again.consent().await).await;
    assert_eq!(world.provider.counts().registrations, 0);
}

#[tokio::test]
async fn an_unlisted_server_that_turns_out_to_need_an_own_app_comes_back_to_the_form() {
    for registration in [Registration::Absent, Registration::Refusing] {
        let world = with_provider(Options { registration, ..Options::default() }).await;
        let wiki = world.guarded_service().await;
        world.declares("wiki", &wiki, "");
        let owner = owner_of(&world).await;
        let (id, secret) = world.provider.add_client(&world.url("/oauth/callback"));

        let mut form = owner.card_for("wiki").await.open().await;
        if registration == Registration::Refusing {
            form = form.press("Continue", &[]).await;
        }
        form.shows("needs an OAuth app of your own");
        owner.finishes(&enter(&form, &id, &secret).await.consent().await).await;
        owner.calls("wiki__whoami", "alice").await;
    }
}

#[tokio::test]
async fn a_wrong_client_secret_is_not_kept_and_the_link_asks_again() {
    let world = with_provider(Options::default()).await;
    world.list("acme", "Acme", &world.notion, "auth = ['oauth-own-app']");
    let owner = owner_of(&world).await;
    let (id, secret) = world.provider.add_client(&world.url("/oauth/callback"));
    let card = owner.card_for("acme").await;

    let refused = enter(&card.open().await, &id, &fakes::canary()).await.consent().await;
    refused.shows("does not accept the app's client id or secret");
    owner.sees("Acme is not connected").await;
    owner.finishes(&enter(&card.open().await, &id, &secret).await.consent().await).await;
}

#[tokio::test]
async fn sharing_again_does_not_revoke_a_grant_that_the_provider_may_have_merged() {
    let world =
        with_provider(Options { registration: Registration::Absent, ..Options::default() }).await;
    world.list("acme", "Acme", &world.notion, "auth = ['oauth-own-app']");
    let owner = owner_of(&world).await;
    let (id, secret) = world.provider.add_client(&world.url("/oauth/callback"));
    let form = owner.card_for("acme").await.open().await;
    owner.finishes(&enter(&form, &id, &secret).await.consent().await).await;
    owner.asks("/share acme", "Shared").await;

    owner.finishes(&owner.card_for("acme").await.open().await.consent().await).await;
    owner.asks("/share acme", "Shared").await;

    world.restart().await;
    assert_eq!(world.provider.counts().revocations, 0);
}
