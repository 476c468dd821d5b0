//! What every dispatch tells its entry point, as the host lays it out and as C declares it.

use crate::range::per_dimension;
use crate::value::bytes_of;

/// The start of the `Launch` struct. Then come the length and offset of each array, then the values.
#[derive(Default)]
pub struct Header {
    /// The work-items of this dispatch.
    pub start: [usize; 3],
    pub end: [usize; 3],
    pub size: [usize; 3],
    /// With reductions: how many groups the work-items would fill, and how many one group does.
    pub tiles: [usize; 3],
    pub share: usize,
    /// Where the totals of this dispatch's first group go; in the fold, how many there are.
    pub partials: usize,
    pub pass: usize,
    /// One bit for each `#[reduce]` array that has local bins.
    pub local_bins: u64,
    /// One bit for each fault slot that this launch depends on.
    pub upstream: u64,
    pub slot: usize,
    pub task: usize,
}

pub const HEADER_WORDS: usize = 19;
pub const HEADER: &str = "ulong start0, start1, start2, end0, end1, end2, size0, size1, size2;
    ulong tiles0, tiles1, tiles2, share, partials, pass, local_bins, upstream, slot, task;";

impl Header {
    pub fn words(&self) -> [u64; HEADER_WORDS] {
        let Self { start, end, size, tiles, .. } = self;
        let mut words = [0; HEADER_WORDS];
        for (at, sizes) in [start, end, size, tiles, &[self.share, self.partials, self.pass]]
            .into_iter()
            .enumerate()
        {
            words[3 * at..3 * at + 3].copy_from_slice(&per_dimension(|it| sizes[it] as u64));
        }
        words[15..].copy_from_slice(&[
            self.local_bins,
            self.upstream,
            self.slot as u64,
            self.task as u64,
        ]);
        words
    }

    /// Changes the last three members in the bytes of a `Launch` struct.
    pub fn rewrite_watch(launch: &mut [u8], upstream: u64, slot: usize, task: usize) {
        let words = [upstream, slot as u64, task as u64];
        launch[8 * (HEADER_WORDS - 3)..8 * HEADER_WORDS].copy_from_slice(bytes_of(&words));
    }
}
