//! Switchboard's runtime: operations, asks and the one call path.

pub mod audit;
pub mod channel;
pub mod clock;
pub mod config;
mod error;
pub mod mcp;
pub mod model;
pub mod net;
pub mod oauth;
pub mod people;
pub mod process;
pub mod prose;
pub mod screening;
pub mod servers;
mod store;
pub mod survey;

pub use error::{Error, Result};
pub use store::{AskId, ConversationId, Database, Rate, Signal, Subscription};
