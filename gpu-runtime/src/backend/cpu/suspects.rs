//! Finds the few work-items that may store to the elements in doubt, as in one row of a matrix.
//!
//! They run first, and are watched. If they change none of those elements, no other item can collide.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::kernel::Role;
use crate::range::Tile;
use gpu_compiler::proof::Sharing;
use gpu_compiler::sorted::Set;

/// A smaller job is watched whole in the time that it would take to cut it.
const LEAST_ITEMS: f64 = 1024.0;
const MOST_BOXES: usize = 4;

/// The tiles that hold those items, and the others. `None` if cutting the job gains little, or if the
/// order of its items could show.
pub fn divide(job: &Job) -> Option<[Vec<Tile>; 2]> {
    let (instance, tile) = (job.instance, job.tile);
    let hides_order = |(array, sharing): (&crate::kernel::ArrayParam, &Sharing)| {
        matches!(array.role, Role::Read | Role::Write)
            && matches!(sharing, Sharing::Apart | Sharing::Checked)
    };
    let is_order_hidden = instance.arrays.iter().zip(&job.proof.sharing).all(hides_order);
    if instance.is_grouped || !is_order_hidden || tile.items() < LEAST_ITEMS {
        return None;
    }
    let boxes = job.proof.doubts.iter().map(|it| it.suspects()).collect::<Option<Vec<_>>>()?;
    let boxes = Some(boxes.concat()).filter(|it| it.len() <= MOST_BOXES)?;
    let mut tiles = vec![tile];
    for dimension in 0..3 {
        let (start, end) = (tile.start[dimension], tile.end[dimension]);
        let edges = boxes.iter().flat_map(|it| [it[dimension].start, it[dimension].end]);
        let edges: Set<usize> = edges.map(|it| it.clamp(start, end)).chain([start, end]).collect();
        let cut = |tile: &Tile| {
            Vec::from_iter(edges.windows(2).map(|it| tile.with(dimension, it[0]..it[1])))
        };
        tiles = tiles.iter().flat_map(cut).collect();
    }
    let is_suspect =
        |tile: &Tile| boxes.iter().any(|it| (0..3).all(|at| it[at].contains(&tile.start[at])));
    let (suspects, others): (Vec<_>, Vec<_>) = tiles.into_iter().partition(is_suspect);
    (others.iter().map(Tile::items).sum::<f64>() > tile.items() / 2.0).then_some([suspects, others])
}
