//! The health check: list a connection's tools with its credential, and act on what that shows.

use std::sync::Arc;
use std::time::Duration;

use super::review::{Occasion, ask_for_review};
use super::trouble::{REPLACE_KEY, keeper, reconnection};
use super::{result, sign_in_ask};
use crate::asks::{Ask, Stage};
use crate::audit::Action;
use crate::channel::Urgency;
use crate::clock::{Time, now};
use crate::conversations::posts::Post;
use crate::credentials::{Access, Failure, OUTAGE_WORTH_TELLING, SLOWEST_RETRY, note};
use crate::mcp::Listing;
use crate::oauth::Grant;
use crate::servers::tools::Tools;
use crate::servers::{self, Connection, Holder, Server, ServerId, State, connections};
use crate::store::{Db, Tx};
use crate::{Gateway, Result, conversations, prose};

/// Under a day, so that a refresh token that lasts a day is renewed in time.
const SLOWEST_CHECK: Duration = Duration::from_hours(22);
const IN_USE_FOR: Duration = Duration::from_hours(1);

impl Gateway {
    /// A refused sign-in is not sent again. A refused key from the configuration may have been replaced.
    pub(crate) async fn schedule_check(&self, server: ServerId, holder: Holder) -> Result<()> {
        let mut tx = self.store.write().await?;
        if let Some(connection) = connections::find(&mut tx, server, holder)
            .await?
            .filter(|it| it.state != State::NeedsReconnect || it.facts.way.is_none())
        {
            connections::save_times(&mut tx, &Connection { due_at: now(), ..connection }).await?;
        }
        self.memo.reachability.forget(server);
        tx.commit().await
    }

    pub(crate) async fn check_at_once(&self, server: ServerId, holder: Holder) -> Result<()> {
        self.schedule_check(server, holder).await?;
        self.check(server, holder).await.map(drop)
    }

    /// Checks the connection if it is due, and says whether it was.
    pub(crate) async fn check(&self, server: ServerId, holder: Holder) -> Result<bool> {
        let due = || async move {
            let found = connections::find(&mut *self.store.read().await?, server, holder).await;
            found.map(|found| found.filter(|connection| connection.due_at.is_past()))
        };
        if due().await?.is_none() {
            return Ok(false);
        }
        let check = async {
            match due().await? {
                Some(due) => self.check_alone(due).await.map(|()| true),
                None => Ok(false),
            }
        };
        self.store.exclusively(format!("check:{server}:{holder}"), check).await
    }

    async fn check_alone(&self, before: Connection) -> Result<()> {
        let (id, holder) = (before.server, before.holder);
        let (probed, pause, scout) = {
            let db = &mut *self.store.read().await?;
            let pause = self.pause(db, &before).await?;
            (servers::get(db, id).await?, pause, connections::scout(db, id).await?)
        };
        // During an outage one holder keeps trying for all.
        let follows =
            scout.is_some_and(|(scout, state)| scout != holder && state == State::Unreachable);
        let outage =
            self.memo.reachability.of(id).and_then(|probe| probe.fault).filter(|_| follows);
        let listed =
            self.probe(&probed, &before, pause, outage).await?.map_err(Failure::of_listing);

        let mut tx = self.store.write().await?;
        let mut server = servers::get(&mut tx, id).await?;
        let current = connections::find(&mut tx, id, holder).await?;
        // A sign-in, an edit or a new secret that came in between knows better.
        let Some(mut connection) = current
            .filter(|it| it.state != State::Checking || it.due_at == before.due_at)
            .filter(|it| it.facts.listed == before.facts.listed && server.spec == probed.spec)
        else {
            return Ok(());
        };
        let asked_again = connection.due_at > before.due_at && connection.due_at.is_past();
        let earlier = connection.clone();
        note(&mut tx, &server, &mut connection, listed.as_ref().map(drop)).await?;
        match listed {
            Ok((listing, access)) => {
                adopt(&mut tx, &mut server, &mut connection, listing, &access).await?;
                // A change that was announced during the listing may not be in it.
                connection.due_at =
                    if asked_again { now() } else { due_after(pause, &server, &connection) };
                if earlier.state == State::Unreachable {
                    self.memo.reachability.forget(id);
                    connections::retry_unreachable(&mut tx, id).await?;
                }
            }
            Err(Failure::Down(_)) if follows => {
                connection.due_at = due_after(pause, &server, &connection);
            }
            Err(Failure::Refused(_)) if before.state == State::NeedsReconnect => {}
            Err(Failure::Refused(_)) if server.spec.has_configured_key() => {
                let text = format!("{} refused its key. {REPLACE_KEY}", server.name);
                tell_owners(&mut tx, &server, &text).await?;
            }
            Err(Failure::Refused(challenge)) => {
                let ask = sign_in_ask(
                    keeper(&mut tx, &connection, None).await?,
                    &server,
                    reconnection(&server, &connection, challenge),
                );
                // No link yet: background work never starts a sign-in.
                let ask = Ask { stage: Stage::Waiting, ..ask }.open(&mut tx, None).await?;
                if matches!(ask.stage, Stage::Waiting) {
                    ask.show_once(&mut tx, Urgency::Silent).await?;
                }
            }
            Err(_) => {}
        }
        report_outage(&mut tx, &mut server, &connection).await?;
        connections::save_since(&mut tx, &connection, &earlier).await?;
        tx.commit().await
    }

