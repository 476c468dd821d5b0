//! What an expression gives. References, and the tuples and `Option`s that hold them, exist only
//! here: the IR has just the indices, lengths and flags that they are made of.

use super::location::{Location, Slice};
use super::lower::Lower;
use super::scope::Binding;
use crate::ir::{Block, Expr, ExprKind, Origin, Place, Stmt, Ty, variables_declared};
use proc_macro2::Span;
use syn::spanned::Spanned;

const STORED_REFERENCE: &str = "a kernel's reference can be bound by `let` or passed to a helper, but not \
     stored or returned; use the value, as in `*r` or `.copied()`, or an index";
const TWO_TARGETS: &str = "this reference would point into one of two arrays or variables, which kernels \
     cannot choose between; use it inside each branch, or choose an index";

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

pub type Branch = (Block, Option<Operand>);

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

    /// A shape that can hold either.
    fn joined(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Tuple(parts), Self::Tuple(others)) => {
                Self::Tuple(parts.into_iter().zip(others).map(|(a, b)| a.joined(b)).collect())
            }
            (Self::Maybe(Maybe { is_some, payload }), Self::Maybe(other)) => {
                let payload = match (payload, &other.payload) {
                    (Ok(a), Ok(b)) => Ok(Box::new(a.joined(b))),
                    (Err(_), other) => other.clone(),
                    (only, _) => only,
                };
                Self::Maybe(Maybe { is_some, payload })
            }
            (first @ Self::Value(_), _) => first,
            (_, Self::Value(_)) => other.clone(),
            (first, _) => first,
        }
    }

    fn variables_borrowed(&self) -> Vec<usize> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Reference(location, _) => match &**location {
                Location::Operand(inner) => inner.variables_borrowed(),
                other => Vec::from_iter(other.variable()),
            },
            Self::Tuple(parts) => parts.iter().flat_map(Self::variables_borrowed).collect(),
            Self::Maybe(it) => it.payload.iter().flat_map(|it| it.variables_borrowed()).collect(),
        }
    }
}

impl Lower {
    pub fn bind_operand(&mut self, name: &syn::Ident, operand: Operand) {
        self.operands.push(operand);
        self.scope.bind(name, Binding::Operand(self.operands.len() - 1));
    }

    /// The same, in a form that later statements do not change.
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
        self.operand(node).unwrap_or_else(|| Operand::Value(self.or_zero(None)))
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
                    Some(this.some(payload))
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

    /// Makes variables, declared in `declarations`, that can hold operands of this one's shape. A
    /// shared reference to a value is held as a copy of that.
    pub fn holder(&mut self, shape: &Operand, declarations: &mut Block) -> Operand {
        let mut holder = self.shape(shape.clone());
        for leaf in holder.leaves() {
            let var = self.function.add_variable(None, leaf.ty, true);
            declarations.push(Stmt::Let(var, None));
            *leaf = self.function.read(var);
        }
        holder
    }

