//! Takes literal keys out of an imported server, and turns another client's variables into ours.

use std::collections::BTreeSet;

use vault::Secret;

use super::Imported;
use crate::config::values::is_literal_credential;

/// Variables that stand for something on the editor's machine.
const EDITOR_VARIABLES: [&str; 6] =
    ["workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/", "cwd"];

impl Imported {
    pub(super) fn move_secrets(&mut self, taken: &mut BTreeSet<String>) -> Result<(), String> {
        let mut server = std::mem::take(&mut self.server);
        let plain = server.url.iter_mut().chain(&mut server.command).chain(&mut server.client_id);
        for text in plain.chain(server.args.iter_mut().flatten()) {
            *text = replace_variables(text, |name| Err(unusable(name)))?;
        }
        let named = server.headers.iter_mut().chain(&mut server.env).flatten();
        let client_secret = server.client_secret.iter_mut().map(|value| ("client_secret", value));
        for (key, value) in named.map(|(key, value)| (key.as_str(), value)).chain(client_secret) {
            // Text copied from a web page brings no-break spaces.
            *value =
                replace_variables(&value.replace('\u{a0}', " "), |name| self.refer(name, taken))?;
            if !value.contains("${vault:") && may_be_secret(key, value) {
                *value = self.store(key, value, taken);
            }
        }
        self.server = server;
        Ok(())
    }

    fn refer(&mut self, variable: &str, taken: &BTreeSet<String>) -> Result<String, String> {
        if EDITOR_VARIABLES.contains(&variable) {
            return Err(unusable(variable));
        }
        let name = variable.strip_prefix("vault:").map_or_else(
            || identifier(variable.rsplit(':').next().unwrap_or(variable)),
            String::from,
        );
        if taken.contains(&name) {
            self.notes.push(format!("It will be sent the agent's secret {name}."));
        } else {
            self.ask_for(&name);
        }
        Ok(format!("${{vault:{name}}}"))
    }

    fn store(&mut self, key: &str, value: &str, taken: &mut BTreeSet<String>) -> String {
        let scheme =
            ["Bearer ", "Basic ", "Token "].into_iter().find(|scheme| value.starts_with(scheme));
        let (scheme, secret) = value.split_at(scheme.map_or(0, str::len));
        let stem = identifier(&format!("{}_{key}", self.name));
        let numbered = (2..=taken.len() + 2).map(|number| format!("{stem}_{number}"));
        let name = std::iter::once(stem.clone()).chain(numbered).find(|name| !taken.contains(name));
        let name = name.unwrap_or(stem);
        taken.insert(name.clone());
        if is_placeholder(secret) {
            self.ask_for(&name);
        } else {
            self.secrets.insert(name.clone(), Secret::new(secret.trim()));
        }
        format!("{scheme}${{vault:{name}}}")
    }

    fn ask_for(&mut self, name: &str) {
        self.notes.push(format!(
            "It needs a value that is not in the file. Run `switchboard secret set {name}`."
        ));
    }
}

/// Replaces each `${NAME}` by what `lookup` gives, and each `${NAME:-default}` by its default.
fn replace_variables(
    mut text: &str,
    mut lookup: impl FnMut(&str) -> Result<String, String>,
) -> Result<String, String> {
    let mut replaced = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((variable, after)) = rest.split_once('}')
    {
        replaced.push_str(before);
        replaced.push_str(&match variable.split_once(":-") {
            Some((name, "")) => lookup(name)?,
            Some((_, default)) => default.to_owned(),
            None => lookup(variable)?,
        });
        text = after;
    }
    Ok(replaced + text)
}

fn unusable(variable: &str) -> String {
    format!(
        "It uses ${{{}}}, which Switchboard cannot fill in there. Write the value in its place.",
        crate::prose::label(variable)
    )
}

/// Wider than what the configuration refuses, since a setting does no harm in the vault.
fn may_be_secret(key: &str, value: &str) -> bool {
    let is_opaque = |part: &str| {
        part.len() >= 16 && part.contains(char::is_numeric) && part.contains(char::is_alphabetic)
    };
    is_literal_credential(key, value)
        || value.contains('\n')
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_opaque)
}

/// What a README leaves for its reader to replace.
fn is_placeholder(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    value.starts_with('<') && value.ends_with('>')
        || value.starts_with("your_")
        || value.starts_with("your-")
}

fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}
