//! A small map that only grows, and is read without a lock.

use super::{Process, lock};
use std::sync::{Mutex, OnceLock};

pub struct Registry<K, V> {
    first: OnceLock<Box<(K, V, Self)>>,
    /// Held while that is made.
    turn: Mutex<()>,
}

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self { first: OnceLock::new(), turn: Mutex::new(()) }
    }
}

impl<K: Clone + PartialEq, V> Registry<K, V> {
    /// The key's value. `make` must not use this registry.
    #[inline]
    pub(crate) fn get(&self, key: K, make: impl Fn() -> V) -> &V {
        let mut rest = self;
        loop {
            let (found, value, next) =
                &**rest.first.get().unwrap_or_else(|| rest.add(key.clone(), &make));
            if *found == key {
                return value;
            }
            rest = next;
        }
    }

    /// In a forked child the turn may be held for good, so there two threads may both make a value.
    #[cold]
    #[allow(clippy::borrowed_box)]
    fn add(&self, key: K, make: &dyn Fn() -> V) -> &Box<(K, V, Self)> {
        let _turn = (!Process::current().is_forked()).then(|| lock(&self.turn));
        self.first.get().unwrap_or_else(|| {
            let entry = Box::new((key, make(), Self::new()));
            self.first.get_or_init(|| entry)
        })
    }
}
