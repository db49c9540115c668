//! Where a server is and how it signs in. It holds references to secrets, never their values.

use std::collections::BTreeMap;
use std::time::Duration;

use directory::{Auth, Author, Entry, KeyUse, OAuthQuirks, Package, Runtime, Transport};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Policy, Template};
use crate::people::ServerName;
use crate::store::json_column;
use crate::{Error, Result};

pub const LONGEST_TIMEOUT_SECONDS: u32 = 86_400;
/// An owner must be able to see all of an address on its card.
const LONGEST_ADDRESS: usize = 1000;

/// A server as someone describes it, before it is added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub name: ServerName,
    pub spec: Spec,
    #[serde(default)]
    pub policy: Policy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// The service's name, for cards.
    pub title: String,
    /// A Simple Icons slug.
    pub icon: Option<String>,
    /// The id of its directory entry. Without one the server is unlisted.
    pub integration: Option<String>,
    pub target: Target,
    /// The toolkit that runs against the target, which is then an API and not an MCP server.
    pub toolkit: Option<String>,
    /// Whether the operator wrote the target, so that it may be a private host.
    pub trusted_host: bool,
    /// Labels of the `{variables}` in the target, which each holder fills in.
    pub variables: BTreeMap<String, String>,
    /// Ways to sign in, best first. Found out when empty.
    pub auth: Vec<Auth>,
    pub key: KeyUse,
    pub oauth: OAuthQuirks,
    pub app: Option<App>,
    pub timeout_seconds: Option<u64>,
}

json_column!(Spec);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Remote {
        url: String,
        transport: Option<Transport>,
        headers: BTreeMap<String, Template>,
    },
    Command {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, Template>,
        /// Environment variables that each holder enters in the form: keys, then plain settings.
        secrets: Vec<String>,
        settings: Vec<String>,
        sandbox: Sandbox,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    /// Only the operator's configuration can ask for this.
    Off,
    /// With the agent's workspace and the network.
    Workspace,
    /// With the agent's workspace and no network.
    Offline,
    /// With the network and no workspace.
    External,
}

/// An OAuth app that the operator declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct App {
    pub client_id: String,
    pub client_secret: Option<Template>,
}

impl Default for Target {
    fn default() -> Self {
        Self::at("")
    }
}

impl Target {
    pub fn at(url: &str) -> Self {
        Self::Remote { url: url.to_owned(), transport: None, headers: BTreeMap::new() }
    }

    pub(crate) fn running(package: &Package, sandbox: Sandbox) -> Self {
        let pinned = format!("{}@{}", package.name, package.version);
        let (command, mut args) = match package.runtime {
            Runtime::Npx => ("npx", vec!["-y".to_owned(), pinned]),
            Runtime::Uvx => ("uvx", vec![pinned]),
        };
        args.extend(package.args.iter().cloned());
        let (secrets, settings) = (package.secrets.clone(), package.settings.clone());
        Self::Command {
            command: command.into(),
            args,
            env: package
                .env
                .iter()
                .map(|(name, value)| (name.clone(), Template(value.clone())))
                .collect(),
            secrets,
            settings,
            sandbox,
        }
    }

    /// The whole address or command line. Credentials are bound to it.
    pub fn destination(&self) -> String {
        match self {
            Self::Remote { url, .. } => url.clone(),
            Self::Command { command, args, .. } => {
                let quoted = |word: &String| {
                    if word.contains(|c: char| c.is_whitespace() || c == '"') {
                        format!("{word:?}")
                    } else {
                        word.clone()
                    }
                };
                std::iter::once(command).chain(args).map(quoted).collect::<Vec<_>>().join(" ")
            }
        }
    }

    /// The host that a person is asked to trust.
    pub fn host(&self) -> String {
        match self {
            Self::Remote { url, .. } => url.split('/').nth(2).unwrap_or(url).to_owned(),
            Self::Command { .. } => "this machine".to_owned(),
        }
    }

    /// The headers or the environment.
    pub fn templates(&self) -> &BTreeMap<String, Template> {
        match self {
            Self::Remote { headers: templates, .. } | Self::Command { env: templates, .. } => {
                templates
            }
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote { .. })
    }
}

impl Spec {
    pub fn listed(entry: &Entry) -> Self {
        let (target, auth) = match (&entry.url, &entry.package) {
            (None, Some(package)) => {
                let way = if package.secrets.is_empty() { Auth::None } else { Auth::ApiKey };
                let offline = package.network == Some(false);
                let sandbox = if offline { Sandbox::Offline } else { Sandbox::Workspace };
                (Target::running(package, sandbox), vec![way])
            }
            (url, _) => {
                let url = url.clone().unwrap_or_default();
                (
                    Target::Remote { url, transport: entry.transport, headers: BTreeMap::new() },
                    entry.auth.clone(),
                )
            }
        };
        Self {
            title: entry.name.clone(),
            icon: entry.icon.clone(),
            integration: Some(entry.id.clone()),
            target,
            toolkit: entry.toolkit.clone(),
            trusted_host: entry.author == Author::Operator,
            variables: entry.variables.clone(),
            auth,
            key: entry.key.clone(),
            oauth: entry.oauth.clone(),
            ..Self::default()
        }
    }

    pub fn unlisted(url: &str) -> Result<Self> {
        let url =
            Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::refused("That is not a server's address. It should start with https://.")
        })?;
        if !url.username().is_empty()
            || url.password().is_some()
            || !crate::screening::find_keys(url.as_str()).is_empty()
        {
            return Err(Error::refused(
                "That address holds a credential. Leave it out: a secure form will ask for it.",
            ));
        }
        if url.as_str().len() > LONGEST_ADDRESS {
            return Err(Error::Refused(format!(
                "A server's address is limited to {LONGEST_ADDRESS} characters."
            )));
        }
        let title = url.host_str().unwrap_or_default().to_owned();
        Ok(Self { title, target: Target::at(url.as_str()), ..Self::default() })
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(if self.target.is_remote() {
            30
        } else {
            120
        }))
    }

    /// Whether its headers or environment carry the credential, so that nobody signs in.
    pub fn has_configured_key(&self) -> bool {
        self.auth.is_empty()
            && self.target.templates().values().any(|value| value.references().next().is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_30_seconds_remote_and_120_for_a_command_unless_it_is_set() {
        let command = Target::Command {
            command: "notes".into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            secrets: Vec::new(),
            settings: Vec::new(),
            sandbox: Sandbox::Off,
        };
        let seconds = |target, timeout_seconds| {
            Spec { target, timeout_seconds, ..Spec::default() }.timeout().as_secs()
        };
        assert_eq!(seconds(Target::at("https://notes.example/mcp"), None), 30);
        assert_eq!(seconds(command.clone(), None), 120);
        assert_eq!(seconds(command, Some(5)), 5);
    }
}
