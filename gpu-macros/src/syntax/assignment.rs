//! Lowers assignments, and the forms in which a reduction is updated.

use super::lower::{Form, Lower, bare, dereferenced};
use super::place::chain_root;
use crate::ir::{ArrayId, ArrayRef, Expr, ExprKind, Place, Role, Root, Stmt, any_stmt};
use crate::operations::Primitive;
use gpu_compiler::Reduction;
use quote::ToTokens;
use syn::spanned::Spanned;

/// The operator or method that updates a reduction.
fn updater(operation: Reduction) -> &'static str {
    match operation {
        Reduction::Add => "+",
        Reduction::Mul => "*",
        Reduction::Min => "min",
        Reduction::Max => "max",
        Reduction::And => "&",
        Reduction::Or => "|",
        Reduction::Xor => "^",
    }
}

pub fn reduce_usage(operation: Reduction, place: &str) -> String {
    let name = operation.primitive().name();
    let form = match updater(operation) {
        method if method == name && place.starts_with('*') => {
            format!("{place} = ({place}).{method}(value)")
        }
        method if method == name => format!("{place} = {place}.{method}(value)"),
        operator => format!("{place} {operator}= value"),
    };
    format!("a `#[reduce({name})]` parameter can only be updated, as in `{form}`")
}

/// The target of an update: a reduction, its operation, and the element if it is an array.
struct Reduced<'a> {
    array: ArrayId,
    operation: Reduction,
    element: Option<&'a syn::ExprIndex>,
}

impl Lower {
    pub fn assignment(&mut self, it: &syn::ExprAssign) -> Option<Expr> {
        if let Some(target) = self.reduced(&it.left) {
            return self.reduce_by_method(&target, it);
        }
        let value = self.value(&it.right);
        self.assign(&it.left, value);
        None
    }

    fn assign(&mut self, target: &syn::Expr, value: Expr) -> Option<()> {
        match bare(target) {
            syn::Expr::Infer(_) => drop(self.settle(value)),
            syn::Expr::Tuple(it) => {
                let whole = self.settle(value);
                for (position, part) in it.elems.iter().enumerate() {
                    let field = self.part_of(&whole, position, part)?;
                    self.assign(part, field);
                }
            }
            syn::Expr::Array(it) => {
                let whole = self.temporary(value.ty, Some(value));
                for (position, part) in it.elems.iter().enumerate() {
                    let element = self.element_number(&whole, position, part.span());
                    self.assign(part, element);
                }
            }
            syn::Expr::Index(it) => {
                let (value, element) = self.then(value, |this| {
                    let array = this.indexed_array(&it.expr, true)?;
                    Some(this.element_of(array, it))
                });
                let element = element?;
                self.unify(element.ty, value.ty);
                self.block.push(Stmt::Store(element, value));
            }
            syn::Expr::Unary(_)
                if self.array_param(target).is_some_and(|id| self.fixed_array(id).is_some()) =>
            {
                let (array, whole) =
                    (self.array_param(target)?, self.temporary(value.ty, Some(value)));
                self.copy_elements(
                    ArrayRef::Place(whole),
                    ArrayRef::Param(array),
                    array,
                    target.span(),
                );
            }
            _ => {
                let place = self.assigned_place(target)?;
                self.unify(place.ty, value.ty);
                self.block.push(Stmt::Assign(place, value));
            }
        }
        Some(())
    }

    /// Rust evaluates the right side of a primitive's `+=` first.
    pub fn compound_assignment(&mut self, operator: &str, it: &syn::ExprBinary) -> Option<Expr> {
        if let Some(target) = self.reduced(&it.left) {
            return self.reduce_by_operator(&target, operator, it);
        }
        let value = self.value(&it.right);
        if let syn::Expr::Index(target) = bare(&it.left) {
            let value = self.settle(value);
            let array = self.indexed_array(&target.expr, true)?;
            let mut element = self.element_of(array, target);
            element.index = Box::new(self.settle(*element.index));
            let old = Expr::new(element.ty, ExprKind::Load(element.clone()));
            let new = self.operator(operator, vec![old, value], it.span());
            self.block.push(Stmt::Store(element, new));
        } else {
            let place = self.assigned_place(&it.left)?;
            let new = self.operator(operator, vec![self.place_value(&place), value], it.span());
            self.block.push(Stmt::Assign(place, new));
        }
        None
    }

    fn assigned_place(&mut self, target: &syn::Expr) -> Option<Place> {
        if self.is_capture(dereferenced(target).unwrap_or(target)) {
            return self.refuse(
                target,
                "a closure cannot assign to a captured variable; write to an array, \
                 or use a `#[kernel]` with a `#[reduce(..)]` parameter",
            );
        }
        if chain_root(target).is_none() {
            let before = self.refusals();
            self.expr(target);
            let message = "kernels can only assign to variables, their fields, and elements";
            return (self.refusals() == before).then(|| self.refuse(target, message))?;
        }
        let place = self.place(target)?;
        self.check_assignable(target, &place)?;
        Some(place)
    }

