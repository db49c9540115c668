//! What a server says in `WWW-Authenticate` when it refuses a request.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// A scheme, or a parameter with a quoted or bare value (RFC 9110, section 11.2). Bare values may
/// hold more than the RFC allows, because servers leave URLs unquoted.
#[expect(clippy::expect_used, reason = "the pattern is a constant")]
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#)
        .expect("the pattern is valid")
});

/// The Bearer challenge of a 401 or 403. It is empty when the server sent none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    /// Where the server describes itself (RFC 9728).
    pub resource_metadata: Option<String>,
    /// The scopes that the refused request needs.
    pub scopes: Vec<String>,
    /// Such as `invalid_token` or `insufficient_scope`.
    pub error: Option<String>,
}

impl Challenge {
    /// Reads one header value, or several joined by commas. Other schemes are passed over.
    pub fn parse(www_authenticate: &str) -> Self {
        let mut challenge = Self::default();
        let mut scheme = "bearer".to_owned();
        for item in ITEM.captures_iter(www_authenticate) {
            let name = item[1].to_ascii_lowercase();
            let Some(value) = item.get(2).or(item.get(3)) else {
                scheme = name;
                continue;
            };
            // None of the three values may hold a backslash, so each one is an escape.
            let value = value.as_str().replace('\\', "");
            match (scheme.as_str(), name.as_str()) {
                ("bearer", "resource_metadata") => challenge.resource_metadata = Some(value),
                ("bearer", "error") => challenge.error = Some(value),
                ("bearer", "scope") => {
                    challenge.scopes = value.split_whitespace().map(str::to_owned).collect();
                }
                _ => {}
            }
        }
        challenge
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let header = r#"Basic realm="a, scope=\"b\"", BEARER Error = insufficient_scope,
            error_description="try scope=admin", scope="read write",
            resource_metadata=https://m.test/prm?tool=x, DPoP error="use_dpop_nonce""#;
        let expected = Challenge {
            resource_metadata: Some("https://m.test/prm?tool=x".into()),
            scopes: vec!["read".into(), "write".into()],
            error: Some("insufficient_scope".into()),
        };
        assert_eq!(Challenge::parse(header), expected);
    }

    #[test]
    fn a_header_that_says_nothing_gives_an_empty_challenge() {
        for header in ["", "Bearer", r#"Bearer realm="x"#, r#"Basic scope="a""#, "=,\"é"] {
            assert_eq!(Challenge::parse(header), Challenge::default(), "{header}");
        }
    }
}
