//! Sets, maps and a sort over plain vectors. A kernel's tables are small and mostly grow at their
//! ends. Std's trees and sorts are compiled again for each type, which would lengthen a user's build.

use std::cmp::Ordering;

/// Sorts stably, with one copy of std's sort for all types.
pub fn sort_by_key<T, K: Ord>(all: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(all, |one, other| key(one).cmp(&key(other)));
}

fn sort_by<T>(all: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(all.len(), &|one, other| compare(&all[one], &all[other]));
    swaps.into_iter().enumerate().for_each(|(at, from)| all.swap(at, from));
}

/// For each position in turn, the one to swap it with in order to sort a list.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..len);
    sources.sort_unstable_by(|one, other| compare(*one, *other).then(one.cmp(other)));
    for at in 0..len {
        // An earlier swap has moved that value on.
        while sources[at] < at {
            sources[at] = sources[sources[at]];
        }
    }
    sources
}

/// Some values in the order of their keys, the least first.
pub(crate) fn ranked<T>(mut keyed: Vec<(f64, T)>) -> Vec<T> {
    sort_by(&mut keyed, |one, other| one.0.total_cmp(&other.0));
    keyed.into_iter().map(|it| it.1).collect()
}

/// Distinct values in order, which it gives as a slice.
#[derive(Clone, PartialEq, Debug)]
pub struct Set<T>(Vec<T>);

impl<T: Ord + Copy> Set<T> {
    /// An empty one.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Says whether the value is new.
    #[inline(never)]
    pub fn insert(&mut self, value: T) -> bool {
        self.0.binary_search(&value).map_err(|at| self.0.insert(at, value)).is_err()
    }

    /// Whether it has the value.
    #[inline(never)]
    pub fn contains(&self, value: &T) -> bool {
        self.0.binary_search(value).is_ok()
    }

    /// Keeps only the values that pass the test.
    pub fn retain(&mut self, test: impl FnMut(&T) -> bool) {
        self.0.retain(test);
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Set<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Ord + Copy> Extend<T> for Set<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        for value in values {
            self.insert(value);
        }
    }
}

impl<T: Ord + Copy> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut set = Self::new();
        set.extend(values);
        set
    }
}

impl<T: Ord + Copy> std::ops::BitOr for &Set<T> {
    type Output = Set<T>;

    fn bitor(self, other: Self) -> Set<T> {
        let mut both = self.clone();
        both.extend(other.iter().copied());
        both
    }
}

impl<T: Ord + Copy> std::ops::Sub for &Set<T> {
    type Output = Set<T>;

    fn sub(self, other: Self) -> Set<T> {
        let mut rest = self.clone();
        rest.retain(|value| !other.contains(value));
        rest
    }
}

impl<T> IntoIterator for Set<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Values by their keys, in the keys' order.
#[derive(Clone)]
pub struct Map<K, V>(Vec<(K, V)>);

impl<K: Ord, V> Map<K, V> {
    /// An empty one.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline(never)]
    fn find(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.cmp(key))
    }

    /// The value of a key.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.find(key).ok().map(|at| &self.0[at].1)
    }

    /// Whether the key has a value.
    pub fn contains_key(&self, key: &K) -> bool {
        self.find(key).is_ok()
    }

    /// Gives a key a value, in place of any that it had.
    pub fn insert(&mut self, key: K, value: V) {
        match self.find(&key) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    /// Forgets the key's value, if it has one.
    pub fn remove(&mut self, key: &K) {
        self.0.retain(|it| it.0 != *key);
    }

    /// The value of a key, which is made if it has none.
    pub fn or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let at = self.find(&key).unwrap_or_else(|at| {
            self.0.insert(at, (key, make()));
            at
        });
        &mut self.0[at].1
    }

    /// Each key with its value.
    pub fn pairs(&self) -> &[(K, V)] {
        &self.0
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord, V> std::ops::Index<&K> for Map<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the key has a value")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::{BTreeMap, BTreeSet};

    #[test]
    fn they_agree_with_std() {
        let pairs = Vec::from_iter((0..300).map(|at| (at * at * 31 % 67, at)));
        let (mut ours, mut theirs) = (pairs.clone(), pairs.clone());
        sort_by_key(&mut ours, |it| it.0);
        theirs.sort_by_key(|it| it.0);
        assert_eq!(ours, theirs);
        let keys = pairs.iter().map(|it| it.0);
        assert_eq!(Set::from_iter(keys.clone())[..], Vec::from_iter(BTreeSet::from_iter(keys)));
        let mut map = Map::new();
        pairs.iter().for_each(|(key, value)| map.insert(*key, *value));
        assert_eq!(map.pairs(), Vec::from_iter(BTreeMap::from_iter(pairs)));
    }
}
