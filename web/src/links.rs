//! The pages behind a card's button, and the way back from a provider.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::{Path, RawQuery, State};
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Form, Json, Router};
use gateway::Gateway;
use gateway::channel::Platform;
use gateway::operations::{Browser, Entrance, Page};
use vault::Secret;

use crate::cookies::{BROWSER, SESSION};
use crate::guard::LINK_POLICY;
use crate::reply::{Reply, page, see};
use crate::visit::Visit;

pub type Values = Form<BTreeMap<String, Secret>>;

#[derive(Template)]
#[template(path = "link/page.html")]
struct LinkPage<'p> {
    page: &'p Page,
    logged_in: bool,
}

impl LinkPage<'_> {
    fn title(&self) -> &str {
        match self.page {
            Page::Offer(offer) => &offer.title,
            Page::Refused { title, .. } => title,
            Page::Pin { .. } => "One last step",
            Page::Done { .. } | Page::Spent { .. } => "Done",
            Page::Expired { .. } => "This link has expired",
            _ => "Connect",
        }
    }

    /// How soon a page that waits for something looks again.
    fn poll_millis(&self) -> Option<u32> {
        match self.page {
            Page::Working { problem: None, .. } => Some(300),
            Page::Working { .. } | Page::Device { .. } | Page::Pin { .. } => Some(2000),
            _ => None,
        }
    }
}

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/connect/{token}", get(open).post(submit_link))
        .route("/oauth/callback", get(callback))
        .route("/oauth/client.json", get(client_metadata))
}

async fn open(
    State(gateway): State<Gateway>,
    Path(token): Path<Secret>,
    headers: HeaderMap,
) -> Reply {
    let shown = gateway.page_in(token, &browser(&headers)).await?;
    show(&gateway, &headers, &shown).await
}

async fn submit_link(
    State(gateway): State<Gateway>,
    Path(token): Path<Secret>,
    headers: HeaderMap,
    values: Values,
) -> Reply {
    submit(&gateway, &Entrance::Link(token), &headers, values).await
}

pub async fn submit(
    gateway: &Gateway,
    entrance: &Entrance,
    headers: &HeaderMap,
    Form(values): Values,
) -> Reply {
    if let (Entrance::Link(token), true) = (entrance, values.contains_key("renew")) {
        return show(gateway, headers, &gateway.renew_link(token).await?).await;
    }
    let browser = browser(headers);
    let shown = gateway.submit(entrance, &browser, values).await?;
    show_and_mark(gateway, headers, &shown, &browser).await
}

async fn callback(
    State(gateway): State<Gateway>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Reply {
    let browser = browser(&headers);
    let shown = gateway.callback(&query.unwrap_or_default(), &browser).await?;
    show_and_mark(&gateway, &headers, &shown, &browser).await
}

async fn client_metadata(State(gateway): State<Gateway>) -> Reply {
    Ok(Json(gateway.client_metadata().await?).into_response())
}

fn browser(headers: &HeaderMap) -> Browser {
    let cookie = BROWSER.read(headers).unwrap_or_else(|| vault::random_token(""));
    Browser { session: SESSION.read(headers), cookie }
}

async fn show_and_mark(
    gateway: &Gateway,
    headers: &HeaderMap,
    shown: &Page,
    browser: &Browser,
) -> Reply {
    let mark = BROWSER.set(&gateway.base_url().await?, &browser.cookie);
    Ok((mark, show(gateway, headers, shown).await?).into_response())
}

pub async fn show(gateway: &Gateway, headers: &HeaderMap, shown: &Page) -> Reply {
    let status = match shown {
        Page::Redirect(url) => return Ok(see(url.expose())),
        Page::Expired { .. } => StatusCode::GONE,
        Page::Refused { .. } => StatusCode::FORBIDDEN,
        _ => StatusCode::OK,
    };
    let logged_in = Visit::of(gateway, headers).await?.is_some();
    let body = page(&LinkPage { page: shown, logged_in })?;
    Ok((status, [(CONTENT_SECURITY_POLICY, LINK_POLICY)], body).into_response())
}

#[cfg(test)]
mod tests {
    use gateway::operations::Heading;

    use super::*;

    #[test]
    fn every_ending_says_what_to_do_and_keeps_a_name_as_text() {
        let heading = || Heading { service: "<b>Acme".into(), icon: None };
        let url = "https://acme.example/activate";
        for (page, expected) in [
            (Page::PasteBack { heading: heading(), url: Secret::new(url) }, r#"name="address""#),
            (Page::Device { heading: heading(), code: "WDJB-MJHT".into(), url: url.into() }, url),
            (
                Page::Working { heading: heading(), problem: Some("it is down".into()) },
                "It is down.",
            ),
            (Page::Expired { heading: heading() }, "Send a new link"),
            (Page::Renewed { heading: heading() }, "go back to your chat"),
            (
                Page::Pin {
                    heading: heading(),
                    pin: Secret::new("123456"),
                    platform: Platform::Discord,
                },
                r#"id="pin">123456<"#,
            ),
        ] {
            let html = LinkPage { page: &page, logged_in: false }.to_string();
            assert!(html.contains(expected) && html.contains("Acme"), "{html}");
            assert!(!html.contains("<b>"), "{html}");
        }
    }
}
