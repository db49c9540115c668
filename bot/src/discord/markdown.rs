//! Discord's markdown, which reports no errors: what is not escaped is silently eaten or obeyed.

use url::Url;

use crate::text::{Dialect, Kind, Mark, Style, units};

const LONGEST_MESSAGE: usize = 2000;
const LONGEST_BUTTON_URL: usize = 512;

/// Invisible, and keeps two delimiters from being read as one.
const SPACER: &str = "\u{200b}";

pub struct Markdown;

impl Dialect for Markdown {
    fn run(&self, before: &str, text: &str, style: &Style) -> String {
        // Delimiters do not work with white space on their inner side.
        let body = text.trim();
        let (lead, trail) = text.split_once(body).unwrap_or_default();
        let inner = match &style.kind {
            Kind::Block(language) => {
                let code = text.trim_matches('\n');
                let code = if code.contains("```") { spaced(code) } else { code.into() };
                return format!("```{language}\n{code}\n```");
            }
            _ if body.is_empty() => return text.into(),
            Kind::Words => escape(body),
            Kind::Address => format!("<{body}>"),
            Kind::Link(url) => masked(body, url),
            Kind::Code if body.contains('`') => format!("`` {} ``", spaced(body)),
            Kind::Code => format!("`{body}`"),
        };
        let marked = style.marks.iter().rev().fold(inner, |inner, mark| match mark {
            Mark::Bold => format!("**{inner}**"),
            Mark::Italic => format!("*{inner}*"),
            Mark::Strike => format!("~~{inner}~~"),
            Mark::Quote => inner,
        });
        let touches = ['*', '~', '`'].iter().any(|&c| before.ends_with(c) && marked.starts_with(c));
        format!("{}{marked}{trail}", if touches && lead.is_empty() { SPACER } else { lead })
    }

    fn quote(&self, markup: &str) -> String {
        format!("> {}", markup.trim_matches('\n').replace('\n', "\n> "))
    }

    fn fits(&self, markup: &str) -> bool {
        units(markup) <= LONGEST_MESSAGE
    }

    fn takes_button(&self, url: &Url) -> bool {
        url.as_str().len() <= LONGEST_BUTTON_URL
    }
}

fn escape(text: &str) -> String {
    let (mut escaped, mut starts_line) = (String::new(), true);
    for c in text.chars() {
        if "\\*_~`|[<".contains(c) || (starts_line && "#>-".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
        starts_line = c == '\n' || (starts_line && c == ' ');
    }
    escaped
}

/// Code has no escapes, so its backticks are kept apart.
fn spaced(code: &str) -> String {
    code.replace('`', &format!("`{SPACER}"))
}

/// A label has no escapes either, so what could end it early is replaced.
fn masked(label: &str, url: &Url) -> String {
    let label = label.replace('[', "(").replace(']', ")").replace(['\\', '\n'], " ");
    let url = url.as_str().replace('(', "%28").replace(')', "%29").replace('\\', "%5C");
    format!("[{label}](<{url}>)")
}
