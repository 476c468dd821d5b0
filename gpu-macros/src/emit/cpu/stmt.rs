//! Statements.

use super::expr::site;
use super::{Width, Writer, callee_parameter, primitive, total, variable};
use crate::ir::*;
use crate::operations::Primitive;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

impl Writer<'_> {
    pub fn block(&self, block: &[Stmt]) -> TokenStream {
        let stmts = block.iter().enumerate();
        stmts
            .flat_map(|(at, stmt)| {
                [self.stmt(stmt), self.copied_results(block, at).unwrap_or_default()]
            })
            .collect()
    }

    pub fn declare(&self, var: VarId, value: TokenStream) -> TokenStream {
        let (place, ty) = (variable(var), self.ty(self.function.variables[var].ty));
        if self.carried.contains(&var) {
            self.assign(var, value)
        } else {
            quote!(let mut #place: #ty = #value;)
        }
    }

    fn combine(&self, array: usize) -> TokenStream {
        let it = &self.function.arrays[array];
        let Some(operation) = it.role.reduction() else { return quote!() };
        let (value, operation) = (self.value(it.element), primitive(operation.primitive()));
        quote!(#value::#operation)
    }

    /// Notes `__value` as a term of a reduction whose result must fit. Fast variants have no such checks.
    fn tally(
        &self,
        array: usize,
        index: TokenStream,
        overflow: Option<SiteId>,
    ) -> Option<TokenStream> {
        let site = &self.tables.sites[overflow.filter(|_| !self.is_fast())?];
        let operation = self.function.arrays[array].role.reduction()?;
        let operation = format_ident!("{operation:?}");
        let subtracts = site.predicate == Some(Primitive::sub_overflows);
        Some(quote! {
            #[cfg(debug_assertions)]
            __cx.tally((#array, #index), __rt::Reduction::#operation, __value, #subtracts);
        })
    }

    pub fn stmt(&self, stmt: &Stmt) -> TokenStream {
        let exprs: Vec<TokenStream> = match stmt {
            Stmt::Store(_, value) | Stmt::Bin(_, value, _) => vec![self.expr(value)],
            Stmt::Atomic(_) | Stmt::Call(_) | Stmt::For(..) => Vec::new(),
            _ => stmt.exprs().into_iter().map(|expr| self.expr(expr)).collect(),
        };
        let value = exprs.first().cloned().unwrap_or_default();
        match stmt {
            Stmt::Comment(_) => quote!(),
            Stmt::Let(var, Some(_)) => self.declare(*var, value),
            Stmt::Let(var, None) => self.declare(*var, quote!(__rt::Value::ZEROED)),
            Stmt::Assign(place, _) => match place.root {
                Root::Var(var) if place.fields.is_empty() => self.assign(var, value),
                Root::Var(var) if self.is_spread(var) => {
                    let (whole, field) =
                        (self.variable(var), self.pointer_into(quote!(&raw mut __whole), place));
                    self.assign(
                        var,
                        quote!({ let mut __whole = #whole; *#field = #value; __whole }),
                    )
                }
                _ => {
                    let pointer = self.pointer(place);
                    quote!(*#pointer = #value;)
                }
            },
            Stmt::Store(element, _) => {
                let store = self.store(element);
                quote!({ let __value = #value; #store })
            }
            Stmt::Accumulate(array, _, overflow) => {
                let (name, combine) = (total(*array), self.combine(*array));
                let lane = if self.width == Width::Simd {
                    quote!((__block * __COLUMNS + __lane) % __rt::LANES)
                } else {
                    quote!(0)
                };
                let tally = self.tally(*array, quote!(0), *overflow);
                quote!({ let __value = #value; #tally #name[#lane] = #combine(#name[#lane], __value); })
            }
            Stmt::Bin(element, _, overflow) => {
                let ArrayRef::Param(array) = element.array else { return quote!() };
                let (locate, combine) = (self.element(element), self.combine(array));
                let tally = self.tally(array, quote!(__index), *overflow);
                quote!({ let __value = #value; #locate #tally __view.combine(__index, __value, #combine); })
            }
            Stmt::Atomic(atomic) => self.declare(atomic.result, self.atomic(atomic)),
            Stmt::Call(call) => self.call(call),
            Stmt::If(_, then, otherwise) => {
                // Lanes can choose between two values with no branch and no masked store.
                if let ([Stmt::Assign(place, new)], []) = (&then[..], &otherwise[..])
                    && let (Root::Var(var), [], ExprKind::Var(_)) =
                        (place.root, &place.fields[..], &new.kind)
                    && self.is_in_lane
                {
                    let (old, new) = (self.variable(var), self.expr(new));
                    return self.assign(
                        var,
                        quote!(::core::hint::select_unpredictable(#value, #new, #old)),
                    );
                }
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                quote!(if #value { #then } else { #otherwise })
            }
            Stmt::While(_, body) => {
                let body = self.loop_body(body);
                quote!(while #value { #body })
            }
            Stmt::For(steps, body) => self.unshared_if_few(steps, body, self.for_loop(steps, body)),
            Stmt::Break => quote!(break;),
            Stmt::Return(returned) => match self.function.result.map(|ty| self.ty(ty)) {
                None => quote!(break '__item;),
                Some(ty) => {
                    let value =
                        if returned.is_some() { value } else { quote!(__rt::Value::ZEROED) };
                    match self.width {
                        Width::Simd => quote!(__results[__row][__lane] = #value;),
                        _ => {
                            quote!(return ::core::result::Result::Ok(__rt::retyped::<#ty, __R>(#value));)
                        }
                    }
                }
            },
            Stmt::Fail(site, values) => match self.tables.sites[*site].text {
                Some(SiteText { formatter: Formatter::Callee(callee), .. }) => {
                    self.show(*site, callee, values)
                }
                _ => self.fail(*site, &exprs),
            },
            Stmt::Barrier(_) => quote!(__cx.barrier();),
            Stmt::Collective(Collective { operation, operands, overflow, .. }) => {
                let (values, on) =
                    (operands[0].variable().map(variable), self.value(operands[0].ty));
                let (combine, is_exclusive) = match *operation {
                    GroupOperation::Total(it) => (primitive(it), false),
                    _ => (primitive(Primitive::add), true),
                };
                let check = overflow.map(|site| self.fail(site, &[])).map(|fail| {
                    quote! {
                        #[cfg(debug_assertions)]
                        if let ::core::option::Option::Some([__local0, __local1, __local2]) =
                            __rt::overflowing_item(&#values, #is_exclusive, __frame.group) { #fail }
                    }
                });
                quote!(#check __rt::total_of_lanes(&mut #values, #is_exclusive, |__a, __b| #on::#combine(__a, __b));)
            }
            Stmt::Extent(dimension, steps) => {
                let inclusive = steps.inclusive;
                quote!(__setup.extent(#dimension, #(#exprs,)* #inclusive);)
            }
            Stmt::Lanes(region) => match &region[..] {
                [inputs @ .., Stmt::Call(call)] if call.is_joined() => {
                    self.joined_call(inputs, call, self.lanes(region))
                }
                _ if self.width == Width::Group => {
                    let lanes = self.lanes(region);
                    quote!(#lanes __cx.leave();)
                }
                _ => self.lanes(region),
            },
            Stmt::Fault(..) | Stmt::Copy(..) => {
                unreachable!("only the passes for a device make these")
            }
        }
    }

    /// Prints a site's text, or faults with it.
    fn show(&self, id: SiteId, formatter: usize, values: &[Expr]) -> TokenStream {
        let pair = |(types, values), value: &Expr| {
            let (ty, value) = (self.ty(value.ty), self.expr(value));
            (quote!((#types, #ty)), quote!((#values, #value)))
        };
        let (types, values) = values.iter().fold((quote!(()), quote!(())), pair);
        let (formatter, site, item) = (callee_parameter(formatter), site(Some(id)), self.item());
        quote!({ let __values = #values; __rt::show::<#formatter, #types>(__cx, #site, __values, #item)?; })
    }

    fn loop_body(&self, body: &Block) -> TokenStream {
        let has_lanes = any_stmt(body, &Stmt::is_region);
        Self { is_in_loop: self.is_in_loop || has_lanes, ..*self }.block(body)
    }

    fn atomic(&self, atomic: &Atomic) -> TokenStream {
        let method = match atomic.method {
            AtomicMethod::Load => format_ident!("atomic_load"),
            AtomicMethod::Swap => format_ident!("atomic_swap"),
            AtomicMethod::CompareExchange => format_ident!("atomic_compare_exchange"),
            AtomicMethod::Fetch(operation) => format_ident!("atomic_fetch_{}", operation.name()),
            AtomicMethod::AddTogether | AtomicMethod::Combine(_) => {
                unreachable!("only the passes for a device make these")
            }
        };
        let locate = self.element(&atomic.element);
        let (operands, relaxed) = (atomic.operands.iter().map(|it| self.expr(it)), atomic.relaxed);
        quote!({ #locate __rt::same(__view.#method(__index, #(#operands,)* #relaxed)) })
    }

    fn for_loop(&self, steps: &Steps, body: &Block) -> TokenStream {
        let (name, on, body) = (
            variable(steps.var),
            self.value(steps.start.ty),
            Self { counter: Some(steps.var), ..*self }.loop_body(body),
        );
        let (start, end, inclusive) =
            (self.expr(&steps.start), self.expr(&steps.end), steps.inclusive);
        let step = steps.step.as_ref().map_or_else(|| quote!(1), |step| self.expr(step));
        let (from, distance) = match (steps.order, inclusive) {
            (Order::Up, _) => (quote!(__start), quote!(__iteration * __step)),
            (Order::DownToStart, _) => {
                (quote!(__start), quote!((__iterations - 1 - __iteration) * __step))
            }
            (Order::Down, true) => (quote!(__end), quote!((__iteration * __step).wrapping_neg())),
            (Order::Down, false) => (quote!(__end), quote!(!(__iteration * __step))),
        };
        quote!({
            let (__start, __end, __step) = (#start, #end, #step as ::core::primitive::u64);
            let __iterations = __rt::iterations(__start, __end, #inclusive, __step);
            for __iteration in 0..__iterations {
                let mut #name = #on::op_add(#from, #on::of_u64(#distance));
                #body
            }
        })
    }
}
