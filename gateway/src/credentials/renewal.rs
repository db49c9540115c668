//! Refreshing a grant: lock, read again, exchange, store durably, and only then use.

use backon::{ExponentialBuilder, Retryable};

use super::{Credential, Failure, note};
use crate::audit::Action;
use crate::clock::{Time, now};
use crate::oauth::{self, Grant, OAuthError};
use crate::servers::{Holder, Server, State, connections};
use crate::{Gateway, Result};

impl Gateway {
    /// Replaces `stale`, unless someone else already has. It runs as a task of its own, because a
    /// caller that gave up halfway would lose a rotated token.
    pub(crate) async fn renew(
        &self,
        server: &Server,
        holder: Holder,
        stale: &Grant,
    ) -> Result<Result<(), Failure>> {
        let (gateway, server, stale, asked_at) =
            (self.clone(), server.clone(), stale.clone(), now());
        let renewing = self.tasks.spawn(async move {
            let work = gateway.renew_alone(&server, holder, &stale, asked_at);
            gateway.store.exclusively(super::grant_lock(server.id, holder), work).await
        });
        renewing.await?
    }

    async fn renew_alone(
        &self,
        server: &Server,
        holder: Holder,
        stale: &Grant,
        asked_at: Time,
    ) -> Result<Result<(), Failure>> {
        let (credential, connection) = {
            let db = &mut *self.store.read().await?;
            (
                self.credential(db, server, holder).await?,
                connections::find(db, server.id, holder).await?,
            )
        };
        let (Some(credential), Some(connection)) = (credential, connection) else {
            return Ok(Ok(()));
        };
        if !holds(&credential, stale) {
            return Ok(Ok(()));
        }
        if connection.state == State::NeedsReconnect {
            return Ok(Err(Failure::Refused(None)));
        }
        if connection.facts.renewal_failed.is_some_and(|failed| failed > asked_at) {
            return Ok(Err(Failure::Down("its sign-in service is temporarily unavailable".into())));
        }
        let refreshed = oauth::refresh(&self.net, stale).await;
        // The provider may have rotated the token, so a brief fault of the database must not lose it.
        let store = || self.store_renewal(server, holder, stale, &refreshed);
        let still_wanted = store.retry(ExponentialBuilder::new().with_max_times(6)).await?;
        Ok(match refreshed {
            Ok(grant) if !still_wanted => {
                self.revoke(&Credential { grant: Some(Box::new(grant)), ..Credential::default() })
                    .await;
                Ok(())
            }
            Err(error) if still_wanted => Err(failure(&error)),
            _ => Ok(()),
        })
    }

    /// Says whether `stale` was still the holder's grant. If not, it was disconnected or replaced
    /// meanwhile, and nothing is stored.
    async fn store_renewal(
        &self,
        server: &Server,
        holder: Holder,
        stale: &Grant,
        refreshed: &Result<Grant, OAuthError>,
    ) -> Result<bool> {
        let mut tx = self.store.write_durably().await?;
        let credential = self
            .credential(&mut tx, server, holder)
            .await?
            .filter(|credential| holds(credential, stale));
        let connection = connections::find(&mut tx, server.id, holder).await?;
        let (Some(mut credential), Some(mut connection)) = (credential, connection) else {
            return Ok(false);
        };
        match refreshed {
            Ok(grant) => {
                credential.grant = Some(Box::new(grant.clone()));
                self.keep_credential(&mut tx, server, holder, &credential).await?;
                (connection.facts.expires, connection.facts.renew_by) =
                    (grant.expires, grant.renew_by());
                connection.facts.scopes.clone_from(&grant.scopes);
                server.audit(Action::Renewed, holder.person()).record(&mut tx).await?;
            }
            Err(error) => match failure(error) {
                refused @ Failure::Refused(_) => {
                    note(&mut tx, server, &mut connection, Err(&refused)).await?;
                }
                _ => {
                    (connection.facts.renewal_failed, connection.facts.renew_by) =
                        (Some(now()), Some(now()));
                }
            },
        }
        connections::save(&mut tx, &connection).await?;
        tx.commit().await?;
        Ok(true)
    }
}

fn holds(credential: &Credential, stale: &Grant) -> bool {
    credential.grant.as_ref().is_some_and(|grant| {
        grant.access_token == stale.access_token && grant.issued == stale.issued
    })
}

/// Only a definite refusal ends a grant.
fn failure(error: &OAuthError) -> Failure {
    match error {
        OAuthError::Refused(_) | OAuthError::InvalidClient(_) => Failure::Refused(None),
        other => Failure::Down(other.to_string()),
    }
}
