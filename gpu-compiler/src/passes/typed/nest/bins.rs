//! The updates of `#[reduce]` arrays. Where `o` does not change along some axis, `bins[o] += term`
//! becomes a loop along that axis and one update after it. Others are made one by one.

use super::indices::write_out;
use super::{Nest, axis};
use crate::ir::exprs::{size, substitute_all};
use crate::ir::*;
use crate::passes::reductions::{combine, flush};
use crate::schedule::facts::{Facts, LENS};
use crate::{Kernel, Target};

/// A shorter axis is not worth a loop.
const LEAST_TERMS: usize = 16;
/// The axis is cut into pieces until there are this many loops, or each has [`LEAST_PIECE`] terms.
const WANTED_LOOPS: usize = 4096;
const LEAST_PIECE: usize = 1024;

/// A `#[reduce]` array of which each group is to have its own.
#[derive(Clone, Copy)]
pub struct SmallBins {
    pub array: ArrayId,
    pub len: usize,
    /// About how many updates a work-item makes.
    pub updates: f64,
}

/// Makes an atomic of each update that is left. `None` if its array is small, and has no fixed length.
pub fn scatter(
    nest: &mut Nest,
    kernel: &Kernel,
    facts: &Facts,
    target: Target,
    mut body: Block,
) -> Option<Block> {
    for (array, param) in kernel.arrays.iter().enumerate() {
        let is_its =
            |stmt: &Stmt| matches!(stmt, Stmt::Bin(bin, ..) if bin.array == ArrayRef::Param(array));
        if param.is_updated_in_place || !any_stmt(&body, &is_its) {
            continue;
        }
        nest.unordered.push(array);
        let len = facts.numbers[LENS + array] as usize;
        if len * param.element.size() <= target.local_bytes {
            let accesses =
                nest.accesses().into_iter().filter(|it| it.element.array == ArrayRef::Param(array));
            let updates = accesses.map(|it| it.frequency).sum();
            nest.small_bins.push((facts.fixed[LENS + array] && len > 0).then_some(SmallBins {
                array,
                len,
                updates,
            })?);
        }
    }
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Bin(bin @ Element { array: ArrayRef::Param(id), .. }, term, _) => {
            let term = nest.function().declare(block, "term", term);
            block.push(combine(nest.function(), id, bin, term));
        }
        stmt => block.push(stmt),
    });
    Some(body)
}

/// Makes a loop along the longest axis that no bin depends on, with one update of each bin after it.
pub fn gather(nest: &mut Nest, body: &mut Block) {
    let mut bins: Vec<Element> = Vec::new();
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Bin(element, _, _) if !bins.contains(element) => bins.push(element.clone()),
        _ => {}
    });
    let declared = variables_declared(body);
    let is_fixed = |bin: &Element| {
        nest.is_closed(&bin.index) && !bin.index.has_load() && !bin.index.reads_any(&declared)
    };
    let lengths: Vec<usize> = nest.extents.iter().map(|it| nest.sampled(it)).collect();
    let free =
        (0..lengths.len()).filter(|it| bins.iter().all(|bin| !bin.index.contains(&axis(*it))));
    let Some(along) = free.max_by_key(|it| lengths[*it]).filter(|it| lengths[*it] >= LEAST_TERMS)
    else {
        return;
    };
    if nest.can_fault || !bins.iter().all(is_fixed) {
        return;
    }

    let others = lengths.iter().product::<usize>() / lengths[along];
    let pieces = (WANTED_LOOPS / others).min(lengths[along] / LEAST_PIECE).max(1);
    let (extent, function) = (nest.extents[along].clone(), nest.function());
    let (term, length) =
        (function.add_named("term", Ty::USIZE), (extent.clone() + (pieces - 1)) / pieces);
    let place = axis(along) * length.clone() + function.read(term);
    let (mut before, mut after, mut totals) = (Block::new(), Block::new(), Vec::new());
    for bin in &bins {
        let ArrayRef::Param(id) = bin.array else { unreachable!("bins are parameters") };
        let reduction = function.arrays[id].role.reduction().expect("bins have a reduction");
        let ty = bin.ty.scalar().expect("bins are scalars");
        let total = function.declare_mut(&mut before, "total", Expr::neutral(ty, reduction));
        // A bin that got no term may be out of bounds, and this leaves it alone.
        after.push(flush(function, id, bin.clone(), function.read(total)));
        totals.push((total, reduction.primitive()));
    }
    rewrite_stmts(body, &mut |mut stmt, block| {
        if let Stmt::Bin(element, value, _) = stmt {
            let (total, primitive) =
                totals[bins.iter().position(|bin| *bin == element).expect("all were listed")];
            stmt = function.assign(total, function.read(total).binary(primitive, value));
        }
        block.push(stmt);
    });
    substitute_all(body, &axis(along), &place);
    let iteration = if pieces == 1 {
        std::mem::take(body)
    } else {
        vec![Stmt::when(place.below(extent), std::mem::take(body))]
    };
    *body = [before, vec![Stmt::For(Steps::counting(term, length), iteration)], after].concat();
    nest.set_extent(along, size(pieces));
    nest.bin_totals = totals.into_iter().map(|(total, _)| total).collect();
    write_out(nest, body);
}
