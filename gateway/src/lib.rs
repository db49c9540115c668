//! Switchboard's runtime: operations, asks and the one call path.

pub mod channel;
pub mod clock;
pub mod model;
pub mod net;
pub mod oauth;
pub mod screening;
