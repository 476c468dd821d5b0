//! `#[reduce]` scalars. Each thread has its own, each group leaves a partial one, and one more group
//! combines those.

use super::Entry;
use super::groups::{applies, combined, from_word, rank};
use crate::analysis::{joined, scalars_of};
use crate::ir::exprs::{header, size, thread};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::reductions::wins;
use crate::{Kernel, Reduction, Target};

/// A thread's part of a total.
pub struct Accumulator {
    array: ArrayId,
    reduction: Reduction,
    pub value: VarId,
    /// If values are chosen by comparing: the number of the work-item that gave it, which breaks
    /// ties. It differs between threads from the start.
    pub giver: Option<VarId>,
}

/// Adds the entry point that one group runs after the others, to finish the totals.
pub fn add_finisher(program: &mut Program, kernel: &Kernel, target: Target) {
    let (mut entry, mut body) = (Entry::new(kernel, target), Block::new());
    for id in
        (0..kernel.arrays.len()).filter(|id| matches!(kernel.arrays[*id].role, Role::Total(_)))
    {
        let mine = entry.start_total(program, id, &mut body);
        entry.each_in_turn(header(HeaderField::Partials, 0), &mut body, |entry, group| {
            let mut words = entry.words(id, group).into_iter();
            let mut next = |ty| from_word(ty, words.next().expect("there is a word for each"));
            let part = program.value_of(&kernel.arrays[id].element, &mut next);
            let (function, value) = (&entry.function, entry.function.read(mine.value));
            let Some(giver) = mine.giver else {
                return function.assign(mine.value, combined(program, mine.reduction, value, part));
            };
            let item = next(crate::ScalarType::U64);
            let wins = wins(mine.reduction, [&part, &item], [value, function.read(giver)]);
            Stmt::when(wins, vec![function.assign(mine.value, part), function.assign(giver, item)])
        });
        let (value, is_storer) = entry.of_group(program, &mine, &mut body);
        let total = entry.function.element(id, size(0));
        let element = &kernel.arrays[id].element;
        let start = program.literal(element, element.fresh_start(mine.reduction));
        let restart = Stmt::when(
            size(0).below(header(HeaderField::IsAfresh, 0)),
            vec![Stmt::Store(total.clone(), start)],
        );
        let store =
            Stmt::Store(total.clone(), combined(program, mine.reduction, total.load(), value));
        body.push(Stmt::when(is_storer, vec![restart, store]));
    }
    program.functions.push(Function { body, ..entry.function });
}

impl Entry<'_> {
    pub(super) fn start_total(
        &mut self,
        program: &mut Program,
        array: ArrayId,
        block: &mut Block,
    ) -> Accumulator {
        let param = &self.kernel.arrays[array];
        let reduction = param.role.reduction().expect("a total has a reduction");
        let neutral = program.literal(&param.element, param.element.neutral(reduction));
        let value = self.function.declare_mut(block, "mine", neutral);
        let giver = param
            .element
            .is_chosen_by(reduction)
            .then(|| self.function.declare_mut(block, "giver", !rank().cast(Ty::U64)));
        Accumulator { array, reduction, value, giver }
    }

    pub(super) fn leave_partial(
        &mut self,
        program: &mut Program,
        mine: &Accumulator,
        block: &mut Block,
    ) {
        let (value, is_storer) = self.of_group(program, mine, block);
        let group = header(HeaderField::Partials, 0) + thread(Id::Group, 0);
        let values = scalars_of(program, value)
            .into_iter()
            .chain(mine.giver.map(|it| self.function.read(it)));
        let words = self.words(mine.array, group).into_iter().zip(values);
        let stores = words.map(|(word, value)| Stmt::Store(word, value.unary(Primitive::to_word)));
        block.push(Stmt::when(is_storer, stores.collect()));
    }

    /// Where a group leaves its part of a total.
    fn words(&self, array: ArrayId, group: Expr) -> Vec<Element> {
        let arrays = &self.kernel.arrays;
        let first = self.kernel.first_partial_word(array);
        let word = |at| {
            self.function.element(self.partials, group.clone() * self.kernel.partial_words() + at)
        };
        (first..first + arrays[array].partial_words()).map(word).collect()
    }

    /// The group's total, and whether this is the one thread that is to store it. Where values are
    /// compared, each field in turn rules out the threads that lack the best.
    fn of_group(
        &mut self,
        program: &mut Program,
        mine: &Accumulator,
        block: &mut Block,
    ) -> (Expr, Expr) {
        let value = self.function.read(mine.value);
        let Some(giver) = mine.giver else {
            let mut scalars = program.leaves(value.clone());
            for scalar in scalars.iter_mut().filter(|it| applies(mine.reduction, it)) {
                *scalar = self.group_total(scalar.clone(), mine.reduction, block);
            }
            return (joined(program, value.ty, scalars), rank().equals(size(0)));
        };
        let fields =
            program.leaves(value.clone()).into_iter().map(|it| (it, mine.reduction.comparing()));
        let mut is_candidate = Expr::bool(true);
        for (field, reduction) in fields.chain([(self.function.read(giver), Reduction::Least)]) {
            let ty = field.ty.scalar().expect("such a tuple holds scalars");
            let offered = is_candidate.clone().select(field.clone(), Expr::neutral(ty, reduction));
            let best = self.group_total(offered, reduction, block);
            is_candidate =
                self.function.declare(block, "is_left", is_candidate.and(field.equals(best)));
        }
        (value, is_candidate)
    }
}
