//! A person's decision, on the consent page or for a device code.

use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::Access;
use super::ledger::{Ledger, Parameters, Refusal, require};
use crate::canary;

const CODE_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Clone, Debug)]
pub enum Decision {
    Allow(String),
    Deny,
}

/// What a client asks a person for.
#[derive(Clone, Debug)]
pub struct Asked {
    pub client: String,
    pub scopes: Vec<String>,
    pub resource: String,
    pub expires: Duration,
}

impl Asked {
    pub fn allowed_by(&self, account: &str) -> Access {
        let Self { scopes, resource, .. } = self.clone();
        Access { account: account.to_owned(), scopes, resource }
    }
}

#[derive(Debug)]
pub struct Code {
    pub asked: Asked,
    pub account: String,
    pub redirect: String,
    pub challenge: String,
}

#[derive(Debug)]
pub struct Device {
    pub code: String,
    pub asked: Asked,
    pub decision: Option<Decision>,
}

impl Ledger {
    /// Checks an authorization request. A fault is shown in the browser and never redirected.
    pub fn review(&self, query: &Parameters) -> Result<Asked, Refusal> {
        let (id, redirect) = (query.need("client_id")?, query.need("redirect_uri")?);
        let unknown = || Refusal::new("invalid_client", "the client is unknown");
        let client = self.clients.get(id).ok_or_else(unknown)?;
        let registered = client.redirects.iter().any(|known| known == redirect);
        require(registered, "invalid_request", "the redirect is not registered")?;
        require(query.need("response_type")? == "code", "unsupported_response_type", "use code")?;
        require(query.need("code_challenge_method")? == "S256", "invalid_request", "use S256")?;
        require(query.need("code_challenge")?.len() == 43, "invalid_request", "bad challenge")?;
        query.need("state")?;
        self.asked(id, query)
    }

    /// Gives the address that the browser goes back to.
    pub fn decide(&mut self, query: &str, decision: Decision) -> Result<String, Refusal> {
        let query = Parameters::parse(query)?;
        let asked = self.review(&query)?;
        let redirect = query.need("redirect_uri")?.to_owned();
        let mut back = Url::parse(&redirect).unwrap();
        let answer = match decision {
            Decision::Deny => ("error", "access_denied".to_owned()),
            Decision::Allow(account) => {
                let (code, challenge) = (canary(), query.need("code_challenge")?.to_owned());
                self.codes.insert(code.clone(), Code { asked, account, redirect, challenge });
                ("code", code)
            }
        };
        let state = query.need("state")?.to_owned();
        back.query_pairs_mut().extend_pairs([
            answer,
            ("state", state),
            ("iss", self.issuer.clone()),
        ]);
        Ok(back.into())
    }

    pub fn start_device(&mut self, client: &str, form: &Parameters) -> Result<Value, Refusal> {
        let device = Device { code: canary(), asked: self.asked(client, form)?, decision: None };
        let user_code = format!("{:04X}-{:04X}", rand::random::<u16>(), rand::random::<u16>());
        let reply = json!({
            "device_code": device.code,
            "user_code": user_code,
            "verification_uri": format!("{}/device", self.issuer),
            "expires_in": CODE_LIFETIME.as_secs(),
            "interval": 1,
        });
        self.devices.insert(user_code, device);
        Ok(reply)
    }

    pub fn decide_device(&mut self, user_code: &str, decision: Decision) -> Result<(), Refusal> {
        let unknown = || Refusal::new("invalid_request", "no device is waiting with that code");
        self.devices.get_mut(user_code).ok_or_else(unknown)?.decision = Some(decision);
        Ok(())
    }

    fn asked(&self, client: &str, request: &Parameters) -> Result<Asked, Refusal> {
        let resource = request.need("resource")?.to_owned();
        let absolute = Url::parse(&resource).is_ok_and(|url| url.fragment().is_none());
        require(absolute, "invalid_target", "the resource must be a URL with no fragment")?;
        require(request.get("scope") != Some(""), "invalid_scope", "the scope is empty")?;
        let expires = self.now() + CODE_LIFETIME;
        Ok(Asked { client: client.to_owned(), scopes: request.scopes(), resource, expires })
    }
}
