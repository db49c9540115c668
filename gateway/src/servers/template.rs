//! A header or environment value with references: `Bearer ${vault:BROKER_KEY}`.

use serde::{Deserialize, Serialize};
use vault::Secret;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference<'t> {
    /// One of the agent's named secrets.
    Vault(&'t str),
    /// A variable of the gateway's own environment. Only the configuration file may name one.
    Env(&'t str),
}

impl Template {
    pub fn references(&self) -> impl Iterator<Item = Reference<'_>> {
        self.pieces().filter_map(|(_, reference)| reference)
    }

    /// Replaces each reference once, so a value that looks like a reference stays as it is.
    /// Fails with the first reference that has no value.
    pub fn fill<'t>(
        &'t self,
        value: impl Fn(Reference<'t>) -> Option<Secret>,
    ) -> Result<Secret, Reference<'t>> {
        let mut filled = String::new();
        for (text, reference) in self.pieces() {
            filled.push_str(text);
            if let Some(reference) = reference {
                filled.push_str(value(reference).ok_or(reference)?.expose());
            }
        }
        Ok(Secret::new(filled))
    }

    /// Each run of plain text, with the reference that follows it.
    fn pieces(&self) -> impl Iterator<Item = (&str, Option<Reference<'_>>)> {
        let mut rest = Some(self.0.as_str());
        std::iter::from_fn(move || {
            let text = rest.take()?;
            let found = text
                .match_indices("${")
                .find_map(|(at, _)| Some((at, leading_reference(&text[at + 2..])?)));
            let Some((at, (reference, after))) = found else { return Some((text, None)) };
            rest = Some(after);
            Some((&text[..at], Some(reference)))
        })
    }
}

fn leading_reference(text: &str) -> Option<(Reference<'_>, &str)> {
    match (text.strip_prefix("vault:"), text.strip_prefix("env:")) {
        (Some(rest), _) => {
            rest.split_once('}').map(|(name, after)| (Reference::Vault(name), after))
        }
        (_, rest) => rest?.split_once('}').map(|(name, after)| (Reference::Env(name), after)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_once_and_other_dollars_stay() {
        let template = Template("$5 ${HOME} ${vault:A}-${env:B}${".into());
        let filled = template.fill(|reference| match reference {
            Reference::Vault("A") => Some(Secret::new("${env:B}$1")),
            _ => Some(Secret::new("b")),
        });
        assert_eq!(filled.unwrap().expose(), "$5 ${HOME} ${env:B}$1-b${");
        assert_eq!(template.fill(|_| None), Err(Reference::Vault("A")));
    }
}
