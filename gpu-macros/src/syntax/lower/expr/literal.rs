//! Lowers literals, and the casts and signs that give them their types.

use super::operator::Gives;
use crate::builder::Operand;
use crate::ir::{Expr, ExprKind, Fact, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::refusal;
use crate::syntax::tree::bare;
use gpu_compiler::ScalarType;
use syn::spanned::Spanned;

impl Lower {
    /// `unsuffixed` gives the type of a number that does not state one.
    pub fn literal_of(
        &mut self,
        literal: &syn::Lit,
        negative: bool,
        unsuffixed: impl FnOnce(&mut Self) -> Ty,
    ) -> Option<Expr> {
        let (digits, suffix, is_float) = match literal {
            syn::Lit::Bool(it) => return Some(self.ir.boolean(it.value)),
            syn::Lit::Byte(it) => return Some(self.ir.literal(ScalarType::U8, it.value().into())),
            syn::Lit::Int(it) => (it.base10_digits(), it.suffix(), it.suffix().starts_with('f')),
            syn::Lit::Float(it) => (it.base10_digits(), it.suffix(), true),
            syn::Lit::ByteStr(_) => {
                let message =
                    "a byte string must be a constant here; write `const NAME: &[u8] = b\"..\";`";
                return self.errors.refuse(literal, message);
            }
            _ => return self.errors.refuse(literal, refusal::TEXT),
        };
        let ty = match (ScalarType::named(suffix), refusal::name(suffix)) {
            (Some(name), _) => self.ir.known_type(name),
            (None, Some(message)) => return self.errors.refuse(literal, message),
            (None, None) => unsuffixed(self),
        };
        self.ir.note(ty, Fact::Scalar);
        let kind = if is_float {
            self.ir.note(ty, Fact::Float);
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
            None => self
                .errors
                .refuse(literal, "this number does not fit in 64 bits; use a smaller one"),
        }
    }

    /// `cast_target` is the target of an enclosing `as`, which types the literals right under it.
    pub fn unary(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprUnary,
        cast_target: Option<Ty>,
    ) -> Option<Expr> {
        let name = match (&it.op, bare(&it.expr)) {
            (syn::UnOp::Neg(_), syn::Expr::Lit(number)) => {
                return self.literal_under(node, &number.lit, true, cast_target);
            }
            (syn::UnOp::Neg(_), _) => "-x",
            _ => "!x",
        };
        let operand = match cast_target {
            Some(target) => self.under_cast(&it.expr, target),
            None => self.operand(&it.expr),
        };
        let operand = operand.unwrap_or_else(|| Operand::Value(self.ir.no_value()));
        self.any_operator(name, vec![operand], Gives::Node(node), node.span())
    }

    fn literal_under(
        &mut self,
        node: &syn::Expr,
        literal: &syn::Lit,
        negative: bool,
        cast_target: Option<Ty>,
    ) -> Option<Expr> {
        self.literal_of(literal, negative, |this| match (cast_target, literal) {
            (None, _) => this.witnessed(node),
            (Some(target), syn::Lit::Float(_)) => this.ir.derived(target, "float_literal"),
            (Some(target), _) => this.ir.derived(target, "int_literal"),
        })
    }

    /// Wrapping a literal here would hide the cast's target from rustc and change its type.
    fn under_cast(&mut self, node: &syn::Expr, target: Ty) -> Option<Operand> {
        let node = bare(node);
        match node {
            syn::Expr::Lit(it) => {
                self.literal_under(node, &it.lit, false, Some(target)).map(Operand::Value)
            }
            syn::Expr::Unary(it) if !matches!(it.op, syn::UnOp::Deref(_)) => {
                self.unary(node, it, Some(target)).map(Operand::Value)
            }
            syn::Expr::Block(it) => {
                self.block_ending(&it.block, |this, last| this.under_cast(last, target))
            }
            _ => self.operand(node),
        }
    }

    pub fn cast(&mut self, node: &syn::Expr, it: &syn::ExprCast) -> Option<Expr> {
        refusal::value_type(&it.ty, &mut self.errors);
        let ty = self.witnessed(node);
        self.note_written(ty, &it.ty);
        self.ir.note(ty, Fact::Scalar);
        let operand =
            self.under_cast(&it.expr, ty).and_then(|operand| self.value_of(operand, &it.expr));
        let operand = self.ir.or_zero(operand);
        Some(self.ir.cast_to(operand, ty))
    }
}
