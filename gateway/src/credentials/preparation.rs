//! Finding out how a server signs in, before its card is sent. A link's page can then name the
//! scopes without contacting anyone.

use std::collections::BTreeMap;

use directory::Auth;

use super::clients::needs_code;
use super::flows::{Flow, Given};
use super::{Credential, Failure, address, reach};
use crate::asks::{self, Ask, Parking, SignIn, Stage};
use crate::audit::Action;
use crate::channel::Urgency;
use crate::conversations::posts;
use crate::mcp::{Listing, McpError};
use crate::oauth::{self, Challenge, OAuthError, Provider};
use crate::people::{Actor, Via};
use crate::servers::Server;
use crate::store::{AskId, Tx, next_id};
use crate::{Error, Gateway, Result};

impl Gateway {
    /// Opens a sign-in, or joins the open one, and sends its card.
    pub(crate) async fn offer(
        &self,
        wanted: Ask,
        actor: &Actor,
        parking: Option<&Parking>,
    ) -> Result<Ask> {
        let mut tx = self.store.write().await?;
        let ask = wanted.clone().open(&mut tx, parking).await?;
        if ask.id == wanted.id {
            ask.server(&mut tx)
                .await?
                .audit(Action::StartedSignIn, actor.person.id)
                .record(&mut tx)
                .await?;
        }
        let had_card = posts::has_card(&mut tx, ask.id).await?;
        tx.commit().await?;
        let prepare = async {
            if ask.id != wanted.id {
                self.start_over(ask.id, wanted.subject).await?;
            }
            self.prepare(ask.id).await
        };
        self.store.exclusively(Ask::lock(ask.id), prepare).await?;

        let mut tx = self.store.write().await?;
        let ask = asks::get(&mut tx, ask.id).await?;
        // An earlier card has scrolled away, so a request in a chat gets one where it was made.
        let from_client = matches!(actor.via, Via::Client { .. });
        if had_card && parking.is_some()
            || (from_client || actor.person.id != ask.person)
                && !posts::has_card(&mut tx, ask.id).await?
        {
            ask.show(&mut tx, Urgency::Normal).await?;
        }
        tx.commit().await?;
        Ok(ask)
    }

    /// Gives a waiting ask a new subject. The caller holds its lock, so no form is half taken.
    async fn start_over(&self, id: AskId, mut subject: asks::Subject) -> Result<()> {
        let mut tx = self.store.write().await?;
        let mut ask = asks::get(&mut tx, id).await?;
        if matches!(ask.stage, Stage::Waiting) {
            if let Some(sign_in) = subject.sign_in() {
                sign_in.doubts_client = ask.sign_in().is_some_and(|earlier| earlier.doubts_client);
            }
            (ask.subject, ask.stage) = (subject, Stage::Working);
            ask.store(&mut tx).await?;
        }
        tx.commit().await
    }

    /// Takes a sign-in from the gateway's move to the person's. The caller holds the ask's lock.
    pub(crate) async fn prepare(&self, id: AskId) -> Result<()> {
        let ask = self.stored_ask(id).await?;
        let (Stage::Working, Some(mut sign_in)) = (&ask.stage, ask.sign_in().cloned()) else {
            return Ok(());
        };
        let server = ask.server(&mut *self.store.read().await?).await?;
        let found = if server.spec.variables.is_empty() {
            self.explore(&server, &mut sign_in, &BTreeMap::new()).await
        } else {
            sign_in.way.get_or_insert(Auth::Oauth);
            Ok(())
        };
        let only_code = found.is_ok() && self.has_only_code(&server, &sign_in).await?;
        let device = match found {
            Ok(()) if sign_in.by_code || only_code => {
                self.begin_device(&server, &mut sign_in, None).await.map(Some)
            }
            other => other.map(|()| None),
        };

        let mut tx = self.store.write().await?;
        let mut ask = asks::get(&mut tx, id).await?;
        if !matches!(ask.stage, Stage::Working) {
            return Ok(());
        }
        match device {
            Ok(Some(flow)) => self.await_device(&mut tx, &mut ask, &flow).await?,
            Ok(None)
                if sign_in.tapped
                    && sign_in.way == Some(Auth::None)
                    && server.spec.variables.is_empty() =>
            {
                self.confirm_open_server(&mut tx, &mut ask).await?;
            }
            Ok(None) => ask.offer_link(None),
            Err(Error::Refused(problem)) => ask.withhold_link(Some(problem)),
            Err(error) => return Err(error),
        }
        sign_in.by_code = false;
        // With no provider, its card offers another try and never a redirect.
        sign_in.provider.take_if(|_| only_code);
        ask.subject = asks::Subject::Enter(asks::Goal::SignIn(Box::new(sign_in)));
        ask.save(&mut tx).await?;
        if ask.origin.is_some() {
            ask.show_once(&mut tx, Urgency::Normal).await?;
        }
        tx.commit().await
    }

