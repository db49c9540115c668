//! The `[model]` table, and an agent's choice of another model.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use vault::Secret;

use super::Problem;
use super::error::{Under, require};
use super::values::{Origin, Var, optional, within};
use crate::model::{Provider, Settings};
use crate::{net, screening};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a provider")]
pub(super) struct ModelTable {
    provider: String,
    name: Option<String>,
    base_url: Option<String>,
    api_key: Option<String>,
    context_tokens: Option<i64>,
}

/// Another model of the deployment's provider, or whole settings of its own.
pub(super) enum AgentModel {
    Named(String),
    Own(ModelTable),
}

impl ModelTable {
    pub fn check(self, var: Var<'_>) -> Result<Settings, Problem> {
        let origin = Origin::File(var);
        let unknown = |why| Problem::new(format!("is wrong. {why}"));
        let provider: Provider = self.provider.parse().map_err(unknown).under("provider")?;
        let base_url = optional("base_url", self.base_url, |text| origin.address(&text))?;
        // Servers on this machine often want some word, any word, as their key.
        let is_placeholder = |text: &str| {
            base_url.as_ref().is_some_and(net::is_loopback) && screening::find_keys(text).is_empty()
        };
        let mut api_key = optional("api_key", self.api_key, |text| {
            if is_placeholder(&text) {
                origin.expand(&text).map(Secret::new)
            } else {
                origin.secret(&text)
            }
        })?;
        // The provider's usual key goes to the provider alone, never to another `base_url`.
        if let (None, None, Some(usual)) = (&api_key, &base_url, provider.key_variable()) {
            api_key = var(usual).map(Secret::new);
            require!(
                api_key.is_some(),
                "api_key",
                "is missing. Set {usual}, or write api_key = \"${{env:NAME}}\"."
            );
        }
        let name = optional("name", self.name, |text| origin.expand(&text))?;
        let name = name.unwrap_or_else(|| provider.default_model().to_owned());
        require!(
            !name.trim().is_empty(),
            "name",
            "is empty. Name a model, or leave it out for the provider's default."
        );
        let context_tokens = optional("context_tokens", self.context_tokens, |count| {
            within(count, 1024..=100_000_000)
        })?;
        Ok(Settings { provider, name, base_url, api_key, context_tokens })
    }
}

/// An untagged enum would lose the table's own errors, and their lines.
impl<'de> Deserialize<'de> for AgentModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = AgentModel;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a model's name, or a table like [model]")
            }

            fn visit_str<E>(self, name: &str) -> Result<AgentModel, E> {
                Ok(AgentModel::Named(name.to_owned()))
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<AgentModel, M::Error> {
                ModelTable::deserialize(MapAccessDeserializer::new(map)).map(AgentModel::Own)
            }
        }

        deserializer.deserialize_any(Either)
    }
}
