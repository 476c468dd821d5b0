//! Lowers the few functions and methods of std that are no primitive's, slice's or iterator's.

use crate::builder::{Location, Operand};
use crate::ir::{Expr, ExprKind, Fact};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::tree::grouping::Regroup;
use crate::syntax::tree::{is_inclusive, range_bounds};
use gpu_compiler::ScalarType;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

/// Each function with its module. All take two arguments.
const FUNCTIONS: [(&str, &str); 4] =
    [("mem", "swap"), ("mem", "replace"), ("cmp", "min"), ("cmp", "max")];
pub const COMPARISONS: [(&str, usize); 3] = [("cmp", 1), ("partial_cmp", 1), ("total_cmp", 1)];

pub fn is_function_name(name: &str) -> bool {
    FUNCTIONS.iter().any(|it| it.1 == name)
}

/// The name of the function, if the path is written as one of [`FUNCTIONS`].
pub fn function_name(path: &syn::Path) -> Option<&'static str> {
    let names: Vec<_> = path.segments.iter().rev().map(|it| &it.ident).collect();
    let (&[name, module] | &[name, module, _]) = &names[..] else { return None };
    let is_std = names.get(2).is_none_or(|root| *root == "std" || *root == "core");
    FUNCTIONS.iter().find(|it| is_std && module == it.0 && name == it.1).map(|it| it.1)
}

impl Lower {
    pub fn standard_function(
        &mut self,
        name: &str,
        path: &syn::Path,
        it: &syn::ExprCall,
    ) -> Option<Operand> {
        let span = it.span();
        self.confirm().standard_function(path)?;
        let Ok([first, second]) = <[Operand; 2]>::try_from(self.operands_in_order(&it.args)) else {
            return self.errors.refuse(path, format!("`{name}` takes two arguments"));
        };
        match (name, first, second) {
            ("swap" | "replace", Operand::Reference(target, _), _)
                if matches!(*target, Location::Operand(_)) =>
            {
                self.errors.refuse(
                    &it.args[0],
                    "kernels cannot exchange references; exchange the values, as in `mem::swap(a, \
                     b)`",
                )
            }
            ("swap", Operand::Reference(a, _), Operand::Reference(b, _)) => {
                self.swap(*a, *b, span).and(None)
            }
            ("replace", Operand::Reference(target, _), new) => {
                let new = self.value_of(new, &it.args[1])?;
                let (new, old) = (self.ir.settle(new), self.load((*target).clone(), span)?);
                let old = self.ir.settle(old);
                self.store(*target, new, span)?;
                Some(Operand::Value(old))
            }
            ("min" | "max", first, second) => {
                self.lesser_or_greater(name == "min", [first, second], span)
            }
            _ => self.errors.refuse(&it.args[0], "pass `&mut` and the place"),
        }
    }

    /// `Ord::min` or `Ord::max`, of values or of references.
    pub fn lesser_or_greater(
        &mut self,
        is_min: bool,
        sides: [Operand; 2],
        span: proc_macro2::Span,
    ) -> Option<Operand> {
        let has_references = sides.iter().any(Operand::has_reference);
        let sides = if has_references { sides.map(|it| self.ir.settled(it)) } else { sides };
        let [a, b] = sides.clone().map(|it| self.copied(it, span));
        let ([a, b], choice) = ([a?, b?], if is_min { Primitive::min } else { Primitive::max });
        self.ir.unify(a.ty, b.ty);
        if self.ir.is_scalar(a.ty) && !has_references {
            return Some(Operand::Value(self.ir.compute(choice, [a, b])));
        }
        // Std's go by `<`, and a derived or marked `Ord` cannot replace them. The comparison whose
        // result is dropped confirms that the `Ord` is one of those.
        let [a, b] = [a, b].map(|it| self.ir.settle(it));
        self.by_ord(">", [a.clone(), b.clone()], span);
        let is_less = self.compared("<", [b.clone(), a.clone()], span);
        let (callee, mut sides) = (is_less.overload(), sides);
        if !has_references {
            sides = [&a, &b].map(|it| Operand::Value(it.clone()));
        }
        if is_min {
            sides.reverse();
        }
        let chosen = self.nested(|this| this.select(is_less, sides.map(Some), span));
        let Some(callee) = callee.filter(|_| !has_references) else {
            self.ir.extend(chosen.0);
            return chosen.1;
        };
        let (is_builtin, builtin) =
            (self.ir.callee_flag(callee, "is_builtin"), self.ir.compute(choice, [a, b]));
        self.choose(is_builtin, [(Vec::new(), Some(Operand::Value(builtin))), chosen], span)
    }

