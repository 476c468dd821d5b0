//! Lowers the operators and methods of the primitives.

use crate::builder::Operand;
use crate::ir::{Expr, Ty};
use crate::operations::{Listed, Primitive};
use crate::syntax::lower::Lower;
use proc_macro2::Span;

impl Lower {
    /// Applies a listed method of the type `on`.
    pub fn listed(
        &mut self,
        Listed { method, is_checked }: Listed,
        on: Ty,
        operands: Vec<Expr>,
        span: Span,
    ) -> Option<Operand> {
        if method.parts.len() == 1 && !is_checked {
            let value = self.ir.apply(method, method.parts[0], on, operands, span);
            return Some(Operand::Value(value));
        }
        let operands: Vec<Expr> =
            operands.into_iter().map(|operand| self.ir.settle(operand)).collect();
        if let [first, second] = method.parts[..] {
            let first = self.ir.apply(method, first, on, operands.clone(), span);
            let parts = [self.ir.settle(first), self.ir.primitive(second, on, operands)];
            return Some(Operand::Value(self.ir.pair(parts)));
        }
        let failures = method
            .checks
            .iter()
            .map(|check| self.ir.primitive(check.predicate, on, operands.clone()));
        let failures = failures.collect();
        let fails = self.ir.join(false, failures)?;
        let is_some = self.ir.compute(Primitive::not, [fails]);
        let (is_some, value) = (
            self.ir.settle(is_some),
            Operand::Value(self.ir.primitive(method.parts[0], on, operands)),
        );
        let payload = match method.parts[0] {
            Primitive::add | Primitive::sub | Primitive::mul => self.ir.settled(value),
            _ => self.select(is_some.clone(), [Some(value), None], span)?,
        };
        Some(Operand::maybe(is_some, payload))
    }
}
