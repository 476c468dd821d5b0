//! Lowers the expressions that compute or assign a value. Here each is sent on by its kind, and the
//! order of its operands is kept.

pub mod assignment;
pub mod constant;
pub mod literal;
pub mod operator;
pub mod option;
pub mod primitive;
pub mod record;
pub mod reduce;

use super::{Lower, Nesting};
use crate::builder::{Location, Operand};
use crate::ir::{Expr, ExprKind, Fact, Indexing, Ty};
use crate::syntax::refusal;
use crate::syntax::tree::{bare, bare_type, limits};
use gpu_compiler::ScalarType;
use operator::Gives;
use quote::ToTokens;
use syn::spanned::Spanned;

/// Deeper expressions are cut with a temporary, since C compilers limit their nesting.
const DEEPEST_IR: usize = 24;
pub const LONGEST_TUPLE: usize = 12;
pub const TUPLE_TOO_LONG: &str = "a kernel's tuples have at most 12 fields; use an array";

/// What an expression is written for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Value,
    /// It is a whole statement.
    Effect,
}

impl Lower {
    /// What the expression gives, or `None` if that is `()`, never comes or is refused.
    pub fn operand(&mut self, node: &syn::Expr) -> Option<Operand> {
        self.operand_for(node, Wanted::Value)
    }

    pub fn operand_for(&mut self, node: &syn::Expr, wanted: Wanted) -> Option<Operand> {
        if let Some(bound) = self.deferred.bound(node) {
            return Some(Operand::Value(bound));
        }
        let operand = self.deeper(node, |this| this.by_kind(bare(node), wanted))?;
        if operand.has_reference() {
            self.confirm().uncoerced_by_generics(&operand, node.span());
        }
        match operand {
            Operand::Value(value) if value.depth() > DEEPEST_IR => {
                Some(Operand::Value(self.ir.settle(value)))
            }
            operand => Some(operand),
        }
    }

    pub fn deeper<T>(
        &mut self,
        node: &syn::Expr,
        lower: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if self.nesting.expressions >= limits::EXPRESSIONS {
            return self.too_deep(node);
        }
        self.within(Nesting { expressions: self.nesting.expressions + 1, ..self.nesting }, lower)
    }

    /// As [`Self::operand`], where a value is needed.
    pub fn expr(&mut self, node: &syn::Expr) -> Option<Expr> {
        let operand = self.operand(node)?;
        self.value_of(operand, node)
    }

    /// Reported once, however many branches reach the limit.
    fn too_deep<T>(&mut self, node: impl ToTokens) -> Option<T> {
        if self.errors.is_empty() {
            let message = limits::too_deep_message(limits::EXPRESSIONS, "expressions");
            self.errors.add_at(node.span(), message);
        }
        None
    }

    pub fn value(&mut self, node: &syn::Expr) -> Expr {
        let value = self.expr(node);
        self.ir.or_zero(value)
    }

    pub fn typed(&mut self, node: &syn::Expr, scalar: ScalarType) -> Expr {
        let value = self.value(node);
        self.ir.expect(value.ty, scalar);
        value
    }

