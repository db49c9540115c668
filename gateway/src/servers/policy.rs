//! What a server's tools may do.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::store::json_column;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Empty means all. A tool outside it is never named to the model.
    pub allowed_tools: BTreeSet<String>,
    pub disabled_tools: BTreeSet<String>,
    pub writes: Writes,
    /// Refuses the server if it offers a write tool while `allowed_tools` is empty.
    pub require_declared_tools: bool,
    /// Its results are the operator's own words, so they are neither labelled nor scanned.
    pub operator_authored: bool,
    /// Arguments that the gateway fills in. `{agent}` in a value stands for the agent's name.
    pub fixed_arguments: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writes {
    #[default]
    Ask,
    Allow,
    Never,
}

json_column!(Policy);
