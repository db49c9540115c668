//! A model that fails, and choosing another.

use fakes::model::{INPUT_TOKENS, OUTPUT_TOKENS, Step};
use serde_json::json;

use super::{FORMATS, last_request, with_notes};
use crate::world::{Channel, World, agent, assert_has};

#[tokio::test]
async fn a_passing_failure_is_retried_and_any_other_is_explained() {
    for format in FORMATS {
        let (world, owner, notes) = with_notes(World::on(Channel::Telegram).model(format)).await;
        world.model.steps([
            Step::fail(503, "Overloaded"),
            Step::call("mcp__notes__create_note", json!({ "title": "Half" })).cut(),
            Step::say("Here at last."),
        ]);
        owner.asks("hello", "Here at last.").await;
        assert!(notes.calls().is_empty(), "half a call is never made");

        let failures = [
            (Step::fail(400, "Something is odd"), "refused the request: Something is odd"),
            (Step::fail(401, "Invalid API key"), "refused the API key"),
            (Step::fail(429, "Slow down").retry_after(3600), "Try again in a little while"),
        ];
        for (failure, explanation) in failures {
            let before = world.model.requests().len();
            world.model.steps([failure]);
            owner.asks("hello", explanation).await;
            assert_eq!(world.model.requests().len(), before + 1, "{format:?}: {explanation}");
        }

        world.model.script(agent::sensible);
        owner.asks("and now?", "and now?").await;
    }
}

#[tokio::test]
async fn model_shows_the_tokens_used_and_lets_an_owner_switch() {
    for format in FORMATS {
        let (world, owner, _notes) = with_notes(World::on(Channel::Discord).model(format)).await;
        let member = world.member("Max").await;
        owner.asks("find my trip notes", "Lisbon").await;

        let usage = format!("sent {} tokens and got {}", 2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS);
        assert_has(&owner.asks("/model", "The model is").await.text, &["practice", &usage]);
        owner.asks("/model no-such-model", "has no model named no-such-model").await;
        member.asks("/model bigger", "owner").await;
        owner.asks("alpha", "You said: alpha").await;
        assert_eq!(last_request(&world).model, "practice");

        owner.asks("/model bigger", "Switched").await;
        world.restart().await;
        owner.asks("beta", "You said: beta").await;
        assert_eq!(last_request(&world).model, "bigger");

        owner.asks("/model default", "Switched to default").await;
        owner.asks("gamma", "You said: gamma").await;
        assert_eq!(last_request(&world).model, "practice");
    }
}
