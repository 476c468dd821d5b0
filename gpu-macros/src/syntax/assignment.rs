//! Lowers assignments.

use super::location::Location;
use super::lower::Lower;
use super::operand::Operand;
use super::operator::Gives;
use super::tree::bare;
use crate::ir::{Stmt, any_stmt, variables_changed};
use syn::spanned::Spanned;

impl Lower {
    pub fn assignment(&mut self, it: &syn::ExprAssign) -> Option<()> {
        if let Some(target) = self.reduced(&it.left) {
            return self.reduce_by_method(&target, it);
        }
        let value = self.operand_or_zero(&it.right);
        self.assign(&it.left, value)
    }

    fn assign(&mut self, target: &syn::Expr, value: Operand) -> Option<()> {
        let span = target.span();
        match bare(target) {
            syn::Expr::Infer(_) => drop(self.settled(value)),
            syn::Expr::Tuple(it) => {
                let whole = Location::of(self.settled(value));
                for (position, part) in it.elems.iter().enumerate() {
                    let field = self.tuple_field(whole.clone(), position, part.span())?;
                    let field = self.read(field, span)?;
                    self.assign(part, field);
                }
            }
            syn::Expr::Array(it) => {
                let whole = self.as_slice(Location::of(value), span)?;
                for (position, part) in it.elems.iter().enumerate() {
                    let index = self.size(position);
                    let element = self.element_in(&whole, index, part.span());
                    let element = self.read(element, span)?;
                    self.assign(part, element);
                }
            }
            syn::Expr::Struct(_) | syn::Expr::Call(_) => {
                return self.refuse(
                    target,
                    "kernels cannot assign to a struct's pattern; use `let`, and assign its names",
                );
            }
            _ => {
                let before = self.block.len();
                let location = self.location(target)?;
                match (location, self.in_order(vec![(value, before)]).pop()?) {
                    (Location::Operand(holder), value) => {
                        self.check_writable(&Location::Operand(holder.clone()), span)?;
                        let value = self.settled(value);
                        self.hold(&holder, value, span)?;
                    }
                    (location, value) => {
                        let value = self.value_of(value, target)?;
                        self.store(location, value, span)?;
                    }
                }
            }
        }
        Some(())
    }

    /// Rust evaluates the right side of a primitive's `+=` first, and the left side of any other.
    pub fn compound_assignment(&mut self, operator: &str, it: &syn::ExprBinary) -> Option<()> {
        if let Some(target) = self.reduced(&it.left) {
            return self.reduce_by_operator(&target, operator, it);
        }
        let (start, span) = (self.block.len(), it.left.span());
        let value = self.operand_or_zero(&it.right);
        let middle = self.block.len();
        let mut location = self.location(&it.left)?;
        let may_fault = !matches!(location, Location::Place(_));
        let index_reads = location.leaves().into_iter().any(|leaf| !self.is_stable(leaf));
        let has_effects = |block: &[Stmt]| {
            !variables_changed(block).is_empty() || any_stmt(block, &|it| it.target().is_some())
        };
        let order_matters = has_effects(&self.block[middle..])
            || (index_reads && has_effects(&self.block[start..middle]));
        if order_matters && value.has_reference() {
            return self.refuse(
                &it.right,
                "with a reference here, Rust evaluates the left side first; give the value a `let`",
            );
        }
        let end = self.block.len();
        let mut value = self.in_order(vec![(value, middle)]).pop()?;
        if may_fault && end == middle {
            value = self.settled(value);
        }
        let location = self.pinned(location);
        let old = self.load(location.clone(), span)?;
        let new =
            self.any_operator(operator, vec![Operand::Value(old), value], Gives::Left, it.span())?;
        if let Some(callee) = new.overload().filter(|_| order_matters) {
            self.assume_builtin(callee, it.op.span());
        }
        self.store(location, new, span)
    }
}
