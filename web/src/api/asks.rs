//! An ask's card and page, for a terminal.

use std::collections::BTreeMap;
use std::time::Duration;

use gateway::channel::Action;
use gateway::operations::{Browser, Entrance, Offer, Page, Progress};
use gateway::people::{Actor, ServerName};
use gateway::{AskId, Gateway, Result, Signal};
use serde::{Deserialize, Serialize};

use super::Entered;

/// How long a request waits for a change, before its caller has to ask again.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[derive(Debug, Serialize, Deserialize)]
pub struct Asking {
    pub progress: Progress,
    pub server: Option<ServerName>,
    /// The card's title, lines and code.
    pub text: String,
    /// Each button's label, and what it taps.
    pub taps: Vec<(String, String)>,
    /// Each button's label, and what it opens.
    pub links: Vec<(String, String)>,
    /// Its form, if it has one.
    pub offer: Option<Box<Offer>>,
}

/// What follows a submitted form.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The person consents at this address, or enters this code there.
    Visit {
        url: String,
        code: Option<String>,
    },
    /// The form comes back, with its problem.
    Again(Box<Offer>),
    Refused(String),
    Taken,
}

pub(super) async fn watch(
    gateway: &Gateway,
    actor: &Actor,
    id: AskId,
    past: Option<Progress>,
) -> Result<Asking> {
    let mut signals = gateway.subscribe();
    let deadline = tokio::time::Instant::now() + LONGEST_WAIT;
    let mut view = gateway.ask(actor, id).await?;
    while Some(&view.progress) == past.as_ref() {
        let changed = signals.wait_for(|signal| matches!(signal, Signal::Ask(ask, _) if ask == id));
        if tokio::time::timeout_at(deadline, changed).await.is_err() {
            break;
        }
        view = gateway.ask(actor, id).await?;
    }
    let card = view.card;
    let (mut taps, mut links) = (Vec::new(), Vec::new());
    for button in card.buttons {
        match button.action {
            Action::Tap(data) => taps.push((button.label, data)),
            Action::Open(url) => links.push((button.label, url.expose().to_owned())),
        }
    }
    let text = std::iter::once(card.title)
        .chain(card.lines)
        .chain(card.code)
        .collect::<Vec<_>>()
        .join("\n");
    let offer = match gateway.page(&Entrance::Ask(actor.clone(), id)).await? {
        Page::Offer(offer) => Some(offer),
        _ => None,
    };
    Ok(Asking { progress: view.progress, server: view.server, text, taps, links, offer })
}

pub(super) async fn submit(
    gateway: &Gateway,
    actor: &Actor,
    id: AskId,
    values: BTreeMap<String, Entered>,
) -> Result<Step> {
    let values = values.into_iter().map(|(name, value)| (name, value.0)).collect();
    Ok(
        match gateway.submit(&Entrance::Ask(actor.clone(), id), &Browser::default(), values).await?
        {
            Page::Redirect(url) | Page::PasteBack { url, .. } => {
                Step::Visit { url: url.expose().into(), code: None }
            }
            Page::Device { code, url, .. } => Step::Visit { url, code: Some(code) },
            Page::Offer(offer) => Step::Again(offer),
            Page::Refused { text, .. } => Step::Refused(text),
            _ => Step::Taken,
        },
    )
}
