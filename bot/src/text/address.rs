//! Finds URLs in prose, and judges which of them a platform will link to.

use std::ops::Range;

use url::Url;

/// In bytes. A longer URL might not fit in a Discord message, so it is treated as words.
pub const LONGEST: usize = 1500;

/// An address that a button or masked link may carry. Telegram refuses a host with no dot, such
/// as `localhost`, on a button, and silently unlinks it in text.
pub fn web_address(address: &str) -> Option<Url> {
    let url = Url::parse(address).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.host_str()?.contains('.')).then_some(url)
}

/// Where `text` has URLs, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices("http") {
        let rest = &text[start..];
        if start >= done && (rest.starts_with("https://") || rest.starts_with("http://")) {
            done = start + length(rest);
            let address = &text[start..done];
            if address.len() <= LONGEST && !address.ends_with("://") {
                found.push(start..done);
            }
        }
    }
    found
}

/// A URL ends before the sentence's punctuation, and before a bracket that it did not open.
fn length(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || "<>[]\"`\\".contains(c) || !(c.is_ascii_graphic() || c.is_alphanumeric())
    });
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ',', ':', ';', '!', '?', '\'']).len()
}
