//! The practice service's account page, where a person revokes an app's access.

use std::net::SocketAddr;

use axum::Router;
use axum::extract::State;
use axum::response::{Html, Redirect};
use axum::routing::get;
use fakes::provider::{self, Provider};

pub fn router(provider: Provider, gateway: SocketAddr) -> Router {
    let show = async move |State(provider): State<Provider>| page(&provider, gateway);
    Router::new().route("/", get(show).post(revoke)).with_state(provider)
}

fn page(provider: &Provider, gateway: SocketAddr) -> Html<String> {
    let body = if provider.live_grants() == 0 {
        format!(
            "<p>No app has access. Go <a href=\"http://{gateway}/chat\">back to Switchboard</a> \
             and write <strong>find my trip notes</strong>.</p>"
        )
    } else {
        "<p><strong>Switchboard</strong> can read and change your notes. Like a real service, this \
         one will not tell it when you revoke that.</p>\
         <form method=\"post\"><button>Revoke access</button></form>"
            .into()
    };
    provider::page("Apps with access to your account", &body)
}

async fn revoke(State(provider): State<Provider>) -> Redirect {
    provider.revoke_all();
    Redirect::to("/")
}
