//! C4: a pasted key reaches neither storage, the log nor the model.

use fakes::chat::File;

use crate::conversation::last_request;
use crate::world::{Channel, World, assert_has, on_channels};

const WARNING: &str = "That looked like a key";

on_channels!([Telegram, Discord]:
    c4_a_key_is_caught_in_a_message_an_edit_a_caption_and_a_file,
    c4_it_says_truthfully_whether_it_deleted_the_message,
);
on_channels!(
    c4_a_known_value_is_caught_and_ordinary_ids_pass,
    c4_a_key_pasted_in_place_of_a_form_gets_the_form_again,
);

/// Has a vendor's shape, and is a canary that the teardown looks for.
fn github_key() -> String {
    format!("ghp_{}", fakes::canary())
}

async fn c4_a_key_is_caught_in_a_message_an_edit_a_caption_and_a_file(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let (user, dm) = (owner.user(), owner.user().dm());

    owner.asks(&format!("please use my new key {} for GitHub", github_key()), WARNING).await;
    owner.sees("You said: please use my new key [secret] for GitHub").await;

    let harmless = user.says(&dm, "alpha").await;
    owner.sees("You said: alpha").await;
    user.edits(&harmless, &github_key());
    owner.sees(WARNING).await;

    user.attaches(&dm, File::new("list.txt", "text/plain", "lemons"), &github_key());
    owner.sees(WARNING).await;
    owner.sees("lemons").await;

    let lines = format!("\u{feff}TOKEN={}\nMODEL={}", github_key(), world.model.key());
    let utf16 = |order: fn(u16) -> [u8; 2]| lines.encode_utf16().flat_map(order).collect();
    for bytes in [lines.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        user.attaches(&dm, File::new("app.env", "text/plain", bytes), "my settings");
        owner.sees("app.env seems to hold a key").await;
        owner.sees("TOKEN=[secret]").await;
    }
    assert!(!world.model.everything_received().contains("ghp_"));
}

async fn c4_it_says_truthfully_whether_it_deleted_the_message(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let group = world.group("Team");

    owner.user().says(&group, &github_key()).await;
    assert_has(&group.sees(WARNING).await.text, &["I could not delete", "replace the key"]);
    assert!(group.deleted().is_empty());

    group.promotes_bot();
    let pasted = owner.user().says(&group, &github_key()).await;
    assert_has(&group.sees(WARNING).await.text, &["I deleted", "replace the key", "secure form"]);
    assert_eq!(group.deleted(), [pasted]);
    assert!(world.model.requests().is_empty());
}

async fn c4_a_known_value_is_caught_and_ordinary_ids_pass(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    owner.connects_ledger(world.key_of("alice")).await;

    owner.asks(world.key_of("alice"), WARNING).await;
    owner.asks(world.model.key(), WARNING).await;

    let ids = "see 3f786850e387550fdab836ed7e6dc881de23001b, 123e4567-e89b-12d3-a456-426614174000 \
               and https://docs.example.com/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit";
    owner.asks(ids, "You said: see").await;
    assert_eq!(last_request(&world).last_user(), ids);
}

async fn c4_a_key_pasted_in_place_of_a_form_gets_the_form_again(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    owner.asks("/connect ledger", "Connect Ledger").await;

    owner.asks(&github_key(), "Use the card's secure form").await;

    let mut cards = owner.transcript().await;
    cards.retain(|seen| seen.shows("Connect Ledger"));
    assert_eq!(cards.len(), 2);
    owner
        .confirms(&owner.reads(&cards[1]).open().await.enter_key(world.key_of("alice")).await)
        .await;
    owner.sees("Connected").await;
}
