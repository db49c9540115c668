//! Hidden tools are absent from the model's list, and refused if called anyway.

use fakes::model::{Hold, Step};
use serde_json::json;

use super::{calls_of, with_desk};
use crate::world::{Channel, World, assert_has};

#[tokio::test]
async fn a_tool_outside_allowed_tools_is_never_named_to_the_model() {
    let (world, desk, owner) = with_desk(Channel::Telegram, "allowed_tools = ['echo']").await;
    owner.asks("call list_mcp_tools {}", "mcp__desk__echo").await;
    assert!(!world.model.everything_received().contains("search_notes"));

    owner.asks(r#"call mcp__desk__search_notes {"query":"trip"}"#, "There is no tool named").await;
    assert_eq!(calls_of(&desk, "search_notes"), 0);
    owner.asks(r#"call mcp__desk__echo {"text":"hello there"}"#, "hello there").await;
}

#[tokio::test]
async fn a_disabled_tool_is_known_to_the_agent_and_refused() {
    let (world, desk, owner) = with_desk(Channel::Telegram, "disabled_tools = ['echo']").await;
    owner.asks("call list_mcp_tools {}", "(off)").await;
    let prompt = world.model.requests().pop().unwrap();
    assert_has(prompt.last_result().unwrap().1, &["mcp__desk__echo (off)"]);
    assert_has(&prompt.system, &["desk: connected, 4 tools, 1 switched off"]);
    assert!(!prompt.offers("mcp__desk__echo"));

    owner.asks(r#"call mcp__desk__echo {"text":"hi"}"#, "is switched off").await;
    let direct =
        world.cli(["mcp", "call", "--tool", "mcp__desk__echo", "--args", r#"{"text":"hi"}"#]).await;
    assert_has(&direct.failure(), &["is switched off"]);
    assert_eq!(calls_of(&desk, "echo"), 0);
}

#[tokio::test]
async fn a_switch_holds_from_the_next_call_and_for_its_server_alone() {
    let world = World::on(Channel::Telegram).start().await;
    let (owner, member) = (world.owner().await, world.member("Mina").await);
    owner.connects_notion("alice").await;
    owner.connects_ledger(world.key_of("alice")).await;
    member.connects_ledger(world.key_of("bob")).await;
    member.asks("/tools ledger echo off", "Only an owner").await;

    let (hold, echo) = (Hold::new(), json!({ "text": "hi" }));
    let both = Step::call("mcp__notion__echo", echo.clone()).and_call("mcp__ledger__echo", echo);
    world.model.steps([both.held(&hold), Step::say("Done.")]);
    owner.says("echo on both").await;
    world.model.asked(|prompt| prompt.offers("mcp__notion__echo")).await;
    world.owner_in_dashboard().await.asks("/tools notion echo off", "switched off").await;
    hold.release();

    owner.sees("Done.").await;
    assert_eq!((calls_of(&world.notion, "echo"), calls_of(&world.ledger, "echo")), (0, 1));
    assert_has(&world.cli(["audit", "--json"]).await.ok(), &["switched_tools", "echo off"]);
}

#[tokio::test]
async fn require_declared_tools_refuses_a_server_with_undeclared_writes() {
    let (world, desk, owner) = with_desk(Channel::Telegram, "require_declared_tools = true").await;
    let echo = r#"call mcp__desk__echo {"text":"hello there"}"#;
    owner.asks(echo, "require_declared_tools").await;
    assert!(!world.model.requests().pop().unwrap().offers("mcp__desk__echo"));
    assert_eq!(calls_of(&desk, "echo"), 0);

    world.configure("agents.main.servers.desk.allowed_tools = ['echo']");
    world.cli(["reload"]).await.ok();
    owner.asks(echo, "hello there").await;
}
