//! How every scan runs, on a GPU and on the host. Its function need not commute, and has no neutral value.
//!
//! A GPU combines each row of the input, scans those totals, and scans each row from its start. That
//! reads the input twice, but no group ever waits for another. The host does the same with chunks.
#![deny(unsafe_code)]

use super::host::{CHUNK, Host};
use super::lister::{ArrayName, Lister};
use super::tiles::{ITEMS, THREADS, TILE};
use crate::value::Value;
use crate::{DeviceFn, Element, barrier, device_fn, group_id, local_id, local_size};
use gpu_macros::kernel;
use rayon::prelude::*;

/// What comes ahead of a scan's terms.
#[derive(Clone, Copy)]
pub enum Start<S> {
    Nothing,
    /// A value, and each result ends with its own term.
    Inclusive(S),
    /// A value, and each result ends with the term before its own.
    Exclusive(S),
}

impl<S: Copy> Start<S> {
    fn value(self) -> Option<S> {
        match self {
            Self::Nothing => None,
            Self::Inclusive(value) | Self::Exclusive(value) => Some(value),
        }
    }

    /// How far each result is behind its last term.
    fn shift(self) -> usize {
        matches!(self, Self::Exclusive(_)).into()
    }
}

/// The values that a group keeps in local memory take at most this.
const LOCAL_BYTES: usize = 30 << 10;

/// How the groups that scan values of a type are laid out.
pub trait Shape: Element {
    /// The work-items of a group are 4 to this power.
    const LEVELS: usize = {
        let room = LOCAL_BYTES / (3 * size_of::<Self::Stored>() + 1);
        if room >= THREADS { THREADS.ilog(4) as usize } else { (room | 1).ilog(4) as usize }
    };
    const THREADS: usize = 1 << (2 * Self::LEVELS);
    /// The terms of a thread. It is odd, so that threads reach different banks of local memory.
    const ITEMS: usize = match size_of::<Self::Stored>() {
        ..=8 => ITEMS,
        9..=16 => 5,
        17..=24 => 3,
        _ => 1,
    };
    const TILE: usize = Self::THREADS * Self::ITEMS;
    /// The terms that one group of a long scan takes.
    const ROW: usize = (2 * TILE).next_multiple_of(Self::TILE);
}

impl<S: Element> Shape for S {}

/// One launch of [`scan_rows`]. An array that is left out is not wanted.
pub struct Rows<T, S> {
    pub x: ArrayName<T>,
    pub count: usize,
    pub width: usize,
    /// That of the first row.
    pub start: Start<S>,
    /// What each further row starts from. Without these it starts from nothing.
    pub starts: Option<ArrayName<S>>,
    pub out: Option<ArrayName<S>>,
    pub totals: Option<ArrayName<S>>,
}

impl<T: Element, S: Element> Rows<T, S> {
    /// All of an array as one row.
    pub fn one(x: ArrayName<T>, start: Start<S>) -> Self {
        Self { x, count: 1, width: x.len(), start, starts: None, out: None, totals: None }
    }

    /// The first rows of a long array.
    fn first(x: ArrayName<T>, count: usize, start: Start<S>) -> Self {
        Self { count, width: S::ROW, ..Self::one(x, start) }
    }

    /// `lift` makes a term of each element.
    pub fn add(
        self,
        steps: &mut Lister,
        lift: impl DeviceFn<Closure: Fn(T) -> S>,
        f: impl DeviceFn<Closure: Fn(S, S) -> S>,
    ) {
        let Self { x, count, width, start, .. } = self;
        // Only a total needs the last term of an exclusive scan, and `f` might fault for it.
        let terms = x.len().saturating_sub(if self.totals.is_some() { 0 } else { start.shift() });
        let [starts, mut out, mut totals] =
            [self.starts, self.out, self.totals].map(|it| it.unwrap_or_else(|| steps.scratch(0)));
        let first = start.value().unwrap_or_else(|| Value::to_user(&S::Stored::ZEROED));
        let (has_first, shift) = (start.value().is_some(), start.shift());
        let launch = scan_rows::<T, S, _, _>(
            width,
            terms,
            shift,
            first,
            has_first,
            &x,
            &starts,
            &mut out,
            &mut totals,
            lift,
            f,
        );
        steps.add(launch.over(count.saturating_mul(S::THREADS)).group(S::THREADS));
    }
}

pub fn unchanged<T: Element>() -> impl DeviceFn<Closure: Fn(T) -> T> {
    device_fn!(|it: T| it)
}

/// How many rows come before the last.
pub fn rows_ahead<S: Element>(len: usize) -> usize {
    len.saturating_sub(1) / S::ROW
}

/// Gives the total of each of the first rows.
pub fn totals_of_rows<T: Element>(
    steps: &mut Lister,
    x: ArrayName<T>,
    count: usize,
    f: impl DeviceFn<Closure: Fn(T, T) -> T>,
) -> ArrayName<T> {
    let totals = steps.scratch(count);
    if count > 0 {
        let rows = Rows { totals: Some(totals), ..Rows::first(x, count, Start::Nothing) };
        rows.add(steps, unchanged::<T>(), f);
    }
    totals
}

/// Scans an array, given the totals of its [`rows_ahead`]. `keep` gives a total as it is; where it has
/// the type of `lift`, one kernel serves both steps.
pub fn scan_from_totals<T: Element, S: Element>(
    steps: &mut Lister,
    (x, totals, out): (ArrayName<T>, ArrayName<S>, ArrayName<S>),
    start: Start<S>,
    (lift, keep): (impl DeviceFn<Closure: Fn(T) -> S>, impl DeviceFn<Closure: Fn(S) -> S>),
    f: impl DeviceFn<Closure: Fn(S, S) -> S>,
) {
    let (starts, count) = (Some(steps.scratch(totals.len())), x.len().div_ceil(S::ROW));
    if count > 1 {
        let start = start.value().map_or(Start::Nothing, Start::Inclusive);
        Rows { out: starts, ..Rows::one(totals, start) }.add(steps, keep, f);
    }
    Rows { starts, out: Some(out), ..Rows::first(x, count, start) }.add(steps, lift, f);
}

