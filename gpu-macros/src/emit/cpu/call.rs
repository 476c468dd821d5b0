//! Both sides of a call of a helper, for one work-item or for all lanes at once.
//!
//! A call passes one tuple, with a `Loan` for each reference. `__data` has a bit for each argument that
//! depends on data, so the helper keeps the checks that it would keep if it were written out.

use super::{Checks, Writer, array, callee_parameter, summary, variable};
use crate::ir::{Argument, Call, CallKind, CallLanes, Depends, Expr, Param, Stmt, Ty};
use proc_macro2::TokenStream;
use quote::quote;

impl Writer<'_> {
    /// The type of a helper's arguments.
    fn arguments_type(&self) -> TokenStream {
        let (mut types, mut params) = (Vec::new(), self.function.params.iter());
        while let Some(param) = params.next() {
            types.push(match *param {
                Param::Value(var) => self.ty(self.function.variables[var].ty),
                Param::Array(id) => {
                    params.nth(1);
                    let element = self.ty(self.function.arrays[id].element);
                    quote!(__rt::Loan<#element>)
                }
            });
        }
        quote!((#(#types,)*))
    }

    /// Makes a tuple of the views, and one of the values, of some arguments.
    fn taken_apart(&self, arguments: TokenStream) -> TokenStream {
        let (mut views, mut values, mut params) =
            (Vec::new(), Vec::new(), self.function.params.iter());
        for position in (0..).map(syn::Index::from) {
            match params.next() {
                Some(Param::Value(_)) => values.push(quote!(__given.#position)),
                Some(Param::Array(_)) => {
                    params.nth(1);
                    views.push(quote!(__given.#position.view));
                    values.extend([quote!(__given.#position.first), quote!(__given.#position.len)]);
                }
                None => break,
            }
        }
        let ty = self.arguments_type();
        quote!(({ let __given = __rt::retyped::<_, #ty>(#arguments); ((#(#views,)*), (#(#values,)*)) }))
    }

    /// The views and the values that the caller has for a lane.
    fn arguments_of(&self, lane: TokenStream) -> TokenStream {
        self.taken_apart(quote!(__values(#lane, __cx)?))
    }

    pub fn values_of(&self, lane: TokenStream) -> TokenStream {
        let arguments = self.arguments_of(lane);
        quote!(#arguments.1)
    }

    /// A pattern for a helper's views and values.
    fn parameter_names(&self) -> TokenStream {
        let (arrays, values) = (
            (0..self.function.arrays.len()).map(array),
            self.function.value_params().map(variable),
        );
        quote!(((#(#arrays,)*), (#(mut #values,)*)))
    }

    /// `HelperCode::call`.
    pub fn call_method(&self) -> TokenStream {
        let (names, given, body) = (
            self.parameter_names(),
            self.taken_apart(quote!(__values)),
            self.block(&self.function.body),
        );
        quote! {
            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn call<__V, __R>(
                self,
                __cx: &mut __rt::Context<'_>,
                __data: ::core::primitive::u32,
                __values: __V,
            ) -> __rt::Flow<__R> {
                unsafe {
                    let #names = #given;
                    #body
                }
            }
        }
    }

    /// `HelperCode::call_lanes`, which declines unless the lanes agree on what decides its loops,
    /// and the call has proved the checks that this body has `dropped`, and the `condition` holds.
    pub fn call_lanes_method(&self, dropped: Depends, condition: &TokenStream) -> TokenStream {
        let (names, body) = (self.parameter_names(), self.block(&self.function.body));
        let (first, other) =
            (self.arguments_of(quote!(0, 0)), self.arguments_of(quote!(__lane, __row)));
        let same_arrays = (0..self.function.arrays.len()).map(|id| {
            let (position, name) = (syn::Index::from(id), array(id));
            quote!(__views.#position.is_same(#name))
        });
        let (dropped, slopes) = (dropped.0, self.parameter_slopes());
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
            unsafe fn call_lanes<__V, __R, const __COLUMNS: ::core::primitive::usize, const __ROWS: ::core::primitive::usize>(
                self, __cx: &mut __rt::Context<'_>, __data: ::core::primitive::u32,
                __values: impl __rt::LaneValues<__V>,
            ) -> __rt::Flow<::core::option::Option<[[__R; __COLUMNS]; __ROWS]>> {
                unsafe {
                    let (#names, __lane, __row) = (#first, 0, 0);
                    let mut __agree = const { #condition } && __data & #dropped == 0;
                    for __row in 0..__ROWS {
                        for __lane in 0..__COLUMNS {
                            let (__views, __other) = #other;
                            #(__agree &= #same_arrays;)*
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

    /// For each argument that may be a reference which is a value: its bit, and whether it is one.
    fn lent_values(&self, call: &Call) -> Vec<(u32, TokenStream)> {
        let lent = call.arguments.iter().enumerate().filter_map(|(at, argument)| {
            let Argument::Value(Expr { ty: ty @ Ty::Slot(_), .. }) = *argument else { return None };
            let (ty, is_receiver) = (self.ty(ty), call.kind == CallKind::Method && at == 0);
            Some((Depends::param(at).0, quote!(__rt::Lending::<#ty, #is_receiver>::IS_LENT)))
        });
        lent.filter(|_| matches!(call.kind, CallKind::Function | CallKind::Method)).collect()
    }

    fn data_of(&self, call: &Call) -> TokenStream {
        let (data, (bits, are_lent)) = (
            self.data(&call.depends),
            self.lent_values(call).into_iter().unzip::<_, _, Vec<_>, Vec<_>>(),
        );
        if bits.is_empty() {
            data
        } else {
            quote!(__rt::with_loans(#data, 0 #(| if #are_lent { #bits } else { 0 })*))
        }
    }

    /// The `let` of a call's values, and the tuple of its arguments. Values come first, so that none is
    /// read while a view of its variable is in use.
    fn arguments(&self, call: &Call) -> (TokenStream, TokenStream) {
        let (mut values, mut passed, mut arguments) =
            (Vec::new(), Vec::new(), call.arguments.iter());
        while let Some(argument) = arguments.next() {
            let [own, next] = [0, 1].map(|it| syn::Index::from(values.len() + it));
            let is_copy = call.kind == CallKind::Closure
                || (call.kind == CallKind::Method && passed.is_empty());
            passed.push(match argument {
                Argument::Array { array, element, .. } => {
                    let window = arguments.by_ref().take(2);
                    values.extend(window.filter_map(|it| {
                        if let Argument::Value(it) = it { Some(self.expr(it)) } else { None }
                    }));
                    let loan = self.loan(array, *element);
                    quote!(#loan.part(__passed.#own, __passed.#next))
                }
                Argument::Value(value) => {
                    values.push(self.expr(value));
                    if is_copy || value.ty.scalar().is_some() {
                        quote!(__passed.#own)
                    } else {
                        quote!(__rt::passed(&__passed.#own))
                    }
                }
            });
        }
        (quote!(let __passed = (#(#values,)*);), quote!((#(#passed,)*)))
    }

    /// Calls a helper for one work-item.
    pub fn call(&self, call: &Call) -> TokenStream {
        let (helper, data, returned) =
            (callee_parameter(call.callee), self.data_of(call), self.returned(call.line));
        let (values, arguments) = self.arguments(call);
        let mut value = match call.kind {
            CallKind::Loan => quote!({ #values __rt::retyped(#arguments.0) }),
            _ => quote!({
                #values
                let __lent = #arguments;
                let __result = __rt::call::<#helper, _, _>(__cx, #data, __lent);
                #returned
            }),
        };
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
            (callee_parameter(call.callee), self.data_of(call), self.returned(call.line));
        // The copy that a `&T` is held as would not outlive the closure.
        let are_lent = self.lent_values(call).into_iter().map(|it| it.1);
        let (start, inputs, (values, arguments)) =
            (self.enter_lane(), self.block(inputs), self.arguments(call));
        let (summary, result) =
            (summary(call.callee), call.result.map(|var| self.assign_all(var, quote!(__results))));
        let is_needed = call.lanes == CallLanes::Together;
        quote!('__joined: {
            if const { #summary.shares_a_loop } #(&& !#are_lent)* {
                let __result = __rt::HelperCode::call_lanes::<_, _, __COLUMNS, __ROWS>(
                    <#helper as __rt::Helper>::code(), __cx, #data,
                    #[inline(always)]
                    |__lane: ::core::primitive::usize, __row: ::core::primitive::usize, __cx: &mut __rt::Context<'_>| {
                        #start
                        #inputs
                        #values
                        ::core::result::Result::Ok(#arguments)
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
