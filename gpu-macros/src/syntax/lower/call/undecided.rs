//! Lowers a call whose name is a standard one, on a type that may have a marked method of that name.
//!
//! Both meanings are lowered. Rustc finds either the marked method's twin or a fallback, and a
//! constant of what it found chooses between them.

use crate::builder::{Location, Operand};
use crate::ir::{Argument, CallKind, Expr, ExprKind, Fact, Op, Origin, Ty};
use crate::operations::{FLOAT, Kind, Listed};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::holder::Branch;
use crate::syntax::tree::owner_name;
use crate::syntax::witness::confirm::{ListedCall, Receiver, Takes};
use crate::syntax::witness::fallback::Fallback;
use crate::syntax::witness::{PathCallee, TwinCall, call_variable, callee_variable};
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, Span};
use quote::{format_ident, quote};
use syn::spanned::Spanned;

impl Lower {
    /// Calls a marked method that takes these values and changes none of them.
    pub fn call_on_values(
        &mut self,
        twin: TwinCall,
        values: Vec<Expr>,
        ty: Ty,
        span: Span,
    ) -> Option<Expr> {
        let (arguments, unit) =
            (values.into_iter().map(Argument::Value).collect(), self.ir.open_type());
        let pair = self.ir.pair_type(ty, unit);
        Some(
            self.call_with((CallKind::Method, twin.callee), arguments, [].into_iter(), pair, span)?
                .field(0, ty),
        )
    }

    /// Chooses between a listed method's code, whose value has another slot, and the marked call.
    fn builtin_or_marked(
        &mut self,
        twin: TwinCall,
        builtin: Branch,
        marked: impl FnOnce(&mut Self) -> Option<Expr>,
        ty: Ty,
        span: Span,
    ) -> Option<Operand> {
        let (mut block, result) = builtin;
        let (more, result) = self.nested(|this| {
            this.copied(result?, span).map(|it| Operand::Value(this.ir.cast_to(it, ty)))
        });
        block.extend(more);
        let marked = self.nested(|this| marked(this).map(Operand::Value));
        let is_builtin = self.ir.callee_flag(twin.callee, "is_builtin");
        self.choose(is_builtin, [(block, result), marked], span)
    }

    /// A listed method's name on a value that may be of a marked type.
    pub fn listed_or_marked(&mut self, listed: Listed, mut call: ListedCall) -> Option<Operand> {
        let (method, span, ty) = (listed.method, call.node.span(), self.witnessed(call.node));
        let twin = self.confirm().twin_or_fallback(&call, Fallback::Listed);
        if listed.is_single() {
            let on = call.operands[0].ty;
            if method.family == FLOAT || self.ir.has(on, Fact::Float) {
                self.ir.note(on, Fact::Float);
                if method.parts[0].definition().result == Kind::Same {
                    self.ir.note(ty, Fact::Float);
                }
            }
            let (primitive, sites) = (method.parts[0], self.ir.sites_of(method, on, span));
            let (overload, line) = (Some(twin.callee), self.ir.call_line(call.name.span()));
            let op = Op { primitive, on, operands: call.operands, sites, overload, line };
            return Some(Operand::Value(Expr::new(ty, ExprKind::Op(op))));
        }
        call.operands = call.operands.into_iter().map(|it| self.ir.settle(it)).collect();
        let on = self.ir.related(
            if method.is_constructor() { ty } else { call.operands[0].ty },
            "scalar",
            Fact::Scalar,
        );
        let builtin = self.nested(|this| {
            let operands = method.params().iter().zip(&call.operands).map(|(kind, operand)| {
                let ty = if *kind == Kind::Count {
                    this.ir.known_type(ScalarType::U32)
                } else {
                    this.ir.type_of_kind(*kind, on)
                };
                this.ir.cast_to(operand.clone(), ty)
            });
            let operands = operands.collect();
            this.listed(listed, on, operands, span)
        });
        self.builtin_or_marked(
            twin,
            builtin,
            |this| this.call_on_values(twin, call.operands, ty, span),
            ty,
            span,
        )
    }

