//! An MCP client, known by its token.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use futures::{Stream, StreamExt, stream};
use gateway::people::{Actor, Via};
use gateway::{Gateway, Result, Signal};
use vault::Secret;

#[derive(Clone)]
pub(super) struct Client {
    pub gateway: Gateway,
    pub actor: Actor,
    token: Secret,
}

impl Client {
    /// A dashboard session and the command line's token are not for `/mcp`.
    pub async fn admit(gateway: Gateway, token: Secret) -> Result<Option<Self>> {
        let actor = gateway.authenticate(&token).await?;
        let actor = actor.filter(|actor| matches!(actor.via, Via::Client { .. }));
        Ok(actor.map(|actor| Self { gateway, actor, token }))
    }

    /// Yields whenever its tools change, and at once, since it may have missed a change while it
    /// was not listening. Ends with its token or the gateway.
    pub fn changes(self) -> impl Stream<Item = ()> + Send {
        let gateway = self.gateway.clone();
        let start = (gateway.subscribe(), self, None);
        let changes = stream::unfold(start, async |(mut signals, client, known)| {
            loop {
                let tools = Some(client.tools_now().await?);
                if tools != known {
                    return Some(((), (signals, client, tools)));
                }
                signals.wait_for(|signal| signal == Signal::Changed).await;
            }
        });
        changes.take_until(async move { gateway.stopping().await })
    }

    /// A hash, so that a listening client costs no copy of every schema.
    async fn tools_now(&self) -> Option<u64> {
        let actor = self.gateway.authenticate(&self.token).await.ok()??;
        let tools = self.gateway.client_tools(&actor).await.ok()?;
        Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(tools))
    }
}
