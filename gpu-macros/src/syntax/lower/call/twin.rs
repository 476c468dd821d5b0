//! Lowers calls of marked methods.
//!
//! Each has a hidden twin, which the witness calls in its place, so that rustc's own lookup finds
//! the helper. That helper takes its receiver by value, and gives a pair: its result, and the
//! receiver if it has changed it.

use crate::builder::{Location, Operand};
use crate::ir::{Argument, ArrayRef, CallKind, Expr, Origin, Role, Ty, Variable};
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::referent;
use crate::syntax::witness::confirm::{ListedCall, Takes};
use crate::syntax::witness::fallback::Fallback;
use crate::syntax::witness::{PathCallee, TwinCall, call_variable};
use proc_macro2::{Ident, Span};
use quote::quote;

impl Lower {
    /// Whether a store to the location could be allowed, and would outlast the expression.
    pub fn can_change(&self, location: &Location) -> bool {
        match location.changed() {
            _ if matches!(location, Location::Operand(_)) => false,
            Some(ArrayRef::Param(id)) => self.ir.array(id).role != Role::Read,
            Some(array @ ArrayRef::Place(_)) => array.variable().is_some_and(|var| {
                let Variable { mutable, ty, .. } = *self.ir.variable(var);
                let is_lent =
                    !matches!(location, Location::Place(_)) && self.ir.may_be_loan(&array);
                is_lent || (mutable && !(self.is_outside_nest(var) && self.ir.is_owned(ty)))
            }),
            None => false,
        }
    }

    /// Rustc would let the method change these receivers, which no work-item can.
    fn require_unchanged(&mut self, twin: TwinCall, receiver: &Location, span: Span) {
        match receiver.changed() {
            Some(ArrayRef::Place(place)) => {
                let outer = place.root.variable().filter(|var| self.is_outside_nest(*var));
                if let Some(it) = outer.map(|var| self.ir.variable(var)).filter(|it| it.mutable) {
                    self.witness.require_of_call(twin.passing, it.ty, "leaves_outer", span);
                }
            }
            Some(ArrayRef::Param(_))
                if self.body_kind == BodyKind::Closure && !self.can_change(receiver) =>
            {
                self.confirm().passing(twin.passing, "leaves_receiver", span)
            }
            _ => {}
        }
    }

    /// `receiver` is the first argument, with where it came from.
    pub fn call_twin<'a>(
        &mut self,
        twin: TwinCall,
        receiver: Option<(Expr, &Location)>,
        rest: impl Iterator<Item = (Operand, &'a syn::Expr)>,
        ty: Ty,
        span: Span,
    ) -> Option<Expr> {
        let passing = call_variable(twin.passing);
        let changed = self.ir.add_type(Origin::Given(quote!(#passing.changed())));
        let pair = self.ir.pair_type(ty, changed);
        let first = receiver.iter().map(|(value, _)| Argument::Value(value.clone())).collect();
        let result = self.call_with((CallKind::Method, twin.callee), first, rest, pair, span)?;
        receiver.iter().for_each(|(_, location)| self.require_unchanged(twin, location, span));
        if let Some((value, location)) = receiver.filter(|it| self.can_change(it.1)) {
            let changes = self.ir.callee_flag(twin.callee, "changes_receiver");
            self.is_receiver_stored = true;
            let outcome = self.when(changes, |this| {
                this.store(location.clone(), result.clone().field(1, value.ty), span)
            });
            self.is_receiver_stored = false;
            outcome?;
        }
        Some(result.field(0, ty))
    }

    /// `receiver.name(..)`, which can only be a marked method.
    pub fn marked_method<'a>(
        &mut self,
        mut call: ListedCall,
        receiver: Location,
        rest: impl Iterator<Item = (Operand, &'a syn::Expr)>,
    ) -> Option<Expr> {
        let (twin, ty) =
            (self.confirm().twin_call(call.name, Fallback::Missing), self.result_type(call.node));
        self.note_passing(call.node, twin.passing);
        self.witness.twin(call.node, twin, call.references() > 0);
        let mut ways = vec![Takes::Value, Takes::Shared];
        let is_temporary = matches!(receiver, Location::Value(_)) && call.references() == 0;
        ways.extend((is_temporary || self.can_change(&receiver)).then_some(Takes::Mutable));
        ways.extend((call.name == "contains").then_some(Takes::Slice));
        self.confirm().twin(call.receiver.as_ref()?, twin, &ways);
        self.call_twin(twin, Some((call.operands.pop()?, &receiver)), rest, ty, call.name.span())
    }

    /// `Owner::name(..)`. Only rustc knows whether a first `&value` is a receiver or an array.
    pub fn marked_function<'a>(
        &mut self,
        node: &syn::Expr,
        name: &Ident,
        operands: Vec<Operand>,
        nodes: impl IntoIterator<Item = &'a syn::Expr> + Copy,
    ) -> Option<Expr> {
        let (twin, ty, span) = (
            self.confirm().twin_call(name, Fallback::Missing),
            self.result_type(node),
            name.span(),
        );
        match nodes.into_iter().any(|it| self.is_callback(it)) {
            true => self.confirm().inherent_path(node, twin),
            false => self.confirm().path(node, PathCallee::Twin(twin)),
        }
        if name == "cmp" || name == "partial_cmp" {
            self.confirm().passing(twin.passing, "is_marked", span);
        }
        let receiver = match operands.first() {
            Some(Operand::Reference(target, is_mutable)) => {
                Some((self.ir.pointee((**target).clone()), *is_mutable))
            }
            _ => None,
        };
        // A closure holds a capture that it only lends as an array, even if it is one value.
        let is_lent_capture = nodes
            .into_iter()
            .next()
            .map(referent)
            .is_some_and(|it| self.is_capture(it) && self.is_only_lent(it));
        let receiver = receiver.map(|(target, is_mutable)| match target {
            Location::Slice(slice) if is_lent_capture => {
                (self.ir.only_element(&slice, slice.element), is_mutable)
            }
            other => (other, is_mutable),
        });
        let Some((receiver, is_mutable)) =
            receiver.filter(|it| !matches!(it.0, Location::Slice(_)))
        else {
            return self.call_twin(twin, None, operands.into_iter().zip(nodes), ty, span);
        };
        let operands: Vec<Operand> = operands.into_iter().map(|it| self.ir.settled(it)).collect();
        let as_receiver = self.nested(|this| {
            let value = this.load(receiver.clone(), span)?;
            let home = if is_mutable { receiver } else { Location::Value(value.clone()) };
            this.call_twin(
                twin,
                Some((value, &home)),
                operands.iter().cloned().zip(nodes).skip(1),
                ty,
                span,
            )
            .map(Operand::Value)
        });
        let as_array = self.nested(|this| {
            this.call_twin(twin, None, operands.into_iter().zip(nodes), ty, span)
                .map(Operand::Value)
        });
        let takes_receiver = self.ir.callee_flag(twin.callee, "takes_receiver");
        let result = self.choose(takes_receiver, [as_receiver, as_array], span)?;
        self.copied(result, span)
    }
}
