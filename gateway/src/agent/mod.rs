//! The agent: a turn of the model with its tools, and the same tools for MCP clients.

mod builtins;
mod clients;
mod compaction;
mod offering;
mod presenter;
mod prompt;
mod step;
mod turn;

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use clients::ClientTool;
pub(crate) use presenter::Presenter;
pub(crate) use turn::{Cast, Turn};

use crate::operations::Draft;

/// A turn that is running on this node.
#[derive(Clone, Default)]
pub(crate) struct Running {
    pub draft: watch::Sender<Draft>,
    pub stop: CancellationToken,
}

/// Tools that a model refused, by model and name, with the schema that it refused.
pub(crate) type RefusedTools = Mutex<HashMap<(String, String), crate::model::Schema>>;
