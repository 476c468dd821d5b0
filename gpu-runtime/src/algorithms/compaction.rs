//! Keeps the elements whose flag is set.
#![deny(unsafe_code)]

use super::Algorithm;
use super::host::{CHUNK, Host, Moved};
use super::lister::Lister;
use super::outline::Usage;
use super::sums::{starts_of, sum_rows};
use super::tiles::{ITEMS, THREADS, TILE, load_tile};
use crate::{Array, ArrayMut, Element, Result, Total, barrier, group_id, local_id, work_group};
use gpu_macros::kernel;
use rayon::prelude::*;

/// In place of an element's position in its tile's result.
const DROPPED: u16 = u16::MAX;

/// Copies each `x[i]` whose `keep[i]` is set to the start of `out`, in order, and counts them.
///
/// `x` and `keep` must have one length. `out` needs room only for the result, and the rest of it
/// stays as it is.
pub fn compact<'a, T: Element>(
    x: &'a (impl Array<T> + ?Sized),
    keep: &'a (impl Array<bool> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
    count: &'a mut (impl Total<usize> + ?Sized),
) -> Algorithm<'a> {
    let call = Algorithm::new("compact", kernels::<T>, on_host::<T>);
    let call = call.input("x", x).input("keep", keep).of_one_length();
    call.output("out", Usage::SetFirst, out).one("count", Usage::Set, count)
}

fn on_host<T: Element>(host: &mut Host) -> Result<()> {
    let (x, keep) = (host.input::<Moved<T::Stored>>(), host.input::<bool>());
    let (out, count) = (host.output::<Moved<T::Stored>>(), host.output::<usize>());
    let counts =
        host.spread(keep.par_chunks(CHUNK)).map(|flags| flags.iter().filter(|it| **it).count());
    let counts: Vec<usize> = counts.collect();
    let pieces = host.pieces(out, &counts)?;
    host.spread(x.par_chunks(CHUNK).zip(keep.par_chunks(CHUNK)).zip(pieces)).for_each(
        |((x, keep), piece)| {
            // The next element that is kept overwrites one that is not, so no branch goes by a flag.
            let mut next = 0;
            for (element, is_kept) in x.iter().zip(keep) {
                let Some(place) = piece.get_mut(next) else { break };
                *place = *element;
                next += usize::from(*is_kept);
            }
        },
    );
    count[0] = counts.iter().sum();
    Ok(())
}

fn kernels<T: Element>(steps: &mut Lister) {
    let (x, keep) = (steps.argument::<T>(0), steps.argument::<bool>(1));
    let (mut out, count) = (steps.argument::<T>(2), steps.argument::<usize>(3));
    let tiles = x.len().div_ceil(TILE);
    let mut counts = steps.scratch::<u32>(tiles);
    steps.add_groups(tiles, sum_rows::<bool, u32>(TILE, &keep, &mut counts));
    let starts = starts_of(steps, counts, count);
    if out.len() < x.len() {
        steps.add(compacted_length(out.len(), &count).over(1));
    }
    steps.add_groups(tiles, move_kept::<T>(&starts, &keep, &x, &mut out));
}

#[kernel]
fn compacted_length(room: usize, count: &[usize]) {
    assert!(count[0] <= room, "`out` is too short for the result");
}

/// The scan gives each kept element a place of its own, which no proof can see.
#[kernel(allow_races)]
fn move_kept<T: Element>(starts: &[usize], keep: &[bool], x: &[T], out: &mut [T]) {
    #[local]
    let mut places = [0u16; TILE];
    let (me, first, start) = (local_id(0), group_id(0) * TILE, starts[group_id(0)]);
    let (own, flags) =
        (load_tile::<T, ITEMS>(x, first, me), load_tile::<bool, ITEMS>(keep, first, me));
    let held = (x.len() - first).min(TILE);
    for item in 0..ITEMS {
        let at = item * THREADS + me;
        places[at] = (flags[item] & (at < held)) as u16;
    }
    barrier();
    let mut kept = 0u16;
    for item in 0..ITEMS {
        kept = kept.wrapping_add(places[me * ITEMS + item]);
    }
    let mut next = work_group::wrapping_exclusive_sum(kept);
    for item in 0..ITEMS {
        let is_kept = places[me * ITEMS + item];
        places[me * ITEMS + item] = if is_kept == 1 { next } else { DROPPED };
        next = next.wrapping_add(is_kept);
    }
    barrier();
    for item in 0..ITEMS {
        let place = places[item * THREADS + me];
        let at = start.wrapping_add(place as usize);
        if place != DROPPED && at < out.len() {
            out[at] = own[item];
        }
    }
}
