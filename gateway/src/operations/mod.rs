//! Operations: each takes the acting person, checks rights, changes state and writes its audit row
//! in one transaction. Agent tools, commands, the dashboard and the JSON API are thin callers.

mod access;
mod activation;
mod admission;
mod advance;
mod agents;
mod cards;
mod connect;
mod declared;
mod disconnect;
mod external;
mod forms;
mod pages;
mod people;
mod replies;
mod routes;
mod servers;
mod settings;
mod sign_in_card;
mod submission;
mod taps;
mod threads;
mod tools;
mod upkeep;
mod views;

pub use connect::{Connecting, Wanted};
pub use pages::{Browser, Entrance, Offer, Page};
pub use people::{Invitation, PairingLink, PersonView};
pub use routes::Route;
pub use settings::{ChannelView, ModelView, SetupView, UsageView};
pub use threads::{Draft, PostView, Shown, ThreadView};
pub use tools::Calling;
pub use upkeep::{Restored, Rotated, restore};
pub use views::{AskView, Holding, Progress, Schemas, ServerView, ToolSummary, ToolView};

pub use crate::asks::{Heading, Parking};
pub use crate::conversations::{Conversation, FileId, PostId, Stored};
pub(crate) use external::Inspection;
pub(crate) use taps::Verb;
