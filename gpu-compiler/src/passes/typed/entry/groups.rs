//! What the threads of a group do together for `#[reduce]` parameters.

use super::Entry;
use crate::abi::OWN_BINS_GAP;
use crate::analysis::{joined, reduced_fields, scalars_of};
use crate::ir::exprs::{header, size, thread};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::reductions::flush;
use crate::{Reduction, ScalarType};

pub(super) fn from_word(ty: ScalarType, word: Element) -> Expr {
    Expr::op(Primitive::from_word, Ty::Scalar(ty), vec![word.load()])
}

/// Whether a scalar has the operation. A field that lacks it is never updated.
pub(super) fn applies(reduction: Reduction, scalar: &Expr) -> bool {
    scalar.ty.scalar().is_some_and(|it| reduction.applies_to(it))
}

/// Combines two values that can be read again and again: whole, or scalar by scalar.
pub(super) fn combined(
    program: &mut Program,
    reduction: Reduction,
    one: Expr,
    other: Expr,
) -> Expr {
    let ty = one.ty;
    if program.type_of(ty).is_chosen_by(reduction) {
        return one.binary(reduction.primitive(), other);
    }
    let pairs = scalars_of(program, one).into_iter().zip(scalars_of(program, other));
    let both = |(one, other): (Expr, Expr)| {
        if applies(reduction, &one) { one.binary(reduction.primitive(), other) } else { one }
    };
    joined(program, ty, pairs.map(both).collect())
}

/// The thread's number in its group.
pub(super) fn rank() -> Expr {
    let (id, size) =
        (|it| thread(Id::Local, it).cast(Ty::U32), |it| thread(Id::LocalSize, it).cast(Ty::U32));
    ((id(2) * size(1) + id(1)) * size(0) + id(0)).cast(Ty::USIZE)
}

fn group_threads() -> Expr {
    let size = |it| thread(Id::LocalSize, it).cast(Ty::U32);
    (size(0) * size(1) * size(2)).cast(Ty::USIZE)
}

