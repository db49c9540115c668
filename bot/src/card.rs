//! Lays a body out as one message: its markup, and its rows of buttons.

use gateway::channel::{Action, Body, Button, Card, ChannelError, Tone};
use url::Url;

use crate::text::{self, Dialect, Kind, Mark, Text};

/// The most that Discord takes, and more than a phone shows on either platform.
const LONGEST_LABEL: usize = 80;
const MOST_ROWS: usize = 5;
const WIDEST_ROW: usize = 5;

/// More than this side by side, and a phone cuts their labels.
const ROOMY_ROW: usize = 2;

#[derive(Default)]
pub struct Layout {
    pub markup: String,
    pub rows: Vec<Vec<Key>>,
}

/// A button that the platform should take.
#[derive(Clone)]
pub enum Key {
    Open { label: String, url: Url },
    Tap { label: String, data: String },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Links {
    AsButtons,
    InText,
}

/// Calls `deliver`, and again with the links in the text if the platform refuses their buttons.
pub async fn present<T, F>(
    body: Body<'_>,
    dialect: &dyn Dialect,
    deliver: impl Fn(Layout) -> F,
) -> Result<T, ChannelError>
where
    F: Future<Output = Result<T, ChannelError>>,
{
    let card = match body {
        Body::Card(card) => card,
        Body::Text(part) => return deliver(Layout { markup: part.0.clone(), rows: vec![] }).await,
        Body::File(_) => return Err(ChannelError::Refused("a file cannot replace text".into())),
    };
    let layout = lay_out(card, dialect, Links::AsButtons)?;
    let has_link_button = layout.rows.iter().flatten().any(|key| matches!(key, Key::Open { .. }));
    match deliver(layout).await {
        Err(ChannelError::Refused(_)) if has_link_button => {
            deliver(lay_out(card, dialect, Links::InText)?).await
        }
        outcome => outcome,
    }
}

fn lay_out(card: &Card, dialect: &dyn Dialect, links: Links) -> Result<Layout, ChannelError> {
    let (mut keys, mut footer) = (Vec::new(), Text::default());
    for Button { label, action } in &card.buttons {
        let label = text::clip(label, LONGEST_LABEL);
        match action {
            Action::Tap(data) => keys.push(Key::Tap { label, data: data.clone() }),
            Action::Open(address) => match text::web_address(address.expose()) {
                Some(url) if links == Links::AsButtons && dialect.takes_button(&url) => {
                    keys.push(Key::Open { label, url });
                }
                Some(url) => {
                    footer.gap(2);
                    footer.push(&label, &[Mark::Bold], Kind::Link(url));
                }
                None => {
                    footer.gap(2);
                    footer.push(&format!("{label}: "), &[], Kind::Words);
                    footer.push(address.expose(), &[], Kind::Address);
                }
            },
        }
    }
    let width = keys.len().div_ceil(MOST_ROWS).max(ROOMY_ROW);
    let markup = text::fit(&wording(card), &footer, dialect).filter(|_| width <= WIDEST_ROW);
    let markup = markup.ok_or_else(|| {
        ChannelError::Refused("the card's links and buttons do not fit in one message".into())
    })?;
    Ok(Layout { markup, rows: keys.chunks(width).map(<[Key]>::to_vec).collect() })
}

fn wording(card: &Card) -> Text {
    let mut text = Text::default();
    let sign = match card.tone {
        Tone::Good => "✅ ",
        Tone::Bad => "⚠️ ",
        Tone::Waiting | Tone::Quiet => "",
    };
    text.push(sign, &[], Kind::Words);
    text.push_prose(&card.title, &[Mark::Bold]);
    for line in &card.lines {
        text.gap(1);
        text.push_prose(line, &[]);
    }
    if let Some(code) = &card.code {
        text.gap(1);
        text.push(code, &[], Kind::Block(String::new()));
    }
    text
}
