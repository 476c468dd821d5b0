//! Matches the work-items of different ranges by their numbers, in the order of the plain loops.

use crate::ir::exprs::size;
use crate::ir::*;
use crate::proof::Index;

/// The last dimension that has more than one id.
pub fn outermost(range: [usize; 3]) -> usize {
    range.iter().rposition(|it| *it > 1).unwrap_or(0)
}

/// The ids of the work-item in one range that has the same number as these have in another.
pub fn renumbered([x, y, z]: [usize; 3], [to, from]: [[usize; 3]; 2]) -> [usize; 3] {
    let number = (z * from[1] + y) * from[0] + x;
    [number % to[0], number / to[0] % to[1], number / to[0] / to[1]]
}

/// An index as a function of a work-item's number: the stride and the count of each of its digits, the
/// least first. Dimensions that go on from each other are one digit.
pub fn digits(index: &Index, range: [usize; 3]) -> Vec<(i128, i128)> {
    let mut digits: Vec<(i128, i128)> = Vec::new();
    for (stride, count) in index.strides.into_iter().zip(range.map(|it| it as i128)) {
        match digits.last_mut() {
            _ if count == 1 => {}
            Some(last) if last.0 * last.1 == stride => last.1 *= count,
            _ => digits.push((stride, count)),
        }
    }
    digits
}

/// The ids that a fused kernel's work-item has in a member.
pub struct Ids {
    pub ids: [Expr; 3],
    /// The member's range, unless it is the kernel's.
    range: Option<[usize; 3]>,
    /// Whether the member has that work-item.
    pub exists: Expr,
}

impl Ids {
    fn new(ids: [Expr; 3], range: [usize; 3], exists: Expr) -> Self {
        Self { ids, range: Some(range), exists }
    }

    /// Those of the kernel's own work-item. Takes the member's range and the kernel's, if they differ.
    pub fn of(ranges: Option<[[usize; 3]; 2]>) -> Self {
        let ids = [0, 1, 2].map(|it| Expr::id(Id::Global, it));
        let Some([own, whole]) = ranges else {
            return Self { ids, range: None, exists: Expr::bool(true) };
        };
        let number = (0..outermost(whole))
            .rev()
            .fold(ids[outermost(whole)].clone(), |outer, at| outer * whole[at] + ids[at].clone());
        let [items, all] = [own, whole].map(|it| it.iter().product::<usize>());
        let exists = if items < all { number.clone().below(size(items)) } else { Expr::bool(true) };
        Self { exists, ..Self::of_number(&number, own) }
    }

    /// Those of the work-item with this number, which the range has.
    pub fn of_number(number: &Expr, range: [usize; 3]) -> Self {
        let ids =
            [0, 1, 2].map(|at| match number.clone() / range[..at].iter().product::<usize>() {
                _ if range[at] == 1 => size(0),
                rest if at == outermost(range) => rest,
                rest => rest % range[at],
            });
        Self::new(ids, range, Expr::bool(true))
    }

    /// Those of the work-item at a place in some `layout`, of which its range is the box from `origin` on.
    pub fn in_box(
        place: [Expr; 3],
        layout: [usize; 3],
        origin: [usize; 3],
        range: [usize; 3],
    ) -> Self {
        let ids = [0, 1, 2].map(|at| place[at].clone() - origin[at]);
        // An id ahead of the box wraps.
        let bounds = (0..3)
            .filter(|at| range[*at] < layout[*at])
            .map(|at| ids[at].clone().below(size(range[at])));
        let exists = bounds.fold(Expr::bool(true), Expr::and);
        Self::new(ids, range, exists)
    }

    /// Those of the work-item whose number is `block * items + within`, if that `exists`. An id goes
    /// by only the part of that sum which can change it.
    pub fn in_block(
        block: &Expr,
        items: usize,
        within: &Expr,
        range: [usize; 3],
        exists: Expr,
    ) -> Self {
        let number = block.clone() * items + within.clone();
        let Self { mut ids, .. } = Self::of_number(&number, range);
        for at in (0..3).filter(|it| range[*it] > 1) {
            let below: usize = range[..at].iter().product();
            let rest = within.clone() / below;
            if at < outermost(range) && items.is_multiple_of(below * range[at]) {
                ids[at] = rest % range[at];
            } else if at == outermost(range) && items.is_multiple_of(below) {
                ids[at] = block.clone() * (items / below) + rest;
            }
        }
        Self::new(ids, range, exists)
    }

    /// Has a member's code run for this work-item.
    pub fn give_to(&self, mut block: Block) -> Block {
        rewrite_exprs(&mut block, &mut |expr| match (&expr.kind, self.range) {
            (&ExprKind::Id(Id::Global, at), _) => *expr = self.ids[at].clone(),
            (&ExprKind::Id(Id::GlobalSize, at), Some(range)) => *expr = size(range[at]),
            _ => {}
        });
        self.where_it_exists(block)
    }

    /// Skips some code if the member lacks the work-item.
    pub fn where_it_exists(&self, block: Block) -> Block {
        match self.exists.as_int() {
            Some(_) => block,
            None => vec![Stmt::when(self.exists.clone(), block)],
        }
    }
}
