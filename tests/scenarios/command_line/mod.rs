//! The command line, as an operator and a script use it.

mod connect;
mod directory;
mod doctor;
mod import;
mod serve;
mod servers;

use serde_json::{Value, json};

use crate::world::{Channel, World, assert_has};

async fn running() -> World {
    World::on(Channel::Dashboard).start().await
}

/// One field of each item in a list.
fn each<'v>(list: &'v Value, field: &str) -> Vec<&'v str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_command_says_when_the_gateway_is_not_running() {
    let world = running().await;
    world.cli(["login"]).await.ok();
    world.kill().await;
    assert_has(&world.cli(["login"]).await.failure(), &["not running", "switchboard serve"]);
    assert_has(&world.cli(["completions", "bash"]).await.ok(), &["switchboard", "--dry-run"]);
}

#[tokio::test]
async fn secrets_are_per_agent_and_never_shown() {
    let world = World::on(Channel::Dashboard).config("[agents.other]").start().await;
    world.cli_with_input(["secret", "set", "KEY"], &format!("{}\r\n", fakes::canary())).await.ok();
    assert_eq!(world.cli(["secret", "list", "--json"]).await.json(), json!(["KEY"]));
    assert_eq!(world.cli(["secret", "list", "--json", "-a", "other"]).await.json(), json!([]));

    assert_has(&world.cli(["secret", "set", "KEY"]).await.failure(), &["It is empty"]);
    assert_has(
        &world.cli_with_input(["secret", "set", "KEY"], "a\nb").await.failure(),
        &["line break"],
    );
    assert_has(&world.cli(["secret", "list", "-a", "nobody"]).await.failure(), &["no agent named"]);
    world.cli(["secret", "remove", "KEY"]).await.ok();
    assert_has(&world.cli(["secret", "remove", "KEY"]).await.failure(), &["no secret named KEY"]);
}

#[tokio::test]
async fn tokens_are_listed_and_revoked_and_none_opens_the_api() {
    let world = running().await;
    assert_has(&world.cli(["token", "create"]).await.ok(), &["claude mcp add", &world.url("/mcp")]);
    let made =
        world.cli(["token", "create", "--read-only", "--label", "Cursor", "--json"]).await.json();
    let tokens = world.cli(["token", "list", "--json"]).await.json();
    assert_eq!(each(&tokens, "access"), ["read_only", "read_write"]);

    let own = std::fs::read_to_string(world.home().join("cli-token")).unwrap();
    let bearers =
        [("", 401), (made["token"].as_str().unwrap(), 401), (own.lines().next().unwrap(), 200)];
    for (bearer, status) in bearers {
        let browser = world.browser();
        let request = browser.request(reqwest::Method::POST, "/api").bearer_auth(bearer);
        assert_eq!(
            browser.send(request.json(&json!({"operation": "tokens"}))).await.status,
            status
        );
    }

    world.cli(["token", "revoke", each(&tokens, "id")[0]]).await.ok();
    assert_eq!(
        each(&world.cli(["token", "list", "--json"]).await.json(), "label"),
        ["command line"]
    );
}
