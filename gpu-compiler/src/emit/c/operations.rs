//! Operators and methods, with the checks that a variant keeps.

use super::c_types::scalar_name;
use super::writer::{Scope, Writer};
use crate::ScalarType;
use crate::ir::{Site, Ty};
use crate::library::Source;
use crate::operations::Primitive;
use crate::template::Text;

impl Writer<'_> {
    /// The C operator that means exactly what the primitive does for this type.
    pub(super) fn operator(&self, primitive: Primitive, ty: ScalarType) -> Option<&'static str> {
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
            None => self.routine(&Source::OfAggregates(primitive, on)),
            Some(ty) if sites.is_empty() => self.primitive(primitive, ty),
            Some(ty) => {
                arguments.insert(0, "fault".to_owned());
                arguments.extend(
                    sites
                        .iter()
                        .filter(|it| it.predicate.is_some())
                        .map(|site| format!("{}u", site.number())),
                );
                let predicates = sites.iter().filter_map(|site| site.predicate).collect();
                self.routine(&Source::Checked(primitive, ty, predicates))
            }
        };
        format!("{function}({})", arguments.join(", "))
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
