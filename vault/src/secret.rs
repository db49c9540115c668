//! A value that must not be shown, and its removal from text that might echo it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};

const HIDDEN: &str = "[secret]";

/// Shorter values occur in ordinary text, and replacing them would garble it.
const SHORTEST_SCRUBBED: usize = 6;

/// A key, token or code. It prints and serializes as `[secret]`, except into the vault.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Secret {
    /// Compares digests, so the time taken says nothing about either value.
    fn eq(&self, other: &Self) -> bool {
        crate::Digest::of(self) == crate::Digest::of(other)
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

thread_local! {
    /// Set only while the vault serializes a record, and collects the secrets in it.
    static REVEALED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sealing = REVEALED.with_borrow_mut(|revealed| {
            revealed.as_mut().map(|values| values.push(self.expose().to_owned())).is_some()
        });
        serializer.serialize_str(if sealing { self.expose() } else { HIDDEN })
    }
}

/// Serializes `value` with its secrets in the clear, and lists them.
pub(crate) fn reveal(
    value: &impl Serialize,
) -> serde_json::Result<(serde_json::Value, Vec<String>)> {
    REVEALED.set(Some(Vec::new()));
    let json = serde_json::to_value(value);
    let secrets = REVEALED.take().unwrap_or_default();
    Ok((json?, secrets))
}

/// Replaces each of `secrets` in `text` with a mark.
pub fn scrub<'t>(text: &'t str, secrets: &[Secret]) -> Cow<'t, str> {
    let values = secrets.iter().map(Secret::expose);
    let mut found: Vec<_> =
        values.filter(|value| value.len() >= SHORTEST_SCRUBBED && text.contains(value)).collect();
    // One may hold another, as a database's address holds its host.
    found.sort_unstable_by_key(|value| std::cmp::Reverse(value.len()));
    found.into_iter().fold(Cow::Borrowed(text), |text, value| text.replace(value, HIDDEN).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_itself_only_to_the_vault() {
        let secret = Secret::new("hunter2-canary");
        assert_eq!(format!("{secret:?}"), "[secret]");
        assert_eq!(
            reveal(&secret).unwrap(),
            ("hunter2-canary".into(), vec!["hunter2-canary".into()])
        );
        assert_eq!(serde_json::to_string(&secret).unwrap(), r#""[secret]""#);
    }

    #[test]
    fn scrubbing_removes_every_echo_and_leaves_short_words() {
        let secrets = [Secret::new("sk-canary"), Secret::new("a")];
        assert_eq!(scrub("a sk-canary, sk-canary", &secrets), "a [secret], [secret]");
    }

    #[test]
    fn a_secret_that_holds_another_is_removed_whole() {
        let secrets = [Secret::new("db.internal"), Secret::new("app:canary@db.internal")];
        assert_eq!(scrub("app:canary@db.internal", &secrets), "[secret]");
    }
}
