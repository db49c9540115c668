//! An owner's consent to an unlisted address or a command. Until then nothing is dialled or run.

use super::Connecting;
use super::cards::tap;
use super::forms::asks_nothing;
use super::servers::create;
use super::taps::Verb;
use crate::asks::{Ask, Ending, Heading, Parking, SignIn, Subject};
use crate::calls::sign_in_ask;
use crate::channel::{Card, Urgency};
use crate::external::{self, About};
use crate::net::Reach;
use crate::people::{self, Actor, AgentName, Person, PersonId, Via};
use crate::servers::{self, Declaration, Sandbox, Source, Target};
use crate::store::Tx;
use crate::{Error, Gateway, Result, process, prose};

const NETWORK: &str = "It has the network, this machine's own included.";

impl Gateway {
    /// Nothing is stored as a server until the owner has seen it all.
    pub(super) async fn ask_to_admit(
        &self,
        actor: &Actor,
        agent: &AgentName,
        declaration: Declaration,
        about: Option<About>,
        parking: Option<&Parking>,
    ) -> Result<Connecting> {
        let Declaration { name, spec, .. } = &declaration;
        if let Target::Remote { url, .. } = &spec.target {
            let url = url.parse().map_err(Error::refused)?;
            self.net.request(&Reach::Public, reqwest::Method::GET, &url).map(drop).map_err(
                |error| Error::Refused(format!("That server cannot be added here: {error}.")),
            )?;
        } else if about.is_none()
            && let Err(why) = must_have_sandbox().await
        {
            let others = self.other_routes(spec).unwrap_or_default();
            let text = format!("{} was not added. {why} {others}", spec.title);
            return Err(Error::refused(text.trim_end()));
        }
        let mut tx = self.store.write().await?;
        if servers::find(&mut tx, agent, name).await?.is_some() {
            return Err(servers::name_taken(name));
        }
        let (owner, requester) = (deciding_owner(&mut tx, actor).await?, actor.person.id);
        let heading = Heading::of(name, spec);
        let topic = format!("admit {agent} {requester} {name} {}", spec.target.destination());
        let subject = Subject::Admit { declaration: Box::new(declaration), requester, about };
        let ask = Ask::new(owner.id, agent, heading, topic, subject);
        ask_owner(tx, actor, owner, ask, parking).await
    }

    pub(super) async fn admission_card(
        &self,
        card: &mut Card,
        ask: &Ask,
        Declaration { name, spec, .. }: &Declaration,
        about: Option<About>,
        requester: PersonId,
    ) -> Result<()> {
        let requester = self.name_of(requester).await?;
        card.lines
            .push(format!("{requester} wants to add it to the agent {} as {name}.", ask.agent));
        if let Some(About { summary, publisher, cautions }) = about {
            card.lines.extend((!summary.is_empty()).then(|| format!("It says: \"{summary}\"")));
            card.lines.push(format!("Published by {publisher}."));
            card.lines.extend(cautions);
        }
        if let Target::Command { sandbox, .. } = &spec.target {
            card.lines.push(format!("It needs {}.", external::needs(spec)));
            let walls = match sandbox {
                Sandbox::External => format!(
                    "no workspace and none of your stored credentials. {NETWORK} Nobody has \
                     vetted it: it runs at your own risk."
                ),
                Sandbox::Offline => "the agent's workspace folder and no network.".into(),
                _ => format!("the agent's workspace folder. {NETWORK}"),
            };
            card.lines
                .push(format!("This command runs on this machine, in a sandbox with {walls}"));
        } else {
            card.lines.push(
                "This address is not in the directory, so nobody has vouched for it, and you use \
                 it at your own risk. It has not been contacted."
                    .into(),
            );
        }
        card.code = Some(spec.target.destination());
        card.buttons = vec![tap(ask, "Add it", Verb::Yes), tap(ask, "Deny", Verb::No)];
        Ok(())
    }

    pub(super) async fn reading_card(
        &self,
        card: &mut Card,
        ask: &Ask,
        url: String,
        requester: PersonId,
    ) -> Result<()> {
        let requester = self.name_of(requester).await?;
        card.lines
            .push(format!("The agent {} wants to read this page for {requester}.", ask.agent));
        card.lines.push(
            "It has not been contacted. Its host will see the whole address, so deny it if that \
             holds anything private."
                .into(),
        );
        card.code = Some(url);
        card.buttons = vec![tap(ask, "Read it once", Verb::Yes), tap(ask, "Deny", Verb::No)];
        Ok(())
    }
}

/// Adds the server on an owner's tap, and moves on to its sign-in or its form.
pub(super) async fn admit(
    tx: &mut Tx,
    actor: &Actor,
    ask: &mut Ask,
    declaration: Declaration,
    requester: PersonId,
) -> Result<()> {
    actor.must_be_owner("add an unlisted server")?;
    let server = create(tx, actor, &ask.agent, declaration, Source::Person(requester)).await?;
    let sign_in =
        SignIn { tapped: asks_nothing(&server), ..SignIn::new(requester.into(), server.auth()) };
    let next = Ask { origin: ask.origin, ..sign_in_ask(requester, &server, sign_in) };
    let next = next.open(tx, None).await?;
    ask.settle(tx, Ending::Moved { to: next.id, summary: "Added".into() }, None).await
}

/// Fails with the reason and the remedy, in sentences.
pub(super) async fn must_have_sandbox() -> Result<(), String> {
    let said = |why: String| prose::sentence(&format!("it needs a sandbox, but {why}"));
    process::sandbox_available().await.map_err(said)
}

/// An owner decides on their own requests, and the first owner on everyone else's.
pub(super) async fn deciding_owner(tx: &mut Tx, actor: &Actor) -> Result<Person> {
    if actor.person.is_owner() { Ok(actor.person.clone()) } else { people::first_owner(tx).await }
}

/// Opens the ask, and sends its card unless the actor is about to see it on a page or a terminal.
pub(super) async fn ask_owner(
    mut tx: Tx,
    actor: &Actor,
    owner: Person,
    ask: Ask,
    parking: Option<&Parking>,
) -> Result<Connecting> {
    let (ask, own) = (ask.open(&mut tx, parking).await?, owner.id == actor.person.id);
    if parking.is_some() || !own || matches!(actor.via, Via::Client { .. }) {
        ask.show(&mut tx, Urgency::Normal).await?;
    }
    tx.commit().await?;
    Ok(if own { Connecting::Asked(ask.id) } else { Connecting::AskedOwner(owner.name) })
}
