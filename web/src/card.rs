//! A card as HTML.

use askama::Template;
use gateway::channel::{Action, Card, Tone};

#[derive(Template)]
#[template(path = "card.html")]
pub struct Drawn<'c> {
    card: &'c Card,
}

impl askama::filters::HtmlSafe for Drawn<'_> {}

pub fn draw(card: &Card) -> Drawn<'_> {
    Drawn { card }
}

impl Drawn<'_> {
    fn tone(&self) -> &'static str {
        match self.card.tone {
            Tone::Waiting => "waiting",
            Tone::Good => "good",
            Tone::Bad => "bad",
            Tone::Quiet => "quiet",
        }
    }
}
