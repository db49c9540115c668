//! Reads the server lists of other MCP clients, and names whatever it cannot carry over.

mod bridge;
mod document;
mod entry;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use vault::Secret;

use super::{ConfigError, ServerTable};
use crate::people::ServerName;

/// What an agent already has. An import replaces none of it.
#[derive(Debug, Default)]
pub struct Taken {
    pub servers: BTreeSet<ServerName>,
    pub secrets: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Import {
    pub servers: Vec<Imported>,
    pub skipped: Vec<Skipped>,
    /// Settings of the whole file that were left behind.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub name: ServerName,
    pub server: ServerTable,
    /// The keys that stood in the file, under the names that `server` now refers to.
    pub secrets: BTreeMap<String, Secret>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub name: ServerName,
    pub reason: String,
}

impl Import {
    pub fn read(path: &Path, mut taken: Taken) -> Result<Self, ConfigError> {
        let document = document::parse(path)?;
        let listed = document::servers(&document);
        if listed.is_empty() {
            return Err(ConfigError::NoServers { path: path.into() });
        }
        let mut import = Self { notes: document::left_behind(&document), ..Self::default() };
        for (position, (written, fields)) in (1..).zip(listed) {
            let name = match written.parse() {
                Ok(name) => name,
                Err(_) if written.contains(|c: char| c.is_ascii_alphanumeric()) => {
                    ServerName::like(written)
                }
                // Names in another script would all come out the same.
                Err(_) => ServerName::like(&format!("server {position}")),
            };
            match Imported::new(&name, fields, &mut taken) {
                Ok(mut imported) => {
                    if !written.eq_ignore_ascii_case(name.as_str()) {
                        imported
                            .notes
                            .push(format!("It was named \"{}\".", crate::prose::label(written)));
                    }
                    import.servers.push(imported);
                }
                Err(reason) => import.skipped.push(Skipped { name, reason }),
            }
        }
        Ok(import)
    }
}

impl Imported {
    fn new(name: &ServerName, fields: &Value, taken: &mut Taken) -> Result<Self, String> {
        if taken.servers.contains(name) {
            return Err("The agent already has a server of this name. Remove or rename one.".into());
        }
        let mut notes = Vec::new();
        let server = entry::read(fields, &mut notes)?;
        let server = bridge::unwrap(server, &mut notes);
        let mut imported = Self { name: name.clone(), server, secrets: BTreeMap::new(), notes };
        imported.move_secrets(&mut taken.secrets)?;
        imported.server.clone().declare(name).map_err(|problem| problem.to_string())?;
        taken.servers.insert(name.clone());
        Ok(imported)
    }
}
