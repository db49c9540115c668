//! PINs and pasted callback addresses, which are taken out of a chat before history or the model.

use vault::Secret;

use crate::asks::{self, Ask, Stage, links};
use crate::credentials::flows::{self, Flow};
use crate::oauth::Callback;
use crate::people::{Actor, Purpose, tokens};
use crate::store::{claim, is_claimed};
use crate::{Gateway, Result, prose};

const PIN_TRIES: u8 = 5;

/// Each run of exactly six digits, also where it was typed as `123 456`.
fn six_digit_runs(text: &str) -> Vec<Secret> {
    let joined: String = text.chars().filter(|c| !c.is_whitespace() && *c != '-').collect();
    let runs = text
        .split(|c: char| !c.is_ascii_digit())
        .chain(joined.split(|c: char| !c.is_ascii_digit()));
    runs.filter(|run| run.len() == 6).take(20).map(Secret::new).collect()
}

impl Gateway {
    /// If `text` is a PIN or a pasted callback address, acts on it and gives the answer to show.
    pub async fn take_reply(&self, actor: &Actor, text: &Secret) -> Result<Option<String>> {
        let text = text.expose();
        for word in text.split_whitespace().filter(|word| word.contains("state=")).take(5) {
            let word = word.trim_matches(['<', '>', '"', '\'', '`', '(', ')']);
            let (address, query) = word.split_once('?').unwrap_or(("", word));
            let callback = Callback::from_query(query.split('#').next().unwrap_or(query));
            if let Some(callback) = callback
                && let Some(answer) = self.take_callback(actor, callback).await?
            {
                return Ok(Some(answer));
            }
            if address.ends_with(crate::credentials::clients::CALLBACK_PATH) {
                return Ok(Some("That address is from a sign-in that is no longer open. Use the card for a new link.".into()));
            }
        }
        let runs = six_digit_runs(text);
        if runs.is_empty() { Ok(None) } else { self.take_pin(actor, text, &runs).await }
    }

    /// Coming from the requester's own chat, the address stands in for the PIN.
    async fn take_callback(&self, actor: &Actor, callback: Callback) -> Result<Option<String>> {
        let mut tx = self.store.write_durably().await?;
        let Some((id, ask, expires_at)) = flows::by_state(&mut tx, &callback.state).await? else {
            return Ok(None);
        };
        let mut ask = asks::get(&mut tx, ask).await?;
        let answer = match (self.flow(&mut tx, ask.id, id).await?, &ask.stage) {
            _ if ask.person != actor.person.id => {
                "That address is from someone else's sign-in, so I did nothing with it.".into()
            }
            (_, Stage::Ended(ending)) => {
                format!("That sign-in is over: {}", prose::sentence(ending.summary()))
            }
            (
                Some(Flow::Consent { attempt, verifier, .. }),
                Stage::Waiting | Stage::Device { .. } | Stage::Pin { .. },
            ) if !expires_at.is_past() => {
                self.keep_flow(
                    &mut tx,
                    ask.id,
                    id,
                    &Flow::Consent { attempt, verifier, returned: Some(callback) },
                )
                .await?;
                (ask.stage, ask.problem) = (Stage::Activating { flow: id }, None);
                ask.save(&mut tx).await?;
                format!("Got it. Finishing with {}…", ask.heading.service)
            }
            (_, Stage::Pin { .. }) => {
                "That sign-in came back in a browser, which shows a PIN. Send me the PIN.".into()
            }
            (_, Stage::Activating { .. }) => {
                "I already have that, and am finishing the sign-in.".into()
            }
            _ => "That address has expired or was used. Use the card for a new link.".into(),
        };
        tx.commit().await?;
        Ok(Some(answer))
    }

    /// A number in a longer message counts only if it is right, so ordinary talk costs no try.
    async fn take_pin(&self, actor: &Actor, text: &str, runs: &[Secret]) -> Result<Option<String>> {
        let is_a_try = text.split_whitespace().count() <= 5;
        let mut tx = self.store.write().await?;
        let mut waiting: Vec<Ask> = Vec::new();
        for mut ask in asks::open_for(&mut tx, actor.person.id).await? {
            let Stage::Pin { flow, until, .. } = ask.stage else { continue };
            match self.flow(&mut tx, ask.id, flow).await? {
                Some(Flow::Held { pin, browser, .. })
                    if runs.first() == Some(&pin) && !until.is_past() =>
                {
                    if let Some(browser) = browser {
                        tokens::keep(&mut tx, ask.person, &Purpose::Browser, &browser).await?;
                        tx.changed();
                    }
                    claim(&mut tx, &flows::spent_pin(ask.person, &pin)).await?;
                    ask.stage = Stage::Activating { flow };
                    ask.save(&mut tx).await?;
                    tx.commit().await?;
                    return Ok(Some(format!(
                        "PIN accepted. Finishing with {}…",
                        ask.heading.service
                    )));
                }
                _ => waiting.push(ask),
            }
        }
        if let Some(pin) = runs.first()
            && is_claimed(&mut tx, &flows::spent_pin(actor.person.id, pin)).await?
        {
            return Ok(Some(
                "That PIN has been used or has expired. Its card shows where things stand.".into(),
            ));
        }
        let mut answer = None;
        for mut ask in waiting.into_iter().filter(|_| is_a_try) {
            let Stage::Pin { tries, .. } = &mut ask.stage else { continue };
            *tries += 1;
            let left = PIN_TRIES.saturating_sub(*tries);
            if left > 0 {
                answer =
                    Some(format!("That is not the PIN. {left} of {PIN_TRIES} tries are left."));
                ask.store(&mut tx).await?;
            } else {
                answer = Some(format!(
                    "That is not the PIN, and it was the last of {PIN_TRIES} tries. Use the card for a new link."
                ));
                start_over(&mut tx, &mut ask).await?;
                ask.withhold_link(Some(
                    "Too many wrong PINs, so that sign-in was thrown away.".into(),
                ));
                ask.save(&mut tx).await?;
            }
        }
        tx.commit().await?;
        Ok(answer)
    }
}

/// Ends the ask's links, which may be in a stranger's hands.
pub(super) async fn start_over(tx: &mut crate::store::Tx, ask: &mut Ask) -> Result<()> {
    links::expire(tx, ask.id).await?;
    flows::expire(tx, ask.id).await
}
