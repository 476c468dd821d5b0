//! Finds the indices that are runs: they rise evenly from lane to lane, as a vector load needs.
//!
//! `min`, `%`, a cast or a guard hides a run from LLVM, though it bends it only at an edge. Each of
//! them can only hold a run back or drop it. So if the first lane and the last are as far apart
//! after it as before, no lane was bent; and if both pass a comparison, all do. A region in a shared
//! loop tests that, and then runs without those operations. At an edge it runs lane by lane.

use super::forms::each_loop;
use super::{Writer, variable};
use crate::ir::*;
use crate::operations::Primitive;
use gpu_compiler::sorted::Set;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

/// Over all the lanes, a steeper run could go right round a `u8`.
const STEEPEST: i128 = 8;
/// A smaller divisor would bend most runs.
const LEAST_DIVISOR: i128 = 64;
/// How far a prefetch looks ahead.
const ROUNDS_AHEAD: u64 = 8;

/// What each lane adds to the value of the one before, with wrapping, if the tests pass.
#[derive(Clone)]
struct Slope {
    /// A `u64`. It is known only at run time if it comes from a helper's parameters.
    code: TokenStream,
    most: i128,
}

impl Slope {
    fn fixed(slope: u64) -> Self {
        Self { code: quote!(#slope), most: slope.into() }
    }
}

/// What an operation does to a run.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It adds, or multiplies by a constant.
    Linear,
    /// Away from an edge, it adds a constant to the operand at this position.
    Shifts(usize),
    /// Away from an edge, its result is the same in all lanes.
    Flattens,
}

/// How the slope of an expression comes about.
struct Rule {
    slope: Slope,
    effect: Effect,
    /// The positions of the operands whose slope must be zero.
    uniform: Vec<usize>,
}

struct Runs<'a> {
    writer: Writer<'a>,
    /// The variables that the region declares or changes.
    own: Set<VarId>,
    /// Those of them that can be computed ahead of the region.
    definitions: BTreeMap<VarId, (&'a Expr, Option<Slope>)>,
    sought: Set<VarId>,
    needed: Set<VarId>,
    /// What is computed for the first lane and the last.
    probes: Vec<&'a Expr>,
    tests: Vec<TokenStream>,
    /// The types that must be integers.
    types: Vec<Ty>,
    /// The callees of the operations that must be the primitives'.
    overloads: Set<usize>,
    /// The code for some expressions once the tests have passed, and that for some in a probe.
    replaced: Vec<(&'a Expr, TokenStream)>,
    probed: Vec<(&'a Expr, TokenStream)>,
}

fn slope_variable(param: VarId) -> Ident {
    format_ident!("__slope{param}")
}

impl<'a> Runs<'a> {
    fn of(writer: Writer<'a>, region: &'a Block) -> Self {
        let changed = variables_changed(region);
        let mut runs = Self {
            writer,
            own: &variables_declared(region) | &changed,
            definitions: BTreeMap::new(),
            sought: Set::new(),
            needed: Set::new(),
            probes: Vec::new(),
            tests: Vec::new(),
            types: Vec::new(),
            overloads: Set::new(),
            replaced: Vec::new(),
            probed: Vec::new(),
        };
        each_stmt(region, &mut |stmt| {
            if let Stmt::Let(var, Some(value)) = stmt
                && !writer.function.variables[*var].mutable
                && !writer.carried.contains(var)
            {
                runs.definitions.insert(*var, (value, runs.slope(value)));
            }
        });
        each_stmt(region, &mut |stmt| {
            if let Stmt::If(condition, ..) = stmt {
                runs.seek(condition, false);
            }
            stmt.target().into_iter().for_each(|it| runs.seek(&it.index, true));
            stmt.each_expr(&mut |expr| {
                if let ExprKind::Load(element) = &expr.kind {
                    runs.seek(&element.index, true);
                }
            });
        });
        runs
    }

    /// `None` unless the value is a run or the same in all lanes, and can be computed ahead.
    fn slope(&self, expr: &Expr) -> Option<Slope> {
        let writer = &self.writer;
        match &expr.kind {
            _ if writer.slots.looks_float(expr.ty) => None,
            ExprKind::Var(var) if self.own.contains(var) => self.definitions.get(var)?.1.clone(),
            ExprKind::Var(var) if writer.carried.contains(var) => None,
            ExprKind::Var(var) if writer.varying_params.contains(var) => {
                let name = slope_variable(*var);
                Some(Slope { code: quote!(#name), most: 1 })
            }
            ExprKind::Id(Id::Global, 0) => Some(Slope::fixed(1)),
            ExprKind::Var(_)
            | ExprKind::Id(..)
            | ExprKind::Int(_)
            | ExprKind::Const(_)
            | ExprKind::Len(ArrayRef::Param(_)) => Some(Slope::fixed(0)),
            ExprKind::Field(whole, _) => self.slope(whole).filter(|it| it.most == 0),
            _ => Some(self.rule(expr)?.slope),
        }
    }

    fn rule(&self, expr: &Expr) -> Option<Rule> {
        use Primitive::*;
        let op = match &expr.kind {
            ExprKind::Cast(from) => {
                let slope = self.slope(from)?;
                let is_linear = slope.most == 0 || from.ty == expr.ty;
                let effect = if is_linear { Effect::Linear } else { Effect::Shifts(0) };
                return Some(Rule { slope, effect, uniform: Vec::new() });
            }
            ExprKind::Op(op) => op,
            _ => return None,
        };
        // A probe tests for all that could make these fault.
        let is_guarded = matches!(op.primitive, div | rem | rem_euclid | clamp | guard);
        if !is_guarded && op.sites.iter().any(|it| !self.writer.tables.sites[*it].debug_only) {
            return None;
        }
        let slopes: Vec<Slope> =
            op.operands.iter().map(|it| self.slope(it)).collect::<Option<_>>()?;
        let literal = |at: usize| op.operands[at].as_int();
        let (first, zero) = (slopes.first()?, Slope::fixed(0));
        let (slope, effect, uniform) = match op.primitive {
            add | offset => {
                let (a, b) = (&first.code, &slopes[1].code);
                (
                    Slope { code: quote!((#a + #b)), most: first.most + slopes[1].most },
                    Effect::Linear,
                    vec![],
                )
            }
            sub => (first.clone(), Effect::Linear, vec![1]),
            guard => (first.clone(), Effect::Linear, vec![]),
            neg => (zero, Effect::Linear, vec![0]),
            mul => match (0..2).find_map(|at| {
                Some((1 - at, literal(at).filter(|it| (0..=STEEPEST).contains(it))?))
            }) {
                Some((at, factor)) => {
                    let (code, times) = (&slopes[at].code, factor as u64);
                    (
                        Slope { code: quote!((#code * #times)), most: slopes[at].most * factor },
                        Effect::Linear,
                        vec![],
                    )
                }
                None => (zero, Effect::Linear, vec![0, 1]),
            },
            div | rem | rem_euclid if literal(1).is_some_and(|it| it < LEAST_DIVISOR) => {
                (zero, Effect::Linear, vec![0])
            }
            div => (zero, Effect::Flattens, vec![1]),
            min | max if first.most == 0 => (slopes[1].clone(), Effect::Shifts(1), vec![]),
            min | max | rem | rem_euclid | saturating_sub => {
                (first.clone(), Effect::Shifts(0), vec![1])
            }
            clamp => (first.clone(), Effect::Shifts(0), vec![1, 2]),
            eq | ne | lt | le | gt | ge => (zero, Effect::Flattens, vec![]),
            _ => return None,
        };
        // Only a helper's parameters may turn out to be the same in all lanes.
        let is_helper = self.writer.function.result.is_some();
        if slope.most > STEEPEST || !(is_helper || uniform.iter().all(|at| slopes[*at].most == 0)) {
            return None;
        }
        let is_uniform = slopes.iter().all(|it| it.most == 0);
        let slope = if slope.most == 0 { Slope::fixed(0) } else { slope };
        Some(Rule { slope, effect: if is_uniform { Effect::Linear } else { effect }, uniform })
    }

    /// Looks in an index or a condition for operations that hide a run.
    fn seek(&mut self, expr: &'a Expr, is_index: bool) {
        let hides = self
            .slope(expr)
            .and_then(|_| self.rule(expr))
            .is_some_and(|it| it.effect != Effect::Linear);
        match &expr.kind {
            ExprKind::Load(_) => {}
            ExprKind::Cast(from) if !is_index => self.seek(from, false),
            _ if hides => self.rely_on(expr),
            ExprKind::Var(var) => {
                if let Some(&(value, _)) = self.definitions.get(var)
                    && self.sought.insert(*var)
                {
                    self.seek(value, is_index);
                }
            }
            _ => expr.operands().iter().for_each(|it| self.seek(it, is_index)),
        }
    }

    /// The values of an expression in the first lane and the last.
    fn ends(&mut self, expr: &'a Expr) -> [TokenStream; 2] {
        let position = syn::Index::from(self.probes.len());
        self.probes.push(expr);
        [quote!(__ends.0.#position), quote!(__ends.1.#position)]
    }

    /// Tests that a value has its slope from end to end, and gives the ends.
    fn rising(&mut self, expr: &'a Expr) -> [TokenStream; 2] {
        let ([first, last], slope) = (self.ends(expr), self.slope(expr).map(|it| it.code));
        self.tests.push(quote!(__rt::rises_by(#first, #last, #slope * (__COLUMNS as ::core::primitive::u64 - 1))));
        self.types.push(expr.ty);
        [first, last]
    }

    /// Has the probe of a `min`, `max` or `clamp` only test that it leaves the run unchanged.
    fn pass_through(&mut self, expr: &'a Expr, at: usize, slope: &Slope) {
        let ExprKind::Op(op) = &expr.kind else { return };
        if !matches!(op.primitive, Primitive::min | Primitive::max | Primitive::clamp) {
            return;
        }
        let (prober, slope) = (self.prober(), &slope.code);
        let run = prober.expr(&op.operands[at]);
        let replaced = &[&[(&op.operands[at], quote!(__run))], &self.probed[..]].concat();
        let limited = Writer { replaced, ..prober }.probed_op(op, op.operands[at].ty);
        let ty = self.writer.ty(expr.ty);
        let code = quote!(({
            let __run = #run;
            let __limited = #limited;
            __rt::retyped::<_, #ty>(if #slope == 0 { __limited } else { __holds &= __limited == __run; __run })
        }));
        self.probed.push((expr, code));
    }

    fn are_builtin(&self) -> TokenStream {
        let summaries = self.overloads.iter().map(|callee| super::summary(*callee));
        quote!((true #(&& #summaries.is_builtin)*))
    }

    fn prober(&self) -> Writer<'_> {
        Writer { is_probing: true, replaced: &self.probed, ..self.writer }
    }

    /// Has probes compute the variables of an expression that has a slope.
    fn need(&mut self, expr: &Expr) {
        expr.each(&mut |part| {
            self.overloads.extend(part.overload());
            if let Some(&(value, _)) = part.variable().and_then(|var| self.definitions.get(&var))
                && part.variable().is_some_and(|var| self.needed.insert(var))
            {
                self.need(value);
            }
        });
    }

    /// The code that gives a tuple of the probed values, for one lane.
    fn probe(&self, region: &Block) -> TokenStream {
        let (prober, mut code) = (self.prober(), self.writer.enter_lane());
        each_stmt(region, &mut |stmt| {
            if stmt.declares().is_some_and(|var| self.needed.contains(&var)) {
                code.extend(prober.stmt(stmt));
            }
        });
        let probes = self.probes.iter().map(|it| prober.expr(it));
        quote!(#code (#(#probes,)*))
    }

    /// Adds the tests under which an expression has its slope.
    fn rely_on(&mut self, expr: &'a Expr) {
        if let ExprKind::Var(var) = expr.kind {
            match self.definitions.get(&var) {
                _ if !self.needed.insert(var) => {}
                Some(&(value, _)) => self.rely_on(value),
                None if self.writer.varying_params.contains(&var) => {
                    let slope = slope_variable(var);
                    self.tests.push(quote!((#slope <= 1)));
                    self.types.push(expr.ty);
                }
                None => {}
            }
        }
        if self.replaced.iter().any(|(it, _)| std::ptr::eq(*it, expr)) {
            return;
        }
        self.overloads.extend(expr.overload());
        let operands = expr.operands();
        operands.iter().for_each(|it| self.rely_on(it));
        let Some(Rule { slope, effect, uniform }) = self.rule(expr) else { return };
        for at in uniform {
            let slope = self.slope(&operands[at]).filter(|it| it.most > 0).map(|it| it.code);
            self.tests.extend(slope.map(|it| quote!((#it == 0))));
        }
        let code = match effect {
            Effect::Linear => return,
            Effect::Shifts(at) => {
                self.rising(&operands[at]);
                self.pass_through(expr, at, &slope);
                let ([first, _], slope) = (self.rising(expr), slope.code);
                quote!(__rt::advanced(#first, #slope * __lane as ::core::primitive::u64))
            }
            Effect::Flattens => {
                let ([a, b], [first, last]) =
                    ([0, 1].map(|at| self.rising(&operands[at])), self.ends(expr));
                let ([a0, a1], [b0, b1]) = (a, b);
                self.tests.push(match &expr.kind {
                    ExprKind::Op(Op { primitive: Primitive::eq | Primitive::ne, .. }) => {
                        quote!(((__rt::is_below(#a0, #b0) == __rt::is_below(#a1, #b1)) & (#first == #last)))
                    }
                    _ => quote!((#first == #last)),
                });
                first
            }
        };
        self.replaced.push((expr, code));
    }
}

impl<'a> Writer<'a> {
    /// Whether a region of a shared loop has runs to test for.
    pub fn has_runs(&self) -> bool {
        let mut found = false;
        each_loop(&self.function.body, &mut |body| {
            found |= any_stmt(
                body,
                &|stmt| matches!(stmt, Stmt::Lanes(region) if !Runs::of(*self, region).replaced.is_empty()),
            );
        });
        found
    }

    /// Runs a region for the lanes of a row, if it has runs to test for.
    pub fn with_runs(&self, region: &Block) -> Option<TokenStream> {
        let runs = self
            .is_in_loop
            .then(|| Runs::of(*self, region))
            .filter(|it| !it.replaced.is_empty())?;
        let (start, probe) = (self.enter_lane(), runs.probe(region));
        let (tests, types) = (&runs.tests, runs.types.iter().map(|ty| self.ty(*ty)));
        let are_builtin = runs.are_builtin();
        let applies = quote!(const { __COLUMNS == __rt::LANES && #are_builtin #(&& __rt::is_int::<#types>())* });
        let (straight, bent) =
            (Writer { replaced: &runs.replaced, ..*self }.row(region), self.block(region));
        // A loop that stays rolled works on copies, or the lanes' variables would all live in memory.
        let copied = |var: &&VarId| self.carried.contains(var) && !self.addressed.contains(var);
        let (used, declared) = (variables_used(region), variables_declared(region));
        let (read, changed) = (&used | &declared, &variables_changed(region) | &declared);
        let read = read.iter().filter(copied).map(|var| variable(*var));
        let changed: Vec<_> = changed.iter().filter(copied).map(|var| variable(*var)).collect();
        Some(quote!('__runs: {
            if #applies {
                let mut __holds = true;
                let __ends = ({ let __lane = 0; #probe }, { let __lane = __COLUMNS - 1; #probe });
                if __holds #(& #tests)* {
                    #straight
                    break '__runs;
                }
            }
            (#(#changed,)*) = {
                #(let mut #read = #read; if #applies { ::core::hint::black_box(&mut #read); })*
                for __lane in 0..__rt::lane_count(__COLUMNS, #applies) {
                    if #applies { ::core::hint::black_box(()) }
                    #start
                    #bent
                }
                (#(#changed,)*)
            };
        }))
    }

    /// Asks for the runs that a block will load some rounds later. Those of a matrix's column are
    /// pages apart, where a processor does not look ahead by itself.
    pub fn prefetches(&self, region: &Block) -> Option<TokenStream> {
        let counter = variable(self.counter.filter(|_| self.is_in_loop)?);
        let mut runs = Some(Runs::of(*self, region)).filter(|it| it.replaced.is_empty())?;
        let mut requests = Vec::new();
        each_expr(region, &mut |expr| {
            if let ExprKind::Load(element @ Element { array: of @ ArrayRef::Param(_), index, .. }) =
                &expr.kind
                && let Some(Slope { code, most: 1.. }) = runs.slope(index)
            {
                let (view, position) =
                    (self.view(of, element.whole()), syn::Index::from(requests.len()));
                requests
                    .push(quote!(if #code == 1 { #view.prefetch(__indices.#position, __COLUMNS) }));
                runs.need(index);
                runs.probes.push(index);
            }
        });
        let (probe, are_builtin) = (runs.probe(region), runs.are_builtin());
        (!requests.is_empty()).then(|| quote!(if const { __ROWS > 1 && #are_builtin } {
            let (#counter, __lane, __row, mut __holds) = (__rt::advanced(#counter, #ROUNDS_AHEAD), 0, 0, true);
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
        let params = params.filter(|(_, var)| self.varying_params.contains(var));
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
