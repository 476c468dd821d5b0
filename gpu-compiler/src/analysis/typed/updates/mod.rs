//! Finds the arrays that a kernel only updates in a reduction's forms.

mod respell;

use crate::Reduction;
use crate::analysis::{Definitions, is_float};
use crate::ir::exprs::{count_in, is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;

/// What all the updates of one array are.
#[derive(Clone, Copy, PartialEq)]
pub struct Updates {
    /// Their operation.
    pub reduction: Reduction,
    /// The first one's check for overflow, if they have such checks.
    pub overflow: Option<SiteId>,
    /// Whether each is of element 0.
    pub(crate) are_of_first: bool,
    /// Whether they round, and one work-item may make several.
    pub(crate) round_in_turn: bool,
}

impl Updates {
    /// Those of an array of the kernel, and its body with each as a [`Stmt::Bin`]. `None` if a store
    /// is no update, or if the array has another use.
    pub(crate) fn of(
        main: &Function,
        array: ArrayId,
        is_contracted: bool,
    ) -> Option<(Self, Block)> {
        let element = main.arrays[array].element;
        element.scalar()?;
        let (definitions, mut body) = (Definitions::of(main), main.body.clone());
        let finder = Finder { main, array: ArrayRef::Param(array), definitions, is_contracted };
        finder.respell(&mut body);
        let mut found = Vec::new();
        rewrite_stmts(&mut body, &mut |stmt, block| {
            let Some(updates) = finder.updates(&stmt) else { return block.push(stmt) };
            for Update { reduction, element, term, overflow } in updates {
                let are_of_first = element.index.as_int() == Some(0) && !element.index.can_fault();
                found.push(Self { reduction, overflow, are_of_first, round_in_turn: false });
                block.push(Stmt::Bin(element, term, overflow));
            }
        });
        let has_other_use = any_stmt(&body, &|stmt| {
            stmt.arrays().iter().any(|it| *it.0 == finder.array)
                || stmt.exprs().into_iter().any(|it| finder.loads(it))
        });
        let first = *found.first().filter(|_| !has_other_use)?;
        let kind = |it: &Self| (it.reduction, it.overflow.is_some());
        let is_update = |it: &Stmt| matches!(it, Stmt::Bin(bin, ..) if bin.array == finder.array);
        let round_in_turn = rounds(first.reduction, element)
            && (found.len() > 1 || any_stmt(&body, &|it| it.is_loop() && it.holds(&is_update)));
        let are_of_first = found.iter().all(|it| it.are_of_first);
        let are_alike = found.iter().all(|it| kind(it) == kind(&first));
        are_alike.then_some((Self { are_of_first, round_in_turn, ..first }, body))
    }
}

fn rounds(reduction: Reduction, ty: Ty) -> bool {
    is_float(ty) && matches!(reduction, Reduction::Add | Reduction::Mul)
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
    is_contracted: bool,
}

impl Finder<'_> {
    fn loads(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(&part.kind, ExprKind::Load(it) if it.array == self.array))
    }

    /// The element that `old` loads, if that is the one which is stored to.
    fn old(&self, old: &Expr, stored: &Element) -> Option<Element> {
        let ExprKind::Load(element) = &old.kind else { return None };
        let is_same = element.array == self.array
            && stored.array == self.array
            && self.definitions.are_same(&element.index, &stored.index);
        is_same.then(|| element.clone())
    }

    /// The updates that a statement makes, if it does nothing else.
    fn updates(&self, stmt: &Stmt) -> Option<Vec<Update>> {
        match stmt {
            Stmt::Store(stored, value) if stored.array == self.array => {
                self.operations(stored, value).map(|it| it.1).filter(|it| !it.is_empty())
            }
            Stmt::If(test, then, otherwise) if otherwise.is_empty() && self.loads(test) => {
                Some(vec![self.comparison(test, then)?])
            }
            _ => None,
        }
    }

    /// `p + e`, `e.max(p)` and their kin, where `p` may be such a value too. Gives the load as well.
    fn operations(&self, stored: &Element, value: &Expr) -> Option<(Element, Vec<Update>)> {
        let (primitive, earlier, term, overflow) = match &value.kind {
            ExprKind::Op(op) => {
                let (primitive, earlier, term) = self.operation(op)?;
                (primitive, earlier, term, op.sites.first().copied())
            }
            ExprKind::ShortCircuit(is_and, sides) => {
                let (earlier, term) = match &**sides {
                    [term, old] if self.old(old, stored).is_some() => (old, term),
                    [earlier, term] if is_speculatable(term) => (earlier, term),
                    _ => return None,
                };
                (if *is_and { Primitive::and } else { Primitive::or }, earlier, term.clone(), None)
            }
            _ => return Some((self.old(value, stored)?, Vec::new())),
        };
        let reduction = Reduction::ALL.into_iter().find(|it| it.primitive() == primitive)?;
        let (element, mut updates) = self.operations(stored, earlier)?;
        // Regrouping two terms would change the bits of an element that only one item updates.
        let is_exact = !rounds(reduction, term.ty);
        updates.push(Update { reduction, element: element.clone(), term, overflow });
        (is_exact || updates.len() == 1).then_some((element, updates))
    }

    /// What an operation does to which of its operands, and with what term.
    fn operation<'b>(&self, op: &'b Op) -> Option<(Primitive, &'b Expr, Expr)> {
        Some(match (op.primitive, &op.operands[..]) {
            (Primitive::sub, [old, term]) => {
                (Primitive::add, old, term.clone().unary(Primitive::neg))
            }
            (Primitive::mul_add, [a, b, old]) if self.is_contracted => {
                (Primitive::add, old, a.clone() * b.clone())
            }
            (Primitive::least | Primitive::greatest, [old, term]) => {
                (op.primitive, old, term.clone())
            }
            (primitive, [old, term]) if self.loads(old) => (primitive, old, term.clone()),
            (primitive, [term, old]) => (primitive, old, term.clone()),
            _ => return None,
        })
    }

    /// `if e < p { p = e }` and its mirror images, and `if !p { p = true }`.
    fn comparison(&self, test: &Expr, then: &Block) -> Option<Update> {
        let Stmt::Store(stored, value) = &self.only_statement(then)? else { return None };
        let (reduction, old, term) = match &test.kind {
            ExprKind::Op(op) if op.primitive == Primitive::not && *value == Expr::bool(true) => {
                (Reduction::Or, &op.operands[0], value)
            }
            _ => self.extreme(test, value)?,
        };
        let element = self.old(old, stored)?;
        Some(Update { reduction, element, term: term.clone(), overflow: None })
    }

    /// If `chosen` is one side of a comparison: the reduction that takes it where that holds, the
    /// other side, and its own.
    fn extreme<'b>(
        &self,
        test: &'b Expr,
        chosen: &Expr,
    ) -> Option<(Reduction, &'b Expr, &'b Expr)> {
        let ExprKind::Op(test) = &test.kind else { return None };
        let is_float = chosen.ty.scalar()?.is_float();
        let (small, large) = match (test.primitive, &test.operands[..]) {
            (Primitive::lt, [small, large]) | (Primitive::gt, [large, small]) => (small, large),
            // Equal floats may be different zeros.
            (Primitive::le, [small, large]) | (Primitive::ge, [large, small]) if !is_float => {
                (small, large)
            }
            _ => return None,
        };
        let (reduction, other, own) =
            [(Reduction::Min, large, small), (Reduction::Max, small, large)]
                .into_iter()
                .find(|it| self.definitions.are_same(it.2, chosen))?;
        Some((if is_float { reduction.comparing() } else { reduction }, other, own))
    }

    /// A block as one statement, if the others only declare what it uses once.
    fn only_statement(&self, block: &Block) -> Option<Stmt> {
        let mut rest = block.clone();
        rest.retain(|it| !matches!(it, Stmt::Comment(_)));
        while let [Stmt::Let(var, Some(value)), later @ ..] = &mut rest[..] {
            let read = self.main.read(*var);
            (count_in(later, &read) == 1).then(|| substitute_all(later, &read, value))?;
            rest.remove(0);
        }
        rest.pop().filter(|_| rest.is_empty())
    }
}
