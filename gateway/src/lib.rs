//! Switchboard's runtime: operations, asks and the one call path.

pub mod channel;
pub mod clock;
pub mod mcp;
pub mod model;
pub mod net;
pub mod oauth;
pub mod process;
pub mod screening;
