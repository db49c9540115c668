//! Flows: one try at a link, from its start until what it gave is put to use or thrown away.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;
use vault::{Digest, Kind, Secret, Slot, Vault};

use super::Credential;
use super::clients::Chosen;
use crate::asks::{Ask, FlowId, links};
use crate::clock::{Time, now};
use crate::mcp::Answer;
use crate::oauth::{Callback, Device, Provider};
use crate::people::AgentName;
use crate::store::{AskId, Db, PersonId, Tx, claim, sql};
use crate::{Gateway, Result, model};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flow {
    /// The person is at the provider's consent page. `returned` is an address that they pasted back.
    Consent {
        attempt: Attempt,
        verifier: Secret,
        returned: Option<Callback>,
    },
    Device {
        attempt: Attempt,
        device: Device,
    },
    /// Finished and not yet in use, or replaced and not yet revoked. Only `browser` is shown the PIN.
    Held {
        given: Given,
        pin: Secret,
        browser: Option<Digest>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub provider: Provider,
    pub chosen: Chosen,
    pub redirect: Url,
    pub variables: BTreeMap<String, String>,
    /// The browser that began it, if that was not known as the requester's.
    pub begun_by: Option<Digest>,
}

/// What a person gave on a link page.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Given {
    Credential(Credential),
    /// A grant made with an app from the form, which is then kept.
    CredentialAndApp(Credential),
    /// The client id of an app with no secret, with which a device code is started.
    App(String),
    Model(model::Settings),
    BotToken(Secret),
    Answer(Answer),
}

impl Given {
    pub fn credential(&self) -> Option<&Credential> {
        match self {
            Self::Credential(credential) | Self::CredentialAndApp(credential) => Some(credential),
            _ => None,
        }
    }
}

impl Flow {
    pub fn holding(given: Given, browser: Option<Digest>) -> Self {
        Self::Held { given, pin: vault::random_digits(6), browser }
    }

    /// The unknown browser that began it, or that waits for its PIN.
    pub fn unknown_browser(&self) -> Option<&Digest> {
        match self {
            Self::Consent { attempt, .. } => attempt.begun_by.as_ref(),
            Self::Held { browser, .. } => browser.as_ref(),
            Self::Device { .. } => None,
        }
    }
}

/// The claim that marks a PIN as used up, so that sending it late or twice keeps it from the model too.
pub(crate) fn spent_pin(person: PersonId, pin: &Secret) -> String {
    format!("pin:{person}:{}", Digest::of(pin).as_str())
}

fn slot(ask: AskId, id: FlowId) -> Slot {
    Slot {
        holder: format!("ask:{ask}"),
        name: id.to_string(),
        kind: Kind::Flow,
        destination: String::new(),
    }
}

/// The flow that an OAuth `state` belongs to, and when it expires.
pub(crate) async fn by_state(db: &mut Db, state: &Secret) -> Result<Option<(FlowId, AskId, Time)>> {
    sql!("SELECT id, ask, expires_at FROM flows WHERE state = $1", Digest::of(state)).one(db).await
}

pub(crate) async fn of(db: &mut Db, ask: AskId) -> Result<Vec<(FlowId, Time)>> {
    sql!("SELECT id, expires_at FROM flows WHERE ask = $1 AND expires_at > 0", ask).all(db).await
}

/// The asks that have an open flow, as one that has just ended still may, with their person and agent.
pub(crate) async fn under_way(db: &mut Db) -> Result<Vec<(AskId, PersonId, AgentName)>> {
    let select = "SELECT id, person, agent FROM asks WHERE id IN (SELECT ask FROM flows WHERE expires_at > 0)";
    sql!(select).all(db).await
}

/// Has every flow of the ask thrown away at the next sweep.
pub(crate) async fn expire(tx: &mut Tx, ask: AskId) -> Result<()> {
    sql!("UPDATE flows SET expires_at = 1 WHERE ask = $1 AND expires_at > 0", ask).apply(tx).await
}

/// Its row stays, so that a repeated callback can be told what became of it.
pub(crate) async fn close(tx: &mut Tx, ask: AskId, id: FlowId) -> Result<()> {
    Vault::remove(tx.direct().await?, &slot(ask, id)).await?;
    sql!("UPDATE flows SET expires_at = 0 WHERE id = $1", id).apply(tx).await
}

impl Gateway {
    pub(crate) async fn start_flow(
        &self,
        tx: &mut Tx,
        ask: AskId,
        state: Option<&Secret>,
        flow: &Flow,
    ) -> Result<FlowId> {
        let id = FlowId::new();
        let insert = "INSERT INTO flows (id, ask, state, expires_at) VALUES ($1, $2, $3, $4)";
        sql!(insert, id, ask, state.map(Digest::of), now() + links::LIFETIME).apply(tx).await?;
        self.keep_flow(tx, ask, id, flow).await?;
        Ok(id)
    }

    pub(crate) async fn keep_flow(
        &self,
        tx: &mut Tx,
        ask: AskId,
        id: FlowId,
        flow: &Flow,
    ) -> Result<()> {
        Ok(self.vault.put(tx.direct().await?, &slot(ask, id), flow).await?)
    }

    pub(crate) async fn flow(&self, db: &mut Db, ask: AskId, id: FlowId) -> Result<Option<Flow>> {
        Ok(self.vault.get(db.direct().await?, &slot(ask, id)).await?)
    }

    /// Removes the flows of an ask that is about to be deleted, and returns what they held for revoking.
    pub(crate) async fn drop_flows(&self, tx: &mut Tx, ask: AskId) -> Result<Vec<Credential>> {
        let mut held = Vec::new();
        for (id, _) in of(tx, ask).await? {
            if let Some(Flow::Held { given, .. }) =
                super::unless_damaged(self.flow(tx, ask, id).await)?
            {
                held.extend(given.credential().cloned());
            }
            close(tx, ask, id).await?;
        }
        Ok(held)
    }

    /// Throws away the flows that can no longer succeed, and revokes any grant that they hold.
    pub(crate) async fn sweep_flows(&self, ask: &Ask) -> Result<()> {
        let open = of(&mut *self.store.read().await?, ask.id).await?;
        for (id, expires_at) in open.into_iter().filter(|(id, _)| ask.stage.flow() != Some(*id)) {
            let flow = self.flow(&mut *self.store.read().await?, ask.id, id).await?;
            match flow {
                Some(Flow::Consent { .. }) if ask.ending().is_none() && !expires_at.is_past() => {
                    continue;
                }
                Some(Flow::Held { given, pin, .. }) => {
                    let mut tx = self.store.write().await?;
                    claim(&mut tx, &spent_pin(ask.person, &pin)).await?;
                    tx.commit().await?;
                    if let Some(credential) = given.credential() {
                        self.revoke(credential).await;
                    }
                }
                _ => {}
            }
            let mut tx = self.store.write().await?;
            close(&mut tx, ask.id, id).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
