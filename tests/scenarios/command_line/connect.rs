//! `mcp connect`, with a person at the terminal and another window for the browser.

use fakes::provider;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr};
use tokio::time::timeout;

use super::running;
use crate::world::{Channel, PATIENCE, World, assert_has};

struct Terminal {
    child: Child,
    prompts: BufReader<ChildStderr>,
    shown: String,
}

impl Terminal {
    fn connecting(world: &World, more: &[&str]) -> Self {
        let mut child = world.spawn_cli(&[&["mcp", "connect", "notion"], more].concat());
        Self { prompts: BufReader::new(child.stderr.take().unwrap()), child, shown: String::new() }
    }

    /// Reads up to the next line that has `text`, and gives that line's last word.
    async fn shows(&mut self, text: &str) -> String {
        loop {
            let mut line = String::new();
            let length =
                timeout(PATIENCE, self.prompts.read_line(&mut line)).await.unwrap().unwrap();
            assert!(length > 0, "no {text:?} in:\n{}", self.shown);
            self.shown.push_str(&line);
            if line.contains(text) {
                return line.split_whitespace().last().unwrap().to_owned();
            }
        }
    }

    async fn types(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn succeeds(self) -> bool {
        timeout(PATIENCE, self.child.wait_with_output()).await.unwrap().unwrap().status.success()
    }
}

#[tokio::test]
async fn a_pasted_address_finishes_the_sign_in() {
    let world = running().await;
    let mut terminal = Terminal::connecting(&world, &[]);
    let url = terminal.shows("code_challenge").await;
    assert_has(
        &terminal.shown,
        &[&world.notion.url(), "scopes    notes", &world.url("/oauth/callback")],
    );
    terminal.types("what?").await;
    terminal.shows("neither").await;
    terminal.types(&world.provider.consent(&url, "alice")).await;
    assert!(terminal.succeeds().await);

    let status = world.cli(["mcp", "status", "notion"]).await.ok();
    assert_has(
        &status,
        &[
            "Connected, 5 tools",
            &format!("resource    {}", world.notion.url()),
            "scopes      notes",
            "minutes)",
        ],
    );
    world.cli(["mcp", "disconnect", "notion"]).await.ok();
    assert_eq!(world.provider.live_grants(), 0);
    assert_has(
        &world.cli(["mcp", "call", "--tool", "mcp__notion__whoami"]).await.failure(),
        &["mcp connect notion"],
    );
}

#[tokio::test]
async fn an_unknown_browser_shows_a_pin_for_the_terminal() {
    let world = running().await;
    let mut terminal = Terminal::connecting(&world, &[]);
    let url = terminal.shows("code_challenge").await;
    let page = world.browser().open(&world.provider.consent(&url, "alice")).await;
    terminal.shows("Enter the six-digit PIN").await;
    terminal.types(&page.pin()).await;
    assert!(terminal.succeeds().await);
    assert_has(&world.cli(["mcp", "call", "--tool", "mcp__notion__whoami"]).await.ok(), &["alice"]);
}

#[tokio::test]
async fn a_device_code_needs_no_redirect() {
    let provider = provider::Options { device_code: true, ..Default::default() };
    let world = World::on(Channel::Dashboard).provider(provider).start().await;
    let mut terminal = Terminal::connecting(&world, &["--device"]);
    world.provider.approve_device(&terminal.shows("enter the code").await, "alice");
    assert!(terminal.succeeds().await);
}

#[tokio::test]
async fn a_refused_consent_and_a_different_grant_are_failures() {
    let world = running().await;
    let mut terminal = Terminal::connecting(&world, &[]);
    let url = terminal.shows("code_challenge").await;
    terminal.types(&world.provider.refuse(&url)).await;
    terminal.shows("Nothing was connected").await;
    assert!(!terminal.succeeds().await);

    let mut terminal = Terminal::connecting(&world, &[]);
    let wider = terminal.shows("code_challenge").await.replace("scope=notes", "scope=notes+admin");
    terminal.types(&world.provider.consent(&wider, "alice")).await;
    terminal.shows("differs from what was shown").await;
    assert!(!terminal.succeeds().await);
}

#[tokio::test]
async fn a_key_is_tried_before_it_is_kept() {
    let world = running().await;
    let wrong = world.cli_with_input(["mcp", "connect", "ledger"], &fakes::canary()).await;
    assert_has(&wrong.failure(), &["ledger.example/keys", "refused that key"]);
    let right = world.cli_with_input(["mcp", "connect", "ledger"], world.key_of("alice")).await;
    assert_has(&right.ok(), &["Connected, 5 tools"]);
}
