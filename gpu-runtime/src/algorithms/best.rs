//! Finds the position of the least or the greatest element.
#![deny(unsafe_code)]

use super::Algorithm;
use super::host::{CHUNK, Host};
use super::lister::Lister;
use super::outline::Usage;
use super::tiles::{THREADS, load_tile};
use crate::{Array, Result, Scalar, Total, group_id, local_id, work_group};
use gpu_macros::{device, kernel};
use rayon::prelude::*;

/// The loads that a thread has in flight.
const ITEMS: usize = 16;
const TILE: usize = THREADS * ITEMS;

/// Sets `index` to the position of the least element: the first of equals.
///
/// NaN is passed over, and if all are NaN it gives 0. An empty `x` is an error.
pub fn argmin<'a, T: Scalar>(
    x: &'a (impl Array<T> + ?Sized),
    index: &'a mut (impl Total<usize> + ?Sized),
) -> Algorithm<'a> {
    search::<T, false>("argmin", x, index)
}

/// Sets `index` to the position of the greatest element, and is otherwise as [`argmin`].
pub fn argmax<'a, T: Scalar>(
    x: &'a (impl Array<T> + ?Sized),
    index: &'a mut (impl Total<usize> + ?Sized),
) -> Algorithm<'a> {
    search::<T, true>("argmax", x, index)
}

fn search<'a, T: Scalar, const IS_MAX: bool>(
    name: &'static str,
    x: &'a (impl Array<T> + ?Sized),
    index: &'a mut (impl Total<usize> + ?Sized),
) -> Algorithm<'a> {
    let call = Algorithm::new(name, kernels::<T, IS_MAX>, on_host::<T, IS_MAX>);
    let call = call.input("x", x).one("index", Usage::Set, index);
    let is_empty = call.outline.params[0].len == 0;
    call.refused_if(is_empty, "`x` is empty, and so has no such element")
}

#[device]
#[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord)]
fn beats<T: Scalar, const IS_MAX: bool>(value: T, best: T) -> bool {
    !(if IS_MAX { value <= best } else { value >= best }) & (value == value)
}

fn on_host<T: Scalar, const IS_MAX: bool>(host: &mut Host) -> Result<()> {
    let (x, index) = (host.input::<T>(), host.output::<usize>());
    let better = |best: T, value: T| if beats::<T, IS_MAX>(value, best) { value } else { best };
    let best_of = |chunk: &[T]| {
        // Each lane is apart from the others, so that they vectorise.
        let (mut lanes, (rows, rest)) = ([chunk[0]; 32], chunk.as_chunks::<32>());
        for row in rows {
            lanes = std::array::from_fn(|at| better(lanes[at], row[at]));
        }
        lanes.iter().chain(rest).copied().fold(chunk[0], better)
    };
    let bests: Vec<T> = host.spread(x.par_chunks(CHUNK)).map(best_of).collect();
    let best = best_of(&bests);
    let position = |all: &[T]| all.iter().position(|it| *it == best);
    index[0] = position(&bests)
        .and_then(|chunk| Some(chunk * CHUNK + position(&x[chunk * CHUNK..])?))
        .unwrap_or(0);
    Ok(())
}

fn kernels<T: Scalar, const IS_MAX: bool>(steps: &mut Lister) {
    let (mut x, mut index) = (steps.argument::<T>(0), steps.argument::<usize>(1));
    let (mut positions, mut unused) = (steps.scratch::<usize>(0), steps.scratch::<T>(0));
    if x.len() > TILE {
        let tiles = x.len().div_ceil(TILE * TILE);
        let rows = x.len().div_ceil(tiles * TILE);
        let (mut bests, mut found) = (steps.scratch::<T>(rows), steps.scratch::<usize>(rows));
        steps.add_groups(
            rows,
            best_of_rows::<T, IS_MAX>(tiles, &x, &positions, &mut bests, &mut found),
        );
        (x, positions) = (bests, found);
    }
    steps.add_groups(1, best_of_rows::<T, IS_MAX>(1, &x, &positions, &mut unused, &mut index));
}

/// Each group searches this many tiles. An element stands for its entry in `positions`, if it has one.
#[kernel]
fn best_of_rows<T: Scalar, const IS_MAX: bool>(
    tiles: usize,
    x: &[T],
    positions: &[usize],
    bests: &mut [T],
    found: &mut [usize],
) {
    let (row, last) = (group_id(0), x.len() - 1);
    let first = row * tiles * TILE + local_id(0);
    let (mut best, mut step) = (x[first.min(last)], 0u32);
    for tile in 0..tiles {
        let own = load_tile::<T, ITEMS>(x, (row * tiles + tile) * TILE, local_id(0));
        for item in 0..ITEMS {
            if beats::<T, IS_MAX>(own[item], best) {
                (best, step) = (own[item], (tile * ITEMS + item) as u32);
            }
        }
    }
    // It is loaded here so that it arrives while the group compares.
    let own = (first + step as usize * THREADS).min(last);
    let position = if own < positions.len() { positions[own] } else { own };
    let of_all = if IS_MAX { work_group::max(best) } else { work_group::min(best) };
    let earliest = work_group::min(if best == of_all { position } else { usize::MAX });
    if local_id(0) == 0 {
        found[row] = if earliest == usize::MAX { 0 } else { earliest };
        if row < bests.len() {
            bests[row] = of_all;
        }
    }
}
