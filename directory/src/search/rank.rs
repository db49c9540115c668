//! Ranks entries for a request: the services that it names, or else those whose words cover its
//! need.

use std::ops::Range;

use super::lexicon::{Field, Fit, Term};
use super::words::{Cue, Word, cue};
use super::{Index, Standing, pairs};

const MAX_NAME_WORDS: usize = 5;
/// How far a named entry leads its siblings. One more fitting keyword overtakes it: "the calendar
/// in Outlook".
const NAMED_LEAD: f32 = 2.5;
/// What a word that no entry has weighs against every match. A word that only one entry has weighs
/// about 6.
const UNKNOWN_WEIGHT: f32 = 3.0;
/// The share of a request's weight that the best entry must match.
const MIN_COVERAGE: f32 = 0.3;
/// A score that fits however much else a long request says: about one rare keyword.
const ENOUGH: f32 = 4.5;
/// The share of the best score that a further result must reach.
const MIN_SHARE_OF_BEST: f32 = 0.4;

/// A run of words that is an entry's id, name or alias.
struct Mention<'a> {
    words: Range<usize>,
    name: &'a Term,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    /// A whole keyword or name counts two, and any other word one.
    evidence: u8,
}

pub(super) fn rank(index: &Index, words: &[Word]) -> Vec<usize> {
    let mentions = mentions(index, words);
    let (tallies, weight) = tally(index, words);
    let mut scored = if !mentions.is_empty() {
        by_name(index, words, &mentions, &tallies)
    } else if names_a_stranger(index, words) {
        Vec::new()
    } else {
        by_need(index, words, &tallies, weight)
    };
    scored
        .sort_by(|a, b| b.1.total_cmp(&a.1).then(index.standings[b.0].cmp(&index.standings[a.0])));
    super::distinct([scored.into_iter().map(|(entry, _)| entry).collect()])
}

/// The named entries, and the siblings that have such a name within theirs: Cloudflare, then
/// Cloudflare Radar.
fn by_name(
    index: &Index,
    words: &[Word],
    mentions: &[Mention],
    tallies: &[Tally],
) -> Vec<(usize, f32)> {
    let mut scored = Vec::new();
    for Mention { words: span, name } in mentions {
        let lead = |entry| {
            if index.named(&name.text) == Some(entry) { NAMED_LEAD } else { NAMED_LEAD / 2.0 }
        };
        let named = name.postings.iter().map(|posting| (posting.entry, lead(posting.entry)));
        let family =
            if let [word] = &words[span.clone()] { index.terms.get(&word.stem()) } else { None };
        let siblings = index.holders(family, Field::Alias).into_iter().map(|entry| (entry, 0.0));
        scored.extend(
            named.chain(siblings).map(|(entry, lead)| (entry, tallies[entry].score + lead)),
        );
    }
    scored
}

fn by_need(index: &Index, words: &[Word], tallies: &[Tally], weight: f32) -> Vec<(usize, f32)> {
    // One stray word is no fit ("never mind" is not a mind map), unless the request has no other.
    let needed = if words.iter().filter(|word| !word.is_filler()).count() > 1 { 2 } else { 1 };
    let fitting = || tallies.iter().enumerate().filter(|(_, tally)| tally.evidence >= needed);
    let best = fitting().map(|(_, tally)| tally.score).fold(0.0, f32::max);
    if best < (MIN_COVERAGE * weight).min(ENOUGH) {
        return Vec::new();
    }
    let favour = |entry: usize| match index.standings[entry] {
        Standing::Awkward => 0.95,
        Standing::Plain => 1.0,
        Standing::WellKnown => 1.15,
        Standing::Operators => 1.6,
    };
    let close = fitting().filter(|(_, tally)| tally.score >= MIN_SHARE_OF_BEST * best);
    close.map(|(entry, tally)| (entry, tally.score * favour(entry))).collect()
}

