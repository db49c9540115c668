//! The benchmark: drives the release binary and its peers from outside, on loopback, and prints
//! what it measured. `bench/run` builds and starts it.

mod deployment;
mod figures;
mod floor;
mod loads;
mod mcp_client;
mod peers;
mod process;
mod stage;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use loads::Load;

#[derive(Parser)]
pub struct Options {
    /// The loads to run [default: all]
    loads: Vec<Load>,
    #[arg(long, default_value = "target/release/switchboard")]
    binary: PathBuf,
    /// A PostgreSQL server on which to create a database for each deployment [default: SQLite]
    #[arg(long)]
    postgres: Option<reqwest::Url>,
    /// A Python with hermes-agent [default: it is left out]
    #[arg(long)]
    hermes: Option<PathBuf>,
    /// A Python with fastmcp [default: it is left out]
    #[arg(long)]
    fastmcp: Option<PathBuf>,
    /// Also run the slow loads at ten times their size
    #[arg(long)]
    long: bool,
}

impl Options {
    /// The sizes of a load that takes many minutes at ten times `usual`.
    fn slow_sizes(&self, usual: usize) -> impl Iterator<Item = usize> {
        [usual].into_iter().chain(self.long.then_some(usual * 10))
    }
}

/// One thread, so that a core is left for what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let all = Load::value_variants();
    for load in if options.loads.is_empty() { all } else { &options.loads } {
        println!("\n{load:?}");
        load.run(&options).await?;
    }
    Ok(())
}

/// A client that follows no redirect.
#[expect(clippy::disallowed_methods, deprecated, reason = "it only ever reaches loopback")]
fn http() -> Result<reqwest::Client> {
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    Ok(builder.redirect(reqwest::redirect::Policy::none()).build()?)
}
