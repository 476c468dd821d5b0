//! Finds the work-items that can run fast bodies, where the proof of the whole job lacks a check.
//!
//! An index such as `x[i + 1]` under a branch on data is out of bounds only at an edge of the range.
//! A proof for fewer items then clears it, and only the edge needs the checked body.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::kernel::{PerInstance, Role};
use crate::range::{Tile, per_dimension};
use gpu_compiler::Reduction;
use gpu_compiler::proof::{Proof, Question};
use std::sync::Mutex;

/// Less work than this, in the proof's units, does not repay a dozen proofs.
const LEAST_WORK: f64 = 1e6;
/// The widths of an edge that are tried are the powers of this.
const GROWTH: usize = 4;

/// All that an interior depends on: the scalars, lengths, range, items and pass.
type Key = (Vec<u64>, Vec<usize>, [usize; 3], Tile, usize);
type Answer = Option<(Key, Option<Tile>)>;

/// Each kernel's latest answer. No lock is waited for, since a forked child may have inherited it
/// locked.
static ANSWERS: PerInstance<Mutex<Answer>> = PerInstance::new();

/// A box of the job's items for which every check that depends on no data is proved. The job's items
/// may then run out of order. It depends only on the launch, as the order of a total must.
pub fn of(job: &Job) -> Option<Tile> {
    let is_small = job.tile.items() * job.proof.cost < LEAST_WORK;
    #[cfg(feature = "testing")]
    let is_small = is_small && job.force.is_none();
    // Of two zeros that a comparison chooses between, the first item's wins.
    let needs_order = |role| matches!(role, Role::Total(Reduction::Least | Reduction::Greatest));
    if is_small || job.instance.arrays.iter().any(|it| needs_order(it.role)) {
        return None;
    }
    let lens = job.arrays.iter().map(|it| it.len).collect();
    let pass = if job.instance.reads_pass { job.pass } else { 0 };
    let key: Key = (job.words.to_vec(), lens, job.size, job.tile, pass);
    let mut last = ANSWERS.get(job.instance).try_lock().ok();
    if let Some(Some((known, interior))) = last.as_deref()
        && *known == key
    {
        return *interior;
    }
    let interior = grown(job.tile, |tile| {
        let (words, lens, size, passes) = (job.words, &key.1, job.size, pass..pass + 1);
        let question = Question { words, lens, size, items: tile.ranges(), group: [1; 3], passes };
        let proof = Proof::new(job.instance, &question);
        proof.needed_on_host.is_none() && !proof.gave_up
    });
    if let Some(last) = &mut last {
        **last = Some((key, interior));
    }
    interior
}

/// Starts from the middle of `whole`, and moves each face outwards as far as the box stays proved.
fn grown(whole: Tile, is_proved: impl Fn(Tile) -> bool) -> Option<Tile> {
    let margins = whole.size().map(|it| (it + 1) / 4);
    let mut tile = Tile {
        start: per_dimension(|it| whole.start[it] + margins[it]),
        end: per_dimension(|it| whole.end[it] - margins[it]),
    };
    if !is_proved(tile) {
        return None;
    }
    for (dimension, is_start) in (0..3).flat_map(|it| [(it, true), (it, false)]) {
        let widths = std::iter::successors(Some(0), |it| Some((it * GROWTH).max(1)));
        let mut larger = widths.take_while(|it| *it < margins[dimension]).map(|width| {
            let range = match is_start {
                true => whole.start[dimension] + width..tile.end[dimension],
                false => tile.start[dimension]..whole.end[dimension] - width,
            };
            tile.with(dimension, range)
        });
        tile = larger.find(|it| is_proved(*it)).unwrap_or(tile);
    }
    Some(tile)
}

/// The part of a tile that lies in the interior, and the parts outside. Any of them may be empty.
pub fn divide(mut tile: Tile, interior: Tile) -> (Tile, [[Tile; 2]; 3]) {
    let edges = [2, 1, 0].map(|dimension| {
        let (start, end) = (tile.start[dimension], tile.end[dimension]);
        let [first, last] =
            [interior.start, interior.end].map(|it| it[dimension].clamp(start, end));
        let edges = [tile.with(dimension, start..first), tile.with(dimension, last..end)];
        tile = tile.with(dimension, first..last);
        edges
    });
    (tile, edges)
}