impl Entry<'_> {
    /// Clears the group's own bins in `start`, and adds them to the argument in `finish`. Gives the
    /// condition under which the group has such bins.
    pub(super) fn bins(
        &mut self,
        program: &mut Program,
        id: ArrayId,
        number: usize,
        reduction: Reduction,
        start: &mut Block,
        finish: &mut Block,
    ) -> Expr {
        let (own, ty) = (self.own_bins[number], &self.kernel.arrays[id].element);
        // Tuples are updated under locks, which a group's own would need too.
        if ty.scalar().is_none() && ty.is_chosen_by(reduction) {
            return Expr::bool(false);
        }
        let neutral = program.literal(ty, ty.neutral(reduction));
        let bit = Expr::new(Ty::U64, ExprKind::Int(1u64.unbounded_shl(number as u32).into()));
        let flags = header(HeaderField::LocalBins, 0);
        let has_own =
            flags.binary(Primitive::and, bit).binary(Primitive::ne, Expr::int(Ty::U64, 0));
        let has_own = self.function.declare(start, "has_own", has_own);
        if !self.target.is_gpu {
            self.bins_on_cpu(
                program,
                (id, own),
                (reduction, neutral),
                has_own.clone(),
                start,
                finish,
            );
            return has_own;
        }
        let len = self.function.declare(
            start,
            "own_len",
            has_own.clone().cast(Ty::USIZE) * Expr::len_of(id),
        );
        self.each_in_turn(len.clone(), start, |this, at| {
            Stmt::Store(this.function.element(own, at), neutral)
        });
        finish.extend(self.barrier());
        for field in reduced_fields(program, &self.function.element(id, size(0)), reduction) {
            self.each_in_turn(len.clone(), finish, |this, at| {
                let bin = Element { index: Box::new(at), ..field };
                let value = Element { array: ArrayRef::Param(own), ..bin.clone() }.load();
                flush(&mut this.function, id, bin, value)
            });
        }
        has_own
    }

    /// A CPU's groups leave their bins in global memory. In a command without work-items, each then
    /// combines a stripe of all those.
    fn bins_on_cpu(
        &mut self,
        program: &mut Program,
        (id, own): (ArrayId, ArrayId),
        (reduction, neutral): (Reduction, Expr),
        has_own: Expr,
        start: &mut Block,
        finish: &mut Block,
    ) {
        let [group, groups] = [Id::Group, Id::Groups].map(|it| thread(it, 0).cast(Ty::USIZE));
        let (function, len) = (&mut self.function, Expr::len_of(id));
        let is_combining = header(HeaderField::Share, 0).equals(size(0));
        let has_copies = has_own.and(size(1).below(groups.clone()));

        let at = function.add_named("at", Ty::USIZE);
        let clear = Stmt::Store(function.element(own, function.read(at)), neutral);
        let clearing = Stmt::For(Steps::counting(at, len.clone()), vec![clear]);
        start.push(Stmt::when(has_copies.clone().and(!is_combining.clone()), vec![clearing]));

        let [copy, at] = ["copy", "at"].map(|it| function.add_named(it, Ty::USIZE));
        let place = function.read(copy) * (len.clone() + OWN_BINS_GAP) + function.read(at);
        let (bin, term) =
            (function.element(id, function.read(at)), function.element(own, place).load());
        let both = match bin.ty.scalar() {
            Some(ty) => bin.clone().load().binary(reduction.on_values_of(ty), term),
            None => combined(program, reduction, bin.clone().load(), term),
        };
        let combine = Stmt::Store(bin, both);
        let [first, end] = [0, 1].map(|it| len.clone() * (group.clone() + it) / groups.clone());
        let stripe = Stmt::For(Steps::range(at, first, end), vec![combine]);
        let combining = Stmt::For(Steps::counting(copy, groups), vec![stripe]);
        finish.push(Stmt::when(has_copies.and(is_combining), vec![combining]));
    }

    /// Shares the numbers below `count` among the threads of a group.
    pub(super) fn each_in_turn(
        &mut self,
        count: Expr,
        block: &mut Block,
        work: impl FnOnce(&mut Self, Expr) -> Stmt,
    ) {
        let at = self.function.declare_mut(block, "at", rank());
        let next = self.function.assign(at, self.function.read(at) + group_threads());
        let work = work(self, self.function.read(at));
        block.push(Stmt::While(self.function.read(at).below(count), vec![work, next]));
    }

    /// Combines the values of a group in a fixed order: the upper half into the lower, until one is left.
    pub(super) fn group_total(
        &mut self,
        value: Expr,
        reduction: Reduction,
        block: &mut Block,
    ) -> Expr {
        let (Some(barrier), Some(ty)) = (self.barrier(), value.ty.scalar()) else { return value };
        let scratch = self.scratch;
        let rank = self.function.declare(block, "rank", rank());
        let mine = self.function.element(scratch, rank.clone());
        block.extend([Stmt::Store(mine.clone(), value.unary(Primitive::to_word)), barrier.clone()]);
        let left = self.function.declare_mut(block, "left", group_threads());
        let mut iteration = Block::new();
        let kept =
            self.function.declare(&mut iteration, "kept", (self.function.read(left) + 1) / 2);
        let other = rank + kept.clone();
        let both = from_word(ty, mine.clone()).binary(
            reduction.primitive(),
            from_word(ty, self.function.element(scratch, other.clone())),
        );
        iteration.push(Stmt::when(
            other.below(self.function.read(left)),
            vec![Stmt::Store(mine, both.unary(Primitive::to_word))],
        ));
        iteration.extend([self.function.assign(left, kept), barrier.clone()]);
        block.push(Stmt::While(size(1).below(self.function.read(left)), iteration));
        let total = self.function.declare(
            block,
            "total",
            from_word(ty, self.function.element(scratch, size(0))),
        );
        block.push(barrier);
        total
    }
}
