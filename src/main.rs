//! The `switchboard` program.

use std::process::ExitCode;

use clap::Parser;
use switchboard::Arguments;

#[tokio::main]
async fn main() -> ExitCode {
    Arguments::parse().run().await
}
