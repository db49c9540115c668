//! OAuth 2.1 as MCP uses it: discovery, registration, consent, refresh and revocation.
//!
//! Nothing here is stored or remembered. Each step takes what the one before it returned.

mod challenge;
mod client;
mod consent;
mod device;
mod discovery;
mod error;
mod grant;
mod provider;
mod reply;
#[cfg(test)]
mod tests;

pub use challenge::Challenge;
pub use client::{Client, metadata_document, register};
pub use consent::{Authorization, Callback, authorize, exchange};
pub use device::{Device, Poll, poll_device, start_device};
pub use discovery::discover;
pub use error::OAuthError;
pub use grant::{Grant, Revocation, refresh, revoke};
pub use provider::Provider;
