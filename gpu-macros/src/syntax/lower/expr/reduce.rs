//! Lowers the forms in which a `#[reduce]` parameter is updated.

use crate::builder::{Location, Operand};
use crate::ir::{ArrayId, ArrayRef, Expr, ExprKind, Fact, Role, SiteId, Stmt, Ty, any_stmt};
use crate::operations::{Listed, METHODS, Primitive};
use crate::syntax::lower::call::{is_associated, standard};
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::{bare, called_name, chain_root, dereferenced, find_ident, ident_of};
use crate::syntax::witness::confirm::ListedCall;
use gpu_compiler::{Reduction, ScalarType};
use quote::ToTokens;
use syn::spanned::Spanned;

/// The operator or method that updates a reduction.
fn updater(operation: Reduction) -> &'static str {
    match operation {
        Reduction::Add => "+",
        Reduction::Mul => "*",
        Reduction::Min | Reduction::Least => "min",
        Reduction::Max | Reduction::Greatest => "max",
        Reduction::And => "&",
        Reduction::Or => "|",
        Reduction::Xor => "^",
    }
}

pub fn usage(operation: Reduction, place: &str) -> String {
    let (name, form) = match updater(operation) {
        method @ ("min" | "max") => {
            let (receiver, sign) = (
                if place.starts_with('*') { format!("({place})") } else { place.to_owned() },
                if method == "min" { '<' } else { '>' },
            );
            (
                method,
                format!(
                    "`{place} = {receiver}.{method}(value)` or `if value {sign} {place} {{ \
                     {place} = value }}`"
                ),
            )
        }
        operator => (operation.primitive().name(), format!("`{place} {operator}= value`")),
    };
    format!("a `#[reduce({name})]` parameter can only be updated, as in {form}")
}

/// The target of an update: a reduction, its operation, and the element if it is an array.
pub struct Reduced<'a> {
    node: &'a syn::Expr,
    array: ArrayId,
    operation: Reduction,
    element: Option<&'a syn::ExprIndex>,
}

fn text(node: &syn::Expr) -> String {
    bare(node).to_token_stream().to_string()
}

impl Reduced<'_> {
    /// A method's receiver need not be dereferenced.
    fn is_named_by(&self, node: &syn::Expr) -> bool {
        text(dereferenced(node).unwrap_or(node))
            == text(dereferenced(self.node).unwrap_or(self.node))
    }
}

