//! Text, calls, files and caching, when all goes well.

use fakes::Watched;
use fakes::model::{CACHED_TOKENS, Format, Hold, INPUT_TOKENS, OUTPUT_TOKENS, Step, Turn};
use serde_json::json;

use super::{Rig, SYSTEM, result, tool};
use crate::channel::File;
use crate::model::{Attached, Message, Request, Usage, check, complete};

pub(super) fn attach(name: &str, bytes: &[u8]) -> Option<Attached> {
    let media_type = "application/octet-stream".into();
    Attached::from_file(&File { name: name.into(), media_type, bytes: bytes.into() })
}

/// Asks for two calls, stores them as a restart would, and gives the history with their results.
async fn two_calls(rig: &Rig) -> Vec<Message> {
    let calls = Step::say("Looking.").and_call("search", json!({ "q": "trip ✈" }));
    rig.fake.steps([calls.and_call("search", json!({})), Step::say("Found.")]);
    let said =
        rig.ask(&[Message::user("find it")], &[tool("search", json!({}))]).await.unwrap().said;
    let results =
        [result(&said.calls[0].id, r##"{"$ref":"#/a"}"##), result(&said.calls[1].id, "two")];
    let mut history = vec![Message::user("find it"), Message::Assistant(said)];
    history.extend(results);
    serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap()
}

#[tokio::test]
async fn text_is_shown_before_the_reply_ends() {
    for rig in Rig::all().await {
        let (hold, shown) = (Hold::new(), Watched::new(Vec::new()));
        rig.fake.steps([Step::say("Grüße!!").held(&hold)]);
        let on_text = |text: &str| shown.change(|shown| shown.push(text.to_owned()));
        let request = Request { system: SYSTEM, messages: &[Message::user("hi")], tools: &[] };
        let (reply, ()) =
            tokio::join!(complete(&rig.net, &rig.settings, request, &on_text), async {
                shown.until("the text", |shown| (*shown == ["Grü", "Grüße!!"]).then_some(())).await;
                hold.release();
            });
        let reply = reply.unwrap();
        assert_eq!(reply.said.text, "Grüße!!");
        let usage = Usage { input: INPUT_TOKENS, output: OUTPUT_TOKENS, cached: CACHED_TOKENS };
        assert_eq!(reply.usage, usage);
        assert_eq!((&*rig.last_prompt().system, rig.last_prompt().last_user()), (SYSTEM, "hi"));
    }
}

#[tokio::test]
async fn parallel_calls_go_back_with_their_results_as_text() {
    for rig in Rig::all().await {
        let history = two_calls(&rig).await;
        assert_eq!(rig.ask(&history, &[]).await.unwrap().said.text, "Found.");
        let call = |arguments| Turn::Call { name: "search".into(), arguments };
        let answer = |text: &str| Turn::Result { name: "search".into(), text: text.into() };
        let expected = [
            Turn::User("find it".into()),
            Turn::Assistant("Looking.".into()),
            call(json!({ "q": "trip ✈" })),
            call(json!({})),
            answer(r##"{"$ref":"#/a"}"##),
            answer("two"),
        ];
        assert_eq!(rig.last_prompt().turns, expected);
    }
}

#[tokio::test]
async fn opaque_fields_survive_storage_and_go_back_only_to_their_model() {
    for (format, name, field) in [
        (Format::Gemini, "gemini-3.8-flash", "signed-search"),
        (Format::Anthropic, "claude-sonnet-5", "signed-thinking"),
        (Format::OpenAi, "gemini-3.8-flash", "extra_content"),
        (Format::OpenAi, "deepseek-flash", "reasoning_content"),
    ] {
        let mut rig = Rig::new(format).await;
        rig.settings.name = name.into();
        let history = two_calls(&rig).await;
        rig.ask(&history, &[]).await.unwrap();
        assert_eq!(rig.last_body().to_string().matches(field).count(), 1, "{name}");

        for mut other in Rig::all().await {
            other.settings.name = "another".into();
            other.ask(&history, &[]).await.unwrap();
            assert!(!other.fake.everything_received().contains(field));
        }
    }
}

#[tokio::test]
async fn thinking_that_anthropic_no_longer_accepts_is_left_out() {
    let rig = Rig::new(Format::Anthropic).await;
    let history = two_calls(&rig).await;
    let stale = Step::fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block");
    rig.fake.steps([stale, Step::say("Found.")]);
    assert_eq!(rig.ask(&history, &[]).await.unwrap().said.text, "Found.");
    assert!(!rig.last_body().to_string().contains("thinking"));
}

#[tokio::test]
async fn caches_are_asked_for() {
    let rig = Rig::new(Format::Anthropic).await;
    rig.ask(&two_calls(&rig).await, &[]).await.unwrap();
    let (body, marker) = (rig.last_body(), json!({ "type": "ephemeral" }));
    assert_eq!(body["system"][0]["cache_control"], marker);
    assert_eq!(body["messages"][2]["content"][1]["cache_control"], marker);

    let rig = Rig::new(Format::Responses).await;
    rig.hi().await.unwrap();
    assert!(rig.last_body()["prompt_cache_key"].is_string());
}

#[tokio::test]
async fn images_documents_and_text_files_reach_the_model() {
    let files = [
        attach("photo", b"\x89PNG\r\n"),
        attach("plan.pdf", b"%PDF-1.7"),
        attach("notes.txt", b"\xFF\xFEh\0i\0"),
    ];
    let message = Message::User { text: String::new(), files: files.map(Option::unwrap).into() };
    for rig in Rig::all().await {
        rig.ask(std::slice::from_ref(&message), &[]).await.unwrap();
        let prompt = rig.last_prompt();
        let types: Vec<_> = prompt.files.iter().map(|file| &file.media_type).collect();
        assert_eq!(types, ["image/png", "application/pdf"]);
        assert_eq!(prompt.files[1].bytes, b"%PDF-1.7");
        assert_eq!(prompt.last_user(), "<file name=\"notes.txt\">\nhi\n</file>");
    }
    assert_eq!(attach("archive.zip", b"PK\x03\x04\0\0"), None);
    assert_eq!(attach("voice.ogg", b"OggS\0\x02\xFF"), None);
}

#[tokio::test]
async fn a_check_is_one_small_request_that_needs_no_words_back() {
    for rig in Rig::all().await {
        rig.fake.steps([Step::say("")]);
        check(&rig.net, &rig.settings).await.unwrap();
        assert_eq!(rig.fake.requests().len(), 1);
        assert!(rig.fake.everything_received().contains("okens\":16"));
    }
}
