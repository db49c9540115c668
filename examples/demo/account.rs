//! The practice service's account page, where a person revokes an app's access.

use axum::Router;
use axum::extract::State;
use axum::response::{Html, Redirect};
use axum::routing::get;
use fakes::provider::{self, Provider};

pub fn router(provider: Provider) -> Router {
    Router::new().route("/", get(show).post(revoke)).with_state(provider)
}

async fn show(State(provider): State<Provider>) -> Html<String> {
    let body = if provider.live_grants() == 0 {
        "<p>No app has access. Go back to the Switchboard chat and write \
         <strong>find my trip notes</strong>.</p>"
    } else {
        "<p><strong>Switchboard</strong> can read and change your notes. Like a real service, this \
         one will not tell it when you revoke that.</p>\
         <form method=\"post\"><button>Revoke access</button></form>"
    };
    provider::page("Apps with access to your account", body)
}

async fn revoke(State(provider): State<Provider>) -> Redirect {
    provider.revoke_all();
    Redirect::to("/")
}
