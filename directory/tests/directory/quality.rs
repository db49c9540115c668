//! Search quality on model-labelled requests. `--nocapture` prints the figures.

use std::collections::BTreeMap;

use serde::Deserialize;
use switchboard_directory::{Directory, Entry};

/// Each request with the services that would answer it.
type Labelled = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
struct Requests {
    /// Right when the service is first.
    named: Labelled,
    /// Right when one of the services is among the first three.
    need: Labelled,
    /// Right when there is no result.
    nothing: Labelled,
}

/// The requests that are answered wrongly, with their answers.
fn misses(directory: &Directory, requests: &Labelled, places: usize) -> Vec<String> {
    let miss = |(request, wanted): (&String, &Vec<String>)| {
        assert!(wanted.iter().all(|id| directory.get(id).is_some()), "unknown id among {wanted:?}");
        let found: Vec<_> =
            directory.search(request).into_iter().take(places).map(Entry::service).collect();
        let right = if wanted.is_empty() {
            found.is_empty()
        } else {
            wanted.iter().any(|id| found.contains(&&**id))
        };
        (!right).then(|| format!("{request}: {found:?}"))
    };
    requests.iter().filter_map(miss).collect()
}

/// Holds the number of right answers to named, need and nothing requests, and returns the misses.
#[cfg(test)]
fn measure(part: &str, text: &str, floors: [usize; 3]) -> Vec<String> {
    let directory = Directory::built_in();
    let Requests { named, need, nothing } = toml::from_str(text).unwrap();
    let kinds = [("named", named, 1), ("need", need, 3), ("nothing", nothing, 3)];
    let mut wrong = Vec::new();
    for ((kind, requests, places), floor) in kinds.into_iter().zip(floors) {
        let misses = misses(&directory, &requests, places);
        let right = requests.len() - misses.len();
        println!("{part}, {kind}: {right} of {}", requests.len());
        assert!(right >= floor, "{part}, {kind}: {right} right, down from {floor}");
        wrong.extend(misses);
    }
    wrong
}

#[test]
fn tuning_requests_are_answered() {
    let misses = measure("tuning", include_str!("requests/tuning.toml"), [90, 86, 41]);
    println!("{misses:#?}");
}

/// Their misses are not printed, so that nobody is tempted to tune to them.
#[test]
fn held_out_requests_are_answered() {
    measure("held out", include_str!("requests/held-out.toml"), [60, 50, 24]);
    measure("fresh", include_str!("requests/fresh.toml"), [29, 31, 18]);
}
