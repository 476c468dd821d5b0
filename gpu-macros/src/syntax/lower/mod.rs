//! The state of lowering one function, and the small steps that every construct uses.

pub mod call;
pub mod control;
pub mod expr;
pub mod iterator;
pub mod place;
pub mod signature;

use super::item::helper::Output;
use super::names::capture::Captures;
use super::names::scope::{Binding, Scope};
use super::tree::source_text::SourceLines;
use super::witness::confirm::Confirmations;
use super::witness::fallback::Fallbacks;
use super::witness::{Edits, located, shown_at, type_slot};
use super::{Checked, Errors};
use crate::ir::{
    ArrayId, Barrier, Block, CallLine, Depends, Expr, ExprKind, Fact, Function, Origin, Place,
    Renumber, Site, SiteId, SourceLine, Stmt, Tables, Ty, VarId,
};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use gpu_compiler::analysis::{self, Divergence};
use iterator::EitherItems;
use place::operand::Operand;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashMap;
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
pub enum BodyKind {
    WorkItem,
    /// The part of a loop-style kernel that runs on the host.
    Setup,
    /// Inside the `#[parallel]` loops. Variables below this number were declared outside them.
    Nest(VarId),
    Closure,
    Helper,
}

pub struct Lower {
    pub function: Function,
    pub tables: Tables,
    pub body_kind: BodyKind,
    pub runtime: TokenStream,
    pub errors: Errors,
    /// How often a name was used whose declaration is refused. Such a use gets no further error.
    pub silent_refusals: usize,
    pub scope: Scope,
    pub block: Block,
    /// Fills the `#[local]` arrays, ahead of the body.
    pub group_start: Block,
    /// The `#[local]` arrays that hold atomics.
    pub local_atomics: Vec<ArrayId>,
    pub depth: usize,
    pub edits: Edits,
    pub captures: Captures,
    pub source_lines: SourceLines,
    /// What the names of references, and of other things that are no plain value, stand for.
    pub bound_operands: Vec<Operand>,
    /// The arithmetic that gave each variable that never changes.
    pub definitions: HashMap<VarId, Expr>,
    /// The operators whose operands may be marked types: each one's callee, and its result.
    pub overloads: Vec<(usize, Ty)>,
    /// The address of the latest expression that is a whole statement.
    pub statement_address: usize,
    /// How many closures enclose the code.
    pub closure_depth: usize,
    pub fallbacks: Fallbacks,
    pub either_items: EitherItems,
    /// Whether the code is the iterator of a `#[parallel]` loop, whose items only the nest uses.
    pub is_at_parallel_loop: bool,
    /// The latest place that was named, for the checks that have no token of their own.
    pub last_span: Span,
    /// What a helper gives.
    pub output: Option<Output>,
    /// The reductions that have been updated, and whether by an operator, as later updates must be too.
    pub updated_reductions: Vec<(ArrayId, bool)>,
    /// The generic parameters that can only be primitives.
    pub scalar_names: Vec<String>,
    /// Whether one of those also has a bound of the user's, which may give it any method.
    pub has_own_bounds: bool,
    /// The types in the signature, as written.
    pub declared_types: Vec<(String, Ty)>,
    pub generic_names: Vec<syn::Ident>,
    pub confirmations: Confirmations,
    /// How many calls of closures have changed something outside them.
    pub stateful_calls: usize,
}

impl Lower {
    pub fn new(name: String, body_kind: BodyKind, runtime: TokenStream, errors: Errors) -> Self {
        Self {
            function: Function { name, ..Function::default() },
            tables: Tables::default(),
            body_kind,
            runtime,
            errors,
            silent_refusals: 0,
            scope: Scope::default(),
            block: Block::new(),
            group_start: Block::new(),
            local_atomics: Vec::new(),
            depth: 0,
            edits: Edits::default(),
            captures: Captures::default(),
            source_lines: SourceLines::default(),
            declared_types: Vec::new(),
            generic_names: Vec::new(),
            confirmations: Confirmations::default(),
            stateful_calls: 0,
            bound_operands: Vec::new(),
            definitions: HashMap::new(),
            overloads: Vec::new(),
            statement_address: 0,
            closure_depth: 0,
            fallbacks: Fallbacks::default(),
            either_items: EitherItems::default(),
            is_at_parallel_loop: false,
            last_span: Span::call_site(),
            output: None,
            updated_reductions: Vec::new(),
            scalar_names: Vec::new(),
            has_own_bounds: false,
        }
    }

