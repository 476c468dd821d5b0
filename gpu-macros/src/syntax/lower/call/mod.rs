//! Lowers calls. Here a function's path is told apart by its spelling, and `method` does the same
//! for a method.

pub mod array;
pub mod atomic;
pub mod builtin;
pub mod callback;
pub mod closure;
pub mod collective;
pub mod fallible;
pub mod method;
pub mod ordering;
pub mod slice_method;
pub mod standard;
pub mod twin;
pub mod undecided;

use super::expr::constant::Usage;
use super::{BodyKind, Lower};
use crate::builder::{Location, Operand, Slice};
use crate::ir::{Argument, ArrayRef, CallKind, Callee, Expr, Fact, FunctionPath, Role, Ty};
use crate::syntax::names::scope::Binding;
use crate::syntax::names::types::Owner;
use crate::syntax::refusal;
use crate::syntax::tree::{
    bare, called_name, has_generics, is_capitalised, is_variant_name, owner_name, without_generics,
};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;

/// The most parameters that a helper can have.
pub const MOST_PARAMETERS: usize = 24;

pub fn too_many_parameters() -> String {
    format!("a `#[device]` function has at most {MOST_PARAMETERS} parameters; pass tuples")
}

/// Whether the path looks like `Type::name`.
pub fn is_associated(path: &syn::ExprPath) -> bool {
    let owner = owner_name(&path.path);
    path.qself.is_some()
        || owner.is_some_and(|it| {
            is_capitalised(it)
                || refusal::is_half(&it.to_string())
                || ScalarType::named(&it.to_string()).is_some()
        })
}

