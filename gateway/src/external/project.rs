//! Naming a project: `npm:NAME`, `pypi:NAME`, `mcp:NAME`, `github:OWNER/REPO` or an address.

use std::fmt;

use url::Url;

use crate::screening::find_keys;
use crate::servers::Spec;
use crate::{Error, Result};

/// npm's own limit. It also bounds what a look-up can tell a registry.
const LONGEST_NAME: usize = 214;
const LONGEST_VERSION: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Project {
    Npm(Release),
    Pypi(Release),
    /// An entry of the MCP registry.
    Listing(Release),
    /// The owner, the repository and any folders.
    Github(Vec<String>),
    Page(Url),
}

/// A name and a version that are safe in a path, in a command and on a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Release {
    pub(super) name: String,
    /// The latest when `None`.
    pub(super) version: Option<String>,
}

impl Project {
    /// Whether `text` is meant for a registry, and is neither a server's address nor an entry's id.
    pub fn is_package(text: &str) -> bool {
        ["npm:", "pypi:", "mcp:", "github:"].iter().any(|prefix| text.starts_with(prefix))
            || Url::parse(text).is_ok_and(|url| Self::at(&url).is_some())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if !find_keys(text).is_empty() {
            return Err(Error::refused("That holds a credential, so it was not looked up."));
        }
        let project = match text.split_once(':') {
            Some(("http" | "https", _)) => {
                let url = Spec::unlisted(text)?.target.destination();
                let url = url.parse().map_err(Error::refused)?;
                Some(Self::at(&url).unwrap_or(Self::Page(url)))
            }
            Some((registry, rest)) => Self::of(registry, rest),
            None => None,
        };
        project.ok_or_else(|| {
            Error::refused(
                "That names no project. Write npm:NAME, pypi:NAME or mcp:NAMESPACE/NAME, each with \
                 an exact @VERSION or none, or github:OWNER/REPO, or an https address.",
            )
        })
    }

    pub(super) fn of(registry: &str, text: &str) -> Option<Self> {
        let text = text.replace("==", "@");
        let (name, version) = match text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, "latest")) => (name, None),
            Some((name, version)) => (name, Some(version)),
            None => (text.as_str(), None),
        };
        let scoped = name.strip_prefix('@');
        let parts: Vec<_> = scoped.unwrap_or(name).split('/').collect();
        let fits = name.len() <= LONGEST_NAME && parts.iter().all(|part| is_word(part));
        let release = (fits && version.is_none_or(is_exact))
            .then(|| Release { name: name.into(), version: version.map(Into::into) })?;
        match (registry, scoped, parts.len(), version) {
            ("npm", Some(_), 2, _) | ("npm", None, 1, _) => Some(Self::Npm(release)),
            ("pypi", None, 1, _) => Some(Self::Pypi(release)),
            ("mcp", None, 2, _) => Some(Self::Listing(release)),
            ("github", None, 2.., None) => {
                Some(Self::Github(parts.into_iter().map(Into::into).collect()))
            }
            _ => None,
        }
    }

    /// The project whose page on npm, `PyPI` or GitHub this is. The rest of the address is dropped.
    fn at(url: &Url) -> Option<Self> {
        let path: Vec<_> = url.path_segments()?.filter(|part| !part.is_empty()).collect();
        match (url.host_str()?.trim_start_matches("www."), path.as_slice()) {
            ("npmjs.com", ["package", name @ .., "v", version]) => {
                Self::of("npm", &format!("{}@{version}", name.join("/")))
            }
            ("npmjs.com", ["package", name @ ..]) => Self::of("npm", &name.join("/")),
            ("pypi.org", ["project", release @ ..]) => Self::of("pypi", &release.join("@")),
            ("github.com", [owner, repository, "tree", _, folders @ ..]) => {
                Self::of("github", &[&[*owner, *repository], folders].concat().join("/"))
            }
            ("github.com", [owner, repository]) => {
                Self::of("github", &format!("{owner}/{}", repository.trim_end_matches(".git")))
            }
            _ => None,
        }
    }

    /// The words of its name that may be a service's.
    pub fn words(&self) -> Vec<&str> {
        let name = match self {
            Self::Npm(release) | Self::Pypi(release) => &release.name,
            Self::Listing(release) => release.name.rsplit('/').next().unwrap_or_default(),
            Self::Github(path) => path.last().map_or("", String::as_str),
            Self::Page(url) => url.host_str().and_then(|it| it.rsplit('.').nth(1)).unwrap_or(""),
        };
        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| !["", "mcp", "server"].contains(word)).collect()
    }
}

/// It cannot be an option or `..`, nor a file that npx or uvx would take for the package.
fn is_word(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && directory::made_of(text, "._-")
        && ![".tgz", ".tar", ".gz", ".zip", ".whl"].iter().any(|end| lower.ends_with(end))
}

/// Neither a range nor a tag.
pub(super) fn is_exact(version: &str) -> bool {
    version.len() <= LONGEST_VERSION
        && version.starts_with(|c: char| c.is_ascii_digit())
        && is_word(&version.replace('+', "-"))
        && !version.split('.').any(|part| part.eq_ignore_ascii_case("x"))
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (registry, Release { name, version }) = match self {
            Self::Npm(release) => ("npm", release),
            Self::Pypi(release) => ("pypi", release),
            Self::Listing(release) => ("mcp", release),
            Self::Github(path) => return write!(f, "github:{}", path.join("/")),
            Self::Page(url) => return url.fmt(f),
        };
        write!(f, "{registry}:{name}")?;
        version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_page_names_its_project() {
        for (text, project) in [
            ("npm:@acme/tides@latest", "npm:@acme/tides"),
            ("pypi:tides==1.0", "pypi:tides@1.0"),
            ("https://www.npmjs.com/package/@acme/tides/v/1.2.3?x=1", "npm:@acme/tides@1.2.3"),
            ("https://pypi.org/project/tides/", "pypi:tides"),
            ("https://github.com/acme/tides.git#readme", "github:acme/tides"),
            ("https://github.com/acme/all/tree/main/src/tides", "github:acme/all/src/tides"),
            ("https://github.com.example/acme/tides", "https://github.com.example/acme/tides"),
        ] {
            assert_eq!(Project::parse(text).unwrap().to_string(), project);
        }
    }

    #[test]
    fn only_a_plain_name_and_an_exact_version_pass() {
        let long = format!("npm:{}", "a".repeat(LONGEST_NAME + 1));
        let wrong = "tides npm: npm:--call npm:a/b npm:@a npm:a@^1 npm:a@1.x npm:a@next npm:a@npm:b \
            npm:a.tgz npm:a@1.tgz npm:a?q=1 npm:../a pypi:a[b] pypi:a/b mcp:a github:a github:a/.. \
            file:///a https://me:pw@a.example/";
        for text in wrong.split(' ').chain(["npm:a b", &long]) {
            assert!(Project::parse(text).is_err(), "{text}");
        }
    }
}
