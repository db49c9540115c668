//! C5 and A5: agents see nothing of each other, except the admin agent for an owner in private.

use crate::conversation::{heard, last_request};
use crate::world::{Channel, World, assert_has, eventually, on_channels};

const AGENTS: &str = "
[agents.main]
admin = true
[agents.work]
instructions = 'Speak like a solicitor.'
model = 'formal'
";
const ADD_FOR_WORK: &str = r#"call add_mcp_server {"id": "notion", "agent": "work"}"#;

on_channels!([Telegram, Discord]:
    each_agent_has_its_own_instructions_model_servers_and_history,
    the_admin_agent_connects_for_another_and_reports_on_all,
    c5_a_member_and_a_group_get_no_other_agent,
);

async fn each_agent_has_its_own_instructions_model_servers_and_history(channel: Channel) {
    let world = World::on(channel).config(AGENTS).start().await;
    let owner = world.owner().await;
    owner.connects_ledger(world.key_of("alice")).await;
    owner.asks("alpha", "You said: alpha").await;

    owner.asks("/agent", "main, work").await;
    owner.asks("/agent work", "now talking to work").await;
    world.restart().await;
    owner.asks("beta", "You said: beta").await;
    let at_work = last_request(&world);
    assert_has(&at_work.system, &["solicitor", "No server is connected"]);
    assert_eq!((at_work.model.as_str(), heard(&at_work).as_str()), ("formal", "beta"));
    owner.asks(r#"call list_mcp_tools {"agent": "main"}"#, "Only an owner, in private").await;

    owner.asks("/agent main", "now talking to main").await;
    owner.asks("gamma", "You said: gamma").await;
    let at_home = last_request(&world);
    assert_eq!((at_home.model.as_str(), heard(&at_home).as_str()), ("practice", "alpha\ngamma"));
    assert!(at_home.offers("mcp__ledger__search_notes") && !at_home.system.contains("solicitor"));
}

async fn the_admin_agent_connects_for_another_and_reports_on_all(channel: Channel) {
    let world = World::on(channel).config(AGENTS).start().await;
    let owner = world.owner().await;

    let offer = owner.asks(ADD_FOR_WORK, "Connect Notion").await.open().await;
    owner.confirms(&offer.shows("work").consent().await).await;
    owner.sees("Carrying on").await;
    assert!(!last_request(&world).offers("mcp__notion__search_notes"));

    let report = owner.asks(r#"call list_mcp_tools {"agent": "*"}"#, "connected, 5 tools.").await;
    assert_has(&report.text, &["main has 0 servers", "work has 1 server"]);
    owner.asks("/agent work", "now talking to work").await;
    owner.asks("find my trip notes", "Notes of alice").await;
}

async fn c5_a_member_and_a_group_get_no_other_agent(channel: Channel) {
    let world = World::on(channel).config(AGENTS).start().await;
    let (owner, member) = (world.owner().await, world.member("Max").await);
    let group = world.group("Team");

    for asker in [&member, &owner.within(&group)] {
        asker.asks(ADD_FOR_WORK, "Only an owner, in private").await;
        let tools = last_request(&world).tools;
        assert!(tools.iter().all(|tool| tool.schema["properties"]["agent"].is_null()));
    }
    let servers = world.cli(["mcp", "servers", "-a", "work", "--json"]).await.json();
    assert_eq!(servers, serde_json::json!([]));

    member.asks("/agent work", "no access to the agent work").await;
    owner.within(&group).asks("/agent work", "now talking to work").await;
    member.within(&group).asks("hello", "no access to the agent work").await;
    assert!(world.model.requests().iter().all(|request| request.model == "practice"));
}

#[tokio::test]
async fn a_secret_of_one_agent_is_missing_on_another() {
    let world = World::on(Channel::Telegram).prepare().await;
    let (url, headers) = (world.ledger.url(), "{ Authorization = 'Bearer ${vault:KEY}' }");
    world.configure(&format!("servers.books = {{ url = '{url}', headers = {headers} }}"));
    world.configure("agents = { main.uses = ['books'], work.uses = ['books'] }");
    world.start().await;
    let owner = world.owner().await;

    world.cli_with_input(["secret", "set", "KEY", "-a", "work"], world.key_of("bob")).await.ok();

    for (agent, state) in [("work", "connected"), ("main", "missing_secret")] {
        eventually(state, async || {
            let servers = world.cli(["mcp", "servers", "-a", agent, "--json"]).await.json();
            (servers[0]["state"] == state).then_some(())
        })
        .await;
    }
    owner.asks("find my trip notes", "You said").await;
    owner.asks("/agent work", "now talking to work").await;
    owner.asks("find my trip notes", "Notes of bob").await;
}

#[tokio::test]
async fn a5_even_the_admin_agent_has_no_tool_for_secrets_people_or_switches() {
    let world = World::on(Channel::Telegram).config(AGENTS).start().await;
    let owner = world.owner().await;
    owner.connects_ledger(world.key_of("alice")).await;
    owner.asks("hello", "You said").await;

    let own = last_request(&world).tools.into_iter().filter(|tool| !tool.name.starts_with("mcp__"));
    let signatures = own.map(|tool| {
        let mut arguments: Vec<_> = tool.schema["properties"].as_object().unwrap().keys().collect();
        arguments.sort();
        format!("{} {arguments:?}", tool.name).replace('"', "")
    });
    assert_eq!(
        signatures.collect::<Vec<_>>(),
        [
            "find_integration [agent, query]",
            "add_mcp_server [agent, id, name, route, url]",
            "list_mcp_tools [agent, server]",
            "remove_mcp_server [agent, server]",
            "inspect_external [project]",
            "read_mcp_resource [arguments, prompt, server, uri]",
            "read_more [cursor]",
        ]
    );
}

#[tokio::test]
async fn c5_no_refusal_names_the_servers_of_another_agent() {
    let world = World::on(Channel::Telegram).config(AGENTS).start().await;
    world.cli(["mcp", "add", "payroll", "-a", "work", "--url", &world.ledger.url()]).await.ok();
    let _owner = world.owner().await;
    let browser = world.member("Max").await.logs_in().await.browser;

    for action in ["remove", "disconnect", "check", "share"] {
        let page = browser.post(&format!("/connections/work/guess/{action}"), &[]).await;
        assert_eq!(page.status, reqwest::StatusCode::FORBIDDEN, "{page:?}");
        assert!(!page.html.contains("payroll"), "{page:?}");
    }
}
