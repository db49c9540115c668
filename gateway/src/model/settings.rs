//! Which model to ask, where, and in which format.

use serde::{Deserialize, Serialize};
use url::{Position, Url};
use vault::Secret;

use super::Provider;

/// Nothing is known of the model behind a compatible server.
const COMPATIBLE_CONTEXT_TOKENS: usize = 32_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub provider: Provider,
    pub name: String,
    pub base_url: Option<Url>,
    pub api_key: Option<Secret>,
    pub context_tokens: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
}

impl Settings {
    /// A provider's default model, at its usual address.
    pub fn new(provider: Provider, api_key: Option<Secret>) -> Self {
        let name = provider.default_model().to_owned();
        Self { provider, name, base_url: None, api_key, context_tokens: None }
    }

    /// The first provider whose usual key variable is set. An error names the variable at fault.
    pub fn from_environment(var: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let set = |name: &str| var(name).filter(|value| !value.trim().is_empty());
        let with_key = |provider: Provider| Some((provider, set(provider.key_variable()?)?));
        let Some((provider, key)) = Provider::ALL.into_iter().find_map(with_key) else {
            return Ok(None);
        };
        // A key that comes with an address, as the vendors' SDKs read it, is for that address.
        let variable = format!("{}_BASE_URL", provider.label().to_uppercase());
        let web = |text: String| text.parse().ok().filter(Url::has_host).ok_or(variable.clone());
        let base_url = set(&variable).map(web).transpose()?;
        Ok(Some(Self { base_url, ..Self::new(provider, Some(Secret::new(key.trim()))) }))
    }

    pub fn context_tokens(&self) -> usize {
        self.context_tokens.unwrap_or(if self.is_compatible_server() {
            COMPATIBLE_CONTEXT_TOKENS
        } else {
            self.provider.facts().context_tokens
        })
    }

    fn is_compatible_server(&self) -> bool {
        let elsewhere = |url: &Url| url.host_str() != Some("api.openai.com");
        self.provider == Provider::OpenAi && self.base_url.as_ref().is_some_and(elsewhere)
    }

    pub(super) fn format(&self) -> Format {
        let names_responses = |url: &Url| url.path().trim_end_matches('/').ends_with("/responses");
        match self.provider {
            Provider::Anthropic => Format::Anthropic,
            Provider::Gemini => Format::Gemini,
            // Since GPT-5.6, OpenAI refuses tools on Chat Completions unless reasoning is off.
            Provider::OpenAi if self.base_url.as_ref().is_none_or(names_responses) => {
                Format::Responses
            }
            Provider::OpenAi if !self.is_compatible_server() => Format::Responses,
            _ => Format::ChatCompletions,
        }
    }

    /// The address that a format's own path is added to.
    pub(super) fn address(&self) -> String {
        let Some(mut url) = self.base_url.clone() else {
            return self.provider.facts().address.to_owned();
        };
        let path = url.path().trim_end_matches('/');
        let path = path.trim_end_matches("/chat/completions").trim_end_matches("/responses");
        let path = match self.provider {
            Provider::Gemini if path.is_empty() => "/v1beta/".to_owned(),
            Provider::Anthropic | Provider::Ollama if !path.ends_with("/v1") => {
                format!("{path}/v1/")
            }
            _ => format!("{path}/"),
        };
        url.set_path(&path);
        url.into()
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.api_key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty())
    }

    /// What a message calls the other side. The rest of an address may hold a secret.
    pub(super) fn service(&self) -> String {
        match &self.base_url {
            Some(url) => {
                format!("The model server at {}", &url[Position::BeforeHost..Position::AfterPort])
            }
            None => self.provider.label().to_owned(),
        }
    }

    /// Opaque fields go back only to the model that wrote them.
    pub(super) fn identity(&self) -> String {
        format!("{}/{}", self.provider, self.name)
    }
}
