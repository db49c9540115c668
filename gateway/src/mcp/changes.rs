//! Hearing that a server's tools have changed, and passing it on.

use std::time::Duration;

use futures::FutureExt;
use rmcp::model::SubscriptionFilter;
use rmcp::{Peer, RoleClient};
use tokio::time::sleep;

use super::handler::Handler;

const DEBOUNCE: Duration = Duration::from_millis(200);
const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);

/// Notices that come in a burst are reported as one.
pub(super) async fn report(handler: &Handler, on_list_changed: impl Fn()) {
    loop {
        handler.tools_changed.notified().await;
        sleep(DEBOUNCE).await;
        handler.tools_changed.notified().now_or_never();
        on_list_changed();
    }
}

/// From 2026-07-28 on, a server tells of changes only those who ask.
pub(super) async fn subscribe(peer: &Peer<RoleClient>, handler: &Handler) {
    let announces = peer.peer_info().is_some_and(|server| {
        let tools = server.capabilities.tools.as_ref();
        !server.protocol_version.has_initialize()
            && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    if !announces {
        return;
    }
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    while let Ok(mut changes) = peer.listen(filter.clone()).await {
        while let Ok(Some(_)) = changes.next().await {
            handler.tools_changed.notify_one();
        }
        sleep(RESUBSCRIBE_AFTER).await;
    }
}
