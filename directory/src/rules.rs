//! What every entry must satisfy, built in or the operator's own.

use url::Url;

use crate::{Auth, Entry, Package, Transport};

const MAX_ID_LENGTH: usize = 64;

/// The authorization request's own parameters. An entry that replaced one could undo PKCE or move
/// the redirect.
pub const RESERVED_PARAMETERS: [&str; 8] = [
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "redirect_uri",
    "resource",
    "response_type",
    "scope",
    "state",
];

/// The rest of a sentence that begins with the entry's id.
pub(crate) type Problem = String;

macro_rules! require {
    ($rule:expr, $($problem:tt)+) => {
        if !$rule {
            return Err(format!($($problem)+));
        }
    };
}
pub(crate) use require;

pub(crate) fn check(entry: &Entry) -> Result<(), Problem> {
    let id = &entry.id;
    require!(
        id.len() <= MAX_ID_LENGTH
            && id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && id.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_')),
        "is not a usable id. Use up to {MAX_ID_LENGTH} lower-case letters, digits and hyphens, as in [team-wiki]."
    );
    require!(!entry.name.trim().is_empty(), "has no name. Add one, as in name = \"Team wiki\".");
    check_server(entry)?;
    check_toolkit(entry)?;
    check_variables(entry)?;
    check_addresses(entry)?;
    check_sign_in(entry)
}

fn check_server(entry: &Entry) -> Result<(), Problem> {
    match (&entry.url, &entry.package, entry.transport) {
        (None, None, _) => Err("names no server. Add a `url` or a `package`.".into()),
        (Some(_), Some(_), _) => {
            Err("has both `url` and `package`. Make two entries, joined by `route_to`.".into())
        }
        (Some(_), None, Some(Transport::Stdio))
        | (None, Some(_), Some(Transport::Sse | Transport::StreamableHttp)) => {
            Err("has a transport that its server cannot use. Remove `transport`.".into())
        }
        (None, Some(package), _) => check_package(package),
        (Some(_), None, _) => Ok(()),
    }
}

/// An API does not say how to sign in, as an MCP server does.
fn check_toolkit(entry: &Entry) -> Result<(), Problem> {
    let Entry { toolkit: Some(_), auth, oauth, .. } = entry else { return Ok(()) };
    require!(entry.url.is_some(), "has a `toolkit` and no `url`. Give the address of its API.");
    require!(!auth.is_empty(), "has a `toolkit`. Say how it signs in, as in auth = [\"api-key\"].");
    require!(
        !auth.iter().any(|way| matches!(way, Auth::Oauth | Auth::OauthOwnApp))
            || oauth.authorization_endpoint.is_some() && oauth.token_endpoint.is_some(),
        "has a `toolkit` and OAuth. Give `oauth.authorization_endpoint` and `oauth.token_endpoint`."
    );
    Ok(())
}

fn check_package(
    Package { name, version, secrets, settings, env, .. }: &Package,
) -> Result<(), Problem> {
    require!(
        made_of(name, "@/._-") && !name.starts_with(['-', '.', '/']),
        "has the package name `{name}`. Give its name on npm or PyPI, without a version."
    );
    require!(
        made_of(version, ".+-")
            && version.starts_with(|first: char| first.is_ascii_digit())
            && !version.contains(".x"),
        "has the package version `{version}`. Pin an exact one, such as \"1.4.0\"."
    );
    require!(
        env.values().all(|value| !value.contains("${")),
        "has a reference in `package.env`. Name the variable in `package.secrets` instead."
    );
    for variable in secrets.iter().chain(settings).chain(env.keys()) {
        require!(
            made_of(variable, "_"),
            "has a malformed environment variable. List names only, as in \"API_KEY\"."
        );
    }
    Ok(())
}

fn check_variables(entry: &Entry) -> Result<(), Problem> {
    let templates = entry.url.iter().chain(entry.package.iter().flat_map(|package| &package.args));
    let used: Vec<&str> = templates.flat_map(|template| placeholders(template)).collect();
    for name in &used {
        require!(
            entry.variables.contains_key(*name),
            "uses {{{name}}}. Say what to ask for, as in variables.{name} = \"Your …\"."
        );
    }
    for name in entry.variables.keys() {
        require!(
            used.contains(&name.as_str()),
            "never uses {{{name}}}. Remove it from `variables`."
        );
    }
    Ok(())
}

fn check_addresses(entry: &Entry) -> Result<(), Problem> {
    let oauth = &entry.oauth;
    let single = [
        ("url", &entry.url),
        ("docs_url", &entry.docs_url),
        ("console_url", &entry.console_url),
        ("oauth.issuer", &oauth.issuer),
        ("oauth.authorization_endpoint", &oauth.authorization_endpoint),
        ("oauth.token_endpoint", &oauth.token_endpoint),
        ("oauth.device_authorization_endpoint", &oauth.device_authorization_endpoint),
        ("oauth.revocation_endpoint", &oauth.revocation_endpoint),
    ];
    let single = single.into_iter().filter_map(|(field, address)| Some((field, address.as_ref()?)));
    for (field, address) in single.chain(entry.alt_urls.iter().map(|address| ("alt_urls", address)))
    {
        // A variable may stand for a part of the host or for the port.
        let parsed = ["a", "1"].into_iter().find_map(|sample| {
            let fill = |filled: String, name| filled.replace(&format!("{{{name}}}"), sample);
            Url::parse(&placeholders(address).fold(address.clone(), fill)).ok()
        });
        let Some(url) = parsed.filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Err(format!(
                "has a malformed `{field}`. Give a whole address, as in \"https://example.com/mcp\"."
            ));
        };
        require!(
            url.username().is_empty() && url.password().is_none(),
            "has a credential in `{field}`. Remove it and set auth = [\"api-key\"], so that the vault holds it."
        );
    }
    Ok(())
}

fn check_sign_in(entry: &Entry) -> Result<(), Problem> {
    let key = &entry.key;
    for header in
        key.other_headers.iter().chain(Some(&key.header).filter(|header| !header.is_empty()))
    {
        require!(
            made_of(header, "-_."),
            "has a malformed header in `key`. Give its name only, as in \"X-Api-Key\"."
        );
    }
    require!(
        !key.prefix.contains(char::is_control),
        "has a control character in `key.prefix`. Remove it."
    );
    for name in RESERVED_PARAMETERS {
        require!(
            !entry.oauth.parameters.contains_key(name),
            "sets `{name}`, which Switchboard sends itself. Remove it from `oauth.parameters`."
        );
    }
    Ok(())
}

/// Whether `text` is one or more ASCII letters, digits and signs from `punctuation`.
pub fn made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

/// The names in braces. Other braces, as in a JSON argument, are plain text.
fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    let braced = template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    braced.filter(|name| made_of(name, "_-"))
}
