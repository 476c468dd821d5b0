//! Lowers assignments.

use super::operator::Gives;
use crate::builder::{Location, Operand};
use crate::ir::{
    ArrayRef, Block, Call, CallKind, Element, Expr, ExprKind, Indexing, Stmt, Ty, any_stmt,
    variables_changed,
};
use crate::syntax::lower::Lower;
use crate::syntax::tree::bare;
use syn::spanned::Spanned;

/// Whether the statements change anything outside them.
pub fn has_effects(block: &[Stmt]) -> bool {
    let is_outer = |array: &ArrayRef| array.variable().is_none();
    !variables_changed(block).is_empty()
        || any_stmt(block, &|stmt| {
            writes_array(stmt, is_outer)
                || matches!(
                    stmt,
                    Stmt::Accumulate(..) | Stmt::Call(Call { kind: CallKind::Closure, .. })
                )
        })
}

/// Whether the statements may change an element, or a field of one, that is this value.
pub fn changes_what_is_loaded(block: &[Stmt], value: &Expr) -> bool {
    let ExprKind::Load(Element { array, .. }) = &value.kind else { return false };
    array.variable().is_some_and(|var| variables_changed(block).contains(&var))
        || any_stmt(block, &|stmt| writes_array(stmt, |it| it == array))
}

/// Whether the statement stores into an array that passes the test, or lends one to be written.
fn writes_array(stmt: &Stmt, test: impl Fn(&ArrayRef) -> bool) -> bool {
    stmt.target().is_some_and(|it| test(&it.array))
        || stmt.arrays().iter().any(|(array, writes)| *writes && test(array))
}

impl Lower {
    pub fn assignment(&mut self, it: &syn::ExprAssign) -> Option<()> {
        if let Some(target) = self.reduced(&it.left) {
            self.reduce_by_method(&target, it)?;
            let ty = self.reduced_type(&it.left)?;
            return self.confirm_update(&it.right, ty);
        }
        let value = self.operand_or_zero(&it.right);
        self.assign(&it.left, value)
    }

    fn written_location(&mut self, target: &syn::Expr) -> Option<Location> {
        self.note_use(target, Indexing::Written);
        self.location(target)
    }

    /// A reference to an element, or a closure, names the variable that has the array, so that must
    /// stay the same.
    fn refuse_moved_borrow(&mut self, target: &Location, span: proc_macro2::Span) {
        let Location::Place(place) = target else { return };
        let borrower = match place.root.variable().filter(|_| !self.ir.is_owned(place.ty)) {
            Some(var) if self.scope.borrows_element_of(var) => "a reference to an element of",
            Some(var) if self.scope.has_closure_reading(var) => "a closure that reads",
            _ => return,
        };
        let message = format!(
            "{borrower} this slice is still in scope; end that with a block before the slice \
             is replaced"
        );
        self.confirm().at_launch(&[place.ty], quote::quote!(!__slot0.has_loans()), span, &message);
    }

    /// The type of `*total` or `bins[k]`.
    fn reduced_type(&mut self, target: &syn::Expr) -> Option<Ty> {
        let name = if let syn::Expr::Index(it) = bare(target) { &it.expr } else { target };
        self.array_param(name).map(|id| self.ir.array(id).element)
    }

