//! The catalogue of integrations, and its search. It does no network or database work.

mod catalogue;
mod directory;
mod entry;
mod file;
mod rules;
mod search;

pub use directory::Directory;
pub use entry::*;
pub use file::DirectoryError;
pub use rules::RESERVED_PARAMETERS;
