//! Finds the arrays that a kernel only updates in a reduction's forms, and makes them reductions.

use crate::analysis::{Definitions, is_float};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::exprs::{count_in, substitute, substitute_all};
use crate::{Kernel, Reduction};

/// What all the updates of one array are.
#[derive(Clone, Copy, PartialEq)]
pub struct Updates {
    /// Their operation.
    pub reduction: Reduction,
    /// The first one's check for overflow, if they have such checks.
    pub overflow: Option<SiteId>,
    /// Whether each is of element 0.
    pub(crate) are_of_first: bool,
}

/// Turns the stores to an array of the kernel into [`Stmt::Bin`]s. `None` if one is no update, or if
/// the array has another use; `main` is then spoilt.
pub fn accumulate(main: &mut Function, array: ArrayId, kernel: &Kernel) -> Option<Updates> {
    main.arrays[array].element.scalar()?;
    let (definitions, mut body) = (Definitions::of(main), std::mem::take(&mut main.body));
    let is_fused = kernel.options.fuses_explicitly();
    let finder = Finder { main, array: ArrayRef::Param(array), definitions, is_fused };
    finder.sink_loads(&mut body);
    let mut found = Vec::new();
    rewrite_stmts(&mut body, &mut |stmt, block| match finder.update(&stmt) {
        Some(Update { reduction, element, term, overflow }) => {
            let are_of_first = element.index.as_int() == Some(0) && !element.index.can_fault();
            found.push(Updates { reduction, overflow, are_of_first });
            block.push(Stmt::Bin(element, term, overflow));
        }
        None => block.push(stmt),
    });
    let has_other_use = any_stmt(&body, &|stmt| {
        stmt.arrays().iter().any(|it| *it.0 == finder.array)
            || stmt.exprs().into_iter().any(|it| finder.loads(it))
    });
    let first = *found.first().filter(|_| !has_other_use)?;
    let kind = |it: &Updates| (it.reduction, it.overflow.is_some());
    main.body = body;
    main.arrays[array].role = Role::Bins(first.reduction);
    let are_of_first = found.iter().all(|it| it.are_of_first);
    found.iter().all(|it| kind(it) == kind(&first)).then_some(Updates { are_of_first, ..first })
}

/// Makes a total of bins that have one element, whose updates all name it.
pub fn make_total(main: &mut Function, array: ArrayId, reduction: Reduction) {
    main.arrays[array].role = Role::Total(reduction);
    rewrite_stmts(&mut main.body, &mut |stmt, block| match stmt {
        Stmt::Bin(element, term, overflow) if element.array == ArrayRef::Param(array) => {
            block.push(Stmt::Accumulate(array, term, overflow))
        }
        stmt => block.push(stmt),
    });
}

struct Update {
    reduction: Reduction,
    /// As it is loaded, since a comparison's store has its index checked only if it happens.
    element: Element,
    term: Expr,
    overflow: Option<SiteId>,
}

struct Finder<'a> {
    main: &'a Function,
    array: ArrayRef,
    definitions: Definitions,
    /// Whether a `mul_add` may stand for a product and a sum.
    is_fused: bool,
}

