//! The catalogue of integrations, and its search. It does no network or database work.

mod entry;

pub use entry::*;
