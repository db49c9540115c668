//! `links_listen`: a listener for the internet, with link pages and nothing else.

use reqwest::{Method, StatusCode};

use crate::story::{REQUEST, TRIP};
use crate::world::{Channel, Port, World, on_channels};

on_channels!([Telegram, Dashboard]: a_sign_in_and_a_key_need_only_the_listener_for_links);

/// A world whose public address is the second listener, and that address.
async fn with_listener(channel: Channel, port: &Port) -> (World, String) {
    let address = port.address();
    let config = format!("links_listen = '{address}'\npublic_url = 'http://{address}'");
    (World::on(channel).config(&config).start().await, format!("http://{address}"))
}

async fn a_sign_in_and_a_key_need_only_the_listener_for_links(channel: Channel) {
    let port = Port::reserve();
    let (world, public) = with_listener(channel, &port).await;
    let (owner, phone) = (world.owner().await, world.browser());

    let link = owner.asks(REQUEST, "Connect Notion").await.address();
    let offer = if channel == Channel::Dashboard { &owner.browser } else { &phone };
    let offer = offer.open(&link).await;
    let end = offer.press("", &[]).await.consent().await;
    assert!(end.url.as_str().starts_with(&public), "{end:?}");
    owner.confirms(&end).await;
    owner.sees(TRIP).await;
    for sheet in end.elements("link").iter().filter_map(|link| link.attribute("href")) {
        assert_eq!(phone.open(&format!("{public}{sheet}")).await.status, StatusCode::OK);
    }

    owner.connects_ledger(world.key_of("alice")).await;
    world.cli(["doctor"]).await.ok();
}

#[tokio::test]
async fn the_listener_for_links_has_no_dashboard_even_for_the_owner() {
    let port = Port::reserve();
    let (world, public) = with_listener(Channel::Dashboard, &port).await;
    let browser = world.owner().await.browser;
    let token = std::fs::read_to_string(world.home().join("cli-token")).unwrap();
    for path in ["/", "/chat", "/settings", "/login/1", "/api", "/mcp", "/metrics"] {
        for method in [Method::GET, Method::POST] {
            let request = browser.request(method, &format!("{public}{path}"));
            let page = browser.send(request.bearer_auth(token.lines().next().unwrap())).await;
            assert_eq!(page.status, StatusCode::NOT_FOUND, "{page:?}");
        }
    }
    let created = world.cli(["token", "create", "--json"]).await.json();
    assert_eq!(created["url"], world.url("/mcp"));
    assert_eq!(browser.open("/chat").await.status, StatusCode::OK);
    assert_eq!(browser.open(&format!("{public}/healthz")).await.status, StatusCode::OK);
}
