//! A disk that takes no more writes, played by a limit on the size of the gateway's files.

use crate::story::TRIP;
use crate::world::{Channel, World, assert_has};

#[tokio::test]
async fn a_full_disk_is_named_and_damages_nothing() {
    let world = World::on(Channel::Telegram).prepare().await;
    world.edit_config(|config| drop(config.remove("database_url")));
    world.start().await;
    let owner = world.owner().await;
    owner.connects_notion("alice").await;
    let set = async || world.cli_with_input(["secret", "set", "KEY"], world.key_of("bob")).await;

    world.fill_disk();
    owner.says("find my trip notes").await;
    world.printed("disk may be full").await;
    assert_has(&set().await.failure(), &["disk may be full", "Free some space"]);

    world.free_disk();
    owner.sees(TRIP).await;
    assert!(!world.cli(["secret", "list"]).await.ok().contains("KEY"));
    set().await.ok();

    world.fill_disk();
    set().await.failure();
    world.restart().await;
    owner.asks("call mcp__notion__whoami", "alice (").await;
    assert_eq!(owner.times_shown(TRIP).await, 1);
    assert_eq!(world.integrity().await, ["ok"]);
}

#[tokio::test]
async fn a_read_that_was_made_on_a_full_disk_is_audited_once_there_is_room() {
    let world = World::on(Channel::Telegram).prepare().await;
    world.edit_config(|config| drop(config.remove("database_url")));
    world.start().await;
    world.owner().await.connects_ledger(world.key_of("alice")).await;

    world.fill_disk();
    world.cli(["mcp", "call", "--tool", "mcp__ledger__whoami"]).await.ok();
    assert_has(&world.cli(["audit"]).await.failure(), &["disk may be full"]);

    world.free_disk();
    assert_has(&world.cli(["audit", "--action", "called"]).await.ok(), &["whoami"]);
}

impl World {
    /// The log keeps some room, which is far less than the database's journal already has.
    pub(super) fn fill_disk(&self) {
        self.limit(&format!("--fsize={}:", self.log().len() + (16 << 10)));
    }

    pub(super) fn free_disk(&self) {
        self.limit("--fsize=unlimited:");
    }

    async fn integrity(&self) -> Vec<String> {
        use sqlx::Connection;
        let file = format!("sqlite://{}?mode=ro", self.home().join("switchboard.db").display());
        let mut db = sqlx::SqliteConnection::connect(&file).await.unwrap();
        sqlx::query_scalar("PRAGMA integrity_check").fetch_all(&mut db).await.unwrap()
    }
}
