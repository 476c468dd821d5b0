//! Running sums, and the kernels through which the other algorithms number their results.
//!
//! A GPU sums each row of the input, scans those sums, and scans each row from its start. That reads
//! the input twice, but no group ever waits for another.
#![deny(unsafe_code)]

use super::Algorithm;
use super::host::{CHUNK, Host};
use super::lister::{ArrayName, Lister};
use super::overflow::{check, check_running_sums, turn};
use super::recipe::{Implementations, Usage};
use super::tiles::{THREADS, load_tile};
use crate::value::Value;
use crate::{Array, ArrayMut, Number, Result, Scalar, barrier, group_id, local_id, work_group};
use gpu_macros::kernel;
use rayon::prelude::*;

/// The elements of a thread. It is odd, so that threads reach different banks of local memory.
pub const ITEMS: usize = 13;
pub const TILE: usize = THREADS * ITEMS;
/// The elements that one group of a long scan takes.
const ROW: usize = 2 * TILE;

/// The plain Rust of `+` on floats, and of `wrapping_add` on integers.
pub trait Plus: Number {
    fn __plus(self, other: Self) -> Self;
}

#[allow(unsafe_code)]
impl<T: Number> Plus for T {
    #[inline(always)]
    fn __plus(self, other: Self) -> Self {
        // SAFETY: the result has no related type.
        unsafe { Value::op_add(self, other) }
    }
}

/// Sets `out[i]` to the sum of `x[..=i]`. The two must have one length.
///
/// An integer sum that does not fit is a fault [in a debug build](Algorithm::overflow_checks), and
/// otherwise wraps. Floats are added in another order than a loop's, the same on every run.
pub fn inclusive_sum<'a, T: Number>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
) -> Algorithm<'a> {
    let implementations =
        Implementations { kernels: kernels::<T, true>, host: on_host::<T, true>, host_scratch: 0 };
    Algorithm::new("inclusive_sum", implementations)
        .input("x", x)
        .output("out", Usage::Set, out)
        .of_one_length()
}

/// Sets `out[i]` to the sum of `x[..i]`, and is otherwise as [`inclusive_sum`].
pub fn exclusive_sum<'a, T: Number>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
) -> Algorithm<'a> {
    let implementations = Implementations {
        kernels: kernels::<T, false>,
        host: on_host::<T, false>,
        host_scratch: 0,
    };
    Algorithm::new("exclusive_sum", implementations)
        .input("x", x)
        .output("out", Usage::Set, out)
        .of_one_length()
}

fn on_host<T: Number, const IS_INCLUSIVE: bool>(host: &mut Host) -> Result<()> {
    let (x, out) = (host.input::<T>(), host.output::<T>());
    let sums = host
        .spread(x.par_chunks(CHUNK))
        .map(|chunk| chunk.iter().copied().fold(T::ZERO, T::__plus));
    let (mut starts, mut total): (Vec<T>, T) = (sums.collect(), T::ZERO);
    starts.iter_mut().for_each(|it| (*it, total) = (total, total.__plus(*it)));
    host.spread(x.par_chunks(CHUNK).zip(out.par_chunks_mut(CHUNK)).zip(starts)).for_each(
        |((x, out), start)| {
            // A float that is added to the start would lose more than one added to the chunk's own sum.
            let mut sum = T::ZERO;
            for (term, out) in x.iter().zip(out) {
                let next = sum.__plus(*term);
                (*out, sum) = (start.__plus(if IS_INCLUSIVE { next } else { sum }), next);
            }
        },
    );
    let terms = x.get(usize::from(IS_INCLUSIVE)..).unwrap_or_default();
    let additions = out.par_windows(2).zip(terms).with_min_len(CHUNK);
    check(!host.checks::<T>() || host.spread(additions).all(|(sums, it)| turn(sums[0], *it) == 0))
}