impl Lower {
    pub fn call(&mut self, node: &syn::Expr, it: &syn::ExprCall) -> Option<Operand> {
        let by_name =
            "kernels can only call `#[device]` functions by name; write one and call that";
        if let Some(callable) = self.callable(&it.func) {
            called_name(node).inspect(|name| self.confirm().without_a_check(name));
            let arguments = self.call_operands(&it.args, 0);
            return self.call_closure(&callable, arguments, it.func.span());
        }
        let syn::Expr::Path(path) = bare(&it.func) else {
            return self.errors.refuse(&it.func, by_name);
        };
        let segments = &path.path.segments;
        let name = &segments.last()?.ident;
        if let Some(message) = segments.iter().find_map(|it| refusal::name(&it.ident.to_string())) {
            return self.errors.refuse(path, message);
        }
        match self.root_binding(&it.func) {
            Some(Binding::Refused) => return None,
            Some(_) => return self.errors.refuse(path, by_name),
            None => {}
        }
        if it.args.len() == 1 && self.is_option_variant(&path.path, "Some") {
            self.witness.note_written_types(has_generics(&path.path));
            let (yes, payload) = (self.ir.boolean(true), self.operand_or_zero(&it.args[0]));
            Some(Operand::maybe(yes, payload))
        } else if segments.len() == 1 && (name == "Ok" || name == "Err") {
            self.errors.refuse(path, refusal::RESULT)
        } else if name == "from_fn"
            && owner_name(&path.path).is_some_and(|it| it == "array")
            && it.args.len() == 1
        {
            self.array_from_fn(node, &path.path, it).map(Operand::Value)
        } else if name == "try_from" && !matches!(self.type_names.owner(path), Owner::Unknown) {
            self.errors.refuse(node, fallible::UNFOLLOWED)
        } else if is_capitalised(name) && is_associated(path) {
            self.variant_or_marked(node, path, it).map(Operand::Value)
        } else if is_associated(path) {
            self.associated_call(node, path, it)
        } else if builtin::is_builtin(name) {
            self.confirm().runtime_item(quote!(ids::#name), &path.path);
            self.builtin(name, it).map(Operand::Value)
        } else if let Some(operation) = collective::operation(&path.path, it.args.len()) {
            self.collective(operation, &path.path, it).map(Operand::Value)
        } else if let Some(function) = standard::function_name(&path.path) {
            self.standard_function(function, &path.path, it)
        } else if is_capitalised(name) && self.type_names.is_declared(name) {
            self.constructor_call(node, &path.path, it).map(Operand::Value)
        } else if segments.len() > 1 && ["std", "core"].iter().any(|it| segments[0].ident == it) {
            let message = "this function is not marked `#[device]`; use the primitives' methods, \
                           as in `a.min(b)`, or write a `#[device]` function";
            self.errors.refuse(path, message)
        } else if segments.len() == 1
            && *name == self.ir.function().name
            && self.body_kind != BodyKind::Closure
            && self.output.as_ref().is_none_or(|it| it.pair.is_none())
        {
            self.errors.refuse(path, "recursion is not supported in kernels; use a `while` loop")
        } else if it.args.len() > MOST_PARAMETERS && is_capitalised(name) {
            self.constructor_call(node, &path.path, it).map(Operand::Value)
        } else if it.args.len() > MOST_PARAMETERS {
            self.errors.refuse(path, too_many_parameters())
        } else {
            let operands = self.call_operands(&it.args, 0);
            match is_capitalised(name) && !it.args.iter().any(|it| self.is_callback(it)) {
                true => self.constructor_or_helper(node, &path.path, operands),
                false => self.helper_call(node, it, &path.path, operands),
            }
            .map(Operand::Value)
        }
    }

    fn helper_call(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprCall,
        path: &syn::Path,
        operands: Vec<Operand>,
    ) -> Option<Expr> {
        let (callee, span) = self.helper_callee(path, it.args.len())?;
        self.witness.call(node, callee);
        let (ty, operands) = (self.result_type(node), operands.into_iter().zip(&it.args));
        self.call_with((CallKind::Function, callee), Vec::new(), operands, ty, span)
    }

    /// The callee for a path that was taken for a helper's, and the span of its names.
    fn helper_callee(&mut self, path: &syn::Path, arity: usize) -> Option<(usize, Span)> {
        let (name, path) = (path.segments.last()?, without_generics(path));
        let (callee, scope, span) =
            (self.ir.next_callee(), self.scope.items().to_vec(), path.span());
        let function = FunctionPath { path: path.to_token_stream(), scope, arity, span };
        self.confirm().helper(callee, &function, name);
        Some((self.ir.add_callee(Callee::Function(function)), span))
    }

    /// The type of what a helper or a marked method gives.
    pub fn result_type(&mut self, call: &syn::Expr) -> Ty {
        let ty = self.witnessed(call);
        if called_name(call).is_some_and(|it| it.to_string().ends_with("_mut")) {
            self.ir.note(ty, Fact::Mutable);
        }
        ty
    }

    /// Lowers a call's arguments. From the one at `first_lent` on, a borrowed constant or capture is
    /// taken as an array, which a single value can be too.
    pub fn call_operands<'a>(
        &mut self,
        nodes: impl IntoIterator<Item = &'a syn::Expr>,
        first_lent: usize,
    ) -> Vec<Operand> {
        let lowered = nodes.into_iter().enumerate().map(|(position, node)| {
            let (inner, is_borrowed) = match bare(node) {
                syn::Expr::Reference(it) if it.mutability.is_none() => {
                    (&*it.expr, position >= first_lent)
                }
                other => (other, false),
            };
            let lent = if self.is_callback(node) {
                self.callback_argument(node).map(Operand::Value)
            } else if self.is_capture(inner) && (is_borrowed || self.is_captured_array(inner)) {
                let id = self.captured_array(inner);
                let is_mutable =
                    std::ptr::eq(inner, bare(node)) && self.ir.array(id).role == Role::Write;
                Some(Operand::to(Location::Slice(self.ir.whole_array(id)), is_mutable))
            } else if is_borrowed && self.is_constant(inner) && !is_variant_name(inner) {
                self.constant_place(inner, Usage::Lent).map(|table| {
                    Operand::to(Location::Slice(self.ir.place_as_elements(table)), false)
                })
            } else {
                if self.is_capture(node) && self.none_operand(bare(node)).is_none() {
                    self.captured_value(node, "checked_argument");
                }
                self.operand(node)
            };
            (lent.unwrap_or_else(|| Operand::Value(self.ir.no_value())), self.ir.position())
        });
        let lowered = lowered.collect();
        self.ir.in_order(lowered)
    }

    /// Calls a helper with some first arguments and then these operands. A reference is passed as an
    /// array, its first element and its length; a single value is an array of one.
    pub fn call_with<'a>(
        &mut self,
        (kind, callee): (CallKind, usize),
        mut arguments: Vec<Argument>,
        operands: impl Iterator<Item = (Operand, &'a syn::Expr)>,
        ty: Ty,
        span: Span,
    ) -> Option<Expr> {
        let mut changed = Vec::new();
        for (operand, node) in operands {
            let Operand::Reference(target, mutable) = operand else {
                arguments.push(Argument::Value(self.held_value(operand, None, node.span())?));
                continue;
            };
            let target = self.ir.pointee(*target);
            target.ty().inspect(|ty| self.confirm().lent_whole(*ty, node.span()));
            let slice = self.lent(target, node.span())?;
            if self.body_kind == BodyKind::Setup
                && matches!(slice.array, ArrayRef::Param(id) if self.ir.role(id) == Role::Write)
            {
                let stated =
                    if kind == CallKind::Method { self.ir.derived(ty, "field0") } else { ty };
                self.witness.require_of_type(stated, "only_borrows", node.span());
            }
            let mutable = mutable
                && match &slice.array {
                    ArrayRef::Param(id) => self.ir.array(*id).role != Role::Read,
                    ArrayRef::Place(place) => {
                        place.root.variable().is_some_and(|var| self.ir.variable(var).mutable)
                    }
                };
            if mutable {
                self.check_writable(&Location::Slice(slice.clone()), node.span())?;
            }
            arguments.extend(self.ir.lending(&slice, mutable));
            changed.extend(mutable.then_some((slice, node.span())));
        }
        let line = self.ir.call_line(span);
        let result = self.ir.call(kind, callee, arguments, ty, line);
        self.end_loans(&changed, ty)?;
        Some(result)
    }

    /// A location as the array that a helper takes. One with no address is lent as a copy.
    pub fn lent(&mut self, target: Location, span: Span) -> Option<Slice> {
        let slice = match target {
            Location::Slice(slice) | Location::Whole(slice, _) => slice,
            Location::Element(element, home)
                if element.fields.is_empty() && element.overload.is_none() =>
            {
                let window = Some([*element.index, self.ir.size(1)]);
                Slice { array: element.array, element: element.ty, window, home }
            }
            other => {
                let (place, home) = match other {
                    Location::Place(place) => (place, None),
                    other => {
                        let home =
                            matches!(other, Location::Element(..)).then(|| Box::new(other.clone()));
                        let value = self
                            .read(other, span)
                            .and_then(|it| self.held_value(it, None, span))?;
                        (self.ir.temporary_of(value), home)
                    }
                };
                Slice { home, ..self.ir.place_as_elements(place) }
            }
        };
        match slice.array {
            ArrayRef::Param(id) if self.ir.role(id) == Role::Write => Some(slice),
            _ => self.check_plain(&slice, &syn::Ident::new("_", span)).map(|()| slice),
        }
    }
}
