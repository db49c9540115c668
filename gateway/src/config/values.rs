//! Checks on single values: references, credentials, addresses, numbers and names.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use url::Url;
use vault::Secret;

use super::Problem;
use super::error::{Under, require};
use crate::screening::find_keys;
use crate::servers::{Reference, Template};

/// Looks up an environment variable. An empty one counts as unset.
pub(super) type Var<'v> = &'v dyn Fn(&str) -> Option<String>;

/// Who wrote a value. Only the file may read the environment or leave the sandbox.
#[derive(Clone, Copy)]
pub(super) enum Origin<'v> {
    File(Var<'v>),
    CommandLine,
}

impl Origin<'_> {
    /// A value whose references are resolved each time that it is sent.
    pub fn template(self, text: &str) -> Result<Template, Problem> {
        let template = Template(text.to_owned());
        for reference in template.references() {
            let (Reference::Vault(name) | Reference::Env(name)) = reference;
            if !is_identifier(name) {
                return Err(Problem::new(
                    "has a malformed reference. A name is letters, digits and _, as in ${vault:API_KEY}.",
                ));
            }
            if let Reference::Env(name) = reference {
                self.variable(name)?;
            }
        }
        if template.references().count() < text.matches("${").count() {
            return Err(Problem::new(
                "has a `${` that is no reference. Write ${vault:NAME}, or ${env:NAME} in switchboard.toml.",
            ));
        }
        Ok(template)
    }

    /// A value whose `${env:…}` references are resolved now.
    pub fn expand(self, text: &str) -> Result<String, Problem> {
        let template = Template(text.to_owned());
        let filled = template.fill(|reference| match reference {
            Reference::Env(name) => self.variable(name).ok().map(Secret::new),
            Reference::Vault(_) => None,
        });
        match filled {
            Ok(filled) => Ok(filled.expose().to_owned()),
            Err(Reference::Env(name)) => self.variable(name),
            Err(Reference::Vault(_)) => Err(Problem::new(
                "cannot take ${vault:…}, which works in a server's headers, env and client_secret. Move it there, or use ${env:NAME}.",
            )),
        }
    }

    /// A credential, which must come from the environment.
    pub fn secret(self, text: &str) -> Result<Secret, Problem> {
        if self.template(text)?.references().next().is_none() || !find_keys(text).is_empty() {
            return Err(Problem::new(
                "is a literal credential. Put it in an environment variable, and write \"${env:NAME}\" here.",
            ));
        }
        self.expand(text).map(Secret::new)
    }

    /// An http or https address with no credential in it.
    pub fn address(self, text: &str) -> Result<Url, Problem> {
        let url = Url::parse(self.expand(text)?.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Problem::new("is not a whole address. Start it with https:// or http://.")
        })?;
        if holds_credential(url.as_str()) {
            return Err(Problem::new(
                "holds a credential, and addresses are stored and shown. Take it out; a server can get it in `headers`, as ${vault:NAME}.",
            ));
        }
        Ok(url)
    }

    fn variable(self, name: &str) -> Result<String, Problem> {
        match self {
            Self::File(var) => var(name).ok_or_else(|| {
                let name = crate::prose::label(name);
                Problem::new(format!(
                    "needs the environment variable {name}, which is not set. Set it where Switchboard starts."
                ))
            }),
            Self::CommandLine => Err(Problem::new(
                "uses ${env:…}, which only switchboard.toml may do. Use ${vault:NAME} and `switchboard secret set NAME`.",
            )),
        }
    }
}

/// What a variable or a secret may be called.
pub(crate) fn is_identifier(name: &str) -> bool {
    directory::made_of(name, "_-.")
}

/// Whether a header, variable or option of this name and value spells out a credential.
pub(crate) fn is_literal_credential(name: &str, value: &str) -> bool {
    let template = Template(value.to_owned());
    if template.references().next().is_some() {
        return !find_keys(value).is_empty();
    }
    let is_setting = matches!(value.trim(), "" | "true" | "false" | "0" | "1")
        || value.starts_with(['/', '~', '.']) && !value.contains(['+', '=']);
    holds_credential(value) || names_credential(name) && !is_setting
}

/// Whether text has a key of a known shape in it, or is an address with a password or a key.
fn holds_credential(text: &str) -> bool {
    let in_address = |url: Url| {
        let is_web = matches!(url.scheme(), "http" | "https");
        url.password().is_some()
            || is_web && !url.username().is_empty()
            || url.query_pairs().any(|(name, value)| names_credential(&name) && !value.is_empty())
    };
    !find_keys(text).is_empty() || Url::parse(text).is_ok_and(in_address)
}

/// Judged by the last word, so that `API_KEY` is one and `API_KEY_FILE` or `MAX_TOKENS` is not.
pub(crate) fn names_credential(name: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "apikey",
        "accesskey",
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "authorization",
    ];
    const WORDS: [&str; 7] = ["key", "pat", "pass", "auth", "cookie", "credential", "credentials"];
    let name = name.to_ascii_lowercase();
    let mut words = name.rsplit(['_', '-', '.']);
    let last = words.next().unwrap_or_default();
    let is_label = matches!(words.next(), Some("project" | "space" | "public" | "cache" | "sort"));
    ENDINGS.iter().any(|ending| last.ends_with(ending)) || WORDS.contains(&last) && !is_label
}

pub(super) fn within<N: TryFrom<i64>>(
    number: i64,
    range: RangeInclusive<i64>,
) -> Result<N, Problem> {
    N::try_from(number).ok().filter(|_| range.contains(&number)).ok_or_else(|| {
        Problem::new(format!(
            "is {number}. Give a number from {} to {}.",
            range.start(),
            range.end()
        ))
    })
}

/// Checks the setting `key`, if it is there.
pub(super) fn optional<V, T>(
    key: &str,
    value: Option<V>,
    check: impl FnOnce(V) -> Result<T, Problem>,
) -> Result<Option<T>, Problem> {
    value.map(check).transpose().under(key)
}

/// Checks each entry of a table whose keys are the names of agents or servers.
pub(super) fn by_name<N: FromStr<Err = crate::Error> + Ord, V, T>(
    tables: BTreeMap<String, V>,
    check: impl Fn(&N, V) -> Result<T, Problem>,
) -> Result<BTreeMap<N, T>, Problem> {
    let mut checked = BTreeMap::new();
    for (key, table) in tables {
        let name: N =
            key.parse().map_err(|why| Problem::new(format!("is misnamed: {why}"))).under(&key)?;
        let value = check(&name, table).under(&key)?;
        require!(
            checked.insert(name, value).is_none(),
            &key,
            "is declared twice, since names ignore case. Rename one."
        );
    }
    Ok(checked)
}
