//! The witness: the user's own body, in a closure that is never called, and the checks beside it.
//!
//! Rustc infers its types as it would the plain function's, and a few expressions are wrapped in
//! slots, which learn them. It cannot be reached, so it borrows nothing and a slot may hold a reference.

pub mod assumption;
pub mod confirm;
pub mod fallback;
pub mod rewrite;

use super::lower::call::standard::is_function_name;
use super::refusal::Errors;
use crate::builder::{Builder, Slice};
use crate::ir::{ArrayRef, Origin, Slots, Ty, Types};
use assumption::Assumption;
use fallback::Fallbacks;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use rewrite::Edits;
use std::collections::HashSet;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// All that lowering asks of rustc for one function.
#[derive(Default)]
pub struct Witness {
    edits: Edits,
    fallbacks: Fallbacks,
    /// Expressions that compile only if the names in them mean what they were taken for.
    compiled: Vec<TokenStream>,
    /// Each type with the runtime's function that its slot must pass through, perhaps beside a call's.
    required: Vec<(Ty, Ident, Option<usize>)>,
    assumptions: Vec<Assumption>,
    /// The calls that have their checks, each by the address of its name.
    signed_calls: HashSet<usize>,
    /// Whether a standard function has been given `::<..>`, which can ask for a coercion.
    has_written_types: bool,
    /// The arrays that a variable points to as if they were slices, with their types.
    held_arrays: Vec<(ArrayRef, Ty)>,
    /// The types of items that may be references and are taken for values, each with what is looped over.
    pub loose_items: Vec<(Ty, Ty)>,
}

/// The witness as code.
#[derive(Default)]
pub struct WitnessCode {
    /// Items that the closure needs.
    pub items: TokenStream,
    /// How many [`call_variable`]s it fills.
    pub call_variables: usize,
    pub closure: TokenStream,
    /// The body as it was written.
    pub plain: TokenStream,
    /// Expressions that rustc must check.
    pub checks: Vec<TokenStream>,
    pub assumptions: Vec<Assumption>,
}

impl Witness {
    /// Takes an expression that compiles only if a guess holds, and that names no item.
    fn compile(&mut self, check: TokenStream) {
        let text = check.to_string();
        if self.compiled.iter().all(|known| known.to_string() != text) {
            self.compiled.push(check);
        }
    }

    fn assume(&mut self, new: Assumption, types: &Types) {
        if !self.assumptions.iter().any(|known| new.repeats(known, types)) {
            self.assumptions.push(new);
        }
    }

    pub fn assume_guesses(&mut self, ir: &mut Builder) {
        for (guess, span) in ir.take_guesses() {
            self.assume(Assumption::of_guess(guess, span), ir.types());
        }
    }

    /// Has rustc pass the type's slot to a function of the runtime, whose bound is the check.
    pub fn require_of_type(&mut self, ty: Ty, function: &str, span: Span) {
        self.required.push((ty, Ident::new(function, span), None));
    }

    /// The same for a pair of the way in which a call takes its receiver, and the type.
    pub fn require_of_call(&mut self, passing: usize, ty: Ty, function: &str, span: Span) {
        self.required.push((ty, Ident::new(function, span), Some(passing)));
    }

    /// Notes a standard function's `::<..>`, which may coerce any reference from here on.
    pub fn note_written_types(&mut self, are_written: bool) {
        self.has_written_types |= are_written;
    }

    /// Notes that a variable points to this array as if it were a slice.
    pub fn note_held_array(&mut self, slice: &Slice, whole: Option<Ty>) {
        self.held_arrays.extend(whole.map(|ty| (slice.array.clone(), ty)));
    }

