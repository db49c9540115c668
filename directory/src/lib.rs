//! The catalogue of integrations, and its search. It does no network or database work.

mod catalogue;
mod checklist;
mod directory;
mod entry;
mod file;
mod rules;
mod saved;
mod search;
pub mod toolkit;

pub use checklist::Checklist;
pub use directory::Directory;
pub use entry::*;
pub use file::DirectoryError;
pub use rules::{RESERVED_PARAMETERS, made_of};
pub use saved::{FileError, read_text};
