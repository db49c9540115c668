//! The provider's endpoints and pages.

use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::map_request_with_state;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::consent::Decision;
use super::ledger::{Ledger, Parameters, Refusal, require};
use super::tokens::DEVICE_GRANT;
use super::{Registration, TokenEndpoint, pages};
use crate::Watched;

type Shared = State<Watched<Ledger>>;

pub fn router(ledger: Watched<Ledger>) -> Router {
    let options = ledger.read(|ledger| ledger.options.clone());
    let mut router = Router::new()
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/authorize", get(consent_page).post(decide))
        .route("/token", post(token));
    if options.registration != Registration::Absent {
        router = router.route("/register", post(register));
    }
    if options.revocation {
        router = router.route("/revoke", post(revoke));
    }
    if options.device_code {
        router = router
            .route("/device/code", post(start_device))
            .route("/device", get(async || pages::device()).post(decide_device));
    }
    router.layer(map_request_with_state(ledger.clone(), count)).with_state(ledger)
}

async fn count(State(ledger): Shared, request: Request) -> Request {
    ledger.change(|ledger| ledger.counts.all += 1);
    request
}

async fn metadata(State(ledger): Shared) -> Json<Value> {
    let (issuer, options) = ledger.read(|ledger| (ledger.issuer.clone(), ledger.options.clone()));
    let mut metadata = json!({
        "issuer": issuer,
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none", "client_secret_post", "client_secret_basic"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": options.metadata_documents,
    });
    for (name, path, offered) in [
        ("authorization_endpoint", "authorize", true),
        ("token_endpoint", "token", true),
        ("registration_endpoint", "register", options.registration != Registration::Absent),
        ("revocation_endpoint", "revoke", options.revocation),
        ("device_authorization_endpoint", "device/code", options.device_code),
    ] {
        if offered {
            metadata[name] = format!("{issuer}/{path}").into();
        }
    }
    Json(metadata)
}

async fn register(State(ledger): Shared, Json(metadata): Json<Value>) -> Response {
    ledger.change(|ledger| {
        ledger.counts.registrations += 1;
        if ledger.options.registration == Registration::Refusing {
            return (StatusCode::FORBIDDEN, "Forbidden").into_response();
        }
        ledger.register(metadata).map(|client| (StatusCode::CREATED, Json(client))).into_response()
    })
}

async fn consent_page(State(ledger): Shared, RawQuery(query): RawQuery) -> Response {
    let query = Parameters::parse(&query.unwrap_or_default());
    let asked = query.and_then(|query| ledger.read(|ledger| ledger.review(&query)));
    asked.map(|asked| pages::consent(&asked)).map_err(pages::refusal).into_response()
}

async fn decide(State(ledger): Shared, RawQuery(query): RawQuery, form: String) -> Response {
    let back = ledger.change(|ledger| {
        ledger.decide(&query.unwrap_or_default(), decision(&Parameters::parse(&form)?)?)
    });
    back.map(|back| Redirect::to(&back)).map_err(pages::refusal).into_response()
}

async fn decide_device(State(ledger): Shared, form: String) -> Response {
    let decided = ledger.change(|ledger| {
        let form = Parameters::parse(&form)?;
        ledger.decide_device(form.need("user_code")?, decision(&form)?)
    });
    decided.map(|()| pages::done()).map_err(pages::refusal).into_response()
}

fn decision(form: &Parameters) -> Result<Decision, Refusal> {
    match form.need("decision")? {
        "allow" => Ok(Decision::Allow(form.need("account").unwrap_or("alice").to_owned())),
        _ => Ok(Decision::Deny),
    }
}

async fn token(State(ledger): Shared, headers: HeaderMap, form: String) -> Response {
    let answer = |ledger: &mut Ledger| match ledger.token_endpoint {
        TokenEndpoint::Down => {
            (StatusCode::BAD_GATEWAY, Html("<h1>Bad Gateway</h1>")).into_response()
        }
        _ => as_client(ledger, &headers, &form, Ledger::token),
    };
    // Counted and answered in one step, so a test that saw the count knows whether it was spent.
    let (state, early) = ledger.change(|ledger| {
        match Parameters::parse(&form).as_ref().ok().and_then(|form| form.get("grant_type")) {
            Some("refresh_token") => ledger.counts.refreshes += 1,
            Some(DEVICE_GRANT) => ledger.counts.device_polls += 1,
            _ => ledger.counts.exchanges += 1,
        }
        let state = ledger.token_endpoint;
        (state, (state != TokenEndpoint::Stalled).then(|| answer(ledger)))
    });
    if matches!(state, TokenEndpoint::Stalled | TokenEndpoint::StalledAfterIssuing) {
        ledger.when(|ledger| (ledger.token_endpoint != state).then_some(())).await;
    }
    early.unwrap_or_else(|| ledger.change(answer))
}

async fn revoke(State(ledger): Shared, headers: HeaderMap, form: String) -> Response {
    ledger.change(|ledger| {
        ledger.counts.revocations += 1;
        as_client(ledger, &headers, &form, Ledger::revoke)
    })
}

async fn start_device(State(ledger): Shared, headers: HeaderMap, form: String) -> Response {
    ledger.change(|ledger| as_client(ledger, &headers, &form, Ledger::start_device))
}

/// Runs `step` for the client that the request proves itself to be.
fn as_client(
    ledger: &mut Ledger,
    headers: &HeaderMap,
    form: &str,
    step: fn(&mut Ledger, &str, &Parameters) -> Result<Value, Refusal>,
) -> Response {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let outcome = Parameters::parse(form).and_then(|form| {
        let is_form = text(header::CONTENT_TYPE) == Some("application/x-www-form-urlencoded");
        require(is_form, "invalid_request", "send a form")?;
        let client = ledger.authenticate(text(header::AUTHORIZATION), &form)?;
        step(ledger, &client, &form)
    });
    outcome.map(Json).into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0 {
            "invalid_client" => StatusCode::UNAUTHORIZED,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(json!({ "error": self.0, "error_description": self.1 }))).into_response()
    }
}
