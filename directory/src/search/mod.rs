//! Finds entries by their names. Results are positions in the list that was indexed.

use crate::Entry;

#[derive(Debug)]
pub(crate) struct Index {
    names: Vec<Vec<String>>,
}

impl Index {
    pub fn new<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let names = |entry: &Entry| {
            [&entry.id, &entry.name].into_iter().chain(&entry.aliases).map(|n| squash(n)).collect()
        };
        Self { names: entries.map(names).collect() }
    }

    pub fn search(&self, query: &str) -> Vec<usize> {
        let query = squash(query);
        self.matching(|name| query.contains(name))
    }

    pub fn named(&self, text: &str) -> Option<usize> {
        let text = squash(text);
        self.matching(|name| name == text).first().copied()
    }

    pub fn nearest(&self, wrong_id: &str) -> Vec<usize> {
        self.search(wrong_id)
    }

    pub fn complete(&self, typed: &str) -> Vec<usize> {
        let typed = squash(typed);
        self.matching(|name| name.starts_with(&typed))
    }

    fn matching(&self, fits: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&at| self.names[at].iter().any(|name| fits(name))).collect()
    }
}

fn squash(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
