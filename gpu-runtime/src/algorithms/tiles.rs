//! A tile is the run of elements that a group works on at one time.
#![deny(unsafe_code)]

use crate::Element;
use gpu_macros::device;

/// The work-items of each group. Every GPU allows as many.
pub const THREADS: usize = 256;

/// A thread's element in each of some iterations, where its group takes the tile from `first` on. Past
/// the end, the last element comes again.
#[device]
pub fn load_tile<T: Element, const ITEMS: usize>(all: &[T], first: usize, me: usize) -> [T; ITEMS] {
    let mut own = [all[all.len() - 1]; ITEMS];
    if first + ITEMS * THREADS <= all.len() {
        for item in 0..ITEMS {
            own[item] = all[first + me + item * THREADS];
        }
    } else {
        for item in 0..ITEMS {
            if first + me + item * THREADS < all.len() {
                own[item] = all[first + me + item * THREADS];
            }
        }
    }
    own
}
