//! History as it is stored, and after crashes and trimming.

use fakes::model::{Format, Turn};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::conversation::attach;
use super::{Rig, result, seeded};
use crate::model::repair::repair;
use crate::model::{Message, Provider, Said, ToolCall};

fn calling(ids: &[&str]) -> Message {
    let call = |id: &&str| ToolCall {
        id: (*id).into(),
        name: "search".into(),
        arguments: json!({}),
        ..ToolCall::default()
    };
    Message::Assistant(Said { calls: ids.iter().map(call).collect(), ..Said::default() })
}

fn any_history() -> impl Strategy<Value = Vec<Message>> {
    let text = || select(&["", " \n", "words"][..]);
    let id = || select(&["", "a", "b", "call00001", "call#search#0", "functions.search:0"][..]);
    let arguments = select(vec![json!({ "q": 1 }), json!(null), json!("{\"q\":")]);
    let call = (id(), select(&["search", "made.up", ""][..]), arguments).prop_map(
        |(id, name, arguments)| ToolCall {
            id: id.into(),
            name: name.into(),
            arguments,
            ..ToolCall::default()
        },
    );
    let said =
        (text(), vec(call, 0..3), select(&["", "reader"][..])).prop_map(|(text, calls, by)| {
            Message::Assistant(Said { text: text.into(), calls, by: by.into(), ..Said::default() })
        });
    let answer = (id(), text()).prop_map(|(id, text)| result(id, text));
    vec(prop_oneof![text().prop_map(Message::user), said, answer], 0..10)
}

#[test]
fn the_stored_form_does_not_change() {
    let stored = json!([
        { "role": "user", "text": "look", "files": [
            { "name": "a.pdf", "media_type": "application/pdf", "base64": "JVBERi0=" },
            { "name": "b.txt", "text": "hi" },
        ] },
        { "role": "assistant", "text": "", "calls": [{ "id": "a", "name": "search", "arguments": {} }] },
        { "role": "result", "call": "a", "tool": "search", "text": "ok" },
    ]);
    let files = vec![attach("a.pdf", b"%PDF-").unwrap(), attach("b.txt", b"hi").unwrap()];
    let history =
        vec![Message::User { text: "look".into(), files }, calling(&["a"]), result("a", "ok")];
    assert_eq!(json!(history), stored);
    assert_eq!(serde_json::from_value::<Vec<Message>>(stored).unwrap(), history);
}

#[test]
fn an_image_counts_as_an_image_and_not_as_its_bytes() {
    let files = vec![attach("photo", &b"\x89PNG".repeat(250_000)).unwrap()];
    assert!((1000..2000).contains(&Message::User { text: String::new(), files }.tokens()));
    assert!((1000..2000).contains(&Message::user("word ".repeat(1000)).tokens()));
}

#[tokio::test]
async fn a_crash_and_a_trim_leave_a_history_that_works() {
    let history = [
        result("trimmed", "orphan"),
        Message::user("go"),
        calling(&["a", "b"]),
        Message::user("hello?"),
        result("b", "late"),
    ];
    for rig in Rig::all().await {
        rig.ask(&history, &[]).await.unwrap();
        let turns = rig.last_prompt().turns;
        let [
            Turn::User(_),
            _,
            _,
            Turn::Result { text: a, .. },
            Turn::Result { text: b, .. },
            Turn::User(_),
        ] = &turns[..]
        else {
            panic!("{turns:?}");
        };
        assert!(a.contains("interrupted") && b == "late");
    }
}

#[tokio::test]
async fn mistral_gets_its_own_shape_of_ids_and_order_of_roles() {
    let mut rig = Rig::new(Format::OpenAi).await;
    rig.settings.provider = Provider::Mistral;
    rig.ask(&[Message::user("go"), calling(&["toolu_1"]), Message::user("well?")], &[])
        .await
        .unwrap();
    let messages = &rig.last_body()["messages"];
    assert_eq!(messages[3]["tool_call_id"], "call00001");
    assert_eq!([&messages[4]["role"], &messages[5]["role"]], ["assistant", "user"]);
}

#[test]
fn every_provider_accepts_any_history() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let rigs = runtime.block_on(Rig::all());
    let accepted = TestRunner::new(seeded(64)).run(&any_history(), |history| {
        rigs.iter().try_for_each(|rig| runtime.block_on(rig.ask(&history, &[])).map(drop))?;
        Ok(())
    });
    accepted.unwrap();
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn repair_settles_and_keeps_the_cached_prefix(mut history in any_history()) {
        history.push(Message::user("next"));
        let repaired = repair(&history, "reader");
        prop_assert_eq!(repair(&repaired, "reader").len(), repaired.len());

        let ids: Vec<_> = repaired.iter().filter_map(|message| match message {
            Message::Result { call, .. } => Some(call),
            _ => None,
        }).collect();
        prop_assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), ids.len());

        history.extend([calling(&["a"]), result("a", "more")]);
        prop_assert!(repair(&history, "reader").starts_with(&repaired));
    }
}
