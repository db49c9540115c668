//! No accepted message is lost or run twice.

use std::time::Duration;

use fakes::model::{Hold, Step};

use super::{heard, last_request, with_notes};
use crate::world::{Channel, World, agent, on_channels};

on_channels!([Telegram, Discord]:
    a_kill_loses_neither_the_turn_nor_what_is_sent_meanwhile,
    a_rate_limit_delays_replies_and_keeps_their_order,
    a_rate_limit_on_an_edit_does_not_cost_the_final_reply,
    a_reply_that_waits_on_a_rate_limit_survives_a_kill,
    a_dropped_connection_loses_and_repeats_nothing,
    a_write_in_flight_at_a_kill_is_not_sent_again,
);

async fn a_kill_loses_neither_the_turn_nor_what_is_sent_meanwhile(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    world.model.steps([Step::say("Hmm.").held(&Hold::new())]);
    owner.says("alpha").await;
    world.model.asked(|prompt| prompt.last_user() == "alpha").await;

    world.kill().await;
    world.model.script(agent::sensible);
    owner.says("beta").await;
    world.start().await;

    owner.sees("You said: beta").await;
    assert_eq!(owner.times_shown("You said: alpha").await, 1);
    assert_eq!(owner.times_shown("You said: beta").await, 1);
    assert_eq!(heard(&last_request(&world)), "alpha\nbeta");
}

async fn a_rate_limit_delays_replies_and_keeps_their_order(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    world.chat().rate_limits(Duration::from_secs(1));

    owner.says("alpha").await;
    world.chat().turned_away(1).await;
    owner.asks("beta", "You said: beta").await;

    owner.waits_for_quiet().await;
    let replies = owner.transcript().await.into_iter().filter(|seen| seen.shows("You said"));
    let replies: Vec<_> = replies.map(|seen| seen.text).collect();
    assert_eq!(replies, ["You said: alpha", "You said: beta"]);
    assert_eq!(world.model.requests().len(), 2);
}

async fn a_rate_limit_on_an_edit_does_not_cost_the_final_reply(channel: Channel) {
    let (world, owner, notes) = with_notes(World::on(channel)).await;
    notes.stall();
    let working = owner.asks("find my trip notes", "search_notes").await;

    world.chat().rate_limits(Duration::from_secs(1));
    notes.release();

    world.chat().turned_away(1).await;
    assert_eq!(owner.sees("Lisbon").await.id, working.id);
}

async fn a_reply_that_waits_on_a_rate_limit_survives_a_kill(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    world.chat().rate_limits(Duration::from_hours(1));
    owner.says("alpha").await;
    world.chat().turned_away(1).await;

    world.kill().await;
    world.chat().rate_limits(Duration::ZERO);
    world.start().await;

    owner.sees("You said: alpha").await;
    owner.asks("beta", "You said: beta").await;
    assert_eq!(owner.times_shown("You said: alpha").await, 1);
    assert_eq!(heard(&last_request(&world)), "alpha\nbeta");
}

async fn a_dropped_connection_loses_and_repeats_nothing(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    owner.asks("alpha", "You said: alpha").await;

    world.chat().listening().await;
    world.chat().drops_socket();
    owner.asks("beta", "You said: beta").await;
    world.chat().listening().await;
    world.chat().closes_socket(4009);
    owner.asks("gamma", "You said: gamma").await;

    assert_eq!(owner.times_shown("You said").await, 3);
    assert_eq!(heard(&last_request(&world)), "alpha\nbeta\ngamma");
}

async fn a_write_in_flight_at_a_kill_is_not_sent_again(channel: Channel) {
    let (world, owner, notes) = with_notes(World::on(channel)).await;
    notes.stall();
    owner.says(r#"call mcp__notes__create_note {"title": "Once"}"#).await;
    notes.called("create_note").await;

    world.kill().await;
    notes.release();
    world.start().await;

    owner.sees("Outcome unknown").await;
    assert_eq!(notes.calls().len(), 1);
}
