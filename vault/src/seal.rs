//! The sealed format: `version (1) | key id (8) | nonce (12) | AES-256-GCM ciphertext and tag`.

use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::{Aes256Gcm, Nonce};
use secrecy::zeroize::Zeroizing;

use crate::VaultError;

const VERSION: u8 = 1;
const HEADER: usize = 9;
const NONCE: usize = 12;

pub(crate) type Plain = Zeroizing<Vec<u8>>;

#[derive(Clone)]
pub(crate) struct Key(pub Zeroizing<[u8; 32]>);

impl Key {
    pub fn random() -> Self {
        Self(Zeroizing::new(rand::random()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(|bytes| Self(Zeroizing::new(bytes)))
    }

    /// Seals `plain` so that it opens only with the same `context`.
    pub fn seal(&self, id: i64, context: &[&str], plain: &[u8]) -> Result<Vec<u8>, VaultError> {
        let nonce: [u8; NONCE] = rand::random();
        let mut sealed = [&[VERSION][..], &id.to_be_bytes()].concat();
        let payload = Payload { msg: plain, aad: &associated_data(&sealed, context) };
        let body = self.cipher().encrypt(&Nonce::from(nonce), payload);
        sealed.extend(nonce);
        sealed.extend(body.map_err(|_| VaultError::Damaged)?);
        Ok(sealed)
    }

    pub fn open(&self, context: &[&str], sealed: &[u8]) -> Result<Plain, VaultError> {
        let (header, rest) = sealed.split_first_chunk::<HEADER>().ok_or(VaultError::Damaged)?;
        if header[0] > VERSION {
            return Err(VaultError::NewerFormat(header[0]));
        }
        let (nonce, body) = rest.split_first_chunk::<NONCE>().ok_or(VaultError::Damaged)?;
        let payload = Payload { msg: body, aad: &associated_data(header, context) };
        let plain = self.cipher().decrypt(&Nonce::from(*nonce), payload);
        plain.map(Zeroizing::new).map_err(|_| VaultError::Damaged)
    }

    fn cipher(&self) -> Aes256Gcm {
        Aes256Gcm::new((&*self.0).into())
    }
}

/// Each part carries its length, so `["ab", "c"]` and `["a", "bc"]` differ.
fn associated_data(header: &[u8], context: &[&str]) -> Vec<u8> {
    let mut data = header.to_vec();
    for part in context {
        data.extend((part.len() as u64).to_be_bytes());
        data.extend(part.as_bytes());
    }
    data
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_byte_or_cut_is_refused() {
        let key = Key::random();
        let sealed = key.seal(7, &["ab", "c"], b"canary").unwrap();
        assert_eq!(*key.open(&["ab", "c"], &sealed).unwrap(), b"canary");
        assert!(key.open(&["a", "bc"], &sealed).is_err());
        for at in 0..sealed.len() {
            let mut flipped = sealed.clone();
            flipped[at] ^= 1;
            assert!(key.open(&["ab", "c"], &flipped).is_err(), "byte {at}");
            assert!(key.open(&["ab", "c"], &sealed[..at]).is_err(), "length {at}");
        }
    }

    #[test]
    fn each_seal_has_a_fresh_nonce() {
        let key = Key::random();
        assert_ne!(key.seal(1, &[], b"same").unwrap(), key.seal(1, &[], b"same").unwrap());
    }

    #[test]
    fn format_one_still_opens() {
        let sealed = hex::decode("010000000000000001000102030405060708090a0b7eee9b1d7c7df92619d79a484e7f41fb559b0d5c0767134f9c95").unwrap();
        let key = Key::from_bytes(&[7; 32]).unwrap();
        assert_eq!(*key.open(&["person:1", "notes"], &sealed).unwrap(), b"format one");
    }
}
