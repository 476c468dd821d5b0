//! A group whose first threads each own one work-item, its *row*, and hand work to other threads
//! through local memory.

use super::add_local;
use super::grid::Grid;
use super::mask::Mask;
use super::split::Parts;
use crate::ir::exprs::{size, small, substitute_all};
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// The iterations may store to global memory, so this orders that too.
pub const BARRIER: Stmt = Stmt::Barrier(Barrier::Written(0));

pub struct Owners<'a> {
    pub grid: &'a Grid,
    /// The work-items of the group.
    pub rows: usize,
    /// The arrays in local memory with their lengths. Each loop uses them afresh.
    arrays: Vec<(ArrayId, usize)>,
    in_use: Vec<ArrayId>,
}

impl<'a> Owners<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        Self { grid, rows: grid.mapping.sides[0].items(), arrays: Vec::new(), in_use: Vec::new() }
    }

    pub fn is_owner(&self) -> Expr {
        match self.rows == self.grid.mapping.threads() {
            true => Expr::bool(true),
            false => self.grid.thread.clone().below(small(self.rows)),
        }
    }

    /// The row of a thread that is an owner.
    pub fn own_row(&self) -> Expr {
        self.grid.thread.clone().cast(Ty::USIZE)
    }

    /// Specialises a block to the item in this row of the group.
    pub fn in_row(&self, block: Block, row: &Expr) -> Block {
        self.grid.at(block, &[row.clone(), size(0)])
    }

    /// Has each owner run a block, if the mask lets its item through.
    pub fn each_item(&self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        let mask = Mask::new(self.is_owner().and(mask.holds.clone()));
        self.in_row(mask.around(nest.function(), block), &self.own_row())
    }

    /// Frees the last loop's arrays for the next.
    pub fn start_loop(&mut self) {
        self.in_use.clear();
    }

    /// An array in local memory that this loop does not use yet.
    pub fn local(&mut self, nest: &mut Nest, element: Ty, len: usize) -> ArrayId {
        let is_free = |(id, has): &&(ArrayId, usize)| {
            *has == len
                && nest.program.main().arrays[*id].element == element
                && !self.in_use.contains(id)
        };
        let id = self.arrays.iter().find(is_free).map(|it| it.0).unwrap_or_else(|| {
            self.arrays.push((add_local(nest, "shared", element, len), len));
            self.arrays[self.arrays.len() - 1].0
        });
        self.in_use.push(id);
        id
    }

    /// Has each owner leave in local memory the variables that `iteration` needs of it. Gives the code
    /// with which a thread that `has_row` fetches them, and `iteration` then names the copies.
    pub fn hand_over(
        &mut self,
        nest: &mut Nest,
        iteration: &mut Block,
        known: &[VarId],
        (row, has_row): (&Expr, &Expr),
        block: &mut Block,
    ) -> Block {
        let (inner, mut leave, mut fetch) =
            (variables_declared(iteration), Block::new(), Block::new());
        for var in variables_used(iteration) {
            let value = nest.read(var);
            if inner.contains(&var) || known.contains(&var) || nest.is_uniform(&value) {
                continue;
            }
            let (array, function) = (self.local(nest, value.ty, self.rows), nest.function());
            leave.push(Stmt::Store(function.element(array, self.own_row()), value.clone()));
            let copy = function.element(array, row.clone()).load().only_if(has_row.clone());
            substitute_all(iteration, &value, &function.declare(&mut fetch, "copy", copy));
        }
        block.extend(Mask::new(self.is_owner()).around(nest.function(), leave));
        fetch
    }

    /// Has the free part store each term in this cell of a tile of its own, and the ordered part load it.
    pub fn pass_through_tiles(
        &mut self,
        nest: &mut Nest,
        parts: &mut Parts,
        len: usize,
        cell: &Expr,
    ) {
        for &term in &parts.terms {
            let tile = self.local(nest, nest.read(term).ty, len);
            let element = nest.program.main().element(tile, cell.clone());
            rewrite_stmts(&mut parts.free, &mut |stmt, block| match stmt {
                Stmt::Let(var, Some(value)) if var == term => {
                    block.push(Stmt::Store(element.clone(), value))
                }
                stmt => block.push(stmt),
            });
            substitute_all(&mut parts.ordered, &nest.read(term), &element.load());
        }
    }
}
