//! Submitting a link's page, and coming back from the provider. A flow needs no PIN only if
//! the requester's browser is at both of its ends.

use std::collections::BTreeMap;

use directory::Auth;
use vault::Secret;

use super::forms::Filled;
use super::pages::{Browser, Entrance, Page, Visitor};
use crate::asks::{self, Ask, Ending, FlowId, Goal, SignIn, Stage, Subject, links};
use crate::clock::now;
use crate::conversations::posts::{self, Post};
use crate::credentials::clients::needs_code;
use crate::credentials::flows::{self, Flow, Given};
use crate::credentials::{Begun, Credential, Failure};
use crate::mcp::{Answer, McpError, Question};
use crate::oauth::{self, Callback};
use crate::people::Via;
use crate::servers::Server;
use crate::store::AskId;
use crate::{Error, Gateway, Result, prose};

impl Gateway {
    /// Takes a page's form. With the field `address`, it takes a pasted callback address instead.
    pub async fn submit(
        &self,
        entrance: &Entrance,
        browser: &Browser,
        values: BTreeMap<String, Secret>,
    ) -> Result<Page> {
        let ask = match self.enter(entrance).await? {
            Ok(ask) => ask,
            Err(page) => return Ok(page),
        };
        if let Some(address) = values.get("address") {
            return self
                .callback(
                    address.expose().trim().split_once('?').map_or("", |(_, query)| query),
                    browser,
                )
                .await;
        }
        let visitor = match entrance.visitor() {
            Some(visitor) => visitor,
            None => self.recognise(browser, ask.person).await?,
        };
        let in_browser =
            !matches!(entrance, Entrance::Ask(actor, _) if actor.via != Via::Dashboard);
        let page = self
            .alone(ask.id, move |gateway| async move {
                gateway.take_form(ask.id, &visitor, values).await
            })
            .await?;
        Ok(match page {
            Page::PasteBack { url, .. } if !in_browser || !self.is_remote_deployment().await? => {
                Page::Redirect(url)
            }
            page => page,
        })
    }

    /// Takes the query with which the provider sent the browser back.
    pub async fn callback(&self, query: &str, browser: &Browser) -> Result<Page> {
        let Some(callback) = Callback::from_query(query) else {
            return Ok(Page::refused(
                "That is not the whole address",
                "It should have a state and a code. Go back to your chat and try the link again.",
            ));
        };
        let found = flows::by_state(&mut *self.store.read().await?, &callback.state).await?;
        let Some((flow, id, expires_at)) = found else { return Ok(Page::not_valid()) };
        let browser = browser.clone();
        self.alone(id, move |gateway| async move {
            let ask = gateway.stored_ask(id).await?;
            let stored = gateway.flow(&mut *gateway.store.read().await?, id, flow).await?;
            let doubted = stored.as_ref().and_then(Flow::unknown_browser).is_some();
            let visitor = match gateway.recognise(&browser, ask.person).await? {
                // Whoever began it may have consented as themselves, and sent the requester here.
                Visitor::Requester if doubted => Visitor::unknown(&browser),
                visitor => visitor,
            };
            match stored {
                _ if !gateway.actor(ask.person).await?.person.may_use(&ask.agent) => {
                    Ok(Page::not_valid())
                }
                _ if visitor == Visitor::SomeoneElse => Ok(Page::someone_else()),
                Some(consent @ Flow::Consent { .. })
                    if is_open_to(&ask, &visitor) && !expires_at.is_past() =>
                {
                    gateway.finish_consent(id, flow, consent, &callback, &visitor).await
                }
                _ if matches!(ask.stage, Stage::Waiting | Stage::Device { .. }) => {
                    Ok(Page::not_valid())
                }
                _ => gateway.page_of(&ask, Some(&visitor)).await,
            }
        })
        .await
    }

