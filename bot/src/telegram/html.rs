//! Telegram's HTML, in which three escapes make any text safe.

use teloxide::utils::html::escape;
use url::Url;

use crate::text::{Dialect, Kind, Mark, Style, units};

const LONGEST_MESSAGE: usize = 4096;

/// Past this many, Telegram silently drops formatting and links.
const MOST_ENTITIES: usize = 100;

pub struct Html;

impl Dialect for Html {
    fn run(&self, _before: &str, text: &str, style: &Style) -> String {
        let text = escape(text);
        let inner = match &style.kind {
            Kind::Words | Kind::Address => text,
            Kind::Link(url) => {
                format!("<a href=\"{}\">{text}</a>", escape(url.as_str()).replace('"', "%22"))
            }
            Kind::Code => return format!("<code>{text}</code>"),
            Kind::Block(language) if language.is_empty() => return format!("<pre>{text}</pre>"),
            Kind::Block(language) => {
                return format!("<pre><code class=\"language-{language}\">{text}</code></pre>");
            }
        };
        style.marks.iter().fold(inner, |inner, mark| match mark {
            Mark::Bold => format!("<b>{inner}</b>"),
            Mark::Italic => format!("<i>{inner}</i>"),
            Mark::Strike => format!("<s>{inner}</s>"),
            Mark::Quote => inner,
        })
    }

    fn quote(&self, markup: &str) -> String {
        format!("<blockquote>{markup}</blockquote>")
    }

    /// Telegram counts no tags. Counting them leaves a margin, and bounds the links' addresses.
    fn fits(&self, markup: &str) -> bool {
        units(&unescape(markup)) <= LONGEST_MESSAGE && markup.matches("</").count() <= MOST_ENTITIES
    }

    fn takes_button(&self, _url: &Url) -> bool {
        true
    }
}

/// The same words with no tags.
pub fn unformatted(markup: &str) -> String {
    markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect()
}

fn unescape(markup: &str) -> String {
    markup.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
