//! The operator's configuration: `switchboard.toml` and the environment, checked and resolved.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use url::Url;
use vault::Secret;

use crate::channel::{BotSettings, Platform};
use crate::model;
use crate::people::{AgentName, Profile};
use crate::servers::Declaration;

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    /// A second listener, with only the link pages and the OAuth callback.
    pub links_listen: Option<SocketAddr>,
    pub public_url: Option<Url>,
    /// A PostgreSQL address. SQLite in the home folder when `None`.
    pub database_url: Option<Secret>,
    pub model: Option<model::Settings>,
    pub bots: BTreeMap<Platform, BotSettings>,
    /// Where each platform is, also for a token that is entered later in a form.
    pub api_urls: BTreeMap<Platform, Url>,
    pub health_interval: Duration,
    /// OAuth apps registered once for the deployment, by issuer.
    pub apps: BTreeMap<String, DeploymentApp>,
    pub agents: BTreeMap<AgentName, DeclaredAgent>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct DeploymentApp {
    pub client_id: String,
    pub client_secret: Option<Secret>,
}

#[derive(Clone, Debug, Default)]
pub struct DeclaredAgent {
    /// `None` where the file only lists servers, and leaves the rest to the dashboard.
    pub profile: Option<Profile>,
    pub model: Option<model::Settings>,
    pub servers: Vec<Declaration>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 7420).into(),
            links_listen: None,
            public_url: None,
            database_url: None,
            model: None,
            bots: BTreeMap::new(),
            api_urls: BTreeMap::new(),
            health_interval: Duration::from_mins(5),
            apps: BTreeMap::new(),
            agents: BTreeMap::new(),
        }
    }
}