impl Finder<'_> {
    fn loads(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(&part.kind, ExprKind::Load(it) if it.array == self.array))
    }

    /// Moves each value that loads from the array to its only use, as `p = p.max(f(x))` needs.
    fn sink_loads(&self, block: &mut Block) {
        let mut at = 0;
        while at < block.len() {
            block[at].blocks_mut().into_iter().for_each(|inner| self.sink_loads(inner));
            match self.only_use(&block[at..]) {
                Some((read, value, user)) => {
                    let exprs = block[at + user].exprs_mut();
                    exprs.into_iter().for_each(|it| substitute(it, &read, &value));
                    block.remove(at);
                }
                None => at += 1,
            }
        }
    }

    /// If the first statement declares such a value: its variable, itself, and the place of its use.
    fn only_use(&self, block: &[Stmt]) -> Option<(Expr, Expr, usize)> {
        let [Stmt::Let(var, Some(value)), ..] = block else { return None };
        let read = self.main.read(*var);
        if self.main.variables[*var].mutable || !self.loads(value) || count_in(block, &read) != 1 {
            return None;
        }
        let is_user = |it: &Stmt| !it.is_loop() && it.exprs().iter().any(|it| it.contains(&read));
        let user = block.iter().position(is_user)?;
        let inputs = variables_used(&block[..1]);
        let disturbs = |stmt: &Stmt| {
            let changes = |array: &ArrayRef| {
                value.any(&|part| matches!(&part.kind, ExprKind::Load(it) if it.array == *array))
            };
            matches!(stmt, Stmt::Return(_) | Stmt::Break | Stmt::Barrier(_) | Stmt::Collective(_))
                || stmt.assigns().iter().any(|var| inputs.contains(var))
                || stmt.arrays().iter().any(|(array, writes)| *writes && changes(array))
        };
        let is_lent =
            any_stmt(block, &|it| it.arrays().iter().any(|it| it.0.variable() == Some(*var)));
        (!is_lent && !any_stmt(&block[1..user], &disturbs)).then(|| (read, value.clone(), user))
    }

    /// The element that `old` loads, if that is the one which is stored to.
    fn old(&self, old: &Expr, stored: &Element) -> Option<Element> {
        let ExprKind::Load(element) = &old.kind else { return None };
        let is_same = element.array == self.array
            && stored.array == self.array
            && self.definitions.are_same(&element.index, &stored.index);
        is_same.then(|| element.clone())
    }

    fn update(&self, stmt: &Stmt) -> Option<Update> {
        match stmt {
            Stmt::Store(stored, Expr { kind: ExprKind::Op(op), .. }) => self.operation(stored, op),
            Stmt::If(Expr { kind: ExprKind::Op(test), .. }, then, otherwise)
                if otherwise.is_empty() =>
            {
                self.comparison(test, then)
            }
            _ => None,
        }
    }

    /// `p += e`, `p = e.max(p)` and their kin.
    fn operation(&self, stored: &Element, op: &Op) -> Option<Update> {
        let (primitive, element, term) = match (op.primitive, &op.operands[..]) {
            (Primitive::sub, [old, term]) => {
                (Primitive::add, self.old(old, stored)?, term.clone().unary(Primitive::neg))
            }
            (Primitive::mul_add, [a, b, old]) if self.is_fused => {
                (Primitive::add, self.old(old, stored)?, a.clone() * b.clone())
            }
            (primitive, [a, b]) => match self.old(a, stored) {
                Some(element) => (primitive, element, b.clone()),
                None => (primitive, self.old(b, stored)?, a.clone()),
            },
            _ => return None,
        };
        let reduction = Reduction::ALL.into_iter().find(|it| it.primitive() == primitive)?;
        Some(Update { reduction, element, term, overflow: op.sites.first().copied() })
    }

    /// `if e < p { p = e }` and its mirror images.
    fn comparison(&self, test: &Op, then: &Block) -> Option<Update> {
        let (small, large) = match (test.primitive, &test.operands[..]) {
            (Primitive::lt, [small, large]) | (Primitive::gt, [large, small]) => (small, large),
            _ => return None,
        };
        let mut rest = then.clone();
        rest.retain(|it| !matches!(it, Stmt::Comment(_)));
        while let [Stmt::Let(var, Some(value)), later @ ..] = &mut rest[..] {
            let read = self.main.read(*var);
            (count_in(later, &read) == 1).then(|| substitute_all(later, &read, value))?;
            rest.remove(0);
        }
        let [Stmt::Store(stored, value)] = &rest[..] else { return None };
        let (reductions, element, term) = match self.old(large, stored) {
            Some(element) => ([Reduction::Min, Reduction::Least], element, small),
            None => ([Reduction::Max, Reduction::Greatest], self.old(small, stored)?, large),
        };
        let reduction = reductions[usize::from(is_float(term.ty))];
        (self.definitions.are_same(term, value)).then(|| Update {
            reduction,
            element,
            term: term.clone(),
            overflow: None,
        })
    }
}
