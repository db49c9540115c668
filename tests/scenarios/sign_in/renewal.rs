//! Idle grants stay alive, by a moved clock, through outages of the token endpoint and restarts.

use std::collections::BTreeSet;
use std::time::Duration;

use fakes::provider::{Options, TokenEndpoint};
use futures::{StreamExt, stream};
use gateway::clock::{self, DAY};
use reqwest::Method;
use serde_json::{Value, json};

use super::connected;
use crate::world::{Channel, World};

const SERVERS_PER_AGENT: usize = 10;

/// A deployment with many grants, whose clock moves together with the provider's.
struct Fleet {
    world: World,
    /// The agent and the server of each grant.
    servers: Vec<(String, String)>,
    ahead: Duration,
}

impl Fleet {
    async fn sign_in(grants: usize, refresh_lifetime: Duration) -> Self {
        let provider = Options { refresh_lifetime, ..Options::default() };
        let world = World::on(Channel::Dashboard).provider(provider).prepare().await;
        let place = |at| (format!("agent{}", at / SERVERS_PER_AGENT), format!("notes{at}"));
        let servers: Vec<_> = (0..grants).map(place).collect();
        let tables = servers
            .iter()
            .map(|(agent, name)| format!("agents.{agent}.servers.{name}.id = 'notion'"));
        world.configure(&tables.collect::<Vec<_>>().join("\n"));
        world.start().await;

        let fleet = Self { world, servers, ahead: Duration::ZERO };
        let browser = fleet.world.owner().await.browser;
        for (agent, name) in &fleet.servers {
            let connect =
                json!({"operation": "connect", "agent": agent, "wanted": {"service": name}});
            let ask = &fleet.api(&connect).await["asked"];
            let ask = ask.as_str().map_or_else(|| ask.to_string(), str::to_owned);
            browser
                .post(&format!("/asks/{ask}"), &[])
                .await
                .consent_as(name)
                .await
                .shows("Connected");
        }
        fleet
    }

    async fn api(&self, request: &Value) -> Value {
        let contact = std::fs::read_to_string(self.world.home().join("cli-token")).unwrap();
        let browser = self.world.browser();
        let post = browser.request(Method::POST, web::api::PATH).json(request);
        let page = browser.send(post.bearer_auth(contact.lines().next().unwrap())).await;
        assert!(page.status.is_success(), "{page:?}");
        serde_json::from_str(&page.html).unwrap()
    }

    /// Starts the stopped gateway `later`.
    async fn resume(&mut self, later: Duration) {
        self.ahead += later;
        self.world.provider.advance(later);
        self.world.restart_ahead(self.ahead).await;
    }

    async fn refreshes_reach(&self, total: usize) {
        // Each has the whole of a wait's patience.
        for count in self.world.provider.counts().refreshes..total {
            self.world.provider.until("a renewal", |counts| counts.refreshes > count).await;
        }
    }

    /// Every third step starts with an outage, and each has a restart halfway.
    async fn idle_for_thirty_days(&mut self, step: Duration) {
        let (provider, grants) = (self.world.provider.clone(), self.servers.len());
        self.world.stop().await;
        for round in (0..).take_while(|round| step * *round < 30 * DAY) {
            let mut later = step;
            if round % 3 == 1 {
                let before = provider.counts().refreshes;
                provider.set_token_endpoint(TokenEndpoint::Down);
                self.resume(step).await;
                self.refreshes_reach(before + grants / 2).await;
                self.world.stop().await;
                provider.set_token_endpoint(TokenEndpoint::Up);
                later = Duration::from_mins(6);
            }
            let before = provider.counts().refreshes;
            for (later, renewed) in [(later, grants / 2), (Duration::ZERO, grants)] {
                self.resume(later).await;
                self.refreshes_reach(before + renewed).await;
                self.world.stop().await;
            }
            assert_eq!(provider.live_grants(), grants, "after {:?}", self.ahead);
        }
        self.resume(Duration::ZERO).await;
    }

    async fn assert_none_is_lost(&self) {
        let calls = stream::iter(&self.servers).for_each_concurrent(4, async |(agent, name)| {
            let tool = format!("mcp__{name}__whoami");
            let call = json!({"operation": "call", "agent": agent, "tool": tool, "arguments": {}});
            let answer = self.api(&call).await.to_string();
            assert!(answer.contains(&format!("{name} (Authorization")), "{answer}");
        });
        calls.await;
        assert_eq!(self.world.provider.counts().exchanges, self.servers.len());
    }
}

#[tokio::test]
async fn grants_that_lapse_in_four_days_live_through_thirty_idle_ones() {
    let mut fleet = Fleet::sign_in(6, 4 * DAY).await;
    fleet.idle_for_thirty_days(3 * DAY).await;
    let due = fleet.world.next_check(fleet.ahead).await;
    let minutes: BTreeSet<_> =
        fleet.world.due_times().await.iter().map(|it| it.since(due).as_secs() / 60).collect();
    assert!(minutes.len() > 1, "no jitter in {minutes:?}");
    fleet.assert_none_is_lost().await;
}

#[tokio::test]
#[ignore = "takes minutes; tests/interop/run runs it"]
async fn a_thousand_rotating_grants_live_through_thirty_idle_days() {
    let mut fleet = Fleet::sign_in(1000, 7 * DAY).await;
    fleet.idle_for_thirty_days(6 * DAY).await;
    fleet.assert_none_is_lost().await;
}

#[tokio::test]
async fn a_long_lived_token_is_renewed_daily_and_a_failed_renewal_is_soon_tried_again() {
    let lifetimes = Options { token_lifetime: 60 * DAY, ..Options::default() };
    let (world, owner) = connected(lifetimes).await;
    world.provider.set_token_endpoint(TokenEndpoint::Down);
    world.restart_ahead(2 * DAY).await;
    let next = world.next_check(2 * DAY).await;
    assert!(next <= clock::now() + 2 * DAY + Duration::from_mins(5));
    assert_eq!(world.provider.counts().refreshes, 1);
    world.server_in("notion", "connected").await;

    let later = 2 * DAY + Duration::from_mins(6);
    world.provider.set_token_endpoint(TokenEndpoint::Up);
    world.restart_ahead(later).await;
    assert!(world.next_check(later).await > clock::now() + later + DAY / 4);
    owner.calls("notion__whoami", "alice").await;
    assert_eq!(world.provider.counts().refreshes, 2);
}

#[tokio::test]
async fn a_grant_is_renewed_while_its_server_is_down() {
    let (world, _) = connected(Options::default()).await;
    world.notion.down();
    world.restart_ahead(DAY).await;
    world.server_in("notion", "unreachable").await;
    assert_eq!(world.provider.counts().refreshes, 1);
}
