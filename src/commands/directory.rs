//! `switchboard directory`: it reads the entries itself, so it works with the gateway down.

use std::pin::pin;

use anyhow::{Result, anyhow, ensure};
use clap::Subcommand;
use directory::{Author, Directory, Entry};
use futures::{StreamExt, stream};
use gateway::net::Net;
use gateway::prose::{count, words};
use gateway::survey::{Verdict, survey};
use indicatif::{ProgressBar, ProgressStyle};

use super::Context;
use crate::output::{Output, note, table};

const CHECKS_AT_ONCE: usize = 16;

#[derive(Subcommand)]
pub enum Command {
    /// Find a service by its name or by what it does, best first
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// List every integration
    List {
        /// Only this category, such as `developer`
        #[arg(long)]
        category: Option<String>,
    },
    /// Probe entries without credentials, and report where one disagrees with its server
    Check {
        /// The entries to probe; all of them when left out
        ids: Vec<String>,
        /// Only the entries in the home's `directory` folder
        #[arg(long, conflicts_with = "ids")]
        own: bool,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let directory = context.home.directory()?;
        let all = directory.entries();
        match self {
            Self::Search { query } => {
                let nothing = "Nothing fits. Try other words, or add a server with `switchboard mcp add NAME --url URL`.";
                show(context.output, &directory.search(&query.join(" ")), nothing)
            }
            Self::List { category } => {
                let fits = |entry: &&Entry| {
                    category.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&entry.category))
                };
                let nothing = "No entry is in that category. `switchboard directory list --json` gives each entry's.";
                show(context.output, &all.filter(fits).collect::<Vec<_>>(), nothing)
            }
            Self::Check { ids, own } if ids.is_empty() => {
                let chosen = all.filter(|entry| !own || entry.author == Author::Operator);
                check(context, chosen.collect()).await
            }
            Self::Check { ids, .. } => {
                let chosen = ids.iter().map(|id| find(&directory, id));
                check(context, chosen.collect::<Result<_>>()?).await
            }
        }
    }
}

fn find<'d>(directory: &'d Directory, id: &str) -> Result<&'d Entry> {
    directory.get(id).ok_or_else(|| {
        anyhow!("The directory has no entry `{id}`. Find its id with `switchboard directory search {id}`.")
    })
}

fn show(output: Output, entries: &[&Entry], nothing: &str) -> Result<()> {
    let row = |entry: &&Entry| {
        let ways: Vec<_> = entry.auth.iter().map(words).collect();
        let ways = if entry.package.is_some() { "package".to_owned() } else { ways.join(", ") };
        [entry.id.clone(), entry.name.clone(), ways, entry.summary.clone()]
    };
    output.show(&entries, |entries| {
        table(["id", "name", "sign-in", "summary"], entries.iter().map(row), nothing)
    })
}

async fn check(context: &Context, entries: Vec<&Entry>) -> Result<()> {
    let (output, net) = (context.output, Net::new(context.home.config()?.proxy));
    let progress = ProgressBar::new(entries.len() as u64)
        .with_style(ProgressStyle::with_template("Checking {pos} of {len} {wide_bar}")?);
    let checks =
        stream::iter(entries).map(|entry| survey(&net, entry)).buffer_unordered(CHECKS_AT_ONCE);
    let mut findings: Vec<_> = pin!(checks).inspect(|_| progress.inc(1)).collect().await;
    progress.finish_and_clear();
    findings.sort_by(|a, b| a.id.cmp(&b.id));

    output.show(&findings, |findings| {
        let rows = findings.iter().map(|it| [it.id.clone(), words(&it.verdict), it.detail.clone()]);
        table(["id", "verdict", "detail"], rows, "There is no entry to check.")
    })?;
    let tally = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    let (wrong, silent) = (tally(Verdict::Disagrees), tally(Verdict::Unreachable));
    ensure!(
        wrong + silent == 0,
        "Of {}, {wrong} disagreed and {silent} could not be reached.",
        count(findings.len(), "check")
    );
    note(format_args!(
        "No disagreement in {}.",
        count(findings.len() - tally(Verdict::Skipped), "check")
    ));
    Ok(())
}
