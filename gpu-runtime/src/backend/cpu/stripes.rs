//! Lets threads add their own copies of an array to the common one, each in another stripe.
#![deny(unsafe_code)]

use crate::lock;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Mutex;

/// Fewer elements than this are not worth a stripe of their own.
const LEAST_LEN: usize = 1024;

/// A lock for each of as many stripes as there are threads.
pub struct Stripes(SmallVec<[Mutex<()>; 4]>);

impl Stripes {
    pub fn new(threads: usize) -> Self {
        Self((0..threads).map(|_| Mutex::new(())).collect())
    }

    /// Gives `work` all of `0..len`, in ranges that no other thread has meanwhile for this length.
    pub fn each(&self, thread: usize, len: usize, mut work: impl FnMut(Range<usize>)) {
        let width = len.div_ceil(self.0.len()).max(LEAST_LEN);
        let count = len.div_ceil(width);
        for stripe in (thread..thread + count).map(|it| it % count) {
            let _own = lock(&self.0[stripe]);
            work(stripe * width..len.min((stripe + 1) * width));
        }
    }
}
