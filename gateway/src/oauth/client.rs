//! Who Switchboard is to a provider: how it registers, and how it proves that on each request.

use std::collections::BTreeSet;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use vault::Secret;

use super::device::DEVICE_GRANT;
use super::reply::Reply;
use super::{OAuthError, Provider};
use crate::clock::Time;
use crate::net::{self, Net};

const PUBLIC: &str = "none";
const IN_BODY: &str = "client_secret_post";
const BASIC: &str = "client_secret_basic";
const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub secret: Option<Secret>,
    pub secret_expires: Option<Time>,
    placement: Placement,
    /// The scopes that it registered for, if it registered itself.
    registered_scopes: Option<BTreeSet<String>>,
}

/// Where a request carries the client's secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Placement {
    Body,
    Header,
}

impl Client {
    /// An app that a person made at the provider, or the address of our metadata document.
    pub fn own(provider: &Provider, id: String, secret: Option<Secret>) -> Self {
        let header_only = provider.lists_method(BASIC) && !provider.lists_method(IN_BODY);
        Self {
            id,
            secret: secret.filter(|secret| !secret.expose().is_empty()),
            secret_expires: None,
            placement: if header_only { Placement::Header } else { Placement::Body },
            registered_scopes: None,
        }
    }

    /// Whether a new sign-in can use this client. Providers hold one to the scopes that it
    /// registered for, and say so only in the browser.
    pub fn suits(&self, provider: &Provider) -> bool {
        let within = |scopes: &BTreeSet<String>| provider.scopes.iter().all(|s| scopes.contains(s));
        !self.secret_expires.is_some_and(Time::is_past)
            && self.registered_scopes.as_ref().is_none_or(within)
    }

    /// The same client with its secret in the other place, if it has one.
    pub(super) fn with_secret_moved(&self) -> Option<Self> {
        let placement = match self.placement {
            Placement::Body => Placement::Header,
            Placement::Header => Placement::Body,
        };
        self.secret.is_some().then(|| Self { placement, ..self.clone() })
    }

    /// Posts a form of `plain` and `secret` fields as this client.
    pub(super) async fn post(
        &self,
        net: &Net,
        provider: &Provider,
        endpoint: &Url,
        plain: &[(&str, &str)],
        secret: &[(&str, &Secret)],
    ) -> Result<Reply, OAuthError> {
        let mut request = net.request(&provider.reach, Method::POST, endpoint)?;
        let mut form = plain.to_vec();
        form.extend(secret.iter().map(|&(name, value)| (name, value.expose())));
        match (self.secret.as_ref().map(Secret::expose), self.placement) {
            (Some(password), Placement::Header) => {
                // RFC 6749, section 2.3.1: each half is form-encoded first.
                let encode = |half: &str| -> String {
                    url::form_urlencoded::byte_serialize(half.as_bytes()).collect()
                };
                request = request.basic_auth(encode(&self.id), Some(encode(password)));
            }
            (password, _) => {
                form.push(("client_id", &self.id));
                form.extend(password.map(|password| ("client_secret", password)));
            }
        }
        let sent = secret.iter().map(|&(_, value)| value).chain(&self.secret).cloned().collect();
        Ok(Reply::to(request.form(&form), sent).await?)
    }
}

/// Registers a new client (RFC 7591), a public one where the provider has those.
pub async fn register(
    net: &Net,
    provider: &Provider,
    redirect: &Url,
) -> Result<Client, OAuthError> {
    if provider.device_authorization_endpoint.is_some() {
        let grant_types = [GRANT_TYPES.as_slice(), &[DEVICE_GRANT]].concat();
        match register_for(net, provider, redirect, &grant_types).await {
            // Some providers keep the device code for apps that they know.
            Err(OAuthError::ClientNotAdmitted(_)) => {}
            outcome => return outcome,
        }
    }
    register_for(net, provider, redirect, &GRANT_TYPES).await
}

/// The client ID metadata document to serve at `own_url`, which is then our client id.
pub fn metadata_document(own_url: &Url, redirect: &Url) -> Value {
    let mut document = description(redirect, &GRANT_TYPES, PUBLIC);
    document["client_id"] = own_url.as_str().into();
    document
}

fn description(redirect: &Url, grant_types: &[&str], method: &str) -> Value {
    json!({
        "client_name": "Switchboard",
        "application_type": if net::is_loopback(redirect) { "native" } else { "web" },
        "redirect_uris": [redirect],
        "grant_types": grant_types,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    })
}

async fn register_for(
    net: &Net,
    provider: &Provider,
    redirect: &Url,
    grant_types: &[&str],
) -> Result<Client, OAuthError> {
    let endpoint = provider.registration_endpoint.as_ref().ok_or(OAuthError::NoRegistration)?;
    let method = [PUBLIC, IN_BODY, BASIC].into_iter().find(|method| provider.lists_method(method));
    let mut description = description(redirect, grant_types, method.unwrap_or(PUBLIC));
    if let Some(scope) = provider.scope() {
        description["scope"] = scope.into();
    }
    let request = net.request(&provider.reach, Method::POST, endpoint)?.json(&description);
    let reply = Reply::to(request, Vec::new()).await?;
    let fields = reply.accepted().map_err(|_| refusal(&reply))?;
    // Zero means never.
    let expires = fields.seconds("client_secret_expires_at").filter(|since| !since.is_zero());
    Ok(Client {
        id: fields.required("client_id")?.to_owned(),
        secret: fields.text("client_secret").map(Secret::new),
        secret_expires: expires.map(|since| Time(0) + since),
        placement: match fields.text("token_endpoint_auth_method") {
            Some(BASIC) => Placement::Header,
            _ => Placement::Body,
        },
        registered_scopes: Some(provider.scopes.iter().cloned().collect()),
    })
}

fn refusal(reply: &Reply) -> OAuthError {
    let said = reply.said();
    match reply.status.as_u16() {
        404 | 405 | 501 => OAuthError::NoRegistration,
        _ if reply.is_outage() || reply.status.is_redirection() => OAuthError::Unavailable(said),
        // Many report a redirect as `invalid_client_metadata`, and name it only in the description.
        _ if said.to_lowercase().contains("redirect") => OAuthError::RedirectRefused(said),
        _ => OAuthError::ClientNotAdmitted(said),
    }
}
