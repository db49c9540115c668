//! Creating, changing and removing agents, and their named secrets.

use std::io::ErrorKind;

use vault::{Kind, Secret, Vault};

use crate::audit::Action;
use crate::conversations::inbox;
use crate::credentials::{flows, named, vault_holder};
use crate::people::{self, Actor, Agent, AgentName, Profile, agents, tokens};
use crate::servers::{self, Holder, Reference, connections};
use crate::store::Tx;
use crate::{Error, Gateway, Result};

const LONGEST_INSTRUCTIONS: usize = 64 << 10;
const LONGEST_SECRET: usize = 16 << 10;

/// A key as it was pasted, without the space around it. Line breaks inside would end a header.
pub(super) fn checked_secret(value: &Secret) -> Result<Secret> {
    let value = value
        .expose()
        .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    let problem = match value {
        "" => "It is empty.".to_owned(),
        _ if value.len() > LONGEST_SECRET => {
            format!("It is longer than the limit of {LONGEST_SECRET} bytes.")
        }
        _ if value.contains(char::is_control) => {
            "It has a line break or control character in it. Paste it as one line.".into()
        }
        _ => return Ok(Secret::new(value)),
    };
    Err(Error::Refused(format!("That cannot be a key. {problem}")))
}

impl Gateway {
    /// The agents that the actor may use, `main` first.
    pub async fn agents(&self, actor: &Actor) -> Result<Vec<Agent>> {
        let mut all = agents::all(&mut *self.store.read().await?).await?;
        all.retain(|agent| actor.must_have(&agent.name).is_ok());
        Ok(all)
    }

    /// Creates the agent if it is new, and applies `change` to its profile as that is now.
    pub async fn save_agent(
        &self,
        actor: &Actor,
        name: &AgentName,
        change: impl FnOnce(&mut Profile) + Send,
    ) -> Result<()> {
        actor.must_be_owner("change agents")?;
        let mut tx = self.store.write().await?;
        let before = agents::find(&mut tx, name).await?.map(|agent| agent.profile);
        let mut profile = before.clone().unwrap_or_default();
        change(&mut profile);
        if profile.instructions.len() > LONGEST_INSTRUCTIONS {
            return Err(Error::Refused(format!(
                "Instructions are limited to {LONGEST_INSTRUCTIONS} bytes."
            )));
        }
        let config = self.config();
        let declared = config.agents.get(name).and_then(|agent| agent.profile.as_ref());
        if declared.is_some_and(|declared| *declared != profile) {
            return Err(Error::Refused(format!(
                "The agent {name} is set in switchboard.toml. Change it there, then run `switchboard reload`."
            )));
        }
        if before.as_ref() != Some(&profile) {
            agents::save(&mut tx, &Agent { name: name.clone(), profile }).await?;
            Action::ChangedAgent.by(actor.person.id).on_agent(name).record(&mut tx).await?;
        }
        tx.commit().await
    }

    /// Removes the agent with its conversations, servers, secrets and workspace, and revokes its grants.
    pub async fn remove_agent(&self, actor: &Actor, name: &AgentName) -> Result<()> {
        actor.must_be_owner("remove agents")?;
        if *name == AgentName::default() || self.config().agents.contains_key(name) {
            return Err(Error::refused(
                "The main agent, and any that switchboard.toml declares, cannot be removed here.",
            ));
        }
        let mut tx = self.store.write_durably().await?;
        agents::get(&mut tx, name).await?;
        let mut dropped = Vec::new();
        for server in servers::of(&mut tx, name).await? {
            dropped.extend(self.strip(&mut tx, &server, "The agent was removed").await?);
        }
        for (ask, ..) in flows::under_way(&mut tx).await?.iter().filter(|ask| ask.2 == *name) {
            dropped.extend(self.drop_flows(&mut tx, *ask).await?);
        }
        // They would work again for a later agent of the same name.
        for token in
            tokens::all(&mut tx).await?.iter().filter(|token| token.purpose.admits_to(name))
        {
            tokens::revoke(&mut tx, token.id).await?;
        }
        for mut person in people::all(&mut tx).await? {
            if person.agents.0.extract_if(.., |agent| agent == name).count() > 0 {
                people::save(&mut tx, &person).await?;
            }
        }
        Vault::remove_holder(tx.direct().await?, &vault_holder(name, Holder::AGENT)).await?;
        inbox::abandon_agent(&mut tx, name).await?;
        agents::remove(&mut tx, name).await?;
        Action::RemovedAgent.by(actor.person.id).on_agent(name).record(&mut tx).await?;
        tx.commit().await?;
        self.revoke_all(dropped).await;
        let workspace = self.workspace(name);
        match tokio::fs::remove_dir_all(&workspace).await {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::Refused(format!(
                "The agent is removed, but {} is not: {cause}. Delete it, or a later agent of that name gets its files.",
                workspace.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Sets what `${vault:NAME}` stands for on this agent.
    pub async fn set_secret(
        &self,
        actor: &Actor,
        agent: &AgentName,
        name: &str,
        value: &Secret,
    ) -> Result<()> {
        actor.must_be_owner("set secrets")?;
        if name.len() > 100 || !crate::config::is_identifier(name) {
            return Err(Error::refused(
                "A secret's name is up to 100 letters, digits and _ - . such as BROKER_KEY.",
            ));
        }
        let mut tx = self.store.write_durably().await?;
        agents::get(&mut tx, agent).await?;
        self.vault.put(tx.direct().await?, &named(agent, name), &checked_secret(value)?).await?;
        secret_changed(&mut tx, actor, agent, name, Action::SetSecret).await?;
        tx.commit().await
    }

    pub async fn remove_secret(&self, actor: &Actor, agent: &AgentName, name: &str) -> Result<()> {
        if !self.secrets(actor, agent).await?.iter().any(|known| known == name) {
            return Err(Error::NotFound(format!("The agent {agent} has no secret named {name}.")));
        }
        let mut tx = self.store.write_durably().await?;
        Vault::remove(tx.direct().await?, &named(agent, name)).await?;
        secret_changed(&mut tx, actor, agent, name, Action::RemovedSecret).await?;
        tx.commit().await
    }

    /// Their names. No operation gives a value back.
    pub async fn secrets(&self, actor: &Actor, agent: &AgentName) -> Result<Vec<String>> {
        actor.must_be_owner("manage secrets")?;
        self.agent(agent).await?;
        Ok(Vault::names(
            self.store.read().await?.direct().await?,
            &vault_holder(agent, Holder::AGENT),
            Kind::Named,
        )
        .await?)
    }
}

async fn secret_changed(
    tx: &mut Tx,
    actor: &Actor,
    agent: &AgentName,
    name: &str,
    action: Action,
) -> Result<()> {
    for server in servers::of(tx, agent).await? {
        if server
            .spec
            .target
            .templates()
            .values()
            .any(|value| value.references().any(|it| it == Reference::Vault(name)))
        {
            connections::recheck(tx, server.id).await?;
        }
    }
    action.by(actor.person.id).on_agent(agent).about(name).record(tx).await
}