    /// Works on an ask under its lock, in a task that outlives a closed tab.
    async fn alone<F: Future<Output = Result<Page>> + Send + 'static>(
        &self,
        id: AskId,
        work: impl FnOnce(Self) -> F,
    ) -> Result<Page> {
        let (gateway, work) = (self.clone(), Box::pin(work(self.clone())));
        let task = async move {
            let work = async {
                // An ask that is between two offers would turn away what the person brings.
                Box::pin(gateway.prepare(id)).await?;
                work.await
            };
            gateway.store.exclusively(Ask::lock(id), work).await
        };
        self.tasks.spawn(task).await?
    }

    async fn take_form(
        &self,
        id: AskId,
        visitor: &Visitor,
        values: BTreeMap<String, Secret>,
    ) -> Result<Page> {
        let mut ask = self.stored_ask(id).await?;
        if *visitor == Visitor::SomeoneElse {
            return Ok(Page::someone_else());
        }
        let known = *visitor == Visitor::Requester;
        let Some(offer) = self.offer_page(&ask, known).await?.filter(|_| is_open_to(&ask, visitor))
        else {
            return self.page_of(&ask, Some(visitor)).await;
        };
        if offer.device_code
            && values.get("method").is_some_and(|method| method.expose() == "device")
        {
            return self.switch_to_device(id).await;
        }
        let taken = match Filled::check(&offer.fields, values) {
            Ok(filled) => self.take_values(&mut ask, &filled, visitor).await,
            Err(error) => Err(error),
        };
        match taken {
            // The form comes back, and may now be another: the own-app form, or the one for a key.
            Err(Error::Refused(problem)) => {
                self.keep_way(&ask).await?;
                (ask.stage, ask.problem) = (Stage::Waiting, Some(problem));
                self.page_of(&ask, Some(visitor)).await
            }
            page => page,
        }
    }

    async fn take_values(&self, ask: &mut Ask, filled: &Filled, visitor: &Visitor) -> Result<Page> {
        let given = match ask.subject.clone() {
            Subject::Enter(Goal::SignIn(mut sign_in)) => {
                let server = ask.server(&mut *self.store.read().await?).await?;
                let variables = filled.variables(&server)?;
                if let Some(problem) =
                    ask.problem.clone().filter(|_| !sign_in.is_ready(&server.spec))
                {
                    return Err(Error::Refused(problem));
                }
                if sign_in.is_oauth() || sign_in.way.is_none() {
                    let app = filled
                        .text("client_id")
                        .map(|id| (id.to_owned(), filled.secret("client_secret")));
                    if let (Some((id, secret)), Some(provider)) = (&app, &sign_in.provider)
                        && needs_code(&server, provider, secret.as_ref())
                    {
                        // A code is confirmed by no PIN, so the app must be before it is used.
                        return self.hold(ask.id, None, Given::App(id.clone()), visitor).await;
                    }
                    let begun = self
                        .begin_consent(ask, &server, &mut sign_in, variables, app, visitor.mark())
                        .await;
                    ask.subject = Subject::Enter(Goal::SignIn(sign_in));
                    return begun.map(|Begun { url, returns_to_loopback }| {
                        if returns_to_loopback {
                            Page::PasteBack { heading: ask.heading.clone(), url }
                        } else {
                            Page::Redirect(url)
                        }
                    });
                }
                Given::Credential(
                    self.tried(
                        &server,
                        &sign_in,
                        Credential { variables, grant: None, keys: filled.keys(&server)? },
                    )
                    .await?,
                )
            }
            Subject::Enter(Goal::Model) => Given::Model(self.try_model(filled.model()?).await?),
            Subject::Enter(Goal::Bot(platform)) => Given::BotToken(
                self.try_bot(platform, &filled.secret("token").unwrap_or_default()).await?,
            ),
            Subject::Enter(Goal::Answers(inquiry)) => match inquiry.current() {
                Some(Question::Form { schema, .. }) => {
                    Given::Answer(Answer::Accept(Some(filled.answers(schema)?)))
                }
                _ => return Ok(Page::not_valid()),
            },
            _ => return Ok(Page::not_valid()),
        };
        self.hold(ask.id, None, given, visitor).await
    }

    async fn tried(
        &self,
        server: &Server,
        sign_in: &SignIn,
        credential: Credential,
    ) -> Result<Credential> {
        let title = &server.spec.title;
        match self.try_credential(server, credential.clone()).await? {
            Ok(_) => Ok(credential),
            Err(Failure::Refused(_) | Failure::Request(McpError::Forbidden(_)))
                if sign_in.way == Some(Auth::ApiKey) =>
            {
                Err(Error::Refused(format!(
                    "{title} refused that key. Check that it is whole and still valid, and try again."
                )))
            }
            Err(failure) => {
                Err(Error::Refused(format!("Nothing was saved: {title} {}", failure.describe())))
            }
        }
    }

    /// Stores a way to sign in that a failed try turned up, so that the next submit means the same form.
    pub(super) async fn keep_way(&self, tried: &Ask) -> Result<()> {
        let mut tx = self.store.write().await?;
        let mut ask = asks::get(&mut tx, tried.id).await?;
        let way = tried.sign_in().and_then(|sign_in| sign_in.way);
        if let Some(sign_in) = ask.subject.sign_in().filter(|sign_in| sign_in.way != way) {
            sign_in.way = way;
            ask.store(&mut tx).await?;
        }
        tx.commit().await
    }

    async fn switch_to_device(&self, id: AskId) -> Result<Page> {
        let mut tx = self.store.write().await?;
        let mut ask = asks::get(&mut tx, id).await?;
        if ask.ending().is_none() {
            ask.subject.sign_in().into_iter().for_each(|sign_in| sign_in.by_code = true);
            ask.stage = Stage::Working;
            ask.store(&mut tx).await?;
        }
        tx.commit().await?;
        self.prepare(id).await?;
        let ask = self.stored_ask(id).await?;
        self.page_of(&ask, Some(&Visitor::Requester)).await
    }

    /// Exchanges the code. Whatever the provider says, the flow's state is not good a second time.
    pub(super) async fn finish_consent(
        &self,
        id: AskId,
        flow: FlowId,
        consent: Flow,
        callback: &Callback,
        visitor: &Visitor,
    ) -> Result<Page> {
        let Flow::Consent { attempt, verifier, .. } = consent else { return Ok(Page::not_valid()) };
        let error = match oauth::exchange(
            &self.net,
            &attempt.provider,
            &attempt.chosen.client,
            &attempt.redirect,
            &verifier,
            callback,
        )
        .await
        {
            Ok(grant) => return self.hold(id, Some(flow), attempt.granted(grant), visitor).await,
            Err(error) => error,
        };
        let mut tx = self.store.write().await?;
        flows::close(&mut tx, id, flow).await?;
        let mut ask = asks::get(&mut tx, id).await?;
        if ask.ending().is_none() {
            self.exchange_failed(&mut tx, &mut ask, &attempt, &error).await?;
            ask.save(&mut tx).await?;
            let text = format!(
                "{} is not connected: {error}. Use the card to try again.",
                ask.heading.service
            );
            tell(&mut tx, &ask, &text).await?;
        }
        tx.commit().await?;
        let text = format!(
            "{} Nothing was connected. Use the card in your chat to try again.",
            prose::sentence(&error.to_string())
        );
        Ok(Page::refused(&format!("{} is not connected", ask.heading.service), text))
    }

    /// Puts what was given on disk. From the requester it is then put to use; from an unknown
    /// browser it waits for the PIN.
    pub(super) async fn hold(
        &self,
        id: AskId,
        flow: Option<FlowId>,
        given: Given,
        visitor: &Visitor,
    ) -> Result<Page> {
        let browser = visitor.mark();
        let mut tx = self.store.write_durably().await?;
        let mut ask = asks::get(&mut tx, id).await?;
        if ask.ending().is_some() {
            drop(tx);
            self.revoke_all(given.credential().cloned().into_iter().collect()).await;
            return Ok(Page::not_valid());
        }
        let held = Flow::holding(given, browser.clone());
        let flow = match flow {
            Some(flow) => self.keep_flow(&mut tx, id, flow, &held).await.map(|()| flow)?,
            None => self.start_flow(&mut tx, id, None, &held).await?,
        };
        ask.problem = None;
        ask.stage = if browser.is_some() {
            Stage::Pin { flow, tries: 0, until: now() + links::LIFETIME }
        } else {
            Stage::Activating { flow }
        };
        ask.save(&mut tx).await?;
        if browser.is_some() {
            tell(&mut tx, &ask, &format!("Waiting for the six-digit PIN that your browser shows. Send it here to finish with {}.", ask.heading.service)).await?;
        }
        tx.commit().await?;
        if browser.is_none() {
            self.activate(id, flow).await?;
        }
        let ask = self.stored_ask(id).await?;
        Ok(match &ask.stage {
            Stage::Ended(Ending::Done(summary)) => {
                Page::Done { heading: ask.heading.clone(), summary: summary.clone() }
            }
            Stage::Working if ask.sign_in().is_none() => {
                Page::Done { heading: ask.heading, summary: "Answered".into() }
            }
            _ => self.page_of(&ask, Some(visitor)).await?,
        })
    }
}

/// The requester may always start again. A stranger cannot displace a flow that waits for its PIN.
fn is_open_to(ask: &Ask, visitor: &Visitor) -> bool {
    match ask.stage {
        Stage::Waiting | Stage::Device { .. } => true,
        Stage::Pin { .. } => *visitor == Visitor::Requester,
        _ => false,
    }
}

/// An edited card makes no sound, so news that needs the person goes beside it.
pub(super) async fn tell(tx: &mut crate::store::Tx, ask: &Ask, text: &str) -> Result<()> {
    if posts::has_card(tx, ask.id).await? {
        let home = ask.home(tx).await?;
        Post::text(prose::literal(text)).queue(tx, &home).await?;
    }
    Ok(())
}
