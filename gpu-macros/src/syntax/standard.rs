//! Lowers the few functions and methods of std that are no primitive's, slice's or iterator's.

use super::location::Location;
use super::lower::Lower;
use super::operand::Operand;
use super::tree::{is_inclusive, owner_name, range_bounds, without_generics};
use crate::ir::{Expr, ExprKind, Fact};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use quote::quote;
use syn::spanned::Spanned;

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
        let (span, named) = (it.span(), without_generics(path));
        let (module, function) = (owner_name(path)?, &path.segments.last()?.ident);
        self.assume_same_item(
            quote!(::core::#module::#function::<::core::primitive::u8>),
            &named,
            path.span(),
        );
        let Ok([first, second]) = <[Operand; 2]>::try_from(self.operands_in_order(&it.args)) else {
            return self.refuse(path, format!("`{name}` takes two arguments"));
        };
        match (name, first, second) {
            ("swap" | "replace", Operand::Reference(target, _), _)
                if matches!(*target, Location::Operand(_)) =>
            {
                self.refuse(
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
                let (new, old) = (self.settle(new), self.load((*target).clone(), span)?);
                let old = self.settle(old);
                self.store(*target, new, span)?;
                Some(Operand::Value(old))
            }
            ("min" | "max", first, second) => {
                self.lesser_or_greater(name == "min", [first, second], span)
            }
            _ => self.refuse(&it.args[0], "pass `&mut` and the place"),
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
        let sides = if has_references { sides.map(|it| self.settled(it)) } else { sides };
        let [a, b] = sides.clone().map(|it| self.copied(it, span));
        if !has_references {
            return Some(Operand::Value(self.ordered(
                if is_min { Primitive::min } else { Primitive::max },
                [a?, b?],
                span,
            )));
        }
        let keeps_first =
            self.ordered(if is_min { Primitive::le } else { Primitive::gt }, [a?, b?], span);
        self.choose(keeps_first, sides.map(|it| (Vec::new(), Some(it))), span)
    }

    /// `(a..b).contains(&x)`.
    pub fn range_contains(&mut self, range: &syn::ExprRange, wanted: &syn::Expr) -> Option<Expr> {
        let bounds = range_bounds(range);
        let mut values = Vec::new();
        for operand in self.operands_in_order(bounds.chain([wanted])) {
            let value = self.copied(operand, wanted.span())?;
            values.push(self.settle(value));
        }
        let (wanted, mut bounds) = (values.pop()?, values.into_iter());
        let below = if is_inclusive(range.limits) { Primitive::le } else { Primitive::lt };
        let sides =
            [range.start.as_ref().map(|_| Primitive::ge), range.end.as_ref().map(|_| below)];
        let tests = sides.into_iter().flatten().zip(&mut bounds).map(|(comparison, bound)| {
            self.ordered(comparison, [wanted.clone(), bound], range.span())
        });
        let tests = tests.collect();
        self.join(true, tests).or_else(|| Some(self.boolean(true)))
    }

    /// One of [`COMPARISONS`].
    pub fn three_way(&mut self, name: &syn::Ident, sides: Vec<Operand>) -> Option<Operand> {
        let span = name.span();
        let sides =
            sides.into_iter().map(|it| self.copied(it, span).map(|value| self.settle(value)));
        let Ok([a, b]) = <[Expr; 2]>::try_from(sides.collect::<Option<Vec<_>>>()?) else {
            return self.refuse(name, format!("`{name}` compares two values"));
        };
        let [is_less, is_greater] = [[a.clone(), b.clone()], [b.clone(), a.clone()]].map(|sides| {
            let is_less = if name == "total_cmp" {
                self.is_totally_less(sides)
            } else {
                self.compared("<", sides, span)
            };
            self.settle(is_less)
        });
        if name == "total_cmp" && !self.has(a.ty, Fact::Scalar) {
            self.require_of_type(a.ty, "primitive_receiver", span);
        }
        let [less, greater] =
            [&is_less, &is_greater].map(|it| self.cast_to_scalar(it.clone(), ScalarType::U32));
        let one = self.literal(ScalarType::U32, 1);
        let raised = self.compute(Primitive::add, [one, greater]);
        let (variant, ty) = (
            self.compute(Primitive::sub, [raised, less]),
            self.given_type(quote!(::core::cmp::Ordering)),
        );
        let order = Operand::Value(self.record(Expr::new(ty, ExprKind::Zero), vec![(0, variant)]));
        if name != "partial_cmp" {
            return Some(order);
        }
        let is_at_least = self.compared(">=", [a, b], span);
        let is_some = self.join(false, vec![is_less, is_at_least])?;
        Some(self.settled(Operand::maybe(is_some, order)))
    }

    /// The order of `total_cmp`: that of the bits, reversed if either sign bit is set.
    fn is_totally_less(&mut self, sides: [Expr; 2]) -> Expr {
        let [a, b] = sides.map(|it| {
            let bits = self.compute(Primitive::to_bits, [it.clone()]);
            (self.settle(bits), self.compute(Primitive::is_sign_negative, [it]))
        });
        let has_sign = self.compute(Primitive::or, [a.1, b.1]);
        let (differ, is_below) = (
            self.compute(Primitive::ne, [a.0.clone(), b.0.clone()]),
            self.compute(Primitive::lt, [a.0, b.0]),
        );
        let flipped = self.compute(Primitive::xor, [is_below, has_sign]);
        self.compute(Primitive::and, [differ, flipped])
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
        let Ok(choice) = mac.parse_body_with(parser) else {
            return self.refuse(mac, "`matches!` takes a value and a pattern");
        };
        self.assume_standard_assertion(&mac.path, 2);
        let arguments: Vec<syn::Expr> = vec![choice, syn::parse_quote!(true)];
        let result = self.operand(&arguments[0]);
        self.edits.keep_macro(mac, arguments);
        result
    }
}
