//! Resolving a credential at the moment of a request, and the one refresh and retry after a 401.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use url::Url;
use vault::Secret;

use super::{Credential, named};
use crate::clock::now;
use crate::config::is_literal_credential;
use crate::mcp::{Dial, Endpoint, McpError};
use crate::net::Reach;
use crate::oauth::{Challenge, Grant};
use crate::people::AgentName;
use crate::process::{Confinement, Launch, Network};
use crate::servers::{Holder, Reference, Sandbox, Server, ServerId, Target, Template};
use crate::store::Cache;
use crate::{Gateway, Result};

/// A token this close to its end is renewed first.
const MARGIN: Duration = Duration::from_secs(30);

pub(crate) type Accesses = Cache<(ServerId, Holder, String), Result<Arc<Access>, Failure>>;

/// Everything that one request to a server needs.
pub(crate) struct Access {
    pub dial: Dial,
    /// What the server was told, and might echo.
    pub secrets: Vec<Secret>,
    pub grant: Option<Box<Grant>>,
    /// What to suggest if its process does not start.
    remote_route: Option<String>,
}

/// Why a request did not get through, by what happens next.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// The server wants a sign-in, and there was no credential to show.
    NeverGiven(Challenge),
    /// The credential is definitely refused.
    Refused(Option<Challenge>),
    WiderScopes(Challenge),
    /// Names the secret and how to set it.
    MissingSecret(String),
    Down(String),
    /// The server and the credential are fine, and this request was not.
    Request(McpError),
}

impl Failure {
    /// Follows the server's name.
    pub fn describe(&self) -> String {
        match self {
            Self::NeverGiven(_) => "needs a sign-in".into(),
            Self::Refused(_) => "refused the credential".into(),
            Self::WiderScopes(_) => "needs more permissions than it was given".into(),
            Self::MissingSecret(what) => format!("needs {what}"),
            Self::Down(why) => format!("could not be reached: {why}"),
            Self::Request(error) => error.to_string(),
        }
    }
}

impl Access {
    /// Sorts an error of a request that was made with this access.
    pub fn failure(&self, error: McpError) -> Failure {
        match error {
            McpError::Unauthorized(challenge) if self.secrets.is_empty() => {
                Failure::NeverGiven(challenge)
            }
            McpError::Unauthorized(challenge) => Failure::Refused(Some(challenge)),
            McpError::InsufficientScope(challenge) => Failure::WiderScopes(challenge),
            McpError::Unreachable(why) => Failure::Down(match &self.remote_route {
                Some(route) => {
                    format!("{}. For a remote route, say {route}", why.trim_end_matches('.'))
                }
                None => why,
            }),
            other => Failure::Request(other),
        }
    }
}

pub(crate) fn session_key(server: ServerId, holder: Holder) -> String {
    format!("{server}:{holder}:")
}

pub(crate) fn session_of(key: &str) -> Option<(ServerId, Holder)> {
    let (server, holder) = key.strip_suffix(':')?.split_once(':')?;
    Some((ServerId(server.parse().ok()?), crate::people::PersonId(holder.parse().ok()?).into()))
}

fn fill(text: &str, variables: &BTreeMap<String, String>) -> String {
    variables
        .iter()
        .fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
}

/// A remote server's address, with a holder's variables filled in.
pub(crate) fn address(server: &Server, variables: &BTreeMap<String, String>) -> Option<Url> {
    let Target::Remote { url, .. } = &server.spec.target else { return None };
    fill(url, variables).parse().ok()
}

pub(crate) fn reach(server: &Server, url: &Url) -> Reach {
    if server.spec.trusted_host { Reach::HostOf(url.clone()) } else { Reach::Public }
}

impl Gateway {
    /// Makes a request with the holder's credential as it is now. After a 401 the grant is
    /// refreshed once and the request is made once more.
    pub(crate) async fn with_access<T, F: Future<Output = Result<T, McpError>>>(
        &self,
        server: &Server,
        holder: Holder,
        request: impl Fn(Arc<Access>) -> F,
    ) -> Result<Result<(T, Arc<Access>), Failure>> {
        let mut renewed = false;
        loop {
            let access = match self.access(server, holder).await? {
                Ok(access) => access,
                Err(failure) => return Ok(Err(failure)),
            };
            let renewable =
                access.grant.as_deref().filter(|grant| !renewed && grant.refresh_token.is_some());
            let due = renewable.filter(|grant| {
                grant
                    .expires
                    .is_some_and(|end| end <= now() + MARGIN.min(end.since(grant.issued) / 4))
            });
            if let Some(grant) = due {
                renewed = true;
                match self.renew(server, holder, grant).await? {
                    Ok(()) => continue,
                    // An outage of the token endpoint does not end a token that has time left.
                    Err(Failure::Down(_)) if grant.expires.is_some_and(|end| !end.is_past()) => {}
                    Err(failure) => return Ok(Err(failure)),
                }
            }
            match (request(access.clone()).await, renewable) {
                (Ok(value), _) => return Ok(Ok((value, access))),
                (Err(McpError::Unauthorized(challenge)), Some(grant)) => {
                    renewed = true;
                    match self.renew(server, holder, grant).await? {
                        Ok(()) => {}
                        Err(Failure::Refused(_)) => {
                            return Ok(Err(Failure::Refused(Some(challenge))));
                        }
                        Err(failure) => return Ok(Err(failure)),
                    }
                }
                (Err(error), _) => return Ok(Err(access.failure(error))),
            }
        }
    }

