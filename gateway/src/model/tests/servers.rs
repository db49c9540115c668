//! Settings, and the liberties that compatible servers take.

use fakes::model::{Format, Step};
use serde_json::{Value, json};

use super::{Rig, result};
use crate::model::{Message, Provider, Settings, ollama_models, settings};

fn events(chunks: &[Value]) -> Step {
    let events: Vec<_> = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    Step::raw(200, "text/event-stream", events.concat())
}

fn ending(delta: &Value, reason: &str) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": reason }] })
}

fn call(id: &str, arguments: &Value) -> Value {
    let function = json!({ "name": "search", "arguments": arguments });
    json!({ "index": 0, "id": id, "type": "function", "function": function })
}

#[test]
fn a_provider_has_one_name_in_files_and_messages() {
    for provider in Provider::ALL {
        assert_eq!(json!(provider), provider.to_string());
        assert_eq!(provider.to_string().parse(), Ok(provider));
    }
    assert!("acme".parse::<Provider>().unwrap_err().to_string().contains("anthropic, openai"));
}

#[test]
fn the_environment_gives_the_first_key_and_the_address_that_goes_with_it() {
    let attempt = |set: &[(&str, &str)]| {
        Settings::from_environment(|name| Some(set.iter().find(|pair| pair.0 == name)?.1.into()))
    };
    let read = |set: &[(&str, &str)]| attempt(set).unwrap();
    assert_eq!(read(&[]), None);
    for mistyped in ["localhost:8080/v1", "a.test/v1"] {
        let set = [("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", mistyped), ("GROQ_API_KEY", "k")];
        assert_eq!(attempt(&set), Err("OPENAI_BASE_URL".into()));
    }
    let own = read(&[("ANTHROPIC_API_KEY", " "), ("OPENAI_API_KEY", "k\n")]).unwrap();
    assert_eq!((own.key(), own.format()), (Some("k"), settings::Format::Responses));
    let local = read(&[("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", "http://a.test/v1")]).unwrap();
    assert_eq!(local.address(), "http://a.test/v1/");
    assert!(local.context_tokens() < own.context_tokens());
}

#[tokio::test]
async fn any_spelling_of_the_address_and_any_model_name_will_do() {
    let mut rig = Rig::new(Format::Ollama).await;
    rig.settings.provider = Provider::OpenAi;
    for (path, name) in [
        ("/v1", "qwen3-max"),
        ("/v1/", "gpt-6-luna"),
        ("/v1/chat/completions", "claude-sonnet-5"),
        ("/v1?api-version=1", "team::model-high"),
    ] {
        rig.settings.base_url = Some(format!("{}{path}", rig.fake.base_url()).parse().unwrap());
        rig.settings.name = name.into();
        rig.hi().await.unwrap();
        let body = rig.last_body();
        assert_eq!(body["model"], name);
        let fields: Vec<_> = body.as_object().unwrap().keys().collect();
        assert_eq!(fields, ["model", "stream", "messages", "stream_options"]);
    }
}

#[tokio::test]
async fn a_server_that_cannot_stream_is_understood() {
    let rig = Rig::new(Format::OpenAi).await;
    let message = json!({ "content": "On it.", "tool_calls": [call("a", &json!("{\"q\":1}"))] });
    let body = json!({ "choices": [{ "message": message }], "usage": { "prompt_tokens": 5 } });
    rig.fake.steps([Step::raw(200, "application/json", body.to_string())]);
    let reply = rig.hi().await.unwrap();
    assert_eq!((&*reply.said.text, reply.usage.input), ("On it.", 5));
    assert_eq!(reply.said.calls[0].arguments, json!({ "q": 1 }));

    rig.fake.steps([Step::raw(200, "text/html", "<html>Welcome</html>")]);
    assert!(rig.hi().await.unwrap_err().to_string().contains("check base_url"));
}

#[tokio::test]
async fn calls_that_share_an_index_or_lack_an_id_stay_apart() {
    let rig = Rig::new(Format::OpenAi).await;
    let mut far = call("", &json!(""));
    far["index"] = u32::MAX.into();
    let calls = [call("a", &json!("{\"q\":1}")), call("b", &json!({ "q": 2 })), far];
    rig.fake.steps([events(&[ending(&json!({ "tool_calls": calls }), "stop")])]);
    let calls = rig.hi().await.unwrap().said.calls;
    let arguments: Value = calls.iter().map(|call| call.arguments.clone()).collect();
    assert_eq!(arguments, json!([{ "q": 1 }, { "q": 2 }, {}]));
    assert!(!calls[2].id.is_empty());
}

#[tokio::test]
async fn openrouters_reasoning_goes_back_in_one_piece() {
    let rig = Rig::new(Format::OpenAi).await;
    let piece = |field: &str, value: &str| {
        let details = json!([{ "type": "reasoning.text", "index": 0, field: value }]);
        ending(&json!({ "reasoning_details": details }), "")
    };
    let last = ending(&json!({ "tool_calls": [call("a", &json!("{}"))] }), "tool_calls");
    rig.fake.steps([events(&[
        piece("text", "Hm"),
        piece("text", "m."),
        piece("signature", "s"),
        last,
    ])]);
    let said = rig.hi().await.unwrap().said;
    rig.ask(&[Message::user("hi"), Message::Assistant(said), result("a", "ok")], &[])
        .await
        .unwrap();
    assert_eq!(
        rig.last_body()["messages"][2]["reasoning_details"],
        json!([{ "type": "reasoning.text", "index": 0, "text": "Hmm.", "signature": "s" }])
    );
}

#[tokio::test]
async fn a_bad_ending_inside_a_good_status_is_no_reply() {
    let rig = Rig::new(Format::OpenAi).await;
    let half = json!({ "tool_calls": [call("a", &json!("{\"q\":"))] });
    for (chunk, expected) in [
        (ending(&half, "length"), "ran out of room"),
        (ending(&json!({}), "content_filter"), "content filter"),
        (json!({ "error": { "code": 402, "message": "No credit" } }), "No credit (status 402)"),
    ] {
        rig.fake.steps([events(&[chunk])]);
        let message = rig.hi().await.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    rig.fake.steps([events(&[ending(&half, "tool_calls")]), Step::say("Again.")]);
    assert_eq!(rig.hi().await.unwrap().said.text, "Again.");
}

#[tokio::test]
async fn an_ollama_lists_its_models_and_another_server_does_not() {
    let models = async |format| {
        let rig = Rig::new(format).await;
        ollama_models(&rig.net, rig.settings.base_url.as_ref().unwrap()).await
    };
    assert_eq!(models(Format::Ollama).await.unwrap(), ["gemma4:e2b", "qwen3:4b"]);
    assert_eq!(models(Format::OpenAi).await, None);
}
