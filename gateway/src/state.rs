//! The handle through which every part reaches the store, the vault, the network and the settings.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use directory::Directory;
use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;
use vault::{Kind, MasterKey, Secret, Slot, Vault};

use crate::asks::{self, Ask};
use crate::channel::{Adapter, BotSettings, Platform};
use crate::clock::Time;
use crate::config::Config;
use crate::net::Net;
use crate::people::{Agent, AgentName};
use crate::store::{AskId, Cache, ConversationId, Store, Subscription};
use crate::{Result, agent, calls, credentials, inbound, mcp, model, people, runtime};

/// The vault's holder of what belongs to no person and no agent.
pub(crate) const DEPLOYMENT: &str = "deployment";

pub struct Start {
    pub home: PathBuf,
    pub config: Config,
    pub master_key: MasterKey,
    /// The address that the web server is bound to.
    pub address: SocketAddr,
    pub adapter: Adapter,
}

#[derive(Clone)]
pub struct Gateway(pub(crate) Arc<Parts>);

pub struct Parts {
    pub(crate) home: PathBuf,
    /// How this machine reaches the web server.
    pub(crate) local_url: Url,
    pub(crate) adapter: Adapter,
    pub(crate) store: Store,
    pub(crate) vault: Vault,
    pub(crate) net: Net,
    pub(crate) sessions: mcp::Sessions,
    pub(crate) loaded: RwLock<(Arc<Config>, Arc<Directory>)>,
    pub(crate) memo: Memo,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

/// What is kept only in memory. Losing it costs time, and nothing else.
#[derive(Default)]
pub(crate) struct Memo {
    pub settings: Cache<(), Arc<Settings>>,
    pub agents: Cache<AgentName, Arc<Agent>>,
    pub people: Cache<people::PersonId, people::Person>,
    pub bearers: Cache<vault::Digest, Option<(people::Token, people::Person)>>,
    pub last_sound: crate::metrics::LastSound,
    pub arrivals: inbound::Arrivals,
    pub accesses: credentials::Accesses,
    pub toolboxes: calls::Toolboxes,
    pub read_calls: calls::ReadCalls,
    pub reachability: calls::Reachability,
    /// How many connections are checked from time to time, and until when that count stands.
    pub scheduled: Mutex<(usize, Time)>,
    pub turns: Mutex<HashMap<ConversationId, agent::Running>>,
    pub refused_tools: agent::RefusedTools,
    pub channels: runtime::Channels,
    pub lanes: runtime::Lanes,
}

/// The configuration, filled up with what was entered in forms. The configuration wins.
pub(crate) struct Settings {
    pub public_url: Option<Url>,
    pub model: Option<model::Settings>,
    pub bots: BTreeMap<Platform, BotSettings>,
}

impl Deref for Gateway {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// The slot of a setting that was entered in a form.
pub(crate) fn setting(name: impl Into<String>) -> Slot {
    Slot {
        holder: DEPLOYMENT.into(),
        name: name.into(),
        kind: Kind::Named,
        destination: String::new(),
    }
}

impl Gateway {
    pub fn config(&self) -> Arc<Config> {
        self.loaded.read().0.clone()
    }

    pub fn directory(&self) -> Arc<Directory> {
        self.loaded.read().1.clone()
    }

    pub fn subscribe(&self) -> Subscription {
        self.store.subscribe()
    }

    /// Resolves once the gateway has been told to stop, so that open streams can end.
    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub fn local_url(&self) -> &Url {
        &self.local_url
    }

    /// Where our own links point. It comes from the settings, and never from a request.
    pub async fn base_url(&self) -> Result<Url> {
        Ok(self.settings().await?.public_url.clone().unwrap_or_else(|| self.local_url.clone()))
    }

    /// Where the dashboard and `/mcp` are. With `links_listen`, the public address has neither.
    pub async fn dashboard_url(&self) -> Result<Url> {
        match self.config().links_listen {
            Some(_) => Ok(self.local_url.clone()),
            None => self.base_url().await,
        }
    }

    pub async fn mcp_url(&self) -> Result<Url> {
        let mut url = self.dashboard_url().await?;
        url.set_path("/mcp");
        Ok(url)
    }

    pub(crate) async fn own_url(&self, path: &str) -> Result<Url> {
        let mut url = self.base_url().await?;
        url.set_path(path);
        Ok(url)
    }

    pub(crate) async fn agent(&self, name: &AgentName) -> Result<Arc<Agent>> {
        let load = async {
            Ok(Arc::new(people::agents::get(&mut *self.store.read().await?, name).await?))
        };
        self.memo.agents.get(&self.store, name.clone(), load).await
    }

    pub(crate) async fn stored_ask(&self, id: AskId) -> Result<Ask> {
        asks::get(&mut *self.store.read().await?, id).await
    }

    pub(crate) async fn settings(&self) -> Result<Arc<Settings>> {
        self.memo.settings.get(&self.store, (), self.load_settings()).await
    }

    async fn load_settings(&self) -> Result<Arc<Settings>> {
        let config = self.config();
        let db = &mut *self.store.read().await?;
        let mut bots = config.bots.clone();
        for platform in [Platform::Telegram, Platform::Discord] {
            if let Some(token) =
                self.vault.get::<Secret>(db.direct().await?, &setting(platform.to_string())).await?
            {
                bots.entry(platform).or_insert(config.bot(platform, token));
            }
        }
        Ok(Arc::new(Settings {
            public_url: config
                .public_url
                .clone()
                .or(self.vault.get(db.direct().await?, &setting("public_url")).await?),
            model: config
                .model
                .clone()
                .or(self.vault.get(db.direct().await?, &setting("model")).await?),
            bots,
        }))
    }

    /// The model that `agent` talks to, if there is one.
    pub(crate) async fn model_of(&self, agent: &Agent) -> Result<Option<model::Settings>> {
        let own = self.config().agents.get(&agent.name).and_then(|declared| declared.model.clone());
        let mut model = own.or(self.settings().await?.model.clone());
        if let (Some(model), Some(name)) = (&mut model, &agent.profile.model) {
            model.name.clone_from(name);
        }
        Ok(model)
    }
}
