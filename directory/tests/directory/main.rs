//! The directory as its callers see it.

mod catalogue;
mod lookup;
mod operator;
mod quality;

use switchboard_directory::Entry;

fn ids(entries: Vec<&Entry>) -> Vec<&str> {
    entries.into_iter().map(|entry| entry.id.as_str()).collect()
}