    fn shape(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(_) => operand,
            Operand::Tuple(parts) => {
                Operand::Tuple(parts.into_iter().map(|it| self.shape(it)).collect())
            }
            Operand::Maybe(Maybe { is_some, payload }) => Operand::Maybe(Maybe {
                is_some,
                payload: payload.map(|it| Box::new(self.shape(*it))),
            }),
            Operand::Reference(location, is_mutable) => {
                let location = match *location {
                    Location::Operand(inner) => Location::Operand(self.shape(inner)),
                    other => match (self.as_known_slice(&other), other.ty()) {
                        (Some(slice), _) => Location::Slice(self.with_window(slice)),
                        (_, Some(ty)) if !is_mutable => {
                            Location::Value(Expr::new(ty, ExprKind::Zero))
                        }
                        _ => other,
                    },
                };
                Operand::to(location, is_mutable)
            }
        }
    }

    /// A variable that starts as the operand, and may be given others.
    pub fn held(&mut self, operand: Operand, span: Span) -> Option<Operand> {
        if !operand.has_reference() {
            let value = self.copied(operand, span)?;
            let place = self.temporary(value.ty, Some(value));
            return Some(Operand::Value(self.place_value(&place)));
        }
        let (operand, mut declarations) = (self.settled(operand), Block::new());
        let holder = self.holder(&operand, &mut declarations);
        self.block.extend(declarations);
        self.hold(&holder, operand, span)?;
        Some(holder)
    }

    fn set(&mut self, leaf: &Expr, value: Expr) {
        self.unify(leaf.ty, value.ty);
        if let ExprKind::Var(var) = leaf.kind {
            self.block.push(Stmt::Assign(Place::variable(var, leaf.ty), value));
        }
    }

    /// Assigns to a holder. The operand must not read the holder's variables, unless it is one value.
    pub fn hold(&mut self, holder: &Operand, operand: Operand, span: Span) -> Option<()> {
        match (holder, operand) {
            (Operand::Value(leaf), operand) if !operand.has_reference() => {
                let value = self.copied(operand, span)?;
                self.set(leaf, value);
            }
            (Operand::Tuple(holders), whole @ (Operand::Tuple(_) | Operand::Value(_))) => {
                let whole = Location::of(self.settled(whole));
                for (position, holder) in holders.iter().enumerate() {
                    let part = self.tuple_field(whole.clone(), position, span)?;
                    let part = self.read(part, span)?;
                    self.hold(holder, part, span)?;
                }
            }
            (Operand::Maybe(holder), whole @ (Operand::Maybe(_) | Operand::Value(_))) => {
                let whole = self.settled(whole);
                let (is_some, payload) = self.option_parts(Location::of(whole), span)?;
                self.set(&holder.is_some, is_some.clone());
                match (&holder.payload, payload) {
                    (_, None) => {}
                    (Ok(holder), Some(payload)) => self.when(is_some, |this| {
                        let payload = this.read(payload, span)?;
                        this.hold(holder, payload, span)
                    })?,
                    (Err(_), _) => return self.refuse_at(span, STORED_REFERENCE),
                }
            }
            (Operand::Reference(holder, _), Operand::Reference(target, _)) => {
                self.point(holder, *target, span)?
            }
            _ => return self.refuse_at(span, STORED_REFERENCE),
        }
        Some(())
    }

    fn point(&mut self, holder: &Location, target: Location, span: Span) -> Option<()> {
        match (holder, target) {
            (Location::Operand(holder), target) => {
                let target = self.read(target, span)?;
                self.hold(holder, target, span)?;
            }
            (Location::Value(leaf), target) => {
                let value = self.load(target, span)?;
                self.set(leaf, value);
            }
            (Location::Slice(Slice { array, window: Some([start, len]), .. }), target) => {
                let target = self.as_slice(target, span)?;
                if target.array != *array {
                    return self.refuse_at(span, TWO_TARGETS);
                }
                let [new_start, new_len] = self.window(&target);
                self.set(start, new_start);
                self.set(len, new_len);
            }
            (Location::Element(own, _), Location::Element(new, _))
                if own.array == new.array
                    && own.fields.iter().map(|it| it.0).eq(new.fields.iter().map(|it| it.0)) =>
            {
                self.set(&own.index, *new.index)
            }
            (Location::Place(own), Location::Place(new)) if *own == new => {}
            _ => return self.refuse_at(span, TWO_TARGETS),
        }
        Some(())
    }

    /// Refuses a holder that would outlive a variable which it points into.
    pub fn check_outlives(&mut self, holder: &Operand, inner: &Block, span: Span) {
        let declared = variables_declared(inner);
        if holder.variables_borrowed().iter().any(|var| declared.contains(var)) {
            self.errors.add_at(span, "this reference points into an array that is made here; give that array a `let` further out");
        }
    }

    /// Makes the branches that give an operand assign it to one new holder.
    pub fn merge(&mut self, branches: Vec<Branch>, span: Span) -> (Vec<Block>, Option<Operand>) {
        let mut given = branches.iter().filter_map(|it| it.1.as_ref());
        let shape = given.next().map(|first| given.fold(first.clone(), Operand::joined));
        let mut declarations = Block::new();
        let holder = shape.map(|shape| self.holder(&shape, &mut declarations));
        self.block.extend(declarations);
        let blocks = branches.into_iter().map(|(mut block, operand)| {
            if let Some((holder, operand)) = holder.as_ref().zip(operand) {
                block.extend(self.nested(|this| this.hold(holder, operand, span)).0);
                self.check_outlives(holder, &block, span);
            }
            block
        });
        (blocks.collect(), holder)
    }

    /// `if condition { then } else { otherwise }`.
    pub fn choose(
        &mut self,
        condition: Expr,
        branches: [Branch; 2],
        span: Span,
    ) -> Option<Operand> {
        let (blocks, result) = self.merge(branches.into(), span);
        let [then, otherwise] = <[Block; 2]>::try_from(blocks).ok()?;
        self.block.push(Stmt::If(condition, then, otherwise));
        result
    }

    pub fn refuse_at<T>(&mut self, span: Span, message: impl std::fmt::Display) -> Option<T> {
        self.errors.add_at(span, message);
        None
    }

    pub fn unit(&mut self) -> Expr {
        Expr::new(self.open(), ExprKind::Zero)
    }

    pub fn retyped(&self, value: Expr, ty: Ty) -> Expr {
        Expr::new(ty, ExprKind::Cast(Box::new(value)))
    }
}
