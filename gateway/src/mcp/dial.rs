//! Where a server is, and with which credential it is reached.

use std::time::Duration;

use directory::Transport;
use url::Url;
use vault::Secret;

use crate::net::Reach;
use crate::process::Launch;

#[derive(Clone, Debug)]
pub struct Dial {
    /// Requests with the same key share a session, for as long as their endpoints are equal.
    pub key: String,
    pub endpoint: Endpoint,
    /// Covers the handshake and the request, but not the time that a person takes to answer.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Remote {
        url: Url,
        reach: Reach,
        /// Tried first. The other one is still tried if the server refuses it.
        transport: Option<Transport>,
        headers: Vec<(String, Secret)>,
    },
    Process(Launch),
}

impl Endpoint {
    /// What a server could echo: each value, and a header's value without its prefix.
    pub(super) fn secrets(&self) -> Vec<Secret> {
        match self {
            Self::Process(launch) => launch.secrets(),
            Self::Remote { headers, .. } => headers
                .iter()
                .flat_map(|(_, value)| [Some(value.expose()), value.expose().rsplit(' ').next()])
                .flatten()
                .map(Secret::new)
                .collect(),
        }
    }
}