fn kernels<T: Number, const IS_INCLUSIVE: bool>(steps: &mut Lister) {
    let (x, mut out) = (steps.argument::<T>(0), steps.argument::<T>(1));
    let (rows, mut unused) = (x.len().div_ceil(ROW), steps.scratch::<T>(0));
    let mut starts = steps.scratch::<T>(0);
    if rows > 1 {
        let mut sums = steps.scratch::<T>(rows);
        steps.add_groups(rows, sum_rows::<T, T>(ROW, &x, &mut sums));
        starts = starts_in_rows(steps, sums, 1, unused);
    }
    steps
        .add_groups(rows, scan_rows::<T, T>(ROW, IS_INCLUSIVE, &x, &starts, &mut out, &mut unused));
    if steps.checks::<T>() {
        steps.add(check_running_sums::<T>(IS_INCLUSIVE.into(), &x, &out));
    }
}

/// Gives the exclusive sums in each of some short rows, and leaves their totals if there is room.
pub fn starts_in_rows<T: Scalar, S: Number>(
    steps: &mut Lister,
    terms: ArrayName<T>,
    rows: usize,
    mut totals: ArrayName<S>,
) -> ArrayName<S> {
    let (mut starts, zeros) = (steps.scratch::<S>(terms.len()), steps.scratch::<S>(0));
    steps.add_groups(
        rows,
        scan_rows::<T, S>(terms.len() / rows, false, &terms, &zeros, &mut starts, &mut totals),
    );
    starts
}

/// Each group sums `width` elements, which is a multiple of a tile.
#[kernel]
pub fn sum_rows<T: Scalar, S: Number>(width: usize, x: &[T], sums: &mut [S]) {
    let mut sum = S::ZERO;
    for tile in 0..width / TILE {
        let (first, me) = (group_id(0) * width + tile * TILE, local_id(0));
        let (own, held) =
            (load_tile::<T, ITEMS>(x, first, me), x.len().saturating_sub(first).min(TILE));
        for item in 0..ITEMS {
            sum = sum.__plus(if item * THREADS + me < held {
                own[item].cast::<S>()
            } else {
                S::ZERO
            });
        }
    }
    let sum = work_group::wrapping_sum(sum);
    if local_id(0) == 0 {
        sums[group_id(0)] = sum;
    }
}

/// Each group scans `width` elements, from its start if there is one and otherwise from zero.
/// Its use of the tile is the same for all data, so users' debug builds need not check that.
#[kernel(allow_races)]
pub fn scan_rows<T: Scalar, S: Number>(
    width: usize,
    is_inclusive: bool,
    x: &[T],
    starts: &[S],
    out: &mut [S],
    totals: &mut [S],
) {
    #[local]
    let mut tile = [S::ZERO; TILE];
    let (me, row) = (local_id(0), group_id(0));
    let end = (row * width + width).min(x.len());
    let mut carried = if row < starts.len() { starts[row] } else { S::ZERO };
    for round in 0..width.div_ceil(TILE) {
        let first = row * width + round * TILE;
        let (own, held) =
            (load_tile::<T, ITEMS>(x, first, me), end.saturating_sub(first).min(TILE));
        for item in 0..ITEMS {
            let at = item * THREADS + me;
            tile[at] = if at < held { own[item].cast::<S>() } else { S::ZERO };
        }
        barrier();
        let (mut sums, mut sum) = ([S::ZERO; ITEMS], S::ZERO);
        for item in 0..ITEMS {
            let next = sum.__plus(tile[me * ITEMS + item]);
            (sums[item], sum) = (if is_inclusive { next } else { sum }, next);
        }
        let before = work_group::wrapping_exclusive_sum(sum);
        for item in 0..ITEMS {
            tile[me * ITEMS + item] = carried.__plus(before.__plus(sums[item]));
        }
        carried = carried.__plus(work_group::broadcast(before.__plus(sum), THREADS - 1));
        for item in 0..ITEMS {
            let at = item * THREADS + me;
            if first + at < end {
                out[first + at] = tile[at];
            }
        }
    }
    if me == 0 && row < totals.len() {
        totals[row] = carried;
    }
}
