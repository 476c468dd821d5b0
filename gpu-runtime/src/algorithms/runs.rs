//! Sums the values of each run of equal keys.
//!
//! On a GPU a run belongs to the thread that has its first key. What a thread or a tile has ahead of
//! its first such key is its lead, which is added to the run that is still open.
#![deny(unsafe_code)]

use super::host::{CHUNK, Host};
use super::lister::Lister;
use super::outline::Usage;
use super::overflow::{check, check_runs, count_turns_of_tiles, turns};
use super::sums::{Plus, starts_of};
use super::tiles::{ITEMS, THREADS, TILE};
use super::{Algorithm, Sums};
use crate::{
    Array, ArrayMut, Number, Result, Scalar, Total, barrier, group_id, local_id, work_group,
};
use gpu_macros::{device, kernel};
use rayon::prelude::*;

/// For each run of neighbouring keys that are `==`, gives its first key and the sum of its values.
///
/// `keys` and `values` must have one length. The outputs need room only for the `count` runs, and
/// the rest of them stays as it is. The sums are made in the type of `sums`, which may be
/// [wider](Sums). An integer sum that does not fit is a fault
/// [in a debug build](Algorithm::overflow_checks), and otherwise wraps. Floats may be added in
/// another order than a loop's, the same on every run.
pub fn sum_by_key<'a, K: Scalar, V: Number, S: Number>(
    keys: &'a (impl Array<K> + ?Sized),
    values: &'a (impl Array<V> + ?Sized),
    out_keys: &'a mut (impl ArrayMut<K> + ?Sized),
    sums: &'a mut (impl Sums<V, S> + ?Sized),
    count: &'a mut (impl Total<usize> + ?Sized),
) -> Algorithm<'a> {
    let call = Algorithm::new("sum_by_key", kernels::<K, V, S>, on_host::<K, V, S>);
    let call = call.input("keys", keys).input("values", values).of_one_length();
    let call = call.output("out_keys", Usage::SetFirst, out_keys);
    call.output("sums", Usage::SetFirst, sums).one("count", Usage::Set, count)
}

#[device]
pub fn starts_run<K: Scalar>(keys: &[K], at: usize) -> bool {
    at < keys.len() && (at == 0 || keys[at - 1] != keys[at])
}

fn on_host<K: Scalar, V: Number, S: Number>(host: &mut Host) -> Result<()> {
    let (keys, values) = (host.input::<K>(), host.input::<V>());
    let (out_keys, sums, count) = (host.output::<K>(), host.output::<S>(), host.output::<usize>());
    let heads =
        |chunk: usize| (chunk * CHUNK..chunk * CHUNK + CHUNK).filter(|at| starts_run(keys, *at));
    let chunks = host.spread((0..keys.len().div_ceil(CHUNK)).into_par_iter());
    let counts: Vec<usize> = chunks.clone().map(|chunk| heads(chunk).count()).collect();
    let (out_keys, sums) = (host.pieces(out_keys, &counts)?, host.pieces(sums, &counts)?);
    let is_checked = host.outline.checks::<S>();
    chunks.zip(out_keys).zip(sums).try_for_each(|((chunk, out_keys), sums)| {
        let Some(first) = heads(chunk).next() else { return Ok(()) };
        let mut rest = &values[first..];
        for ((run, key), sum) in keys[first..].chunk_by(|a, b| a == b).zip(out_keys).zip(sums) {
            let terms = rest.split_off(..run.len()).unwrap_or_default();
            (*key, *sum) = (run[0], terms.iter().map(|it| it.cast()).fold(S::ZERO, S::__plus));
            check(!is_checked || turns::<V, S>(terms) == 0)?;
        }
        Ok(())
    })?;
    count[0] = counts.iter().sum();
    Ok(())
}