    pub(crate) async fn access(
        &self,
        server: &Server,
        holder: Holder,
    ) -> Result<Result<Arc<Access>, Failure>> {
        // Read afresh, so that a caller's stale copy of the server cannot end up in the cache.
        let destination = server.spec.target.destination();
        let load = async {
            let (server, credential) = {
                let db = &mut *self.store.read().await?;
                let server = crate::servers::get(db, server.id).await?;
                let credential = self.credential(db, &server, holder).await;
                (server, credential)
            };
            match credential {
                _ if server.spec.target.destination() != destination => {
                    Ok(Err(Failure::Down("its address just changed".into())))
                }
                Ok(None) if holder != Holder::AGENT => {
                    Ok(Err(Failure::NeverGiven(Challenge::default())))
                }
                Ok(credential) => {
                    self.access_with(
                        &server,
                        session_key(server.id, holder),
                        credential.unwrap_or_default(),
                    )
                    .await
                }
                Err(error) if error.is_answer() => Ok(Err(Failure::Refused(None))),
                Err(error) => Err(error),
            }
        };
        self.memo.accesses.get(&self.store, (server.id, holder, destination.clone()), load).await
    }

    /// The access that `credential` would give, whether or not it is stored.
    pub(crate) async fn access_with(
        &self,
        server: &Server,
        key: String,
        credential: Credential,
    ) -> Result<Result<Arc<Access>, Failure>> {
        let Credential { variables, grant, keys } = credential;
        let (mut values, mut secrets) = (Vec::new(), Vec::new());
        for (name, template) in server.spec.target.templates() {
            match self.fill_template(server, template, &mut secrets).await? {
                Ok(value) => values.push((name.clone(), value)),
                Err(missing) => return Ok(Err(missing)),
            }
        }
        let bearer = grant.iter().map(|grant| super::Key {
            name: "Authorization".into(),
            prefix: "Bearer ".into(),
            value: grant.access_token.clone(),
        });
        for key in keys.into_iter().chain(bearer) {
            values.retain(|(name, _)| !name.eq_ignore_ascii_case(&key.name));
            values.push((
                key.name.clone(),
                Secret::new(format!("{}{}", key.prefix, key.value.expose())),
            ));
            let is_setting = matches!(&server.spec.target, Target::Command { settings, .. } if settings.contains(&key.name));
            // A setting such as `DATABASE_URL` may hold a password.
            if !is_setting || is_literal_credential(&key.name, key.value.expose()) {
                secrets.push(key.value);
            }
        }
        secrets.extend(grant.iter().filter_map(|grant| grant.refresh_token.clone()));
        let endpoint = match &server.spec.target {
            Target::Remote { transport, .. } => {
                let Some(url) = address(server, &variables) else {
                    return Ok(Err(Failure::Down("its address is not valid".into())));
                };
                Endpoint::Remote {
                    reach: reach(server, &url),
                    url,
                    transport: server.learned.transport.or(*transport),
                    headers: values,
                }
            }
            Target::Command { command, args, sandbox, .. } => Endpoint::Process(Launch {
                command: command.clone(),
                args: args.iter().map(|argument| fill(argument, &variables)).collect(),
                env: values,
                confinement: self.confinement(server, *sandbox),
            }),
        };
        Ok(Ok(Arc::new(Access {
            dial: Dial { key, endpoint, timeout: server.spec.timeout() },
            secrets,
            grant,
            remote_route: self.remote_route(server),
        })))
    }

    /// Resolves a template's references, and adds their values to `secrets`.
    pub(crate) async fn fill_template(
        &self,
        server: &Server,
        template: &Template,
        secrets: &mut Vec<Secret>,
    ) -> Result<Result<Secret, Failure>> {
        let mut found = HashMap::new();
        for reference in template.references() {
            let value = match reference {
                Reference::Vault(name) => {
                    self.vault
                        .get(self.store.read().await?.direct().await?, &named(&server.agent, name))
                        .await?
                }
                Reference::Env(name) => std::env::var(name).ok().map(Secret::new),
            };
            found.extend(value.map(|value| (reference, value)));
        }
        secrets.extend(found.values().cloned());
        Ok(template.fill(|reference| found.get(&reference).cloned()).map_err(|missing| {
            Failure::MissingSecret(match missing {
                Reference::Vault(name) => format!("the secret {name}. An owner sets it with `switchboard secret set {name} -a {}`", server.agent),
                Reference::Env(name) => format!("the environment variable {name}. Set it and restart Switchboard"),
            })
        }))
    }

    /// The folder that the agent's sandboxed servers share.
    pub(crate) fn workspace(&self, agent: &AgentName) -> PathBuf {
        self.home.join("workspaces").join(agent.as_str())
    }

    fn confinement(&self, server: &Server, sandbox: Sandbox) -> Confinement {
        let workspace = self.workspace(&server.agent);
        let (workspace, network) = match sandbox {
            Sandbox::Off => return Confinement::None,
            Sandbox::Workspace => (Some(workspace), Network::Open),
            Sandbox::Offline => (Some(workspace), Network::None),
            Sandbox::External => (None, Network::Open),
        };
        let (hidden, mirrors) = (vec![self.home.clone()], self.config().registries.mirrors());
        Confinement::Sandbox { workspace, network, hidden, mirrors }
    }

    /// For a sandboxed command, how to reach its service without one, going by its entry or name.
    fn remote_route(&self, server: &Server) -> Option<String> {
        if !matches!(server.spec.target, Target::Command { sandbox, .. } if sandbox != Sandbox::Off)
        {
            return None;
        }
        let (directory, name) = (self.directory(), server.name.as_str());
        let listed = server.spec.integration.as_ref().and_then(|id| directory.get(id));
        let routes = directory.routes(&listed.or_else(|| directory.named(name))?.id);
        let id = &routes.into_iter().find(|entry| entry.package.is_none())?.id;
        let rename = if id == name { format!(" as {id}-remote") } else { String::new() };
        Some(format!("/connect {id}{rename}"))
    }
}
