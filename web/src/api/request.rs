//! The API's operations. Each is one call of the gateway.

use std::collections::BTreeMap;

use gateway::clock::Time;
use gateway::config::ServerTable;
use gateway::operations::{Progress, Wanted};
use gateway::people::{Access, Actor, AgentName, Granted, Purpose, Role, ServerName, TokenId};
use gateway::{AskId, Gateway, Result, audit};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use url::Url;
use vault::Secret;

use super::asks::{self, LONGEST_WAIT};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Request {
    Login,
    Pair {
        role: Role,
        agent: AgentName,
    },
    Reload,
    Doctor,
    Rotate {
        key: gateway::operations::Rotated,
    },
    BackUp {
        file: std::path::PathBuf,
    },
    Audit {
        filter: audit::Filter,
    },
    Secrets {
        agent: AgentName,
    },
    SetSecret {
        agent: AgentName,
        name: String,
        value: Entered,
    },
    RemoveSecret {
        agent: AgentName,
        name: String,
    },
    Tokens,
    CreateToken {
        agent: AgentName,
        label: String,
        access: Access,
    },
    RevokeToken {
        id: TokenId,
    },
    Servers {
        agent: AgentName,
    },
    CheckServer {
        agent: AgentName,
        name: ServerName,
    },
    AddServer {
        agent: AgentName,
        name: ServerName,
        server: Box<ServerTable>,
    },
    RemoveServer {
        agent: AgentName,
        name: ServerName,
    },
    Connect {
        agent: AgentName,
        wanted: Wanted,
    },
    Disconnect {
        agent: AgentName,
        name: ServerName,
    },
    Call {
        agent: AgentName,
        tool: String,
        arguments: Map<String, Value>,
    },
    AwaitCall {
        ask: AskId,
    },
    /// Answers once the ask's progress is not `past`, or after a while.
    WatchAsk {
        ask: AskId,
        past: Option<Progress>,
    },
    Submit {
        ask: AskId,
        values: BTreeMap<String, Entered>,
    },
    Tap {
        data: String,
    },
    /// A PIN, or the address on which a sign-in ended.
    Reply {
        text: Entered,
    },
}

/// A secret on its way to the gateway. Unlike a [`Secret`], it is serialized as it is.
#[derive(Debug, Deserialize)]
pub struct Entered(pub Secret);

#[derive(Debug, Serialize, Deserialize)]
pub struct Login {
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub code: String,
    /// By platform, for each bot that is online.
    pub links: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NewToken {
    pub token: String,
    pub url: Url,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ClientToken {
    /// As text, since JavaScript would round it as a number.
    pub id: String,
    pub label: String,
    pub agent: AgentName,
    pub access: Access,
    pub created_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AuditLine {
    /// `None` for the gateway itself, and for someone who has been removed.
    pub who: Option<String>,
    #[serde(flatten)]
    pub row: audit::Row,
}

impl Serialize for Entered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.expose())
    }
}

impl Request {
    pub(super) async fn run(self, gateway: &Gateway, actor: &Actor) -> Result<Value> {
        Ok(match self {
            Self::Login => json!(Login { url: gateway.login_link(actor).await?.expose().into() }),
            Self::Pair { role, agent } => {
                let invitation = gateway.invite(actor, role, Granted(vec![agent])).await?;
                let links = invitation
                    .links
                    .iter()
                    .map(|link| (link.platform.to_string(), link.url.expose().into()));
                json!(Invitation { code: invitation.code.expose().into(), links: links.collect() })
            }
            Self::Reload => json!(gateway.reload_file().await?),
            Self::Rotate { key } => json!(gateway.rotate(actor, key).await?),
            Self::BackUp { file } => json!(gateway.back_up(actor, &file).await?),
            Self::Doctor => json!(Box::pin(gateway.examine(actor)).await?),
            Self::Audit { filter } => json!(audit_lines(gateway, actor, filter).await?),
            Self::Secrets { agent } => json!(gateway.secrets(actor, &agent).await?),
            Self::SetSecret { agent, name, value } => {
                json!(gateway.set_secret(actor, &agent, &name, &value.0).await?)
            }
            Self::RemoveSecret { agent, name } => {
                json!(gateway.remove_secret(actor, &agent, &name).await?)
            }
            Self::Tokens => json!(client_tokens(gateway, actor).await?),
            Self::CreateToken { agent, label, access } => {
                let token = gateway.create_token(actor, &agent, &label, access).await?;
                let mut url = gateway.base_url().await?;
                url.set_path("/mcp");
                json!(NewToken { token: token.expose().into(), url })
            }
            Self::RevokeToken { id } => json!(gateway.revoke_token(actor, id).await?),
            Self::Servers { agent } => json!(gateway.listed_servers(actor, &agent).await?),
            Self::CheckServer { agent, name } => {
                json!(gateway.check_now(actor, &agent, &name).await?)
            }
            Self::AddServer { agent, name, server } => {
                json!(gateway.add_server(actor, &agent, server.declare(&name)?).await?.name)
            }
            Self::RemoveServer { agent, name } => {
                json!(gateway.remove_server(actor, &agent, &name).await?)
            }
            Self::Connect { agent, wanted } => {
                json!(gateway.connect(actor, &agent, wanted, None).await?)
            }
            Self::Disconnect { agent, name } => {
                json!(gateway.disconnect(actor, &agent, &name).await?)
            }
            Self::Call { agent, tool, arguments } => {
                json!(gateway.call_tool(actor, &agent, &tool, arguments).await?)
            }
            Self::AwaitCall { ask } => json!(gateway.await_call(actor, ask, LONGEST_WAIT).await?),
            Self::WatchAsk { ask, past } => json!(asks::watch(gateway, actor, ask, past).await?),
            Self::Submit { ask, values } => json!(asks::submit(gateway, actor, ask, values).await?),
            Self::Tap { data } => json!(gateway.tap(actor, &data).await.map(drop)?),
            Self::Reply { text } => json!(gateway.take_reply(actor, &text.0).await?),
        })
    }
}

async fn audit_lines(
    gateway: &Gateway,
    actor: &Actor,
    filter: audit::Filter,
) -> Result<Vec<AuditLine>> {
    let people = gateway.people(actor).await?;
    let names: BTreeMap<_, _> =
        people.into_iter().map(|view| (view.person.id, view.person.name)).collect();
    let line =
        |row: audit::Row| AuditLine { who: row.person.and_then(|id| names.get(&id).cloned()), row };
    Ok(gateway.audit(actor, filter).await?.into_iter().map(line).collect())
}

async fn client_tokens(gateway: &Gateway, actor: &Actor) -> Result<Vec<ClientToken>> {
    let tokens = gateway.tokens(actor).await?.into_iter().filter_map(|token| {
        let Purpose::Client { label, agent, access } = token.purpose else { return None };
        Some(ClientToken {
            id: token.id.to_string(),
            label,
            agent,
            access,
            created_at: token.created_at,
        })
    });
    Ok(tokens.collect())
}
