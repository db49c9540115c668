//! Just enough reading of our own pages to find their text, links and forms.

use regex::Regex;

#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    attributes: &'a str,
    pub inner: &'a str,
}

impl Element<'_> {
    /// Empty for an attribute with no value.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let mut rest = self.attributes.trim_start();
        while !rest.is_empty() {
            let (key, after) = rest.split_at(rest.find(['=', ' ', '\n']).unwrap_or(rest.len()));
            let quoted = after.strip_prefix("=\"").and_then(|after| after.split_once('"'));
            let (value, after) = quoted.unwrap_or(("", after.trim_start_matches('=')));
            if key == name {
                return Some(unescape(value));
            }
            rest = after.trim_start();
        }
        None
    }

    pub fn text(&self) -> String {
        text(self.inner)
    }
}

/// Every element called `tag`, which must not nest in itself.
pub fn elements<'a>(html: &'a str, tag: &str) -> Vec<Element<'a>> {
    let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
    let starts = html.match_indices(&open).map(|(at, _)| &html[at + open.len()..]);
    let whole = starts.filter(|rest| rest.starts_with([' ', '\n', '>'])).filter_map(|rest| {
        let (attributes, rest) = rest.split_once('>')?;
        Some(Element { attributes, inner: rest.split_once(&close).map_or("", |(inner, _)| inner) })
    });
    whole.collect()
}

/// What a person reads, on one line.
pub fn text(html: &str) -> String {
    static INLINE: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"</?(b|code|em|strong)>").unwrap());
    let html = INLINE.replace_all(html, "");
    let between_tags = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |it| it.1));
    unescape(&between_tags.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
}

fn unescape(text: &str) -> String {
    let entities =
        [("lt", 60, "<"), ("gt", 62, ">"), ("quot", 34, "\""), ("apos", 39, "'"), ("amp", 38, "&")];
    entities.iter().fold(text.to_owned(), |text, (name, number, plain)| {
        text.replace(&format!("&{name};"), plain).replace(&format!("&#{number};"), plain)
    })
}
