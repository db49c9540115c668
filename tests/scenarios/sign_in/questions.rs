//! A server's own questions, in both eras of the protocol.

use fakes::scripted::Scripted;
use fakes::service::{Era, Options, Reply, Service, Tool};
use serde_json::{Value, json};

use super::owner_of;
use crate::world::{Channel, Person, World, assert_has};

const ERAS: [Era; 2] = [Era::Stateless, Era::Sessions];

/// A world whose server `travel` has one tool, `look`, which gives `reply`.
async fn asking(era: Era, reply: Reply) -> (World, Person, Service) {
    let world = World::on(Channel::Telegram).prepare().await;
    let travel = Service::start(Options { era, ..Options::default() }).await;
    travel.set_tools(vec![Tool::replying("look", reply)]);
    world.declares("travel", &travel, "");
    let owner = owner_of(&world).await;
    world.server_in("travel", "connected").await;
    (world, owner, travel)
}

fn form(properties: &Value) -> Reply {
    let schema = json!({"type": "object", "properties": properties});
    Reply::Form { message: "Where to?".into(), schema }
}

fn host(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}

#[tokio::test]
async fn a_form_question_names_its_server_and_is_answered_with_typed_values() {
    for era in ERAS {
        let fields = json!({"city": {"type": "string"}, "nights": {"type": "integer"}});
        let (_world, owner, travel) = asking(era, form(&fields)).await;
        let card = owner.calls("travel__look", "Where to?").await;
        assert_has(&card.text, &["travel asks", host(&travel.url()), "not from Switchboard"]);

        let (page, answers) =
            (card.open().await, |n| [("answer.city", "Porto"), ("answer.nights", n)]);
        page.press("Send", &answers("two")).await.shows("must be a whole number");
        owner.confirms(&page.press("Send", &answers("2")).await).await;
        assert_has(&owner.sees("Porto").await.text, &[r#""nights":2"#, "accept"]);
    }
}

#[tokio::test]
async fn a_choice_is_answered_with_a_button_or_declined() {
    for era in ERAS {
        let fields = json!({"city": {"type": "string", "enum": ["Porto", "Faro"]}});
        let (_world, owner, _travel) = asking(era, form(&fields)).await;
        owner.calls("travel__look", "Where to?").await.tap("Faro").await;
        owner.sees(r#""city":"Faro""#).await;

        owner.calls("travel__look", "Where to?").await.tap("Decline").await;
        owner.sees(r#""action":"decline""#).await;
    }
}

#[tokio::test]
async fn a_url_question_shows_the_real_host_and_is_never_fetched() {
    for era in ERAS {
        let site = Scripted::start().await;
        let (message, url) = ("Sign in at bank.example".into(), site.url("/consent"));
        let (_world, owner, travel) = asking(era, Reply::Url { message, url: url.clone() }).await;
        let card = owner.calls("travel__look", "It sends you to 127.0.0.1").await;
        assert_eq!(card.address(), url);

        card.tap("Done").await;
        owner.sees("Done in the browser").await;
        assert_eq!((site.routes().len(), travel.calls().len()), (0, 2));
    }
}

#[tokio::test]
async fn a_url_question_that_is_not_a_web_address_gets_no_card() {
    for era in ERAS {
        let reply = Reply::Url { message: "Open this".into(), url: "javascript:alert(1)".into() };
        let (_world, owner, _travel) = asking(era, reply).await;
        owner.calls("travel__look", "Error: travel").await;
        assert_eq!(owner.told("travel asks").await, 0);
    }
}

#[tokio::test]
async fn a_question_outlives_a_restart_unless_it_held_its_call_open() {
    let fields = json!({"city": {"type": "string", "enum": ["Porto", "Faro"]}});
    let (world, owner, _travel) = asking(Era::Stateless, form(&fields)).await;
    let card = owner.calls("travel__look", "Where to?").await;
    world.restart().await;
    card.tap("Faro").await;
    owner.sees(r#""city":"Faro""#).await;

    let (_world, owner, _travel) = asking(Era::Sessions, form(&fields)).await;
    owner.calls("travel__look", "Where to?").await;
    owner.asks("/stop", "The call ended before this was answered").await;
}
