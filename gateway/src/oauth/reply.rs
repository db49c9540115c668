//! One bounded request to a provider, and a forgiving reading of its reply.
//!
//! The oauth2 crate's requests come tied to a reader that takes only status 200, JSON and standard
//! fields, which GitHub, Slack and Supabase each depart from.

use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderMap, HeaderName};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Map, Value};
use vault::Secret;

use super::error::{OAuthError, quote};
use crate::net;

const DEADLINE: Duration = Duration::from_secs(20);
pub(super) const LARGEST_REPLY: usize = 256 * 1024;

pub(super) struct Reply {
    pub status: StatusCode,
    pub fields: Fields,
    headers: HeaderMap,
    body: String,
    /// What the request carried, in case the reply echoes it.
    sent: Vec<Secret>,
}

impl Reply {
    pub async fn to(request: RequestBuilder, sent: Vec<Secret>) -> Result<Self, net::NetError> {
        let response = request.header(ACCEPT, "application/json").timeout(DEADLINE).send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = net::read_body(response, LARGEST_REPLY).await?;
        let body = String::from_utf8_lossy(&body).trim().to_owned();
        Ok(Self { status, fields: Fields::parse(&body), headers, body, sent })
    }

    pub fn header(&self, name: &HeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn error_code(&self) -> Option<&str> {
        self.fields.text("error")
    }

    /// Whether the status says "later", whatever the body says.
    pub fn is_outage(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500..)
    }

    /// The fields of a success. Some providers report an error under status 200.
    pub fn accepted(&self) -> Result<&Fields, OAuthError> {
        match self.error_code() {
            None if self.status.is_success() => Ok(&self.fields),
            Some(code) if !self.is_outage() => Err(OAuthError::from_code(code, self.said())),
            _ => Err(OAuthError::Unavailable(self.said())),
        }
    }

    /// What the provider gave as its reason, fit to show.
    pub fn said(&self) -> String {
        let status = format!("HTTP {}", self.status.as_u16());
        // Any other body may be a whole page, or hold tokens.
        let plain = self.status.is_client_error() && !self.body.contains(['<', '{', '=']);
        let detail = (self.fields.text("error_description").or(self.fields.text("message")))
            .or(Some(self.body.as_str()).filter(|body| plain && !body.is_empty()));
        let name = self.error_code().unwrap_or(&status);
        quote(&detail.map_or(name.to_owned(), |detail| format!("{name}: {detail}")), &self.sent)
    }
}

/// A JSON object or a form. A field that is empty or of the wrong type counts as absent.
#[derive(Default)]
pub(super) struct Fields(Map<String, Value>);

impl Fields {
    fn parse(body: &str) -> Self {
        if body.starts_with(['{', '<']) {
            return Self(serde_json::from_str(body).unwrap_or_default());
        }
        let pairs = url::form_urlencoded::parse(body.as_bytes()).into_owned();
        Self(pairs.map(|(name, value)| (name, value.into())).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.text(name).is_some() || !self.list(name).is_empty()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<&str, OAuthError> {
        self.text(name).ok_or_else(|| OAuthError::Unavailable(format!("its reply had no {name}")))
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.0.get(name).and_then(Value::as_array);
        items.into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true))
    }

    /// A count of seconds, written as a number or as text.
    pub fn seconds(&self, name: &str) -> Option<Duration> {
        let value = self.0.get(name)?;
        let seconds = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// The `scope` field. GitHub and Slack join scopes with commas.
    pub fn scopes(&self) -> Option<Vec<String>> {
        let scopes = self.text("scope")?.split([' ', ',']).filter(|scope| !scope.is_empty());
        Some(scopes.map(str::to_owned).collect())
    }

    pub fn nested(&self, name: &str) -> Option<Self> {
        self.0.get(name)?.as_object().cloned().map(Self)
    }
}

impl<const N: usize> From<[(&str, String); N]> for Fields {
    fn from(pairs: [(&str, String); N]) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect())
    }
}