    /// Lowers operands from left to right, copying each one that a later one's effects follow.
    pub fn values<'a>(&mut self, nodes: impl IntoIterator<Item = &'a syn::Expr>) -> Vec<Expr> {
        let lowered = nodes.into_iter().map(|node| (self.value(node), self.ir.position()));
        let lowered = lowered.collect();
        self.ir.values_in_order(lowered)
    }

    /// Runs `next`, and copies `first` ahead of any statements that it adds.
    pub fn keeping<T>(&mut self, first: Expr, next: impl FnOnce(&mut Self) -> T) -> (Expr, T) {
        let position = self.ir.position();
        let second = next(self);
        let moved = position < self.ir.position();
        (if moved { self.ir.settle_at(position, first) } else { first }, second)
    }

    fn by_kind(&mut self, node: &syn::Expr, wanted: Wanted) -> Option<Operand> {
        use syn::Expr as E;
        let value = match node {
            E::Lit(it) => self.literal_of(&it.lit, false, |this| this.witnessed(node)),
            E::Path(_)
            | E::Field(_)
            | E::Index(_)
            | E::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. }) => {
                // `location` counts this level itself.
                let outer = Nesting { expressions: self.nesting.expressions - 1, ..self.nesting };
                let location = self.within(outer, |this| this.location(node));
                return self.read(location?, node.span());
            }
            E::Reference(it) => return self.reference(it),
            E::Unary(it) => self.unary(node, it, None),
            E::Binary(it) => self.binary(node, it),
            E::Assign(it) => self.assignment(it).and(None),
            E::Cast(it) => self.cast(node, it),
            E::Call(it) => return self.call(node, it),
            E::MethodCall(it) => return self.method_call(node, it, wanted),
            E::Macro(it) => return self.macro_call(&it.mac),
            E::Block(it) => return self.block_operand(&it.block),
            E::If(it) => return self.if_else(it),
            E::Match(it) => return self.match_arms(it),
            E::While(it) => self.while_loop(Some(&it.cond), &it.body, &it.attrs),
            E::Loop(it) => self.while_loop(None, &it.body, &it.attrs),
            E::ForLoop(it) => self.for_loop(it).and(None),
            E::Return(it) => self.early_return(it),
            E::Try(it) => return self.try_operator(it),
            E::Struct(it) => Some(self.struct_literal(node, it)),
            E::Verbatim(empty_statement) if empty_statement.is_empty() => None,
            E::Tuple(it) if it.elems.is_empty() => None,
            E::Tuple(it) if it.elems.len() > LONGEST_TUPLE => {
                self.errors.refuse(node, TUPLE_TOO_LONG)
            }
            E::Tuple(it) => return self.tuple(node, it),
            E::Array(it) => {
                let (ty, parts) = self.elements(node, it.elems.iter())?;
                Some(Expr::new(ty, ExprKind::Array(parts)))
            }
            E::Repeat(it) => {
                self.witness.pass_over(&it.len);
                let (ty, mut parts) = self.elements(node, [&*it.expr].into_iter())?;
                Some(Expr::new(ty, ExprKind::Repeat(Box::new(parts.pop()?))))
            }
            _ => {
                refusal::expression(node, &mut self.errors);
                None
            }
        };
        value.map(Operand::Value)
    }

    fn reference(&mut self, it: &syn::ExprReference) -> Option<Operand> {
        let is_mutable = it.mutability.is_some();
        if is_mutable {
            self.note_use(&it.expr, Indexing::Written);
        }
        let location =
            match self.is_capture(&it.expr) && (is_mutable || self.is_captured_array(&it.expr)) {
                true => Location::Slice(self.slice(&it.expr)?),
                false => self.location(&it.expr)?,
            };
        self.borrow(location, is_mutable, it.expr.span())
    }

    fn tuple(&mut self, node: &syn::Expr, it: &syn::ExprTuple) -> Option<Operand> {
        it.elems.iter().for_each(|part| refusal::conditional(part, &mut self.errors));
        let parts = self.operands_in_order(&it.elems);
        if parts.iter().any(Operand::has_reference) {
            return Some(Operand::Tuple(parts));
        }
        let mut values = Vec::new();
        for part in parts {
            values.push(self.copied(part, node.span())?);
        }
        let ty = self.witnessed(node);
        self.ir.name_fields(ty, values.iter().map(|it| it.ty));
        self.note_made_of(ty, &values);
        Some(Operand::Value(Expr::new(ty, ExprKind::Tuple(values))))
    }

    fn elements<'a>(
        &mut self,
        node: &syn::Expr,
        mut parts: impl Iterator<Item = &'a syn::Expr> + Clone,
    ) -> Option<(Ty, Vec<Expr>)> {
        let values = parts.clone();
        parts.clone().for_each(|part| refusal::conditional(part, &mut self.errors));
        let is_array =
            |part: &&syn::Expr| matches!(bare(part), syn::Expr::Array(_) | syn::Expr::Repeat(_));
        if let Some(inner) = parts.find(is_array) {
            return self.errors.refuse(inner, refusal::NESTED_ARRAYS);
        }
        let ty = self.witnessed(node);
        self.ir.note(ty, Fact::Array);
        self.ir.note(ty, Fact::Owned);
        let element = self.ir.derived(ty, "element");
        let values = self.values(values);
        for value in &values {
            self.ir.unify(element, value.ty);
        }
        Some((ty, values))
    }

    /// Notes the type of a tuple or a struct that is made of these.
    pub fn note_made_of(&mut self, ty: Ty, parts: &[Expr]) {
        let is_owned = parts.iter().all(|it| self.ir.is_owned(it.ty));
        self.ir.note(ty, if is_owned { Fact::Owned } else { Fact::Direct });
    }

    /// Notes what the way that a type is written shows.
    pub fn note_written(&mut self, ty: Ty, written: &syn::Type) {
        let name = written.to_token_stream().to_string();
        match bare_type(written) {
            syn::Type::Array(it) => {
                self.ir.note(ty, Fact::Array);
                self.ir.note(ty, Fact::Owned);
                let element = self.ir.derived(ty, "element");
                self.note_written(element, &it.elem);
            }
            syn::Type::Tuple(it) => {
                for (position, field) in it.elems.iter().enumerate().take(LONGEST_TUPLE) {
                    let part = self.ir.derived(ty, &format!("field{position}"));
                    self.note_written(part, field);
                }
            }
            _ if self.type_names.is_primitive(&name) => {
                ScalarType::named(&name).inspect(|it| self.ir.note_primitive(ty, *it));
            }
            _ if self.type_names.is_scalar_parameter(&name) => self.ir.note(ty, Fact::Scalar),
            _ => {}
        }
    }

    fn binary(&mut self, node: &syn::Expr, it: &syn::ExprBinary) -> Option<Expr> {
        let symbol = it.op.to_token_stream().to_string();
        match (symbol.as_str(), symbol.strip_suffix('=')) {
            ("&&" | "||", _) => {
                let left = self.typed(&it.left, ScalarType::Bool);
                let right = self.nested(|this| this.typed(&it.right, ScalarType::Bool));
                Some(self.ir.short_circuit(symbol == "&&", left, right))
            }
            ("==" | "!=" | "<=" | ">=", _) | (_, None) => {
                let operands = self.operands_in_order([&*it.left, &*it.right]);
                self.any_operator(&symbol, operands, Gives::Node(node), it.span())
            }
            (_, Some(operator)) => self.compound_assignment(operator, it).and(None),
        }
    }
}
