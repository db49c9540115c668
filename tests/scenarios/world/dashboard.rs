//! A thread of the dashboard's chat, read as the chat fakes read theirs.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use fakes::chat::{Button, Seen};

use super::html::{self, Element};
use super::{Browser, Page, eventually};

#[derive(Clone)]
pub struct Thread {
    browser: Browser,
    path: String,
    /// The place and text of each post that [`Self::sees`] has given out.
    returned: Arc<Mutex<BTreeSet<(String, String)>>>,
}

impl Thread {
    pub async fn start(browser: &Browser, agent: &str) -> Self {
        let page = browser.post("/chat", &[("agent", agent)]).await;
        Self { browser: browser.clone(), path: page.url.path().into(), returned: Arc::default() }
    }

    pub async fn page(&self) -> Page {
        self.browser.open(&self.path).await
    }

    pub async fn say(&self, text: &str) -> Page {
        self.browser.post(&self.path, &[("text", text)]).await
    }

    pub async fn sees(&self, text: &str) -> Seen {
        eventually(&format!("{text:?} in {}", self.path), async || {
            let mut showing = self.transcript().await.into_iter().filter(|seen| seen.shows(text));
            let mut returned = self.returned.lock().unwrap();
            showing.find(|seen| returned.insert((seen.id.clone(), seen.text.clone())))
        })
        .await
    }

    /// The finished posts that the person did not write, oldest first.
    pub async fn transcript(&self) -> Vec<Seen> {
        let page = self.page().await;
        let posts = page.elements("article").into_iter().filter(|post| {
            let classes = post.attribute("class").unwrap_or_default();
            !classes.split(' ').any(|class| ["person", "draft"].contains(&class))
        });
        posts.enumerate().map(read).collect()
    }
}

fn read((place, post): (usize, Element)) -> Seen {
    let links = html::elements(post.inner, "a").into_iter();
    let links =
        links.map(|link| Button { label: link.text(), url: link.attribute("href"), data: None });
    let taps = html::elements(post.inner, "form").into_iter().flat_map(|form| {
        let hidden = html::elements(form.inner, "input").into_iter().find_map(|it| data(&it));
        html::elements(form.inner, "button").into_iter().map(move |button| Button {
            label: button.text(),
            url: None,
            data: data(&button).or(hidden.clone()),
        })
    });
    let mut seen = Seen::default();
    (seen.id, seen.text, seen.markup) = (place.to_string(), post.text(), post.inner.to_owned());
    seen.buttons = links.chain(taps).collect();
    seen
}

fn data(control: &Element) -> Option<String> {
    control.attribute("value").filter(|_| control.attribute("name").as_deref() == Some("data"))
}
