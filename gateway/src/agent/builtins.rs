//! The agent's own tools. None takes a header, a command or a secret, and none switches a tool on.

use std::fmt::Write;
use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::prompt;
use crate::calls::{Called, Caller, Reading};
use crate::mcp::Browse;
use crate::model::Tool;
use crate::operations::{Connecting, Inspection, Wanted};
use crate::people::AgentName;
use crate::servers::Switch;
use crate::{Error, Gateway, Result, prose};

pub(super) const ADD: &str = "add_mcp_server";
const INSPECT: &str = "inspect_external";

/// Tools are described one by one only while there are few, or for one server.
const MOST_DESCRIBED: usize = 100;

/// Which of the optional arguments and tools a caller gets.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    /// An owner, in private, with the admin agent.
    pub admin: bool,
    pub browsable: bool,
}

pub(super) enum Outcome {
    Said(String),
    /// A card was sent, and the request waits on it.
    Asked(String),
    Called(Called),
    /// The gateway's advice, and a stranger's words.
    Read(String, Reading),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    query: Option<String>,
    project: Option<String>,
    id: Option<String>,
    url: Option<String>,
    route: Option<String>,
    name: Option<String>,
    server: Option<String>,
    agent: Option<String>,
    uri: Option<String>,
    prompt: Option<String>,
    arguments: Option<Map<String, Value>>,
}

pub(super) fn tool(
    name: &str,
    description: &str,
    required: &[&str],
    properties: &[(&str, &str)],
) -> Tool {
    let properties: Map<_, _> = properties
        .iter()
        .map(|(name, about)| ((*name).into(), json!({ "type": "string", "description": about })))
        .collect();
    Tool {
        name: name.into(),
        description: description.into(),
        schema: json!({ "type": "object", "properties": properties, "required": required }).into(),
    }
}