    /// Edits the body that was lowered, which `closure` then surrounds.
    ///
    /// # Errors
    /// The calls that have been lowered with no confirmation.
    pub fn finish(
        mut self,
        body: &mut syn::Block,
        closure: impl FnOnce(TokenStream) -> TokenStream,
        slots: &Slots,
        runtime: &TokenStream,
    ) -> Result<WitnessCode, Errors> {
        let required = self.required.iter().map(|(ty, function, passing)| {
            let (span, slot) = (shown_at(function.span()), slot_variable(slots.of(*ty)));
            let (runtime, slot) = (located(runtime, span), located(&quote!(#slot), span));
            let slot = match passing.map(call_variable) {
                Some(passing) => {
                    let passing = located(&quote!(#passing), span);
                    quote_spanned!(span=> #runtime::identity(#passing.pair(#slot.user())))
                }
                None => slot,
            };
            quote_spanned!(span=> #runtime::#function(#slot))
        });
        Ok(WitnessCode {
            items: self.fallbacks.items(runtime),
            call_variables: self.edits.call_variables,
            plain: self.edits.plain_body(body),
            closure: {
                let body = self.edits.apply(body, slots, &self.signed_calls, runtime)?;
                closure(quote!({ return #runtime::stub(); #body }))
            },
            checks: self.compiled.into_iter().chain(required).collect(),
            assumptions: self.assumptions,
        })
    }
}

/// What lowering knows a node of the tree by.
pub fn address<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

/// The origin of a type that the witness tells by wrapping `node`.
pub fn wrapping(node: &syn::Expr) -> Origin {
    Origin::Witness(address(node), node.span())
}

/// The same for a closure's parameter.
pub fn wrapping_pattern(pattern: &syn::Pat) -> Origin {
    Origin::Witness(address(pattern), pattern.span())
}

/// The variable whose type names that of a slot.
pub fn slot_variable(slot: usize) -> Ident {
    format_ident!("__type{slot}", span = Span::mixed_site())
}

/// The variable whose type names a callee.
pub fn callee_variable(callee: usize) -> Ident {
    format_ident!("__helper{callee}", span = Span::mixed_site())
}

/// A variable whose type tells something of one call, such as the function that it names.
pub fn call_variable(call: usize) -> Ident {
    format_ident!("__method{call}", span = Span::mixed_site())
}

/// A span of the macro's own, whose errors are shown at `span`.
pub fn shown_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The same tokens, with errors about them shown at `span`.
pub fn located(tokens: &TokenStream, span: Span) -> TokenStream {
    let moved = tokens.clone().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(span));
        token
    });
    moved.collect()
}

/// An expression in which `__Callee` is the hidden type beside the helper at `path`. If there is
/// none, the import brings in only the function, and the outer name gives a clear error.
pub fn with_callee(
    runtime: &TokenStream,
    path: &TokenStream,
    arity: usize,
    inner: TokenStream,
) -> TokenStream {
    let name = path.clone().into_iter().last().map(|it| it.to_string()).unwrap_or_default();
    let fallback = match arity == 2 && is_function_name(&name) {
        true => format_ident!("WithoutModule"),
        false => format_ident!("Arity{arity}"),
    };
    let fallback =
        fallback::foreign_function(&name, arity).unwrap_or_else(|| quote!(not_a_helper::#fallback));
    quote!({
        #[allow(unused_imports)]
        use #runtime::#fallback as __Callee;
        {
            use #path as __Callee;
            #inner
        }
    })
}

pub fn twin_name(method: &Ident) -> Ident {
    format_ident!("__device_{}", method.unraw(), span = method.span())
}

/// What rustc learns from the call of a twin: its callee, and in a [`call_variable`] how it takes its receiver.
#[derive(Clone, Copy)]
pub struct TwinCall {
    pub callee: usize,
    pub passing: usize,
}

/// How the witness finds the helper of a path.
#[derive(Clone, Copy)]
pub enum PathCallee {
    Twin(TwinCall),
    /// By the type that the path names too: a helper's hidden one, or else what it constructs.
    HelperOrConstructor(usize),
}

impl PathCallee {
    pub fn callee(self) -> usize {
        match self {
            Self::Twin(TwinCall { callee, .. }) | Self::HelperOrConstructor(callee) => callee,
        }
    }
}
