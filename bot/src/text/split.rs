//! Decides where a message ends, for both platforms.

use gateway::channel::Part;

use super::{Atom, Dialect, Kind, Mark, Text, markdown, render, units};

/// No message on either platform holds more units, which bounds the work for each.
const WINDOW: usize = 4096;
const CUT: &str = "… (cut: too long to show in full)";

pub fn split(markdown: &str, dialect: &dyn Dialect) -> Vec<Part> {
    let text = markdown::read(markdown);
    let (mut rest, mut parts) = (text.atoms.as_slice(), Vec::new());
    while !rest.is_empty() {
        let most = longest(rest, |atoms| dialect.fits(&render(atoms, dialect))).max(1);
        let (part, later) = rest.split_at(seam(rest, most));
        if part.iter().any(|atom| !atom.text.trim().is_empty()) {
            parts.push(Part(render(part, dialect)));
        }
        rest = later;
    }
    parts
}

/// One message with all of `footer` and as much of `text` as fits, marked if that is not all.
pub fn fit(text: &Text, footer: &Text, dialect: &dyn Dialect) -> Option<String> {
    let markup = |atoms: &[Atom], mark: &Text| {
        let markup = render(&[atoms, &mark.atoms, &footer.atoms].concat(), dialect);
        dialect.fits(&markup).then_some(markup)
    };
    markup(&text.atoms, &Text::default()).or_else(|| {
        let mut mark = Text::default();
        mark.gap(1);
        mark.push(CUT, &[Mark::Italic], Kind::Words);
        let most = longest(&text.atoms, |atoms| markup(atoms, &mark).is_some());
        markup(&text.atoms[..most], &mark)
    })
}

/// How many of the first atoms fit.
fn longest(atoms: &[Atom], fits: impl Fn(&[Atom]) -> bool) -> usize {
    let mut length = 0;
    let in_window = atoms.iter().take_while(|atom| {
        length += units(&atom.text);
        length <= WINDOW
    });
    let counts: Vec<_> = (1..=in_window.count()).collect();
    if fits(&atoms[..counts.len()]) {
        return counts.len();
    }
    counts.partition_point(|&count| fits(&atoms[..count]))
}

/// The best place to end a message that can hold `most` atoms.
fn seam(atoms: &[Atom], most: usize) -> usize {
    let is_inside_whole = |end: usize| {
        atoms[end].style.kind != Kind::Words && atoms[end].style == atoms[end - 1].style
    };
    if most == atoms.len() {
        return most;
    }
    // A link or code block is only divided when it is too long for a message of its own.
    let clear: Vec<_> = (1..=most).filter(|&end| !is_inside_whole(end)).collect();
    let ends = if clear.is_empty() { (1..=most).collect() } else { clear };
    let after = |end: usize, ending| atoms[end - 1].text.ends_with(ending);
    let rank = |end: usize| match end {
        _ if end <= most / 2 => 0,
        _ if after(end, '\n') && atoms[end].text == "\n" => 3,
        _ if after(end, '\n') => 2,
        _ => usize::from(after(end, ' ')),
    };
    ends.into_iter().max_by_key(|&end| rank(end)).unwrap_or(most)
}
