//! Switchboard's command line, and the wiring of its gateway to the web server and the bots.

mod client;
mod commands;
mod home;
mod input;
mod logs;
mod output;
mod serve;

pub use commands::Arguments;
pub use home::Home;
pub use serve::{Running, serve};
