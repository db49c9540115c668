//! The rules that the formats share. Each format words a refusal in its own way.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::prompt::list;
use super::{Format, Offered, Prompt, Sent, Turn};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// The keywords that Gemini documents for JSON Schema, less references, which fail in practice.
const GEMINI_KEYWORDS: &str = "type format title description enum items prefixItems minItems \
    maxItems minimum maximum anyOf oneOf properties additionalProperties required";

#[derive(Clone, Debug)]
pub(super) enum Fault {
    Key,
    Model,
    Context,
    /// These give the tool's place in the request.
    Name(usize),
    Schema(usize, String),
    /// These give the call's id.
    Unanswered(String),
    Unasked(String),
    Other(u16, String),
}

/// Refuses with a 400 unless the rule `holds`.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(Fault::Other(400, format!($($message)+)));
        }
    };
}
pub(super) use require;

/// Fills in a prompt's turns, and checks that calls and results pair up.
pub(super) struct Transcript<'p> {
    pub prompt: &'p mut Prompt,
    /// The id and name of each call that has no result yet.
    open: Vec<(String, String)>,
}

impl<'p> Transcript<'p> {
    pub fn new(prompt: &'p mut Prompt) -> Self {
        Self { prompt, open: Vec::new() }
    }

    pub fn say(&mut self, turn: Turn) -> Result<(), Fault> {
        self.settled()?;
        self.prompt.turns.extend((turn != Turn::Assistant(String::new())).then_some(turn));
        Ok(())
    }

    pub fn call(&mut self, id: String, name: String, arguments: Value) -> Result<(), Fault> {
        require!(
            !id.is_empty() && is_name(&name, ""),
            "The call '{name}' has an invalid name or id."
        );
        require!(arguments.is_object(), "The arguments of '{name}' must be an object.");
        self.open.push((id, name.clone()));
        self.prompt.turns.push(Turn::Call { name, arguments });
        Ok(())
    }

    pub fn result(&mut self, id: String, text: String) -> Result<(), Fault> {
        let place = self.open.iter().position(|(open, _)| *open == id).ok_or(Fault::Unasked(id))?;
        self.prompt.turns.push(Turn::Result { name: self.open.remove(place).1, text });
        Ok(())
    }

    pub fn settled(&self) -> Result<(), Fault> {
        self.open.first().map_or(Ok(()), |(id, _)| Err(Fault::Unanswered(id.clone())))
    }

    pub fn finish(self) -> Result<(), Fault> {
        require!(!self.prompt.turns.is_empty(), "At least one message is required.");
        self.settled()
    }

    pub fn file(&mut self, media_type: &str, base64: &str) -> Result<(), Fault> {
        let known = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];
        require!(known.contains(&media_type), "Unsupported MIME type: {media_type}");
        let bytes = BASE64_STANDARD.decode(base64).unwrap_or_default();
        require!(!bytes.is_empty(), "The file's data is not valid base64.");
        self.prompt.files.push(Sent { media_type: media_type.to_owned(), bytes });
        Ok(())
    }

    pub fn data_url(&mut self, url: &str) -> Result<(), Fault> {
        let parts = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        let (media_type, base64) = parts.unwrap_or_default();
        self.file(media_type, base64)
    }
}

pub(super) fn is_name(name: &str, also: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || also.contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

pub(super) fn check_tools(tools: &[Offered], format: Format) -> Result<(), Fault> {
    require!(
        tools.len() <= 128,
        "Invalid 'tools': array too long. Expected an array with maximum length 128."
    );
    let mut names = HashSet::new();
    for (place, tool) in tools.iter().enumerate() {
        if !is_name(&tool.name, "") {
            return Err(Fault::Name(place));
        }
        require!(names.insert(&tool.name), "tools: Tool names must be unique.");
        check_root(&tool.schema, format).map_err(|why| Fault::Schema(place, why))?;
    }
    Ok(())
}

fn check_root(schema: &Value, format: Format) -> Result<(), String> {
    let is_composed =
        ["oneOf", "allOf", "anyOf", "enum", "not"].iter().any(|k| !schema[k].is_null());
    if schema["type"] != "object" || is_composed {
        return Err("schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/\
            'const'/'not' at the top level"
            .into());
    }
    let mut keys = schema["properties"].as_object().into_iter().flat_map(|map| map.keys());
    if format == Format::Anthropic && !keys.all(|key| is_name(key, ".")) {
        return Err("Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'".into());
    }
    check_schema(schema, format)
}

fn check_schema(schema: &Value, format: Format) -> Result<(), String> {
    let keywords = schema.as_object().ok_or(format!("{schema} is not of type 'object'"))?;
    let types = match keywords.get("type") {
        Some(Value::Array(types)) => types.iter().collect(),
        one => Vec::from_iter(one),
    };
    let is = |kind: &str| types.iter().any(|declared| *declared == kind);
    let is_gemini = format == Format::Gemini;
    let is_undocumented = |keyword: &String| !GEMINI_KEYWORDS.split(' ').any(|k| k == keyword);
    let is_property =
        |name: &Value| name.as_str().is_some_and(|name| !schema["properties"][name].is_null());
    let faults = [
        (!types.iter().all(|kind| TYPES.iter().any(|known| kind == known)), "type is not valid"),
        (is("object") && !schema["properties"].is_object(), "object schema missing properties"),
        (is("array") && !schema["items"].is_object(), "array schema missing items"),
        (keywords.contains_key("$ref"), "reference could not be resolved"),
        (
            keywords.get("required").is_some_and(|r| !r.is_array()),
            "required is not of type 'array'",
        ),
        (is_gemini && keywords.keys().any(is_undocumented), "Cannot find field"),
        (
            is_gemini && !list(&schema["required"]).iter().all(is_property),
            "property is not defined",
        ),
        (
            is_gemini && keywords.contains_key("properties") && schema["type"] != "object",
            "properties: only allowed for OBJECT type",
        ),
    ];
    if let Some((_, why)) = faults.into_iter().find(|(is_broken, _)| *is_broken) {
        return Err(why.into());
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|map| map.values());
    let branches =
        ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| list(&schema[keyword]));
    let others = keywords.get("additionalProperties").filter(|others| !others.is_boolean());
    let mut children = properties.chain(branches).chain(keywords.get("items")).chain(others);
    children.try_for_each(|child| check_schema(child, format))
}
