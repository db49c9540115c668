//! `switchboard mcp import` and `export`.

use std::path::Path;

use anyhow::{Result, ensure};
use gateway::config::{self, Import, Imported, Skipped, Taken};
use gateway::operations::ServerView;
use gateway::people::ServerName;
use gateway::prose::count;
use gateway::servers::{Declaration, Sandbox, Target};
use indicatif::ProgressIterator;
use web::api::{Entered, Request};

use crate::commands::Context;
use crate::output::{note, say};

pub async fn import(context: &Context, file: &Path) -> Result<()> {
    let mut import = Import::read(file, taken(context).await?)?;
    for imported in std::mem::take(&mut import.servers).into_iter().progress() {
        match add(context, &imported).await {
            Ok(()) => import.servers.push(imported),
            Err(error) => {
                import.skipped.push(Skipped { name: imported.name, reason: error.to_string() });
            }
        }
    }
    context.output.show(&import, |import| report(import, "Added"))?;
    ensure!(!import.servers.is_empty(), "No server was added.");
    Ok(())
}

/// With the gateway down, it shows what an agent with no servers would get.
pub async fn rehearse(context: &Context, file: &Path) -> Result<()> {
    let taken = if context.home.is_claimed() { taken(context).await? } else { Taken::default() };
    context.output.show(&Import::read(file, taken)?, |import| report(import, "Would add"))
}

pub async fn export(context: &Context) -> Result<()> {
    let (external, servers): (Vec<_>, Vec<_>) =
        context.servers().await?.into_iter().partition(|it| {
            matches!(it.spec.target, Target::Command { sandbox: Sandbox::External, .. })
        });
    for ServerView { name, .. } in external {
        note(format_args!(
            "{name} is left out: it is an outside package, and would be imported with a wider sandbox."
        ));
    }
    let declared: Vec<_> = servers
        .into_iter()
        .map(|it| Declaration { name: it.name, spec: it.spec, policy: it.policy })
        .collect();
    say(format_args!("{:#}", config::export(&declared)));
    Ok(())
}

async fn taken(context: &Context) -> Result<Taken> {
    Ok(Taken {
        servers: context.servers().await?.into_iter().map(|server| server.name).collect(),
        secrets: context.client()?.send(Request::Secrets { agent: context.agent() }).await?,
    })
}

/// The server comes first, so that one which is refused leaves no secret behind.
async fn add(context: &Context, imported: &Imported) -> Result<()> {
    let (client, name) = (context.client()?, imported.name.clone());
    let server = Box::new(imported.server.clone());
    let _: ServerName = client
        .send(Request::AddServer { agent: context.agent(), name: name.clone(), server })
        .await?;
    for (secret, value) in &imported.secrets {
        let request = Request::SetSecret {
            agent: context.agent(),
            name: secret.clone(),
            value: Entered(value.clone()),
        };
        if let Err(error) = client.run(request).await {
            let _: String =
                client.send(Request::RemoveServer { agent: context.agent(), name }).await?;
            return Err(error);
        }
    }
    Ok(())
}

fn report(import: &Import, verb: &str) -> String {
    let mut lines = Vec::new();
    for Imported { name, server, secrets, notes } in &import.servers {
        let target = server.url.as_ref().or(server.command.as_ref()).or(server.id.as_ref());
        lines.push(format!("{verb} {name}: {}", target.map_or("", String::as_str)));
        lines.extend(
            secrets.keys().map(|secret| format!("  A key goes into the vault as {secret}.")),
        );
        lines.extend(notes.iter().map(|note| format!("  {note}")));
    }
    lines.extend(
        import.skipped.iter().map(|Skipped { name, reason }| format!("Skipped {name}: {reason}")),
    );
    lines.extend(import.notes.iter().cloned());
    lines.push(format!(
        "\n{verb} {}. Skipped: {}.",
        count(import.servers.len(), "server"),
        import.skipped.len()
    ));
    lines.join("\n")
}
