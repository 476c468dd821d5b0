//! Remembers the latest launches of a program that took one command, so that they can be repeated.
#![deny(unsafe_code)]

use super::arguments::LocalArguments;
use super::driver::Grid;
use crate::backend::{CachedLaunch, Call, Job};
use crate::range::Extent;
use crate::variant::VariantUsed;

const REMEMBERED: usize = 8;

/// What is needed to queue an entry point, apart from its arrays.
pub struct Command<K: 'static> {
    pub kernel: &'static K,
    pub grid: Grid,
    pub locals: LocalArguments,
}

/// One launch. It does not record which buffers it had, so a call that swaps two still matches.
pub struct CacheEntry<K: 'static> {
    /// The scalar arguments, then what the setup made of them.
    words: Vec<u64>,
    /// The offset and length of each array.
    arrays: Vec<(isize, usize)>,
    group: Option<[usize; 3]>,
    /// The bytes of the `Launch` struct.
    pub launch: Vec<u8>,
    /// `None` while the entry is unused.
    pub sent: Option<(Command<K>, CachedLaunch)>,
}

/// The latest first.
pub struct LaunchCache<K: 'static>(Vec<CacheEntry<K>>);

impl<K> Default for LaunchCache<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K> LaunchCache<K> {
    pub fn find(&mut self, call: &Call) -> Option<&mut CacheEntry<K>> {
        self.0.iter_mut().find(|entry| entry.is_like(call))
    }

    /// All the room is taken the first time, so that later launches allocate nothing.
    pub fn remember(
        &mut self,
        job: &Job,
        range: Extent,
        launch: &[u8],
        command: Command<K>,
        used: VariantUsed,
    ) {
        self.0.resize_with(REMEMBERED, || CacheEntry {
            words: Vec::with_capacity(job.words.len()),
            arrays: Vec::with_capacity(job.arrays.len()),
            group: None,
            launch: Vec::with_capacity(launch.len()),
            sent: None,
        });
        self.0.rotate_right(1);
        let entry = &mut self.0[0];
        job.words.clone_into(&mut entry.words);
        launch.clone_into(&mut entry.launch);
        entry.arrays.clear();
        entry.arrays.extend(job.arrays.iter().map(|array| (array.offset, array.len)));
        entry.group = job.group;
        entry.sent = Some((command, CachedLaunch { proof: job.proof.clone(), range, used }));
    }
}

impl<K> CacheEntry<K> {
    fn is_like(&self, call: &Call) -> bool {
        self.sent.as_ref().is_some_and(|(_, it)| call.range.is_none_or(|range| range == it.range))
            && self.words.iter().zip(call.words).all(|(known, word)| known == word)
            && self.arrays.iter().zip(call.arrays).all(|(known, it)| *known == (it.offset, it.len))
            && self.group == call.group
    }
}
