//! The OAuth steps of a flow: off to the provider, and back with a grant.

use std::collections::BTreeMap;

use directory::{Admits, Auth};
use url::Url;
use vault::{Digest, Secret, Vault};

use super::Credential;
use super::clients::{self, CALLBACK_PATH, Chosen, Origin};
use super::flows::{Attempt, Flow, Given};
use crate::asks::{self, Ask, SignIn, Stage};
use crate::clock::now;
use crate::net::is_loopback;
use crate::oauth::{self, Client, Grant, OAuthError, Provider};
use crate::servers::Server;
use crate::store::Tx;
use crate::{Error, Gateway, Result, prose};

pub(crate) struct Begun {
    /// The provider's consent page.
    pub url: Secret,
    /// Whether the provider will send the browser to a loopback address.
    pub returns_to_loopback: bool,
}

impl Attempt {
    pub fn granted(&self, grant: Grant) -> Given {
        let credential = Credential {
            variables: self.variables.clone(),
            grant: Some(Box::new(grant)),
            keys: Vec::new(),
        };
        if self.chosen.origin == Origin::Form {
            Given::CredentialAndApp(credential)
        } else {
            Given::Credential(credential)
        }
    }
}

impl Gateway {
    pub(crate) async fn redirect(&self, server: &Server) -> Result<Url> {
        match server.spec.oauth.admits {
            Admits::LoopbackRedirects => Ok(self.loopback_redirect()),
            _ => self.own_url(CALLBACK_PATH).await,
        }
    }

    fn loopback_redirect(&self) -> Url {
        let mut url = self.local_url.clone();
        url.set_path(CALLBACK_PATH);
        url
    }

    /// Starts a flow with its own state and verifier, so that earlier ones stay good.
    /// `Error::Refused` says why it could not, and `sign_in` then holds what was learned.
    pub(crate) async fn begin_consent(
        &self,
        ask: &Ask,
        server: &Server,
        sign_in: &mut SignIn,
        variables: BTreeMap<String, String>,
        app: Option<(String, Option<Secret>)>,
        begun_by: Option<Digest>,
    ) -> Result<Begun> {
        if !variables.is_empty() {
            self.explore(server, sign_in, &variables).await?;
        }
        let attempt = Attempt { begun_by, ..self.attempt(server, sign_in, variables, app).await? };
        let state = vault::random_token("");
        let authorization =
            oauth::authorize(&attempt.provider, &attempt.chosen.client, &attempt.redirect, &state);
        let begun =
            Begun { url: authorization.url, returns_to_loopback: is_loopback(&attempt.redirect) };
        let mut tx = self.store.write().await?;
        let flow = Flow::Consent { attempt, verifier: authorization.verifier, returned: None };
        self.start_flow(&mut tx, ask.id, Some(&state), &flow).await?;
        let mut ask = asks::get(&mut tx, ask.id).await?;
        ask.subject
            .sign_in()
            .into_iter()
            .for_each(|stored| stored.doubts_client = sign_in.doubts_client);
        ask.store(&mut tx).await?;
        tx.commit().await?;
        Ok(begun)
    }

    /// `app` is the client id from the own-app form, if that was just filled in.
    pub(crate) async fn begin_device(
        &self,
        server: &Server,
        sign_in: &mut SignIn,
        app: Option<String>,
    ) -> Result<Flow> {
        let attempt =
            self.attempt(server, sign_in, BTreeMap::new(), app.map(|id| (id, None))).await?;
        let device = oauth::start_device(&self.net, &attempt.provider, &attempt.chosen.client)
            .await
            .map_err(Error::refused)?;
        Ok(Flow::Device { attempt, device })
    }

    /// Shows a device flow's code, and has it polled. The caller saves the ask.
    pub(crate) async fn await_device(&self, tx: &mut Tx, ask: &mut Ask, flow: &Flow) -> Result<()> {
        if let Flow::Device { device, .. } = flow {
            let (code, url) = (device.user_code.clone(), device.verification_url.to_string());
            let flow = self.start_flow(tx, ask.id, None, flow).await?;
            (ask.stage, ask.problem) =
                (Stage::Device { flow, code, url, next_poll: now() + device.interval }, None);
        }
        Ok(())
    }

    async fn attempt(
        &self,
        server: &Server,
        sign_in: &mut SignIn,
        variables: BTreeMap<String, String>,
        app: Option<(String, Option<Secret>)>,
    ) -> Result<Attempt> {
        let provider = sign_in
            .provider
            .clone()
            .ok_or_else(|| Error::refused("this server signs in with a key, not with OAuth"))?;
        let mut redirect = self.redirect(server).await?;
        let ready = match app {
            Some((id, secret)) => {
                Some(Chosen { client: Client::own(&provider, id, secret), origin: Origin::Form })
            }
            None => self.ready_client(server, sign_in.holder, &provider, &redirect).await?,
        };
        let chosen = match ready {
            Some(chosen) => chosen,
            None => self.register(server, sign_in, &provider, &mut redirect).await?,
        };
        sign_in.doubts_client = chosen.origin == Origin::Remembered;
        Ok(Attempt { provider, chosen, redirect, variables, begun_by: None })
    }

    async fn register(
        &self,
        server: &Server,
        sign_in: &mut SignIn,
        provider: &Provider,
        redirect: &mut Url,
    ) -> Result<Chosen> {
        if sign_in.doubts_client {
            let mut tx = self.store.write().await?;
            clients::forget_registration(&mut tx, provider, redirect).await?;
            tx.commit().await?;
        }
        let mut registered = self.registered_client(provider, redirect).await?;
        if matches!(registered, Err(OAuthError::RedirectRefused(_))) && !is_loopback(redirect) {
            *redirect = self.loopback_redirect();
            registered = self.registered_client(provider, redirect).await?;
        }
        registered.map_err(|error| {
            if matches!(error, OAuthError::NoRegistration | OAuthError::ClientNotAdmitted(_)) {
                sign_in.way = Some(Auth::OauthOwnApp);
            }
            Error::Refused(format!("{}: {error}", server.spec.title))
        })
    }

    /// Hands a failed exchange back to the person, forgetting a client that the provider refused.
    /// The caller saves the ask.
    pub(crate) async fn exchange_failed(
        &self,
        tx: &mut Tx,
        ask: &mut Ask,
        attempt: &Attempt,
        error: &OAuthError,
    ) -> Result<()> {
        if let OAuthError::InvalidClient(_) = error {
            let mut server = ask.server(tx).await?;
            clients::forget_registration(tx, &attempt.provider, &attempt.redirect).await?;
            if let (Origin::Kept, Some(sign_in)) = (attempt.chosen.origin, ask.subject.sign_in()) {
                let app = clients::own_app(&server, sign_in.holder, &attempt.provider.issuer);
                Vault::remove(tx.direct().await?, &app).await?;
                server.learned.client_id = None;
                crate::servers::save(tx, &server).await?;
                sign_in.way = Some(Auth::OauthOwnApp);
            }
        }
        let problem = Some(prose::sentence(&error.to_string()));
        match ask.stage {
            // Its link still works, for another try.
            Stage::Waiting => ask.problem = problem,
            _ => ask.withhold_link(problem),
        }
        Ok(())
    }
}
