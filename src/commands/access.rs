//! `switchboard pair` and `switchboard login`.

use anyhow::Result;
use gateway::people;
use web::api::{Invitation, Login, Request};

use super::Context;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    Owner,
    Member,
}

pub async fn pair(context: &Context, role: Role) -> Result<()> {
    let role = match role {
        Role::Owner => people::Role::Owner,
        Role::Member => people::Role::Member,
    };
    let invitation: Invitation =
        context.client()?.send(Request::Pair { role, agent: context.agent() }).await?;
    context.output.show(&invitation, |Invitation { code, links }| {
        let links = links.iter().map(|(platform, url)| format!("{platform}: {url}"));
        let first = format!("Send this to the bot, in private. It works once.\n  /pair {code}");
        std::iter::once(first).chain(links).collect::<Vec<_>>().join("\n")
    })
}

pub async fn login(context: &Context) -> Result<()> {
    let login: Login = context.client()?.send(Request::Login).await?;
    context.output.show(&login, |login| login.url.clone())
}
