//! Whose request it is, and how one with no valid credential is turned away.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{LOCATION, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::state::Shared;
use super::{Guard, Refusal, Request, rpc};

pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";

impl Shared {
    pub fn metadata(&self) -> Response {
        let Guard::OAuth(provider) = &self.options.guard else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let mut metadata =
            json!({"resource": self.resource(), "authorization_servers": [provider.issuer()]});
        if !self.options.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.options.scopes);
        }
        Json(metadata).into_response()
    }

    /// The request's account.
    pub fn admit(&self, request: &Request) -> Result<String, Box<Response>> {
        let calling = request.rpc() == "tools/call";
        let Some((account, scopes)) = self.identify(request) else {
            let open = !calling && self.state.read(|state| state.open_listing);
            return if open { Ok("guest".into()) } else { Err(self.refuse(request).into()) };
        };
        let tool = request.body["params"]["name"].as_str().unwrap_or_default();
        match self.state.read(|state| state.scopes.get(tool).cloned()) {
            Some(needed) if calling && !scopes.contains(&needed) => {
                let challenge =
                    self.challenge(&format!(r#", error="insufficient_scope", scope="{needed}""#));
                Err((StatusCode::FORBIDDEN, [(WWW_AUTHENTICATE, challenge)]).into_response().into())
            }
            _ => Ok(account),
        }
    }

    fn identify(&self, request: &Request) -> Option<(String, Vec<String>)> {
        match &self.options.guard {
            Guard::Open => Some(("guest".into(), Vec::new())),
            Guard::Keys(keys) => {
                let given = request.header(&self.options.key_header)?;
                let given = given.strip_prefix(&self.options.key_prefix)?;
                let (account, key) = keys.iter().find(|(_, key)| key == given)?;
                let revoked = self.state.read(|state| state.revoked.contains(key));
                (!revoked).then(|| (account.clone(), Vec::new()))
            }
            Guard::OAuth(provider) => {
                let access =
                    provider.check(request.header("authorization")?.strip_prefix("Bearer ")?)?;
                (access.resource == self.resource()).then_some((access.account, access.scopes))
            }
        }
    }

    fn refuse(&self, request: &Request) -> Response {
        let error = request.header("authorization").map_or("", |_| r#", error="invalid_token""#);
        let challenge = self.challenge(error);
        match self.options.refusal {
            Refusal::Challenge => {
                (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)]).into_response()
            }
            Refusal::Bare => StatusCode::UNAUTHORIZED.into_response(),
            Refusal::LoginPage => (StatusCode::FOUND, [(LOCATION, "/login")]).into_response(),
            Refusal::Forbidden => {
                let given = request.header(&self.options.key_header).unwrap_or_default();
                (StatusCode::FORBIDDEN, format!("{given} is not allowed here")).into_response()
            }
            Refusal::Meta => {
                let meta = json!({"_meta": {"mcp/www_authenticate": [challenge]}});
                let mut reply = rpc::error(&request.body, -32001, "Sign in first");
                reply["error"]["data"] = meta.clone();
                if request.rpc() == "tools/call" {
                    let result = json!({"content": [], "isError": true, "_meta": meta["_meta"]});
                    reply = rpc::result(&request.body, result);
                }
                Json(reply).into_response()
            }
        }
    }

    fn challenge(&self, more: &str) -> String {
        match self.options.guard {
            Guard::OAuth(_) => {
                format!(r#"Bearer resource_metadata="{}{METADATA}/mcp"{more}"#, self.origin)
            }
            _ => format!(r#"Bearer realm="notes"{more}"#),
        }
    }

    fn resource(&self) -> String {
        format!("{}/mcp", self.origin)
    }
}