/// Each group scans `width` of the first `terms` elements, a tile at a time. A thread scans its own part
/// of the tile, and then the group scans the totals of those parts, four at a time.
/// Its use of local memory is the same for all data, so users' debug builds need not check that.
#[kernel(allow_races)]
#[allow(clippy::too_many_arguments)]
fn scan_rows<T: Element, S: Shape, L: Fn(T) -> S, F: Fn(S, S) -> S>(
    width: usize,
    terms: usize,
    shift: usize,
    first: S,
    has_first: bool,
    x: &[T],
    starts: &[S],
    out: &mut [S],
    totals: &mut [S],
    lift: L,
    f: F,
) {
    #[local]
    let mut tile = [first; local_size(0) * S::ITEMS];
    // Each level reads one half, and writes the other.
    #[local]
    let mut parts = [first; local_size(0) * 2];
    let (me, row) = (local_id(0), group_id(0));
    let (mut carried, mut has_carried) = (first, has_first);
    if row > 0 && row - 1 < starts.len() {
        (carried, has_carried) = (starts[row - 1], true);
    }
    let end = row * width + width;
    for round in 0..width.div_ceil(S::TILE) {
        let begin = row * width + round * S::TILE;
        let held = end.min(terms).saturating_sub(begin).min(S::TILE);
        // A whole tile's loads are at fixed distances from one address.
        if begin + S::TILE <= x.len() {
            for item in 0..S::ITEMS {
                tile[item * S::THREADS + me] = lift(x[begin + me + item * S::THREADS]);
            }
        } else {
            for item in 0..S::ITEMS {
                let at = item * S::THREADS + me;
                tile[at] = lift(x[(begin + at).min(x.len() - 1)]);
            }
        }
        barrier();
        let (own, mut part) = (me * S::ITEMS, tile[me * S::ITEMS]);
        if me == 0 && has_carried && held > 0 {
            part = f(carried, part);
            tile[0] = part;
        }
        for item in 1..S::ITEMS {
            if own + item < held {
                part = f(part, tile[own + item]);
                tile[own + item] = part;
            }
        }
        parts[me] = part;
        for level in 0..S::LEVELS {
            barrier();
            for step in 1..4 {
                let reach = step << (2 * level);
                if own < held && reach <= me {
                    part = f(parts[level % 2 * S::THREADS + me.saturating_sub(reach)], part);
                }
            }
            parts[(level + 1) % 2 * S::THREADS + me] = part;
        }
        barrier();
        let scanned = S::LEVELS % 2 * S::THREADS;
        for item in 0..S::ITEMS {
            let at = item * S::THREADS + me;
            if begin + at < end && begin + at < out.len() {
                let last = at.saturating_sub(shift);
                let mut result = if at < shift { carried } else { tile[last] };
                if last >= S::ITEMS {
                    result = f(parts[scanned + (last / S::ITEMS).saturating_sub(1)], result);
                }
                out[begin + at] = result;
            }
        }
        if held > 0 {
            (carried, has_carried) = (parts[scanned + held.saturating_sub(1) / S::ITEMS], true);
        }
        barrier();
    }
    if me == 0 && row < totals.len() {
        totals[row] = carried;
    }
}

impl Host<'_> {
    /// What the terms of each chunk combine to.
    pub fn totals_of_chunks<X: Copy + Sync, S: Send>(
        &self,
        x: &[X],
        lift: impl Fn(X) -> S + Sync,
        f: impl Fn(S, S) -> S + Sync,
    ) -> Vec<S> {
        let total =
            |chunk: &[X]| chunk[1..].iter().fold(lift(chunk[0]), |all, it| f(all, lift(*it)));
        self.spread(x.par_chunks(CHUNK)).map(total).collect()
    }

    /// The pair makes a term of an element of `x`, and an element of `out` of a result.
    pub fn scan<X: Copy + Sync, S: Copy + Send + Sync, O: Send>(
        &self,
        mut x: &[X],
        mut out: &mut [O],
        start: Start<S>,
        (lift, store): (impl Fn(X) -> S + Sync, impl Fn(S) -> O + Sync),
        f: impl Fn(S, S) -> S + Sync,
    ) {
        if let (Start::Exclusive(first), [terms @ .., _]) = (start, x) {
            out[0] = store(first);
            (x, out) = (terms, &mut out[1..]);
        }
        let (ahead, mut starts) = (x.len().saturating_sub(1) / CHUNK * CHUNK, vec![start.value()]);
        for (at, total) in self.totals_of_chunks(&x[..ahead], &lift, &f).into_iter().enumerate() {
            starts.push(Some(starts[at].map_or(total, |start| f(start, total))));
        }
        let chunks = x.par_chunks(CHUNK).zip(out.par_chunks_mut(CHUNK)).zip(starts);
        self.spread(chunks).for_each(|((x, out), start)| {
            // A float that is added to the start would lose more than one added to the chunk's own sum.
            let result = |part| store(start.map_or(part, |start| f(start, part)));
            let mut part = lift(x[0]);
            out[0] = result(part);
            for (term, out) in x[1..].iter().zip(&mut out[1..]) {
                part = f(part, lift(*term));
                *out = result(part);
            }
        });
    }
}
