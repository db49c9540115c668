//! Remote transports as the agent meets them: found out, paged, changed, expired and browsed.

use fakes::service::{Era, Options, Reply, Tool, Transport};
use serde_json::json;

use super::with_notes;
use crate::world::assert_has;

#[tokio::test]
async fn each_transport_and_era_is_found_out_and_listed_to_its_last_page() {
    for (transport, era) in [
        (Transport::Json, Era::Stateless),
        (Transport::Stream, Era::Sessions),
        (Transport::Json, Era::Only("2025-03-26")),
        (Transport::Sse(405), Era::Only("2024-11-05")),
    ] {
        let options = Options { transport, era, page_size: 2, ..Options::default() };
        let (_world, owner, notes) = with_notes(options, "").await;
        owner.asks("/connections", "connected, 5 tools").await;
        owner.calls("notes__whoami", "guest").await;

        notes.expire_sessions();
        owner.calls("notes__whoami", "guest").await;
    }
}

#[tokio::test]
async fn a_transport_that_was_found_out_is_remembered_across_a_restart() {
    let options =
        Options { transport: Transport::Sse(405), era: Era::Sessions, ..Options::default() };
    let (world, owner, notes) = with_notes(options, "").await;
    let misses =
        || notes.requests().iter().filter(|it| it.method == "POST" && it.path == "/mcp").count();
    let at_first = misses();
    world.restart().await;

    owner.calls("notes__whoami", "guest").await;
    assert!(at_first > 0 && misses() == at_first, "{at_first}, then {}", misses());
}

#[tokio::test]
async fn an_announced_change_of_tools_is_listed_at_once() {
    for era in [Era::Stateless, Era::Sessions] {
        let (world, owner, notes) = with_notes(Options { era, ..Options::default() }, "").await;
        // Only one session is open after a restart, so its listener is the one that is awaited.
        world.kill().await;
        notes.expire_sessions();
        world.start().await;
        owner.calls("notes__whoami", "guest").await;
        notes.listened_to().await;

        notes.add_tool(Tool::replying("forecast", Reply::text("Sunny")));
        owner.sees("changed its tools").await.tap("Accept").await;
        owner.calls("notes__forecast", "Sunny").await;
    }
}

#[tokio::test]
async fn a_silent_change_is_found_by_the_health_check_and_no_tools_is_valid() {
    let (world, owner, notes) = with_notes(Options::default(), "").await;
    let ahead = std::time::Duration::from_mins(6);
    world.kill().await;
    notes.set_tools(Vec::new());
    world.restart_ahead(ahead).await;
    world.next_check(ahead).await;
    owner.asks("/connections", "connected, 0 tools").await;
}

#[tokio::test]
async fn a_lost_reply_repeats_a_read_and_leaves_a_write_unknown() {
    let (_world, owner, notes) = with_notes(Options::default(), "writes = 'allow'").await;
    notes.drop_after_running();
    owner.calls("notes__whoami", "guest").await;
    assert_eq!(notes.calls().len(), 2);

    notes.drop_after_running();
    owner.calls(r#"notes__create_note {"title": "Milk"}"#, "Outcome unknown").await;
    assert_eq!(notes.calls().len(), 3);
}

#[tokio::test]
async fn the_agent_reaches_a_servers_resources_and_prompts() {
    let (_world, owner, _notes) = with_notes(Options::default(), "").await;
    let read = |arguments| format!("call read_mcp_resource {arguments}");
    let listing = owner.asks(&read(json!({"server": "notes"})), "notes://trip").await;
    assert_has(&listing.text, &["summarize"]);
    owner.asks(&read(json!({"server": "notes", "uri": "notes://trip"})), "Lisbon").await;
    let prompt = json!({"server": "notes", "prompt": "summarize", "arguments": {"topic": "maps"}});
    owner.asks(&read(prompt), "Summarize my notes on maps").await;
}
