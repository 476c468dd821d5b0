//! A tile is the run of elements that a group works on at one time.
#![deny(unsafe_code)]

use crate::Element;
use gpu_macros::device;

/// The work-items of each group. Every GPU allows as many.
pub const THREADS: usize = 256;
/// The elements of a thread. It is odd, so that threads reach different banks of local memory.
pub const ITEMS: usize = 13;
pub const TILE: usize = THREADS * ITEMS;

/// A thread's element in each of some iterations, where its group takes the tile from `first` on. Past
/// the end, the last element comes again.
#[device]
pub fn load_tile<T: Element, const N: usize>(all: &[T], first: usize, me: usize) -> [T; N] {
    let mut own = [all[all.len() - 1]; N];
    if first + N * THREADS <= all.len() {
        for item in 0..N {
            own[item] = all[first + me + item * THREADS];
        }
    } else {
        for item in 0..N {
            if first + me + item * THREADS < all.len() {
                own[item] = all[first + me + item * THREADS];
            }
        }
    }
    own
}
