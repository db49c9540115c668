//! `switchboard mcp`: an agent's servers and their tools.

mod add;
mod ask;
mod call;
mod connect;
mod import;
mod show;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use gateway::operations::{Schemas, ServerView};
use gateway::people::ServerName;
use web::api::Request;

use super::Context;
use crate::output::{Output, waiting};

#[derive(Subcommand)]
pub enum Command {
    /// Add a server: a directory entry, an address or a command
    Add(Box<add::Options>),
    /// Remove a server for everyone, and revoke its grants
    Remove { server: ServerName },
    /// List the servers, with their reachability and authorization as last checked
    Servers,
    /// Check one server or all of them now, and show resource, scopes and expiry
    Status { server: Option<ServerName> },
    /// List the tools exactly as the model is offered them
    Tools {
        server: Option<ServerName>,
        /// Also those that are off, with the reason
        #[arg(long)]
        all: bool,
    },
    /// Call a tool, with no model
    Call(call::Options),
    /// Sign in to a server or a directory entry, or enter its key
    Connect(connect::Options),
    /// Delete your sign-in to a server, and revoke it at the provider
    Disconnect { server: ServerName },
    /// Add the servers in a file of Claude Desktop, Claude Code, Cursor or VS Code, or in YAML
    Import {
        file: PathBuf,
        /// Show what would be added, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the servers as an `mcpServers` list, with no secret
    Export,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let agent = context.agent();
        let report = async |request| {
            let outcome: String =
                waiting("Revoking at the provider", context.client()?.send(request)).await?;
            context.output.done(outcome)
        };
        match self {
            Self::Add(options) => options.run(context).await,
            Self::Remove { server } => report(Request::RemoveServer { agent, name: server }).await,
            Self::Servers => show::servers(context).await,
            Self::Status { server } => show::status(context, server).await,
            Self::Tools { server, all: true } => {
                show::tools(context, server, show::Tools::All).await
            }
            Self::Tools { server, all: false } => {
                show::tools(context, server, show::Tools::Offered).await
            }
            Self::Call(options) => options.run(context).await,
            Self::Connect(options) => options.run(context).await,
            Self::Disconnect { server } => {
                report(Request::Disconnect { agent, name: server }).await
            }
            Self::Import { file, dry_run: true } => import::rehearse(context, &file).await,
            Self::Import { file, dry_run: false } => import::import(context, &file).await,
            Self::Export => import::export(context).await,
        }
    }
}

impl Context {
    /// Only JSON output shows the tools' schemas.
    async fn servers(&self) -> Result<Vec<ServerView>> {
        let schemas = if self.output == Output::Json { Schemas::With } else { Schemas::Without };
        waiting(
            "Listing the servers",
            self.client()?.send(Request::Servers { agent: self.agent(), schemas }),
        )
        .await
    }

    async fn check(&self, name: ServerName) -> Result<ServerView> {
        self.client()?.send(Request::CheckServer { agent: self.agent(), name }).await
    }
}
