//! Which OAuth client signs in, and whether a server may use the provider that it names.

use serde::{Deserialize, Serialize};
use url::Url;
use vault::{Kind, Slot, Vault};

use super::vault_holder;
use crate::config::DeploymentApp;
use crate::net::is_loopback;
use crate::oauth::{self, Client, OAuthError, Provider};
use crate::servers::{Holder, Server};
use crate::state::DEPLOYMENT;
use crate::store::{Tx, sql};
use crate::{Error, Gateway, Result};

pub(crate) const CALLBACK_PATH: &str = "/oauth/callback";
pub(crate) const METADATA_PATH: &str = "/oauth/client.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Chosen {
    pub client: Client,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// Just entered in the own-app form.
    Form,
    /// The server's own app, from an earlier form.
    Kept,
    /// The operator's app, or our metadata document.
    Declared,
    Remembered,
    Registered,
}

pub(crate) fn issuer_key(issuer: &str) -> &str {
    issuer.trim().trim_end_matches('/')
}

pub(crate) fn deployment_app(issuer: &str) -> Slot {
    let issuer = issuer_key(issuer);
    Slot {
        holder: "apps".into(),
        name: issuer.into(),
        kind: Kind::Client,
        destination: issuer.into(),
    }
}

pub(crate) fn own_app(server: &Server, issuer: &str) -> Slot {
    let holder = vault_holder(&server.agent, Holder::AGENT);
    Slot {
        holder,
        name: format!("app:{}", server.id),
        kind: Kind::Client,
        destination: issuer.into(),
    }
}

/// Bound to the token endpoint too, so that a server cannot collect a client by naming its issuer.
fn registration(provider: &Provider, redirect: &Url) -> Slot {
    let name = format!("client:{} {redirect}", provider.issuer);
    Slot {
        holder: DEPLOYMENT.into(),
        name,
        kind: Kind::Client,
        destination: provider.token_endpoint.to_string(),
    }
}

pub(crate) async fn forget_registration(
    tx: &mut Tx,
    provider: &Provider,
    redirect: &Url,
) -> Result<()> {
    Vault::remove(tx, &registration(provider, redirect)).await?;
    Ok(())
}

impl Gateway {
    /// A client that needs no registration: the server's own app, the deployment's, or our metadata document.
    pub(crate) async fn ready_client(
        &self,
        server: &Server,
        provider: &Provider,
        redirect: &Url,
    ) -> Result<Option<Chosen>> {
        let declared = |id, secret| {
            Some(Chosen { client: Client::own(provider, id, secret), origin: Origin::Declared })
        };
        if let Some(app) = &server.spec.app {
            let secret = match &app.client_secret {
                Some(template) => {
                    Some(self.fill_template(server, template, &mut Vec::new()).await?)
                }
                None => None,
            };
            let secret = secret
                .transpose()
                .map_err(|missing| Error::Refused(format!("its app {}", missing.describe())))?;
            return Ok(declared(app.client_id.clone(), secret));
        }
        let document = self.own_url(METADATA_PATH).await?;
        let db = &mut *self.store.read().await?;
        if let Some(client) = self.vault.get(db, &own_app(server, &provider.issuer)).await? {
            return Ok(Some(Chosen { client, origin: Origin::Kept }));
        }
        if server.is_listed() || server.spec.trusted_host {
            let config = self.config();
            let in_file = config
                .apps
                .iter()
                .find(|(issuer, _)| issuer_key(issuer) == issuer_key(&provider.issuer));
            let stored: Option<DeploymentApp> =
                self.vault.get(db, &deployment_app(&provider.issuer)).await?;
            if let Some(app) = in_file.map(|(_, app)| app.clone()).or(stored) {
                return Ok(declared(app.client_id, app.client_secret));
            }
        }
        let fetchable =
            document.scheme() == "https" && !is_loopback(&document) && !is_loopback(redirect);
        Ok(declared(document.into(), None)
            .filter(|_| provider.accepts_metadata_document && fetchable))
    }

    /// A client from dynamic registration, remembered by issuer and redirect.
    pub(crate) async fn registered_client(
        &self,
        provider: &Provider,
        redirect: &Url,
    ) -> Result<Result<Chosen, OAuthError>> {
        let slot = registration(provider, redirect);
        let remembered: Option<Client> =
            self.vault.get(&mut *self.store.read().await?, &slot).await?;
        if let Some(client) = remembered.filter(|client| client.suits(provider)) {
            return Ok(Ok(Chosen { client, origin: Origin::Remembered }));
        }
        let client = match oauth::register(&self.net, provider, redirect).await {
            Ok(client) => client,
            Err(error) => return Ok(Err(error)),
        };
        let mut tx = self.store.write().await?;
        self.vault.put(&mut tx, &slot, &client).await?;
        tx.commit().await?;
        Ok(Ok(Chosen { client, origin: Origin::Registered }))
    }

    /// An unlisted server may not borrow a directory service's provider: the consent page would
    /// look like that service's, and the token would go to the stranger.
    pub(crate) async fn vet_provider(
        &self,
        server: &Server,
        provider: &Provider,
    ) -> Result<Result<(), OAuthError>> {
        let named = [provider.issuer.as_str(), provider.authorization_endpoint.as_str()];
        let origin =
            |address: &str| Url::parse(address).ok().map(|url| url.origin().ascii_serialization());
        let origins: Vec<String> = named.into_iter().filter_map(origin).collect();
        if server.is_listed() {
            let mut tx = self.store.write().await?;
            for origin in &origins {
                sql!(
                    "INSERT INTO listed_issuers (issuer) VALUES ($1) ON CONFLICT DO NOTHING",
                    origin
                )
                .run(&mut tx)
                .await?;
            }
            return tx.commit().await.map(Ok);
        }
        let quirks = &server.spec.oauth;
        let pinned = quirks.issuer.is_some() || quirks.authorization_endpoint.is_some();
        let own = origin(&server.spec.target.destination());
        let foreign: Vec<_> =
            origins.into_iter().filter(|origin| !pinned && Some(origin) != own.as_ref()).collect();
        let seen: Vec<String> = sql!("SELECT issuer FROM listed_issuers")
            .values(&mut *self.store.read().await?)
            .await?;
        let directory = self.directory();
        let listed = directory.entries().flat_map(|entry| {
            [&entry.url, &entry.oauth.issuer, &entry.oauth.authorization_endpoint]
        });
        let mut taken = listed.flatten().filter_map(|address| origin(address)).chain(seen);
        Ok(taken.find(|origin| foreign.contains(origin)).map_or(Ok(()), |origin| {
            Err(OAuthError::Unsafe(format!(
                "this unlisted server sends you to {origin}, which signs in to a directory service"
            )))
        }))
    }
}
