//! Moves records through local memory. A record is a few neighbouring scalars that belong to one
//! work-item, such as a struct's fields or a pixel's channels. The group loads and stores all of its
//! records as one run, so that neighbouring threads touch neighbouring scalars.

use super::add_local;
use super::grid::Grid;
use super::held::is_held;
use super::loops::repeat;
use crate::ScalarType;
use crate::analysis::Linear;
use crate::ir::exprs::{bytes_of, size, small};
use crate::ir::*;
use crate::operations::Primitive::{from_word, to_word};
use crate::passes::registers::uses;
use crate::passes::typed::nest::{Nest, axis};

const MOST_SCALARS: i64 = 64;

struct Records {
    array: ArrayId,
    /// The type in which its scalars are moved. They all have this size.
    ty: Ty,
    /// The scalars of one.
    len: usize,
    /// The index of a work-item's first.
    first: Linear,
    must_load: bool,
    is_written: bool,
}

/// `None` if no array has records along the group's one axis.
pub fn run(nest: &mut Nest, grid: &Grid, mut body: Block) -> Option<Block> {
    let &[along] = &grid.axes(0)[..] else { return None };
    let all = Vec::from_iter(
        (0..nest.element_bytes.len()).filter_map(|it| Records::of(nest, &body, it, along)),
    );
    let (own, mut before, mut after) =
        (grid.thread.clone().cast(Ty::USIZE), Block::new(), Block::new());
    for records in &all {
        let tile = add_local(nest, "records", records.ty, grid.mapping.threads() * records.pitch());
        let in_tile = |element: &Element| {
            let offset = Linear::of(&element.index, &nest.ranges).plus(-1, records.first.clone());
            nest.program
                .main()
                .element(tile, own.clone() * records.pitch() + offset.into_expr(Ty::USIZE))
        };
        let is_its = |element: &Element| element.array == ArrayRef::Param(records.array);
        rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
            Stmt::Store(element, value) if is_its(&element) => {
                block.push(Stmt::Store(in_tile(&element), retyped(value, records.ty)))
            }
            stmt => block.push(stmt),
        });
        rewrite_exprs(&mut body, &mut |expr| match &expr.kind {
            ExprKind::Load(element) if is_its(element) => {
                *expr = retyped(in_tile(element).load(), expr.ty)
            }
            _ => {}
        });
        before.extend(records.must_load.then(|| records.copy(nest, grid, tile, false)));
        after.extend(records.is_written.then(|| records.copy(nest, grid, tile, true)));
    }
    let (places, barrier) = ([own, size(0)], Stmt::Barrier(Barrier::Local));
    if !after.is_empty() {
        after.insert(0, barrier.clone());
    }
    before.extend((!before.is_empty()).then_some(barrier));
    before.push(Stmt::when(grid.in_range(&places), grid.at(body, &places)));
    (!all.is_empty()).then(|| [before, after].concat())
}

/// The same bits as another scalar of that size.
fn retyped(value: Expr, ty: Ty) -> Expr {
    if value.ty == ty { value } else { Expr::op(from_word, ty, vec![value.unary(to_word)]) }
}

impl Records {
    fn of(nest: &Nest, body: &Block, array: ArrayId, along: usize) -> Option<Self> {
        let all = uses(body, array).filter(|_| {
            matches!(nest.program.main().arrays[array].role, Role::Read | Role::Write)
        })?;
        // A `bool` would not keep the other bits of its byte, nor a float those of an integer.
        let types = all.iter().map(|it| it.ty);
        let ty = types.max_by_key(|it| it.scalar().is_some_and(|it| it.is_int()))?;
        let ty = if ty == Ty::BOOL { Ty::Scalar(ScalarType::U8) } else { ty };
        let (own, forms) = (
            variables_declared(body),
            Vec::from_iter(all.iter().map(|it| Linear::of(&it.index, &nest.ranges))),
        );
        let is_shared =
            |atom: &Expr| nest.is_closed(atom) && !atom.has_load() && !atom.reads_any(&own);
        let mut first = Linear::default();
        first.terms.extend(forms[0].terms.iter().filter(|it| is_shared(&it.0)).cloned());
        let len = Some(first.factor(&axis(along))).filter(|it| (2..=MOST_SCALARS).contains(it))?;
        first
            .terms
            .iter()
            .all(|it| it.0 == axis(along) || !it.0.contains(&axis(along)))
            .then_some(())?;
        let mut reaches = Vec::new();
        for (form, element) in forms.into_iter().zip(&all) {
            (bytes_of(element.ty) == bytes_of(ty) && !element.index.has_load()).then_some(())?;
            reaches.push(nest.ranges.of_form(&form.plus(-1, first.clone()), ScalarType::I32)?);
        }
        let (low, high) =
            (reaches.iter().map(|it| it.low).min()?, reaches.iter().map(|it| it.high).max()?);
        first.constant = (high - low < len.into()).then_some(low as i64)?;

        let is_its = |element: &&Element| element.array == ArrayRef::Param(array);
        let offset = |it: &Element| {
            Some(Linear::of(&it.index, &nest.ranges).plus(-1, first.clone()))
                .filter(|it| it.terms.is_empty())
        };
        let stored = Vec::from_iter(
            body.iter()
                .filter_map(Stmt::target)
                .filter(is_its)
                .filter_map(offset)
                .map(|it| it.constant),
        );
        let is_overwritten = (0..len).all(|it| stored.contains(&it));
        let mut stores = 0;
        each_stmt(body, &mut |stmt| stores += usize::from(stmt.target().filter(is_its).is_some()));
        // With another axis, a scalar that an item leaves alone may be another item's.
        (stores == 0 || is_overwritten || nest.order == [along]).then_some(Self {
            array,
            ty,
            len: len as usize,
            first,
            must_load: stores < all.len() || !is_overwritten,
            is_written: stores > 0,
        })
    }

    /// It is odd, so that neighbouring threads use different banks.
    fn pitch(&self) -> usize {
        self.len | 1
    }

    /// A thread's share in copying the group's records to the tile, or back.
    fn copy(&self, nest: &mut Nest, grid: &Grid, tile: ArrayId, is_back: bool) -> Stmt {
        repeat(nest, "part", small(self.len), Unroll::Fully, &mut |nest, part| {
            let number = part * grid.mapping.threads() + grid.thread.clone();
            let (item, mut first) =
                (number.clone() / self.len, self.first.clone().into_expr(Ty::USIZE));
            first.rewrite(&mut |part| grid.locate(part, &[size(0), size(0)]));
            let index = first + number.clone().cast(Ty::USIZE);
            let global = Element::unchecked(
                ArrayRef::Param(self.array),
                self.ty,
                index.clone().cast(Ty::U32),
            );
            let local =
                nest.function().element(tile, number + item.clone() * (self.pitch() - self.len));
            let mut exists = grid
                .in_range(&[item.cast(Ty::USIZE), size(0)])
                .and(is_held(&nest.element_bytes, &global));
            // In 32 bits, the record of an item that stores nothing could be another item's.
            if is_back && nest.ranges.of_form(&self.first, ScalarType::I32).is_none() {
                exists = exists.and(index.below(size(u32::MAX as usize)));
            }
            // A load that is not under a branch can be issued with the others.
            vec![match is_back {
                true => Stmt::when(exists, vec![Stmt::Store(global, local.load())]),
                false => Stmt::Store(local, global.load().only_if(exists)),
            }]
        })
    }
}
