//! Operators and methods, with the checks that a form keeps.

use super::c_types::scalar_name;
use super::holes::{Scope, call};
use super::program::Program;
use crate::value::{ScalarType, Type};
use std::ops::Range;

/// The C operator that means exactly what the primitive does for this type.
fn infix(name: &str, ty: ScalarType, has_own_float_division: bool) -> Option<&'static str> {
    let is_unpromoted = ty.size() >= 4;
    let is_exact = is_unpromoted && !ty.is_signed();
    Some(match name {
        "add" if is_exact => "+",
        "sub" if is_exact => "-",
        "mul" if is_exact => "*",
        "div" if is_unpromoted && !(has_own_float_division && ty.is_float()) => "/",
        "rem" if is_unpromoted && ty.is_int() => "%",
        "and" => "&",
        "or" => "|",
        "xor" => "^",
        "eq" => "==",
        "ne" => "!=",
        "lt" => "<",
        "le" => "<=",
        "gt" => ">",
        "ge" => ">=",
        _ => return None,
    })
}

impl Program<'_> {
    pub fn operation(
        &mut self,
        scope: &Scope,
        name: &str,
        on: &Type,
        sites: Range<usize>,
        operands: &[String],
    ) -> String {
        let Some(ty) = on.scalar() else { return call(&self.comparison(name, on), operands) };
        let kept: Vec<usize> = sites.filter(|site| scope.keeps(*site)).collect();
        if !kept.is_empty() {
            let sites = kept.iter().map(|site| format!("{}u", self.site(scope, *site)));
            let arguments: Vec<String> =
                operands.iter().cloned().chain(["fault".to_owned()]).chain(sites).collect();
            let predicates: Vec<&str> =
                kept.iter().map(|site| scope.function.definition.sites[*site].predicate).collect();
            return call(&self.checked(name, ty, &predicates), &arguments);
        }
        let has_own_float_division =
            self.instance.kernel.fast_math || !self.target.is_gpu || self.corrects_rounding(ty);
        match (name, operands, infix(name, ty, has_own_float_division)) {
            (_, [a, b], Some(operator)) => format!("({a} {operator} {b})"),
            ("neg", [a], _) if ty.is_float() => format!("(-{a})"),
            ("not", [a], _) if ty == ScalarType::Bool => format!("(!{a})"),
            _ => call(&self.prelude(name, ty), operands),
        }
    }

    /// A function that tests the predicates in order, and applies the primitive if none holds.
    /// The tests come first, since compilers delete a test of a divisor that follows the division.
    fn checked(&mut self, name: &str, ty: ScalarType, predicates: &[&str]) -> String {
        let c_name = format!("rs_{name}_{}_unless_{}", ty.name(), predicates.join("_or_"));
        self.define(c_name.clone(), |this| {
            let (result, parameters) = this.prelude_signature(name, ty);
            let names: Vec<&str> = parameters.iter().filter_map(|it| it.rsplit(' ').next()).collect();
            let (all, fail) = (names.join(", "), this.common("fail"));
            // Only `clamp` shows values: its bounds.
            let shown = match names[..] {
                [_, low, high] => format!("{}, {}", this.word(ty, low), this.word(ty, high)),
                _ => "0, 0".to_owned(),
            };
            let mut text = format!("{result} {c_name}({}, Fault* fault", parameters.join(", "));
            let mut tests = String::new();
            for (at, predicate) in predicates.iter().enumerate() {
                text += &format!(", uint site{at}");
                let predicate = this.prelude(predicate, ty);
                tests += &format!("    if ({predicate}({all})) {{ {fail}(fault, site{at}, {shown}); return 0; }}\n");
            }
            format!("{text}) {{\n{tests}    return {}({all});\n}}", this.prelude(name, ty))
        })
    }

    /// A scalar's bits, for a fault's record.
    fn word(&mut self, ty: ScalarType, value: &str) -> String {
        format!("{}(({}){value})", self.prelude("to_bits", ty), scalar_name(ty))
    }

    pub fn fail(&mut self, scope: &Scope, site: usize, values: &[String]) -> String {
        let ty = scope.function.types[scope.function.definition.sites[site].slot].scalar();
        let shown = match (ty, values) {
            (Some(ty), [left, right]) => {
                format!("{}, {}", self.word(ty, left), self.word(ty, right))
            }
            _ => "0, 0".to_owned(),
        };
        format!("{}(fault, {}u, {shown})", self.common("fail"), self.site(scope, site))
    }
}
