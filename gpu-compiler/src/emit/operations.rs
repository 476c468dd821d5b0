//! Operators and methods, with the checks that a variant keeps.

use super::c_types::scalar_name;
use super::writer::{Scope, Writer};
use crate::ScalarType;
use crate::ir::{Site, Ty};
use crate::operations::Primitive;
use crate::template::Text;

impl Writer<'_> {
    /// The C operator that means exactly what the primitive does for this type.
    fn operator(&self, primitive: Primitive, ty: ScalarType) -> Option<&'static str> {
        use Primitive::*;
        let is_unpromoted = ty.size() >= 4;
        let is_hidden = self.hides_operands(ty);
        let is_exact = is_unpromoted && !ty.is_signed() && !is_hidden;
        let has_own_division = ty.is_float()
            && (self.kernel.options.fast_math || is_hidden || self.corrects_rounding(ty));
        Some(match primitive {
            add if is_exact => "+",
            sub if is_exact => "-",
            mul if is_exact => "*",
            div if is_unpromoted && !has_own_division => "/",
            rem if is_unpromoted && ty.is_int() => "%",
            neg if ty.is_float() => "-",
            not if ty == ScalarType::Bool => "!",
            and => "&",
            or => "|",
            xor => "^",
            eq => "==",
            ne => "!=",
            lt => "<",
            le => "<=",
            gt => ">",
            ge => ">=",
            _ => return None,
        })
    }

    pub fn operation(
        &mut self,
        scope: &mut Scope,
        primitive: Primitive,
        on: Ty,
        sites: &[&Site],
        operands: &[Text],
        is_bare: bool,
    ) -> String {
        let on = scope.type_of(on);
        if let Some(operator) =
            on.scalar().filter(|_| sites.is_empty()).and_then(|ty| self.operator(primitive, ty))
        {
            let text = match &operands.iter().map(|it| self.fill(scope, it)).collect::<Vec<_>>()[..]
            {
                [only] => format!("{operator}{only}"),
                both => both.join(&format!(" {operator} ")),
            };
            return if is_bare { text } else { format!("({text})") };
        }
        let mut arguments = self.all_bare(scope, operands);
        let function = match on.scalar() {
            None if primitive.is_choice() => self.choice(primitive, &on),
            None => self.comparison(primitive, &on),
            Some(ty) if sites.is_empty() => self.primitive(primitive, ty),
            Some(ty) => {
                arguments.push("fault".to_owned());
                arguments.extend(sites.iter().map(|site| format!("{}u", site.number())));
                self.checked(
                    primitive,
                    ty,
                    &sites.iter().filter_map(|site| site.predicate).collect::<Vec<_>>(),
                )
            }
        };
        format!("{function}({})", arguments.join(", "))
    }

    /// A function that tests the predicates in order, and applies the primitive if none holds.
    /// The tests come first, since compilers delete a test of a divisor that follows the division.
    fn checked(
        &mut self,
        primitive: Primitive,
        ty: ScalarType,
        predicates: &[Primitive],
    ) -> String {
        let unless: Vec<&str> = predicates.iter().map(|it| it.name()).collect();
        let name = format!("rs_{}_{}_unless_{}", primitive.name(), ty.name(), unless.join("_or_"));
        self.define(name.clone(), |this| {
            let definition = primitive.definition();
            let names = &["a", "b", "c", "d"].map(str::to_owned)[..definition.params.len()];
            let typed = definition.params.iter().zip(names);
            let mut parameters: Vec<String> = typed.map(|(kind, name)| format!("{} {name}", this.type_name(&kind.of(ty)))).collect();
            parameters.push("Fault* fault".to_owned());
            let shown = &names[primitive.shown_operands()];
            let (all, mut tests) = (names.join(", "), String::new());
            for (position, predicate) in predicates.iter().enumerate() {
                let site = format!("site{position}");
                let (is_wanted, holds) = (this.common("checks"), this.primitive(*predicate, ty));
                let fail = this.fail(&site, Some(ty), shown);
                tests += &format!("    if ({is_wanted}(fault, {site}) && {holds}({all})) {{ {fail}; return 0; }}\n");
                parameters.push(format!("uint {site}"));
            }
            let (result, applied) = (this.type_name(&definition.result.of(ty)), this.primitive(primitive, ty));
            format!("{result} {name}({}) {{\n{tests}    return {applied}({all});\n}}", parameters.join(", "))
        })
    }

    /// Notes a fault. Only scalars are recorded for its message.
    pub fn fail(&mut self, site: &str, ty: Option<ScalarType>, values: &[String]) -> String {
        let shown = match (ty, values) {
            (Some(ty), [left, right]) => {
                let (word, name) = (self.primitive(Primitive::to_word, ty), scalar_name(ty));
                format!("{word}(({name})({left})), {word}(({name})({right}))")
            }
            _ => "0, 0".to_owned(),
        };
        format!("{}(fault, {site}, {shown})", self.common("fail"))
    }
}