    /// Whether the app that the sign-in would use can take no redirect.
    async fn has_only_code(&self, server: &Server, sign_in: &SignIn) -> Result<bool> {
        let could = |provider: &&Provider| needs_code(server, provider, None);
        let Some(provider) = sign_in.provider.as_ref().filter(could) else { return Ok(false) };
        let redirect = self.redirect(server).await?;
        let ready = self.ready_client(server, sign_in.holder, provider, &redirect).await?;
        Ok(ready.is_some_and(|chosen| chosen.client.secret.is_none()))
    }

    /// Starts to connect a server that needs no credential. The caller saves the ask.
    pub(crate) async fn confirm_open_server(&self, tx: &mut Tx, ask: &mut Ask) -> Result<()> {
        let flow = self
            .start_flow(
                tx,
                ask.id,
                None,
                &Flow::holding(Given::Credential(Credential::default()), None),
            )
            .await?;
        (ask.stage, ask.problem) = (Stage::Activating { flow }, None);
        Ok(())
    }

    /// Fills in the way to sign in and, for OAuth, the provider. `Error::Refused` says why not.
    pub(crate) async fn explore(
        &self,
        server: &Server,
        sign_in: &mut SignIn,
        variables: &BTreeMap<String, String>,
    ) -> Result<()> {
        let Some(url) =
            address(server, variables).filter(|_| sign_in.way.is_none() || sign_in.is_oauth())
        else {
            sign_in.way.get_or_insert(Auth::None);
            return Ok(());
        };
        let (title, anonymous) = (
            &server.spec.title,
            Credential { variables: variables.clone(), ..Credential::default() },
        );
        sign_in.provider = None;
        let challenge = match sign_in.challenge.clone() {
            Some(challenge) => challenge,
            None if server.spec.toolkit.is_some() => Challenge::default(),
            None => match self.try_credential(server, anonymous).await? {
                Err(
                    Failure::NeverGiven(challenge)
                    | Failure::Refused(Some(challenge))
                    | Failure::WiderScopes(challenge),
                ) => challenge,
                Ok(_) if sign_in.way.is_none() => {
                    sign_in.way = Some(Auth::None);
                    return Ok(());
                }
                // Listing tools does not prove that no sign-in is needed, and some refuse with a 403.
                Ok(_) | Err(Failure::Request(McpError::Forbidden(_))) => Challenge::default(),
                Err(Failure::Request(_)) if sign_in.is_oauth() => Challenge::default(),
                Err(failure) => {
                    return Err(Error::Refused(format!("{title} {}", failure.describe())));
                }
            },
        };
        let discovered = match oauth::discover(
            &self.net,
            &reach(server, &url),
            &url,
            &challenge,
            &server.spec.oauth,
        )
        .await
        {
            Ok(provider) => self.vet_provider(server, &provider).await?.map(|()| provider),
            Err(error) => Err(error),
        };
        let mut provider = match discovered {
            Ok(provider) => provider,
            Err(OAuthError::NoDiscovery)
                if sign_in.way.is_none() || server.spec.auth.contains(&Auth::ApiKey) =>
            {
                sign_in.way = Some(Auth::ApiKey);
                return Ok(());
            }
            Err(error @ OAuthError::NoDiscovery) => {
                return Err(Error::Refused(format!(
                    "{title}: {error}. An operator can set its endpoints in switchboard.toml"
                )));
            }
            Err(error) => return Err(Error::Refused(format!("{title}: {error}"))),
        };
        if !sign_in.keeps.is_empty() {
            provider.also_request(&challenge.scopes);
            provider.also_request(&sign_in.keeps);
        }
        provider.omits_resource = server.spec.toolkit.is_some();
        let ready = self
            .ready_client(server, sign_in.holder, &provider, &self.redirect(server).await?)
            .await?;
        let needs_app =
            sign_in.way == Some(Auth::OauthOwnApp) || provider.registration_endpoint.is_none();
        sign_in.way =
            Some(if needs_app && ready.is_none() { Auth::OauthOwnApp } else { Auth::Oauth });
        sign_in.provider = Some(provider);
        Ok(())
    }

    /// Lists a server's tools with a credential that is not stored, on a session of its own.
    pub(crate) async fn try_credential(
        &self,
        server: &Server,
        credential: Credential,
    ) -> Result<Result<Listing, Failure>> {
        let key = format!("{}:trial {}:", server.id, next_id());
        let listed = self.list_with(server, key.clone(), credential).await;
        self.sessions.close(&key);
        Ok(listed?.map(|(listing, _)| listing))
    }

    pub(crate) async fn list_with(
        &self,
        server: &Server,
        key: String,
        credential: Credential,
    ) -> Result<Result<(Listing, std::sync::Arc<super::Access>), Failure>> {
        Ok(match self.access_with(server, key, credential).await? {
            Ok(access) => match Box::pin(self.request_tools(server, &access)).await {
                Ok(listing) => Ok((listing, access)),
                Err(error) => Err(access.failure(error)),
            },
            Err(failure) => Err(failure),
        })
    }
}
