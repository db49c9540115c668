//! Which of a server's settings go together, and what its headers and environment may hold.

use std::collections::{BTreeMap, BTreeSet};

use directory::{Auth, RESERVED_PARAMETERS, Transport};
use http::HeaderName;

use super::error::{Under, require};
use super::values::{Origin, is_literal_credential};
use super::{Problem, ServerTable};
use crate::servers::Template;

/// Set by HTTP or by MCP's transports, as is every header that starts with `Mcp-`.
const PROTOCOL_HEADERS: [&str; 9] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "te",
    "transfer-encoding",
    "upgrade",
];

const USE_THE_VAULT: &str = "Store it with `switchboard secret set NAME`, and write ${vault:NAME}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Listed,
    Remote,
    Command,
}

/// The name of the first of these keys that the table has.
macro_rules! first_set {
    ($table:expr, $($key:ident)+) => {
        None$(.or($table.$key.as_ref().map(|_| stringify!($key))))+
    };
}

fn oauth_key(table: &ServerTable) -> Option<&'static str> {
    first_set!(table, scopes client_id client_secret issuer authorization_endpoint token_endpoint
        device_authorization_endpoint revocation_endpoint parameters)
}

fn api_key_key(table: &ServerTable) -> Option<&'static str> {
    first_set!(table, key_header key_prefix)
}

pub(super) fn kind(table: &ServerTable) -> Result<Kind, Problem> {
    let of_commands = first_set!(table, command args env sandbox network);
    let is_stdio = table.transport.map(|transport| transport == Transport::Stdio);
    let (kind, stray, why) = match (&table.id, &table.url, &table.command, is_stdio) {
        (Some(_), ..) => (
            Kind::Listed,
            first_set!(table, url transport).or(of_commands),
            "comes from the directory entry. Remove it, or remove `id`.",
        ),
        (_, Some(_), _, None | Some(false)) | (_, _, Some(_), Some(false)) => (
            Kind::Remote,
            of_commands,
            "belongs to the stdio transport, and this server is remote. Remove it, or give only a `command`.",
        ),
        (_, None, None, _) => {
            return Err(Problem::new(
                "names no server. Add a `url`, a `command` or a directory entry's `id`.",
            ));
        }
        _ => (
            Kind::Command,
            first_set!(table, url headers auth).or(oauth_key(table)).or(api_key_key(table)),
            "belongs to a remote server, and this one uses stdio. Remove it; a command gets its keys in `env`.",
        ),
    };
    stray.map_or(Ok(kind), |key| Err(Problem::new(why).under(key)))
}

/// The way to sign in: as stated, or as the other keys imply.
pub(super) fn auth(table: &ServerTable) -> Result<Option<Auth>, Problem> {
    let (oauth, api_key) = (oauth_key(table), api_key_key(table));
    let auth = table.auth.or(oauth.map(|_| Auth::Oauth)).or(api_key.map(|_| Auth::ApiKey));
    let is_oauth = matches!(auth, Some(Auth::Oauth | Auth::OauthOwnApp));
    if let Some(key) = oauth {
        require!(is_oauth, key, "belongs to auth = \"oauth\". Remove it, or change `auth`.");
    }
    if let Some(key) = api_key {
        require!(
            auth == Some(Auth::ApiKey),
            key,
            "belongs to auth = \"api-key\". Remove it, or change `auth`."
        );
    }
    if is_oauth || auth == Some(Auth::ApiKey) {
        let carrier = table.key_header.as_deref().unwrap_or("Authorization");
        let mut names = table.headers.iter().flat_map(BTreeMap::keys);
        if let Some(name) = names.find(|name| name.eq_ignore_ascii_case(carrier)) {
            let why = "is set by the sign-in that `auth` chooses. Remove the header, or `auth` and its settings.";
            return Err(Problem::new(why).under(name).under("headers"));
        }
    }
    Ok(auth)
}

/// Checks headers or an environment. `identify` refuses a bad name, and tells equal ones.
pub(super) fn templates(
    values: Option<&BTreeMap<String, String>>,
    origin: Origin<'_>,
    identify: fn(&str) -> Result<String, Problem>,
) -> Result<BTreeMap<String, Template>, Problem> {
    let mut seen = BTreeSet::new();
    let checked = values.into_iter().flatten().map(|(name, value)| {
        require!(seen.insert(identify(name).under(name)?), name, "is given twice. Remove one.");
        Ok((name.clone(), template(name, value, origin).under(name)?))
    });
    checked.collect()
}

pub(super) fn template(name: &str, value: &str, origin: Origin<'_>) -> Result<Template, Problem> {
    let template = origin.template(value)?;
    if is_literal_credential(name, value) {
        return Err(Problem::new(format!(
            "holds a literal credential. {USE_THE_VAULT} in its place."
        )));
    }
    if value.contains(['\r', '\n', '\0']) {
        return Err(Problem::new("has a line break or a NUL in it. Write it on one line."));
    }
    Ok(template)
}

pub(super) fn header(name: &str) -> Result<String, Problem> {
    let name = HeaderName::try_from(name).map_err(|_| {
        Problem::new("is not a header's name. Use letters, digits and hyphens, as in X-Api-Key.")
    })?;
    if PROTOCOL_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("mcp-") {
        return Err(Problem::new("is a header that the protocol sets by itself. Remove it."));
    }
    Ok(name.to_string())
}

/// Whether a key may be sent in a header of this name.
pub(crate) fn is_free_header(name: &str) -> bool {
    header(name).is_ok()
}

pub(super) fn variable(name: &str) -> Result<String, Problem> {
    if name.is_empty() || name.contains(|c: char| c == '=' || c.is_whitespace() || c.is_control()) {
        return Err(Problem::new("is not a variable's name. Use letters, digits and _."));
    }
    Ok(name.to_owned())
}

/// Every process on the machine can read a command line, so none may hold a credential.
pub(super) fn arguments(args: &[String]) -> Result<(), Problem> {
    let options = std::iter::once("").chain(args.iter().map(String::as_str));
    let is_credential = |(before, arg): (&str, &String)| {
        let option = if before.starts_with("--") && !arg.starts_with('-') { before } else { "" };
        is_literal_credential(option, arg)
            || arg.split_once('=').is_some_and(|(name, value)| is_literal_credential(name, value))
    };
    if options.zip(args).any(is_credential) {
        return Err(Problem::new(format!(
            "holds a credential, which other processes could read. {USE_THE_VAULT} in `env`."
        )));
    }
    Ok(())
}

pub(super) fn parameters(parameters: &BTreeMap<String, String>) -> Result<(), Problem> {
    for (name, value) in parameters {
        require!(
            !RESERVED_PARAMETERS.contains(&name.as_str()),
            name,
            "is sent by Switchboard itself. Remove it."
        );
        require!(
            !is_literal_credential(name, value),
            name,
            "holds a credential, which the browser would see. Remove it."
        );
    }
    Ok(())
}
