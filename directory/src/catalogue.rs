//! The built-in entries, embedded from the files in `catalogue/`.

use std::path::Path;

use crate::file::Source;
use crate::{Author, Entry};

/// Offered before anything is typed, and preferred among equally good matches.
pub(crate) const WELL_KNOWN: &[&str] = &[
    "notion",
    "github",
    "gmail",
    "google-calendar",
    "google-drive",
    "linear",
    "atlassian",
    "slack",
    "todoist",
    "asana",
    "airtable",
    "dropbox",
    "stripe",
    "hubspot",
    "canva",
    "sentry",
    "supabase",
    "zapier",
    "exa",
    "context7",
];

macro_rules! embed {
    ($($category:ident)+) => {
        &[$((stringify!($category), include_str!(concat!("../catalogue/", stringify!($category), ".toml")))),+]
    };
}

const FILES: &[(&str, &str)] = embed!(
    ai analytics automation cloud communication databases design developer docs files finance hr legal lifestyle
    marketing markets observability payments productivity research sales search security support websites
);

/// In order of id.
#[expect(
    clippy::expect_used,
    reason = "the files are fixed at compile time, and the tests read them all"
)]
pub(crate) fn entries() -> Vec<Entry> {
    let files = FILES.iter().map(|(category, text)| Source { path: Path::new(category), text });
    let parsed =
        files.flat_map(|file| file.entries(Author::BuiltIn).expect("a valid built-in catalogue"));
    let mut entries: Vec<_> = parsed.map(toml::Spanned::into_inner).collect();
    entries.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    entries.shrink_to_fit();
    entries
}
