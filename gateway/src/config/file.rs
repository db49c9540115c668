//! The top level of `switchboard.toml`: listeners, the database, the bots and OAuth apps.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use directory::{Directory, DirectoryError};
use serde::Deserialize;
use url::Url;
use vault::Secret;

use super::agent::AgentTable;
use super::error::{Under, require};
use super::model_table::ModelTable;
use super::proxy_table::ProxyTable;
use super::registries::RegistriesTable;
use super::values::{Origin, Var, by_name, optional, within};
use super::{Config, DeploymentApp, Problem, ServerTable};
use crate::channel::Platform;
use crate::people::ServerName;
use crate::{model, net};

const LONGEST_HEALTH_INTERVAL_SECONDS: i64 = 7 * 86_400;
const SHORTEST_METRICS_TOKEN: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    listen: Option<String>,
    links_listen: Option<String>,
    public_url: Option<String>,
    database_url: Option<String>,
    metrics_token: Option<String>,
    proxy: Option<ProxyTable>,
    model: Option<ModelTable>,
    telegram: BotTable,
    discord: BotTable,
    health: HealthTable,
    registries: RegistriesTable,
    oauth_apps: BTreeMap<String, AppTable>,
    servers: BTreeMap<String, ServerTable>,
    agents: BTreeMap<String, AgentTable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct BotTable {
    token: Option<String>,
    api_url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct HealthTable {
    interval_seconds: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a client_id")]
struct AppTable {
    client_id: String,
    client_secret: Option<String>,
}

impl File {
    /// Whether each `id` names a directory entry. The directory is read only if there is one.
    pub fn check_ids(&self, home: &Path) -> Result<Result<(), Problem>, DirectoryError> {
        let shared = self.servers.iter().map(|(name, server)| (vec!["servers", name], server));
        let own = self.agents.iter().flat_map(|(agent, table)| {
            table
                .servers
                .iter()
                .map(move |(name, server)| (vec!["agents", agent, "servers", name], server))
        });
        let listed: Vec<_> = shared
            .chain(own)
            .filter_map(|(keys, server)| Some((keys, server.id.as_ref()?)))
            .collect();
        if listed.is_empty() {
            return Ok(Ok(()));
        }
        let directory = Directory::in_home(home)?;
        let unknown = Problem::new(
            "is not in the directory. Find the id with `switchboard directory search`.",
        )
        .under("id");
        Ok(match listed.iter().find(|(_, id)| directory.get(id).is_none()) {
            Some((keys, _)) => Err(keys.iter().rev().copied().fold(unknown, Problem::under)),
            None => Ok(()),
        })
    }

    pub fn resolve(self, var: Var<'_>) -> Result<Config, Problem> {
        let (origin, usual) = (Origin::File(var), Config::default());
        let socket = |text: String| socket(&origin.expand(&text)?);
        let interval = |seconds| within(seconds, 1..=LONGEST_HEALTH_INTERVAL_SECONDS);
        let interval = optional("interval_seconds", self.health.interval_seconds, interval);
        let shared = by_name(self.servers, |name: &ServerName, table| table.check(name, origin))
            .under("servers")?;
        let mut config = Config {
            listen: optional("listen", self.listen, socket)?.unwrap_or(usual.listen),
            links_listen: optional("links_listen", self.links_listen, socket)?,
            public_url: optional("public_url", self.public_url, |text| {
                public_url(origin.address(&text)?)
            })?,
            database_url: optional("database_url", self.database_url, |text| {
                database_url(&text, origin)
            })?,
            metrics_token: optional("metrics_token", self.metrics_token, |text| {
                metrics_token(origin.secret(&text)?)
            })?,
            proxy: optional("proxy", self.proxy, |table| table.check(origin))?,
            model: match self.model {
                Some(table) => table.check(var).map(Some),
                None => model::Settings::from_environment(var).map_err(|variable| {
                    Problem::new(format!("is taken from the environment, where {variable} is not an address. Begin it with http:// or https://."))
                }),
            }.under("model")?,
            health_interval: interval
                .under("health")?
                .map_or(usual.health_interval, Duration::from_secs),
            registries: self.registries.check(origin).under("registries")?,
            agents: by_name(self.agents, |_, table| table.check(&shared, var)).under("agents")?,
            ..usual
        };
        self.telegram.add_to(&mut config, Platform::Telegram, var).under("telegram")?;
        self.discord.add_to(&mut config, Platform::Discord, var).under("discord")?;
        for (issuer, table) in self.oauth_apps {
            let app = table.check(&issuer, origin).under(&issuer).under("oauth_apps")?;
            config.apps.insert(issuer, app);
        }
        Ok(config)
    }
}

impl BotTable {
    fn add_to(self, config: &mut Config, platform: Platform, var: Var<'_>) -> Result<(), Problem> {
        let origin = Origin::File(var);
        let api_url = optional("api_url", self.api_url, |text| origin.address(&text))?;
        let usual = || var(&format!("{platform}_BOT_TOKEN").to_uppercase()).map(Secret::new);
        let token = optional("token", self.token, |text| origin.secret(&text))?.or_else(usual);
        config.api_urls.extend(api_url.map(|url| (platform, url)));
        let bot = token.map(|token| (platform, config.bot(platform, token)));
        config.bots.extend(bot);
        Ok(())
    }
}

impl AppTable {
    fn check(self, issuer: &str, origin: Origin<'_>) -> Result<DeploymentApp, Problem> {
        origin.address(issuer)?;
        let client_id = origin.expand(&self.client_id).under("client_id")?;
        require!(
            !client_id.is_empty(),
            "client_id",
            "is empty. Copy it from the provider's console."
        );
        let client_secret =
            optional("client_secret", self.client_secret, |text| origin.secret(&text))?;
        Ok(DeploymentApp { client_id, client_secret })
    }
}

fn socket(text: &str) -> Result<SocketAddr, Problem> {
    text.trim().replace("localhost:", "127.0.0.1:").parse().map_err(|_| {
        Problem::new("is not an IP address and a port. Write it as \"127.0.0.1:7420\".")
    })
}

fn public_url(url: Url) -> Result<Url, Problem> {
    if url.scheme() != "https" && !net::is_loopback(&url) {
        return Err(Problem::new(
            "must be https, since keys are entered there. Only loopback may be http.",
        ));
    }
    if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        return Err(Problem::new("has more than a host. Write it as \"https://bot.example.com\"."));
    }
    Ok(url)
}

fn metrics_token(token: Secret) -> Result<Secret, Problem> {
    if token.expose().len() < SHORTEST_METRICS_TOKEN {
        return Err(Problem::new(format!(
            "is shorter than {SHORTEST_METRICS_TOKEN} characters. Make one with `openssl rand -hex 16`."
        )));
    }
    Ok(token)
}

fn database_url(text: &str, origin: Origin<'_>) -> Result<Secret, Problem> {
    let url = origin.expand(text)?;
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(Problem::new(
            "is not a postgres:// address. Leave it out to use SQLite in the home folder.",
        ));
    }
    // The password of a database on this machine opens nothing from elsewhere.
    let is_local = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let has_password =
        Url::parse(&url).is_ok_and(|url| url.password().is_some() && !is_local(&url));
    if has_password { origin.secret(text) } else { Ok(Secret::new(url)) }
}
