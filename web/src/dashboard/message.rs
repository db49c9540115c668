//! What the composer sends: a plain form, or a multipart one with attachments.

use axum::Form;
use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use gateway::channel::File;
use gateway::people::AgentName;
use serde::Deserialize;
use vault::Secret;

use crate::reply::{Problem, Reply};

/// With all its attachments.
pub const LARGEST: usize = 50 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub agent: Option<AgentName>,
    pub text: Secret,
    #[serde(skip)]
    pub files: Vec<File>,
}

impl Message {
    async fn read(mut parts: Multipart) -> Reply<Self> {
        let mut message = Self::default();
        while let Some(part) = parts.next_field().await? {
            match (part.name(), part.file_name()) {
                // Browsers send every line break as CR LF.
                (Some("text"), _) => {
                    message.text = Secret::new(part.text().await?.replace("\r\n", "\n"));
                }
                (Some("agent"), _) => message.agent = Some(part.text().await?.parse()?),
                (_, Some(name)) if !name.is_empty() => {
                    let name = name.to_owned();
                    let media_type =
                        part.content_type().unwrap_or("application/octet-stream").into();
                    message.files.push(File {
                        name,
                        media_type,
                        bytes: part.bytes().await?.into(),
                    });
                }
                _ => {}
            }
        }
        Ok(message)
    }
}

impl<S: Send + Sync> FromRequest<S> for Message {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        match request.headers().get(CONTENT_TYPE) {
            None => Ok(Self::default()),
            Some(kind) if kind.as_bytes().starts_with(b"multipart/") => {
                let parts = Multipart::from_request(request, state).await;
                Self::read(parts.map_err(|error| unreadable(error.status()))?).await
            }
            Some(_) => {
                let form = Form::from_request(request, state).await;
                form.map(|Form(message)| message).map_err(|error| unreadable(error.status()))
            }
        }
    }
}

impl From<MultipartError> for Problem {
    fn from(error: MultipartError) -> Self {
        unreadable(error.status())
    }
}

fn unreadable(status: StatusCode) -> Problem {
    let message = if status == StatusCode::PAYLOAD_TOO_LARGE {
        format!("A message and its files are limited to {} MiB. Send less.", LARGEST >> 20)
    } else {
        "That message could not be read. Reload the page and send it again.".into()
    };
    Problem::new(status, message)
}
