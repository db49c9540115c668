//! Stdio servers: started by use, relaunched once, and never started by a probe.

use std::fs;
use std::path::PathBuf;

use fakes::service::STDIO_SERVER;
use futures::future::join_all;
use gateway::clock::{DAY, Time};
use serde_json::json;

use super::owner_of;
use crate::world::{Channel, Person, World};

/// A world with the server `local`, which notes each start and fails while `broken` exists.
struct Local {
    world: World,
    owner: Person,
    folder: tempfile::TempDir,
}

impl Local {
    async fn start() -> Self {
        let (world, folder) =
            (World::on(Channel::Telegram).prepare().await, tempfile::tempdir().unwrap());
        let script = format!(
            "cd {}; echo $$ >>starts; [ -e broken ] && exit 3\n{STDIO_SERVER}",
            folder.path().display()
        );
        let file = folder.path().join("server.sh");
        fs::write(&file, script).unwrap();
        world.configure(&format!(
            "[agents.main.servers.local]\ncommand = 'sh'\nargs = ['{}']\nsandbox = false\nwrites = 'allow'",
            file.display()
        ));
        let owner = owner_of(&world).await;
        world.server_in("local", "connected").await;
        Self { world, owner, folder }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn starts(&self) -> usize {
        fs::read_to_string(self.file("starts")).unwrap().lines().count()
    }

    async fn run(&self, script: &str, reply: &str) {
        self.owner.calls(&format!("local__run {}", json!({ "script": script })), reply).await;
    }
}

#[tokio::test]
async fn a_command_starts_on_first_use_and_never_for_a_probe() {
    let local = Local::start().await;
    let listed = local.starts();
    local.world.restart_ahead(2 * DAY).await;
    local.owner.asks("/connections", "connected, 2 tools").await;
    assert_eq!((local.starts(), local.world.due_times().await), (listed, vec![Time::NEVER]));

    local.run("reply=ready", "ready").await;
    local.run("reply=again", "again").await;
    assert_eq!(local.starts(), listed + 1);
}

#[tokio::test]
async fn a_death_leaves_a_write_unknown_and_concurrent_calls_share_one_relaunch() {
    let local = Local::start().await;
    let before = local.starts();
    local.run("echo >>ran; exit 1", "Outcome unknown").await;
    assert_eq!(fs::read_to_string(local.file("ran")).unwrap(), "\n");

    let echo = ["mcp", "call", "--tool", "mcp__local__echo", "--args", r#"{"text":"back"}"#];
    for output in join_all((0..4).map(|_| local.world.cli(echo))).await {
        assert_eq!(output.ok().trim(), "back");
    }
    assert_eq!(local.starts(), before + 1);
}

#[tokio::test]
async fn a_command_that_cannot_start_is_tried_again_only_by_a_call() {
    let local = Local::start().await;
    fs::write(local.file("broken"), "").unwrap();
    local.world.restart().await;
    local.run("reply=ready", "exit status: 3").await;
    assert_eq!(local.world.due_times().await, [Time::NEVER]);

    fs::remove_file(local.file("broken")).unwrap();
    local.run("reply=mended", "mended").await;
    local.world.server_in("local", "connected").await;
}
