//! `switchboard doctor`.

use anyhow::{Result, ensure};
use gateway::doctor::{Check, Verdict, examine_stopped};
use gateway::prose::{count, words};
use web::api::Request;

use super::Context;
use crate::output::{table, waiting};

pub async fn run(context: &Context) -> Result<()> {
    let checks = waiting("Checking", Box::pin(examine(context))).await?;
    let row = |check: &Check| [check.subject.clone(), words(&check.verdict), check.detail.clone()];
    context.output.show(&checks, |checks| {
        table(["check", "verdict", "detail"], checks.iter().map(row), "")
    })?;
    let faults = checks.iter().filter(|check| check.verdict == Verdict::Fault).count();
    ensure!(faults == 0, "Found {}.", count(faults, "fault"));
    Ok(())
}

async fn examine(context: &Context) -> Result<Vec<Check>> {
    let home = &context.home;
    if home.is_claimed() {
        return context.client()?.send(Request::Doctor).await;
    }
    // A check may renew a grant, which a gateway that starts now must not do as well.
    let _lock = if home.path().exists() { Some(home.claim().await?) } else { None };
    Ok(examine_stopped(home.path(), home.master_key(), bot::connect).await?)
}
