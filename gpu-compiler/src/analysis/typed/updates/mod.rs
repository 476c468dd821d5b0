//! Finds the arrays that a kernel only updates in a reduction's forms.

mod fields;
mod respell;
mod write_through;

pub use fields::{fields_of, joined, reduced_fields, scalars_of};
pub use write_through::copies_of;

use crate::analysis::{Definitions, is_float};
use crate::ir::exprs::{count_in, is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;
use crate::{Reduction, Type};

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

/// Whether values of a type can be reduced: a tuple that is compared, or else scalar by scalar.
pub fn is_reducible(ty: &Type, reduction: Reduction) -> bool {
    fn holds_array(ty: &Type) -> bool {
        matches!(ty, Type::Array(..)) || ty.fields().iter().any(holds_array)
    }
    let is_ordered =
        |(at, field): (usize, &Type)| field.scalar().is_some_and(|it| at == 0 || !it.is_float());
    match ty {
        Type::Scalar(scalar) => reduction.applies_to(*scalar),
        _ if ty.is_chosen_by(reduction) => {
            !ty.fields().is_empty() && ty.fields().iter().enumerate().all(is_ordered)
        }
        _ => !holds_array(ty),
    }
}

impl Updates {
    /// Those of an array of the kernel, and the program with each as a [`Stmt::Bin`]. `None` if a
    /// store is no update, or if the array has another use.
    ///
    /// An array that is `declared` a reduction takes only that one, and in more forms, since it does
    /// not promise Rust's bits.
    pub(crate) fn of(
        program: &Program,
        array: ArrayId,
        declared: Option<Reduction>,
        is_contracted: bool,
    ) -> Option<(Self, Program)> {
        let ty = program.type_of(program.main().arrays[array].element);
        let is_compared = ty.scalar().is_none() && declared.is_some_and(|it| ty.is_chosen_by(it));
        let finder = |program: &Program| Finder {
            main: Function { variables: program.main().variables.clone(), ..Function::default() },
            array: ArrayRef::Param(array),
            definitions: Definitions::of(program.main()),
            is_contracted,
            is_declared: declared.is_some(),
            is_compared,
        };
        let (first, mut program) = (finder(program), program.clone());
        let mut body = program.main().body.clone();
        let mut found = first.rewrite(&mut body);
        if found.is_none()
            && (ty.scalar().is_none() || declared.is_some())
            && !is_compared
            && (ty.scalar().is_some() || is_reducible(&ty, Reduction::Add))
        {
            body = std::mem::take(&mut program.main_mut().body);
            first.take_apart(&mut program, &mut body);
            program.main_mut().body.clone_from(&body);
            let second = finder(&program);
            second.join_choices(&mut body);
            body = second.write_through(body)?;
            found = second.rewrite(&mut body);
        }
        let updates = Self::together(&found?, declared, &body)?;
        // The fields of a tuple are not reduced one by one where its type says otherwise.
        let suits = ty.scalar().is_some() || is_compared == ty.is_chosen_by(updates.reduction);
        program.main_mut().body = body;
        (suits && is_reducible(&ty, updates.reduction)).then_some((updates, program))
    }

    /// `None` unless all have one operation, and each field one form of it.
    fn together(all: &[Update], declared: Option<Reduction>, body: &Block) -> Option<Self> {
        let of_floats = || all.iter().filter(|it| is_float(it.term.ty));
        let reduction = of_floats().chain(all).next().map(|it| it.reduction).or(declared)?;
        let of_field = |one: &Update| {
            Vec::from_iter(all.iter().filter(|it| it.element.fields == one.element.fields))
        };
        let is_alike = |one: &Update| {
            one.reduction.comparing() == declared.unwrap_or(reduction).comparing()
                && of_field(one).iter().all(|it| it.overflow.is_some() == one.overflow.is_some())
        };
        let is_repeated = |one: &Update| {
            let is_its = |it: &Stmt| matches!(it, Stmt::Bin(bin, ..) if *bin == one.element);
            of_field(one).len() > 1 || any_stmt(body, &|it| it.is_loop() && it.holds(&is_its))
        };
        let is_of_first = |Update { element: Element { index, .. }, .. }: &Update| {
            index.as_int() == Some(0) && !index.can_fault()
        };
        let are_alike = all.iter().all(is_alike) && of_floats().all(|it| it.reduction == reduction);
        are_alike.then(|| Self {
            reduction,
            overflow: all.iter().find_map(|it| it.overflow),
            are_of_first: all.iter().all(is_of_first),
            round_in_turn: all.iter().any(|it| rounds(reduction, it.term.ty) && is_repeated(it)),
        })
    }
}

fn rounds(reduction: Reduction, ty: Ty) -> bool {
    is_float(ty) && matches!(reduction, Reduction::Add | Reduction::Mul)
}

#[derive(Clone)]
struct Update {
    reduction: Reduction,
    /// As it is loaded, since a comparison's store has its index checked only if it happens.
    element: Element,
    term: Expr,
    overflow: Option<SiteId>,
}

struct Finder {
    /// Has the kernel's variables.
    main: Function,
    array: ArrayRef,
    definitions: Definitions,
    /// Whether a `mul_add` may stand for a product and a sum.
    is_contracted: bool,
    /// Whether the array is marked `#[reduce]`.
    is_declared: bool,
    /// Whether its elements are tuples that are updated whole.
    is_compared: bool,
}

impl Finder {
    /// Makes a [`Stmt::Bin`] of each update. `None` if the array has another use.
    fn rewrite(&self, body: &mut Block) -> Option<Vec<Update>> {
        self.respell(body);
        let mut found = Vec::new();
        rewrite_stmts(body, &mut |stmt, block| {
            let Some(updates) = self.updates(&stmt) else { return block.push(stmt) };
            found.extend(updates.clone());
            block.extend(updates.into_iter().map(|it| Stmt::Bin(it.element, it.term, it.overflow)));
        });
        let has_other_use = any_stmt(body, &|stmt| {
            stmt.arrays().iter().any(|it| *it.0 == self.array)
                || stmt.exprs().into_iter().any(|it| self.loads(it))
        });
        let has_width = |it: &Update| it.element.ty.scalar().is_none() == self.is_compared;
        (!has_other_use && found.iter().all(has_width)).then_some(found)
    }

    /// Whether two accesses of the array reach the same place, if nothing changes between them.
    fn are_same(&self, one: &Element, other: &Element) -> bool {
        one.fields == other.fields && self.definitions.are_same(&one.index, &other.index)
    }

    fn loads(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(&part.kind, ExprKind::Load(it) if it.array == self.array))
    }

    /// The element that `old` loads, if that is the one which is stored to.
    fn old(&self, old: &Expr, stored: &Element) -> Option<Element> {
        let ExprKind::Load(element) = &old.kind else { return None };
        let is_same = element.array == self.array
            && stored.array == self.array
            && self.are_same(element, stored);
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
        let is_exact = self.is_declared || !rounds(reduction, term.ty);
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
            // In this order a NaN term replaces all earlier ones, so only a mark allows it.
            (Primitive::least | Primitive::greatest, [term, old])
                if self.is_declared && self.loads(old) =>
            {
                (op.primitive, old, term.clone())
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
        let is_float = match chosen.ty.scalar() {
            Some(scalar) => scalar.is_float(),
            // A tuple's first field may be one.
            None => self.is_compared.then_some(true)?,
        };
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
