//! Small pieces of wording that every message uses.

use std::borrow::Cow;

/// "1 tool", "14 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The name that a state or a choice has in JSON, as words.
pub fn words(choice: &impl serde::Serialize) -> String {
    serde_json::json!(choice).as_str().unwrap_or_default().replace('_', " ")
}

/// At most `limit` bytes of `text`, with a mark where it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
}

/// The last `limit` bytes of `text`, or a few less.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// Someone else's words on one line, fit for a name or a title.
pub fn label(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    shorten(&words.collect::<Vec<_>>().join(" "), 80).into_owned()
}

/// Someone else's words, to stand in markdown as they are.
pub fn literal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if "\\`*_[]<>#|~&".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A clause as a sentence: a capital first and a full stop last.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.trim().chars();
    let mut sentence: String =
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if !sentence.ends_with(['.', '!', '?']) {
        sentence.push('.');
    }
    sentence
}
