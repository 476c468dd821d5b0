//! Lowers a whole kernel, helper or closure.

use super::signature::{Input, InputKind, witness_inputs};
use super::{BodyKind, Lower};
use crate::builder::Operand;
use crate::ir::{
    Expr, ExprKind, Fact, Function, Id, Origin, Param, Renumber, Slots, Stmt, Tables, Ty, VarId,
};
use crate::syntax::names::capture::{Capture, Captures};
use crate::syntax::names::scope::Binding;
use crate::syntax::refusal::{self, Errors};
use crate::syntax::tree::find_ident;
use crate::syntax::witness::located;
use crate::syntax::{Checked, CheckedClosure};
use gpu_compiler::analysis::{self, Divergence};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

const UNDER_CONDITION: &str = "this waits for the whole group, under a condition or in a loop that may differ between its \
     items; move it out, or make the condition depend only on scalar parameters, constants, \
     lengths, sizes, `group_id`, `pass_id` and results such as `work_group::any(condition)`";
const AFTER_RETURN: &str = "this waits for the whole group, and can follow a `return` that only \
                            some items take; put the work that they skip in an `if` instead, and \
                            keep this outside it";
const OF_SOURCE: &str = "the source of this broadcast may differ between the items of a group; \
                         have them agree on it first, as with `work_group::max(source)`";

#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Free,
    /// It takes a first `&T` or `&mut T` as a copy, and gives a pair: its result, and the changed copy or `()`.
    Method,
    /// It takes every reference as a copy, and gives a pair: its result or its changed left side, and `()`.
    Operator,
}

/// What must hold for a launch to call a helper, and the error if it does not.
pub struct Precondition {
    pub holds: TokenStream,
    pub span: Span,
    pub message: String,
}

/// What a helper gives.
pub struct Output {
    /// The type that the source states.
    stated: Ty,
    pub pair: Option<Ty>,
    convention: Convention,
    changed: Option<VarId>,
}

/// A function whose signature could be read, whatever its body holds.
pub struct Lowered {
    pub inputs: Vec<Input>,
    /// The type parameters that need the arithmetic which their bound `Scalar` does not give.
    pub numbers: Vec<Ident>,
    pub body: Result<Checked, Errors>,
}

