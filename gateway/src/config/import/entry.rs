//! Translates one server's settings from another client's spelling to ours.

use serde_json::{Map, Value, json};

use crate::config::ServerTable;
use crate::config::error::without_values;
use crate::prose;

const SYNONYMS: [(&str, &str); 8] = [
    ("type", "transport"),
    ("transporttype", "transport"),
    ("serverurl", "url"),
    ("httpurl", "url"),
    ("environment", "env"),
    ("includetools", "allowed_tools"),
    ("excludetools", "disabled_tools"),
    ("integration", "id"),
];

pub(super) fn read(fields: &Value, notes: &mut Vec<String>) -> Result<ServerTable, String> {
    let fields = fields.as_object().ok_or("It is not a table of settings.")?;
    if fields.get("disabled") == Some(&true.into()) || fields.get("enabled") == Some(&false.into())
    {
        return Err("It is switched off in that file.".into());
    }
    // Claude Code nests an OAuth app under `oauth`, and Cursor under `auth`.
    let flattened = fields.iter().flat_map(|(key, value)| match (key.as_str(), value) {
        ("oauth" | "auth", Value::Object(app)) => app.iter().collect(),
        _ => vec![(key, value)],
    });
    let mut ours = Map::new();
    for (written, value) in flattened.filter(|(_, value)| !is_blank(value)) {
        match our_key(written) {
            Some(key) => {
                let setting = json!({ key: our_value(key, value) });
                serde_json::from_value::<ServerTable>(setting.clone()).map_err(|error| {
                    format!(
                        "`{written}` is wrong: {}. Correct it in that file.",
                        without_values(&error.to_string())
                    )
                })?;
                ours.insert(key.to_owned(), setting[key].clone());
            }
            None if matches!(written.as_str(), "name" | "disabled" | "enabled") => {}
            None => notes.push(format!("`{}` was not carried over.", prose::label(written))),
        }
    }
    if ours.contains_key("id") {
        ours.retain(|key, _| {
            !matches!(key.as_str(), "url" | "transport" | "command" | "args" | "network" | "env")
        });
    }
    serde_json::from_value(ours.into()).map_err(|error| without_values(&error.to_string()))
}

/// Editors write every key, and leave the unused ones empty.
fn is_blank(value: &Value) -> bool {
    [Value::Null, json!(""), json!([]), json!({}), json!(0)].contains(value)
}

/// Another client's `id` is no directory entry's, so ours is exported as `integration`.
fn our_key(written: &str) -> Option<&'static str> {
    let plain = plain(written);
    let own = ServerTable::KEYS.iter().find(|&&key| key != "id" && key.replace('_', "") == plain);
    own.or_else(|| SYNONYMS.iter().find(|(theirs, _)| *theirs == plain).map(|(_, ours)| ours))
        .copied()
}

fn our_value(key: &str, value: &Value) -> Value {
    match (key, value) {
        ("transport", Value::String(name)) => match plain(name).as_str() {
            "http" | "streamablehttp" => "streamable-http".into(),
            "remote" | "local" => Value::Null,
            other => other.into(),
        },
        ("scopes", Value::String(scopes)) => scopes.split_whitespace().collect(),
        ("args", Value::Array(args)) => args.iter().map(text).collect(),
        ("env" | "headers", Value::Object(values)) => {
            let set = values.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| (name.clone(), text(value))).collect()
        }
        _ => value.clone(),
    }
}

/// A port or a flag is often written without quotes.
fn text(value: &Value) -> Value {
    if value.is_number() || value.is_boolean() { value.to_string().into() } else { value.clone() }
}

fn plain(word: &str) -> String {
    word.trim().replace(['_', '-'], "").to_ascii_lowercase()
}