pub(super) fn definitions(extras: Extras) -> Vec<Tool> {
    static KNOWN: [[OnceLock<Vec<Tool>>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let known = &KNOWN[usize::from(extras.admin)][usize::from(extras.browsable)];
    known.get_or_init(|| define(extras)).clone()
}

fn add_parameter(tool: &mut Tool, name: &str, kind: &str, about: &str) {
    let parameter = json!({ "type": kind, "description": about });
    tool.schema = tool.schema.edited(|schema| schema["properties"][name] = parameter);
}

fn define(extras: Extras) -> Vec<Tool> {
    let server = ("server", "A server's name");
    let mut tools = vec![
        tool(
            "find_integration",
            "Find the routes to a service, best first, and what is already connected.",
            &["query"],
            &[("query", "A service's name, or a need such as 'track bugs'")],
        ),
        tool(
            ADD,
            "Connect or reconnect a service. The person gets a card, and you are woken once it is settled.",
            &[],
            &[
                (
                    "id",
                    "From find_integration or inspect_external, or a server's name to reconnect it",
                ),
                ("url", "In place of id: an MCP server's address that the person gave"),
                (
                    "route",
                    "Another route that the person picked: its id, or toolkit, api-key or oauth",
                ),
                ("name", "Only for a second account, such as notion-work"),
            ],
        ),
        tool("list_mcp_tools", "List the servers with their state and tools.", &[], &[server]),
        tool(
            "remove_mcp_server",
            "Ask the person to confirm disconnecting and removing a server.",
            &["server"],
            &[server],
        ),
    ];
    if extras.admin {
        for tool in &mut tools {
            let about = "Another agent to act on. For list_mcp_tools, * means all";
            add_parameter(tool, "agent", "string", about);
        }
    }
    tools.push(tool(
        INSPECT,
        "Read about an MCP server that find_integration lacks, before adding it.",
        &["project"],
        &[("project", "npm:NAME, pypi:NAME, mcp:REGISTRY/NAME, github:OWNER/REPO or a URL")],
    ));
    if extras.browsable {
        let properties = [server, ("uri", "The resource to read"), ("prompt", "The prompt to get")];
        let mut browse = tool(
            "read_mcp_resource",
            "List a server's resources and prompts, or read one.",
            &["server"],
            &properties,
        );
        add_parameter(&mut browse, "arguments", "object", "The prompt's arguments");
        tools.push(browse);
    }
    tools
}

pub(super) fn changes_things(name: &str) -> bool {
    matches!(name, ADD | "remove_mcp_server")
}

fn waiting(connecting: Connecting, to: &str) -> Outcome {
    match connecting {
        Connecting::Already { server, tools } => Outcome::Said(format!(
            "{server} is already connected, with {}.",
            prose::count(tools, "tool")
        )),
        Connecting::Asked(_) => {
            Outcome::Asked(format!("Waiting: the person was sent a card to {to}."))
        }
        Connecting::AskedOwner(owner) => {
            Outcome::Asked(format!("Waiting: {owner}, an owner, was asked to accept this."))
        }
    }
}

impl Gateway {
    /// Runs a built-in, or failing that a server's tool. A refusal is an answer for the model.
    pub(super) async fn use_tool(
        &self,
        caller: &Caller<'_>,
        extras: Extras,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Outcome> {
        let used = if name.starts_with(crate::model::TOOL_PREFIX) {
            Box::pin(self.call(caller, name, arguments)).await.map(Outcome::Called)
        } else {
            Box::pin(self.builtin(caller, extras, name, arguments)).await
        };
        match used {
            Err(error) if error.is_answer() => {
                Ok(Outcome::Called(Called::Failed(error.to_string())))
            }
            used => used,
        }
    }

    async fn builtin(
        &self,
        caller: &Caller<'_>,
        extras: Extras,
        name: &str,
        mut given: Map<String, Value>,
    ) -> Result<Outcome> {
        // Small models fill unused arguments with empty strings.
        given.retain(|_, value| value.as_str().is_none_or(|text| !text.trim().is_empty()));
        let given: Given = serde_json::from_value(given.into())
            .map_err(|error| Error::Refused(format!("The arguments do not fit: {error}.")))?;
        let needed = |value: Option<String>, what: &str| {
            value.ok_or_else(|| Error::Refused(format!("{name} needs {what}.")))
        };
        let agents: Vec<AgentName> = match given.agent.as_deref() {
            None => vec![caller.agent.clone()],
            Some(own) if own == caller.agent.as_str() => vec![caller.agent.clone()],
            Some(_) if !extras.admin => {
                return Err(Error::Forbidden(
                    "Only an owner, in private with the admin agent, can act on another agent."
                        .into(),
                ));
            }
            Some("*") if name == "list_mcp_tools" => {
                self.agents(caller.actor).await?.into_iter().map(|agent| agent.name).collect()
            }
            Some(other) => vec![self.agent(&other.parse()?).await?.name.clone()],
        };
        let (actor, agent) = (caller.actor, agents.first().unwrap_or(caller.agent));
        Ok(match name {
            "find_integration" => Outcome::Said(match self.find_routes(actor, agent, &needed(given.query, "a query")?).await? {
                routes if routes.is_empty() => "Nothing in the directory fits. If the person has an MCP server's address, add it by url. For a package or a repository, use inspect_external.".into(),
                routes => json!(routes).to_string(),
            }),
            ADD => {
                let service = needed(given.id.or(given.url), "an id or a url")?;
                let wanted = Wanted { service, route: given.route, name: given.name.as_deref().map(crate::people::ServerName::like), again: false };
                waiting(self.connect(actor, agent, wanted, caller.parking).await?, "connect it")
            }
            INSPECT => {
                let project = needed(given.project.or(given.url), "a project")?;
                match self.inspect_external(actor, agent, &project, caller.parking).await? {
                    Inspection::Read(advice, reading) => Outcome::Read(advice, reading),
                    Inspection::Asked(asked) => waiting(asked, "allow reading it"),
                }
            }
            "remove_mcp_server" => {
                self.ask_to_remove(actor, agent, &needed(given.server, "a server")?.parse()?, caller.parking).await?;
                Outcome::Asked("Waiting: the person was sent a card to confirm.".into())
            }
            "list_mcp_tools" => Outcome::Said(self.list_tools(caller, &agents, given.server.as_deref()).await?),
            "read_mcp_resource" => {
                let wanted = match (given.uri, given.prompt) {
                    (Some(uri), _) => vec![Browse::Resource { uri }],
                    (_, Some(name)) => vec![Browse::Prompt { name, arguments: given.arguments.unwrap_or_default() }],
                    _ => vec![Browse::Resources, Browse::Prompts],
                };
                Outcome::Called(self.browse_all(caller, &needed(given.server, "a server")?, wanted).await?)
            }
            _ => Outcome::Called(self.call(caller, name, Map::new()).await?),
        })
    }

    /// Joins the answers. A server may offer only one of resources and prompts.
    async fn browse_all(
        &self,
        caller: &Caller<'_>,
        server: &str,
        wanted: Vec<Browse>,
    ) -> Result<Called> {
        let mut joined = Called::Failed(String::new());
        for what in wanted {
            match (&mut joined, self.browse(caller, server, what).await?) {
                (Called::Answered(_, all), Called::Answered(_, more)) => {
                    all.content.extend(more.content);
                }
                (Called::Failed(_), next) => joined = next,
                _ => {}
            }
        }
        Ok(joined)
    }

    async fn list_tools(
        &self,
        caller: &Caller<'_>,
        agents: &[AgentName],
        only: Option<&str>,
    ) -> Result<String> {
        let mut listing = String::new();
        for agent in agents {
            caller.actor.must_have(agent)?;
            let toolbox = self.toolbox(agent, caller.actor.person.id).await?;
            let one = only.and_then(|name| toolbox.line(name));
            let described =
                agents.len() == 1 && (one.is_some() || toolbox.tools().count() <= MOST_DESCRIBED);
            let _ = writeln!(
                listing,
                "The agent {agent} has {}.",
                prose::count(toolbox.lines.len(), "server")
            );
            for line in toolbox
                .lines
                .iter()
                .filter(|line| one.is_none_or(|one| one.server.id == line.server.id))
            {
                let problem = line
                    .connection
                    .as_ref()
                    .and_then(|it| it.facts.problem.as_deref())
                    .map(prose::sentence);
                let _ =
                    writeln!(listing, "{}. {}", prompt::summary(line), problem.unwrap_or_default());
                for offered in line.tools().filter(|_| described && line.refusal().is_none()) {
                    // An unseen definition is exactly what has not been trusted yet.
                    let _ = match offered.switch() {
                        Switch::NotAllowed => Ok(()),
                        Switch::On => writeln!(
                            listing,
                            "- {}: {}",
                            offered.name,
                            prose::label(&offered.tool.definition.description)
                        ),
                        _ => writeln!(listing, "- {} (off)", offered.name),
                    };
                }
            }
        }
        Ok(listing)
    }
}