    /// `(a..b).contains(&x)`.
    pub fn range_contains(&mut self, range: &syn::ExprRange, wanted: &syn::Expr) -> Option<Expr> {
        let bounds = range_bounds(range);
        let mut values = Vec::new();
        for operand in self.operands_in_order(bounds.chain([wanted])) {
            let value = self.copied(operand, wanted.span())?;
            values.push(self.ir.settle(value));
        }
        let (wanted, mut bounds) = (values.pop()?, values.into_iter());
        let below = if is_inclusive(range.limits) { Primitive::le } else { Primitive::lt };
        let sides =
            [range.start.as_ref().map(|_| Primitive::ge), range.end.as_ref().map(|_| below)];
        let tests = sides.into_iter().flatten().zip(&mut bounds).map(|(comparison, bound)| {
            self.ordered(comparison, [wanted.clone(), bound], range.span())
        });
        let tests = tests.collect();
        self.ir.join(true, tests).or_else(|| Some(self.ir.boolean(true)))
    }

    /// One of [`COMPARISONS`].
    pub fn three_way(&mut self, name: &syn::Ident, sides: Vec<Operand>) -> Option<Operand> {
        let span = name.span();
        let sides =
            sides.into_iter().map(|it| self.copied(it, span).map(|value| self.ir.settle(value)));
        let Ok([a, b]) = <[Expr; 2]>::try_from(sides.collect::<Option<Vec<_>>>()?) else {
            return self.errors.refuse(name, format!("`{name}` compares two values"));
        };
        if name == "total_cmp" && !self.ir.has(a.ty, Fact::Scalar) {
            self.witness.require_of_type(a.ty, "primitive_receiver", span);
        }
        if name != "partial_cmp" {
            self.ir.unify(a.ty, b.ty);
        }
        let [is_less, is_greater] = [("<", [&a, &b]), (">", [&b, &a])].map(|(symbol, rising)| {
            let holds = match name.to_string().as_str() {
                "total_cmp" => self.ir.is_totally_less(rising.map(Expr::clone)),
                "cmp" => self.by_ord(symbol, [a.clone(), b.clone()], span),
                _ => self.compared(symbol, [a.clone(), b.clone()], span),
            };
            self.ir.settle(holds)
        });
        let [less, greater] =
            [&is_less, &is_greater].map(|it| self.ir.cast_to_scalar(it.clone(), ScalarType::U32));
        let one = self.ir.literal(ScalarType::U32, 1);
        let raised = self.ir.compute(Primitive::add, [one, greater]);
        let (variant, ty) = (
            self.ir.compute(Primitive::sub, [raised, less]),
            self.given_type(quote!(::core::cmp::Ordering)),
        );
        let order =
            Operand::Value(self.ir.record(Expr::new(ty, ExprKind::Zero), vec![(0, variant)]));
        if name != "partial_cmp" {
            return Some(order);
        }
        let is_at_least = self.compared(">=", [a, b], span);
        let is_some = self.ir.join(false, vec![is_less, is_at_least])?;
        Some(self.ir.settled(Operand::maybe(is_some, order)))
    }

    /// `matches!(value, pattern)`, as the `match` that it stands for.
    pub fn matches(&mut self, mac: &syn::Macro) -> Option<Operand> {
        let parser = |input: syn::parse::ParseStream| {
            let (value, _): (syn::Expr, syn::Token![,]) = (input.parse()?, input.parse()?);
            let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard = input
                .parse::<Option<syn::Token![if]>>()?
                .map(|_| input.parse::<syn::Expr>())
                .transpose()?;
            input.parse::<Option<syn::Token![,]>>()?;
            let guard = guard.map(|it| quote!(if #it));
            syn::parse2(
                quote!(match (#value) { #pattern #guard => true, #[allow(unreachable_patterns)] _ => false }),
            )
        };
        let Ok(mut choice) = mac.parse_body_with(parser) else {
            return self.errors.refuse(mac, "`matches!` takes a value and a pattern");
        };
        Regroup.visit_expr_mut(&mut choice);
        self.confirm().standard_macro(&mac.path, 2);
        let arguments: Vec<syn::Expr> = vec![choice, syn::parse_quote!(true)];
        let result = self.operand(&arguments[0]);
        self.witness.keep_macro(mac, arguments);
        result
    }
}