    pub fn check_assignable(&mut self, target: &syn::Expr, place: &Place) -> Option<()> {
        match (place.root, self.form) {
            (Root::Const(_), _) => self.refuse(
                target,
                "kernels cannot change a constant or a static; copy it with `let mut`",
            ),
            (Root::Var(var), Form::Nest(first_inner)) if var < first_inner => self.refuse(
                target,
                "a `#[parallel]` loop cannot assign to a variable declared outside it; make it a \
                 parameter such as `#[reduce(add)] total: &mut f32`, or declare it inside the loop",
            ),
            _ => Some(()),
        }
    }

    fn reduced<'a>(&mut self, target: &'a syn::Expr) -> Option<Reduced<'a>> {
        let (name, element) = match bare(target) {
            syn::Expr::Index(it) => (&*it.expr, Some(it)),
            _ => (dereferenced(target)?, None),
        };
        let array = self.array_param(name)?;
        match (self.function.arrays[array].role, element) {
            (Role::Total(operation), None) | (Role::Bins(operation), Some(_)) => {
                Some(Reduced { array, operation, element })
            }
            _ => None,
        }
    }

    fn reduce_by_operator(
        &mut self,
        target: &Reduced,
        operator: &str,
        it: &syn::ExprBinary,
    ) -> Option<Expr> {
        let subtracts = target.operation == Reduction::Add && operator == "-";
        if operator != updater(target.operation) && !subtracts {
            return self.misused_array(it.op, target.array);
        }
        let mut value = self.value(&it.right);
        if matches!(target.operation, Reduction::Add | Reduction::Mul) {
            self.tables.types.mark_arithmetic(value.ty);
        }
        if subtracts {
            value = self.primitive(Primitive::neg, value.ty, vec![value]);
        }
        self.reduce(target, value, &it.left)
    }

    /// `p = p.max(value)` or `p = T::max(p, value)`.
    fn reduce_by_method(&mut self, target: &Reduced, it: &syn::ExprAssign) -> Option<Expr> {
        let text = |node: &syn::Expr| {
            bare(dereferenced(node).unwrap_or(node)).to_token_stream().to_string()
        };
        let (method, operands): (_, Vec<&syn::Expr>) = match bare(&it.right) {
            syn::Expr::MethodCall(call) => {
                (Some(&call.method), [&*call.receiver].into_iter().chain(&call.args).collect())
            }
            syn::Expr::Call(call) => {
                let path = chain_root(&call.func).filter(|it| super::call::is_associated(it));
                (
                    path.and_then(|it| Some(&it.path.segments.last()?.ident)),
                    call.args.iter().collect(),
                )
            }
            _ => (None, Vec::new()),
        };
        let is_its_method = method.is_some_and(|name| name == updater(target.operation));
        let value = match operands[..] {
            [old, value] if is_its_method && text(old) == text(&it.left) => value,
            _ => return self.misused_array(&it.left, target.array),
        };
        let (start, first_inner) = (self.block.len(), self.function.variables.len());
        let value = self.value(value);
        self.reduce(target, value, &it.left);
        if target.element.is_some() && index_may_change(&self.block[start..], first_inner) {
            let message = "this index is written twice and may not be the same both times; give it a `let` first";
            return self.refuse(&it.left, message);
        }
        None
    }

    fn reduce(&mut self, target: &Reduced, value: Expr, node: &syn::Expr) -> Option<Expr> {
        if self.form == Form::Setup {
            return self.refuse(
                node,
                "a reduction can only be updated inside the `#[parallel]` loops; move this there",
            );
        }
        let ty = self.function.arrays[target.array].element;
        self.unify(ty, value.ty);
        let stmt = match target.element {
            None => Stmt::Accumulate(target.array, value),
            Some(it) => {
                let array = (ArrayRef::Param(target.array), ty);
                let (value, element) = self.then(value, |this| this.element_of(array, it));
                Stmt::Bin(element, value)
            }
        };
        self.block.push(stmt);
        None
    }
}

/// Whether an update has effects that could make two readings of its index differ.
fn index_may_change(update: &[Stmt], first_inner: usize) -> bool {
    any_stmt(update, &|stmt| {
        matches!(stmt, Stmt::Atomic(_))
            || stmt.arrays().iter().any(|(array, writes)| *writes && array.variable().is_none())
            || stmt.assigns().iter().any(|var| *var < first_inner)
    })
}
