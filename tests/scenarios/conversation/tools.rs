//! Many tools, odd tools and long results.

use fakes::model::{Prompt, Step};
use fakes::service::{Options, Reply, Service, Tool};
use serde_json::json;

use super::{FORMATS, all_connected, last_request, serving, with_notes};
use crate::world::{Channel, World, agent, assert_has};

#[tokio::test]
async fn any_name_and_schema_is_offered_and_can_be_called_in_every_format() {
    let notes = Service::start(Options::default()).await;
    let long = "a_name_that_goes_on_".repeat(4);
    let names = ["pages.get/one".to_owned(), format!("{long}create"), format!("{long}delete")];
    let schemas = [
        json!({ "anyOf": [{ "properties": { "id": { "type": "string" } } }, { "properties": { "ids": { "type": "array" } } }] }),
        json!({ "type": "object", "properties": { "tree": { "$ref": "#/$defs/tree" } },
                "$defs": { "tree": { "type": "object", "properties": { "left": { "$ref": "#/$defs/tree" } } } } }),
        json!({ "type": "object" }),
    ];
    let tool = |(name, schema): (&String, _)| {
        Tool::replying(name, Reply::text(r#"{"$ref": "fine"}"#)).with("inputSchema", schema)
    };
    notes.set_tools(names.iter().zip(schemas).map(tool).collect());

    for format in FORMATS {
        let (world, owner) = serving(World::on(Channel::Telegram).model(format), &notes).await;
        let before = notes.calls().len();
        world.model.script(|prompt| match prompt.last_result() {
            Some(_) => Step::say("All answered."),
            None => (prompt.tools.iter().filter(|tool| tool.name.starts_with("mcp__")))
                .fold(Step::default(), |step, tool| step.and_call(&tool.name, json!({}))),
        });

        owner.asks("try them all", "All answered.").await;
        let called = notes.calls().split_off(before);
        assert!(
            names.iter().all(|name| called.iter().any(|call| call.tool == *name)),
            "{called:?}"
        );
    }
}

#[tokio::test]
async fn a_tool_that_the_provider_refuses_is_set_aside_and_the_owner_is_told() {
    for format in FORMATS {
        let (world, owner, _notes) = with_notes(World::on(Channel::Telegram).model(format)).await;
        let member = world.member("Max").await;
        world.model.script(|prompt| {
            let echo = prompt.tools.iter().position(|tool| tool.name == "mcp__notes__echo");
            echo.map_or_else(|| agent::sensible(prompt), Step::refuse_tool)
        });

        member.asks("find my trip notes", "Lisbon").await;
        owner.sees("refuses the tool mcp__notes__echo").await;
        owner.asks("hello", "You said: hello").await;

        let requests = world.model.requests();
        assert_eq!(requests.iter().filter(|it| it.offers("mcp__notes__echo")).count(), 1);
        assert_eq!(owner.times_shown("set it aside").await, 1);
    }
}

#[tokio::test]
async fn hi_takes_under_6_kb_with_nothing_connected() {
    for format in FORMATS {
        let world = World::on(Channel::Telegram).model(format).start().await;
        world.owner().await.asks("hi", "You said").await;

        let bytes = last_request(&world).bytes;
        println!("{format:?}, nothing connected: {bytes} bytes");
        assert!(bytes < 6000);
    }
}

#[tokio::test]
async fn hi_takes_under_12_kb_with_2000_tools_which_load_on_demand() {
    let depot = Service::start(Options::default()).await;
    let filler = |number| Tool::replying(&format!("get_shelf_{number}"), Reply::text("Empty"));
    depot.set_tools((1..40).map(|number| filler(number).taking("aisle")).collect());
    depot.add_tool(
        Tool::new("track_parcel", "Say where a parcel is.", |_| Reply::text("In Porto")).reads(),
    );
    let server = |number| format!("agents.main.servers.depot{number}.url = '{}'", depot.url());
    let servers = (10..60).map(server).collect::<Vec<_>>().join("\n");
    let wanted = "mcp__depot42__track_parcel";

    for format in FORMATS {
        let world = World::on(Channel::Telegram).model(format).config(&servers).start().await;
        all_connected(&world).await;
        let owner = world.owner().await;
        owner.asks("hi", "You said").await;
        let request = last_request(&world);
        println!("{format:?}, 2,000 tools: {} bytes", request.bytes);
        assert_eq!(request.system.matches("connected, 40 tools").count(), 50);
        assert!(request.bytes < 12_000 && request.offers("add_mcp_server"));

        owner.asks(r#"call find_tools {"query": "parcels on depot42"}"#, wanted).await;
        assert!(!request.offers(wanted) && last_request(&world).offers(wanted));
        owner.asks(&format!("call {wanted}"), "In Porto").await;
    }
}

#[tokio::test]
async fn an_oversized_result_is_cut_and_the_agent_reads_on() {
    let notes = Service::start(Options::default()).await;
    let structured =
        json!({ "content": [], "structuredContent": { "image": "A".repeat(1 << 20) } });
    notes.set_tools(vec![
        Tool::replying("novel", Reply::text(format!("{}The butler did it.", "é".repeat(20_000)))),
        Tool::replying("dump", Reply::Result(structured)),
    ]);
    let (world, owner) = serving(World::on(Channel::Telegram), &notes).await;

    world.model.script(read_to_the_end);
    owner.asks("who did it?", "The butler did it.").await;
    assert_eq!(world.model.requests().len(), 4, "the call, and three pages");
    assert_eq!(format!("{:?}", last_request(&world).turns).matches('é').count(), 20_000);

    owner.asks("/new", "Starting afresh").await;
    world.model.steps([Step::call("mcp__notes__dump", json!({})), Step::say("That is a lot.")]);
    owner.asks("dump it", "That is a lot.").await;
    let request = last_request(&world);
    assert_has(request.last_result().unwrap().1, &["Cut at byte", "read_more"]);
    assert!(request.bytes < 24_000);
}

fn read_to_the_end(prompt: &Prompt) -> Step {
    let Some((_, page)) = prompt.last_result() else {
        return Step::call("mcp__notes__novel", json!({}));
    };
    match page.split_once("cursor \"").and_then(|(_, rest)| rest.split_once('"')) {
        Some((cursor, _)) => Step::call("read_more", json!({ "cursor": cursor })),
        None => Step::say(page.replace('é', "").lines().nth(1).unwrap()),
    }
}