/// What each entry scores, and what the request's words weigh together.
fn tally(index: &Index, words: &[Word]) -> (Vec<Tally>, f32) {
    let mut tallies = vec![Tally::default(); index.standings.len()];
    let mut credit = |term: &Term, weight: f32| {
        for posting in &term.postings {
            let (share, evidence) = match posting.fit {
                Fit::Passing => (0.5, 1),
                Fit::Partial => (0.75, 1),
                Fit::Whole => (1.0, 2),
            };
            let tally = &mut tallies[posting.entry];
            tally.score += share * weight;
            tally.evidence = tally.evidence.saturating_add(evidence);
        }
    };
    let mut stems: Vec<_> = words.iter().filter(|word| !word.is_filler()).map(Word::stem).collect();
    stems.sort_unstable();
    stems.dedup();
    let mut total = 0.0;
    for stem in stems {
        let term = term(index, &stem);
        let weight = term.map_or(UNKNOWN_WEIGHT, |term| rarity(index, term));
        term.inspect(|term| credit(term, weight));
        total += weight;
    }
    for pair in pairs(words).filter_map(|pair| index.terms.get(&pair)) {
        credit(pair, rarity(index, pair) / 2.0);
    }
    (tallies, total)
}

/// Only a long word is corrected, because short ones turn into other words: "convert", "concert".
fn term<'a>(index: &'a Index, stem: &str) -> Option<&'a Term> {
    index.terms.get(stem).or_else(|| index.terms.closest(stem, usize::from(stem.len() > 7)))
}

/// Inverse document frequency.
#[expect(clippy::cast_precision_loss, reason = "counts of entries are far below 2^24")]
fn rarity(index: &Index, term: &Term) -> f32 {
    (1.0 + index.standings.len() as f32 / term.postings.len() as f32).ln()
}

/// The names in a request from left to right, the longest first where they overlap.
fn mentions<'a>(index: &'a Index, words: &[Word]) -> Vec<Mention<'a>> {
    let mut found = Vec::new();
    let mut start = 0;
    while start < words.len() {
        let spans =
            (start + 1..=words.len().min(start + MAX_NAME_WORDS)).rev().map(|end| start..end);
        let mention = (spans.clone().find_map(|span| spelt(index, words, span)))
            .or_else(|| spans.clone().find_map(|span| misspelt(index, words, span)));
        start = mention.as_ref().map_or(start + 1, |mention| mention.words.end);
        found.extend(mention);
    }
    found
}

fn spelt<'a>(index: &'a Index, words: &[Word], span: Range<usize>) -> Option<Mention<'a>> {
    let name = index.names.get(&joined(&words[span.clone()]))?;
    let meant = match &words[span.clone()] {
        whole if whole.len() == words.len() => true,
        [word] if word.is_filler() => cue(words, span.start) >= Cue::Capital,
        [word] if word.is_everyday() => {
            cue(words, span.start) >= Cue::Capital || stands_alone(words, &span)
        }
        // "in video" is not InVideo.
        [first, _, ..] => !first.is_pointing(),
        _ => true,
    };
    meant.then_some(Mention { words: span, name })
}

/// Many plain words are one slip from a name ("snack", "strike"), so a short one needs a cue.
fn misspelt<'a>(index: &'a Index, words: &[Word], span: Range<usize>) -> Option<Mention<'a>> {
    let run = &words[span.clone()];
    if run.len() > 2
        || run.iter().any(Word::is_filler)
        || !run.iter().any(|word| is_unknown(index, word))
    {
        return None;
    }
    let text = joined(run);
    let slips = match text.len() {
        9.. => 2,
        6.. if span.start == 0 => 1,
        5.. if words.len() == run.len() || cue(words, span.start) > Cue::None => 1,
        _ => return None,
    };
    index.names.closest(&text, slips).map(|name| Mention { words: span, name })
}

/// "Show my Trello boards" asks for Trello, which another service with boards does not give.
fn names_a_stranger(index: &Index, words: &[Word]) -> bool {
    let strange = |word: &Word| !word.is_filler() && term(index, &word.stem()).is_none();
    words.iter().enumerate().any(|(at, word)| strange(word) && cue(words, at) == Cue::Certain)
}

fn is_unknown(index: &Index, word: &Word) -> bool {
    !word.is_filler() && index.terms.get(&word.stem()).is_none()
}

fn stands_alone(words: &[Word], span: &Range<usize>) -> bool {
    words.iter().enumerate().all(|(at, word)| span.contains(&at) || word.is_filler())
}

fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect()
}
