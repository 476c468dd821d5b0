//! Emits the witness, with a variable for each slot and each callee, whose types rustc then infers.

use super::cpu::slot_type;
use crate::ir::{Callee, Indexing, Origin, Ty};
use crate::operations::ORD_COMPARISONS;
use crate::syntax::{
    Checked, WitnessCode, call_variable, callee_variable, located, shown_at, slot_variable,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};

pub fn fill_slots(checked: &Checked, runtime: &TokenStream) -> TokenStream {
    let Checked { tables, slots, witness, .. } = checked;
    let WitnessCode { items, call_variables, closure, .. } = witness;
    let calls = (0..*call_variables).map(call_variable);
    let (mut before, mut after) = (quote!(), quote!());
    for (slot, origin) in slots.origins.iter().enumerate() {
        let name = slot_variable(slot);
        let value = match origin {
            Origin::Witness(_, span) => {
                before.extend(quote!(let #name = #runtime::Slot::new();));
                let span = shown_at(*span);
                let (runtime, name) = (located(runtime, span), located(&quote!(#name), span));
                // With the argument at the same span, rustc reports an unsupported type once.
                quote_spanned!(span=> #runtime::checked(#runtime::identity(#name)))
            }
            Origin::Given(slot) => slot.clone(),
            Origin::Derived(from, method, more) => {
                let mut from = from.iter().map(|ty| slot_variable(slots.of(*ty)));
                let first = from.next();
                quote!(#first.#method(#(#from,)* #more))
            }
            Origin::Known(_) | Origin::Open => {
                let ty = slot_type(slots, slot);
                quote!(#runtime::Slot::<#ty>::new())
            }
        };
        after.extend(quote!(let #name = #value;));
    }
    let (mut found, checks) = (quote!(), slots.checks.iter().chain(&witness.checks));
    for (number, callee) in tables.callees.iter().enumerate() {
        let (name, slot) = (callee_variable(number), |ty: &Ty| slot_variable(slots.of(*ty)));
        match callee {
            Callee::Function(_) | Callee::Twin => {
                before.extend(quote!(let #name = #runtime::Slot::new();))
            }
            // Where the type has no such operator, an assumption says so.
            Callee::Operator { method, operands, .. }
                if ORD_COMPARISONS.iter().any(|row| row.1 == *method) =>
            {
                let (slot, method) = (slot(&operands[0]), quote::format_ident!("{method}"));
                found.extend(quote!(let #name = #slot.user().pair(#runtime::Slot::<#runtime::op::#method>::new()).operator();));
            }
            Callee::Operator { method, references, operands, span } => {
                let span = shown_at(*span);
                let [left, right] =
                    operands.each_ref().map(|ty| located(&slot(ty).into_token_stream(), span));
                let (runtime, method) =
                    (located(runtime, span), proc_macro2::Ident::new(method, span));
                found.extend(quote_spanned!(span=> let #name = #runtime::operator::<#runtime::op::#method, #references, _, _>(#runtime::identity(#left.user().pair(#right.user())));));
            }
            Callee::Index { types, indexing, sets, span } => {
                let span = shown_at(*span);
                let [array, index] =
                    types.each_ref().map(|ty| located(&slot(ty).into_token_stream(), span));
                let (runtime, changing) = (
                    located(runtime, span),
                    quote::format_ident!("{}", if *sets { "set" } else { "index_mut" }),
                );
                let changing = quote!(#runtime::Slot::<#runtime::op::#changing>::new());
                let passing = if let Indexing::Receiver(it) = indexing {
                    it.get().map(call_variable)
                } else {
                    None
                };
                let op = match (indexing, passing) {
                    (Indexing::Written, _) => changing,
                    (_, Some(passing)) => quote!(#passing.indexing(#changing)),
                    _ => quote!(#runtime::Slot::<#runtime::op::index>::new()),
                };
                found.extend(quote_spanned!(span=> let #name = #runtime::indexer(#runtime::identity(#op.pair(#array.user().pair(#index.user()))));));
            }
            Callee::Given(slot) => found.extend(quote!(let #name = #slot;)),
            Callee::Loan => {
                found.extend(quote!(let #name = #runtime::Slot::<#runtime::Builtin>::new();))
            }
            Callee::ArePrimitives(types) => {
                let slots = types.iter().map(slot);
                found.extend(quote!(let #name = #runtime::Slot::<::core::primitive::bool>::new().constant(move || {
                    #(#slots.user().is_primitive())&&*
                });));
            }
            Callee::Formatter(types, closure) => {
                let slots = types.iter().map(slot);
                found.extend(quote!(let #name = #runtime::formatter(#runtime::Slot::<()>::new()#(.pair(#slots))*, #closure);));
            }
            Callee::Constant(ty, value) => {
                let slot = slot(ty);
                found.extend(quote!(let #name = #slot.constant(|| #value);));
            }
        }
    }
    quote! {
        #items
        #before
        #(let #calls = #runtime::Slot::new();)*
        let _ = #closure;
        #after
        #[allow(unused_imports)]
        use #runtime::Lacks as _;
        #found
        // They have the user's spans, so a debugger would stop in any code of theirs.
        if false { #(let _ = #checks;)* }
    }
}