impl Lower {
    pub fn reduced<'a>(&mut self, target: &'a syn::Expr) -> Option<Reduced<'a>> {
        let (name, element) = match bare(target) {
            syn::Expr::Index(it) => (&*it.expr, Some(it)),
            _ => (dereferenced(target)?, None),
        };
        let array = self.array_param(name)?;
        match (self.ir.array(array).role, element) {
            (Role::Total(operation), None) | (Role::Bins(operation), Some(_)) => {
                Some(Reduced { node: target, array, operation, element })
            }
            _ => None,
        }
    }

    pub fn reduce_by_operator(
        &mut self,
        target: &Reduced,
        operator: &str,
        it: &syn::ExprBinary,
    ) -> Option<()> {
        let subtracts = target.operation == Reduction::Add && operator == "-";
        if operator != updater(target.operation) && !subtracts {
            return self.misused_array(it.op, target.array);
        }
        let element = self.ir.array(target.array).element;
        let value = self.operand_or_zero(&it.right);
        let mut value = self.copied(value, it.right.span())?;
        if !self.ir.is_scalar(value.ty) {
            self.witness.require_of_type(value.ty, "primitive_term", it.right.span());
            value = self.ir.cast_to(value, element);
        }
        if matches!(target.operation, Reduction::Add | Reduction::Mul) {
            self.ir.note(value.ty, Fact::Arithmetic);
        }
        if subtracts {
            value = self.ir.compute(Primitive::neg, [value]);
        }
        let overflow = self.ir.sites_of(&METHODS[operator], element, it.span()).pop();
        self.keep_to_one_form(target, overflow.is_some())?;
        self.reduce(target, value, overflow)
    }

    /// `p = p.wrapping_add(value)` and its kin.
    fn reduce_wrapping(
        &mut self,
        target: &Reduced,
        value: &syn::Expr,
        subtracts: bool,
    ) -> Option<()> {
        self.keep_to_one_form(target, false)?;
        let (start, first_inner) = (self.ir.position(), self.ir.next_variable());
        let mut value = self.value(value);
        if subtracts {
            value = self.ir.compute(Primitive::neg, [value]);
        }
        self.reduce(target, value, None)?;
        self.refuse_changing(target.element.map(|_| (target.node, "index")), start, first_inner)
    }

    /// `is_operator` tells `+=` from `wrapping_add`, and a comparison from `min`.
    fn keep_to_one_form(&mut self, target: &Reduced, is_operator: bool) -> Option<()> {
        self.updated_reductions.push((target.array, is_operator));
        if !self.updated_reductions.contains(&(target.array, !is_operator)) {
            return Some(());
        }
        let (operator, difference) = match target.operation {
            Reduction::Add | Reduction::Mul => ("an operator", "on overflow"),
            _ => ("a comparison", "for NaN"),
        };
        self.errors.refuse(
            target.node,
            format!(
                "this parameter is updated by {operator} in one place and by a method in another, \
                 which differ {difference}; use one form"
            ),
        )
    }

    /// Refuses what is written twice, if the statements from `start` on could change it in between.
    fn refuse_changing(
        &mut self,
        repeated: Option<(&syn::Expr, &str)>,
        start: usize,
        first_inner: usize,
    ) -> Option<()> {
        let Some((node, what)) = repeated.filter(|_| may_change(self.ir.since(start), first_inner))
        else {
            return Some(());
        };
        self.errors.refuse(
            node,
            format!("this {what} is written twice and may not be the same both times; give it a `let` first"),
        )
    }

    /// `p = p.max(value)`, `p = T::max(p, value)` or `p = cmp::max(p, value)`, either way round.
    pub fn reduce_by_method(&mut self, target: &Reduced, it: &syn::ExprAssign) -> Option<()> {
        let (method, operands): (_, Vec<&syn::Expr>) = match bare(&it.right) {
            syn::Expr::MethodCall(call) => {
                (Some(&call.method), [&*call.receiver].into_iter().chain(&call.args).collect())
            }
            syn::Expr::Call(call) => {
                let is_standard = |it: &&syn::ExprPath| {
                    is_associated(it) || standard::function_name(&it.path).is_some()
                };
                let path = chain_root(&call.func).filter(is_standard);
                (
                    path.and_then(|it| Some(&it.path.segments.last()?.ident)),
                    call.args.iter().collect(),
                )
            }
            _ => (None, Vec::new()),
        };
        let name = method.map(ToString::to_string).unwrap_or_default();
        match operands[..] {
            [old, value]
                if target.operation == Reduction::Add
                    && name == "wrapping_sub"
                    && target.is_named_by(old) =>
            {
                self.reduce_wrapping(target, value, true)
            }
            [old, value] | [value, old]
                if name.strip_prefix("wrapping_") == Some(target.operation.primitive().name())
                    && target.is_named_by(old) =>
            {
                self.reduce_wrapping(target, value, false)
            }
            _ if method.is_none_or(|name| name != updater(target.operation)) => {
                self.misused_array(&it.left, target.array)
            }
            [old, value] | [value, old] if target.is_named_by(old) => {
                self.reduce_extreme(target, value, false)
            }
            _ => self.misused_array(&it.left, target.array),
        }
    }

    /// Takes `if value > p { p = value }` and its mirror images. Says whether that is what it is.
    pub fn reduce_by_comparison(&mut self, it: &syn::ExprIf) -> bool {
        let (syn::Expr::Binary(test), [syn::Stmt::Expr(update, _)], None) =
            (bare(&it.cond), &it.then_branch.stmts[..], &it.else_branch)
        else {
            return false;
        };
        let syn::Expr::Assign(update) = bare(update) else { return false };
        let Some(target) = self.reduced(&update.left) else { return false };
        let (symbol, is_first) =
            (test.op.to_token_stream().to_string(), target.is_named_by(&test.left));
        let (old, value) =
            if is_first { (&test.left, &test.right) } else { (&test.right, &test.left) };
        let wanted = if (updater(target.operation) == "min") == is_first { ">" } else { "<" };
        if target.is_named_by(old)
            && text(value) == text(&update.right)
            && symbol == wanted
            && ["min", "max"].contains(&updater(target.operation))
        {
            self.reduce_extreme(&target, value, true);
            return true;
        }
        // A condition that reads the reduction gets the only error; the update is not lowered.
        let name = &self.ir.array(target.array).name;
        let is_read = find_ident(it.cond.to_token_stream(), &|word| word == name).is_some();
        is_read.then(|| self.misused_array::<()>(&it.cond, target.array)).is_some()
    }

    fn reduce_extreme(
        &mut self,
        target: &Reduced,
        value: &syn::Expr,
        is_comparison: bool,
    ) -> Option<()> {
        self.keep_to_one_form(target, is_comparison)?;
        if is_comparison {
            self.ir.reduce_by_comparing(target.array);
        }
        let (start, first_inner) = (self.ir.position(), self.ir.next_variable());
        let lowered = self.value(value);
        self.reduce(target, lowered, None)?;
        let repeated = is_comparison.then_some((value, "value"));
        self.refuse_changing(
            repeated.or(target.element.map(|_| (target.node, "index"))),
            start,
            first_inner,
        )
    }

    fn reduce(&mut self, target: &Reduced, value: Expr, overflow: Option<SiteId>) -> Option<()> {
        if self.body_kind == BodyKind::Setup {
            return self.errors.refuse(
                target.node,
                "a reduction can only be updated inside the `#[parallel]` loops; move this there",
            );
        }
        let ty = self.ir.array(target.array).element;
        self.ir.unify(ty, value.ty);
        let stmt = match target.element {
            None => Stmt::Accumulate(target.array, value, overflow),
            Some(it) => {
                let (value, index) =
                    self.keeping(value, |this| this.typed(&it.index, ScalarType::Usize));
                Stmt::Bin(
                    self.ir.element_at(ArrayRef::Param(target.array), ty, index, it.span()),
                    value,
                    overflow,
                )
            }
        };
        self.ir.push(stmt);
        Some(())
    }

    /// `update` was taken for a listed method, or `cmp::min` or `cmp::max`, on a reduction of this
    /// type. One of its operands only repeats the assignment's target.
    pub fn confirm_update(&mut self, update: &syn::Expr, ty: Ty) -> Option<()> {
        let (node, zero) = (bare(update), Expr::new(ty, ExprKind::Zero));
        let (name, receiver) = match node {
            syn::Expr::MethodCall(it) => {
                let mut location = Location::Value(zero.clone());
                if ident_of(&it.receiver).is_some() && self.array_param(&it.receiver).is_some() {
                    location = Location::Operand(Operand::to(location, true));
                }
                [&*it.receiver]
                    .into_iter()
                    .chain(&it.args)
                    .for_each(|it| self.witness.pass_over(it));
                (&it.method, Some(self.receiver(it, &location)))
            }
            syn::Expr::Call(it) => {
                it.args.iter().for_each(|it| self.witness.pass_over(it));
                if let syn::Expr::Path(path) = bare(&it.func)
                    && standard::function_name(&path.path).is_some()
                {
                    return self.confirm().standard_function(&path.path);
                }
                (called_name(node)?, None)
            }
            _ => return None,
        };
        let listed = Listed::named(&name.to_string())?;
        self.confirm()
            .listed(&ListedCall { node, name, receiver, operands: vec![zero; 2] }, Some(listed));
        Some(())
    }
}

/// Whether an update has effects that could make two readings of its operands differ.
fn may_change(update: &[Stmt], first_inner: usize) -> bool {
    any_stmt(update, &|stmt| {
        matches!(stmt, Stmt::Atomic(_))
            || stmt.arrays().iter().any(|(array, writes)| *writes && array.variable().is_none())
            || stmt.assigns().iter().any(|var| *var < first_inner)
    })
}
