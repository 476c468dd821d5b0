//! Lowers the operators and methods of the primitives.

use super::lower::Lower;
use super::refusal;
use crate::ir::{Expr, ExprKind, Op, Ty};
use crate::operations::{BOOL, BYTE, FLOAT, Kind, METHODS, Method, Primitive, nearest_method};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;

impl Lower {
    pub fn method_call(&mut self, node: &syn::Expr, it: &syn::ExprMethodCall) -> Option<Expr> {
        let name = it.method.to_string();
        if matches!(name.as_str(), "len" | "is_empty") && it.args.is_empty() {
            let (array, element) = self.array(&it.receiver)?;
            match self.is_capture(&it.receiver) {
                true => self.capture_measured(&it.receiver, &it.method),
                false => self.assume_standard_length(&array, element, &it.method),
            }
            let len = Expr::new(self.known(ScalarType::Usize), ExprKind::Len(array));
            if name == "len" {
                return Some(len);
            }
            let zero = self.literal(ScalarType::Usize, 0);
            return Some(self.operator("==", vec![len, zero], node.span()));
        }
        if self.is_atomic_element(&it.receiver) {
            return self.atomic(it);
        }
        match (name.as_str(), it.args.len()) {
            ("cast" | "into", 0) => Some(self.conversion(node, &it.method, &it.receiver)),
            ("is_ok" | "is_err", 0) => {
                let outcome = self.expr(&it.receiver)?;
                self.assume_standard_outcome(it, outcome.ty);
                let ok =
                    Expr::new(self.known(ScalarType::Bool), ExprKind::Field(Box::new(outcome), 0));
                Some(if name == "is_ok" { ok } else { self.operator("!x", vec![ok], node.span()) })
            }
            _ => match METHODS.get(name.as_str()).filter(|method| !method.is_constructor()) {
                Some(method) => {
                    let operands = [&*it.receiver].into_iter().chain(&it.args).collect();
                    self.method(node, method, &it.method, operands)
                }
                None => self.unknown_method(it),
            },
        }
    }

    /// `T::name(..)`, where `T` looks like a type.
    pub fn associated_call(
        &mut self,
        node: &syn::Expr,
        name: &syn::Ident,
        operands: Vec<&syn::Expr>,
    ) -> Option<Expr> {
        match (name.to_string().as_str(), &operands[..]) {
            ("from" | "cast", [operand]) => Some(self.conversion(node, name, operand)),
            (text, _) => match METHODS.get(text) {
                Some(method) => self.method(node, method, name, operands),
                None => self.refuse(
                    name,
                    format!("{}, or call a free function marked `#[device]`", unknown(text)),
                ),
            },
        }
    }

    fn conversion(&mut self, node: &syn::Expr, name: &syn::Ident, operand: &syn::Expr) -> Expr {
        let (ty, operand) = (self.witnessed(node), self.value(operand));
        self.assume_standard_method((node, name), None, vec![operand.ty], ty);
        Expr::new(ty, ExprKind::Cast(Box::new(operand)))
    }

    fn unknown_method(&mut self, it: &syn::ExprMethodCall) -> Option<Expr> {
        // In `a.iter().map(f).sum()` only the first call is the mistake.
        let before = self.refusals();
        let is_array = self.names_array(&it.receiver);
        let is_range = matches!(super::lower::bare(&it.receiver), syn::Expr::Range(_));
        if !is_array && !is_range {
            self.expr(&it.receiver);
        }
        if self.refusals() > before {
            return None;
        }
        let name = it.method.to_string();
        let message = if is_range && name == "contains" {
            "`contains` is not supported in kernels; compare with the bounds".to_owned()
        } else if is_range || name.contains("iter") {
            refusal::ITERATORS.to_owned()
        } else if is_array {
            format!("`{name}` is not supported on a kernel's arrays; use `a[i]` and `a.len()`")
        } else if name.starts_with("checked_") {
            let other = name.replacen("checked_", "overflowing_", 1);
            let nearest = nearest_method(&other);
            format!("`{name}` returns an `Option`, which kernels do not support; use `{nearest}`")
        } else {
            unknown(&name)
        };
        self.refuse(&it.method, message)
    }

