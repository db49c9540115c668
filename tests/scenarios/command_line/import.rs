//! `mcp import` and `export`. The samples name no real server, and are only ever rehearsed.

use serde_json::{Value, json};

use super::{each, running};
use crate::world::{Channel, World, assert_has};

async fn rehearse(text: &str) -> Value {
    let world = World::on(Channel::Dashboard).prepare().await;
    world.write("list", text);
    world.cli(["mcp", "import", "home/list", "--dry-run", "--json"]).await.json()
}

#[tokio::test]
async fn claudes_lists_lose_their_keys_and_bridges() {
    let sample = include_str!("../samples/claude.json");
    let import = rehearse(sample).await;
    assert_eq!(each(&import["servers"], "name"), ["team-files", "tracker", "site"]);
    let expected = [
        json!({
            "command": "npx", "args": ["-y", "files-server@1.2.0", "/srv/files"],
            "env": { "FILES_API_KEY": "${vault:TEAM_FILES_FILES_API_KEY}", "PORT": "8080" },
        }),
        json!({
            "url": "https://tracker.example/sse", "transport": "sse",
            "headers": { "Authorization": "Bearer ${vault:TRACKER_AUTHORIZATION}" },
        }),
        json!({ "url": "https://site.example/mcp", "transport": "streamable-http", "client_id": "site-app" }),
    ];
    assert_eq!([0, 1, 2].map(|at| import["servers"][at]["server"].clone()), expected);
    assert_eq!(each(&import["skipped"], "name"), ["old", "exposed"]);
    assert_has(&import.to_string(), &["`autoApprove` was not", "`callbackPort` was not"]);
    assert!(!import.to_string().contains("made-up"));
    assert_eq!(rehearse(&format!("\u{feff}{}", sample.replace('\n', "\r\n"))).await, import);
}

#[tokio::test]
async fn variables_in_vs_code_and_yaml_become_vault_references() {
    let code = rehearse(include_str!("../samples/vscode.jsonc")).await;
    assert_eq!(
        code["servers"][0]["server"]["headers"],
        json!({ "X-Api-Key": "${vault:SEARCH_KEY}", "X-Team": "blue" })
    );
    assert_has(&code.to_string(), &["secret set SEARCH_KEY", "${workspaceFolder}"]);

    let yaml = rehearse(include_str!("../samples/project.yaml")).await;
    assert_eq!(yaml["servers"][0]["server"]["allowed_tools"], json!(["get_quote", "place_order"]));
    assert_eq!(
        yaml["servers"][1]["server"]["env"],
        json!({ "SCRAPER_TOKEN": "${vault:ACME_TOKEN}" })
    );
    assert_has(&yaml["notes"].to_string(), &["toolRateLimits"]);
}

#[tokio::test]
async fn a_broken_list_is_refused_by_its_line() {
    let world = World::on(Channel::Dashboard).prepare().await;
    let broken = [
        (
            format!("{{\n\"mcpServers\": {{\n\"a\": {} }}", fakes::canary()),
            "line 3: this is not valid JSON",
        ),
        ("mcp:\n  servers:\n    - name: a: b\n".into(), "line 3: this is not valid YAML"),
        ("[".repeat(100_000), "not valid JSON"),
        ("{\"theme\": \"dark\"}".into(), "lists no servers"),
    ];
    for (text, why) in broken {
        world.write("list.toml", &text);
        assert_has(
            &world.cli(["mcp", "import", "home/list.toml", "--dry-run"]).await.failure(),
            &[why],
        );
    }
}

#[tokio::test]
async fn an_imported_key_works_from_the_vault_and_is_not_exported() {
    let world = running().await;
    let headers = json!({ "Authorization": format!("Bearer {}", world.key_of("alice")) });
    let list = json!({ "mcpServers": {
        "books": { "url": world.ledger.url(), "headers": headers, "disabledTools": ["echo"] },
        "notes": { "integration": "notion" },
    }});
    world.write("../list.json", &list.to_string());
    assert_has(
        &world.cli(["mcp", "import", "list.json"]).await.ok(),
        &["Added 2 servers", "BOOKS_AUTHORIZATION"],
    );
    assert_has(&world.cli(["mcp", "call", "--tool", "mcp__books__whoami"]).await.ok(), &["alice"]);
    assert_has(&world.cli(["mcp", "import", "list.json"]).await.stdout, &["already has a server"]);

    let exported = world.cli(["mcp", "export"]).await.ok();
    assert_has(
        &exported,
        &["Bearer ${vault:BOOKS_AUTHORIZATION}", "disabled_tools", &world.notion.url()],
    );
    for name in ["books", "notes"] {
        world.cli(["mcp", "remove", name]).await.ok();
    }
    world.write("../list.json", &exported);
    world.cli(["mcp", "import", "list.json"]).await.ok();
    assert_eq!(world.cli(["mcp", "export"]).await.ok(), exported);
}