    fn assign(&mut self, target: &syn::Expr, value: Operand) -> Option<()> {
        let span = target.span();
        match bare(target) {
            syn::Expr::Infer(_) => drop(self.ir.settled(value)),
            syn::Expr::Tuple(it) => {
                let whole = Location::of(self.ir.settled(value));
                for (position, part) in it.elems.iter().enumerate() {
                    let field = self.tuple_field(whole.clone(), position, part.span())?;
                    let field = self.read(field, span)?;
                    self.assign(part, field);
                }
            }
            syn::Expr::Array(it) => {
                let whole = self.as_slice(Location::of(value), span)?;
                for (position, part) in it.elems.iter().enumerate() {
                    let index = self.ir.size(position);
                    let element = self.ir.element_in(&whole, index, part.span());
                    let element = self.read(element, span)?;
                    self.assign(part, element);
                }
            }
            syn::Expr::Struct(_) | syn::Expr::Call(_) => {
                return self.errors.refuse(
                    target,
                    "kernels cannot assign to a struct's pattern; use `let`, and assign its names",
                );
            }
            _ => {
                let before = self.ir.position();
                let location = self.written_location(target)?;
                self.refuse_moved_borrow(&location, span);
                match (location, self.ir.in_order(vec![(value, before)]).pop()?) {
                    (Location::Operand(holder), value) => {
                        self.check_writable(&Location::Operand(holder.clone()), span)?;
                        let value = self.ir.settled(value);
                        self.hold(&holder, value, span)?;
                    }
                    (location, value) => {
                        let target = location
                            .ty()
                            .filter(|ty| value.has_reference() && !self.ir.is_direct(*ty));
                        let value = self.held_value(value, target, span)?;
                        self.store(location, value, span)?;
                    }
                }
            }
        }
        Some(())
    }

    /// Rust evaluates the right side of `+=` first if it knows both to be primitives, and else the left.
    pub fn compound_assignment(&mut self, operator: &str, it: &syn::ExprBinary) -> Option<()> {
        if let Some(target) = self.reduced(&it.left) {
            return self.reduce_by_operator(&target, operator, it);
        }
        let start = self.ir.position();
        let value = self.operand_or_zero(&it.right);
        let middle = self.ir.position();
        let mut location = self.written_location(&it.left)?;
        let may_fault = !matches!(location, Location::Place(_));
        let index_reads = location.leaves().into_iter().any(|leaf| !self.ir.is_stable(leaf));
        let end = self.ir.position();
        let order_matters = has_effects(self.ir.since(middle))
            || ((index_reads || middle < end)
                && has_effects(&self.ir.since(start)[..middle - start]));
        let are_primitives = !self.type_names.has_generics()
            && location.ty().is_some_and(|ty| self.ir.is_scalar(ty))
            && matches!(&value, Operand::Value(it) if self.ir.is_scalar(it.ty));
        if order_matters && !are_primitives {
            let place = self.ir.split_off(middle);
            let right = self.ir.split_off(start);
            return self.update_in_order(operator, it, (place, location), (right, value));
        }
        let mut value = self.ir.in_order(vec![(value, middle)]).pop()?;
        if may_fault && end == middle {
            value = self.ir.settled(value);
        }
        let location = self.ir.pinned(location);
        self.update(operator, it, location, value)
    }

    /// Takes each side with the statements that it needs. Only rustc can tell which come first.
    fn update_in_order(
        &mut self,
        operator: &str,
        it: &syn::ExprBinary,
        (place, location): (Block, Location),
        (right, value): (Block, Operand),
    ) -> Option<()> {
        let (pinning, location) = self.nested(|this| this.ir.pinned(location));
        let (settling, value) = self.nested(|this| this.ir.settled(value));
        let types = if let Operand::Value(value) = &value {
            location.ty().map(|ty| [ty, value.ty])
        } else {
            None
        };
        let (update, outcome) = self.nested(|this| this.update(operator, it, location, value));
        let [place, right] = [[place, pinning].concat(), [right, settling].concat()];
        let place_first = [&place[..], &right, &update].concat();
        let Some(types) = types else {
            self.ir.extend(place_first);
            return outcome;
        };
        let mut right_first = [right, place, update].concat();
        self.ir.rename(&mut right_first);
        let are_primitives = self.ir.are_primitives(types);
        self.ir.push(Stmt::If(are_primitives, right_first, place_first));
        outcome
    }

    fn update(
        &mut self,
        operator: &str,
        it: &syn::ExprBinary,
        location: Location,
        value: Operand,
    ) -> Option<()> {
        let old = self.load(location.clone(), it.left.span())?;
        let new =
            self.any_operator(operator, vec![Operand::Value(old), value], Gives::Left, it.span())?;
        self.store(location, new, it.left.span())
    }
}