    /// Runs the analyses that can refuse, then builds the witness from the same, unmoved tree.
    pub fn finish(
        mut self,
        witness: impl FnOnce(TokenStream) -> TokenStream,
        body: &mut syn::Block,
    ) -> Result<Checked, Errors> {
        if !self.group_start.is_empty() {
            let barrier = self.barrier(Span::call_site());
            self.group_start.push(barrier);
        }
        self.function.body = self.group_start.into_iter().chain(self.block).collect();
        if self.errors.count() == 0 {
            for (barrier, divergence) in analysis::diverging_barriers(&self.function) {
                let message = match divergence {
                    Divergence::UnderCondition => UNDER_CONDITION,
                    Divergence::AfterReturn => AFTER_RETURN,
                    Divergence::OfSource => OF_SOURCE,
                };
                self.errors.add_at(self.tables.barriers[barrier], message);
            }
        }
        if self.errors.count() > 0 {
            return Err(self.errors);
        }
        let mut slots = self.tables.types.slots();
        (&slots).function(&mut self.function);
        self.tables.sites.iter_mut().for_each(|site| site.ty = (&slots).ty(site.ty));
        analysis::mark_dependencies(&mut self.function, &mut self.tables.sites, &|ty| {
            slots.looks_float(ty)
        });
        let Confirmations { compiled, required, assumptions, calls, .. } = self.confirmations;
        slots.checks.extend(compiled);
        for (ty, function) in required {
            let span = shown_at(function.span());
            let (runtime, slot) = (located(&self.runtime, span), type_slot(slots.of(ty)));
            let slot = located(&quote!(#slot), span);
            slots.checks.push(quote_spanned!(span=> #runtime::#function(#slot)));
        }
        let (methods, items) = (self.edits.methods, self.fallbacks.items(&self.runtime));
        let witness = witness(self.edits.apply(body, &slots, &calls, &self.runtime)?);
        Ok(Checked {
            function: self.function,
            tables: self.tables,
            slots,
            witness,
            methods,
            items,
            assumptions,
        })
    }

    pub fn refuse<T>(
        &mut self,
        tokens: impl ToTokens,
        message: impl std::fmt::Display,
    ) -> Option<T> {
        self.errors.add(tokens, message);
        None
    }

    pub fn refusals(&self) -> usize {
        self.errors.count() + self.silent_refusals
    }

    pub fn lookup(&mut self, ident: &syn::Ident) -> Option<Binding> {
        let found = self.scope.find(ident).or_else(|| match self.body_kind {
            BodyKind::Closure => None,
            _ => self.scope.find_spelling(ident),
        });
        let (binding, items_before) = found?;
        match binding {
            Binding::Refused => self.silent_refusals += 1,
            _ if self.scope.imports_since(items_before) && !matches!(binding, Binding::Item) => {
                self.assume_not_imported(ident, items_before);
            }
            _ => {}
        }
        Some(binding)
    }

    pub fn known_type(&mut self, scalar: ScalarType) -> Ty {
        self.tables.types.known(scalar)
    }

    pub fn open_type(&mut self) -> Ty {
        self.tables.types.add(Origin::Open)
    }

    /// A new type, which the witness can tell by wrapping `node`.
    pub fn witnessed(&mut self, node: &syn::Expr) -> Ty {
        self.tables.types.add(Origin::Witness(Edits::address(node), node.span()))
    }

    /// The type that a method of a slot leads to, such as `element`.
    pub fn derived(&mut self, from: Ty, method: &str) -> Ty {
        let name = || syn::Ident::new(method, Span::call_site());
        self.tables.types.part(from, method, || Origin::Derived(vec![from], name(), quote!()))
    }

    /// The type of a tuple that no one expression of the source gives.
    pub fn tuple_type(&mut self, fields: Vec<Ty>, span: Span) -> Option<Ty> {
        match fields[..] {
            [first, second] => Some(self.pair_type(first, second)),
            _ => self.refuse_at(
                span,
                "kernels cannot compare or copy this tuple of references; write `*` before each",
            ),
        }
    }

    pub fn pair_type(&mut self, first: Ty, second: Ty) -> Ty {
        let pair = self.tables.types.add(Origin::Derived(
            vec![first, second],
            quote::format_ident!("pair"),
            quote!(),
        ));
        self.name_fields(pair, [first, second]);
        pair
    }

    pub fn name_fields(&mut self, tuple: Ty, fields: impl IntoIterator<Item = Ty>) {
        for (position, field) in fields.into_iter().enumerate() {
            self.tables.types.name_part(tuple, format!("field{position}"), field);
        }
    }

    /// The slot of a type that the macro can name.
    pub fn given_type(&mut self, ty: TokenStream) -> Ty {
        let runtime = &self.runtime;
        self.tables
            .types
            .add(Origin::Given(quote!(#runtime::checked(#runtime::Slot::<#ty>::new()))))
    }

    /// Whether the name occurs in a type of the signature.
    pub fn names_a_declared_type(&self, name: &syn::Ident) -> bool {
        let is_boundary = |it: char| !it.is_alphanumeric() && it != '_';
        self.declared_types.iter().any(|it| it.0.split(is_boundary).any(|word| name == word))
    }

    pub fn note(&mut self, ty: Ty, fact: Fact) {
        self.tables.types.note(ty, fact);
    }

    pub fn has(&self, ty: Ty, fact: Fact) -> bool {
        self.tables.types.has(ty, fact)
    }

    /// Whether values of the type can have no operators or methods but the primitives'.
    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.has(ty, Fact::Scalar) || self.tables.types.is_open(ty)
    }

    pub fn size(&mut self, value: usize) -> Expr {
        self.literal(ScalarType::Usize, value as i128)
    }

    pub fn boolean(&mut self, value: bool) -> Expr {
        self.literal(ScalarType::Bool, value.into())
    }

    /// Applies a primitive of the first operand's type, with no checks.
    pub fn compute<const N: usize>(&mut self, primitive: Primitive, operands: [Expr; N]) -> Expr {
        self.primitive(primitive, operands[0].ty, operands.into())
    }

    pub fn cast_to_scalar(&mut self, value: Expr, to: ScalarType) -> Expr {
        let to = self.known_type(to);
        if self.tables.types.are_same(value.ty, to) { value } else { self.cast_to(value, to) }
    }

    /// Lowers into the block that runs if the condition holds.
    pub fn when<T>(&mut self, condition: Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (then, result) = self.nested(lower);
        self.block.push(Stmt::when(condition, then));
        result
    }

    pub fn expect(&mut self, ty: Ty, scalar: ScalarType) {
        let known = self.known_type(scalar);
        self.unify(ty, known);
    }

    pub fn literal(&mut self, scalar: ScalarType, value: i128) -> Expr {
        Expr::new(self.known_type(scalar), ExprKind::Int(value))
    }

    pub fn site(&mut self, span: Span, ty: Ty, message: String) -> SiteId {
        self.tables.sites.push(Site {
            file: span.file(),
            line: span.start().line,
            message,
            ty,
            predicate: None,
            debug_only: false,
            depends: Depends::DATA,
            origin: self.tables.sites.len(),
            call: CallLine(None),
        });
        self.tables.sites.len() - 1
    }

    /// Notes a call, which a fault in the helper names if it is a kernel's.
    pub fn call_line(&mut self, span: Span) -> CallLine {
        if matches!(self.body_kind, BodyKind::Helper) {
            return CallLine(None);
        }
        let here = SourceLine { file: span.file(), line: span.start().line };
        let lines = &mut self.function.call_lines;
        CallLine(lines.iter().rposition(|it| *it == here).or_else(|| {
            lines.push(here);
            Some(lines.len() - 1)
        }))
    }

    pub fn barrier(&mut self, span: Span) -> Stmt {
        self.tables.barriers.push(span);
        Stmt::Barrier(Barrier::Written(self.tables.barriers.len() - 1))
    }

    /// Lowers into a block of its own, with a scope of its own.
    pub fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let (outer, mark) = (std::mem::take(&mut self.block), self.scope.mark());
        let result = lower(self);
        self.scope.leave(mark);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// Whether reading the expression later, or twice, gives the same as reading it now.
    pub fn is_stable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => !self.function.variables[*var].mutable,
            ExprKind::Field(inner, _) => self.is_stable(inner),
            ExprKind::Int(_)
            | ExprKind::Float(..)
            | ExprKind::Zero
            | ExprKind::Const(_)
            | ExprKind::Id(..)
            | ExprKind::Len(_) => true,
            _ => false,
        }
    }

    /// Evaluates the expression here, and returns one that reads its value.
    pub fn settle(&mut self, expr: Expr) -> Expr {
        self.settle_at(self.block.len(), expr)
    }

    pub fn settle_at(&mut self, position: usize, expr: Expr) -> Expr {
        if self.is_stable(&expr) {
            return expr;
        }
        // A variable for each field lets the analyses follow them separately.
        if let ExprKind::Tuple(fields) = expr.kind {
            let mut fields: Vec<Expr> =
                fields.into_iter().rev().map(|field| self.settle_at(position, field)).collect();
            fields.reverse();
            return Expr::new(expr.ty, ExprKind::Tuple(fields));
        }
        let copy = self.function.add_variable(None, expr.ty, false);
        self.define(copy, &expr);
        self.block.insert(position, Stmt::Let(copy, Some(expr)));
        self.function.read(copy)
    }

    /// Declares a temporary that branches will assign.
    pub fn temporary(&mut self, ty: Ty, value: Option<Expr>) -> Place {
        let var = self.function.add_variable(None, ty, true);
        self.block.push(Stmt::Let(var, value));
        Place::variable(var, ty)
    }

    pub fn refuse_at<T>(&mut self, span: Span, message: impl std::fmt::Display) -> Option<T> {
        self.errors.add_at(span, message);
        None
    }

    /// Stands for `()`, or for a value that never comes or is refused.
    pub fn no_value(&mut self) -> Expr {
        Expr::new(self.open_type(), ExprKind::Zero)
    }

    pub fn cast_to(&self, value: Expr, ty: Ty) -> Expr {
        Expr::new(ty, ExprKind::Cast(Box::new(value)))
    }
}
