//! Adding servers, listing and calling their tools, and the audit of it.

use fakes::service::{Options, Service};
use serde_json::json;

use super::{each, running};
use crate::world::assert_has;

#[tokio::test]
async fn a_server_with_a_vault_header_goes_live_when_its_secret_is_set() {
    let world = running().await;
    let (url, header) = (world.ledger.url(), "Authorization: Bearer ${vault:KEY}");
    let added = world.cli(["mcp", "add", "books", "--url", &url, "--header", header]).await.ok();
    assert_has(&added, &["Missing secret", "KEY"]);

    world.cli_with_input(["secret", "set", "KEY"], world.key_of("bob")).await.ok();
    assert_has(&world.cli(["mcp", "status", "books"]).await.ok(), &["Connected, 5 tools"]);
    assert_has(
        &world.cli(["mcp", "servers"]).await.ok(),
        &["REACHABLE", "AUTHORIZED", "yes, just now"],
    );
    assert_has(&world.cli(["mcp", "call", "--tool", "mcp__books__whoami"]).await.ok(), &["bob"]);

    assert_has(&world.cli(["mcp", "add", "books", "--url", &url]).await.failure(), &["--replace"]);
    world.cli(["mcp", "remove", "books"]).await.ok();
    assert_eq!(world.cli(["mcp", "servers", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn adding_follows_the_rules_of_the_file() {
    let world = running().await;
    let (url, literal) =
        (world.ledger.url(), format!("Authorization: Bearer {}", world.key_of("bob")));
    for (header, why) in [
        (&*literal, "literal credential"),
        ("X-Key: ${env:PATH}", "only switchboard.toml"),
        ("Host: a", "protocol"),
    ] {
        assert_has(
            &world.cli(["mcp", "add", "books", "--url", &url, "--header", header]).await.failure(),
            &[why],
        );
    }
    assert_has(&world.cli(["mcp", "add", "notoin-mcp"]).await.failure(), &["notion"]);
    assert_eq!(world.cli(["mcp", "servers", "--json"]).await.json(), json!([]));
    assert!(world.ledger.requests().is_empty());
}

#[tokio::test]
async fn the_listed_tools_are_those_that_the_model_is_offered() {
    let (world, notes) = (running().await, Service::start(Options::default()).await);
    let (allowed, disabled) =
        ("--allowed-tools=echo,create_note,whoami", "--disabled-tools=whoami");
    world.cli(["mcp", "add", "notes", "--url", &notes.url(), allowed, disabled]).await.ok();
    world.owner().await.asks("hello", "You said").await;
    let prompt = world.model.requests().pop().unwrap();
    let mut offered: Vec<_> = prompt
        .tools
        .iter()
        .map(|tool| tool.name.as_str())
        .filter(|name| name.starts_with("mcp__"))
        .collect();

    let tools = world.cli(["mcp", "tools", "--json"]).await.json();
    let mut listed = each(&tools, "name");
    listed.sort_unstable();
    offered.sort_unstable();
    assert_eq!([listed, offered], [["mcp__notes__create_note", "mcp__notes__echo"]; 2]);
    assert_has(&world.cli(["mcp", "tools", "--all"]).await.ok(), &["disabled", "not allowed"]);
    world.cli(["mcp", "call", "--tool", "mcp__notes__whoami"]).await.failure();

    let strict = world
        .cli(["mcp", "add", "strict", "--url", &notes.url(), "--require-declared-tools"])
        .await;
    assert_has(&strict.ok(), &["strict is refused"]);
    assert_eq!(world.cli(["mcp", "tools", "strict", "--json"]).await.json(), json!([]));
    assert!(notes.calls().is_empty());
}

#[tokio::test]
async fn a_write_runs_only_with_consent_and_the_audit_shows_both() {
    let (world, notes) = (running().await, Service::start(Options::default()).await);
    world.cli(["mcp", "add", "notes", "--url", &notes.url()]).await.ok();
    let (tool, arguments) = ("--tool=mcp__notes__create_note", r#"--args={"title": "Milk"}"#);
    assert_has(&world.cli(["mcp", "call", tool, arguments]).await.failure(), &["--yes"]);
    assert_has(&world.cli(["mcp", "call", tool, "--args=[1]"]).await.failure(), &["JSON object"]);
    assert!(notes.calls().is_empty());

    let result = world.cli(["mcp", "call", tool, arguments, "--yes", "--json"]).await.json();
    assert_eq!(result["content"][0]["text"], "Created \"Milk\" for guest");
    assert_eq!(notes.calls().len(), 1);
    let audit = world.cli(["audit", "--server", "notes", "--json"]).await.json();
    assert_eq!(each(&audit, "action"), ["called", "approved", "denied", "added_server"]);
    assert_has(&world.cli(["audit", "--action", "called"]).await.ok(), &["Owner", "create_note"]);
    for ([one, other], count) in [
        (["--action=denied", "--server=notes"], 1),
        (["--action=denied", "--server=other"], 0),
        (["--action=called", "--agent=main"], 1),
        (["--server=notes", "--agent=other"], 0),
    ] {
        let rows = world.cli(["audit", "--json", one, other]).await.json();
        assert_eq!(each(&rows, "action").len(), count, "{one} {other}");
    }

    let failed = world
        .cli(["mcp", "call", "--tool=mcp__notes__delete_note", r#"--args={"title": "?"}"#, "-y"])
        .await;
    assert_has(&failed.failure(), &["has no note"]);
}