    fn method(
        &mut self,
        node: &syn::Expr,
        method: &'static Method,
        name: &syn::Ident,
        operands: Vec<&syn::Expr>,
    ) -> Option<Expr> {
        let (wanted, given) = (method.params().len(), operands.len());
        if let Some(array) = operands.first().filter(|first| self.names_array(first))
            && !method.is_constructor()
        {
            return self.refuse(array, refusal::ITERATORS);
        }
        let before = self.refusals();
        let mut operands = self.values(operands);
        if self.refusals() > before {
            return None;
        }
        if wanted != given {
            let message =
                format!("`{name}` takes {wanted} values, counting its receiver, not {given}");
            return self.refuse(name, message);
        }
        let on = if method.is_constructor() { self.witnessed(node) } else { operands[0].ty };
        // Nothing comes ahead of the method of a primitive that takes it by value.
        let is_inherent = matches!(node, syn::Expr::MethodCall(_))
            && self.tables.types.is_primitive(on)
            && method.family != BYTE
            && method.name != "is_negative";
        let types = operands.iter().map(|operand| operand.ty).collect();
        let result = if let [first, second] = method.parts[..] {
            operands = operands.into_iter().map(|operand| self.settle(operand)).collect();
            let first = self.apply(method, first, on, operands.clone(), node.span());
            let first = self.settle(first);
            let second = self.primitive(second, on, operands);
            Expr::new(self.witnessed(node), ExprKind::Tuple(vec![first, second]))
        } else {
            self.apply(method, method.parts[0], on, operands, node.span())
        };
        if !is_inherent {
            self.assume_standard_method((node, name), Some(method), types, result.ty);
        }
        Some(result)
    }

    /// Applies an operator of the method table, such as `+` or `-x`.
    pub fn operator(&mut self, symbol: &str, operands: Vec<Expr>, span: Span) -> Expr {
        let (method, on) = (&METHODS[symbol], operands[0].ty);
        if method.family & BOOL == 0 {
            self.tables.types.mark_arithmetic(on);
        }
        self.apply(method, method.parts[0], on, operands, span)
    }

    fn apply(
        &mut self,
        method: &Method,
        primitive: Primitive,
        on: Ty,
        operands: Vec<Expr>,
        span: Span,
    ) -> Expr {
        if method.family == FLOAT {
            self.tables.types.mark_float(on);
        }
        let first_site = self.tables.sites.len();
        for check in method.checks {
            let id = self.site(span, on, check.message.to_owned());
            let site = &mut self.tables.sites[id];
            (site.predicate, site.debug_only) = (Some(check.predicate), check.debug_only);
        }
        let mut result = self.primitive(primitive, on, operands);
        if let ExprKind::Op(op) = &mut result.kind {
            op.sites = (first_site..self.tables.sites.len()).collect();
        }
        result
    }

    /// Applies a primitive with no checks.
    pub fn primitive(&mut self, primitive: Primitive, on: Ty, operands: Vec<Expr>) -> Expr {
        for (kind, operand) in primitive.definition().params.iter().zip(&operands) {
            if *kind != Kind::Count {
                let ty = self.type_of_kind(*kind, on);
                self.unify(operand.ty, ty);
            }
        }
        let ty = self.type_of_kind(primitive.definition().result, on);
        Expr::new(ty, ExprKind::Op(Op { primitive, on, operands, sites: Vec::new() }))
    }

    fn type_of_kind(&mut self, kind: Kind, on: Ty) -> Ty {
        match kind {
            Kind::Same | Kind::Count => on,
            Kind::Fixed(scalar) => self.known(scalar),
            Kind::Twin => self.derived(on, quote!(twin)),
            Kind::Unsigned => self.derived(on, quote!(unsigned)),
            Kind::Bytes => self.derived(on, quote!(bytes)),
        }
    }
}

fn unknown(name: &str) -> String {
    format!(
        "`{name}` is not a method that kernels support; the nearest is `{}`",
        nearest_method(name)
    )
}