    pub(crate) async fn next_check(
        &self,
        db: &mut Db,
        server: &Server,
        connection: &Connection,
    ) -> Result<Time> {
        Ok(due_after(self.pause(db, connection).await?, server, connection))
    }

    /// The time between checks, which grows while the connection goes unused, and with their number.
    async fn pause(&self, db: &mut Db, connection: &Connection) -> Result<Duration> {
        let unused = now().since(connection.used_at + IN_USE_FOR);
        let shortest = self.interval_among(self.scheduled(db).await?);
        Ok((unused / 4).max(shortest).min(SLOWEST_CHECK).max(self.config().health_interval))
    }

    /// Counting takes time in proportion to the count, so a large one is kept for longer.
    async fn scheduled(&self, db: &mut Db) -> Result<usize> {
        let (mut count, stands_until) = *self.memo.scheduled.lock();
        if stands_until.is_past() {
            count = connections::scheduled(db).await?;
            *self.memo.scheduled.lock() = (count, now() + Duration::from_millis(count as u64));
        }
        Ok(count)
    }

    /// Whether the grant should not wait for the next check. A fresh one always can: renewing
    /// opens a new session, on which some servers announce a change and so cause another check.
    fn is_lapsing(&self, grant: &Grant, pause: Duration) -> bool {
        let Some(renew_by) = grant.renew_by() else { return false };
        let fresh_for = self.config().health_interval.min(SLOWEST_RETRY) / 2;
        renew_by.min(grant.expires.unwrap_or(Time::NEVER)) <= now() + pause
            && (grant.issued + fresh_for).is_past()
    }

    async fn probe(
        &self,
        server: &Server,
        connection: &Connection,
        pause: Duration,
        outage: Option<String>,
    ) -> Result<Result<(Listing, Arc<Access>), Failure>> {
        let holder = connection.holder;
        let access = match self.access(server, holder).await? {
            Ok(access) => access,
            Err(failure) => return Ok(Err(failure)),
        };
        // The grant is renewed even while the server is down, or a long outage would end it.
        if let Some(grant) = access.grant.as_deref().filter(|it| self.is_lapsing(it, pause)) {
            match self.renew(server, holder, grant).await? {
                Ok(()) => {}
                Err(Failure::Down(_)) if !grant.expires.is_some_and(Time::is_past) => {}
                Err(failure) => return Ok(Err(failure)),
            }
        }
        if let Some(why) = outage {
            return Ok(Err(Failure::Down(why)));
        }
        let list = |access: Arc<Access>| async move {
            match connection.facts.listed {
                Some(_) if server.spec.target.is_remote() => {
                    self.check_tools(server, &access).await
                }
                // Whoever just added it, or started its command, is about to use it.
                _ => self.request_tools(server, &access).await,
            }
        };
        Box::pin(self.with_access(server, holder, list)).await
    }
}

/// Jitter keeps many checks from falling due together.
fn due_after(pause: Duration, server: &Server, connection: &Connection) -> Time {
    if !server.spec.target.is_remote() {
        return Time::NEVER;
    }
    let renew_by = connection.facts.renew_by.unwrap_or(Time::NEVER);
    let wait = pause.min(renew_by.since(now()).max(SLOWEST_RETRY));
    now() + wait.mul_f64(rand::random_range(0.8..1.0))
}

/// Takes a listing into `connection`, which the caller saves, and asks about changes that need a look.
pub(crate) async fn adopt(
    tx: &mut Tx,
    server: &mut Server,
    connection: &mut Connection,
    listing: Listing,
    access: &Access,
) -> Result<()> {
    if server.learned.transport != Some(listing.transport) {
        server.learned.transport = Some(listing.transport);
        servers::save(tx, server).await?;
    }
    let listed = result::scrub_any(&listing.tools, &access.secrets).unwrap_or_default();
    connection.facts.browsable = listing.offers_resources || listing.offers_prompts;
    if connection.facts.listed.replace(now()).is_none() {
        connection.tools = Tools::pin(server, listed);
        return Ok(());
    }
    let revised = connection.tools.revise(server, listed);
    let differences = revised.differences(&connection.tools).join(", ");
    connection.tools = revised;
    if !differences.is_empty() {
        server.audit(Action::ToolsChanged, None).about(differences).record(tx).await?;
    }
    ask_for_review(tx, server, connection, Occasion::Listing).await.map(drop)
}

/// Owners hear once when an outage has lasted, and once when it is over.
async fn report_outage(tx: &mut Tx, server: &mut Server, connection: &Connection) -> Result<()> {
    let lasting =
        connection.facts.down_since.is_some_and(|since| (since + OUTAGE_WORTH_TELLING).is_past());
    let text = match (server.learned.outage_reported, &connection.facts.problem) {
        (false, Some(problem)) if lasting => format!(
            "{} It has been down for ten minutes, and I keep trying.",
            prose::sentence(problem)
        ),
        (true, None) if !connections::is_down_for_others(tx, connection).await? => {
            format!("{} is reachable again.", server.spec.title)
        }
        _ => return Ok(()),
    };
    server.learned.outage_reported = lasting;
    servers::save(tx, server).await?;
    tell_owners(tx, server, &text).await
}

async fn tell_owners(tx: &mut Tx, server: &Server, text: &str) -> Result<()> {
    let post = Post { urgency: Urgency::Silent, ..Post::text(prose::literal(text)) };
    conversations::tell_owners(tx, &server.agent, &post).await
}
