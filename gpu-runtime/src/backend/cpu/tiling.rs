//! The shapes of a job's chunks, and which body runs each part of one.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::body::{Body, Fast, Flow};
use crate::range::{Tile, per_dimension};

/// The rows of a tall chunk, which reuse the cache lines that the first of them loads.
const TALL: usize = 64;
/// The columns that the rows of a tall chunk take at a time, if work-items run one by one.
const STRIP: usize = 64;

/// A job's range, cut into chunks.
pub struct Tiling {
    /// The part of the range that is cut. The chunks at its far edges take the rest too.
    cut: Tile,
    end: [usize; 3],
    chunk: [usize; 3],
    has_strips: bool,
    pub count: usize,
}

impl Tiling {
    /// About `wanted` chunks, each a multiple of `unit` but for the edges.
    pub fn new(job: &Job, mut unit: [usize; 3], wanted: usize, threads: usize) -> Self {
        let (mut cut, size) = (job.tile, job.tile.size());
        let is_free = !job.instance.is_grouped && !job.instance.reduces();
        let has_strips = job.proof.strides.are_crossed
            && size[1] > 1
            && job.tile.items() >= (STRIP * threads) as f64
            && is_free
            && unit == [1; 3]
            && job.proof.shared_array().is_none();
        if wanted == 1 && !has_strips && unit[1] == 1 {
            return Self { cut, end: cut.end, chunk: size, has_strips, count: 1 };
        }
        if is_free {
            cut = cut.split_multiple(0, unit[0]).0.split_multiple(1, unit[1]).0;
        }
        if has_strips || (is_free && unit[1] > 1) {
            unit[0] = if has_strips { STRIP } else { unit[0] };
            // A narrow range needs its rows to share out.
            let bands = wanted.min(4 * threads).div_ceil(size[0].div_ceil(unit[0]) * size[2]);
            unit[1] = (size[1] / bands).clamp(1, TALL).next_multiple_of(unit[1]);
        }
        let chunk = chunk_size(&cut, unit, wanted);
        Self {
            cut,
            end: job.tile.end,
            chunk,
            has_strips,
            count: cut.counts(chunk).iter().product(),
        }
    }

    /// Runs the pieces of a chunk in order.
    pub fn each_piece(&self, number: usize, mut run: impl FnMut(Tile) -> Flow) -> Flow {
        let mut chunk = self.cut.piece(self.chunk, number);
        chunk.end = per_dimension(|it| {
            if chunk.end[it] == self.cut.end[it] { self.end[it] } else { chunk.end[it] }
        });
        if self.has_strips { chunk.pieces([STRIP, TALL, 1]).try_for_each(run) } else { run(chunk) }
    }
}

/// A multiple of `unit` that cuts the tile into about `wanted` chunks, with rows as long as can be.
fn chunk_size(tile: &Tile, unit: [usize; 3], wanted: usize) -> [usize; 3] {
    let counts = tile.counts(unit);
    let mut units_left = counts.iter().product::<usize>().div_ceil(wanted);
    per_dimension(|dimension| {
        let taken = units_left.clamp(1, counts[dimension]);
        units_left /= counts[dimension];
        taken * unit[dimension]
    })
}

/// Gives each work-item of a tile to the first of the bodies whose lanes it helps to fill, or else
/// to `last`. If `may_repeat`, lanes that an edge leaves empty take items of the tile again.
pub fn cover(
    tile: Tile,
    bodies: &[Fast],
    last: Body,
    may_repeat: bool,
    run: &mut dyn FnMut(Body, Tile) -> Flow,
) -> Flow {
    if tile.is_empty() {
        return Ok(());
    }
    let [first, others @ ..] = bodies else { return run(last, tile) };
    for dimension in 0..2 {
        let (lanes, end) = (first.lanes[dimension], tile.end[dimension]);
        let (whole, rest) = tile.split_multiple(dimension, lanes);
        if !rest.is_empty() {
            cover(whole, bodies, last, may_repeat, run)?;
            return match may_repeat && !whole.is_empty() {
                true => cover(tile.with(dimension, end - lanes..end), bodies, last, true, run),
                false => cover(rest, others, last, may_repeat, run),
            };
        }
    }
    run(first.body, tile)
}
