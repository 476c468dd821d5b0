//! Finds integer sums that do not fit their type, in a step of its own after they have wrapped.
//!
//! A sum fits just if its terms, added in a row, wrap as often upward as downward. So the order in
//! which an algorithm adds them does not matter.
#![deny(unsafe_code)]

use super::runs::starts_run;
use super::sums::Plus;
use super::tiles::TILE;
use crate::{Error, ErrorKind, Number, Result, Scalar};
use gpu_macros::{device, kernel};

/// 1 if the addition wraps upward, -1 if it wraps downward, and otherwise 0.
#[device]
pub fn turn<T: Number>(sum: T, term: T) -> i64 {
    let next = sum.__plus(term);
    (next < sum && term > T::ZERO) as i64 - (next > sum && term < T::ZERO) as i64
}

/// How much more often adding the terms as `S` wraps upward than downward.
#[device]
pub fn turns<T: Number, S: Number>(terms: &[T]) -> i64 {
    let (mut sum, mut turns) = (S::ZERO, 0i64);
    for &term in terms {
        let term = term.cast::<S>();
        (sum, turns) = (sum.__plus(term), turns.wrapping_add(turn(sum, term)));
    }
    turns
}

/// The fault of an implementation for the host, unless all its sums fit.
pub fn check(all_fit: bool) -> Result<()> {
    if all_fit { Ok(()) } else { Err(Error::new(ErrorKind::Fault, "attempt to add with overflow")) }
}

/// The term that takes running sums from `at` to the next is `x[at + ahead]`.
#[kernel]
pub fn check_running_sums<T: Number, S: Number>(ahead: usize, x: &[T], sums: &[S]) {
    #[parallel]
    for at in 0..sums.len().saturating_sub(1) {
        assert!(turn(sums[at], x[at + ahead].cast::<S>()) == 0, "attempt to add with overflow");
    }
}

#[kernel]
pub fn count_turns_of_tiles<V: Number, S: Number>(values: &[V], of_tiles: &mut [i32]) {
    #[parallel]
    for tile in 0..values.len() / TILE {
        of_tiles[tile] = turns::<V, S>(&values[tile * TILE..(tile + 1) * TILE]) as i32;
    }
}

/// The first item of each run goes through it. It takes a whole tile in which no run starts in one
/// step, since that tile's lead is its sum.
#[kernel]
pub fn check_runs<K: Scalar, V: Number, S: Number>(
    keys: &[K],
    values: &[V],
    runs_of_tiles: &[u32],
    leads: &[S],
    turns_of_tiles: &[i32],
) {
    #[parallel]
    for first in 0..keys.len() {
        let (mut at, mut sum, mut turns) = (first, S::ZERO, 0i64);
        while at < keys.len() && starts_run(keys, at) == (at == first) {
            let (mut term, mut terms, tile) = (values[at].cast::<S>(), 1, at / TILE);
            if at % TILE == 0 && tile < turns_of_tiles.len() && runs_of_tiles[tile] == 0 {
                (term, terms) = (leads[tile], TILE);
                turns += turns_of_tiles[tile] as i64;
            }
            (at, sum, turns) = (at + terms, sum.__plus(term), turns + turn(sum, term));
        }
        assert!(turns == 0, "attempt to add with overflow");
    }
}
