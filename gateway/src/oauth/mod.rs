//! OAuth 2.1 as MCP uses it: discovery, registration, consent, refresh and revocation.

mod challenge;

pub use challenge::Challenge;
