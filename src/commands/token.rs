//! `switchboard token`: the tokens with which MCP clients use `/mcp`.

use anyhow::Result;
use clap::Subcommand;
use gateway::people::{Access, TokenId};
use gateway::prose::words;
use web::api::{ClientToken, NewToken, Request};

use super::Context;
use crate::output::table;

#[derive(Subcommand)]
pub enum Command {
    /// Make a token that acts as you on one agent
    Create {
        /// What it is for, to tell it from others
        #[arg(long, default_value = "command line")]
        label: String,
        /// Let it call only tools that read, and change nothing
        #[arg(long)]
        read_only: bool,
    },
    /// List the tokens, without their values
    List,
    /// End a token
    Revoke {
        /// As `token list` gives it
        id: i64,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let client = context.client()?;
        match self {
            Self::Create { label, read_only } => {
                let access = if read_only { Access::ReadOnly } else { Access::ReadWrite };
                let new: NewToken = client
                    .send(Request::CreateToken { agent: context.agent(), label, access })
                    .await?;
                context.output.show(&new, |NewToken { token, url }| {
                    let add = web::api::claude_command(token, url);
                    format!(
                        "{token}\n\nIt is shown only this once. To use it in Claude Code:\n  {add}"
                    )
                })
            }
            Self::List => {
                let tokens: Vec<ClientToken> = client.send(Request::Tokens).await?;
                let row = |it: &ClientToken| {
                    [
                        it.id.clone(),
                        it.label.clone(),
                        it.agent.to_string(),
                        words(&it.access),
                        it.created_at.relative(),
                    ]
                };
                let none = "There are no tokens. `switchboard token create` makes one.";
                context.output.show(&tokens, |tokens| {
                    table(
                        ["id", "label", "agent", "access", "created"],
                        tokens.iter().map(row),
                        none,
                    )
                })
            }
            Self::Revoke { id } => {
                client.run(Request::RevokeToken { id: TokenId(id) }).await?;
                context.output.done(format_args!("Revoked the token {id}."))
            }
        }
    }
}
