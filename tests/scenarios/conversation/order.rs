//! Which conversation a message belongs to, and when its turn comes.

use fakes::model::{Hold, Step};

use super::{heard, last_request, with_notes};
use crate::world::{Channel, World, agent, assert_has, on_channels};

on_channels!([Telegram, Discord]:
    a_busy_conversation_batches_its_messages_and_holds_up_no_other,
    stop_cancels_the_call_in_flight_and_what_is_queued,
    each_topic_is_its_own_conversation,
    a_quoted_message_is_context,
);

async fn a_busy_conversation_batches_its_messages_and_holds_up_no_other(channel: Channel) {
    let world = World::on(channel).start().await;
    let (owner, member) = (world.owner().await, world.member("Max").await);
    let hold = Hold::new();
    let slow = Step::say("Done with the first.").held(&hold);
    world.model.script(move |prompt| match prompt.last_user() {
        "alpha" => slow.clone(),
        _ => agent::sensible(prompt),
    });
    owner.says("alpha").await;
    world.model.asked(|prompt| prompt.last_user() == "alpha").await;

    owner.says("beta").await;
    owner.says("gamma").await;
    // This is answered as it arrives, which shows that the two before it are queued.
    owner.user().chatters(&owner.user().dm(), "/pair again");
    owner.sees("already paired").await;
    member.asks("delta", "You said: delta").await;
    assert_eq!(world.model.requests().len(), 2);
    hold.release();

    assert_eq!(owner.times_shown("You said").await, 1);
    assert_eq!(world.model.requests().len(), 3);
    assert_eq!(
        heard(&last_request(&world)).split_whitespace().collect::<Vec<_>>(),
        ["alpha", "beta", "gamma"]
    );
}

async fn stop_cancels_the_call_in_flight_and_what_is_queued(channel: Channel) {
    let (world, owner, notes) = with_notes(World::on(channel)).await;
    owner.asks("/stop", "Nothing is running").await;
    notes.stall();
    owner.says("find my trip notes").await;
    notes.called("search_notes").await;
    owner.says("and the groceries").await;

    owner.asks("/stop", "Stopped").await;
    notes.cancelled().await;

    owner.asks("hello", "You said: hello").await;
    assert!(!world.model.everything_received().contains("groceries"));
    assert_eq!(owner.times_shown("search_notes").await, 0, "no draft is left behind");
    assert_eq!(notes.calls().len(), 1);
}

async fn each_topic_is_its_own_conversation(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let group = world.group("Team");
    let [general, plans, lunch] =
        [group.clone(), group.thread("Plans"), group.thread("Lunch")].map(|it| owner.within(&it));

    for (place, word) in
        [(&owner, "alpha"), (&general, "beta"), (&plans, "gamma"), (&lunch, "delta")]
    {
        place.asks(word, word).await;
        assert_eq!(last_request(&world).turns.len(), 1);
    }

    plans.asks("epsilon", "epsilon").await;
    assert_eq!(heard(&last_request(&world)), "Olive: gamma\nOlive: epsilon");
}

async fn a_quoted_message_is_context(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let group = world.group("Team");
    let earlier = owner.within(&group).asks("/frobnicate", "There is no command").await;

    owner.user().quotes(&group, &earlier.id, "why not?");

    group.sees("why not?").await;
    assert_has(last_request(&world).last_user(), &["> There is no command", "why not?"]);
}
