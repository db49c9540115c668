//! What the outcome of a request says about a connection's state.

use std::time::Duration;

use super::Failure;
use crate::Result;
use crate::audit::{Action, Outcome};
use crate::clock::{Time, now};
use crate::mcp::McpError;
use crate::servers::{Checked, Connection, Server, State};
use crate::store::Tx;

const FIRST_RETRY: Duration = Duration::from_secs(15);
pub(crate) const OUTAGE_WORTH_TELLING: Duration = Duration::from_mins(10);
pub(crate) const SLOWEST_RETRY: Duration = Duration::from_mins(5);

impl Failure {
    /// The state that this failure puts a connection in, if it says anything about that.
    pub fn state(&self) -> Option<State> {
        match self {
            Self::NeverGiven(_) => Some(State::NeedsSignIn),
            Self::Refused(_) => Some(State::NeedsReconnect),
            Self::MissingSecret(_) => Some(State::MissingSecret),
            Self::Down(_) => Some(State::Unreachable),
            Self::WiderScopes(_) | Self::Request(_) => None,
        }
    }

    /// For a listing, which any working server answers: whatever is not about the credential is an outage.
    pub fn of_listing(self) -> Self {
        match self {
            Self::WiderScopes(challenge) => Self::Refused(Some(challenge)),
            Self::Request(McpError::Rejected(why)) => Self::Down(why),
            Self::Request(error) => Self::Down(format!("it {error}")),
            other => other,
        }
    }
}

/// Updates `connection`, which the caller saves. Losing authorization is audited.
pub(crate) async fn note(
    tx: &mut Tx,
    server: &Server,
    connection: &mut Connection,
    outcome: Result<(), &Failure>,
) -> Result<()> {
    let Some(state) = outcome.map_or_else(Failure::state, |()| Some(State::Connected)) else {
        return Ok(());
    };
    if state == State::NeedsReconnect && connection.state != state {
        server
            .audit(Action::LostAuthorization, connection.holder.person())
            .ended(Outcome::Failed, None)
            .record(tx)
            .await?;
    }
    let (facts, checked) = (&mut connection.facts, |ok| Some(Checked { ok, at: now() }));
    facts.problem =
        outcome.err().map(|failure| format!("{} {}", server.spec.title, failure.describe()));
    facts.down_since = (state == State::Unreachable).then(|| facts.down_since.unwrap_or_else(now));
    match state {
        State::Unreachable => facts.reachable = checked(false),
        State::MissingSecret => facts.authorized = checked(false),
        _ => {
            (facts.reachable, facts.authorized) =
                (checked(true), checked(state == State::Connected));
        }
    }
    match (state, facts.down_since) {
        // A command is never started just to probe it. The next call tries again.
        _ if !server.spec.target.is_remote() => connection.due_at = Time::NEVER,
        // Each wait is as long as the outage so far, which doubles it.
        (_, Some(since)) => {
            let retry = now() + now().since(since).clamp(FIRST_RETRY, SLOWEST_RETRY);
            let alert = since + OUTAGE_WORTH_TELLING;
            connection.due_at = if alert.is_past() { retry } else { retry.min(alert) };
        }
        (State::Connected, _) => {}
        _ => connection.due_at = Time::NEVER,
    }
    connection.state = state;
    Ok(())
}
