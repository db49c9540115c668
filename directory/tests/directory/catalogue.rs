//! What built-in entries must satisfy beyond the rules for every entry, which reading them applies.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use switchboard_directory::{Admits, Auth, Directory, KeyUse};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/catalogue");

#[test]
fn the_files_pass_as_an_operators_own_and_all_are_embedded() {
    let on_disk = Directory::load(FOLDER.as_ref()).unwrap_or_else(|error| panic!("{error}"));
    let built_in = Directory::built_in();
    assert_eq!(
        built_in.entries().count(),
        on_disk.entries().count(),
        "list each file in src/catalogue.rs"
    );
    let categories: BTreeSet<_> = built_in.entries().map(|entry| &entry.category).collect();
    assert_eq!(categories.len(), fs::read_dir(FOLDER).unwrap().count());
}

#[test]
fn every_entry_is_described_sourced_and_dated() {
    for entry in Directory::built_in().entries() {
        let id = &entry.id;
        assert!(
            entry.summary.ends_with('.') && entry.summary.len() <= 100,
            "{id}: write one short sentence"
        );
        assert!(entry.route_to.is_some() || !entry.keywords.is_empty(), "{id}: add keywords");
        assert!((1..=2).contains(&entry.sources.len()), "{id}: cite one or two sources");
        let day =
            entry.sourced.as_deref().and_then(|day| day.parse::<toml::value::Datetime>().ok());
        assert!(day.is_some_and(|day| day.date.is_some()), "{id}: set sourced = \"YYYY-MM-DD\"");
    }
}

#[test]
fn every_address_is_https_on_a_public_name() {
    for entry in Directory::built_in().entries() {
        let addresses = [&entry.url, &entry.docs_url, &entry.console_url, &entry.oauth.issuer];
        for address in addresses.into_iter().flatten().chain(&entry.alt_urls) {
            let url = url::Url::parse(&address.replace(['{', '}'], "")).unwrap();
            let public = url.domain().is_some_and(|name| name.contains('.'));
            assert!(url.scheme() == "https" && public, "{}: {address}", entry.id);
        }
    }
}

#[test]
fn no_two_entries_share_an_address() {
    let directory = Directory::built_in();
    let mut owners = HashMap::new();
    for entry in directory.entries() {
        for address in entry.url.iter().chain(&entry.alt_urls) {
            let owner = owners.entry(address.trim_end_matches('/')).or_insert(&entry.id);
            assert_eq!(*owner, &entry.id, "{address}");
        }
    }
}

#[test]
fn every_id_name_and_alias_leads_to_its_own_service() {
    let directory = Directory::built_in();
    for entry in directory.entries() {
        for name in [&entry.id, &entry.name].into_iter().chain(&entry.aliases) {
            assert_eq!(directory.named(name).unwrap().id, entry.id, "{name} is taken");
            assert_eq!(directory.search(name)[0].id, entry.id, "searching for {name}");
        }
    }
}

#[test]
fn sign_in_details_agree_with_the_ways_to_sign_in() {
    for entry in Directory::built_in().entries() {
        let id = &entry.id;
        assert!(
            entry.key == KeyUse::default() || entry.auth.contains(&Auth::ApiKey),
            "{id}: `key` needs api-key"
        );
        assert!(
            entry.oauth.admits == Admits::Any || entry.note.is_some(),
            "{id}: explain `admits` in a note"
        );
    }
}