    /// `len` or `is_empty` of a value that may be an array or of a marked type.
    pub fn measure_or_marked(
        &mut self,
        node: &syn::Expr,
        target: Location,
        receiver: Receiver,
    ) -> Option<Operand> {
        let it = receiver.call;
        let (span, ty, target) = (it.span(), self.witnessed(node), self.ir.pinned(target));
        let call = ListedCall {
            node,
            name: &it.method,
            receiver: Some(receiver),
            operands: vec![Expr::new(target.ty()?, ExprKind::Zero)],
        };
        let twin = self.confirm().twin_or_fallback(&call, Fallback::Length);
        let builtin = self.nested(|this| {
            let len = match target.clone() {
                Location::Whole(slice, _) => this.ir.length(&slice),
                other => {
                    let place = match other {
                        Location::Place(place) => place,
                        other => this.load(other, span).map(|value| this.ir.temporary_of(value))?,
                    };
                    let slice = this.ir.place_as_elements(place);
                    this.ir.length(&slice)
                }
            };
            Some(Operand::Value(this.length_or_emptiness(len, &it.method)))
        });
        self.builtin_or_marked(
            twin,
            builtin,
            |this| {
                this.load(target, span).and_then(|it| this.call_on_values(twin, vec![it], ty, span))
            },
            ty,
            span,
        )
    }

    /// `from`, `into` or `cast` of a type that may be a marked one.
    pub fn conversion_or_marked(&mut self, mut call: ListedCall) -> Option<Operand> {
        let (span, ty) = (call.name.span(), self.witnessed(call.node));
        let twin = self.confirm().twin_or_fallback(&call, Fallback::of(None, &call));
        if call.name == "into" && matches!(call.node, syn::Expr::MethodCall(_)) {
            self.confirm().passing(twin.passing, "comes_before_into", span);
        }

        let value = self.ir.settle(call.operands.pop()?);
        let builtin = (Vec::new(), Some(Operand::Value(value.clone())));
        self.builtin_or_marked(
            twin,
            builtin,
            |this| this.call_on_values(twin, vec![value], ty, span),
            ty,
            span,
        )
    }

    /// `value.cmp(other)` or `partial_cmp`, where `other` is a reference to one value.
    pub fn comparison_or_marked(
        &mut self,
        mut call: ListedCall,
        other: Operand,
        argument: &syn::Expr,
    ) -> Option<Operand> {
        let (name, span, ty) = (call.name, call.name.span(), self.witnessed(call.node));
        let twin = self.confirm().twin_call(name, Fallback::Comparison);
        self.witness.twin(call.node, twin, false);
        self.confirm().passing(twin.passing, "leaves_receiver", span);
        let receiver = call.receiver.as_ref()?;
        if receiver.layers.is_empty() {
            self.confirm().twin(receiver, twin, &[Takes::Value, Takes::Shared]);
        } else {
            self.confirm().twin(receiver, twin, &[]);
            self.confirm().comparison_of_trait(receiver);
        }
        self.confirm().comparison_is_not_hidden(name, call.operands[0].ty, twin);
        let (left, other) = (self.ir.settle(call.operands.pop()?), self.ir.settled(other));
        let right = self.copied(other.clone(), span).map(|it| self.ir.settle(it))?;
        let callee = callee_variable(twin.callee);
        self.confirm().same_if(quote!(#callee.is_builtin()), [left.ty, right.ty], span);
        // Lending a copy keeps the caller's arrays out of a call that may never be made.
        let other = match other {
            Operand::Reference(_, false) => Operand::to(Location::Value(right.clone()), false),
            mutable => mutable,
        };
        let (passing, compared) = (call_variable(twin.passing), format_ident!("compared"));
        let on = self.ir.add_type(Origin::Derived(vec![left.ty], compared, quote!(#passing)));
        let sides = [left.clone(), right].map(|it| Operand::Value(self.ir.cast_to(it, on)));
        let builtin = self.nested(|this| this.three_way(name, sides.into()));
        let marked = |this: &mut Self| {
            let copy = Location::Value(left.clone());
            this.call_twin(twin, Some((left, &copy)), [(other, argument)].into_iter(), ty, span)
        };
        self.builtin_or_marked(twin, builtin, marked, ty, span)
    }

    /// `Default::default()` or `Owner::default()`. Unless it is a marked method, it must be derived.
    pub fn default_value(
        &mut self,
        node: &syn::Expr,
        path: &syn::ExprPath,
        name: &Ident,
    ) -> Option<Operand> {
        let (ty, span) = (self.witnessed(node), name.span());
        let zero = Operand::Value(Expr::new(ty, ExprKind::Zero));

        if owner_name(&path.path).is_some_and(|it| it == "Default") {
            self.witness.require_of_type(ty, "zero_by_default", span);
            self.confirm().default(node, ty, None);
            return Some(zero);
        }
        let twin = self.confirm().twin_call(name, Fallback::Default);
        self.confirm().default(node, ty, Some(PathCallee::Twin(twin)));
        self.builtin_or_marked(
            twin,
            (Vec::new(), Some(zero)),
            |this| this.call_on_values(twin, Vec::new(), ty, span),
            ty,
            span,
        )
    }
}
