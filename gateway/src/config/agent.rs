//! An `[agents.NAME]` table.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::error::{Under, require};
use super::model_table::AgentModel;
use super::values::{Origin, Var, by_name, within};
use super::{DeclaredAgent, Problem, ServerTable};
use crate::Rate;
use crate::people::{Profile, ServerName};
use crate::servers::Declaration;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, as in [agents.main]")]
pub(super) struct AgentTable {
    instructions: Option<String>,
    model: Option<AgentModel>,
    admin: Option<bool>,
    /// Names from the deployment's `[servers]`.
    uses: Vec<String>,
    pub servers: BTreeMap<String, ServerTable>,
    rate_limits: BTreeMap<String, RateTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, as in { rps = 2, burst = 5 }")]
struct RateTable {
    rps: f64,
    burst: i64,
}

impl AgentTable {
    pub fn check(
        self,
        shared: &BTreeMap<ServerName, Declaration>,
        var: Var<'_>,
    ) -> Result<DeclaredAgent, Problem> {
        let mut servers = by_name(self.servers, |name, table| table.check(name, Origin::File(var)))
            .under("servers")?;
        for used in &self.uses {
            let label = crate::prose::label(used);
            let Some(server) = used.parse().ok().and_then(|name| shared.get(&name)) else {
                let problem = format!(
                    "lists `{label}`, which is not declared. Add [servers.{label}], or take it off the list."
                );
                return Err(Problem::new(problem).under("uses"));
            };
            require!(
                servers.insert(server.name.clone(), server.clone()).is_none(),
                "uses",
                "lists `{label}`, which the agent already has. Remove one of the two."
            );
        }

        let has_profile = self.instructions.is_some()
            || self.admin.is_some()
            || matches!(self.model, Some(AgentModel::Named(_)))
            || !self.rate_limits.is_empty();
        let mut profile = Profile {
            instructions: self.instructions.unwrap_or_default(),
            admin: self.admin.unwrap_or_default(),
            ..Profile::default()
        };
        for (key, table) in self.rate_limits {
            let rate = table.check().under(&key).under("rate_limits")?;
            profile.rate_limits.insert(key, rate);
        }
        let mut model = None;
        match self.model {
            Some(AgentModel::Named(name)) => profile.model = Some(name),
            Some(AgentModel::Own(table)) => model = Some(table.check(var).under("model")?),
            None => {}
        }
        let servers = servers.into_values().collect();
        Ok(DeclaredAgent { profile: has_profile.then_some(profile), model, servers })
    }
}

impl RateTable {
    fn check(self) -> Result<Rate, Problem> {
        let Self { rps, burst } = self;
        require!(
            rps.is_finite() && rps > 0.0,
            "rps",
            "is {rps}. Give a number above zero, or remove the limit."
        );
        Ok(Rate { rps, burst: within(burst, 1..=1_000_000).under("burst")? })
    }
}
