//! What the hot path reads, kept until anything is marked as changed.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

use super::Store;
use crate::Result;

/// Past this a cache starts over, so that strangers' lookups cannot fill memory.
const MOST_ENTRIES: usize = 4096;

pub(crate) struct Cache<K, V>(Mutex<(u64, HashMap<K, V>)>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub async fn get(
        &self,
        store: &Store,
        key: K,
        load: impl Future<Output = Result<V>>,
    ) -> Result<V> {
        let generation = store.generation();
        {
            let (filled_in, entries) = &*self.0.lock();
            if let Some(value) = entries.get(&key).filter(|_| *filled_in == generation) {
                return Ok(value.clone());
            }
        }
        let value = Box::pin(load).await?;
        let (filled_in, entries) = &mut *self.0.lock();
        if *filled_in < generation || entries.len() >= MOST_ENTRIES {
            *filled_in = generation.max(*filled_in);
            entries.clear();
        }
        if *filled_in == generation {
            entries.insert(key, value.clone());
        }
        Ok(value)
    }
}
