//! Lowers expressions: literals, operators, casts and aggregates.

use super::lower::{Lower, bare};
use super::{limits, refusal};
use crate::ir::{Expr, ExprKind, Stmt, Ty};
use gpu_compiler::ScalarType;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;

/// Deeper expressions are cut with a temporary, since C compilers limit their nesting.
const DEEPEST_IR: usize = 24;
pub const LONGEST_TUPLE: usize = 12;
pub const TUPLE_TOO_LONG: &str = "a kernel's tuples have at most 12 fields; use an array";

impl Lower {
    /// The expression's value, or `None` if it is `()`, never finishes or is refused.
    pub fn expr(&mut self, node: &syn::Expr) -> Option<Expr> {
        if self.depth == limits::EXPRESSIONS {
            return self.too_deep(node);
        }
        self.depth += 1;
        let value = self.expr_by_kind(bare(node));
        self.depth -= 1;
        value.map(|value| if value.depth() > DEEPEST_IR { self.settle(value) } else { value })
    }

    /// Reported once, however many branches reach the limit.
    pub fn too_deep<T>(&mut self, node: impl ToTokens) -> Option<T> {
        if self.errors.count() == 0 {
            let message = limits::too_deep_message(limits::EXPRESSIONS, "expressions");
            self.errors.add_at(node.span(), message);
        }
        None
    }

    pub fn value(&mut self, node: &syn::Expr) -> Expr {
        let value = self.expr(node);
        self.or_zero(value)
    }

    pub fn or_zero(&mut self, value: Option<Expr>) -> Expr {
        value.unwrap_or_else(|| Expr::new(self.open(), ExprKind::Zero))
    }

    pub fn typed(&mut self, node: &syn::Expr, scalar: ScalarType) -> Expr {
        let value = self.value(node);
        self.expect(value.ty, scalar);
        value
    }

