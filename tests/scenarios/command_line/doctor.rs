//! `doctor`, with the gateway up and down.

use std::fs;

use serde_json::Value;

use super::{each, running};
use crate::world::{Channel, World, assert_has};

/// The detail of each fault. The command fails if there is one, and only then.
async fn faults(world: &World) -> Vec<String> {
    let output = world.cli(["doctor", "--json"]).await;
    let checks: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
    let faults = checks.iter().filter(|check| check["verdict"] == "fault");
    let faults: Vec<_> =
        faults.map(|check| format!("{}: {}", check["subject"], check["detail"])).collect();
    assert_eq!(output.status.success(), faults.is_empty(), "{output:#?}");
    faults
}

#[tokio::test]
async fn a_sound_deployment_passes_before_while_and_after_it_runs() {
    let world = World::on(Channel::Telegram).prepare().await;
    assert_eq!(faults(&world).await, [""; 0]);
    assert!(!world.home().join("master.key").exists());

    world.start().await;
    world.cli_with_input(["mcp", "connect", "ledger"], world.key_of("alice")).await.ok();
    let checks = world.cli(["doctor", "--json"]).await.json();
    let subjects = each(&checks, "subject").join(", ");
    assert_has(
        &subjects,
        &[
            "configuration",
            "master key",
            "database",
            "public URL",
            "Telegram",
            "model",
            "sandbox",
            "main/ledger",
        ],
    );
    world.kill().await;
    assert_eq!(faults(&world).await, [""; 0]);
}

#[tokio::test]
async fn a_lost_grant_is_a_fault_and_is_remembered_once_mended() {
    let world = running().await;
    let owner = world.owner().await;
    owner.connects_notion("alice").await;
    world.provider.revoke_all();
    assert_has(&faults(&world).await.concat(), &["main/notion", "mcp connect notion"]);
    world.kill().await;
    assert_has(&faults(&world).await.concat(), &["main/notion", "mcp connect notion"]);

    world.start().await;
    owner.connects_notion("alice").await;
    assert_has(&world.cli(["doctor"]).await.ok(), &["warning", "authorization was refused"]);
}

#[tokio::test]
async fn what_stops_a_start_is_found_with_the_gateway_down() {
    let world = running().await;
    world.kill().await;
    world.set_variable("MODEL_KEY", &fakes::canary());
    fs::write(world.home().join("master.key"), "ab".repeat(32)).unwrap();
    assert_has(&faults(&world).await.concat(), &["original key", "\"model\""]);
    world.write("switchboard.toml", "\nlisten = 7420");
    assert_has(&faults(&world).await.concat(), &["switchboard.toml, line 2"]);
}
