//! Random bearer values, and the digests under which they are stored.

use sha2::{Digest as _, Sha256};

use crate::Secret;

/// The SHA-256 of a bearer value: the only form of one that can be bound to a query.
#[derive(Clone, Debug, PartialEq, Eq, Hash, sqlx::Type, serde::Serialize, serde::Deserialize)]
#[sqlx(transparent, no_pg_array)]
pub struct Digest(String);

impl Digest {
    pub fn of(secret: &Secret) -> Self {
        Self::of_bytes(secret.expose().as_bytes())
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// `prefix` and 190 random bits. Letters and digits only, because chat apps eat underscores.
pub fn random_token(prefix: &str) -> Secret {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    Secret::new(format!("{prefix}{}", draw(ALPHABET, 32)))
}

/// A code that a person can type: 59 random bits, with no characters that look alike.
pub fn random_code() -> Secret {
    Secret::new(draw(b"ABCDEFGHJKMNPQRSTUVWXYZ23456789", 12))
}

pub fn random_digits(count: usize) -> Secret {
    Secret::new(draw(b"0123456789", count))
}

fn draw(alphabet: &[u8], count: usize) -> String {
    (0..count).map(|_| char::from(alphabet[rand::random_range(..alphabet.len())])).collect()
}
