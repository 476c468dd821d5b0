//! Lowers expressions to operands, and operands to single values.

use crate::builder::{Maybe, Operand};
use crate::ir::{Expr, ExprKind, Ty};
use crate::syntax::lower::Lower;
use proc_macro2::Span;
use syn::spanned::Spanned;

pub const STORED_REFERENCE: &str =
    "kernels cannot keep a reference here; use the value, as in `*r` or `.copied()`, or an index";

impl Lower {
    /// Lowers from left to right, copying each operand that a later one's effects follow.
    pub fn operands_in_order<'a>(
        &mut self,
        nodes: impl IntoIterator<Item = &'a syn::Expr>,
    ) -> Vec<Operand> {
        let lowered =
            nodes.into_iter().map(|node| (self.operand_or_zero(node), self.ir.position()));
        let lowered = lowered.collect();
        self.ir.in_order(lowered)
    }

    pub fn operand_or_zero(&mut self, node: &syn::Expr) -> Operand {
        self.operand(node).unwrap_or_else(|| Operand::Value(self.ir.no_value()))
    }

    /// The operand as one value, which cannot hold a reference.
    pub fn value_of(&mut self, operand: Operand, node: &impl quote::ToTokens) -> Option<Expr> {
        match operand.has_reference() {
            true => self.errors.refuse(node, STORED_REFERENCE),
            false => self.copied(operand, node.span()),
        }
    }

    /// The same, with a copy of what each reference points to.
    pub fn copied(&mut self, operand: Operand, span: Span) -> Option<Expr> {
        Some(match operand {
            Operand::Value(value) => value,
            Operand::Reference(location, _) => self.load(*location, span)?,
            Operand::Tuple(parts) => {
                let mut values = Vec::new();
                for part in parts {
                    values.push((self.copied(part, span)?, self.ir.position()));
                }
                let values = self.ir.values_in_order(values);
                let ty = self.tuple_type(values.iter().map(|it| it.ty).collect(), span)?;
                Expr::new(ty, ExprKind::Tuple(values))
            }
            Operand::Maybe(Maybe { payload: Err(origin), .. }) => {
                Expr::new(self.ir.add_type(origin), ExprKind::Zero)
            }
            Operand::Maybe(Maybe { is_some, payload: Ok(payload) }) => {
                let (filling, some) = self.nested(|this| {
                    let payload = this.copied(*payload, span)?;
                    Some(this.ir.some_value(payload))
                });
                let some = some?;
                if is_some.as_int() == Some(1) {
                    self.ir.extend(filling);
                    return Some(some);
                }
                self.ir.some_if(is_some, filling, some)
            }
        })
    }

    /// The type of a tuple that no one expression of the source gives.
    pub fn tuple_type(&mut self, fields: Vec<Ty>, span: Span) -> Option<Ty> {
        match fields[..] {
            [first, second] => Some(self.ir.pair_type(first, second)),
            _ => self.errors.refuse_at(
                span,
                "kernels cannot compare or copy this tuple of references; write `*` before each",
            ),
        }
    }
}
