//! The providers that need no more than a name and a key.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
    OpenRouter,
    DeepSeek,
    Groq,
    Mistral,
    Together,
    Xai,
    Ollama,
}

pub(super) struct Facts {
    pub label: &'static str,
    pub address: &'static str,
    pub model: &'static str,
    /// Low enough for the provider's smaller current models.
    pub context_tokens: usize,
    /// The usual variable for a key, and the page that issues one.
    key: Option<(&'static str, &'static str)>,
}

impl Provider {
    /// In the order that their keys are looked for.
    pub const ALL: [Self; 10] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::OpenRouter,
        Self::DeepSeek,
        Self::Groq,
        Self::Mistral,
        Self::Together,
        Self::Xai,
        Self::Ollama,
    ];

    pub fn label(self) -> &'static str {
        self.facts().label
    }

    pub fn key_variable(self) -> Option<&'static str> {
        self.facts().key.map(|(variable, _)| variable)
    }

    pub fn default_model(self) -> &'static str {
        self.facts().model
    }

    /// Where a person gets a key.
    pub fn console_url(self) -> Option<&'static str> {
        self.facts().key.map(|(_, console)| console)
    }

    pub(super) fn facts(self) -> Facts {
        match self {
            Self::Anthropic => Facts {
                label: "Anthropic",
                address: "https://api.anthropic.com/v1/",
                model: "claude-sonnet-5",
                context_tokens: 200_000,
                key: Some(("ANTHROPIC_API_KEY", "https://platform.claude.com/settings/keys")),
            },
            Self::OpenAi => Facts {
                label: "OpenAI",
                address: "https://api.openai.com/v1/",
                model: "gpt-6-luna",
                context_tokens: 128_000,
                key: Some(("OPENAI_API_KEY", "https://platform.openai.com/api-keys")),
            },
            Self::Gemini => Facts {
                label: "Gemini",
                address: "https://generativelanguage.googleapis.com/v1beta/",
                model: "gemini-3.8-flash",
                context_tokens: 200_000,
                key: Some(("GEMINI_API_KEY", "https://aistudio.google.com/apikey")),
            },
            Self::OpenRouter => Facts {
                label: "OpenRouter",
                address: "https://openrouter.ai/api/v1/",
                model: "openrouter/auto",
                context_tokens: 128_000,
                key: Some(("OPENROUTER_API_KEY", "https://openrouter.ai/settings/keys")),
            },
            Self::DeepSeek => Facts {
                label: "DeepSeek",
                address: "https://api.deepseek.com/v1/",
                model: "deepseek-flash",
                context_tokens: 128_000,
                key: Some(("DEEPSEEK_API_KEY", "https://platform.deepseek.com/api_keys")),
            },
            Self::Groq => Facts {
                label: "Groq",
                address: "https://api.groq.com/openai/v1/",
                model: "openai/gpt-oss-120b",
                context_tokens: 128_000,
                key: Some(("GROQ_API_KEY", "https://console.groq.com/keys")),
            },
            Self::Mistral => Facts {
                label: "Mistral",
                address: "https://api.mistral.ai/v1/",
                model: "mistral-large-4",
                context_tokens: 128_000,
                key: Some(("MISTRAL_API_KEY", "https://console.mistral.ai/api-keys")),
            },
            Self::Together => Facts {
                label: "Together",
                address: "https://api.together.xyz/v1/",
                model: "openai/gpt-oss-120b",
                context_tokens: 128_000,
                key: Some(("TOGETHER_API_KEY", "https://api.together.ai/settings/api-keys")),
            },
            Self::Xai => Facts {
                label: "xAI",
                address: "https://api.x.ai/v1/",
                model: "grok-4.7",
                context_tokens: 128_000,
                key: Some(("XAI_API_KEY", "https://console.x.ai")),
            },
            Self::Ollama => Facts {
                label: "Ollama",
                address: "http://127.0.0.1:11434/v1/",
                model: "gemma4:e2b",
                // Ollama's own default on a small machine. It drops the excess without a word.
                context_tokens: 4096,
                key: None,
            },
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label().to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "That is not a known provider. Use one of {}; for any compatible server, openai with a base_url.",
    Provider::ALL.map(|provider| provider.to_string()).join(", ")
)]
pub struct UnknownProvider;

impl FromStr for Provider {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, UnknownProvider> {
        let is_named = |provider: &Self| provider.label().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or(UnknownProvider)
    }
}
