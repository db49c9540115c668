//! The commands, and the options that they share.

mod access;
mod audit;
mod directory;
mod doctor;
mod mcp;
mod secret;
mod token;
mod upkeep;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use gateway::people::AgentName;
use tracing::level_filters::LevelFilter;
use web::api::Request;

use crate::client::Client;
use crate::home::Home;
use crate::logs;
use crate::output::{Output, note, say};

/// A self-hosted agent that connects itself to your services
#[derive(Parser)]
#[command(name = "switchboard", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder with the configuration, database and master key [default: the platform's data folder]
    #[arg(
        long,
        global = true,
        env = "SWITCHBOARD_HOME",
        value_name = "DIR",
        help_heading = "Global options"
    )]
    home: Option<PathBuf>,
    /// The agent to act on [default: main; for audit, all]
    #[arg(short, long, global = true, help_heading = "Global options")]
    agent: Option<AgentName>,
    /// Print data as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// How much the gateway logs: error, warn, info, debug or trace
    #[arg(long, global = true, env = "SWITCHBOARD_LOG", default_value = "info", hide = true)]
    log: LevelFilter,
    #[arg(
        long,
        global = true,
        env = "SWITCHBOARD_LOG_FORMAT",
        default_value = "text",
        hide = true
    )]
    log_format: logs::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway, creating its home on the first run (the default)
    Serve {
        /// Moves the clock forward, to rehearse expiry and renewal
        #[arg(long, value_name = "SECONDS", hide = true)]
        clock_ahead: Option<u64>,
    },
    /// Make a one-time code that pairs a Telegram or Discord account
    Pair {
        /// A member may use only the agent that -a names
        #[arg(long, default_value = "owner")]
        role: access::Role,
    },
    /// Make a one-time link into the dashboard
    Login,
    /// Search, list and check the integrations
    #[command(subcommand)]
    Directory(directory::Command),
    /// Manage an agent's servers, and call their tools
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Manage the values behind an agent's vault references
    #[command(subcommand)]
    Secret(secret::Command),
    /// Manage the tokens with which MCP clients use /mcp
    #[command(subcommand)]
    Token(token::Command),
    /// Check the configuration, key, database, bots, model and every connection
    Doctor,
    /// Apply switchboard.toml and the home's directory entries to the running gateway
    Reload,
    /// List who connected, approved, switched or called what, newest first
    Audit(audit::Options),
    /// Replace the vault's keys
    #[command(subcommand)]
    Vault(upkeep::Command),
    /// Copy the running gateway's database to a new file, without the master key
    Backup { file: PathBuf },
    /// Check a backup, and put it in place of the stopped gateway's database
    Restore { file: PathBuf },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// What every command is given.
pub struct Context {
    home: Home,
    chosen_agent: Option<AgentName>,
    output: Output,
}

impl Arguments {
    pub async fn run(self) -> ExitCode {
        match self.dispatch().await {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                note(format_args!("error: {error:#}"));
                ExitCode::FAILURE
            }
        }
    }

    async fn dispatch(self) -> Result<()> {
        let output = if self.json { Output::Json } else { Output::Text };
        let context = Context { home: Home::new(self.home)?, chosen_agent: self.agent, output };
        match self.command.unwrap_or(Command::Serve { clock_ahead: None }) {
            Command::Serve { clock_ahead } => {
                logs::start(self.log, self.log_format);
                gateway::clock::advance(Duration::from_secs(clock_ahead.unwrap_or(0)));
                Box::pin(crate::serve(context.home)).await
            }
            Command::Pair { role } => access::pair(&context, role).await,
            Command::Login => access::login(&context).await,
            Command::Directory(command) => command.run(&context).await,
            Command::Mcp(command) => command.run(&context).await,
            Command::Secret(command) => command.run(&context).await,
            Command::Token(command) => command.run(&context).await,
            Command::Doctor => doctor::run(&context).await,
            Command::Reload => {
                context.client()?.run(Request::Reload).await?;
                output.done("Reloaded the configuration.")
            }
            Command::Audit(options) => options.run(&context).await,
            Command::Vault(command) => command.run(&context).await,
            Command::Backup { file } => upkeep::back_up(&context, &file).await,
            Command::Restore { file } => upkeep::restore(&context, &file).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "switchboard", &mut script);
                say(String::from_utf8_lossy(&script));
                Ok(())
            }
        }
    }
}

impl Context {
    fn client(&self) -> Result<Client> {
        Client::new(&self.home)
    }

    fn agent(&self) -> AgentName {
        self.chosen_agent.clone().unwrap_or_default()
    }
}

/// Reads an option that has the same choices as a setting in JSON.
fn choice<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}
