//! Reading a bot's request, and the checks and refusals that both platforms share.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use axum::extract::{FromRequest, Multipart, Request};
use serde_json::{Value, json};
use url::Url;

use super::File;
use super::world::{Throttle, World};

pub enum Refusal {
    Unauthorized,
    Down,
    Throttled(Duration),
    /// No correct bot sends this, so it counts as a violation.
    Invalid(String),
    /// A correct bot can meet this: the HTTP status, Discord's error code, and the text.
    Denied(u16, u32, &'static str),
}

pub type Outcome<T = Value> = Result<T, Refusal>;

/// The parameters and uploads of a JSON or multipart request.
pub struct Payload {
    pub json: Value,
    pub files: Vec<File>,
}

impl Payload {
    pub async fn read(request: Request) -> Self {
        let mut payload = Self { json: json!({}), files: Vec::new() };
        let kind = request.headers().get("content-type");
        if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            let body = axum::body::to_bytes(request.into_body(), usize::MAX).await;
            payload.json = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
            return payload;
        }
        let mut form = Multipart::from_request(request, &()).await.unwrap();
        while let Ok(Some(field)) = form.next_field().await {
            let name = field.name().unwrap().to_owned();
            let file_name = field.file_name().map(str::to_owned);
            let media_type = field.content_type().unwrap_or_default().to_owned();
            let bytes = field.bytes().await.unwrap_or_default();
            let text = || String::from_utf8_lossy(&bytes).into();
            let value = || serde_json::from_slice(&bytes).unwrap_or_else(|_| text());
            match file_name {
                Some(name) => payload.files.push(File::new(&name, &media_type, bytes)),
                None if name == "payload_json" => payload.json = value(),
                None => payload.json[name] = value(),
            }
        }
        payload
    }
}

impl World {
    /// Records the request, and lets it in if the platform is up and the token is the bot's.
    pub fn admit(&mut self, token: &str, payload: &Payload) -> Outcome<()> {
        writeln!(self.sent, "{}", payload.json).unwrap();
        for file in &payload.files {
            writeln!(self.sent, "{} {}", file.name, String::from_utf8_lossy(&file.bytes)).unwrap();
        }
        if self.faults.down {
            self.faults.turned_away += 1;
            return Err(Refusal::Down);
        }
        if self.faults.revoked || token != self.token { Err(Refusal::Unauthorized) } else { Ok(()) }
    }

    pub fn throttle(&mut self) -> Outcome<()> {
        let now = Instant::now();
        let end = match self.faults.throttle {
            Some(Throttle::Armed(wait)) => now + wait,
            Some(Throttle::Until(end)) if end > now => end,
            _ => return Ok(()),
        };
        self.faults.throttle = Some(Throttle::Until(end));
        self.faults.turned_away += 1;
        Err(Refusal::Throttled(end - now))
    }

    pub fn note(&mut self, request: &str, outcome: &Outcome) {
        if let Err(Refusal::Invalid(why)) = outcome {
            self.violations.push(format!("{request}: {why}"));
        }
    }
}

pub fn require(holds: bool, otherwise: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(otherwise.into())) }
}

/// A string whose length in UTF-16 units is in `range`. A missing one is empty.
pub fn sized(object: &Value, key: &str, range: RangeInclusive<usize>) -> Outcome<String> {
    let text = object[key].as_str().unwrap_or_default();
    let fits = range.contains(&text.encode_utf16().count());
    require(fits, &format!("{key} must be {range:?} long")).map(|()| text.into())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Ids come as numbers and as strings.
pub fn number<T: std::str::FromStr>(value: &Value) -> Option<T> {
    value.to_string().trim_matches('"').parse().ok()
}

/// Whether a button or a masked link may lead there. A host needs a dot, so `localhost` fails.
pub fn is_web_address(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.host_str().is_some_and(|it| it.contains('.'))
    })
}
