//! What an expression gives. References, and the tuples and `Option`s that hold them, exist only
//! in the macro: the IR has just the indices, lengths and flags that they are made of.

use super::Builder;
use super::location::Location;
use crate::ir::{Expr, Origin};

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

    /// A `&` to the operand.
    pub fn borrowed(self) -> Self {
        Self::to(Location::of(self), false)
    }

    pub fn maybe(is_some: Expr, payload: Self) -> Self {
        Self::Maybe(Maybe { is_some, payload: Ok(Box::new(payload)) })
    }

    pub fn has_reference(&self) -> bool {
        self.any_part(|it| matches!(it, Self::Reference(..)))
    }

    pub fn has_value(&self) -> bool {
        self.any_part(|it| matches!(it, Self::Value(_)))
    }

    /// Tests the values and references in its tuples and `Option`s.
    fn any_part(&self, test: fn(&Self) -> bool) -> bool {
        match self {
            Self::Value(_) | Self::Reference(..) => test(self),
            Self::Tuple(parts) => parts.iter().any(|it| it.any_part(test)),
            Self::Maybe(it) => it.payload.as_ref().is_ok_and(|it| it.any_part(test)),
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

impl Builder {
    /// The same operand, whatever later statements do.
    pub fn settled(&mut self, mut operand: Operand) -> Operand {
        for leaf in operand.leaves() {
            *leaf = self.settle(leaf.clone());
        }
        operand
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

    /// Takes each value with the length that the block had once it was lowered.
    pub fn values_in_order(&mut self, lowered: Vec<(Expr, usize)>) -> Vec<Expr> {
        let operands = self
            .in_order(lowered.into_iter().map(|(value, at)| (Operand::Value(value), at)).collect());
        operands
            .into_iter()
            .filter_map(|it| if let Operand::Value(value) = it { Some(value) } else { None })
            .collect()
    }
}