fn kernels<K: Scalar, V: Number, S: Number>(steps: &mut Lister) {
    let (keys, values) = (steps.argument::<K>(0), steps.argument::<V>(1));
    let (mut out_keys, mut sums, count) =
        (steps.argument::<K>(2), steps.argument::<S>(3), steps.argument::<usize>(4));
    let tiles = keys.len().div_ceil(TILE);
    let (mut counts, mut leads) = (steps.scratch::<u32>(tiles), steps.scratch::<S>(tiles));
    steps.add_groups(tiles, count_runs::<K>(&keys, &mut counts));
    let starts = starts_of(steps, counts, count);
    if out_keys.len().min(sums.len()) < keys.len() {
        steps.add(number_of_runs(out_keys.len(), sums.len(), &count).over(1));
    }
    steps.add_groups(
        tiles,
        sum_runs::<K, V, S>(&starts, &keys, &values, &mut out_keys, &mut sums, &mut leads),
    );
    if tiles > 1 {
        steps.add_groups(tiles, add_leads::<S>(&starts, &leads, &mut sums));
    }
    if steps.outline.checks::<S>() {
        let mut turns = steps.scratch::<i32>(keys.len() / TILE);
        steps.add(count_turns_of_tiles::<V, S>(&values, &mut turns));
        steps.add(check_runs::<K, V, S>(&keys, &values, &counts, &leads, &turns));
    }
}

#[kernel]
fn number_of_runs(room_for_keys: usize, room_for_sums: usize, count: &[usize]) {
    assert!(count[0] <= room_for_keys, "`out_keys` is too short for the result");
    assert!(count[0] <= room_for_sums, "`sums` is too short for the result");
}

#[kernel]
fn count_runs<K: Scalar>(keys: &[K], counts: &mut [u32]) {
    let mut count = 0u32;
    for item in 0..ITEMS {
        count = count
            .wrapping_add(
                starts_run(keys, group_id(0) * TILE + item * THREADS + local_id(0)) as u32
            );
    }
    let count = work_group::wrapping_sum(count);
    if local_id(0) == 0 {
        counts[group_id(0)] = count;
    }
}

/// Only the item at which a run starts writes its key and its sum, which no proof can see.
#[kernel(allow_races)]
fn sum_runs<K: Scalar, V: Number, S: Number>(
    starts: &[usize],
    keys: &[K],
    values: &[V],
    out_keys: &mut [K],
    sums: &mut [S],
    leads: &mut [S],
) {
    #[local]
    let mut lead_of = [S::ZERO; THREADS];
    #[local]
    let mut has_run = [false; THREADS];
    let (me, tile) = (local_id(0), group_id(0));
    let (first, room) = (tile * TILE + me * ITEMS, out_keys.len().min(sums.len()));
    let mut count = 0u32;
    for item in 0..ITEMS {
        count = count.wrapping_add(starts_run(keys, first + item) as u32);
    }
    let mut run = starts[tile]
        .wrapping_add(work_group::wrapping_exclusive_sum(count) as usize)
        .wrapping_sub(1);
    let (mut sum, mut lead, mut is_own) = (S::ZERO, S::ZERO, false);
    for item in 0..ITEMS {
        let at = (first + item).min(keys.len() - 1);
        if starts_run(keys, first + item) {
            if !is_own {
                lead = sum;
            } else if run < room {
                sums[run] = sum;
            }
            (sum, is_own, run) = (S::ZERO, true, run.wrapping_add(1));
            if run < room {
                out_keys[run] = keys[at];
            }
        }
        if first + item < values.len() {
            sum = sum.__plus(values[at].cast::<S>());
        }
    }
    (lead_of[me], has_run[me]) = (if is_own { lead } else { sum }, is_own);
    barrier();
    if is_own || me == 0 {
        for other in (me..THREADS - 1).take_while(|it| *it == me || !has_run[*it]) {
            sum = sum.__plus(lead_of[other + 1]);
        }
    }
    if is_own && run < room {
        sums[run] = sum;
    }
    if me == 0 {
        leads[tile] = if is_own { lead } else { sum };
    }
}

/// Of the tiles whose leads belong to one run, the first adds them all. So no two groups touch one
/// sum, which no proof can see.
#[kernel(allow_races)]
fn add_leads<V: Number>(starts: &[usize], leads: &[V], sums: &mut [V]) {
    let (tile, last) = (group_id(0), starts.len() - 1);
    let (run, is_first) =
        (starts[tile].wrapping_sub(1), starts[tile.saturating_sub(1)] != starts[tile]);
    let (mut at, mut sum, mut belongs) = (tile + local_id(0), V::ZERO, is_first);
    while work_group::all(belongs) {
        belongs = at <= last && starts[at.min(last)] == starts[tile];
        if belongs {
            sum = sum.__plus(leads[at.min(last)]);
        }
        at = at.wrapping_add(THREADS);
    }
    let sum = work_group::wrapping_sum(sum);
    if is_first && local_id(0) == 0 && run < sums.len() {
        sums[run] = sums[run].__plus(sum);
    }
}
