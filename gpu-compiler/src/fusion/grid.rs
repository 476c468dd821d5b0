//! A picture whose cells are the work-items of several members, and how far their loads reach on it.
//!
//! A cell's number is that of its element in each array that the members pass on. Numbers count modulo
//! the picture's size, so that every cell has neighbours, which at an edge are on the other side.

use super::folding::fold;
use super::joined::{Joined, rewrite_elements_of};
use super::places::Ids;
use crate::analysis::{Interval, Ranges};
use crate::ir::exprs::size;
use crate::ir::*;

/// The farthest that a stencil may reach, and that its work-items may notice an edge.
const MOST_RADIUS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub struct Grid(pub [usize; 2]);

/// How many cells lie before a cell and after it, across and down.
pub type Halo = [[usize; 2]; 2];

/// Code for a cell has its column and its row for ids.
pub fn cell() -> [Expr; 2] {
    [0, 1].map(|it| Expr::id(Id::Global, it))
}

/// The halo that holds two others.
pub fn widest(one: Halo, other: Halo) -> Halo {
    [0, 1].map(|at| [0, 1].map(|side| one[at][side].max(other[at][side])))
}

impl Grid {
    pub fn cells(self) -> usize {
        self.0[0] * self.0[1]
    }

    /// The distance from an edge beyond which no work-item may notice it.
    pub fn radius(self) -> usize {
        MOST_RADIUS.min(self.0[0].min(self.0[1]) / 4)
    }

    pub fn number(self, [column, row]: [Expr; 2]) -> Expr {
        row * self.0[0] + column
    }

    /// The cells that are at least so far from the edges.
    pub fn interior(self, margin: usize) -> [Interval; 2] {
        self.0.map(|side| Interval::new(margin as i128, (side - margin - 1) as i128))
    }

    /// Those of a cell's work-item in a range, which has as many as there are cells, or is a box that starts
    /// at a cell.
    pub fn ids(self, range: [usize; 3], origin: [usize; 2]) -> Ids {
        let ([column, row], layout) = (cell(), [self.0[0], self.0[1], 1]);
        match range != layout && range.iter().product::<usize>() == self.cells() {
            true => Ids::of_number(&self.number(cell()), range),
            false => Ids::in_box([column, row, size(0)], layout, [origin[0], origin[1], 0], range),
        }
    }

    /// How far across and down an element is from the cell, plus the radius.
    pub fn offsets(self, index: Expr) -> [Expr; 2] {
        let (width, cells) = (self.0[0], self.cells());
        let ahead = (index + (cells + self.radius() * (width + 1)) - self.number(cell()))
            .cast(Ty::U32)
            % cells;
        [ahead.clone() % width, ahead / width].map(|it| it.cast(Ty::USIZE))
    }

    /// For each of some arrays, the cells that some code touches of it around its own. `None` unless that
    /// is a few, and they are the same all through the interior.
    pub fn halos(self, joined: &mut Joined, code: &Block, arrays: &[ArrayId]) -> Option<Vec<Halo>> {
        let mut within = |cells: [Interval; 2]| {
            let mut folded = fold(joined, code.clone(), cells);
            let mut ranges = Ranges::default();
            cell().iter().zip(cells).for_each(|(id, range)| ranges.set(id, range));
            let halo_of = |array: &ArrayId| self.halo_in(&mut folded, *array, &ranges);
            arrays.iter().map(halo_of).collect::<Option<Vec<_>>>()
        };
        let (margin, mut halos) =
            (0..=self.radius()).find_map(|it| Some((it, within(self.interior(it))?)))?;
        let [columns, rows] = [0, 1].map(|at| {
            let edges = (0..margin).chain(self.0[at] - margin..self.0[at]);
            Vec::from_iter(
                edges.map(|it| Interval::point(it as i128)).chain([self.interior(margin)[at]]),
            )
        });
        for cells in columns.iter().flat_map(|column| rows.iter().map(|row| [*column, *row])) {
            halos.iter_mut().zip(within(cells)?).for_each(|(all, more)| *all = widest(*all, more));
        }
        Some(halos)
    }

    fn halo_in(self, folded: &mut Block, array: ArrayId, ranges: &Ranges) -> Option<Halo> {
        let (mut halo, radius) = (Some(Halo::default()), self.radius());
        rewrite_elements_of(folded, array, &mut |element| {
            let is_known = !element.index.any(&|it| it.variable().is_some() || it.has_load());
            let side = |offset: Expr| {
                let offset = is_known.then(|| ranges.of(&offset).exact()).flatten()? as usize;
                (offset <= 2 * radius)
                    .then(|| [radius.saturating_sub(offset), offset.saturating_sub(radius)])
            };
            let [across, down] = self.offsets((*element.index).clone()).map(side);
            halo = halo.zip(across.zip(down)).map(|(all, own)| widest(all, own.into()));
        });
        halo
    }
}
