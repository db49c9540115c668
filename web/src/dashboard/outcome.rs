//! What a form has to show once. With scripts it appears under the form, and without as a page.

use askama::Template;
use askama::filters::Safe;
use gateway::channel::{Card, Platform};
use gateway::mcp::{Content, ToolResult};
use gateway::operations::Invitation;
use qrcode::QrCode;
use qrcode::render::svg;
use serde_json::json;
use url::Url;
use vault::Secret;

use crate::reply::{Reply, page};

pub enum Outcome {
    Notice(String),
    Card(Card),
    Invitation(Invitation),
    /// A token for `/mcp`, and that address.
    Token(Secret, Url),
    Called(ToolResult),
    LocalModels(Vec<String>),
}

#[derive(Template)]
#[template(path = "dashboard/outcome.html")]
struct OutcomePage<'o> {
    outcome: &'o Outcome,
    back: &'o str,
}

impl Outcome {
    pub fn show(&self, back: &str) -> Reply {
        page(&OutcomePage { outcome: self, back })
    }
}

fn qr_code(address: &Secret) -> Safe<String> {
    let drawn = QrCode::new(address.expose()).map(|code| code.render::<svg::Color>().build());
    let drawn = drawn.unwrap_or_default();
    Safe(drawn[drawn.find("<svg").unwrap_or_default()..].to_owned())
}

/// For each common client, where the snippet goes and the snippet.
fn snippets(token: &Secret, url: &Url) -> [(&'static str, String); 4] {
    let bearer = format!("Bearer {}", token.expose());
    let server = json!({"type": "http", "url": url, "headers": {"Authorization": bearer}});
    [
        ("Claude Code", crate::api::claude_command(token.expose(), url)),
        (
            "Cursor: ~/.cursor/mcp.json",
            format!("{:#}", json!({"mcpServers": {"switchboard": server}})),
        ),
        ("VS Code: mcp.json", format!("{:#}", json!({"servers": {"switchboard": server}}))),
        (
            "Codex: ~/.codex/config.toml",
            format!(
                "[mcp_servers.switchboard]\nurl = \"{url}\"\nhttp_headers = {{ Authorization = \"{bearer}\" }}"
            ),
        ),
    ]
}
