//! Keys are replaced and the database is copied while the gateway runs, and nothing is lost.

use std::fs;

use crate::world::{Channel, World, assert_has};

#[tokio::test]
async fn credentials_open_after_each_key_is_rotated() {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    owner.connects_notion("alice").await;
    let key_file = world.home().join("master.key");
    let old_key = fs::read(&key_file).unwrap();

    world.cli(["vault", "rotate", "--key", "data"]).await.ok();
    assert_has(&world.cli(["vault", "rotate"]).await.ok(), &["Replaced master.key"]);
    world.restart().await;
    owner.asks("find my trip notes", "Lisbon").await;

    world.stop().await;
    fs::write(&key_file, old_key).unwrap();
    assert_has(&world.cli(["serve"]).await.failure(), &["not the one that sealed this database"]);
}

#[tokio::test]
async fn a_backup_is_checked_before_it_replaces_anything() {
    let world = World::on(Channel::Telegram).start().await;
    let owner = world.owner().await;
    owner.connects_ledger(world.key_of("alice")).await;
    let path = |name: &str| world.home().join(name).to_str().unwrap().to_owned();
    let (backup, cut) = (path("copy.db"), path("cut.db"));
    assert_has(&world.cli(["backup", &backup]).await.ok(), &["keep that key too"]);
    assert_has(&world.cli(["backup", &backup]).await.failure(), &["Name a new file"]);
    owner.asks("/disconnect ledger", "Disconnected").await;
    assert_has(&world.cli(["restore", &backup]).await.failure(), &["Stop it"]);

    world.stop().await;
    let (whole, current) = (fs::read(&backup).unwrap(), fs::read(path("switchboard.db")).unwrap());
    fs::write(&cut, &whole[..whole.len() / 2]).unwrap();
    for bad in [cut, path("switchboard.toml")] {
        assert_has(&world.cli(["restore", &bad]).await.failure(), &["nothing was changed"]);
    }
    assert!(fs::read(path("switchboard.db")).unwrap() == current);

    assert_has(&world.cli(["restore", &backup]).await.ok(), &["The earlier database is now"]);
    world.start().await;
    owner.asks("find my trip notes", "Lisbon").await;
}
