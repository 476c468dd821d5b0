//! Confirms that rustc has put no code of the user's between the source and the values that
//! lowering sees: no `Deref`, `Index`, `IntoIterator` or `Clone`. Linking does so for arguments.

use super::{Assumption, message_at, not_its_slice};
use crate::ir::{ArrayRef, Fact, Place, Root, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::operand::Operand;
use crate::syntax::lower::place::{Location, Slice};
use crate::syntax::tree::{bare_type, find_ident, is_inclusive};
use crate::syntax::witness::callee_slot;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

const CONVERTED: &str = "Rust reaches another type here through a `Deref` or an `impl` such as \
                         `Index`, which kernels cannot call; name the field that it leads to";

/// A use of an array that Rust makes through a trait, which a wrapper may implement for itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Element,
    /// By a range of this form, since each has a type of its own.
    Part {
        has_start: bool,
        has_end: bool,
        is_inclusive: bool,
    },
    Loop,
}

impl Access {
    pub fn by_range(range: &syn::ExprRange) -> Self {
        let (has_start, has_end) = (range.start.is_some(), range.end.is_some());
        Self::Part { has_start, has_end, is_inclusive: is_inclusive(range.limits) }
    }

    /// The call that finds the `impl`. The runtime's `capture/indexing.rs` says how.
    pub fn shared(self) -> TokenStream {
        let range = self.range();
        match self {
            Self::Element => quote!(__indexed()),
            Self::Part { .. } => quote!(__sliced(#range)),
            Self::Loop => quote!(__iterated()),
        }
    }

    /// The same for the `impl` that writes.
    pub fn mutable(self) -> Option<TokenStream> {
        let range = self.range();
        match self {
            Self::Element => Some(quote!(__indexed_mut())),
            Self::Part { .. } => Some(quote!(__sliced_mut(#range))),
            Self::Loop => None,
        }
    }

    /// A closure that makes such a range.
    fn range(self) -> Option<TokenStream> {
        let Self::Part { has_start, has_end, is_inclusive } = self else { return None };
        let (start, end) = (has_start.then(|| quote!(__start)), has_end.then(|| quote!(__end)));
        let limits = if is_inclusive { quote!(..=) } else { quote!(..) };
        Some(quote!(|__start, __end| #start #limits #end))
    }
}

impl Lower {
    /// Gives two expressions one slot. Unless both are primitives, rustc is asked for each.
    pub fn unify(&mut self, a: Ty, b: Ty) {
        let types = &mut self.tables.types;
        let is_certain = [a, b].iter().any(|it| types.is_open(*it))
            || [a, b].iter().all(|it| types.has(*it, Fact::Scalar));
        let joined = types.unify(a, b);
        if !is_certain && let Some(joined) = joined {
            let types = vec![a, types.add_for_a_check(joined)];
            let (holds, message) =
                (quote!(__slot0.is_same(__slot1)), message_at(self.last_span, CONVERTED));
            let assumption =
                Assumption { scope: Vec::new(), types, key: String::new(), holds, message };
            self.confirmations.assumptions.push(assumption);
        }
    }

    /// The same for a call's operands, where `condition` says that they must agree.
    pub fn assume_alike(&mut self, condition: TokenStream, types: [Ty; 2], span: Span) {
        let holds = quote!(!#condition || __slot0.is_same(__slot1));
        self.assume_at_launch(&types, holds, message_at(span, CONVERTED));
    }

    /// `value.name` was taken for a field of the value itself.
    pub fn assume_own_field(&mut self, of: Ty, name: &str, span: Span) {
        let message = format!(
            "the field `{name}` lies behind a `Deref`, which kernels cannot follow; write the way \
             to it, as in `value.0.{name}`"
        );
        let holds = quote!(__slot0.has_field(::core::module_path!(), #name));
        self.assume_at_launch(&[of], holds, message_at(span, message));
    }

    /// A value was taken for a primitive, for this reason.
    pub fn assume_primitive(&mut self, ty: Ty, span: Span, otherwise: &str) {
        if !self.is_scalar(ty) {
            self.assume_at_launch(&[ty], quote!(__slot0.is_scalar()), message_at(span, otherwise));
        }
    }

    /// One value is lent to a helper. Linking notices a `Deref` to any other type of element.
    pub fn assume_lent_whole(&mut self, ty: Ty, span: Span) {
        if !self.is_scalar(ty) && !self.has(ty, Fact::Array) {
            self.assume_at_launch(
                &[ty],
                quote!(!__slot0.may_be_lent_as_a_slice()),
                message_at(span, CONVERTED),
            );
        }
    }

    /// The operator of this callee was taken for a primitive's.
    pub fn assume_builtin(&mut self, callee: usize) {
        let (callee, message) = (
            callee_slot(callee),
            "this operator must be a primitive's here; give its result a `let` first",
        );
        self.assume_at_launch(
            &[],
            quote!(#callee.is_builtin()),
            message_at(self.last_span, message),
        );
    }

    /// A clone was taken for a copy.
    pub fn assume_cloned_by_copy(&mut self, ty: Ty, method: &syn::Ident) {
        let message = format!(
            "`{method}` calls a `Clone` that is not derived below `#[device]`, which kernels \
             cannot call; derive it there, or copy the value"
        );
        if !self.is_scalar(ty) {
            self.assume_at_launch(
                &[ty],
                quote!(__slot0.clones_by_copy()),
                message_at(method.span(), message),
            );
        }
    }

    /// An array is used as a slice, though it may be a capture or a table that only dereferences to one.
    pub fn assume_acts_as_slice(&mut self, slice: &Slice, access: Access, span: Span) {
        let table = match &slice.array {
            _ if slice.window.is_some() => return,
            ArrayRef::Param(id) => return self.capture_accessed(*id, access),
            ArrayRef::Place(Place { root: Root::Const(id), fields, .. }) if fields.is_empty() => {
                &self.tables.constants[*id]
            }
            _ => return,
        };
        let Some(path) = table.holders.last().filter(|_| table.is_borrowed) else { return };
        let (runtime, way) = (&self.runtime, access.shared());
        let holds = quote!({
            use #runtime::{Indexed as _, IndexesAnyhow as _, Iterated as _, IteratesAnyhow as _, Sliced as _, Table as _};
            let __table = &#path;
            (*__table).#way.is_slice(#runtime::Elements::of(__table.__slice()))
        });
        let (scope, key) = (table.scope.clone(), holds.to_string());
        let message = not_its_slice(&path.to_string(), span);
        self.add_assumption(Assumption { scope, types: Vec::new(), key, holds, message });
    }

    /// Notes a standard function's `::<..>`, which may coerce any reference from here on.
    pub fn note_written_types(&mut self, are_written: bool) {
        self.confirmations.has_written_types |= are_written;
    }

    /// Takes the operand of each expression.
    pub fn assume_unchanged(&mut self, operand: &Operand, span: Span) {
        if self.confirmations.has_written_types {
            self.assume_uncoerced(operand, None, span);
        }
    }

    /// What an operand is once it has been given this type, which may not call for a `Deref`.
    pub fn annotated(&mut self, operand: Operand, written: &syn::Type, span: Span) -> Operand {
        let syn::Type::Reference(reference) = bare_type(written) else {
            self.assume_uncoerced(&operand, None, span);
            return operand;
        };
        self.assume_uncoerced(&operand, Some(&reference.elem), span);
        let Operand::Reference(mut target, is_mutable) = operand else { return operand };
        if matches!(bare_type(&reference.elem), syn::Type::Slice(_))
            && let Some(slice) = self.as_known_slice(&target)
        {
            *target = Location::Slice(slice);
        }
        Operand::Reference(target, is_mutable && reference.mutability.is_some())
    }

    /// No reference in the operand is to a type with a `Deref`, unless that is the `pointee` wanted.
    fn assume_uncoerced(&mut self, operand: &Operand, pointee: Option<&syn::Type>, span: Span) {
        match operand {
            Operand::Value(_) => {}
            Operand::Tuple(parts) => {
                parts.iter().for_each(|it| self.assume_uncoerced(it, None, span))
            }
            Operand::Maybe(it) => {
                it.payload.iter().for_each(|it| self.assume_uncoerced(it, None, span))
            }
            Operand::Reference(target, _) => match (&**target, target.ty()) {
                (Location::Operand(inner), _) => self.assume_uncoerced(inner, None, span),
                (_, Some(ty)) if !self.is_scalar(ty) && !self.has(ty, Fact::Array) => {
                    let is_whole = |it: &&syn::Type| {
                        find_ident(it.to_token_stream(), &|word| word == "_").is_none()
                    };
                    let (runtime, wanted) = (&self.runtime, pointee.filter(is_whole).into_iter());
                    let holds = quote!(!__slot0.has_deref() #(|| __slot0.user().is_same(#runtime::Slot::<#wanted>::new()))*);
                    self.assume_at_launch(&[ty], holds, message_at(span, CONVERTED));
                }
                _ => {}
            },
        }
    }

    /// Notes that a variable points to this array as if it were a slice.
    pub fn note_held_array(&mut self, slice: &Slice, whole: Option<Ty>) {
        self.confirmations.held_arrays.extend(whole.map(|ty| (slice.array.clone(), ty)));
    }
}
