//! The two cookies: a dashboard session, and the mark by which link pages know a browser.

use std::time::Duration;

use axum::http::header::{HeaderMap, HeaderName, SET_COOKIE};
use axum_extra::extract::CookieJar;
use gateway::clock::DAY;
use url::Url;
use vault::Secret;

pub struct Cookie(&'static str);

pub const SESSION: Cookie = Cookie("switchboard_session");
pub const BROWSER: Cookie = Cookie("switchboard_browser");

type Header = [(HeaderName, String); 1];

impl Cookie {
    pub fn read(&self, headers: &HeaderMap) -> Option<Secret> {
        CookieJar::from_headers(headers).get(self.0).map(|cookie| Secret::new(cookie.value()))
    }

    pub fn set(&self, base: &Url, value: &Secret) -> Header {
        self.header(base, value.expose(), 30 * DAY)
    }

    pub fn clear(&self, base: &Url) -> Header {
        self.header(base, "", Duration::ZERO)
    }

    /// `Lax`, because the way back from a provider is a navigation from another site.
    fn header(&self, base: &Url, value: &str, lifetime: Duration) -> Header {
        let (name, seconds) = (self.0, lifetime.as_secs());
        let secure = if base.scheme() == "https" { "; Secure" } else { "" };
        let attributes = format!("Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        [(SET_COOKIE, format!("{name}={value}; {attributes}"))]
    }
}
