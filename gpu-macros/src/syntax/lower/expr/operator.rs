//! Lowers operators, which are the primitives' or else those of marked types.
//!
//! Where both operands are known to be primitives, they and the result share a slot. Otherwise each
//! has its own, and the operation names a callee that rustc finds from them.

use crate::builder::Operand;
use crate::ir::{Expr, ExprKind, Fact, Op};
use crate::operations::{BOOL, METHODS, OPERATORS, ORD_COMPARISONS, Primitive};
use crate::syntax::lower::Lower;
use crate::syntax::tree::owner_name;
use crate::syntax::witness::wrapping;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;

/// The operator that a call of a path such as `Add::add` stands for.
pub fn symbol_of(path: &syn::Path, arguments: usize) -> Option<&'static str> {
    let (owner, method) = (owner_name(path)?, &path.segments.last()?.ident);
    let &(symbol, ..) = OPERATORS.iter().find(|row| owner == row.1 && method == row.2)?;
    let it = &METHODS[symbol];
    (it.params().len() == arguments && !it.parts[0].is_comparison()).then_some(symbol)
}

/// Where the type of an operator's result comes from.
pub enum Gives<'a> {
    /// The witness, by wrapping this expression.
    Node(&'a syn::Expr),
    /// It is the assigning form, and gives its left side's new value.
    Left,
    /// The same, but it is a step of `Sum` or `Product`.
    Total,
    Truth,
    /// A `bool` too, but from `Ord::cmp`.
    Order,
}

impl Lower {
    /// Applies an operator of the method table, such as `+` or `-x`, to values or references.
    pub fn any_operator(
        &mut self,
        symbol: &str,
        operands: Vec<Operand>,
        gives: Gives,
        span: Span,
    ) -> Option<Expr> {
        let is_reference = operands.iter().map(|it| u8::from(matches!(it, Operand::Reference(..))));
        let references = is_reference.zip([1, 2]).map(|(is_one, bit)| is_one * bit).sum();
        let mut lowered = Vec::new();
        for operand in operands {
            lowered.push((self.copied(operand, span)?, self.ir.position()));
        }
        let values = self.ir.values_in_order(lowered);
        Some(match (METHODS[symbol].parts[0].is_comparison(), <[Expr; 2]>::try_from(values)) {
            (true, Ok(sides)) => {
                // Only an `impl` of the user's own compares a value with a reference.
                let is_item =
                    sides.iter().any(|it| self.scope.constant_of_item(it.variable()).is_some());
                for side in sides.iter().filter(|_| matches!(references, 1 | 2) && !is_item) {
                    self.confirm().primitive(
                        side.ty,
                        span,
                        "kernels cannot compare a value with a reference; write `*` before that",
                    );
                }
                self.compared(symbol, sides, span)
            }
            (_, values) => self.overloaded(
                symbol,
                values.map_or_else(|one| one, Vec::from),
                references,
                gives,
                span,
            ),
        })
    }

    /// `Add::add(a, b)` and its kin.
    pub fn operator_by_path(
        &mut self,
        symbol: &str,
        node: &syn::Expr,
        path: &syn::Path,
        it: &syn::ExprCall,
    ) -> Option<Expr> {
        let (owner, method) = (owner_name(path)?, &path.segments.last()?.ident);
        self.confirm()
            .same_item(quote!(<::core::primitive::i8 as ::core::ops::#owner>::#method), path);
        let operands = self.operands_in_order(&it.args);
        self.any_operator(symbol, operands, Gives::Node(node), node.span())
    }

    pub fn compared(&mut self, symbol: &str, sides: [Expr; 2], span: Span) -> Expr {
        if symbol == "!=" && !sides.iter().all(|it| self.ir.is_scalar(it.ty)) {
            let is_equal = self.compared("==", sides, span);
            return self.ir.compute(Primitive::not, [is_equal]);
        }
        self.overloaded(symbol, sides.into(), 0, Gives::Truth, span)
    }

    /// Whether `Ord::cmp` gives `Less`, for `<`, or `Greater`, for `>`.
    pub fn by_ord(&mut self, symbol: &str, sides: [Expr; 2], span: Span) -> Expr {
        self.ir.unify(sides[0].ty, sides[1].ty);
        self.confirm().ord_is_known(sides[0].ty, span);
        self.overloaded(symbol, sides.into(), 0, Gives::Order, span)
    }

    /// A comparison of one type, which must go field by field.
    pub fn ordered(&mut self, primitive: Primitive, sides: [Expr; 2], span: Span) -> Expr {
        if !sides.iter().any(|it| self.ir.has(it.ty, Fact::Scalar)) {
            self.witness.require_of_type(sides[0].ty, "compares_fields", span);
        }
        self.ir.compute(primitive, sides)
    }

    pub fn overloaded(
        &mut self,
        symbol: &str,
        operands: Vec<Expr>,
        references: u8,
        gives: Gives,
        span: Span,
    ) -> Expr {
        let types = [operands[0].ty, operands[operands.len() - 1].ty];
        let is_never_made = types.iter().any(|ty| self.ir.types().is_open(*ty));
        let row = OPERATORS.iter().find(|row| row.0 == symbol);
        let Some(row) =
            row.filter(|_| !is_never_made && !types.iter().all(|ty| self.ir.is_scalar(*ty)))
        else {
            return self.ir.operator(symbol, operands, span);
        };
        let name = match gives {
            Gives::Left => row.3,
            Gives::Total if symbol == "+" => "sum",
            Gives::Total => "product",
            Gives::Order => ORD_COMPARISONS[usize::from(symbol == ">")].1,
            _ => row.2,
        };
        let (callee, result) =
            self.ir.operator_callee(name, references, types, span, |ir| match gives {
                Gives::Node(node) => ir.add_type(wrapping(node)),
                Gives::Left | Gives::Total => types[0],
                Gives::Truth | Gives::Order => ir.known_type(ScalarType::Bool),
            });
        let method = &METHODS[symbol];
        if !method.parts[0].is_comparison() {
            operands.iter().for_each(|it| self.confirm().operand_is_value(it, callee, span));
        }
        if method.family & BOOL == 0 {
            types.iter().for_each(|ty| self.ir.note(*ty, Fact::Arithmetic));
        }
        if types.iter().any(|ty| self.ir.has(*ty, Fact::Float)) {
            let alike =
                types.into_iter().chain((!method.parts[0].is_comparison()).then_some(result));
            alike.for_each(|ty| self.ir.note(ty, Fact::Float));
        }
        let (primitive, sites) = (method.parts[0], self.ir.sites_of(method, types[0], span));
        let (overload, line) = (Some(callee), self.ir.call_line(span));
        Expr::new(
            result,
            ExprKind::Op(Op { primitive, on: types[0], operands, sites, overload, line }),
        )
    }
}
