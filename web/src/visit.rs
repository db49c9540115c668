//! A request from a logged-in person. Every dashboard handler reaches the gateway through one.

use axum::extract::FromRequestParts;
use axum::http::header::REFERER;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use gateway::Gateway;
use gateway::people::{Actor, Via};
use url::{Position, Url};
use vault::Secret;

use crate::cookies::SESSION;
use crate::reply::{Problem, Reply, see};

pub struct Visit {
    pub gateway: Gateway,
    pub actor: Actor,
    pub session: Secret,
    /// The path and query of the page that the request came from.
    from: Option<String>,
}

impl Visit {
    pub async fn of(gateway: &Gateway, headers: &HeaderMap) -> Reply<Option<Self>> {
        let Some(session) = SESSION.read(headers) else { return Ok(None) };
        let actor = gateway.authenticate(&session).await?.filter(|it| it.via == Via::Dashboard);
        let referrer = headers.get(REFERER).and_then(|url| Url::parse(url.to_str().ok()?).ok());
        let from = referrer.map(|url| url[Position::BeforePath..Position::AfterQuery].to_owned());
        let from = from.filter(|path| path.starts_with('/') && !path.starts_with("//"));
        Ok(actor.map(|actor| Self { gateway: gateway.clone(), actor, session, from }))
    }

    /// Returns to the page that held the form, or else to `usual`.
    pub fn back(&self, usual: &str) -> Response {
        see(self.from.as_deref().unwrap_or(usual))
    }
}

impl FromRequestParts<Gateway> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Reply<Self> {
        let anonymous = || Problem::new(StatusCode::UNAUTHORIZED, "This browser is not logged in.");
        Self::of(gateway, &parts.headers).await?.ok_or_else(anonymous)
    }
}
