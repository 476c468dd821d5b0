//! A small map that only grows, and is read without a lock.

use super::{Process, lock};
use once_cell::race::OnceBox;
use std::sync::Mutex;

pub struct Registry<K, V> {
    first: OnceBox<(K, V, Self)>,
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
        Self { first: OnceBox::new(), turn: Mutex::new(()) }
    }
}

impl<K: Clone + PartialEq, V> Registry<K, V> {
    /// The key's value. `make` must not use this registry.
    #[inline]
    pub(crate) fn get(&self, key: &K, make: impl Fn() -> V) -> &V {
        let mut rest = self;
        loop {
            let (found, value, next) =
                rest.first.get().unwrap_or_else(|| rest.add(key.clone(), &make));
            if found == key {
                return value;
            }
            rest = next;
        }
    }

    /// The keys, the oldest first.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        std::iter::successors(self.first.get(), |it| it.2.first.get()).map(|it| &it.0)
    }

    /// In a forked child the turn may be held for good, so there two threads may both make a value.
    #[cold]
    fn add(&self, key: K, make: &dyn Fn() -> V) -> &(K, V, Self) {
        let _turn = (!Process::current().is_forked()).then(|| lock(&self.turn));
        self.first.get_or_init(|| Box::new((key, make(), Self::new())))
    }
}
