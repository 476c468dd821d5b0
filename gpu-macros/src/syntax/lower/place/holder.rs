//! Holders: variables that take one of several operands, as the result of a branch or a `let mut`
//! reference does. A holder is an operand whose leaves are variables.

use super::operand::STORED_REFERENCE;
use crate::builder::{Location, Maybe, Operand, Slice};
use crate::ir::{Block, Expr, ExprKind, Place, Stmt, variables_declared};
use crate::syntax::lower::Lower;
use proc_macro2::Span;

const TWO_TARGETS: &str = "this reference would point into one of two arrays or variables, which \
                           kernels cannot choose between; use it inside each branch, or choose an \
                           index";

pub type Branch = (Block, Option<Operand>);

impl Operand {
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
    /// Makes variables, declared in `declarations`, that can hold operands of this one's shape. A
    /// shared reference to a value is held as a copy of that.
    pub fn holder(&mut self, shape: &Operand, declarations: &mut Block) -> Operand {
        let mut holder = self.holder_shape(shape.clone());
        for leaf in holder.leaves() {
            let var = self.ir.add_mutable(leaf.ty);
            declarations.push(Stmt::Let(var, None));
            *leaf = self.ir.read(var);
        }
        holder
    }

    fn holder_shape(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(_) => operand,
            Operand::Tuple(parts) => {
                Operand::Tuple(parts.into_iter().map(|it| self.holder_shape(it)).collect())
            }
            Operand::Maybe(Maybe { is_some, payload }) => Operand::Maybe(Maybe {
                is_some,
                payload: payload.map(|it| Box::new(self.holder_shape(*it))),
            }),
            Operand::Reference(location, is_mutable) => {
                let location = match *location {
                    Location::Operand(inner) => Location::Operand(self.holder_shape(inner)),
                    other => match (self.as_known_slice(&other), other.ty()) {
                        (Some(slice), whole) => {
                            self.witness.note_held_array(&slice, whole);
                            Location::Slice(self.ir.with_window(slice))
                        }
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
            let place = self.ir.temporary_of(value);
            return Some(Operand::Value(self.ir.place_value(&place)));
        }
        let (operand, mut declarations) = (self.ir.settled(operand), Block::new());
        if let Operand::Tuple(parts) = operand {
            let parts = parts.into_iter().map(|it| self.held(it, span));
            return parts.collect::<Option<_>>().map(Operand::Tuple);
        }
        let holder = self.holder(&operand, &mut declarations);
        self.ir.extend(declarations);
        self.hold(&holder, operand, span)?;
        Some(holder)
    }

    fn set_leaf(&mut self, leaf: &Expr, value: Expr) {
        self.ir.unify(leaf.ty, value.ty);
        if let ExprKind::Var(var) = leaf.kind {
            self.ir.push(Stmt::Assign(Place::variable(var, leaf.ty), value));
        }
    }

    /// Assigns to a holder. The operand must not read the holder's variables, unless it is one value.
    pub fn hold(&mut self, holder: &Operand, operand: Operand, span: Span) -> Option<()> {
        match (holder, operand) {
            (Operand::Value(leaf), operand) if !operand.has_reference() => {
                let value = self.copied(operand, span)?;
                self.set_leaf(leaf, value);
            }
            (Operand::Tuple(holders), whole @ (Operand::Tuple(_) | Operand::Value(_))) => {
                let whole = Location::of(self.ir.settled(whole));
                for (position, holder) in holders.iter().enumerate() {
                    let part = self.tuple_field(whole.clone(), position, span)?;
                    let part = self.read(part, span)?;
                    self.hold(holder, part, span)?;
                }
            }
            (Operand::Maybe(holder), whole @ (Operand::Maybe(_) | Operand::Value(_))) => {
                let whole = self.ir.settled(whole);
                let (is_some, payload) = self.option_parts(Location::of(whole), span)?;
                self.set_leaf(&holder.is_some, is_some.clone());
                match (&holder.payload, payload) {
                    (_, None) => {}
                    (Ok(holder), Some(payload)) => self.when(is_some, |this| {
                        let payload = this.read(payload, span)?;
                        this.hold(holder, payload, span)
                    })?,
                    (Err(_), _) => return self.errors.refuse_at(span, STORED_REFERENCE),
                }
            }
            (Operand::Reference(holder, _), Operand::Reference(target, _)) => {
                self.repoint(holder, *target, span)?
            }
            _ => return self.errors.refuse_at(span, STORED_REFERENCE),
        }
        Some(())
    }

    fn repoint(&mut self, holder: &Location, target: Location, span: Span) -> Option<()> {
        match (holder, target) {
            (Location::Operand(holder), target) => {
                let target = self.read(target, span)?;
                self.hold(holder, target, span)?;
            }
            (Location::Value(leaf), target) => {
                let value = self.load(target, span)?;
                self.set_leaf(leaf, value);
            }
            (Location::Slice(Slice { array, window: Some([start, len]), .. }), target) => {
                let target = self.as_slice(target, span)?;
                if target.array != *array {
                    return self.errors.refuse_at(span, TWO_TARGETS);
                }
                let [new_start, new_len] = self.ir.window(&target);
                self.set_leaf(start, new_start);
                self.set_leaf(len, new_len);
            }
            (Location::Element(own, _), Location::Element(new, _))
                if own.array == new.array
                    && own.fields.iter().map(|it| it.0).eq(new.fields.iter().map(|it| it.0)) =>
            {
                self.set_leaf(&own.index, *new.index)
            }
            (Location::Place(own), Location::Place(new)) if *own == new => {}
            _ => return self.errors.refuse_at(span, TWO_TARGETS),
        }
        Some(())
    }

    /// Refuses a holder that would outlive a variable which it points into.
    pub fn check_outlives(&mut self, holder: &Operand, inner: &Block, span: Span) {
        let declared = variables_declared(inner);
        if holder.variables_borrowed().iter().any(|var| declared.contains(var)) {
            self.errors.add_at(
                span,
                "this reference points into an array that is made here; give that array a `let` \
                 further out",
            );
        }
    }

    /// Makes the branches that give an operand assign it to one new holder.
    pub fn merge(&mut self, branches: Vec<Branch>, span: Span) -> (Vec<Block>, Option<Operand>) {
        match self.slices_of_several_arrays(&branches) {
            Some(slices) => self.merge_as_loans(branches, slices, span),
            None => self.merge_in_a_holder(branches, span),
        }
    }

    /// The slice that each branch gives, with whether it is mutable, if no holder can take them all.
    fn slices_of_several_arrays(&mut self, branches: &[Branch]) -> Option<Vec<(Slice, bool)>> {
        let slices = branches.iter().filter_map(|it| it.1.as_ref()).map(|operand| {
            let Operand::Reference(location, is_mutable) = operand else { return None };
            Some((self.as_known_slice(location).filter(|it| it.home.is_none())?, *is_mutable))
        });
        let slices: Vec<_> = slices.collect::<Option<_>>()?;
        slices.iter().any(|it| it.0.array != slices[0].0.array).then_some(slices)
    }

    fn merge_as_loans(
        &mut self,
        branches: Vec<Branch>,
        slices: Vec<(Slice, bool)>,
        span: Span,
    ) -> (Vec<Block>, Option<Operand>) {
        let (element, is_mutable) = (slices[0].0.element, slices.iter().all(|it| it.1));
        let ty = self.ir.slice_type(element, is_mutable);
        let (held, mut slices) = (self.ir.temporary(ty, None), slices.into_iter());
        let blocks = branches.into_iter().map(|(mut block, operand)| {
            if let Some((slice, _)) = operand.and_then(|_| slices.next()) {
                let (more, ()) = self.nested(|this| {
                    this.ir.unify(element, slice.element);
                    this.check_plain(&slice, &syn::Ident::new("_", span));
                    is_mutable.then(|| this.check_writable(&Location::Slice(slice.clone()), span));
                    let loan = this.ir.loan(&slice, is_mutable, ty);
                    this.ir.push(Stmt::Assign(held.clone(), loan));
                });
                block.extend(more);
            }
            block
        });
        let blocks = blocks.collect();
        (
            blocks,
            Some(Operand::to(Location::Slice(self.ir.place_as_array(held, element)), is_mutable)),
        )
    }

    fn merge_in_a_holder(
        &mut self,
        branches: Vec<Branch>,
        span: Span,
    ) -> (Vec<Block>, Option<Operand>) {
        let mut given = branches.iter().filter_map(|it| it.1.as_ref());
        let shape = given.next().map(|first| given.fold(first.clone(), Operand::joined));
        let mut declarations = Block::new();
        let holder = shape.map(|shape| self.holder(&shape, &mut declarations));
        self.ir.extend(declarations);
        let blocks = branches.into_iter().map(|(mut block, operand)| {
            if let Some((holder, operand)) = holder.as_ref().zip(operand) {
                block.extend(self.nested(|this| this.hold(holder, operand, span)).0);
                self.check_outlives(holder, &block, span);
            }
            block
        });
        (blocks.collect(), holder)
    }

    /// [`Self::choose`] between operands that need no statements.
    pub fn select(
        &mut self,
        condition: Expr,
        sides: [Option<Operand>; 2],
        span: Span,
    ) -> Option<Operand> {
        self.choose(condition, sides.map(|it| (Block::new(), it)), span)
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
        self.ir.push(Stmt::If(condition, then, otherwise));
        result
    }
}
