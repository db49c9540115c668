//! Styled text that belongs to no platform, and its rendering in a platform's markup.
//!
//! Text is a flat list of small atoms, and any run of them renders as valid markup by itself. So
//! nothing that a model writes can leave a tag open, and a message can end after any atom.

mod address;
mod markdown;
mod split;

use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;
use url::Url;

pub use address::web_address;
pub use split::{fit, split};

/// In bytes. An atom ends at white space, or else once it is this long.
const ATOM: usize = 64;

/// A platform's markup and limits.
pub trait Dialect: Sync {
    /// One run of text. `before` is the markup that it follows.
    fn run(&self, before: &str, text: &str, style: &Style) -> String;
    fn quote(&self, markup: &str) -> String;
    fn fits(&self, markup: &str) -> bool;
    fn takes_button(&self, url: &Url) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Strike,
    Bold,
    Italic,
    Quote,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Words,
    /// A URL that is shown as it stands.
    Address,
    Link(Url),
    Code,
    /// A code block, with its language.
    Block(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Style {
    pub marks: Vec<Mark>,
    pub kind: Kind,
}

#[derive(Clone)]
struct Atom {
    text: String,
    style: Arc<Style>,
}

impl Atom {
    fn is_quoted(&self) -> bool {
        self.style.marks.contains(&Mark::Quote)
    }
}

#[derive(Default)]
pub struct Text {
    atoms: Vec<Atom>,
}

impl Text {
    pub fn push(&mut self, text: &str, marks: &[Mark], kind: Kind) {
        let mut marks = marks.to_vec();
        marks.sort_unstable();
        marks.dedup();
        let style = Arc::new(Style { marks, kind });
        let mut is_open = false;
        for character in characters(text) {
            match self.atoms.last_mut() {
                Some(atom) if is_open && atom.text.len() < ATOM => atom.text += character,
                _ => self.atoms.push(Atom { text: character.into(), style: style.clone() }),
            }
            is_open = !character.ends_with(char::is_whitespace);
        }
    }

    /// Words, among which each URL is kept whole and unescaped.
    pub fn push_prose(&mut self, text: &str, marks: &[Mark]) {
        let mut done = 0;
        for found in address::find(text) {
            self.push(&text[done..found.start], marks, Kind::Words);
            done = found.end;
            self.push(&text[found], marks, Kind::Address);
        }
        self.push(&text[done..], marks, Kind::Words);
    }

    /// Ends the line with 1, and the paragraph with 2.
    pub fn gap(&mut self, newlines: usize) {
        self.gap_within(newlines, &[]);
    }

    fn gap_within(&mut self, newlines: usize, marks: &[Mark]) {
        self.push(&"\n".repeat(newlines), marks, Kind::Words);
    }
}

/// Characters as a person counts them, except that an endless pile of accents is taken apart.
fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|whole| whole.split_inclusive(move |_| whole.len() > ATOM))
}

fn render(atoms: &[Atom], dialect: &dyn Dialect) -> String {
    let passages = atoms.chunk_by(|a, b| a.is_quoted() == b.is_quoted()).map(|passage| {
        let mut markup = String::new();
        for run in passage.chunk_by(|a, b| a.style == b.style) {
            let text: String = run.iter().map(|atom| atom.text.as_str()).collect();
            let rendered = dialect.run(&markup, &text, &run[0].style);
            markup += &rendered;
        }
        if passage[0].is_quoted() { dialect.quote(&markup) } else { markup }
    });
    passages.collect::<String>().trim().into()
}

/// Length as both platforms count it.
pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Plain text of at most `limit` units, which ends in an ellipsis if it was longer.
pub fn clip(text: &str, limit: usize) -> String {
    if units(text) <= limit {
        return text.into();
    }
    let mut length = 0;
    let kept = characters(text).take_while(|character| {
        length += units(character);
        length < limit
    });
    kept.chain(["…"]).collect()
}
