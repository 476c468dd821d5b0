//! Emits the access table: the body as data, from which a launch proves its checks.

use crate::ir::{
    Argument, ArrayRef, Block, Element, Expr, ExprKind, Function, Order, Place, Root, Slots, Stmt,
    each_stmt,
};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::BTreeSet;

pub fn table(function: &Function, slots: &Slots) -> TokenStream {
    let steps = Table { slots }.block(&function.body);
    quote!({ use __rt::table::{Element, Id, Source, Step as S, Term as T}; #steps })
}

struct Table<'a> {
    slots: &'a Slots,
}

impl Table<'_> {
    fn block(&self, block: &Block) -> TokenStream {
        let steps = block.iter().filter_map(|stmt| self.step(stmt));
        quote!(&[#(#steps),*])
    }

    fn optional(&self, expr: Option<&Expr>) -> TokenStream {
        expr.map_or_else(|| quote!(T::Unknown(&[])), |expr| self.term(expr))
    }

    fn step(&self, stmt: &Stmt) -> Option<TokenStream> {
        let exprs = || stmt.exprs().into_iter().map(|expr| self.term(expr));
        Some(match stmt {
            Stmt::Comment(_) | Stmt::Barrier(_) | Stmt::Extent(..) | Stmt::Lanes(_) => return None,
            Stmt::Let(var, value) => {
                let value = self.optional(value.as_ref());
                quote!(S::Set(#var, &[], #value))
            }
            Stmt::Assign(place, value) => {
                let Root::Var(var) = place.root else { return None };
                let (fields, value) = (place.fields.iter().map(|field| field.0), self.term(value));
                quote!(S::Set(#var, &[#(#fields),*], #value))
            }
            Stmt::Store(element, value) | Stmt::Bin(element, value) => {
                let (element, value) = (self.element(element), self.term(value));
                quote!(S::Store(#element, #value))
            }
            Stmt::Accumulate(_, value) => {
                let value = self.term(value);
                quote!(S::Evaluate(#value))
            }
            Stmt::Atomic(atomic) => {
                let (var, element) = (atomic.result, self.element(&atomic.element));
                let operands = atomic.operands.iter().map(|operand| self.term(operand));
                quote!(S::Set(#var, &[], T::Unknown(&[T::Load(&#element), #(#operands),*])))
            }
            Stmt::Call(call) => {
                let (result, callee, values) = (call.result, call.callee, exprs());
                let arrays = call.arguments.iter().filter_map(|argument| match argument {
                    Argument::Array { array, .. } => Some(self.array(array)),
                    Argument::Value(_) => None,
                });
                quote!(S::Call { result: #result, callee: #callee, values: &[#(#values),*], arrays: &[#(#arrays),*] })
            }
            Stmt::If(condition, then, otherwise) => {
                let (condition, then, otherwise) =
                    (self.term(condition), self.block(then), self.block(otherwise));
                quote!(S::If(#condition, #then, #otherwise))
            }
            Stmt::While(condition, body) => {
                let (condition, changes, body) =
                    (self.term(condition), changes(body), self.block(body));
                quote!(S::While { condition: #condition, changes: #changes, body: #body })
            }
            Stmt::For(steps, body) => {
                let (var, inclusive, from_end) =
                    (steps.var, steps.inclusive, steps.order == Order::Down);
                let (bounds, changes, body) = (exprs(), changes(body), self.block(body));
                quote!(S::For { var: #var, bounds: &[#(#bounds),*], inclusive: #inclusive, from_end: #from_end, changes: #changes, body: #body })
            }
            Stmt::Break => quote!(S::Break),
            Stmt::Return(value) => {
                let value = self.optional(value.as_ref());
                quote!(S::Return(#value))
            }
            Stmt::Fail(site, _) => quote!(S::Fail(#site)),
        })
    }

    fn array(&self, array: &ArrayRef) -> TokenStream {
        match array {
            ArrayRef::Param(id) => quote!(Source::Param(#id)),
            ArrayRef::Place(Place { ty, .. }) => {
                let slot = self.slots.of(*ty);
                quote!(Source::Value(#slot))
            }
        }
    }

    fn element(&self, element: &Element) -> TokenStream {
        let (array, index, site) =
            (self.array(&element.array), self.term(&element.index), element.site);
        quote!(Element { array: #array, index: #index, site: #site })
    }

    fn term(&self, expr: &Expr) -> TokenStream {
        let slot = self.slots.of(expr.ty);
        let operands = || {
            let operands = expr.operands().iter().map(|operand| self.term(operand));
            quote!(&[#(#operands),*])
        };
        match &expr.kind {
            ExprKind::Int(value) => quote!(T::Int(#slot, #value)),
            ExprKind::Const(id) => quote!(T::Const(#id)),
            ExprKind::Var(var) => quote!(T::Var(#slot, #var)),
            ExprKind::Id(id, dimension) => {
                let id = format_ident!("{}", format!("{id:?}"));
                quote!(T::Id(Id::#id, #dimension))
            }
            ExprKind::Len(array) => {
                let array = self.array(array);
                quote!(T::Len(#array))
            }
            ExprKind::Load(element) => {
                let element = self.element(element);
                quote!(T::As(#slot, &T::Load(&#element)))
            }
            ExprKind::Op(op) => {
                let (name, on, operands) = (op.name, self.slots.of(op.on), operands());
                let (first, end) = (op.sites.start, op.sites.end);
                quote!(T::Op { name: #name, on: #on, result: #slot, operands: #operands, sites: (#first, #end) })
            }
            ExprKind::Cast(from) => {
                let from = self.term(from);
                quote!(T::As(#slot, &#from))
            }
            ExprKind::ShortCircuit(is_and, _) => {
                let operands = operands();
                quote!(T::ShortCircuit(#is_and, #operands))
            }
            ExprKind::Tuple(_) => {
                let operands = operands();
                quote!(T::Tuple(#operands))
            }
            ExprKind::Field(base, position) => {
                let base = self.term(base);
                quote!(T::Field(#slot, &#base, #position))
            }
            _ => {
                let operands = operands();
                quote!(T::Unknown(#operands))
            }
        }
    }
}

/// The variables from outside a loop that its body assigns.
fn changes(body: &Block) -> TokenStream {
    let (mut assigned, mut declared) = (BTreeSet::new(), BTreeSet::new());
    each_stmt(body, &mut |stmt| {
        assigned.extend(stmt.assigns());
        declared.extend(stmt.declares());
    });
    let outer = assigned.difference(&declared);
    quote!(&[#(#outer),*])
}
