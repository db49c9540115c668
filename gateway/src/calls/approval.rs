//! The two questions that may come before a call: may it write, and may it answer in this group.

use vault::Digest;

use super::{Called, Caller, Line, Offered, Toolbox};
use crate::asks::{self, Ask, Ending, Invocation, Stage, Subject};
use crate::channel::{Audience, Urgency};
use crate::conversations::posts;
use crate::people::Via;
use crate::servers::consents::Consent;
use crate::servers::{Holder, Server, Writes};
use crate::{Gateway, Result};

pub(super) fn is_needed(caller: &Caller<'_>, toolbox: &Toolbox, offered: &Offered<'_>) -> bool {
    let server = &offered.line.server;
    let allowed = || {
        server.policy.writes == Writes::Allow
            || toolbox.consents(server.id, Consent::Tool(offered.tool.name().into()))
    };
    offered.tool.writes()
        && (caller.parking.is_some_and(|parking| parking.request.tainted) || !allowed())
}

impl Gateway {
    /// An identical call joins the ask that is open. A client's retry also collects its one result.
    pub(super) async fn ask_approval(
        &self,
        caller: &Caller<'_>,
        server: &std::sync::Arc<Server>,
        invocation: Invocation,
    ) -> Result<Called> {
        let mut identity = serde_json::json!([invocation.tool, invocation.arguments]);
        identity.sort_all_objects();
        let kind = if caller.parking.is_some() { "chat" } else { "client" };
        let topic = format!(
            "approve {kind} {}",
            Digest::of_bytes(identity.to_string().as_bytes()).as_str()
        );
        let ask = Ask::about(caller.actor.person.id, server, &topic, Subject::Approve(invocation));
        let mut tx = self.store.write().await?;
        if matches!(caller.actor.via, Via::Client { .. })
            && let Some(earlier) = asks::latest_like(&mut tx, &ask).await?
            && matches!(
                earlier.stage,
                Stage::Ended(Ending::Called(_) | Ending::Declined(_) | Ending::Moved { .. })
            )
            && !(earlier.expires_at + earlier.subject.patience()).is_past()
        {
            return Ok(Called::Waiting(Box::new(earlier)));
        }
        let ask = ask.open(&mut tx, caller.parking).await?;
        // The command line and the dashboard show the card where the call was made.
        let shown_by_caller =
            caller.parking.is_none() && matches!(caller.actor.via, Via::Operator | Via::Dashboard);
        if !shown_by_caller && !posts::has_card(&mut tx, ask.id).await? {
            ask.show(&mut tx, Urgency::Normal).await?;
        }
        tx.commit().await?;
        Ok(Called::Waiting(Box::new(ask)))
    }

    /// Asks the holder of a personal credential before it answers in a group.
    pub(super) async fn disclosure(
        &self,
        caller: &Caller<'_>,
        toolbox: &Toolbox,
        line: &Line,
    ) -> Result<Option<Ask>> {
        let (server, person) = (&line.server, caller.actor.person.id);
        let Some(parking) = caller.parking.filter(|_| caller.audience == Audience::Group) else {
            return Ok(None);
        };
        let anonymous =
            line.connection.as_ref().is_some_and(|it| it.facts.way == Some(directory::Auth::None));
        let personal = line.holder(person) != Holder::AGENT && !anonymous;
        let group = parking.conversation;
        if !personal
            || parking.request.cleared.contains(&server.id)
            || !parking.request.tainted && toolbox.consents(server.id, Consent::Group(group))
        {
            return Ok(None);
        }
        let mut tx = self.store.write().await?;
        let ask =
            Ask::about(person, server, &format!("disclose {group}"), Subject::Disclose(group));
        let ask = ask.open(&mut tx, Some(parking)).await?;
        if !posts::has_card(&mut tx, ask.id).await? {
            ask.show(&mut tx, Urgency::Normal).await?;
        }
        tx.commit().await?;
        Ok(Some(ask))
    }
}
