//! Sends a request with the credential, and sorts what comes back by what happens next.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, RETRY_AFTER};
use serde_json::Value;

use super::request::{Request, set_header};
use super::{Api, Mistake};
use crate::channel::File;
use crate::mcp::{Content, McpError, Replay, check_density};
use crate::net::{self, NetError};
use crate::oauth::Challenge;
use crate::prose;

/// Room for a mail with its attachments, encoded twice.
const LARGEST_REPLY: usize = 32 << 20;
const LONGEST_REASON: usize = 1000;

/// Why an operation has no result.
pub(super) enum Stop {
    /// This request was wrong. The caller is told, and the connection stays as it is.
    Refused(String),
    /// As `Refused`, for want of a permission.
    Forbidden(String),
    Failed(McpError),
}

impl From<Mistake> for Stop {
    fn from(mistake: Mistake) -> Self {
        Self::Refused(format!("Nothing was sent. {mistake}"))
    }
}

pub(super) struct Reply {
    status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Api<'_> {
    pub(super) async fn send(&self, request: &Request) -> Result<Reply, Stop> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.toolkit.headers {
            set_header(&mut headers, name, value)?;
        }
        headers.extend(request.headers.clone());
        for (name, value) in self.credential {
            set_header(&mut headers, name, value.expose())?;
        }
        let mut reply = self.exchange(request, headers.clone()).await;
        if matches!(reply, Err(NetError::Broken(_))) && request.replay == Replay::Safe {
            reply = self.exchange(request, headers).await;
        }
        let reply = reply.map_err(|error| match (&error, request.replay) {
            (NetError::Broken(_) | NetError::TimedOut | NetError::TooLarge(_), Replay::Never) => {
                Stop::Failed(McpError::OutcomeUnknown(error.to_string()))
            }
            (NetError::TooLarge(_), _) => Stop::Refused(prose::sentence(&error.to_string())),
            _ => Stop::Failed(McpError::Unreachable(error.to_string())),
        })?;
        let why = || self.reason(&reply);
        Err(match (reply.status.as_u16(), request.replay) {
            (200..300, _) => return Ok(reply),
            // The entry fixes the provider and the scopes, so the challenge has nothing to add.
            (401, _) => Stop::Failed(McpError::Unauthorized(Challenge::default())),
            (403, _) => Stop::Forbidden(why()),
            (500.., Replay::Never) => Stop::Failed(McpError::OutcomeUnknown(why())),
            (502..=504, _) => Stop::Failed(McpError::Unreachable(why())),
            _ => Stop::Refused(why()),
        })
    }

    async fn exchange(&self, request: &Request, headers: HeaderMap) -> Result<Reply, NetError> {
        let mut sending =
            self.net.request(self.reach, request.method.clone(), &request.url)?.headers(headers);
        if let Some(body) = &request.body {
            sending = sending.body(body.clone());
        }
        let response = sending.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Reply { status, headers, body: net::read_body(response, LARGEST_REPLY).await? })
    }

    /// The API's own words. They are scrubbed before they are cut, so no half of a secret is left.
    fn reason(&self, reply: &Reply) -> String {
        let json = reply.json().unwrap_or_default();
        let message = [&json["error"]["message"], &json["message"], &json["error"]];
        let said = [
            Some(format!("HTTP {}", reply.status)),
            message.into_iter().find_map(Value::as_str).map(str::to_owned),
            json.get("errors").map(Value::to_string),
            reply.status.is_redirection().then(|| "a redirect is never followed".to_owned()),
            reply.header(&RETRY_AFTER).map(|wait| format!("retry after {wait} s")),
        ];
        let said = said.into_iter().flatten().collect::<Vec<_>>().join(": ");
        prose::shorten(&vault::scrub(&said, self.secrets), LONGEST_REASON).into_owned()
    }
}

impl Reply {
    fn header(&self, name: &HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, if it is text: in UTF-8, which servers mislabel, or else as it is declared.
    fn text(&self) -> Option<Cow<'_, str>> {
        let declared = self.header(&CONTENT_TYPE).and_then(|value| value.split_once("charset="));
        let label = declared.and_then(|(_, rest)| rest.trim_matches('"').split(';').next());
        let encoding = label.and_then(|label| Encoding::for_label(label.as_bytes()));
        [UTF_8].into_iter().chain(encoding).find_map(|encoding| {
            let (text, _, damaged) = encoding.decode(&self.body);
            (!damaged && !text.contains('\0')).then_some(text)
        })
    }

    pub fn json(&self) -> Result<Value, Stop> {
        let text = self.text().unwrap_or_default();
        check_density(text.as_bytes()).map_err(|why| Stop::Refused(prose::sentence(&why)))?;
        serde_json::from_str(&text).map_err(|_| Stop::Refused("Its reply was not JSON.".into()))
    }

    /// Text if it is that, and otherwise a file.
    pub fn whole(self) -> Content {
        if self.body.is_empty() {
            return Content::Text(format!("Done: HTTP {}, with no content.", self.status));
        }
        if let Some(text) = self.text() {
            return Content::Text(text.into_owned());
        }
        let declared = self.header(&CONTENT_TYPE).and_then(|value| value.split(';').next());
        let media_type = declared.unwrap_or("application/octet-stream").to_owned();
        let name = format!("file.{}", File::ending(&media_type).unwrap_or("bin"));
        Content::File(File { name, media_type, bytes: self.body })
    }
}
