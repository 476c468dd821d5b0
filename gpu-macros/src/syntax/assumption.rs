//! Has rustc or the first launch confirm what lowering took a name to mean.
//!
//! A macro sees only spelling. What rustc can confirm becomes an expression that compiles only if
//! it holds. The rest becomes a test that runs once, ahead of any work. `docs/architecture.md`
//! lists them all.

use super::location::Slice;
use super::lower::Lower;
use super::method::ListedCall;
use super::primitive::Listed;
use super::scope::among_items;
use super::witness::{callee_slot, located, method_slot, type_slot, with_callee};
use crate::ir::{ArrayRef, FunctionPath, Role, Slots, Ty};
use crate::operations::{Kind, Method, Primitive};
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
    /// It is not tried if its `callee` is a marked method.
    IsStandard {
        call: usize,
        method: Option<Listed>,
        callee: Option<usize>,
        operands: Vec<Ty>,
        result: Ty,
    },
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
            Test::IsStandard { call, method, callee, operands, result } => {
                let is_checked = method.is_some_and(|it| it.is_checked);
                let method = method.map(|it| it.method);
                let names: Vec<_> = (0..operands.len()).map(|at| format_ident!("__{at}")).collect();
                // Beside a marked method's, each operand and the result have a slot of their own.
                let retyped = |kind: Kind, value: TokenStream| match kind {
                    Kind::Same | Kind::Fixed(_) if callee.is_some() => {
                        quote!(#runtime::retyped(#value))
                    }
                    _ => value,
                };
                let (call, result, first) = (method_slot(*call), slot(result), slot(&operands[0]));
                let is_constructor = method.is_some_and(Method::is_constructor);
                let on = if is_constructor { &result } else { &first };
                let apply = |primitive: Primitive| {
                    let (name, kinds) =
                        (format_ident!("op_{}", primitive.name()), primitive.definition().params);
                    let passed =
                        kinds.iter().zip(&names).enumerate().map(|(at, (kind, name))| match at {
                            0 if *kind == Kind::Same => quote!(#on.is(#name)),
                            _ => retyped(*kind, quote!(#name)),
                        });
                    quote!(#runtime::Value::#name(#(#passed),*))
                };
                let panics = method
                    .iter()
                    .flat_map(|method| method.checks)
                    .map(|check| apply(check.predicate));
                let value = match method.map(|method| method.parts) {
                    None => quote!(#result.is(#runtime::Value::convert(__0))),
                    Some(&[only]) if is_checked => apply(only),
                    Some(&[only]) => {
                        let value = if is_constructor {
                            apply(only)
                        } else {
                            retyped(only.definition().result, apply(only))
                        };
                        quote!(#result.is(#value))
                    }
                    Some(halves) => {
                        let halves = halves.iter().map(|half| apply(*half));
                        quote!((#(#halves),*))
                    }
                };
                let (operands, callee) =
                    (operands.iter().map(slot), callee.map(callee_slot).into_iter());
                let panics = quote!(false #(|| #panics)*);
                let right = match is_checked {
                    true => quote!((!(#panics)).then(|| #value)),
                    false => quote!({ if #panics { return ::core::option::Option::None; } #value }),
                };
                let constant = if is_checked { quote!(of_option) } else { quote!(of) };
                let is_choice = method.is_some_and(|it| it.parts[0].is_choice());
                quote!(#(!#callee.is_builtin() ||)* (#is_choice && !#first.is_scalar()) || #runtime::is_standard(#call, |__samples| unsafe {
                    #(let #names = __samples.take(#operands);)*
                    ::core::option::Option::Some(#runtime::Constant::#constant(&#right))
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

fn not_its_length(name: &syn::Ident) -> String {
    message_at(
        name.span(),
        format!(
            "`{name}` is a trait's method here, and not the array's own; kernels cannot call it"
        ),
    )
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

    /// Has rustc pass the type's slot to a function of the runtime, whose bound is the check.
    pub fn require_of_type(&mut self, ty: Ty, function: &str, span: Span) {
        self.type_checks.push((ty, syn::Ident::new(function, span)));
    }

    /// The operator of this callee was taken for a primitive's.
    pub fn assume_builtin(&mut self, callee: usize, span: Span) {
        let (runtime, slot) = (located(&self.runtime, span), callee_slot(callee));
        self.compiled_assumptions.push(quote!(#runtime::builtin(#slot)));
    }

    /// Takes a `bool` expression, which is about a type if there is one.
    pub fn assume_at_launch(&mut self, ty: Option<Ty>, holds: TokenStream, message: String) {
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
    pub fn assume_helper(&mut self, callee: usize, it: &FunctionPath, name: &syn::PathSegment) {
        let runtime = &self.runtime;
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
        call: &ListedCall,
        slot: usize,
        method: Option<Listed>,
        callee: Option<usize>,
        result: Ty,
    ) {
        let (name, operands) = (call.name, call.operands.iter().map(|it| it.ty).collect());
        let message = format!(
            "`{name}` is not the primitives' own here, and gives other results; kernels cannot \
             call a trait's method of that name on a primitive, so write a `#[device]` function"
        );
        self.assumptions.push(Assumption {
            test: Test::IsStandard { call: slot, method, callee, operands, result },
            message: message_at(name.span(), message),
        });
    }

    /// A trait's `len` or `is_empty` comes ahead of a slice's own, except on a shared slice. `whole` is
    /// the type of an array, and `reference` says whether the receiver is `&mut` or `&`.
    pub fn assume_standard_length(
        &mut self,
        slice: &Slice,
        whole: Option<Ty>,
        reference: Option<bool>,
        name: &syn::Ident,
    ) {
        let runtime = &self.runtime;
        let right = if name == "len" { quote!(__len) } else { quote!(__len == 0) };
        let whole = match slice.array {
            ArrayRef::Param(id)
                if slice.window.is_none() && self.function.sized_position(id).is_none() =>
            {
                if let Role::Local(ty) = self.function.arrays[id].role {
                    Some(ty)
                } else {
                    whole
                }
            }
            _ => whole,
        };
        let (ty, holds) = match (whole, reference) {
            (Some(ty), _) => {
                let borrow =
                    reference.map(|is_mutable| if is_mutable { quote!(&mut) } else { quote!(&) });
                (
                    ty,
                    quote!({ let (mut __array, __len) = #runtime::zeroed_array(__slot); (#borrow *__array).#name() == (#right) }),
                )
            }
            (None, Some(true)) => (
                slice.element,
                quote!(#runtime::of_any_slice(__slot, |mut __array, __len| __array.#name() == (#right))),
            ),
            (None, _) => return,
        };
        self.assume_at_launch(Some(ty), holds, not_its_length(name));
    }

    /// The same where the receiver may be of a marked type instead.
    pub fn assume_length_of_array(&mut self, call: usize, callee: usize, name: &syn::Ident) {
        let (runtime, call, callee, is_test) =
            (&self.runtime, method_slot(call), callee_slot(callee), name != "len");
        self.assume_at_launch(
            None,
            quote!(!#callee.is_builtin() || #runtime::is_length(#call, #is_test)),
            not_its_length(name),
        );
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
