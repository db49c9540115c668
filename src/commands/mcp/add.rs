//! `switchboard mcp add`. Its options are the keys of a server in `switchboard.toml`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use directory::{Auth, Transport};
use gateway::config::ServerTable;
use gateway::people::ServerName;
use gateway::servers::Writes;
use web::api::Request;

use super::show;
use crate::commands::{Context, choice};
use crate::output::waiting;

#[derive(clap::Args)]
pub struct Options {
    /// The server's name. Alone, it is also the id of a directory entry
    name: ServerName,
    /// The address of a remote server
    #[arg(long)]
    url: Option<String>,
    /// A directory entry, to add it under another name
    #[arg(long)]
    id: Option<String>,
    /// streamable-http, sse or stdio [default: found out]
    #[arg(long, value_parser = choice::<Transport>)]
    transport: Option<Transport>,
    /// none, oauth, oauth-own-app or api-key [default: found out]
    #[arg(long, value_parser = choice::<Auth>)]
    auth: Option<Auth>,
    /// A header for every request. A key in it must be a vault reference
    #[arg(long, value_name = "NAME: VALUE")]
    header: Option<Vec<String>>,
    /// A variable for the command. A key in it must be a vault reference
    #[arg(long, value_name = "NAME=VALUE")]
    env: Option<Vec<String>>,
    /// The header that carries the key from the form
    #[arg(long, value_name = "NAME")]
    key_header: Option<String>,
    /// What stands before that key
    #[arg(long, value_name = "TEXT")]
    key_prefix: Option<String>,
    /// OAuth scopes to request
    #[arg(long, value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// The id of an OAuth app of your own
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// That app's secret, as a vault reference
    #[arg(long, value_name = "REFERENCE")]
    client_secret: Option<String>,
    /// For a server with no discovery
    #[arg(long, value_name = "URL")]
    authorization_endpoint: Option<String>,
    /// For a server with no discovery
    #[arg(long, value_name = "URL")]
    token_endpoint: Option<String>,
    /// How long a call may take [default: 30, and 120 for a command]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    timeout_seconds: Option<i64>,
    /// The only tools that the model is told of
    #[arg(long, value_delimiter = ',', value_name = "TOOLS")]
    allowed_tools: Option<Vec<String>>,
    /// Tools that are off
    #[arg(long, value_delimiter = ',', value_name = "TOOLS")]
    disabled_tools: Option<Vec<String>>,
    /// ask, allow or never [default: ask]
    #[arg(long, value_parser = choice::<Writes>)]
    writes: Option<Writes>,
    /// Refuse the server if it offers a write tool and --allowed-tools is not given
    #[arg(long)]
    require_declared_tools: bool,
    /// Replace the server of this name. A changed address drops its credentials
    #[arg(long)]
    replace: bool,
    /// A command and its arguments, to run in the sandbox
    #[arg(last = true)]
    command: Vec<String>,
}

impl Options {
    pub async fn run(self, context: &Context) -> Result<()> {
        let name = self.name.clone();
        ensure!(
            self.replace || context.servers().await?.iter().all(|server| server.name != name),
            "The agent already has a server named {name}. Choose another name, or pass --replace."
        );
        let request =
            Request::AddServer { agent: context.agent(), name, server: Box::new(self.table()?) };
        let name: ServerName = context.client()?.send(request).await?;
        let server = waiting(format!("Checking {name}"), context.check(name)).await?;
        context
            .output
            .show(&server, |server| format!("Added {}.\n{}", server.name, show::standing(server)))
    }

    fn table(self) -> Result<ServerTable> {
        let mut words = self.command.into_iter();
        let command = words.next();
        let is_bare = self.url.is_none() && command.is_none();
        Ok(ServerTable {
            id: self.id.or(is_bare.then(|| self.name.to_string())),
            url: self.url,
            transport: self.transport,
            args: command.is_some().then(|| words.collect()),
            command,
            auth: self.auth,
            headers: self.header.map(|pairs| split(&pairs, ':', "--header")).transpose()?,
            env: self.env.map(|pairs| split(&pairs, '=', "--env")).transpose()?,
            key_header: self.key_header,
            key_prefix: self.key_prefix,
            scopes: self.scopes,
            client_id: self.client_id,
            client_secret: self.client_secret,
            authorization_endpoint: self.authorization_endpoint,
            token_endpoint: self.token_endpoint,
            timeout_seconds: self.timeout_seconds,
            allowed_tools: self.allowed_tools.map(FromIterator::from_iter),
            disabled_tools: self.disabled_tools.map(FromIterator::from_iter),
            writes: self.writes,
            require_declared_tools: Some(self.require_declared_tools),
            ..ServerTable::default()
        })
    }
}

/// Not left to clap, whose message would repeat the value.
fn split(pairs: &[String], mark: char, option: &str) -> Result<BTreeMap<String, String>> {
    let split = pairs.iter().map(|pair| {
        let (name, value) = pair
            .split_once(mark)
            .ok_or_else(|| anyhow!("Write each {option} as NAME{mark}VALUE."))?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    });
    split.collect()
}
