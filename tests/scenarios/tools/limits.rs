//! Rate limits, and arguments that the gateway fills in.

use fakes::service::{Options, Reply, Service, Tool};
use serde_json::json;

use super::{calls_of, declaring};
use crate::world::{Channel, World, assert_has};

async fn call(world: &World, tool: &str, arguments: &str) -> crate::world::Output {
    world.cli(["mcp", "call", "--tool", tool, "--args", arguments]).await
}

#[tokio::test]
async fn a_drained_bucket_refuses_locally_and_a_bare_tool_shares_one() {
    let desk = Service::start(Options::default()).await;
    let more = format!(
        "[agents.main.servers.annex]\nurl = '{}'\n[agents.main.rate_limits]\n\
         'desk.echo' = {{ rps = 0.001, burst = 2 }}\nsearch_notes = {{ rps = 0.001, burst = 1 }}",
        desk.url()
    );
    let (world, owner) = declaring(Channel::Telegram, &desk, &more).await;
    let text = r#"{"text":"hi"}"#;
    for tool in ["mcp__desk__echo", "mcp__desk__echo", "mcp__annex__echo"] {
        call(&world, tool, text).await.ok();
    }
    let refusal =
        owner.asks(&format!("call mcp__desk__echo {text}"), "rate limit for desk.echo").await;
    let seconds = refusal.text.split_once("Retry after ").unwrap().1.split(' ').next().unwrap();
    assert!((1..=1000).contains(&seconds.parse::<u32>().unwrap()), "{seconds}");
    assert_eq!(calls_of(&desk, "echo"), 3);

    let query = r#"{"query":"trip"}"#;
    call(&world, "mcp__desk__search_notes", query).await.ok();
    assert_has(&call(&world, "mcp__annex__search_notes", query).await.failure(), &["Retry after"]);
    assert_eq!(calls_of(&desk, "search_notes"), 1);
}

#[tokio::test]
async fn a_fixed_argument_is_hidden_and_cannot_be_overridden() {
    let desk = Service::start(Options::default()).await;
    desk.add_tool(
        Tool::replying("list_tasks", Reply::text("no tasks")).taking("project_id").taking("state"),
    );
    let more = format!(
        "fixed_arguments = {{ project_id = 'team-{{agent}}' }}\n[agents.main.servers.annex]\nurl = '{}'",
        desk.url()
    );
    let (world, owner) = declaring(Channel::Telegram, &desk, &more).await;

    owner
        .asks(r#"call mcp__desk__list_tasks {"state":"open","project_id":"theirs"}"#, "no tasks")
        .await;
    assert_eq!(
        desk.called("list_tasks").await.arguments,
        json!({ "state": "open", "project_id": "team-main" })
    );
    let prompt = world.model.requests().pop().unwrap();
    let schema =
        |name: &str| prompt.tools.iter().find(|tool| tool.name == name).unwrap().schema.to_string();
    assert!(!schema("mcp__desk__list_tasks").contains("project_id"));
    assert_has(&schema("mcp__annex__list_tasks"), &["project_id"]);
}
