//! Pages as responses, and the one place where an error becomes one.

use askama::Template;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Redirect, Response};
use gateway::Error;

pub type Reply<T = Response> = Result<T, Problem>;

pub fn page(template: &impl Template) -> Reply {
    Ok(Html(template.render().map_err(|error| Problem::fault(&error))?).into_response())
}

/// How a form says that it is done.
pub fn see(path: &str) -> Response {
    Redirect::to(path).into_response()
}

/// Turns the bare text with which an extractor refuses a request into a page.
pub async fn explain_rejection(response: Response) -> Response {
    let (status, kind) = (response.status(), response.headers().get(CONTENT_TYPE));
    if !status.is_client_error() || kind.is_none_or(|it| !it.as_bytes().starts_with(b"text/plain"))
    {
        return response;
    }
    let message = if status == StatusCode::PAYLOAD_TOO_LARGE {
        format!("A form is limited to {} MiB. Send less.", crate::LARGEST_FORM >> 20)
    } else {
        let cause = axum::body::to_bytes(response.into_body(), 1 << 10).await.unwrap_or_default();
        format!("That request could not be read. {}", String::from_utf8_lossy(&cause))
    };
    Problem::new(status, message).into_response()
}

#[derive(Debug, Template)]
#[template(path = "problem.html")]
pub struct Problem {
    status: StatusCode,
    message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "There is nothing at this address. Check that it is whole.",
        )
    }

    fn fault(error: &dyn std::error::Error) -> Self {
        tracing::error!(%error, "a page failed");
        let message = "Switchboard could not finish that. Try again; its log has the cause.";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::UNAUTHORIZED => "Log in to continue",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::NOT_FOUND => "Not found",
            _ => "That did not work",
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Forbidden(message) => Self::new(StatusCode::FORBIDDEN, message),
            Error::NotFound(message) => Self::new(StatusCode::NOT_FOUND, message),
            _ if error.is_answer() => Self::invalid(error.to_string()),
            _ => Self::fault(&error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Html(self.to_string())).into_response()
    }
}
