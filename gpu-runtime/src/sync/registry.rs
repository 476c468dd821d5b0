//! A small map that only grows, and is read without a lock.

use std::sync::OnceLock;

pub struct Registry<K, V>(OnceLock<Box<(K, V, Self)>>);

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: Copy + PartialEq, V> Registry<K, V> {
    /// The key's value. `make` is called at most once for a key, and must not use this registry.
    #[inline]
    pub(crate) fn get(&self, key: K, make: impl Fn() -> V) -> &V {
        let mut rest = self;
        loop {
            let (found, value, next) =
                &**rest.0.get_or_init(|| Box::new((key, make(), Self::new())));
            if *found == key {
                return value;
            }
            rest = next;
        }
    }
}
