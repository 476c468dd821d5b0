//! The code that tests a region's runs, and that prefetches them.

use super::{Writer, summary, variable};
use crate::ir::*;
use crate::operations::Primitive;
use gpu_compiler::analysis::host::{Limit, Probe, Runs, Slope, Straight, Test};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// How far a prefetch looks ahead.
const ITERATIONS_AHEAD: u64 = 8;

fn slope_variable(param: VarId) -> Ident {
    format_ident!("__slope{param}")
}

/// A `u64`.
fn slope_code(slope: &Slope) -> TokenStream {
    let terms = slope.terms.iter().map(|&(param, factor)| {
        let (name, factor) = (slope_variable(param), factor as u64);
        if factor == 1 { quote!(#name) } else { quote!(#name * #factor) }
    });
    let constant = slope.constant as u64;
    quote!((#(#terms +)* #constant))
}

/// A probe's values in the first lane and the last.
fn ends(probe: Probe) -> [TokenStream; 2] {
    let position = syn::Index::from(probe);
    [quote!(__ends.0.#position), quote!(__ends.1.#position)]
}

fn test(test: &Test) -> TokenStream {
    match test {
        Test::Rises(probe, slope) => {
            let ([first, last], slope) = (ends(*probe), slope_code(slope));
            quote!(__rt::rises_by(#first, #last, #slope * (__COLUMNS as ::core::primitive::u64 - 1)))
        }
        Test::EndsAgree(probe) => {
            let [first, last] = ends(*probe);
            quote!((#first == #last))
        }
        Test::KeepOrder(sides) => {
            let [[a0, a1], [b0, b1]] = sides.map(ends);
            quote!((__rt::is_below(#a0, #b0) == __rt::is_below(#a1, #b1)))
        }
        Test::IsFlat(slope) => {
            let slope = slope_code(slope);
            quote!((#slope == 0))
        }
        Test::IsRun(param) => {
            let slope = slope_variable(*param);
            quote!((#slope <= 1))
        }
    }
}

fn straight(value: &Straight) -> TokenStream {
    let (Straight::Rising(probe, _) | Straight::Flat(probe)) = value;
    let [first, _] = ends(*probe);
    let Straight::Rising(_, slope) = value else { return first };
    let slope = slope_code(slope);
    quote!(__rt::advanced(#first, #slope * __lane as ::core::primitive::u64))
}

fn are_builtin(runs: &Runs) -> TokenStream {
    let summaries = runs.overloads.iter().map(|callee| summary(*callee));
    quote!((true #(&& #summaries.is_builtin)*))
}

impl Writer<'_> {
    /// The runs of a region, if it is in a shared loop.
    fn runs<'a>(&'a self, region: &'a Block) -> Option<Runs<'a>> {
        Some(Runs::of(self.lanes.filter(|_| self.is_in_loop)?, self.unit, region))
    }

    /// The code that gives a tuple of the probed values, for one lane.
    fn probe(&self, runs: &Runs, region: &Block) -> TokenStream {
        let mut limits = Vec::new();
        for limit in &runs.limits {
            let code = Writer { is_probing: true, replaced: &limits, ..*self }.limit(limit);
            limits.push((limit.expr, code));
        }
        let (prober, mut code) =
            (Writer { is_probing: true, replaced: &limits, ..*self }, self.enter_lane());
        each_stmt(region, &mut |stmt| {
            if stmt.declares().is_some_and(|var| runs.needed.contains(&var)) {
                code.extend(prober.stmt(stmt));
            }
        });
        let probes = runs.probes.iter().map(|it| prober.expr(it));
        quote!(#code (#(#probes,)*))
    }

    /// Gives the run, and clears `__holds` if the limit changes it.
    fn limit(&self, Limit { expr, operand, slope }: &Limit) -> TokenStream {
        let ExprKind::Op(op) = &expr.kind else { unreachable!("a limit is an operation") };
        let (operand, slope, ty) = (&op.operands[*operand], slope_code(slope), self.ty(expr.ty));
        let replaced = &[&[(operand, quote!(__run))], self.replaced].concat();
        let (run, limited) =
            (self.expr(operand), Writer { replaced, ..*self }.probed_op(op, operand.ty));
        quote!(({
            let __run = #run;
            let __limited = #limited;
            __rt::retyped::<_, #ty>(if #slope == 0 { __limited } else { __holds &= __limited == __run; __run })
        }))
    }

    /// Runs a region for the lanes of a row, if it has runs to test for.
    pub fn with_runs(&self, region: &Block) -> Option<TokenStream> {
        let runs = self.runs(region).filter(|it| !it.replaced.is_empty())?;
        let (start, probe) = (self.enter_lane(), self.probe(&runs, region));
        let (tests, types) =
            (runs.tests.iter().map(test), runs.types.iter().map(|ty| self.ty(*ty)));
        let are_builtin = are_builtin(&runs);
        let replaced =
            &Vec::from_iter(runs.replaced.iter().map(|(it, value)| (*it, straight(value))));
        let tested = &Vec::from_iter(runs.checked.iter().map(|it| it.0));
        let bounds = runs.checked.iter().map(|(element, probe)| {
            let ([_, last], view) = (ends(*probe), self.loan(&element.array, element.whole()));
            quote!((#last < #view.len))
        });
        let applies = quote!(const { __COLUMNS == __rt::LANES && #are_builtin #(&& __rt::is_int::<#types>())* });
        let (straight, general) =
            (Writer { replaced, tested, ..*self }.row(region), self.block(region));
        // A loop that stays rolled works on copies, or the lanes' variables would all live in memory.
        let copied = |var: &&VarId| self.carried.contains(var) && !self.is_addressed(**var);
        let (used, declared) = (variables_used(region), variables_declared(region));
        let (read, changed) = (&used | &declared, &variables_changed(region) | &declared);
        let read = read.iter().filter(copied).map(|var| variable(*var));
        let changed: Vec<_> = changed.iter().filter(copied).map(|var| variable(*var)).collect();
        Some(quote!('__runs: {
            if #applies {
                let mut __holds = true;
                let __ends = ({ let __lane = 0; #probe }, { let __lane = __COLUMNS - 1; #probe });
                if __holds #(& #tests)* #(& #bounds)* {
                    #straight
                    break '__runs;
                }
            }
            (#(#changed,)*) = {
                #(let mut #read = #read; if #applies { ::core::hint::black_box(&mut #read); })*
                for __lane in 0..__rt::lane_count(__COLUMNS, #applies) {
                    if #applies { ::core::hint::black_box(()) }
                    #start
                    #general
                }
                (#(#changed,)*)
            };
        }))
    }

    /// Asks for the runs that a block will load some iterations later. Those of a matrix's column are
    /// pages apart, where a processor does not look ahead by itself.
    pub fn prefetches(&self, region: &Block) -> Option<TokenStream> {
        let counter = variable(self.counter?);
        let mut runs = self.runs(region).filter(|it| it.replaced.is_empty())?;
        let requests =
            Vec::from_iter(runs.probe_loads(region).into_iter().map(|(element, probe, slope)| {
                let (view, position) =
                    (self.loan(&element.array, element.whole()), syn::Index::from(probe));
                let slope = slope_code(&slope);
                quote!(if #slope == 1 { #view.view.prefetch(__indices.#position, __COLUMNS) })
            }));
        let (probe, are_builtin) = (self.probe(&runs, region), are_builtin(&runs));
        (!requests.is_empty()).then(|| quote!(if const { __ROWS > 1 && #are_builtin } {
            let (#counter, __lane, __row, mut __holds) = (__rt::advanced(#counter, #ITERATIONS_AHEAD), 0, 0, true);
            let __indices = { #probe };
            #(#requests)*
        }))
    }

    /// An operation in a probe, which clears `__holds` where the real one could fault.
    pub fn probed_op(&self, op: &Op, result: Ty) -> TokenStream {
        let (on, result) = (self.value(op.on), self.ty(result));
        let operands =
            op.operands.iter().enumerate().map(|(at, it)| self.as_operand(op, at, self.expr(it)));
        let operands: Vec<_> = operands.collect();
        match (op.primitive, &operands[..]) {
            (Primitive::div | Primitive::rem | Primitive::rem_euclid, [a, b]) => {
                self.applied(op, &[a.clone(), quote!(__rt::positive(#b, &mut __holds))], &result)
            }
            (Primitive::clamp, [a, low, high]) => quote!(({
                let (__value, __low, __high) = (#a, #low, #high);
                __holds &= __low <= __high;
                __rt::retyped::<_, #result>(#on::op_min(#on::op_max(__value, __low), __high))
            })),
            _ => self.applied(op, &operands, &result),
        }
    }

    /// Declares the slope of each parameter of a helper that may vary: 0, 1, or 2 for any other.
    pub fn parameter_slopes(&self) -> TokenStream {
        let params = self.function.value_params().enumerate();
        let params = params.filter(|(_, var)| self.varies(*var));
        let (second, any) = (self.values_of(quote!(1, 0)), self.values_of(quote!(__lane, 0)));
        let slopes = params.map(|(position, var)| {
            let (position, first, slope) = (syn::Index::from(position), variable(var), slope_variable(var));
            quote! {
                let mut #slope = __rt::distance(#first, #second.#position).min(2);
                for __lane in 2..__COLUMNS {
                    if __rt::distance(#first, #any.#position) != #slope * __lane as ::core::primitive::u64 {
                        #slope = 2;
                    }
                }
            }
        });
        slopes.collect()
    }
}
