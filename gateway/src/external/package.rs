//! A package as it would be run: its pinned command, and what its form asks for.

use std::collections::BTreeMap;

use directory::{Auth, Package, Runtime};

use crate::config::names_credential;
use crate::servers::{Sandbox, Spec, Target};

const MOST_VARIABLES: usize = 20;
const LONGEST_VARIABLE: usize = 64;

/// These variables would change what the command runs, or where it comes from.
const RUNNER_PREFIXES: [&str; 10] =
    ["NODE_", "NPM_", "UV_", "PIP_", "PYTHON", "LD_", "SSL_", "XDG_", "BASH_", "GCONV_"];
const RUNNER_NAMES: [&str; 6] = ["PATH", "HOME", "SHELL", "ENV", "LOCPATH", "GLIBC_TUNABLES"];

/// Where nothing says which a variable is, these anywhere in its name make it a key.
const SECRET_WORDS: &str =
    "KEY TOKEN SECRET PASS PWD AUTH CREDENTIAL CONNECTION DSN URI COOKIE SESSION WEBHOOK";

#[derive(Clone, Debug)]
pub(crate) struct Runnable {
    pub package: Package,
    /// The `{variables}` in its arguments, with their labels.
    pub(super) variables: BTreeMap<String, String>,
}

impl Runnable {
    /// `version` is the registry's word, so it is checked here.
    pub(super) fn new(runtime: Runtime, name: &str, version: &str) -> Result<Self, String> {
        // To npm, `1.2` is a range.
        let whole = runtime != Runtime::Npx || version.split('.').count() >= 3;
        if !whole || !super::project::is_exact(version) {
            return Err("Its registry gives no exact version to pin.".into());
        }
        let package = Package {
            runtime,
            name: name.into(),
            version: version.into(),
            args: Vec::new(),
            secrets: Vec::new(),
            settings: Vec::new(),
            env: BTreeMap::new(),
            network: None,
        };
        Ok(Self { package, variables: BTreeMap::new() })
    }

    /// npm and `PyPI` do not say which variables a package reads. A server's README nearly always
    /// shows a client's configuration, so they are taken from its first `"env": {…}`.
    pub(super) fn documented_by(mut self, readme: &str) -> Self {
        let block = readme
            .split("\"env\"")
            .skip(1)
            .find_map(|rest| rest.trim_start().strip_prefix(':')?.trim_start().strip_prefix('{'));
        let mut pieces = block.unwrap_or_default().split('"').skip(1);
        let is_empty = block.is_none_or(|block| block.trim_start().starts_with('}'));
        while !is_empty && let (Some(quoted), Some(after)) = (pieces.next(), pieces.next()) {
            if after.trim_start().starts_with(':') {
                self.ask_for(quoted);
            }
            if after.contains('}') {
                break;
            }
        }
        self
    }

    pub(super) fn ask_for(&mut self, name: &str) {
        let upper = name.to_ascii_uppercase();
        if names_credential(name) || SECRET_WORDS.split(' ').any(|word| upper.contains(word)) {
            self.ask_for_key(name);
        } else if self.may_ask_for(name) {
            self.package.settings.push(name.into());
        }
    }

    pub(super) fn ask_for_key(&mut self, name: &str) {
        if self.may_ask_for(name) {
            self.package.secrets.push(name.into());
        }
    }

    fn may_ask_for(&self, name: &str) -> bool {
        let upper = name.to_ascii_uppercase();
        is_variable(name)
            && self.package.secrets.len() + self.package.settings.len() < MOST_VARIABLES
            && !self.package.secrets.iter().chain(&self.package.settings).any(|known| known == name)
            && !RUNNER_PREFIXES.iter().any(|prefix| upper.starts_with(prefix))
            && !RUNNER_NAMES.contains(&upper.as_str())
            && !upper.ends_with("_PROXY")
    }

    /// It has no reference to a stored secret, and no workspace.
    pub fn spec(&self) -> Spec {
        let registry = if self.package.runtime == Runtime::Npx { "npm" } else { "PyPI" };
        Spec {
            // A package named after a service must not pass for that service on a card.
            title: format!("{} from {registry}", self.package.name),
            target: Target::running(&self.package, Sandbox::External),
            variables: self.variables.clone(),
            auth: vec![if self.package.secrets.is_empty() { Auth::None } else { Auth::ApiKey }],
            ..Spec::default()
        }
    }
}

pub(super) fn is_variable(name: &str) -> bool {
    name.len() <= LONGEST_VARIABLE && directory::made_of(name, "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_readme_names_keys_and_settings_but_none_that_steers_the_runner() {
        let read = |readme| {
            let found = Runnable::new(Runtime::Npx, "a", "1.0.0").unwrap().documented_by(readme);
            format!("{:?} {:?}", found.package.secrets, found.package.settings).replace('"', "")
        };
        let readme = r#"{"env": {"API_KEY": "${input:key}", "NODE_OPTIONS": "-r x", "a b": "",
            "npm_config_registry": "x", "REGION": "eu"}, "other": "x"}"#;
        assert_eq!(read(readme), "[API_KEY] [REGION]");
        assert_eq!(read(r#"{"env": {}, "disabled": false}"#), "[] []");
        assert_eq!(read(r#"Set "env" as you like: "A": "b""#), "[] []");
        let later =
            r#"Fill in "env" below. {"env": {"ACME_PAT": "", "WEBHOOK_URL": "", "DB_PATH": ""}}"#;
        assert_eq!(read(later), "[ACME_PAT, WEBHOOK_URL] [DB_PATH]");
    }
}
