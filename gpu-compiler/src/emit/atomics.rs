//! Atomic accesses.

use super::c_types::{literal, scalar_name};
use super::fill::FilledAccess;
use super::prelude::Use;
use super::writer::Writer;
use crate::ir::AtomicMethod;
use crate::operations::Primitive;
use crate::template::Space;
use crate::{Reduction, ScalarType};

/// That of an element or of its field. An access of a field has no check.
fn address(FilledAccess { pointer, index, fields, .. }: &FilledAccess) -> String {
    let path: String = fields.iter().map(|at| format!(".f{at}")).collect();
    if path.is_empty() {
        format!("{pointer} + ({index})")
    } else {
        format!("&{pointer}[{index}]{path}")
    }
}

impl Writer<'_> {
    /// The function that takes an element's address and the method's values.
    fn atomic_function(&mut self, method: AtomicMethod, wanted: Use) -> String {
        let (ty, is_wide) = (wanted.ty, wanted.ty.size() == 8);
        let is_own = wanted.space == Some(Space::Own);
        let primitive = match method {
            AtomicMethod::AddTogether if !is_wide && self.target.has_matrix_units => {
                return self.prelude("add_together", wanted);
            }
            AtomicMethod::Load | AtomicMethod::AddTogether => Primitive::add,
            AtomicMethod::Fetch(primitive) => primitive,
            AtomicMethod::Combine(
                reduction @ (Reduction::Add | Reduction::And | Reduction::Or | Reduction::Xor),
            ) if is_wide && ty.is_int() && !self.target.has_64_bit_atomics && !is_own => {
                return self
                    .prelude(&format!("{}_in_halves", reduction.primitive().name()), wanted);
            }
            AtomicMethod::Combine(reduction) => reduction.on_values_of(ty),
            AtomicMethod::Swap | AtomicMethod::CompareExchange => {
                self.needs_wide_atomics |= is_wide;
                let name = if method == AtomicMethod::Swap { "xchg" } else { "cmpxchg" };
                return format!("{}_{name}", if is_wide { "atom" } else { "atomic" });
            }
        };
        if is_own {
            return self.prelude("update_own", Use { operation: Some(primitive), ..wanted });
        }
        self.needs_wide_atomics |= is_wide;
        match (primitive, ty.is_int().then(|| ty.size())) {
            (Primitive::add | Primitive::sub, Some(8)) => format!("atom_{}", primitive.name()),
            (Primitive::mul | Primitive::nand, _) | (_, None | Some(1 | 2 | 8)) => self.prelude(
                if is_wide { "update_wide" } else { "update" },
                Use { operation: Some(primitive), ..wanted },
            ),
            _ => format!("atomic_{}", primitive.name()),
        }
    }

    /// An addition to a float or a narrow bin whose time does not grow with the threads that meet there.
    fn add_at_once(&mut self, access: &FilledAccess, wanted: Use, term: &str) -> Option<String> {
        let FilledAccess { len, index, space, .. } = access;
        let is_global = *space == Space::Global;
        let (name, left) = match wanted.ty {
            ScalarType::F32 if is_global && self.target.has_warps => ("add_single", None),
            // Some of the cards that have no matrix units lack it.
            ScalarType::F64 if is_global && self.target.has_matrix_units => ("add_double", None),
            ty if ty.is_float() && !is_global && self.target.has_matrix_units => {
                ("add_locally", None)
            }
            ty if ty.is_int()
                && ty.size() < 4
                && *space != Space::Own
                && access.fields.is_empty() =>
            {
                // A group's own bins fill their last word.
                (
                    "add_in_word",
                    Some(if is_global { format!(", {len} - ({index})") } else { ", 4".into() }),
                )
            }
            _ => return None,
        };
        let function = self.prelude(name, Use { operation: Some(Primitive::add), ..wanted });
        Some(format!("{function}({}, {term}{})", address(access), left.unwrap_or_default()))
    }

    /// Calls a function that checks the index, if the access has a check, and makes the access.
    pub fn atomic(
        &mut self,
        method: AtomicMethod,
        access: &FilledAccess,
        values: &[String],
    ) -> String {
        let FilledAccess { pointer, len, index, site, result, .. } = access;
        let scalar =
            access.fields.iter().fold(&access.element, |ty, at| &ty.fields()[*at]).scalar();
        let wanted =
            &Use { space: Some(access.space), ..scalar.expect("an atomic is a scalar").into() };
        if let (AtomicMethod::Combine(Reduction::Add), None, [term]) = (method, site, values)
            && let Some(addition) = self.add_at_once(access, *wanted, term)
        {
            return addition;
        }
        let (function, element) = (self.atomic_function(method, *wanted), scalar_name(wanted.ty));
        let zero = [literal(wanted.ty, 0)];
        let values = (if method == AtomicMethod::Load { &zero } else { values }).join(", ");
        if site.is_none() && method != AtomicMethod::CompareExchange {
            return format!("{function}({}, {values})", address(access));
        }
        let (operands, work) = if method == AtomicMethod::CompareExchange {
            let outcome =
                self.tuple(result, &["earlier == expected", "earlier"].map(str::to_owned));
            let work = format!(
                "{element} earlier = {function}(array + index, expected, value);\n    return {outcome};"
            );
            (format!("{element} expected, {element} value"), work)
        } else {
            (format!("{element} value"), format!("return {function}(array + index, value);"))
        };
        let (suffix, parameters, test, arguments) = match site {
            None => Default::default(),
            Some(site) => (
                "_checked",
                ", ulong len, Fault* fault, uint site",
                format!(
                    "if (!{}(index, len, fault, site)) return {};\n    ",
                    self.common("in_bounds"),
                    self.zero(result)
                ),
                format!(", {len}, fault, {site}u"),
            ),
        };
        let space = self.space_name(access.space);
        let (name, result) =
            (format!("rs_{function}_{}_{space}{suffix}", wanted.ty.name()), self.type_name(result));
        let text = format!(
            "{result} {name}(__{space} {element}* array, ulong index, {operands}{parameters}) {{\n    {test}{work}\n}}"
        );
        format!("{}({pointer}, {index}, {values}{arguments})", self.define(name, |_| text))
    }
}
