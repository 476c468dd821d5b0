//! Has rustc or the first launch confirm what lowering took a name to mean.
//!
//! A macro sees only spelling. What rustc can confirm becomes an expression that compiles only if
//! it holds. The rest becomes a test that runs once, ahead of any work. `docs/architecture.md`
//! lists them all.

use super::lower::Lower;
use super::scope::among_items;
use super::witness::{callee_slot, located, method_slot, type_slot, with_callee};
use crate::ir::{ArrayRef, Role, Root, Slots, Ty};
use crate::operations::Method;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// What only running code can confirm.
pub struct Assumption {
    test: Test,
    /// The error if it does not hold, with its place.
    message: String,
}

enum Test {
    /// A `bool` expression.
    Holds(TokenStream),
    /// The same, given the variable `__slot` for a type.
    HoldsOf(Ty, TokenStream),
    /// The call in this slot of the witness gives what the method does; a conversion if `None`.
    IsStandard { call: usize, method: Option<&'static Method>, operands: Vec<Ty>, result: Ty },
}

impl Assumption {
    /// A statement that returns the message unless the assumption holds.
    pub fn confirmation(&self, slots: &Slots, runtime: &TokenStream) -> TokenStream {
        let slot = |ty: &Ty| type_slot(slots.of(*ty));
        let holds = match &self.test {
            Test::Holds(holds) => holds.clone(),
            Test::HoldsOf(ty, holds) => {
                let slot = slot(ty);
                quote!({ let __slot = #slot; #holds })
            }
            Test::IsStandard { call, method, operands, result } => {
                let names: Vec<_> = (0..operands.len()).map(|at| format_ident!("__{at}")).collect();
                let apply = |name: &str| {
                    let name = format_ident!("op_{name}");
                    quote!(#runtime::Value::#name(#(#names),*))
                };
                let checks = method.iter().flat_map(|method| method.checks);
                let panics = checks.map(|check| apply(check.predicate.name()));
                let (call, result, operands) =
                    (method_slot(*call), slot(result), operands.iter().map(slot));
                let value = match method.map(|method| method.parts) {
                    None => quote!(#result.is(#runtime::Value::convert(__0))),
                    Some([only]) => {
                        let value = apply(only.name());
                        quote!(#result.is(#value))
                    }
                    Some(halves) => {
                        let halves = halves.iter().map(|half| apply(half.name()));
                        quote!((#(#halves),*))
                    }
                };
                quote!(#runtime::is_standard(#call, |__samples| unsafe {
                    #(let #names = __samples.take(#operands);)*
                    if false #(|| #panics)* { return ::core::option::Option::None; }
                    ::core::option::Option::Some(#runtime::Constant::of(&#value))
                }))
            }
        };
        let message = &self.message;
        quote!(if !(#holds) { return ::core::option::Option::Some(#message); })
    }
}

/// The text of an error that a launch gives about the code at `span`.
pub fn message_at(span: Span, message: impl std::fmt::Display) -> String {
    format!("{}:{}: {message}", span.file(), span.start().line)
}

/// The error for an array whose own `Index` or `len` is not that of the slice behind it.
pub fn not_its_slice(name: &str, span: Span) -> String {
    let message = format!(
        "`{name}` has an `Index`, `len` or `is_empty` of its own, which kernels cannot call; use \
         the slice behind it, and compute the index in the kernel"
    );
    message_at(span, message)
}

impl Lower {
    /// Takes an expression that compiles only if the names in it mean what they were taken for.
    pub fn assume(&mut self, check: TokenStream) {
        self.assume_anywhere(among_items(self.scope.items(), check));
    }

    fn assume_anywhere(&mut self, check: TokenStream) {
        if !self.compiled_assumptions.iter().any(|known| known.to_string() == check.to_string()) {
            self.compiled_assumptions.push(check);
        }
    }

    /// Takes a `bool` expression, which is about a type if there is one.
    fn assume_at_launch(&mut self, ty: Option<Ty>, holds: TokenStream, message: String) {
        let holds = among_items(self.scope.items(), holds);
        let is_known = |known: &Assumption| match (&known.test, ty) {
            (Test::Holds(other), None) => other.to_string() == holds.to_string(),
            (Test::HoldsOf(of, other), Some(ty)) => {
                *of == ty && other.to_string() == holds.to_string()
            }
            _ => false,
        };
        if !self.assumptions.iter().any(is_known) {
            let test = match ty {
                Some(ty) => Test::HoldsOf(ty, holds),
                None => Test::Holds(holds),
            };
            self.assumptions.push(Assumption { test, message });
        }
    }

    /// A path that must name the same function or variant as `ours`.
    pub fn assume_same_item(&mut self, ours: TokenStream, path: &impl ToTokens, span: Span) {
        let (runtime, ours) = (located(&self.runtime, span), located(&ours, span));
        self.assume(quote_spanned!(span=> #runtime::built_in(#ours, #path)));
    }

    /// A `use` in an inner block hides a variable of the same name, even through a glob.
    pub fn assume_not_imported(&mut self, ident: &syn::Ident, items_before: usize) {
        let (outer, inner) = self.scope.items().split_at(items_before);
        let runtime = located(&self.runtime, ident.span());
        let read = among_items(inner, quote_spanned!(ident.span()=> #runtime::variable(&#ident)));
        let check = quote!({ #[allow(non_snake_case)] let #ident = #runtime::Variable; #read });
        self.assume_anywhere(among_items(outer, check));
    }

    /// Rustc calls a macro's name ambiguous if a glob and an outer scope give it two meanings.
    pub fn assume_standard_assertion(&mut self, path: &syn::Path, operands: usize) {
        let Some(name) = path.segments.last().map(|last| &last.ident) else { return };
        let import =
            path.get_ident().is_none().then(|| quote!(#[allow(unused_imports)] use #path;));
        let (runtime, operands) = (&self.runtime, vec![quote!(true); operands]);
        self.assume(quote!({
            #import
            {
                #[allow(unused_imports)]
                use #runtime::assertions::*;
                let _ = || { #name!(#(#operands),*); };
            }
        }));
    }

    /// `std` and `core` each have a `panic!`, so these are known by what they do: they never end.
    pub fn assume_never_returns(&mut self, path: &syn::Path, arguments: &TokenStream) {
        let runtime = &self.runtime;
        self.assume(quote_spanned!(path.span()=> || -> #runtime::APanicNeverReturns {
            #path!(#arguments);
        }));
    }

    /// An ordering that is named `Relaxed` gets no fences.
    pub fn assume_relaxed(&mut self, ordering: &syn::Expr) {
        let message = "this ordering is named `Relaxed` and is another; use its own name";
        let holds = quote!(#ordering == ::core::sync::atomic::Ordering::Relaxed);
        self.assume_at_launch(None, holds, message_at(ordering.span(), message));
    }

    /// The hidden type of a helper can be in scope where another function has taken its name.
    pub fn assume_helper(&mut self, callee: usize, name: &syn::PathSegment) {
        let (runtime, it) = (&self.runtime, &self.tables.callees[callee]);
        let (slot, generics) = (callee_slot(callee), &name.arguments);
        let holds = quote!(__Callee::__is_named(#slot, __Callee #generics));
        let message = format!(
            "`{}` is a function without `#[device]` here, which hides the helper of that name; \
             mark it, or rename one of them",
            name.ident
        );
        let holds = with_callee(runtime, &it.path, it.arity, holds);
        self.assume_at_launch(None, holds, message_at(name.span(), message));
    }

    /// A trait can give a listed method's name to another function. `method` is `None` for a
    /// conversion.
    pub fn assume_standard_method(
        &mut self,
        (node, name): (&syn::Expr, &syn::Ident),
        method: Option<&'static Method>,
        operands: Vec<Ty>,
        result: Ty,
    ) {
        let call = self.edits.method(node, operands.len());
        let message = format!(
            "`{name}` is not the primitives' own here, and gives other results; kernels cannot \
             call a trait's methods, so write a `#[device]` function"
        );
        self.assumptions.push(Assumption {
            test: Test::IsStandard { call, method, operands, result },
            message: message_at(name.span(), message),
        });
    }

    /// A trait's `len` or `is_empty` comes ahead of a slice's own, except on a shared slice.
    pub fn assume_standard_length(&mut self, array: &ArrayRef, element: Ty, name: &syn::Ident) {
        let runtime = &self.runtime;
        let right = if name == "len" { quote!(__len) } else { quote!(__len == 0) };
        let is_right = |array: TokenStream| quote!(#array.#name() == (#right));
        let of_whole = |ty: Ty| {
            let is_right = is_right(quote!((*__array)));
            (ty, quote!({ let (mut __array, __len) = #runtime::zeroed_array(__slot); #is_right }))
        };
        let (ty, holds) = match array {
            // A table's length is a constant, which no trait's method gives.
            ArrayRef::Place(place) if matches!(place.root, Root::Const(id) if self.tables.constants[id].is_borrowed) =>
            {
                return;
            }
            ArrayRef::Place(place) => of_whole(place.ty),
            ArrayRef::Param(id) => match (self.function.arrays[*id].role, self.fixed_array(*id)) {
                (Role::Local(whole), _) => of_whole(whole),
                (Role::Read | Role::Atomic, None) => return,
                (_, Some(written)) => {
                    let is_right = is_right(quote!(__array));
                    let (mutability, whole) = (written.mutability, &written.elem);
                    (
                        element,
                        quote!({
                            let (mut __whole, __len) = #runtime::zeroed_array(#runtime::Slot::<#whole>::new());
                            let mut __array = &#mutability *__whole;
                            #is_right
                        }),
                    )
                }
                (_, None) => {
                    let is_right = is_right(quote!(__array));
                    (
                        element,
                        quote!(#runtime::of_any_slice(__slot, |mut __array, __len| #is_right)),
                    )
                }
            },
        };
        let message = format!(
            "`{name}` is a trait's method here, and not the array's own; kernels cannot call it"
        );
        self.assume_at_launch(Some(ty), holds, message_at(name.span(), message));
    }

    /// `is_ok` or `is_err`, on a value of the slot's type that must be the result of an exchange.
    pub fn assume_standard_outcome(&mut self, it: &syn::ExprMethodCall, ty: Ty) {
        let (runtime, name) = (&self.runtime, &it.method);
        let when_ok = name == "is_ok";
        let holds = quote!(#runtime::of_any_exchange(__slot, |__result, __is_ok| {
            __result.#name() == (__is_ok == #when_ok)
        }));
        let message = format!("`{name}` is a trait's method here; kernels cannot call it");
        self.edits.require(&it.receiver, "exchanged");
        self.assume_at_launch(Some(ty), holds, message_at(name.span(), message));
    }

    /// A table is used as the slice that it dereferences to.
    pub fn assume_indexed_as_slice(&mut self, path: &TokenStream, span: Span) {
        let runtime = &self.runtime;
        let holds = quote!({
            use #runtime::{Indexed as _, IndexesAnyhow as _, Table as _};
            let __table = &#path;
            __table.__indexed().is_slice(#runtime::Elements::of(__table.__slice()))
        });
        self.assume_at_launch(None, holds, not_its_slice(&path.to_string(), span));
    }
}