/// `errors` are those that its signature has so far.
pub fn kernel(
    function: &mut syn::ItemFn,
    loop_style: bool,
    runtime: &TokenStream,
    errors: Errors,
) -> Lowered {
    let lent_parameters = super::lending::lent_parameters(function);
    let signature = &function.sig;
    let has_result = !errors.is_empty() && !matches!(signature.output, syn::ReturnType::Default);
    let body_kind = if loop_style { BodyKind::Setup } else { BodyKind::WorkItem };
    let mut lower = Lower::new(signature.ident.unraw().to_string(), body_kind, runtime, errors);
    lower.lent_parameters = lent_parameters;
    let inputs = lower.signature(signature, usize::MAX);
    if let Some(token) = find_ident(function.to_token_stream(), &|it| it == "Self") {
        lower.errors.add(token, refusal::SELF);
    }
    match (has_result, loop_style) {
        // With a refused result, errors in the body would only repeat that one.
        (true, _) => {}
        (false, true) => lower.loop_style(&function.block),
        (false, false) => lower.block_effects(&function.block),
    }
    let (numbers, head) = (lower.numbers(&signature.generics), witness_inputs(&inputs));
    let body = lower.finish(&mut function.block, |body| quote!(#head -> () #body));
    Lowered { inputs, numbers, body }
}

/// `output` is the type of its result.
pub fn helper(
    function: &syn::ItemFn,
    output: &syn::Type,
    convention: Convention,
    precondition: Option<Precondition>,
    runtime: &TokenStream,
    errors: Errors,
) -> Lowered {
    let (signature, mut body) = (&function.sig, function.block.clone());
    let mut lower =
        Lower::new(signature.ident.unraw().to_string(), BodyKind::Helper, runtime, errors);
    if let Some(Precondition { holds, span, message }) = precondition {
        lower.confirm().at_launch(&[], holds, span, &message);
    }
    let copied = match convention {
        Convention::Free => 0,
        Convention::Method => 1,
        Convention::Operator => usize::MAX,
    };
    let inputs = lower.signature(signature, copied);
    let before = lower.errors.count();
    refusal::local_type(output, &mut lower.errors);
    let (is_refused, stated) =
        (lower.errors.count() > before, lower.declared(output, "checked", &signature.generics));
    let changed = inputs
        .first()
        .and_then(|it| if let InputKind::Copied(var, true) = it.kind { Some(var) } else { None });
    lower.begin_helper(Output { stated, pair: None, convention, changed });
    // With a refused result, errors in the body would only repeat that one.
    if !is_refused {
        let value = lower.block_ending(&body, |this, last| this.result(last).map(Operand::Value));
        let value = value.and_then(|it| lower.copied(it, signature.ident.span()));
        lower.leave_with(value);
    }
    let (numbers, head) = (lower.numbers(&signature.generics), witness_inputs(&inputs));
    let body = lower.finish(&mut body, |body| quote!(#head -> #output #body));
    Lowered { inputs, numbers, body }
}

/// Takes a closure's patterns, one for each id, and its body. That is read twice, since only a later
/// use may show a capture to be an array.
pub fn closure(
    ids: &[&syn::Pat],
    body: &mut syn::Block,
    runtime: &TokenStream,
) -> Result<(Checked, Vec<Capture>), Errors> {
    let read = |captures: Captures| {
        let mut lower = Lower {
            captures,
            ..Lower::new("closure".into(), BodyKind::Closure, runtime, Errors::default())
        };
        for (dimension, pattern) in ids.iter().enumerate() {
            let id = lower.ir.id(Id::Global, dimension);
            lower.bind_irrefutable(pattern, Some(Operand::Value(id)));
        }
        lower.block_effects(body);
        lower
    };
    let first = read(Captures::default());
    let mut lower = read(first.captures.for_second_reading(first.ir.function()));
    let captures = std::mem::take(&mut lower.captures).into_found();
    let ids = ids.iter().map(|id| quote!(let #id = #runtime::stub::<::core::primitive::usize>();));
    let arrays =
        captures.iter().filter(|it| matches!(it.param, Param::Array(_))).map(|it| &it.local);
    let stand_ins = quote!(#(#[allow(unused_mut)] let mut #arrays = #arrays.stand_in();)*);
    let closure = |body| quote!(|| { #stand_ins #(#ids)* let _ = || -> () #body; });
    Ok((lower.finish(body, closure)?, captures))
}

/// The variables of a `device_fn!` that hold its captures, and what makes its closure of them.
pub fn device_fn_variables() -> [Ident; 2] {
    ["__captures", "__make"].map(|it| Ident::new(it, Span::mixed_site()))
}

/// A first reading finds the captures, as for `gpu!`. With a variable for each, the closure is then
/// a helper that takes those last. Also gives the closure in that form.
pub fn device_fn(
    mut closure: syn::ExprClosure,
    runtime: &TokenStream,
) -> Result<(Checked, Vec<Capture>, TokenStream), Errors> {
    let mut first = Lower::new("closure".into(), BodyKind::Closure, runtime, Errors::default());
    first.closure_code(&closure);
    let captures = first.witness.name_captures(&mut closure.body, first.captures.into_found());
    closure.capture = None;
    let written = quote!(move #closure);
    let mut block: syn::Block = syn::parse_quote!({ #closure });
    let [syn::Stmt::Expr(syn::Expr::Closure(closure), None)] = &block.stmts[..] else {
        unreachable!("it is the closure")
    };

    let (mut lower, [all, make]) = (
        Lower::new("closure".into(), BodyKind::Helper, runtime, Errors::default()),
        device_fn_variables(),
    );
    let unit = lower.given_type(quote!(()));
    lower.ir.set_result(unit);
    let mut values = Vec::new();
    for Capture { local, span, .. } in &captures {
        let runtime = located(runtime, *span);
        let ty = lower.ir.add_type(Origin::Given(
            quote::quote_spanned!(*span=> #runtime::checked_plain(#runtime::Slot::of(&#local))),
        ));
        lower.ir.note(ty, Fact::Owned);
        let var = lower.ir.add_variable(ty);
        lower.scope.bind(local, Binding::Variable(var));
        values.push(lower.ir.read(var));
    }
    if let Some(code) = lower.closure_code(closure) {
        let ty = lower.ir.bundle(values.clone(), unit).ty;
        code.params.iter().for_each(|var| lower.ir.make_parameter(*var));
        let given = lower.ir.add_parameter("captures".to_owned(), ty);
        for (own, value) in values.iter().zip(lower.ir.unbundle(lower.ir.read(given), values.len()))
        {
            lower.ir.extend(own.variable().map(|var| Stmt::Let(var, Some(value))));
        }
        let result = lower.ir.read(code.result);
        lower.ir.set_result(result.ty);
        lower.ir.extend(code.body.into_iter().chain([Stmt::Return(Some(result))]));
    }
    let names =
        Vec::from_iter((0..closure.inputs.len()).map(|at| quote::format_ident!("__given{at}")));
    let tied = |body| quote!(|#(#names),*| { return; let __own = (|| #body)(); [#make(#all)(#(#names),*), __own(#(#names),*)]; });
    Ok((lower.finish(&mut block, tied)?, captures, written))
}

impl Lower {
    fn begin_helper(&mut self, mut output: Output) {
        let (changed, unit) =
            (output.changed.map(|var| self.ir.variable(var).ty), self.given_type(quote!(())));
        output.pair = match output.convention {
            Convention::Free => None,
            Convention::Method => Some(self.ir.pair_type(output.stated, changed.unwrap_or(unit))),
            Convention::Operator => Some(self.ir.pair_type(changed.unwrap_or(output.stated), unit)),
        };
        self.ir.set_result(output.pair.unwrap_or(output.stated));
        self.output = Some(output);
    }

    /// The value that a function gives.
    pub fn result(&mut self, node: &syn::Expr) -> Option<Expr> {
        let (operand, stated) = (self.operand(node)?, self.output.as_ref().map(|it| it.stated));
        let is_lent = |ty: &Ty| operand.has_reference() || !self.ir.is_direct(*ty);
        let target = stated.filter(is_lent);
        self.held_value(operand, target, node.span())
    }

    pub fn leave_with(&mut self, value: Option<Expr>) {
        let Some(&Output { stated, pair, convention, changed }) = self.output.as_ref() else {
            self.ir.discard(value);
            return self.ir.push(Stmt::Return(None));
        };
        value.iter().for_each(|value| self.ir.unify(stated, value.ty));
        let value = match pair {
            None => value,
            Some(pair) => {
                let value = value.unwrap_or(Expr::new(stated, ExprKind::Zero));
                let (changed, unit) = (
                    changed.map(|var| self.ir.read(var)),
                    Expr::new(self.ir.derived(pair, "field1"), ExprKind::Zero),
                );
                let fields = match (convention, changed) {
                    (Convention::Operator, Some(changed)) => {
                        self.ir.settle(value);
                        vec![changed, unit]
                    }
                    (_, changed) => vec![value, changed.unwrap_or(unit)],
                };
                Some(Expr::new(pair, ExprKind::Tuple(fields)))
            }
        };
        self.ir.push(Stmt::Return(value));
    }

    /// Runs the analyses that can refuse, then builds the witness from the same, unmoved tree.
    fn finish(
        self,
        body: &mut syn::Block,
        closure: impl FnOnce(TokenStream) -> TokenStream,
    ) -> Result<Checked, Errors> {
        let Self { mut ir, mut witness, mut errors, runtime, .. } = self;
        witness.assume_guesses(&mut ir);
        let (function, mut tables) = ir.finish();
        if errors.is_empty() {
            for (barrier, divergence) in analysis::diverging_barriers(&function) {
                let message = match divergence {
                    Divergence::UnderCondition => UNDER_CONDITION,
                    Divergence::AfterReturn => AFTER_RETURN,
                    Divergence::OfSource => OF_SOURCE,
                };
                errors.add_at(tables.barriers[barrier], message);
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let slots = Rc::new(tables.types.slots());
        let closures = std::mem::take(&mut tables.closures).into_iter().map(|closure| {
            let own = tables.of_closure(&closure);
            let checked = numbered(closure.function, own, &slots);
            CheckedClosure { checked, captures: closure.captures, call: closure.call }
        });
        let closures = closures.collect();
        let witness = witness.finish(body, closure, &slots, &runtime)?;
        Ok(Checked { witness, closures, ..numbered(function, tables, &slots) })
    }
}

/// Names each type by its slot, and notes what each check depends on.
fn numbered(mut function: Function, mut tables: Tables, slots: &Rc<Slots>) -> Checked {
    (&**slots).function(&mut function);
    tables.sites.iter_mut().for_each(|site| site.ty = (&**slots).ty(site.ty));
    let (is_float, may_be_loan) = (|ty| slots.looks_float(ty), |ty| slots.may_be_reference(ty));
    analysis::mark_dependencies(&mut function, &mut tables.sites, &is_float, &may_be_loan);
    Checked {
        function,
        tables,
        slots: slots.clone(),
        witness: Default::default(),
        closures: Vec::new(),
    }
}
