//! What follows a request that did not get through: the state is noted, and where a sign-in would
//! fix it, its card is sent. The model is never left to explain a 401.

use std::time::Duration;

use super::{Called, Caller, Line, plain_text};
use crate::asks::{Ask, Goal, SignIn, Stage, Subject};
use crate::credentials::{Access, Failure, note};
use crate::mcp::{Content, ToolResult};
use crate::oauth::Challenge;
use crate::people::{self, PersonId};
use crate::servers::{Connection, Holder, Server, State, connections};
use crate::store::{Rate, Tx};
use crate::{Gateway, Result};

pub(super) const DOWN: &str = "The server is down; the arguments were not the cause.";
pub(super) const REPLACE_KEY: &str =
    "Its key comes from the configuration, where an owner must replace it.";

/// How often a tool's error text alone may cause a refresh.
const HINTED_REFRESHES: Rate = Rate { rps: 1.0 / 300.0, burst: 1 };

/// An ask to sign in, which starts with the gateway finding out how.
pub(crate) fn sign_in_ask(person: PersonId, server: &Server, sign_in: SignIn) -> Ask {
    let topic = format!("sign in {}", sign_in.holder);
    Ask {
        stage: Stage::Working,
        ..Ask::about(person, server, &topic, Subject::Enter(Goal::SignIn(Box::new(sign_in))))
    }
}

/// Who can mend a connection: its holder, or for a shared one an owner, the caller first.
pub(super) async fn keeper(
    tx: &mut Tx,
    connection: &Connection,
    caller: Option<PersonId>,
) -> Result<PersonId> {
    if let Some(person) = connection.holder.person() {
        return Ok(person);
    }
    let owners = people::owners(tx).await?;
    let owner = |id: Option<PersonId>| id.filter(|id| owners.iter().any(|owner| owner.id == *id));
    match owner(caller).or(owner(connection.facts.shared_by)) {
        Some(person) => Ok(person),
        None => Ok(people::first_owner(tx).await?.id),
    }
}

pub(super) fn reconnection(
    server: &Server,
    connection: &Connection,
    challenge: Option<Challenge>,
) -> SignIn {
    let reason = format!(
        "{} no longer accepts the sign-in: it was revoked or has expired.",
        server.spec.title
    );
    SignIn {
        challenge,
        reason: Some(reason),
        ..SignIn::new(connection.holder, server.way_again(connection))
    }
}

impl Gateway {
    pub(super) async fn trouble(
        &self,
        caller: &Caller<'_>,
        line: &Line,
        holder: Holder,
        failure: Failure,
    ) -> Result<Called> {
        let (server, person) = (&line.server, caller.actor.person.id);
        let said = format!("{} {}.", server.name, failure.describe().trim_end_matches('.'));
        if let Failure::Request(_) = failure {
            return Ok(Called::Failed(said));
        }
        let asked_for = self
            .access(server, holder)
            .await?
            .ok()
            .and_then(|access| Some(access.grant.as_ref()?.provider.scopes.clone()));
        let mut tx = self.store.write().await?;
        let mut connection = connections::find(&mut tx, server.id, holder)
            .await?
            .unwrap_or_else(|| Connection::new(server.id, holder));
        // One tool that wants a sign-in leaves the server's other tools as they are.
        let partly_open =
            matches!(failure, Failure::NeverGiven(_)) && connection.state == State::Connected;
        if connection.facts.listed.is_some() && !partly_open {
            let earlier = connection.clone();
            note(&mut tx, server, &mut connection, Err(&failure)).await?;
            connections::save_since(&mut tx, &connection, &earlier).await?;
        }
        let keeper = keeper(&mut tx, &connection, Some(person)).await?;
        tx.commit().await?;
        let (asked, sign_in) = match failure {
            Failure::Down(_) => {
                return Ok(Called::Failed(format!("{said} {DOWN}")));
            }
            Failure::Refused(_) if server.spec.has_configured_key() => {
                return Ok(Called::Failed(format!("{said} {REPLACE_KEY}")));
            }
            _ if caller.actor.is_read_only() => return Ok(Called::Failed(said)),
            Failure::Refused(challenge) => (keeper, reconnection(server, &connection, challenge)),
            Failure::NeverGiven(challenge) => {
                let way = server.auth().filter(|way| *way != directory::Auth::None);
                let challenge = Some(challenge)
                    .filter(|challenge| partly_open || *challenge != Challenge::default());
                (person, SignIn { challenge, ..SignIn::new(person.into(), way) })
            }
            // Asking for the same scopes again would only go round in circles.
            Failure::WiderScopes(challenge)
                if asked_for.is_some_and(|asked| {
                    challenge.scopes.iter().any(|scope| !asked.contains(scope))
                }) =>
            {
                let reason = format!(
                    "This needs more access to {}: {}. What you granted stays.",
                    server.spec.title,
                    challenge.scopes.join(", ")
                );
                let (reason, keeps) = (Some(reason), connection.facts.scopes);
                (
                    keeper,
                    SignIn {
                        challenge: Some(challenge),
                        reason,
                        keeps,
                        ..SignIn::new(holder, connection.facts.way)
                    },
                )
            }
            _ => return Ok(Called::Failed(said)),
        };
        let ask =
            self.offer(sign_in_ask(asked, server, sign_in), caller.actor, caller.parking).await?;
        Ok(Called::Waiting(Box::new(ask)))
    }

    /// An error that only says in words that the token is bad gets one refresh and a suggestion.
    /// It never ends a grant or repeats the call.
    pub(super) async fn heed_hint(
        &self,
        server: &Server,
        holder: Holder,
        access: &Access,
        result: &mut ToolResult,
    ) -> Result<()> {
        let Some(grant) = access.grant.as_deref().filter(|_| result.is_error) else {
            return Ok(());
        };
        let text = crate::prose::shorten(&plain_text(result), 2000).to_lowercase();
        if !text.contains("token")
            || !["invalid", "expired", "revoked"].iter().any(|word| text.contains(word))
        {
            return Ok(());
        }
        let mut tx = self.store.write().await?;
        let wait: Option<Duration> =
            HINTED_REFRESHES.take(&mut tx, &format!("hint:{}:{holder}", server.id)).await?;
        tx.commit().await?;
        if wait.is_none() && grant.refresh_token.is_some() {
            let _noted_in_the_state = self.renew(server, holder, grant).await?;
        }
        result.content.push(Content::Text(format!(
            "If this error stays, /connect {} signs in again.",
            server.name
        )));
        Ok(())
    }
}
