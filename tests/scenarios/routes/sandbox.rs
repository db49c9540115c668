//! A directory package, from its card to a result, and what it can see on the way.

use std::fs;

use fakes::model::Step;
use serde_json::json;

use crate::story::state_of;
use crate::world::{Channel, Person, World, agent, assert_has};

const KEYED: &str = "package.secrets = ['TIDES_KEY']\npackage.settings = ['TIDES_PORT']";

const NETWORK: &str = "readlink /proc/self/ns/net";

fn machines_network() -> String {
    fs::read_link("/proc/self/ns/net").unwrap().display().to_string()
}

async fn with_package(channel: Channel, runtime: &str, more: &str) -> (World, Person) {
    let world = World::on(channel).prepare().await;
    world.has_runners();
    world.lists_package("tides", runtime, more);
    world.start().await;
    let owner = world.owner().await;
    (world, owner)
}

impl Person {
    async fn fills_in(&self, values: &[(&str, &str)]) {
        let form = self.sees("Connect tides").await.open().await;
        self.confirms(&form.press("Connect", values).await).await;
        self.sees("Connected, 2 tools").await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn a3_a_package_runs_pinned_with_what_its_form_took_and_the_request_carries_on() {
    for channel in [Channel::Telegram, Channel::Discord, Channel::Dashboard] {
        let more = format!("{KEYED}\npackage.args = ['{{sea}}']\nvariables.sea = 'Your sea'");
        let (world, owner) = with_package(channel, "npx", &more).await;
        world.model.steps([Step::call("add_mcp_server", json!({"id": "tides"}))]);
        let card = owner.asks(r#"call mcp__tides__echo {"text":"ebb"}"#, "Add tides?").await;
        world.model.script(agent::sensible);
        assert_has(&card.text, &["npx -y tides-mcp@1.2.3 {sea}", "this machine's own included"]);
        world.has_no_server().await;

        card.tap("Add it").await;
        let key = fakes::canary();
        let values =
            [("variable.sea", "North"), ("value.TIDES_KEY", &key), ("value.TIDES_PORT", "Bergen")];
        owner.fills_in(&values).await;
        assert_has(&owner.sees("The tool said").await.text, &["ebb"]);
        let seen = owner.looks("tides", "echo $COMMAND $TIDES_KEY $TIDES_PORT").await;
        assert_eq!(seen, "npx -y tides-mcp@1.2.3 North [secret] Bergen");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn a_package_with_settings_and_no_key_still_gets_its_form_and_the_network() {
    let more = "package.settings = ['TIDES_PORT', 'DATABASE_URL']";
    let (_world, owner) = with_package(Channel::Telegram, "uvx", more).await;
    owner.asks("connect tides", "uvx tides-mcp@1.2.3").await.tap("Add it").await;
    let database = format!("postgres://me:{}@db.example/tides", fakes::canary());
    owner
        .fills_in(&[("value.TIDES_PORT", "Kristiansund"), ("value.DATABASE_URL", &database)])
        .await;
    let seen = owner.looks("tides", "echo $TIDES_PORT $DATABASE_URL").await;
    assert_eq!(seen, "Kristiansund [secret]");
    assert_eq!(owner.looks("tides", NETWORK).await, machines_network());
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn each_holder_has_a_process_and_a_cache_and_they_share_only_the_workspace() {
    let (world, owner) = with_package(Channel::Telegram, "uvx", KEYED).await;
    let member = world.member("Max").await;
    owner.asks("connect tides", "Add tides?").await.tap("Add it").await;
    owner.fills_in(&[("value.TIDES_KEY", &fakes::canary()), ("value.TIDES_PORT", "Olhao")]).await;
    member.says("connect tides").await;
    member.fills_in(&[("value.TIDES_KEY", &fakes::canary()), ("value.TIDES_PORT", "Malmo")]).await;

    let places = "note ~/note /tmp/note $UV_CACHE_DIR/../note";
    let write = format!("mkdir $UV_CACHE_DIR; echo $TIDES_PORT | tee {places}; cat {places}");
    assert_eq!(owner.looks("tides", &write).await.matches("Olhao").count(), 5);
    let read = format!("mkdir $UV_CACHE_DIR; echo $TIDES_PORT; cat {places}");
    assert_eq!(member.looks("tides", &read).await, "Malmo Olhao");
    assert_eq!(member.looks("tides", "cat /proc/*/environ | grep -ac Olhao").await, "0");
    assert_eq!(fs::read_to_string(world.home().join("workspaces/main/note")).unwrap(), "Olhao\n");
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn a_package_finds_none_of_the_forbidden_things() {
    let world = World::on(Channel::Telegram).prepare().await;
    let (home, user) = (world.home(), world.home().with_file_name("user"));
    fs::create_dir(&user).unwrap();
    fs::write(user.join("ca.pem"), "certificate").unwrap();
    let (token, ca) = (fakes::canary(), user.join("ca.pem"));
    let npmrc =
        format!("registry=https://npm.example/\n_authToken={token}\ncafile={}", ca.display());
    fs::write(user.join(".npmrc"), npmrc).unwrap();
    world.set_variable("HOME", user.to_str().unwrap());
    world.edit_config(|config| drop(config["registries"].as_table_mut().unwrap().remove("npm")));
    world.write("workspaces/other/plan", "private");
    world.has_runners();
    world.lists_package("tides", "npx", "package.network = false");
    world.start().await;
    let owner = world.owner().await;
    owner.asks("connect tides", "no network").await.tap("Add it").await;
    owner.sees("Connected, 2 tools").await;

    let look = async |script: &str| owner.looks("tides", script).await;
    let list = async |folder: &std::path::Path| look(&format!("ls -A {}", folder.display())).await;
    assert!(home.join("master.key").exists());
    assert_eq!(list(&home).await, "workspaces");
    assert_eq!(list(&home.join("workspaces")).await, "main");
    assert_eq!(list(&user).await, "ca.pem");
    assert_eq!(look("cat /proc/*/environ | grep -ac CANA[R]Y").await, "0");
    assert_eq!(look("cat /proc/*/environ | grep -ac HOME=/home/sandbox").await, "1");
    let processes = look("cat /proc/*/comm").await;
    assert!(processes.contains("bwrap") && !processes.contains("switchboard"), "{processes}");
    let network = look(NETWORK).await;
    assert!(network.starts_with("net:") && network != machines_network(), "{network}");
    let downloads = look("echo $NPM_CONFIG_REGISTRY; cat $NODE_EXTRA_CA_CERTS").await;
    assert_eq!(downloads, "https://npm.example/ certificate");
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn a4_a_changed_command_drops_the_credential() {
    let (world, owner) = with_package(Channel::Telegram, "uvx", KEYED).await;
    world.configure("[agents.main.servers.tides]\nid = 'tides'");
    world.cli(["reload"]).await.ok();
    owner.says("/connect tides").await;
    owner.fills_in(&[("value.TIDES_KEY", &fakes::canary())]).await;

    for (more, state) in [
        ("summary = 'Ebb and flow.'", "connected"),
        ("package.args = ['--all']", "needs_sign_in"),
        ("", "needs_sign_in"),
    ] {
        world.lists_package("tides", "uvx", &format!("{KEYED}\n{more}"));
        world.cli(["reload"]).await.ok();
        assert_eq!(state_of(&world, "tides").await, state);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap, so tests/interop/run runs it"]
async fn a_package_that_is_added_by_its_id_keeps_its_entrys_settings_through_export_and_import() {
    let more = "package.network = false\npackage.env.TIDES_FILE = 'tides.json'";
    let (world, owner) = with_package(Channel::Telegram, "npx", more).await;
    world.write("../list.json", r#"{"mcpServers": {"tides": {"integration": "tides"}}}"#);
    for _ in 0..2 {
        world.cli(["mcp", "import", "list.json"]).await.ok();
        world.cli(["mcp", "status", "tides"]).await.ok();
        assert_eq!(owner.looks("tides", "echo ${TIDES_FILE:+set}").await, "set");
        world.write("../list.json", &world.cli(["mcp", "export"]).await.ok());
        world.cli(["mcp", "remove", "tides"]).await.ok();
    }
}