    /// Lowers operands from left to right, copying each one that a later one's effects follow.
    pub fn values<'a>(&mut self, nodes: impl IntoIterator<Item = &'a syn::Expr>) -> Vec<Expr> {
        let lowered: Vec<_> =
            nodes.into_iter().map(|node| (self.value(node), self.block.len())).collect();
        self.in_order(lowered)
    }

    /// Takes each value with the length that the block had once it was lowered.
    pub fn in_order(&mut self, lowered: Vec<(Expr, usize)>) -> Vec<Expr> {
        let end = self.block.len();
        let mut values: Vec<Expr> = (lowered.into_iter().rev())
            .map(|(value, at)| if at < end { self.settle_at(at, value) } else { value })
            .collect();
        values.reverse();
        values
    }

    /// Runs `next`, and copies `first` ahead of any statements that it adds.
    pub fn then<T>(&mut self, first: Expr, next: impl FnOnce(&mut Self) -> T) -> (Expr, T) {
        let position = self.block.len();
        let second = next(self);
        let moved = position < self.block.len();
        (if moved { self.settle_at(position, first) } else { first }, second)
    }

    fn expr_by_kind(&mut self, node: &syn::Expr) -> Option<Expr> {
        use syn::Expr as E;
        match node {
            E::Lit(it) => self.literal_of(&it.lit, false, |this| this.witnessed(node)),
            E::Path(_) | E::Field(_) => self.read(node),
            E::Index(it) => self.load(it),
            E::Unary(it) => self.unary(node, it, None),
            E::Binary(it) => self.binary(it),
            E::Assign(it) => self.assignment(it),
            E::Cast(it) => self.cast(node, it),
            E::Call(it) => self.call(node, it),
            E::MethodCall(it) => self.method_call(node, it),
            E::Macro(it) => self.macro_call(&it.mac),
            E::Block(it) => self.block_value(&it.block),
            E::If(it) => self.if_else(it),
            E::Match(it) => self.match_arms(it),
            E::While(it) => self.while_loop(Some(&it.cond), &it.body, &it.attrs),
            E::Loop(it) => self.while_loop(None, &it.body, &it.attrs),
            E::ForLoop(it) => self.for_loop(it),
            E::Return(it) => self.early_return(it),
            E::Verbatim(empty_statement) if empty_statement.is_empty() => None,
            E::Tuple(it) if it.elems.is_empty() => None,
            E::Tuple(it) if it.elems.len() > LONGEST_TUPLE => self.refuse(node, TUPLE_TOO_LONG),
            E::Tuple(it) => {
                let ty = self.witnessed(node);
                Some(Expr::new(ty, ExprKind::Tuple(self.values(&it.elems))))
            }
            E::Array(it) => {
                let (ty, parts) = self.elements(node, it.elems.iter())?;
                Some(Expr::new(ty, ExprKind::Array(parts)))
            }
            E::Repeat(it) => {
                let (ty, mut parts) = self.elements(node, [&*it.expr].into_iter())?;
                Some(Expr::new(ty, ExprKind::Repeat(Box::new(parts.pop()?))))
            }
            _ => {
                refusal::expression(node, &mut self.errors);
                None
            }
        }
    }

    fn elements<'a>(
        &mut self,
        node: &syn::Expr,
        mut parts: impl Iterator<Item = &'a syn::Expr> + Clone,
    ) -> Option<(Ty, Vec<Expr>)> {
        let values = parts.clone();
        let is_array =
            |part: &&syn::Expr| matches!(bare(part), syn::Expr::Array(_) | syn::Expr::Repeat(_));
        if let Some(inner) = parts.find(is_array) {
            return self.refuse(inner, refusal::NESTED_ARRAYS);
        }
        let ty = self.witnessed(node);
        let element = self.derived(ty, quote!(element));
        let values = self.values(values);
        for value in &values {
            self.unify(element, value.ty);
        }
        Some((ty, values))
    }

    /// `unsuffixed` gives the type of a number that does not state one.
    pub fn literal_of(
        &mut self,
        literal: &syn::Lit,
        negative: bool,
        unsuffixed: impl FnOnce(&mut Self) -> Ty,
    ) -> Option<Expr> {
        let (digits, suffix, is_float) = match literal {
            syn::Lit::Bool(it) => return Some(self.literal(ScalarType::Bool, it.value.into())),
            syn::Lit::Byte(it) => return Some(self.literal(ScalarType::U8, it.value().into())),
            syn::Lit::Int(it) => (it.base10_digits(), it.suffix(), it.suffix().starts_with('f')),
            syn::Lit::Float(it) => (it.base10_digits(), it.suffix(), true),
            _ => return self.refuse(literal, refusal::TEXT),
        };
        let ty = match (ScalarType::named(suffix), refusal::name(suffix)) {
            (Some(name), _) => self.known(name),
            (None, Some(message)) => return self.refuse(literal, message),
            (None, None) => unsuffixed(self),
        };
        let kind = if is_float {
            self.tables.types.mark_float(ty);
            let sign = if negative { -1i8 } else { 1 };
            (digits.parse::<f32>().ok().zip(digits.parse::<f64>().ok())).map(|(single, double)| {
                ExprKind::Float(
                    (single * f32::from(sign)).to_bits(),
                    (double * f64::from(sign)).to_bits(),
                )
            })
        } else {
            let value = digits.parse::<i128>().ok().filter(|v| v.unsigned_abs() >> 64 == 0);
            value.map(|value| ExprKind::Int(if negative { -value } else { value }))
        };
        match kind {
            Some(kind) => Some(Expr::new(ty, kind)),
            None => self.refuse(literal, "this number does not fit in 64 bits; use a smaller one"),
        }
    }

    /// `cast_to` is the target of an enclosing `as`, which types the literals right under it.
    fn unary(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprUnary,
        cast_to: Option<Ty>,
    ) -> Option<Expr> {
        let name = match (&it.op, bare(&it.expr)) {
            (syn::UnOp::Neg(_), syn::Expr::Lit(number)) => {
                return self.literal_under(node, &number.lit, true, cast_to);
            }
            (syn::UnOp::Neg(_), _) => "-x",
            (syn::UnOp::Not(_), _) => "!x",
            _ => return self.dereference(node, &it.expr),
        };
        let operand = match cast_to {
            Some(target) => self.under_cast(&it.expr, target),
            None => self.expr(&it.expr),
        };
        let operand = self.or_zero(operand);
        Some(self.operator(name, vec![operand], node.span()))
    }

    fn literal_under(
        &mut self,
        node: &syn::Expr,
        literal: &syn::Lit,
        negative: bool,
        cast_to: Option<Ty>,
    ) -> Option<Expr> {
        self.literal_of(literal, negative, |this| match (cast_to, literal) {
            (None, _) => this.witnessed(node),
            (Some(target), syn::Lit::Float(_)) => this.derived(target, quote!(float_literal)),
            (Some(target), _) => this.derived(target, quote!(int_literal)),
        })
    }

    /// Wrapping a literal here would hide the cast's target from rustc and change its type.
    fn under_cast(&mut self, node: &syn::Expr, target: Ty) -> Option<Expr> {
        let node = bare(node);
        match node {
            syn::Expr::Lit(it) => self.literal_under(node, &it.lit, false, Some(target)),
            syn::Expr::Unary(it) => self.unary(node, it, Some(target)),
            syn::Expr::Block(it) => {
                self.block_ending(&it.block, |this, last| this.under_cast(last, target))
            }
            _ => self.expr(node),
        }
    }

    fn cast(&mut self, node: &syn::Expr, it: &syn::ExprCast) -> Option<Expr> {
        refusal::value_type(&it.ty, &mut self.errors);
        let ty = self.witnessed(node);
        self.note_written(ty, &it.ty);
        let operand = self.under_cast(&it.expr, ty);
        Some(Expr::new(ty, ExprKind::Cast(Box::new(self.or_zero(operand)))))
    }

    /// Notes what the way that a type is written shows.
    pub fn note_written(&mut self, ty: Ty, written: &syn::Type) {
        if matches!(refusal::type_name(written).as_deref(), Some("f32" | "f64")) {
            self.tables.types.mark_float(ty);
        }
        if self.is_primitive_name(&written.to_token_stream().to_string()) {
            self.tables.types.mark_primitive(ty);
        }
    }

    pub fn is_primitive_name(&self, name: &str) -> bool {
        ScalarType::named(name).is_some()
            && self.generic_names.iter().all(|generic| generic != name)
    }

    fn binary(&mut self, it: &syn::ExprBinary) -> Option<Expr> {
        let symbol = it.op.to_token_stream().to_string();
        match symbol.as_str() {
            "&&" | "||" => {
                let left = self.typed(&it.left, ScalarType::Bool);
                let right = self.nested(|this| this.typed(&it.right, ScalarType::Bool));
                Some(self.short_circuit(symbol == "&&", left, right))
            }
            "==" | "!=" | "<=" | ">=" => self.plain_binary(&symbol, it),
            _ => match symbol.strip_suffix('=') {
                Some(operator) => self.compound_assignment(operator, it),
                None => self.plain_binary(&symbol, it),
            },
        }
    }

    fn plain_binary(&mut self, symbol: &str, it: &syn::ExprBinary) -> Option<Expr> {
        let operands = self.values([&*it.left, &*it.right]);
        Some(self.operator(symbol, operands, it.span()))
    }

    /// `&&` or `||`, whose right side may need statements that must run only when it does.
    pub fn short_circuit(&mut self, is_and: bool, left: Expr, right: (Vec<Stmt>, Expr)) -> Expr {
        let (ty, (mut effects, right)) = (left.ty, right);
        if effects.is_empty() {
            return Expr::new(ty, ExprKind::ShortCircuit(is_and, Box::new([left, right])));
        }
        let result = self.temporary(ty, Some(left));
        let so_far = self.place_value(&result);
        effects.push(Stmt::Assign(result, right));
        let (then, otherwise) = if is_and { (effects, Vec::new()) } else { (Vec::new(), effects) };
        self.block.push(Stmt::If(so_far.clone(), then, otherwise));
        so_far
    }
}
