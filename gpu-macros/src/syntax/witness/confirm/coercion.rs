//! Confirms that rustc has put no code of the user's between the source and the values that
//! lowering sees: no `Deref`, `Index`, `IntoIterator` or `Clone`. Linking does so for arguments.

use super::Confirm;
use crate::builder::{Location, Operand, Slice};
use crate::ir::{ArrayId, ArrayRef, Fact, Place, Root, Ty};
use crate::syntax::tree::{find_ident, is_inclusive};
use crate::syntax::witness::assumption::{Assumption, CONVERTED, not_its_slice};
use crate::syntax::witness::{located, shown_at};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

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

impl Confirm<'_> {
    /// Two operands were taken to have one type wherever `condition` holds.
    pub fn same_if(&mut self, condition: TokenStream, types: [Ty; 2], span: Span) {
        let holds = quote!(!#condition || __slot0.is_same(__slot1));
        self.at_launch(&types, holds, span, CONVERTED);
    }

    /// `value.name` was taken for a field of the value itself.
    pub fn own_field(&mut self, of: Ty, name: &str, span: Span) {
        let message = format!(
            "the field `{name}` lies behind a `Deref`, which kernels cannot follow; write the way \
             to it, as in `value.0.{name}`, or `(*value).{name}` for a `&mut`"
        );
        let holds = quote!(__slot0.has_field(::core::module_path!(), #name));
        self.at_launch(&[of], holds, span, &message);
    }

    /// A value was taken for a primitive. `otherwise` is the error if it is none.
    pub fn primitive(&mut self, ty: Ty, span: Span, otherwise: &str) {
        if !self.ir.is_scalar(ty) {
            self.at_launch(&[ty], quote!(__slot0.is_scalar()), span, otherwise);
        }
    }

    /// One value is lent to a helper. Linking notices a `Deref` to any other type of element.
    pub fn lent_whole(&mut self, ty: Ty, span: Span) {
        if !self.ir.is_scalar(ty) && !self.ir.has(ty, Fact::Array) {
            self.at_launch(&[ty], quote!(!__slot0.may_be_lent_as_a_slice()), span, CONVERTED);
        }
    }

    /// `*value` was taken for what a reference leads to.
    pub fn plain_deref(&mut self, ty: Ty, span: Span) {
        let message = "kernels can apply `*` only to a reference, and this has a `Deref`; use the value's fields";
        if !self.ir.is_scalar(ty) {
            self.at_launch(&[ty], quote!(__slot0.derefs_plainly()), span, message);
        }
    }

    /// A value was taken to hold no `&mut`, since a store through one would reach only a copy.
    pub fn without_mutable_loans(&mut self, ty: Ty, span: Span, message: &str) {
        let runtime = self.runtime;
        let holds = quote! {
            fn is_shared<T: #runtime::Value>(_: #runtime::Slot<T>) -> ::core::primitive::bool {
                !T::HAS_MUTABLE_LOANS
            }
            is_shared(__slot0)
        };
        self.at_launch(&[ty], holds, span, message);
    }

    /// A clone was taken for a copy.
    pub fn cloned_by_copy(&mut self, ty: Ty, method: &syn::Ident) {
        let message = format!(
            "`{method}` calls a `Clone` that is not derived below `#[device]`, which kernels \
             cannot call; derive it there, or copy the value"
        );
        if !self.ir.is_scalar(ty) {
            self.at_launch(&[ty], quote!(__slot0.clones_by_copy()), method.span(), &message);
        }
    }

    /// An array is used as a slice, though it may be a capture or a table that only dereferences to one.
    pub fn acts_as_slice(&mut self, slice: &Slice, access: Access, span: Span) {
        let table = match &slice.array {
            _ if slice.window.is_some() => return,
            ArrayRef::Param(id) => return self.captures.note_access(*id, access),
            ArrayRef::Place(Place { root: Root::Const(id), fields, .. }) if fields.is_empty() => {
                self.ir.constant(*id)
            }
            _ => return,
        };
        let Some(path) = table.holders.last().filter(|_| table.is_borrowed) else { return };
        let (runtime, way) = (self.runtime, access.shared());
        let holds = quote!({
            use #runtime::{Indexed as _, IndexesAnyhow as _, Iterated as _, IteratesAnyhow as _, Sliced as _, Table as _};
            let __table = &#path;
            (*__table).#way.is_slice(#runtime::Elements::of(__table.__slice()))
        });
        let (scope, key) = (table.scope.clone(), Some(holds.to_string()));
        let message = not_its_slice(&path.to_string(), span);
        self.add_assumption(Assumption { scope, types: Vec::new(), key, holds, message });
    }

    /// [`Self::uncoerced`] for any operand, once a `::<..>` may have asked for a coercion.
    pub fn uncoerced_by_generics(&mut self, operand: &Operand, span: Span) {
        if self.witness.has_written_types {
            self.uncoerced(operand, None, span);
        }
    }

    /// No reference in the operand is to a type with a `Deref`, unless that is the `pointee` wanted.
    pub fn uncoerced(&mut self, operand: &Operand, pointee: Option<&syn::Type>, span: Span) {
        match operand {
            Operand::Value(_) => {}
            Operand::Tuple(parts) => parts.iter().for_each(|it| self.uncoerced(it, None, span)),
            Operand::Maybe(it) => it.payload.iter().for_each(|it| self.uncoerced(it, None, span)),
            Operand::Reference(target, _) => match (&**target, target.ty()) {
                (Location::Operand(inner), _) => self.uncoerced(inner, None, span),
                (_, Some(ty)) if !self.ir.is_scalar(ty) && !self.ir.has(ty, Fact::Array) => {
                    let is_whole = |it: &&syn::Type| {
                        find_ident(it.to_token_stream(), &|word| word == "_").is_none()
                    };
                    let (runtime, wanted) = (self.runtime, pointee.filter(is_whole).into_iter());
                    let holds = quote!(!__slot0.has_deref() #(|| __slot0.user().is_same(#runtime::Slot::<#wanted>::new()))*);
                    self.at_launch(&[ty], holds, span, CONVERTED);
                }
                _ => {}
            },
        }
    }

    /// Says whether the array is a capture, whose `len` or `is_empty` each launch compares with its slice's.
    pub fn measure_of_capture(&mut self, id: ArrayId, method: &syn::Ident) -> bool {
        let Some(local) = self.captures.note_measure(id, method) else { return false };
        let span = shown_at(method.span());
        let (local, runtime) =
            (located(&local.to_token_stream(), span), located(self.runtime, span));
        self.witness
            .compile(quote_spanned!(span=> #runtime::has_length(#runtime::identity(&#local))));
        self.sign_off(method);
        true
    }
}
