//! A server's tools as they were pinned, and which of them are switched on.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vault::Digest;

use super::{Policy, Server, Writes};
use crate::mcp::Tool;
use crate::model::Schema;
use crate::screening::{Class, Effect, Runs, classify};
use crate::store::Shared;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub struct Tools(pub Shared<Vec<KnownTool>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownTool {
    pub definition: Tool,
    pub class: Class,
    /// Keeps the tool off until someone entitled has seen it.
    pub unseen: Option<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    /// With the definition and effect that were last accepted.
    From(Box<Tool>, Effect),
}

/// Whether a tool can be called, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    On,
    Disabled,
    /// It is new or changed, and waits for a look.
    Unseen,
    /// It writes, and the server is read-only.
    ReadOnly,
    /// It is outside `allowed_tools`, and is never named to the model.
    NotAllowed,
}

impl KnownTool {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn writes(&self) -> bool {
        self.class.effect == Effect::Write
    }

    pub fn switch(&self, policy: &Policy) -> Switch {
        if !policy.allowed_tools.is_empty() && !policy.allowed_tools.contains(self.name()) {
            Switch::NotAllowed
        } else if policy.disabled_tools.contains(self.name()) {
            Switch::Disabled
        } else if self.writes() && policy.writes == Writes::Never {
            Switch::ReadOnly
        } else if self.unseen.is_some() {
            Switch::Unseen
        } else {
            Switch::On
        }
    }

    /// The schema without the arguments that the gateway fills in.
    pub fn visible_schema(&self, policy: &Policy) -> Schema {
        let (whole, fixed) = (&self.definition.schema, &policy.fixed_arguments);
        if fixed.is_empty() {
            return whole.clone();
        }
        whole.edited(|schema| {
            for place in argument_objects(whole) {
                if let Some(Value::Object(properties)) =
                    schema.pointer_mut(&format!("{place}/properties"))
                {
                    properties.retain(|name, _| !fixed.contains_key(name));
                }
                if let Some(Value::Array(required)) =
                    schema.pointer_mut(&format!("{place}/required"))
                {
                    required
                        .retain(|name| name.as_str().is_none_or(|name| !fixed.contains_key(name)));
                }
            }
        })
    }

    /// The arguments as they will be sent. A fixed one replaces the caller's, and is added only
    /// where the tool takes it.
    pub(crate) fn complete(
        &self,
        server: &Server,
        mut arguments: Map<String, Value>,
    ) -> Map<String, Value> {
        for (name, value) in &server.policy.fixed_arguments {
            let schema = &self.definition.schema;
            let takes = |place: &String| {
                schema.pointer(place).is_some_and(|object| object["properties"].get(name).is_some())
            };
            if arguments.contains_key(name) || argument_objects(schema).iter().any(takes) {
                arguments
                    .insert(name.clone(), value.replace("{agent}", server.agent.as_str()).into());
            }
        }
        arguments
    }

    /// Identifies this exact definition, so that accepting one change cannot accept a later one.
    pub(crate) fn fingerprint(&self) -> Digest {
        Digest::of_bytes(serde_json::json!(self.definition).to_string().as_bytes())
    }
}

/// JSON pointers to the parts of a schema that describe the arguments themselves: its root, and
/// what that combines or refers to.
fn argument_objects(schema: &Value) -> BTreeSet<String> {
    let (mut found, mut next) = (BTreeSet::new(), vec![String::new()]);
    while let Some(place) = next.pop() {
        let Some(object) = schema.pointer(&place).filter(|_| found.insert(place.clone())) else {
            continue;
        };
        next.extend(
            object["$ref"].as_str().and_then(|target| target.strip_prefix('#')).map(str::to_owned),
        );
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let branches = object[keyword].as_array().map_or(0, Vec::len);
            next.extend((0..branches).map(|at| format!("{place}/{keyword}/{at}")));
        }
    }
    found
}

impl Tools {
    /// The first listing: whoever connects accepts what is there.
    pub(crate) fn pin(server: &Server, listed: Vec<Tool>) -> Self {
        let runs = if server.spec.target.is_remote() { Runs::Remote } else { Runs::Local };
        let known = |definition: Tool| {
            let class = classify(&definition.name, definition.read_only, &definition.schema, runs);
            KnownTool { definition, class, unseen: None }
        };
        Self(listed.into_iter().map(known).collect::<Vec<_>>().into())
    }

    /// A later listing, compared with what was last accepted.
    pub(crate) fn revise(&self, server: &Server, listed: Vec<Tool>) -> Self {
        let earlier: HashMap<_, _> = self.0.iter().map(|tool| (tool.name(), tool)).collect();
        let mut revised = Self::pin(server, listed);
        for tool in revised.0.iter_mut() {
            let change = earlier.get(tool.name()).map_or(Change::New, |earlier| {
                let accepted =
                    || Change::From(Box::new(earlier.definition.clone()), earlier.class.effect);
                earlier.unseen.clone().unwrap_or_else(accepted)
            });
            let needs_a_look = match &change {
                Change::New => tool.writes() || !server.is_listed(),
                Change::From(before, effect) => {
                    let now = &tool.definition;
                    let reworded =
                        before.description != now.description || before.schema != now.schema;
                    tool.writes() && *effect == Effect::Read || reworded && !server.is_listed()
                }
            };
            tool.unseen = needs_a_look.then_some(change);
        }
        revised
    }

    /// The names of the tools that were added, changed or removed since `earlier`.
    pub(crate) fn differences<'t>(&'t self, earlier: &'t Self) -> Vec<&'t str> {
        let mut left: HashMap<_, _> =
            earlier.0.iter().map(|tool| (tool.name(), &tool.definition)).collect();
        let changed =
            self.0.iter().filter(|tool| left.remove(tool.name()) != Some(&tool.definition));
        let mut names: Vec<_> = changed.map(KnownTool::name).collect();
        names.extend(left.into_keys());
        names.sort_unstable();
        names
    }
}
