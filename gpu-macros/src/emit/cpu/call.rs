//! Both sides of a call of a helper, for one work-item or for all lanes at once.
//!
//! A call passes a tuple of views and a tuple of values. `__data` has a bit for each argument that
//! depends on data, so the helper keeps the checks that it would keep if it were written out.

use super::{Checks, Writer, array, callee_parameter, summary, variable};
use crate::ir::{Argument, Call, CallLanes, Depends, Stmt};
use proc_macro2::TokenStream;
use quote::quote;

impl Writer<'_> {
    /// Declares a helper's array parameters.
    fn take_arrays(&self) -> TokenStream {
        let names = (0..self.function.arrays.len()).map(array);
        let elements = self.function.arrays.iter().map(|it| self.ty(it.element));
        quote!(let (#(#names,)*): (#(__rt::View<#elements>,)*) = __rt::retyped(__arrays);)
    }

    fn values_type(&self) -> TokenStream {
        let types =
            self.function.value_params().map(|var| self.ty(self.function.variables[var].ty));
        quote!((#(#types,)*))
    }

    /// The values that the caller has for a lane.
    pub fn values_of(&self, lane: TokenStream) -> TokenStream {
        let ty = self.values_type();
        quote!(__rt::retyped::<_, #ty>(__values(#lane, __cx)?))
    }

    /// `HelperCode::call`.
    pub fn called(&self) -> TokenStream {
        let (arrays, ty, body) =
            (self.take_arrays(), self.values_type(), self.block(&self.function.body));
        let names = self.function.value_params().map(variable);
        quote! {
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn call<__A, __V, __R>(
                self, __cx: &mut __rt::Context<'_>, __data: ::core::primitive::u32, __arrays: __A, __values: __V,
            ) -> __rt::Flow<__R> {
                unsafe {
                    #arrays
                    let (#(mut #names,)*): #ty = __rt::retyped(__values);
                    #body
                }
            }
        }
    }

    /// `HelperCode::call_lanes`, which declines unless the lanes agree on what decides its loops,
    /// and the call has proved the checks that this body has `dropped`, and the `condition` holds.
    pub fn called_by_lanes(&self, dropped: Depends, condition: &TokenStream) -> TokenStream {
        let (arrays, body) = (self.take_arrays(), self.block(&self.function.body));
        let (first, other) = (self.values_of(quote!(0, 0)), self.values_of(quote!(__lane, __row)));
        let (dropped, slopes) = (dropped.0, self.parameter_slopes());
        let names = self.function.value_params().map(variable);
        let shared = self.function.value_params().enumerate().filter(|(_, var)| !self.varies(*var));
        let agreements = shared.map(|(position, var)| {
            let (position, name) = (syn::Index::from(position), variable(var));
            quote!(__rt::Value::has_same_bits(&__other.#position, &#name))
        });
        let result = self.function.result.map(|ty| self.value(ty));
        let carried = self.declare_carried();
        quote! {
            #[cfg(not(debug_assertions))]
            #[inline(always)]
            unsafe fn call_lanes<__A, __V, __R, const __COLUMNS: ::core::primitive::usize, const __ROWS: ::core::primitive::usize>(
                self, __cx: &mut __rt::Context<'_>, __data: ::core::primitive::u32, __arrays: __A,
                __values: impl __rt::LaneValues<__V>,
            ) -> __rt::Flow<::core::option::Option<[[__R; __COLUMNS]; __ROWS]>> {
                unsafe {
                    #arrays
                    let ((#(mut #names,)*), __lane, __row) = (#first, 0, 0);
                    let mut __agree = const { #condition } && __data & #dropped == 0;
                    for __row in 0..__ROWS {
                        for __lane in 0..__COLUMNS {
                            let __other = #other;
                            #(__agree &= #agreements;)*
                        }
                    }
                    if !__agree {
                        return ::core::result::Result::Ok(::core::option::Option::None);
                    }
                    let mut __results = [[#result::ZEROED; __COLUMNS]; __ROWS];
                    #slopes
                    #carried
                    #body
                    ::core::result::Result::Ok(::core::option::Option::Some(__rt::retyped(__results)))
                }
            }
        }
    }

    /// Declares what differs from lane to lane before any statement. A helper computes its
    /// arguments anew each time, so that the compiler sees how those of two lanes are related.
    pub fn enter_lane(&self) -> TokenStream {
        if self.function.result.is_none() {
            return quote!(let (__id0, __id1) = (__first + __lane, __top + __row););
        }
        let names = self.function.value_params().map(|var| match self.varies(var) {
            true => {
                let name = variable(var);
                quote!(mut #name)
            }
            false => quote!(_),
        });
        let values = self.values_of(quote!(__lane, __row));
        quote!(let (#(#names,)*) = #values;)
    }

    /// The `__data` of a call whose arguments have these dependencies.
    pub fn data(&self, depends: &[Depends]) -> TokenStream {
        let depends = depends.iter().zip((0..).map(|position| Depends::param(position).0));
        let known =
            depends.clone().filter(|(it, _)| it.is_data()).fold(0, |all, (_, bit)| all | bit);
        let passed_on = depends.filter(|(it, _)| it.0 != 0 && !it.is_data()).map(|(it, bit)| {
            let params = it.0;
            quote!(((__data & #params != 0) as ::core::primitive::u32 * #bit))
        });
        match self.checks {
            Checks::All => quote!(__rt::CHECK_ALL),
            Checks::OfData => quote!(#known),
            Checks::AsCalled => quote!(__data & __rt::CHECK_ALL | #known #(| #passed_on)*),
        }
    }

    /// The tuples of a call's arrays and of its values.
    fn arguments(&self, call: &Call) -> (TokenStream, TokenStream) {
        let (mut arrays, mut values) = (Vec::new(), Vec::new());
        for argument in &call.arguments {
            match argument {
                Argument::Array { array, element, .. } => arrays.push(self.view(array, *element)),
                Argument::Value(value) => values.push(self.expr(value)),
            }
        }
        (quote!((#(#arrays,)*)), quote!((#(#values,)*)))
    }

    /// Calls a helper for one work-item.
    pub fn call(&self, call: &Call) -> TokenStream {
        let (helper, data, returned) =
            (callee_parameter(call.callee), self.data(&call.depends), self.returned(call.line));
        let (arrays, values) = self.arguments(call);
        // Values come first, so that none is read while a view of its variable is in use.
        let mut value = quote!({
            let (__passed, __lent) = (#values, #arrays);
            let __result = __rt::call::<#helper, _, _, _>(__cx, #data, __lent, __passed);
            #returned
        });
        if let CallLanes::AgainIfLight(kept) = call.lanes {
            let (kept, summary) = (self.variable(kept), summary(call.callee));
            value = quote!(if const { #summary.is_light() } #value else { #kept });
        }
        call.result.map(|var| self.declare(var, value)).unwrap_or_default()
    }

    /// Calls a helper once for all lanes, if it has a loop for them to share. `inputs` compute a
    /// lane's arguments, and cannot fault since they have run before.
    pub fn joined_call(
        &self,
        inputs: &[Stmt],
        call: &Call,
        in_each_lane: TokenStream,
    ) -> TokenStream {
        let (helper, data, returned) =
            (callee_parameter(call.callee), self.data(&call.depends), self.returned(call.line));
        let (start, inputs, (arrays, values)) =
            (self.enter_lane(), self.block(inputs), self.arguments(call));
        let (summary, result) =
            (summary(call.callee), call.result.map(|var| self.assign_all(var, quote!(__results))));
        let is_needed = call.lanes == CallLanes::Together;
        quote!('__joined: {
            if const { #summary.shares_a_loop } {
                let __result = __rt::HelperCode::call_lanes::<_, _, _, __COLUMNS, __ROWS>(
                    <#helper as __rt::Helper>::code(), __cx, #data, #arrays,
                    #[inline(always)]
                    |__lane: ::core::primitive::usize, __row: ::core::primitive::usize, __cx: &mut __rt::Context<'_>| {
                        #start
                        #inputs
                        ::core::result::Result::Ok(#values)
                    },
                );
                if let ::core::option::Option::Some(__results) = #returned {
                    #result
                    break '__joined;
                }
            }
            if const { #is_needed || !#summary.is_light() } { #in_each_lane }
        })
    }
}
