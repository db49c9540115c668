//! The built-in entries and the operator's own, and the ways to look one up.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use url::Url;

use crate::file::{self, Source};
use crate::search::Index;
use crate::toolkit::{Shelf, Toolkit};
use crate::{Author, DirectoryError, Entry, catalogue};

const MAX_RESULTS: usize = 20;
const MAX_SUGGESTIONS: usize = 5;

/// Every integration that this deployment knows. The built-in entries are parsed, and the index is
/// built, on first use.
#[derive(Debug)]
pub struct Directory {
    /// The operator's entries, in order of id.
    own: Vec<Entry>,
    /// The built-in entries that the operator's do not replace, in order of id.
    built_in: OnceLock<Vec<Entry>>,
    index: OnceLock<Index>,
    toolkits: Shelf,
}

impl Directory {
    pub fn built_in() -> Self {
        Self::with(Vec::new(), Shelf::default())
    }

    pub fn in_home(home: &Path) -> Result<Self, DirectoryError> {
        Self::load(&home.join("directory"))
    }

    /// The built-in entries and those of each `*.toml` in `folder`, which need not exist.
    /// An operator's entry replaces a built-in one with the same id. Toolkits are in `folder/toolkits`.
    pub fn load(folder: &Path) -> Result<Self, DirectoryError> {
        let files = file::read_folder(folder)?;
        let sources: Vec<_> = files.iter().map(|(path, text)| Source { path, text }).collect();
        let mut found = BTreeMap::new();
        for source in &sources {
            for entry in source.entries(Author::Operator)? {
                let (id, offset) = (entry.get_ref().id.clone(), entry.span().start);
                if let Some((_, (first, _))) =
                    found.insert(id.clone(), (entry.into_inner(), (source, offset)))
                {
                    let problem = format!(
                        "`{id}` is also in {}. Rename or remove one.",
                        first.path.display()
                    );
                    return Err(source.invalid(offset, problem));
                }
            }
        }
        let (own, places): (Vec<_>, Vec<_>) = found.into_values().unzip();
        let directory = Self::with(own, Shelf::load(&folder.join("toolkits"))?);
        for (entry, (source, offset)) in directory.own.iter().zip(places) {
            directory
                .check_toolkit(entry)
                .and_then(|()| directory.check_route(entry))
                .map_err(|problem| source.invalid(offset, problem))?;
        }
        Ok(directory)
    }

    fn with(own: Vec<Entry>, toolkits: Shelf) -> Self {
        Self { own, built_in: OnceLock::new(), index: OnceLock::new(), toolkits }
    }

    fn check_toolkit(&self, entry: &Entry) -> Result<(), String> {
        let Some(name) = entry.toolkit.as_ref().filter(|name| !self.toolkits.has(name)) else {
            return Ok(());
        };
        Err(format!(
            "`{}` names the toolkit `{name}`, which is not built in. Write toolkits/{name}.toml in this folder.",
            entry.id
        ))
    }

    fn check_route(&self, entry: &Entry) -> Result<(), String> {
        let Some(target) = &entry.route_to else { return Ok(()) };
        let remedy = match self.get(target).map(|target| &target.route_to) {
            Some(None) => return Ok(()),
            Some(Some(_)) => "is itself a route. Name the service's main entry",
            None => "is not in the directory. Find its id with `switchboard directory search`",
        };
        Err(format!("`{}` is a route to `{target}`, which {remedy}.", entry.id))
    }

    pub fn get(&self, id: &str) -> Option<&Entry> {
        find(&self.own, id).or_else(|| find(self.kept(), id))
    }

    pub fn has_own_entries(&self) -> bool {
        !self.own.is_empty()
    }

    /// A built-in one is parsed when it is first asked for.
    pub fn toolkit(&self, name: &str) -> Option<&Toolkit> {
        self.toolkits.get(name)
    }

    /// The operator's entries and then the built-in ones, each in order of id.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.own.iter().chain(self.kept())
    }

    /// The entries that fit a name, a need or a whole sentence, best first. Empty when nothing
    /// fits.
    pub fn search(&self, query: &str) -> Vec<&Entry> {
        self.at(self.index().search(query)).take(MAX_RESULTS).collect()
    }

    /// The entry whose id, name or alias is `text`, whatever its case, spaces and punctuation.
    pub fn named(&self, text: &str) -> Option<&Entry> {
        self.at(self.index().named(text)).next()
    }

    /// What a guessed id such as `notion-mcp` may have meant.
    pub fn nearest(&self, wrong_id: &str) -> Vec<&Entry> {
        self.at(self.index().nearest(wrong_id)).take(MAX_SUGGESTIONS).collect()
    }

    /// Suggestions for a name that is still being typed. Before the first letter: the operator's
    /// entries, then well-known services.
    pub fn complete(&self, typed: &str) -> Vec<&Entry> {
        if typed.trim().is_empty() {
            let well_known = catalogue::WELL_KNOWN.iter().filter_map(|id| find(self.kept(), id));
            return self.own.iter().chain(well_known).take(MAX_RESULTS).collect();
        }
        self.at(self.index().complete(typed)).take(MAX_RESULTS).collect()
    }

    /// The entry that has this address as its `url`, or else among its `alt_urls`.
    /// A query, a fragment and a closing slash count only where they tell two entries apart.
    pub fn by_url(&self, url: &str) -> Option<&Entry> {
        let wanted = Url::parse(url).ok()?;
        let host = wanted.host_str()?;
        let same = |known: &String| {
            // Spares parsing the many addresses on other hosts.
            known.to_ascii_lowercase().contains(host)
                && Url::parse(known).is_ok_and(|known| {
                    known.origin() == wanted.origin()
                        && known.path().trim_end_matches('/') == wanted.path().trim_end_matches('/')
                })
        };
        (self.entries().find(|entry| entry.url.as_deref() == Some(url)))
            .or_else(|| self.entries().find(|entry| entry.url.iter().any(same)))
            .or_else(|| self.entries().find(|entry| entry.alt_urls.iter().any(same)))
    }

    /// Every entry for the same service as `id`: remote, packaged, toolkit, and last restricted.
    pub fn routes(&self, id: &str) -> Vec<&Entry> {
        let Some(service) = self.get(id).map(Entry::service) else { return Vec::new() };
        let mut routes: Vec<_> =
            self.entries().filter(|entry| entry.service() == service).collect();
        routes.sort_by_key(|entry| {
            let kind = (entry.toolkit.is_some(), entry.package.is_some());
            (entry.is_restricted(), kind, entry.route_to.is_some())
        });
        routes
    }

    fn kept(&self) -> &[Entry] {
        self.built_in.get_or_init(|| {
            let mut entries = catalogue::entries();
            entries.retain(|entry| find(&self.own, &entry.id).is_none());
            entries
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(self.entries()))
    }

    /// The entries at these positions of [`Self::entries`].
    fn at(&self, positions: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Entry> {
        positions
            .into_iter()
            .map(|at| self.own.get(at).unwrap_or_else(|| &self.kept()[at - self.own.len()]))
    }
}

fn find<'a>(sorted: &'a [Entry], id: &str) -> Option<&'a Entry> {
    sorted.binary_search_by(|entry| entry.id.as_str().cmp(id)).ok().map(|at| &sorted[at])
}
