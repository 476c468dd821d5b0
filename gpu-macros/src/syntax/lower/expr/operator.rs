//! Lowers operators, which are the primitives' or else those of marked types.
//!
//! Where both operands are known to be primitives, they and the result share a slot. Otherwise each
//! has its own, and the operation names a callee that rustc finds from them.

use crate::ir::{Callee, Expr, ExprKind, Fact, Op, Ty};
use crate::operations::{BOOL, METHODS, Primitive};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::operand::Operand;
use crate::syntax::tree::owner_name;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;

/// Each operator, its trait, that trait's method, and the method of its assigning form.
pub const OPERATORS: [(&str, &str, &str, &str); 17] = [
    ("+", "Add", "add", "add_assign"),
    ("-", "Sub", "sub", "sub_assign"),
    ("*", "Mul", "mul", "mul_assign"),
    ("/", "Div", "div", "div_assign"),
    ("%", "Rem", "rem", "rem_assign"),
    ("&", "BitAnd", "bitand", "bitand_assign"),
    ("|", "BitOr", "bitor", "bitor_assign"),
    ("^", "BitXor", "bitxor", "bitxor_assign"),
    ("<<", "Shl", "shl", "shl_assign"),
    (">>", "Shr", "shr", "shr_assign"),
    ("-x", "Neg", "neg", ""),
    ("!x", "Not", "not", ""),
    ("==", "PartialEq", "eq", ""),
    ("<", "PartialOrd", "lt", ""),
    ("<=", "PartialOrd", "le", ""),
    (">", "PartialOrd", "gt", ""),
    (">=", "PartialOrd", "ge", ""),
];

/// The comparisons that say what `Ord::cmp` gives, each with the operator that a primitive has for it.
pub const ORDERINGS: [(&str, &str); 2] = [("<", "precedes"), (">", "exceeds")];

/// The methods through which kernels use the operator trait of this name.
pub fn methods_of_trait(name: &str) -> Vec<&'static str> {
    let method = |row: &(_, &str, &'static str, &'static str)| match name.strip_prefix(row.1)? {
        "" => Some(row.2),
        "Assign" => Some(row.3),
        _ => None,
    };
    let of_ord = ORDERINGS.iter().filter(|_| name == "Ord").map(|row| row.1);
    OPERATORS.iter().filter_map(method).chain(of_ord).collect()
}

/// How the operator is written whose trait has a method of this name.
pub fn symbol_of_method(name: &str) -> Option<String> {
    let row = OPERATORS.iter().find(|row| name == row.2 || name == row.3)?;
    Some(format!("{}{}", row.0.trim_end_matches('x'), if name == row.3 { "=" } else { "" }))
}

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
            lowered.push((self.copied(operand, span)?, self.block.len()));
        }
        let values = self.values_in_order(lowered);
        Some(match (METHODS[symbol].parts[0].is_comparison(), <[Expr; 2]>::try_from(values)) {
            (true, Ok(sides)) => {
                // Only an `impl` of the user's own compares a value with a reference.
                let is_item = sides.iter().any(|it| self.either_items.constant_of(it).is_some());
                for side in sides.iter().filter(|_| matches!(references, 1 | 2) && !is_item) {
                    self.assume_primitive(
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
        self.confirm_same_item(
            quote!(<::core::primitive::i8 as ::core::ops::#owner>::#method),
            path,
        );
        let operands = self.operands_in_order(&it.args);
        self.any_operator(symbol, operands, Gives::Node(node), node.span())
    }

    pub fn compared(&mut self, symbol: &str, sides: [Expr; 2], span: Span) -> Expr {
        if symbol == "!=" && !sides.iter().all(|it| self.is_scalar(it.ty)) {
            let is_equal = self.compared("==", sides, span);
            return self.compute(Primitive::not, [is_equal]);
        }
        self.overloaded(symbol, sides.into(), 0, Gives::Truth, span)
    }

    /// Whether `Ord::cmp` gives `Less`, for `<`, or `Greater`, for `>`.
    pub fn by_ord(&mut self, symbol: &str, sides: [Expr; 2], span: Span) -> Expr {
        self.unify(sides[0].ty, sides[1].ty);
        self.assume_ord_is_known(sides[0].ty, span);
        self.overloaded(symbol, sides.into(), 0, Gives::Order, span)
    }

    /// A comparison of one type, which must go field by field.
    pub fn ordered(&mut self, primitive: Primitive, sides: [Expr; 2], span: Span) -> Expr {
        if !sides.iter().any(|it| self.has(it.ty, Fact::Scalar)) {
            self.require_of_type(sides[0].ty, "compares_fields", span);
        }
        self.compute(primitive, sides)
    }

    fn overloaded(
        &mut self,
        symbol: &str,
        operands: Vec<Expr>,
        references: u8,
        gives: Gives,
        span: Span,
    ) -> Expr {
        let types = [operands[0].ty, operands[operands.len() - 1].ty];
        let is_never_made = types.iter().any(|ty| self.tables.types.is_open(*ty));
        let row = OPERATORS.iter().find(|row| row.0 == symbol);
        let Some(row) =
            row.filter(|_| !is_never_made && !types.iter().all(|ty| self.is_scalar(*ty)))
        else {
            return self.operator(symbol, operands, span);
        };
        let name = match gives {
            Gives::Left => row.3,
            Gives::Order => ORDERINGS[usize::from(symbol == ">")].1,
            _ => row.2,
        };
        let (callee, result) = self.operator_callee(name, references, types, gives, span);
        let method = &METHODS[symbol];
        if !method.parts[0].is_comparison() {
            operands.iter().for_each(|it| self.assume_operand_is_value(it, callee, span));
        }
        if method.family & BOOL == 0 {
            types.iter().for_each(|ty| self.note(*ty, Fact::Arithmetic));
        }
        if types.iter().any(|ty| self.has(*ty, Fact::Float)) {
            let alike =
                types.into_iter().chain((!method.parts[0].is_comparison()).then_some(result));
            alike.for_each(|ty| self.note(ty, Fact::Float));
        }
        let (primitive, sites) = (method.parts[0], self.sites_of(method, types[0], span));
        let (overload, line) = (Some(callee), self.call_line(span));
        Expr::new(
            result,
            ExprKind::Op(Op { primitive, on: types[0], operands, sites, overload, line }),
        )
    }

    /// One operator on the same types has one callee and one type of result.
    fn operator_callee(
        &mut self,
        name: &'static str,
        borrowed: u8,
        types: [Ty; 2],
        gives: Gives,
        span: Span,
    ) -> (usize, Ty) {
        let known = self.overloads.iter().copied().find(|(callee, _)| {
            matches!(&self.tables.callees[*callee], Callee::Operator { method, references, operands, .. }
                if (*method, *references) == (name, borrowed) && (0..2).all(|at| self.tables.types.are_same(operands[at], types[at])))
        });
        known.unwrap_or_else(|| {
            let result = match gives {
                Gives::Node(node) => self.witnessed(node),
                Gives::Left => types[0],
                Gives::Truth | Gives::Order => self.known_type(ScalarType::Bool),
            };
            self.tables.callees.push(Callee::Operator {
                method: name,
                references: borrowed,
                operands: types,
                span,
            });
            self.overloads.push((self.tables.callees.len() - 1, result));
            (self.tables.callees.len() - 1, result)
        })
    }
}
