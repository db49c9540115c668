//! `switchboard mcp call`: the one call path, with no model.

use anyhow::{Context as _, Result, bail, ensure};
use gateway::AskId;
use gateway::mcp::{Content, ToolResult};
use gateway::operations::{Calling, Progress};
use serde_json::Value;
use web::api::{Request, mcp_result};

use super::ask::{Dialogue, SignIn};
use crate::client::Client;
use crate::commands::Context;
use crate::input;
use crate::output::{Output, or_dash, waiting};

#[derive(clap::Args)]
pub struct Options {
    /// Its name as `mcp tools` gives it
    #[arg(long)]
    tool: String,
    /// A JSON object
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// Allow this one call, if it needs approval
    #[arg(short, long)]
    yes: bool,
}

impl Options {
    pub async fn run(self, context: &Context) -> Result<()> {
        let client = context.client()?;
        let arguments = serde_json::from_str(&self.args)
            .context("--args must be a JSON object, as in '{\"query\": \"trip\"}'")?;
        let mut request =
            Request::Call { agent: context.agent(), tool: self.tool.clone(), arguments };
        let result = loop {
            match waiting(format!("Calling {}", self.tool), client.send(request)).await? {
                Calling::Done(result) => break result,
                Calling::Waiting(ask) => {
                    self.answer(&client, ask).await?;
                    request = Request::AwaitCall { ask };
                }
            }
        };
        let (text, failed) = (text(&result), result.is_error);
        if context.output == Output::Json || !failed {
            context.output.show(&mcp_result(result), |_| text.clone())?;
        }
        ensure!(!failed, "{text}");
        Ok(())
    }

    /// With nobody at a terminal, silence denies.
    async fn answer(&self, client: &Client, ask: AskId) -> Result<()> {
        let mut dialogue = Dialogue::new(client, ask, SignIn::InBrowser);
        let asking = dialogue.next_move().await?;
        let is_approval = asking.offer.is_none() && asking.links.is_empty();
        match asking.taps.as_slice() {
            _ if matches!(asking.progress, Progress::Done(_) | Progress::Failed(_)) => Ok(()),
            [(_, allow), ..] if is_approval && self.yes => {
                client.run(Request::Tap { data: allow.clone() }).await
            }
            _ if input::is_terminal() => dialogue.finish().await.map(drop),
            [.., (_, deny)] if is_approval => {
                client.run(Request::Tap { data: deny.clone() }).await?;
                bail!(
                    "{} may change something, and needs approval. It was not called. Pass --yes to allow it once.",
                    self.tool
                )
            }
            _ => bail!(
                "The call needs a person.\n{}\nRun it in a terminal, or for a sign-in run `switchboard mcp connect {}`.",
                asking.text,
                or_dash(asking.server)
            ),
        }
    }
}

fn text(result: &ToolResult) -> String {
    let pieces = result.content.iter().map(|content| match content {
        Content::Text(text) => text.clone(),
        Content::File(file) => format!(
            "[{}, {}, {} bytes; --json has its data]",
            file.name,
            file.media_type,
            file.bytes.len()
        ),
    });
    let structured =
        result.structured.iter().filter(|_| result.content.is_empty()).map(Value::to_string);
    pieces.chain(structured).collect::<Vec<_>>().join("\n")
}
