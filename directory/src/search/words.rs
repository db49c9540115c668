//! Splits text into words, and knows the little English that search needs.

use std::collections::HashSet;
use std::sync::LazyLock;

/// More than any request needs, so that a pasted document costs no more than a paragraph.
const MAX_WORDS: usize = 100;

/// Words that say nothing about which service is wanted.
const FILLER: &str = "a about access account add again all also am an and any anything app \
    application are as at be been but by can check connect connection connector could day did do \
    does doing find for from get give go good got had has have hello help here hey hi hook how i \
    id if ill im in install integrate integration into is it its ive just keep know last latest \
    let lets like look make manage manager many mcp me mine much my myself need new next no not \
    now of off official ok on one onto open or our out over please pls put read remote said say \
    see server service set setup should show so some something somewhere start take tell than \
    thanks that thats the their them then there these they thing things this those through to \
    today tomorrow tonight tool tools turn u up us use using via want was way we week were what \
    whats when where which while who whos why will with work would yesterday you your yourself";

/// Names of services that are more often plain words.
const EVERYDAY: &str = "aura box brave builder campfire candid circle clarify clarity clay close \
    consensus craft crypto customer definite dice digits drive embrace era eraser everything \
    fellow fetch fever fiscal grain granted guru hex incident instant jam kernel make melon memory \
    monday needle outreach parallel peek port privacy ramp ref replicate resemble resend sanity \
    send sheets short socket teams teamwork time trunk word workable you";

/// The next word is likely to be a name.
const CONNECTING: &str = "connect install integrate";
const LINKING: &str = "to with yourself";
const OWNING: &str = "my our";
const POINTING: &str = "add ask check from in into my on our through to up use using via with";
/// The next word is likely to be a day, as in "next Monday".
const DATING: &str = "by every for last next on since this until";

#[derive(Debug)]
pub(super) struct Word {
    /// In lower case.
    pub text: String,
    /// Has a capital, which the start of a sentence does not explain.
    capital: bool,
}

impl Word {
    pub fn is_filler(&self) -> bool {
        static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
        SET.contains(self.text.as_str())
    }

    pub fn is_everyday(&self) -> bool {
        self.is_in(EVERYDAY)
    }

    pub fn is_pointing(&self) -> bool {
        self.is_in(POINTING)
    }

    fn is_in(&self, list: &str) -> bool {
        list.split(' ').any(|word| word == self.text)
    }

    /// What the forms of a word share: "invoic" for invoice, invoices and invoicing.
    pub fn stem(&self) -> String {
        let cut = |word: &str, ending: &str| {
            word.strip_suffix(ending).filter(|rest| rest.len() > 2).map(str::len)
        };
        let mut stem = self.text.as_str();
        if !stem.ends_with("ss") && stem != "news" {
            stem = &stem[..cut(stem, "s").unwrap_or(stem.len())];
        }
        let length = ["ing", "ed", "ment", "ion", "ie", "e", "y"]
            .iter()
            .find_map(|ending| cut(stem, ending));
        let mut letters: Vec<char> = stem[..length.unwrap_or(stem.len())].chars().collect();
        // "logging" and "scanned" double their last letter.
        if matches!(letters[..], [_, _, .., before, last] if before == last) {
            letters.pop();
        }
        letters.into_iter().collect()
    }
}

/// How strongly the words around one mark it as the name of a service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cue {
    None,
    /// "in notion"
    Pointed,
    /// "save it to Box"
    Capital,
    /// "connect to box", "my Box files"
    Certain,
}

pub(super) fn cue(words: &[Word], at: usize) -> Cue {
    let follows = |list| at > 0 && words[at - 1].is_in(list);
    let verb = words[..at].iter().rfind(|word| !word.is_in(LINKING));
    if verb.is_some_and(|verb| verb.is_in(CONNECTING)) || (words[at].capital && follows(OWNING)) {
        Cue::Certain
    } else if words[at].capital && !(words[at].text.ends_with("day") && follows(DATING)) {
        Cue::Capital
    } else if follows(POINTING) {
        Cue::Pointed
    } else {
        Cue::None
    }
}

pub(super) fn split(text: &str) -> Vec<Word> {
    let apostrophe = |letter| matches!(letter, '\'' | '’');
    let words = text.split(['.', '?', '!', '\n']).flat_map(|sentence| {
        let parts =
            sentence.split(move |letter: char| !letter.is_alphanumeric() && !apostrophe(letter));
        parts.filter(|part| part.contains(char::is_alphanumeric)).enumerate()
    });
    let word = |(at, part): (usize, &str)| {
        let owner = part.strip_suffix(['s', 'S']).and_then(|rest| rest.strip_suffix(apostrophe));
        Word {
            text: squash(owner.unwrap_or(part)),
            capital: at > 0 && part.contains(char::is_uppercase),
        }
    };
    let mut words: Vec<_> = words.take(MAX_WORDS).map(word).collect();
    // Capitals On Every Word single out none of them.
    if words.len() > 2 && words[1..].iter().all(|word| word.capital) {
        for word in &mut words {
            word.capital = false;
        }
    }
    words
}

/// Only the letters and digits, in lower case.
pub(super) fn squash(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
