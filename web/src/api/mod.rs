//! The JSON API, by which the command line reaches the running gateway.
//!
//! It is one route, `POST /api`, that takes a [`Request`] and the home's token as its bearer.

mod asks;
mod request;

use axum::extract::{FromRequest, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use gateway::people::Via;
use gateway::{Error, Gateway};
use serde::{Deserialize, Serialize};

pub use crate::mcp::handler::result as mcp_result;
pub use asks::{Asking, Step};
pub(crate) use request::audit_lines;
pub use request::{
    AuditLine, ClientToken, Entered, Invitation, Login, NewToken, Request, claude_command,
};

pub const PATH: &str = "/api";

/// The body of every answer that is not a success.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub error: String,
    #[serde(skip)]
    status: StatusCode,
}

pub fn router(gateway: Gateway) -> Router {
    Router::new().route(PATH, post(answer)).with_state(gateway)
}

/// The body is read only once the token is known to be good.
async fn answer(
    State(gateway): State<Gateway>,
    request: axum::extract::Request,
) -> Result<Response, Refusal> {
    let bearer = crate::guard::bearer(request.headers());
    let operator = gateway.authenticate(&bearer).await?.filter(|actor| actor.via == Via::Operator);
    let operator = operator.ok_or_else(|| Refusal {
        error: "The API takes only the token in the home's cli-token file. Restart Switchboard to write it anew.".into(),
        status: StatusCode::UNAUTHORIZED,
    })?;
    // A rejection's own words may quote the body, which may hold a secret.
    let Json(request) =
        Json::<Request>::from_request(request, &()).await.map_err(|rejection| Refusal {
            error: "The request is not one of the API's operations, or is larger than 2 MB.".into(),
            status: rejection.status(),
        })?;
    Ok(Box::pin(request.run(&gateway, &operator)).await?)
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { error: error.to_string(), status }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
