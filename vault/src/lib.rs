//! Keys, sealing and secret records. Nothing outside this crate sees a key or a ciphertext.
//!
//! Every function works inside its caller's transaction, so a secret and the change that goes
//! with it are stored together or not at all.

mod error;
mod keys;
mod master;
mod records;
mod rotation;
mod seal;
mod secret;
mod token;

pub use error::VaultError;
pub use keys::Vault;
pub use master::{MASTER_KEY_VARIABLE, MasterKey, write_private};
pub use records::{Kind, Slot};
pub use secret::{Secret, scrub};
pub use token::{Digest, random_code, random_digits, random_token};

/// The tables that this crate owns, as the store's first migration creates them.
pub const SCHEMA: &str = include_str!("schema.sql");
