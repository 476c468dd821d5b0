//! Lowers the functions that make an array: `array::from_fn`, `map`, and `try_into` from a slice.

use super::closure::Callable;
use crate::builder::{Location, Operand, Slice};
use crate::ir::{Expr, ExprKind, Fact, Stmt, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::tree::bare;
use crate::syntax::witness::confirm::{Receiver, Takes};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;
use syn::spanned::Spanned;

impl Lower {
    /// An array of this type, whose elements are made in order.
    pub fn filled(
        &mut self,
        ty: Ty,
        span: Span,
        element: impl FnOnce(&mut Self, Expr) -> Option<Operand>,
    ) -> Option<Expr> {
        self.ir.note(ty, Fact::Array);
        self.ir.note(ty, Fact::Owned);
        let array = self.ir.temporary(ty, None);
        let slice = self.ir.place_as_elements(array.clone());
        self.for_each_index(&slice, |this, index| {
            let element = element(this, index.clone())?;
            let value = this.held_value(element, None, span)?;
            let target = this.ir.element_in(&slice, index, span);
            this.store(target, value, span)
        })?;
        Some(self.ir.place_value(&array))
    }

    pub fn array_from_fn(
        &mut self,
        node: &syn::Expr,
        path: &syn::Path,
        it: &syn::ExprCall,
    ) -> Option<Expr> {
        let ours = quote!(::core::array::from_fn::<(), 0, fn(::core::primitive::usize)>);
        self.confirm().same_item(ours, path);
        let ty = self.witnessed(node);
        self.filled(ty, it.span(), |this, index| {
            this.call_back(&it.args[0], vec![Operand::Value(index)])
        })
    }

    pub fn array_map(
        &mut self,
        node: &syn::Expr,
        target: Location,
        receiver: &Receiver,
    ) -> Option<Expr> {
        let (it, span) = (receiver.call, receiver.call.span());
        self.confirm().standard_method(receiver, Takes::Value);
        let source = match target {
            Location::Slice(slice)
                if slice.window.is_none() && slice.array.variable().is_none() =>
            {
                slice
            }
            other => {
                let copy = self.load(other, span)?;
                self.as_slice(Location::Value(copy), span)?
            }
        };
        let ty = self.witnessed(node);
        self.filled(ty, span, |this, index| {
            let element = this.ir.element_in(&source, index, span);
            let element = this.read(element, span).map(|it| this.ir.settled(it))?;
            this.call_back(&it.args[0], vec![element])
        })
    }

    /// `map` of a value that may be an array or an `Option`. Its function is lowered once, for both.
    pub fn array_or_option_map(
        &mut self,
        node: &syn::Expr,
        target: Location,
        receiver: &Receiver,
    ) -> Option<Operand> {
        let (it, span) = (receiver.call, receiver.call.span());
        self.confirm().standard_method(receiver, Takes::Value);
        self.witness.note_written_types(it.turbofish.is_some());
        let whole = self.load(target, span).map(|it| self.ir.settle(it))?;
        self.witness.require_of_type(whole.ty, "mappable", it.receiver.span());
        let (function, ty) = (self.function_code(&it.args[0])?, self.witnessed(node));
        let (input, output) = (self.ir.derived(whole.ty, "mapped"), self.ir.derived(ty, "mapped"));
        let apply = |this: &mut Self, value: Expr| {
            let result = this.call_closure(&function, vec![Operand::Value(value)], span)?;
            this.held_value(result, Some(output), span)
        };
        let result = self.ir.temporary_of(Expr::new(ty, ExprKind::Zero));
        let (of_option, first) = self.nested(|this| {
            let (zero, one) =
                (this.ir.literal(ScalarType::U32, 0), this.ir.literal(ScalarType::U32, 1));
            let is_some = this.ir.compute(Primitive::ne, [whole.clone().field(0, zero.ty), zero]);
            this.when(is_some, |this| {
                let payload = apply(this, whole.clone().field(1, input))?;
                let some =
                    this.ir.record(Expr::new(ty, ExprKind::Zero), vec![(0, one), (1, payload)]);
                this.ir.push(Stmt::Assign(result.clone(), some));
                Some(())
            })
        });
        let (of_array, second) = self.nested(|this| {
            let source = this.ir.temporary_of(whole.clone());
            let [source, target] = [(source, input), (result.clone(), output)]
                .map(|(place, element)| this.ir.place_as_array(place, element));
            this.for_each_index(&target, |this, index| {
                let [from, into] = [&source, &target]
                    .map(|it: &Slice| this.ir.element_in(it, index.clone(), span));
                let value = this.load(from, span).and_then(|it| apply(this, it))?;
                this.store(into, value, span)
            })
        });
        let is_option = self.ir.type_flag(whole.ty, "IS_ENUM");
        self.ir.push(Stmt::If(is_option, of_option, of_array));
        first.and(second).map(|()| Operand::Value(self.ir.place_value(&result)))
    }

    /// A closure, or the function of one value that a path names, as code that can be called twice.
    fn function_code(&mut self, function: &syn::Expr) -> Option<Rc<Callable>> {
        let code = match (self.callable(function), bare(function)) {
            (Some(callable), _) => return Some(callable),
            (_, syn::Expr::Closure(closure)) => self.closure_code(closure),
            (_, node) => self.as_closure(node, 1, Self::closure_code),
        };
        Some(Rc::new(Callable::Written(code?)))
    }
}
