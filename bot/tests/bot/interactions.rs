//! Discord's completions, modals and answers that only their sender sees.

use fakes::chat::{Answer, Platform};
use gateway::channel::{Body, Event, Field, Form, Input, Receipt};

use crate::cards::{LINK, card};
use crate::rig::Rig;

fn form(fields: usize) -> Receipt {
    let field = |n| Field {
        name: format!("key{n}"),
        label: "A label that runs on well past the limit of a modal".into(),
        hint: Some("hint ".repeat(50)),
        input: Input::Password,
        required: true,
        value: String::new(),
    };
    let fields = (0..fields).map(field).collect();
    Receipt::Form(Form { title: "Key".into(), data: "form:1".into(), fields })
}

#[tokio::test]
async fn a_command_is_acknowledged_privately_without_its_argument() {
    let rig = Rig::start(Platform::Discord).await;
    let group = rig.chat.group("Trip");
    let command = rig.ada.says(&group, "/connect notion").await;
    assert_eq!(rig.ada.answer_to(&command).await.notice(), "✓ /connect");
    assert_eq!((rig.next_message().await.id, group.transcript()), (None, vec![]));
}

#[tokio::test]
async fn completions_are_cut_to_what_discord_takes() {
    let rig = Rig::start(Platform::Discord).await;
    rig.answers(Receipt::Choices((0..40).map(|n| ("é".repeat(150), n.to_string())).collect()));
    assert_eq!(rig.ada.completes("connect", "not").await.len(), 25);
    let event = rig.next().await.event;
    assert!(
        matches!(event, Event::Complete { command, typed } if command == "connect" && typed == "not")
    );
}

#[tokio::test]
async fn a_form_opens_as_a_modal_and_comes_back_filled_in() {
    let rig = Rig::start(Platform::Discord).await;
    let seen = rig.show(Body::Card(&card(LINK))).await;
    rig.answers(form(2));
    let modal = rig.ada.taps(&seen, "Cancel").await.modal();
    rig.next().await;
    assert_eq!(rig.ada.submits(&modal, &[("key1", "sk-1")]).await, Answer::Nothing);
    let Event::Form { data, values } = rig.next().await.event else { panic!("no form") };
    assert_eq!((data.as_str(), values["key1"].expose()), ("form:1", "sk-1"));

    rig.answers(form(6));
    assert!(rig.ada.taps(&seen, "Cancel").await.notice().contains("Use the dashboard"));
}

#[tokio::test]
async fn a_private_card_reaches_only_its_requester_even_when_the_gateway_is_slow() {
    let rig = Rig::start(Platform::Discord).await;
    let group = rig.chat.group("Trip");
    rig.answers(Receipt::Card(card(LINK)));
    let prompt = rig.ada.says(&group, "/help").await;
    assert_eq!(rig.ada.answer_to(&prompt).await.card().link("Connect"), LINK);

    rig.desk.change(|desk| desk.held = Some(rig.ada.id()));
    let slow = rig.ada.says(&group, "/help").await;
    rig.chat.thinking().await;
    rig.answers(Receipt::Card(card(LINK)));
    rig.desk.change(|desk| desk.held = None);
    assert_eq!(rig.ada.answer_to(&slow).await.card().link("Connect"), LINK);
    assert_eq!(group.transcript(), []);
}
