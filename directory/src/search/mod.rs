//! Finds entries by name or by need. Results are positions in the list that was indexed.

mod lexicon;
mod rank;
mod words;

use std::cmp::Reverse;
use std::collections::HashSet;

use lexicon::{Draft, Field, Fit, Lexicon, Posting, Term};
use words::{Word, split, squash};

use crate::{Author, Entry, catalogue};

/// Longer than any id, name or alias.
const MAX_NAME_BYTES: usize = 200;

#[derive(Debug)]
pub(crate) struct Index {
    /// Whole ids, names and aliases, without spaces or punctuation.
    names: Lexicon,
    /// Stems, and the pairs of neighbouring stems in keywords.
    terms: Lexicon,
    standings: Vec<Standing>,
}

/// What decides between entries that match alike, least favoured first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// A second route, a package, or a server that may refuse us.
    Awkward,
    Plain,
    WellKnown,
    Operators,
}

impl Standing {
    fn of(entry: &Entry) -> Self {
        if entry.author == Author::Operator {
            Self::Operators
        } else if catalogue::WELL_KNOWN.contains(&entry.id.as_str()) {
            Self::WellKnown
        } else if entry.route_to.is_some() || entry.package.is_some() || entry.is_restricted() {
            Self::Awkward
        } else {
            Self::Plain
        }
    }
}

impl Index {
    pub fn new<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let (mut names, mut terms, mut standings) =
            (Draft::default(), Draft::default(), Vec::new());
        for (at, entry) in entries.enumerate() {
            standings.push(Standing::of(entry));
            let single = [
                (Field::Id, &entry.id),
                (Field::Name, &entry.name),
                (Field::Summary, &entry.summary),
            ];
            let aliases = entry.aliases.iter().map(|alias| (Field::Alias, alias));
            let keywords = entry.keywords.iter().map(|keyword| (Field::Keyword, keyword));
            for (field, text) in single.into_iter().chain(aliases).chain(keywords) {
                let posting = Posting { entry: at, field, fit: Fit::Whole };
                if field >= Field::Alias {
                    names.add(squash(text), posting);
                }
                let words = split(text);
                for word in words.iter().filter(|word| !word.is_filler()) {
                    let fit = match field {
                        Field::Summary => Fit::Passing,
                        // That a service is called Close says little about what it does.
                        Field::Alias | Field::Name | Field::Id if word.is_everyday() => {
                            Fit::Passing
                        }
                        _ if words.len() > 1 => Fit::Partial,
                        _ => Fit::Whole,
                    };
                    terms.add(word.stem(), Posting { fit, ..posting });
                }
                if field == Field::Keyword {
                    pairs(&words).for_each(|pair| terms.add(pair, posting));
                }
            }
        }
        Self { names: names.finish(), terms: terms.finish(), standings }
    }

    pub fn search(&self, query: &str) -> Vec<usize> {
        rank::rank(self, &split(query))
    }

    pub fn named(&self, text: &str) -> Option<usize> {
        let postings = self.names.get(&squash(text))?.postings.iter();
        postings
            .min_by_key(|posting| Reverse((posting.field, self.standings[posting.entry])))
            .map(|best| best.entry)
    }

    pub fn nearest(&self, wrong_id: &str) -> Vec<usize> {
        if wrong_id.len() > MAX_NAME_BYTES {
            return Vec::new();
        }
        let whole = squash(wrong_id);
        // "notionmcp" begins with a name, and "notio" begins one.
        let shortened = (4..whole.len()).rev().find_map(|end| self.names.get(whole.get(..end)?));
        let guesses = shortened.into_iter().chain(self.names.closest(&whole, whole.len() / 4));
        let longer = if whole.is_empty() { &[] } else { self.names.starting_with(&whole) };
        distinct([
            self.search(wrong_id),
            self.holders(guesses, Field::Alias),
            self.holders(longer, Field::Alias),
        ])
    }

    pub fn complete(&self, typed: &str) -> Vec<usize> {
        let start = squash(typed);
        if start.is_empty() {
            return Vec::new();
        }
        let begun = |lexicon: &Lexicon, field| self.holders(lexicon.starting_with(&start), field);
        distinct([
            self.named(typed).into_iter().collect(),
            begun(&self.names, Field::Alias),
            begun(&self.terms, Field::Alias),
            self.search(typed),
            begun(&self.terms, Field::Keyword),
        ])
    }

    /// The entries that have one of these terms in `weakest` or a stronger field, the favoured
    /// first.
    fn holders<'a>(&self, terms: impl IntoIterator<Item = &'a Term>, weakest: Field) -> Vec<usize> {
        let postings = terms.into_iter().flat_map(|term| &term.postings);
        let mut found: Vec<_> =
            postings.filter(|posting| posting.field >= weakest).map(|found| found.entry).collect();
        found.sort_by_key(|&entry| Reverse(self.standings[entry]));
        found
    }
}

/// Each two neighbouring words as one term. Two fillers make a pair too, as in "to-do".
fn pairs(words: &[Word]) -> impl Iterator<Item = String> {
    let telling: Vec<_> = words.iter().filter(|word| !word.is_filler()).collect();
    let bridged: Vec<_> = telling.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    let with_filler = words
        .windows(2)
        .filter(|pair| pair.iter().any(Word::is_filler))
        .map(|pair| [&pair[0], &pair[1]]);
    bridged
        .into_iter()
        .chain(with_filler)
        .map(|[first, second]| format!("{} {}", first.stem(), second.stem()))
}

fn distinct<const N: usize>(lists: [Vec<usize>; N]) -> Vec<usize> {
    let mut seen = HashSet::new();
    lists.into_iter().flatten().filter(|&entry| seen.insert(entry)).collect()
}
