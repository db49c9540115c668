//! `switchboard secret`. No command shows a value.

use anyhow::Result;
use clap::Subcommand;
use web::api::{Entered, Request};

use super::Context;
use crate::input;
use crate::output::table;

#[derive(Subcommand)]
pub enum Command {
    /// Store a value, from a hidden prompt or standard input
    Set { name: String },
    /// List the names
    List,
    /// Delete a value
    Remove { name: String },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (client, agent) = (context.client()?, context.agent());
        match self {
            Self::Set { name } => {
                let value = Entered(input::secret(&format!("Value of {name}"))?);
                let done = format!(
                    "Stored {name}. The servers of the agent {agent} can use it as ${{vault:{name}}}."
                );
                client.run(Request::SetSecret { agent, name, value }).await?;
                context.output.done(done)
            }
            Self::List => {
                let names: Vec<String> = client.send(Request::Secrets { agent }).await?;
                let none = "There are no secrets. `switchboard secret set NAME` stores one.";
                context.output.show(&names, |names| {
                    table(["name"], names.iter().map(|name| [name.clone()]), none)
                })
            }
            Self::Remove { name } => {
                let done = format!("Removed {name}.");
                client.run(Request::RemoveSecret { agent, name }).await?;
                context.output.done(done)
            }
        }
    }
}
