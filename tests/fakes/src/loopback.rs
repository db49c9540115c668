//! An HTTP server on a free loopback port, which stops when dropped.

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

pub struct Loopback {
    origin: String,
    server: AbortHandle,
}

impl Loopback {
    /// `router` is given the server's own origin.
    pub async fn start(router: impl FnOnce(&str) -> Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, router(&origin));
        Self { origin, server: tokio::spawn(async { serving.await }).abort_handle() }
    }

    /// Such as `http://127.0.0.1:4711`, with no slash at the end.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}

impl Drop for Loopback {
    fn drop(&mut self) {
        self.server.abort();
    }
}
