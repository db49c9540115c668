//! Reads a model's markdown as styled text. What neither platform has, such as a table, is spelled out.

use std::mem;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{Kind, Mark, Text, address};

/// Deeper lists are indented no further.
const DEEPEST_INDENT: usize = 6;
const LONGEST_LANGUAGE: usize = 20;

pub fn read(source: &str) -> Text {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut reader = Reader { source, addresses: address::find(source), ..Reader::default() };
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        reader.take(event, range.start);
    }
    reader.flush();
    reader.text
}

#[derive(Default)]
struct Reader<'s> {
    source: &'s str,
    addresses: Vec<Range<usize>>,
    text: Text,
    /// Read, but not yet given a style.
    words: String,
    /// The newlines owed before the next words.
    gap: usize,
    /// Whether the words so far are only a list item's bullet.
    at_bullet: bool,
    marks: Vec<Mark>,
    /// What ends each open tag.
    open: Vec<Closing<'s>>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The address of the open link, inside which everything is just its label.
    link: Option<String>,
}

enum Closing<'s> {
    Nothing,
    Unmark,
    Literal(&'s str),
    Link,
    Block(String),
    List,
}

impl<'s> Reader<'s> {
    fn take(&mut self, event: Event<'_>, at: usize) {
        match event {
            Event::Start(tag) => {
                self.space(tag.to_end());
                let closing = self.start(tag, at);
                self.open.push(closing);
            }
            Event::End(tag) => {
                self.end();
                self.at_bullet = false;
                self.space(tag);
            }
            Event::Code(code) if self.link.is_none() => {
                self.flush();
                self.put(&code, Kind::Code);
            }
            Event::Text(words)
            | Event::Code(words)
            | Event::Html(words)
            | Event::InlineHtml(words) => {
                self.words += &words;
            }
            Event::SoftBreak | Event::HardBreak => self.words.push('\n'),
            Event::TaskListMarker(done) => self.words += if done { "☑ " } else { "☐ " },
            Event::Rule => {
                self.space(TagEnd::Paragraph);
                self.words += "———";
                self.space(TagEnd::Paragraph);
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    /// Sets a block apart from what comes before or after it.
    fn space(&mut self, tag: TagEnd) {
        let newlines = match tag {
            TagEnd::Item | TagEnd::TableRow => 1,
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::BlockQuote(_)
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::List(_)
            | TagEnd::Table => 1 + usize::from(self.lists.is_empty()),
            _ => return,
        };
        self.words.truncate(self.words.trim_end().len());
        self.flush();
        if !(self.at_bullet && matches!(tag, TagEnd::Paragraph | TagEnd::Heading(_))) {
            self.gap = self.gap.max(newlines);
        }
    }

    fn start(&mut self, tag: Tag<'_>, at: usize) -> Closing<'s> {
        match tag {
            _ if self.link.is_some() => Closing::Nothing,
            // Markdown would eat the underscores of `https://example.com/__init__.py`.
            Tag::Strong | Tag::Emphasis if self.is_in_address(at) => {
                let delimiter = &self.source[at..=at + usize::from(tag == Tag::Strong)];
                self.words += delimiter;
                Closing::Literal(delimiter)
            }
            Tag::Strong | Tag::Heading { .. } | Tag::TableHead => self.mark(Mark::Bold),
            Tag::Emphasis => self.mark(Mark::Italic),
            Tag::Strikethrough => self.mark(Mark::Strike),
            Tag::BlockQuote(_) => self.mark(Mark::Quote),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.flush();
                self.link = Some(dest_url.into_string());
                Closing::Link
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                let name =
                    info.chars().take_while(|c| c.is_ascii_alphanumeric() || "+#-".contains(*c));
                Closing::Block(name.take(LONGEST_LANGUAGE).collect())
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => Closing::Block(String::new()),
            Tag::List(first) => {
                self.lists.push(first);
                Closing::List
            }
            Tag::Item => {
                self.bullet();
                Closing::Nothing
            }
            Tag::TableCell if self.gap == 0 => {
                self.words += " | ";
                Closing::Nothing
            }
            _ => Closing::Nothing,
        }
    }

    fn end(&mut self) {
        match self.open.pop() {
            Some(Closing::Unmark) => {
                self.flush();
                self.marks.pop();
            }
            Some(Closing::Literal(delimiter)) => self.words += delimiter,
            Some(Closing::Link) => self.end_link(),
            Some(Closing::Block(language)) => {
                let code = mem::take(&mut self.words);
                self.put(code.trim_end(), Kind::Block(language));
            }
            Some(Closing::List) => drop(self.lists.pop()),
            Some(Closing::Nothing) if self.link.is_none() => self.flush(),
            Some(Closing::Nothing) | None => {}
        }
    }

    fn end_link(&mut self) {
        let (label, target) = (mem::take(&mut self.words), self.link.take().unwrap_or_default());
        let url =
            address::web_address(&target).filter(|url| url.as_str().len() <= address::LONGEST);
        match url {
            _ if label.trim().is_empty() || label == target => self.words = target,
            // A label that looks like an address could hide another one.
            Some(url) if !label.contains("://") => self.put(&label, Kind::Link(url)),
            _ if target.is_empty() => self.words = label,
            _ => self.words = format!("{label} ({target})"),
        }
        self.flush();
    }

    fn mark(&mut self, mark: Mark) -> Closing<'s> {
        self.flush();
        if self.marks.contains(&mark) {
            return Closing::Nothing;
        }
        self.marks.push(mark);
        Closing::Unmark
    }

    fn bullet(&mut self) {
        self.words += &"   ".repeat(self.lists.len().saturating_sub(1).min(DEEPEST_INDENT));
        let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
        self.words += &number.map_or_else(|| "• ".into(), |number| format!("{number}. "));
        self.flush();
        self.at_bullet = true;
    }

    fn is_in_address(&self, at: usize) -> bool {
        let next = self.addresses.partition_point(|address| address.end <= at);
        self.addresses.get(next).is_some_and(|address| address.contains(&at))
    }

    fn flush(&mut self) {
        let words = mem::take(&mut self.words);
        self.put(&words, Kind::Words);
    }

    fn put(&mut self, words: &str, kind: Kind) {
        if words.is_empty() {
            return;
        }
        let was_quoted = self.text.atoms.last().is_some_and(super::Atom::is_quoted);
        let in_quote = (was_quoted && self.marks.contains(&Mark::Quote)).then_some(Mark::Quote);
        self.text.gap_within(mem::take(&mut self.gap), in_quote.as_slice());
        self.at_bullet = false;
        match kind {
            Kind::Words => self.text.push_prose(words, &self.marks),
            kind => self.text.push(words, &self.marks, kind),
        }
    }
}
