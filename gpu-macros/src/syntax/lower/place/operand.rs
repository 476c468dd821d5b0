//! What an expression gives. References, and the tuples and `Option`s that hold them, exist only
//! here: the IR has just the indices, lengths and flags that they are made of.

use super::Location;
use crate::ir::{Expr, ExprKind, Origin, Stmt};
use crate::syntax::lower::Lower;
use crate::syntax::names::scope::Binding;
use proc_macro2::Span;
use syn::spanned::Spanned;

pub const STORED_REFERENCE: &str = "a kernel's reference can be bound by `let` or passed to a \
                                    helper, but not stored or returned; use the value, as in `*r` \
                                    or `.copied()`, or an index";
#[derive(Clone)]
pub enum Operand {
    Value(Expr),
    /// With whether it is `&mut`.
    Reference(Box<Location>, bool),
    Tuple(Vec<Operand>),
    Maybe(Maybe),
}

/// An `Option` whose parts are known apart.
#[derive(Clone)]
pub struct Maybe {
    pub is_some: Expr,
    /// It may be used only where `is_some` holds. A plain `None` has only its type's origin.
    pub payload: Result<Box<Operand>, Origin>,
}

impl Operand {
    pub fn to(location: Location, is_mutable: bool) -> Self {
        Self::Reference(Box::new(location), is_mutable)
    }

    pub fn maybe(is_some: Expr, payload: Self) -> Self {
        Self::Maybe(Maybe { is_some, payload: Ok(Box::new(payload)) })
    }

    pub fn has_reference(&self) -> bool {
        match self {
            Self::Value(_) => false,
            Self::Reference(..) => true,
            Self::Tuple(parts) => parts.iter().any(Self::has_reference),
            Self::Maybe(it) => it.payload.as_ref().is_ok_and(|it| it.has_reference()),
        }
    }

    /// The values that it is made of.
    pub fn leaves(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Value(value) => vec![value],
            Self::Reference(location, _) => location.leaves(),
            Self::Tuple(parts) => parts.iter_mut().flat_map(Self::leaves).collect(),
            Self::Maybe(Maybe { is_some, payload }) => {
                [is_some].into_iter().chain(payload.iter_mut().flat_map(|it| it.leaves())).collect()
            }
        }
    }
}

impl Lower {
    pub fn bind_operand(&mut self, name: &syn::Ident, operand: Operand) {
        self.bound_operands.push(operand);
        self.scope.bind(name, Binding::Operand(self.bound_operands.len() - 1));
    }

    /// The operand, in a form that later statements do not change.
    pub fn settled(&mut self, mut operand: Operand) -> Operand {
        for leaf in operand.leaves() {
            *leaf = self.settle(leaf.clone());
        }
        operand
    }

    /// Lowers from left to right, copying each operand that a later one's effects follow.
    pub fn operands_in_order<'a>(
        &mut self,
        nodes: impl IntoIterator<Item = &'a syn::Expr>,
    ) -> Vec<Operand> {
        let lowered = nodes.into_iter().map(|node| (self.operand_or_zero(node), self.block.len()));
        let lowered = lowered.collect();
        self.in_order(lowered)
    }

    /// Takes each operand with the length that the block had once it was lowered.
    pub fn in_order(&mut self, mut lowered: Vec<(Operand, usize)>) -> Vec<Operand> {
        let end = self.block.len();
        for (operand, at) in lowered.iter_mut().rev().filter(|it| it.1 < end) {
            for leaf in operand.leaves().into_iter().rev() {
                *leaf = self.settle_at(*at, leaf.clone());
            }
        }
        lowered.into_iter().map(|it| it.0).collect()
    }

    pub fn operand_or_zero(&mut self, node: &syn::Expr) -> Operand {
        self.operand(node).unwrap_or_else(|| Operand::Value(self.no_value()))
    }

    /// The operand as one value, which cannot hold a reference.
    pub fn value_of(&mut self, operand: Operand, node: &impl quote::ToTokens) -> Option<Expr> {
        match operand.has_reference() {
            true => self.refuse(node, STORED_REFERENCE),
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
                    values.push((self.copied(part, span)?, self.block.len()));
                }
                let values = self.values_in_order(values);
                let ty = self.tuple_type(values.iter().map(|it| it.ty).collect(), span)?;
                Expr::new(ty, ExprKind::Tuple(values))
            }
            Operand::Maybe(Maybe { payload: Err(origin), .. }) => {
                Expr::new(self.tables.types.add(origin), ExprKind::Zero)
            }
            Operand::Maybe(Maybe { is_some, payload: Ok(payload) }) => {
                let (mut filling, some) = self.nested(|this| {
                    let payload = this.copied(*payload, span)?;
                    Some(this.some_value(payload))
                });
                let some = some?;
                if is_some.as_int() == Some(1) {
                    self.block.extend(filling);
                    return Some(some);
                }
                let whole = self.temporary(some.ty, Some(Expr::new(some.ty, ExprKind::Zero)));
                filling.push(Stmt::Assign(whole.clone(), some));
                self.block.push(Stmt::when(is_some, filling));
                self.place_value(&whole)
            }
        })
    }
}
