//! Atomic accesses.

use super::c_types::{literal, scalar_name};
use super::fill::FilledAccess;
use super::writer::Writer;
use crate::ir::AtomicMethod;
use crate::library::{AtomicForm, Use};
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
        let is_wide = wanted.ty.size() == 8;
        match method {
            AtomicMethod::AddTogether if !is_wide && self.target.has_matrix_units => {
                return self.prelude("add_together", wanted);
            }
            AtomicMethod::Combine(reduction) if wanted.space == Some(Space::Own) => {
                return self
                    .prelude("update_own", wanted.applying(reduction.on_values_of(wanted.ty)));
            }
            _ => {}
        }
        let form = AtomicForm::of(method, wanted.ty, false, self.target);
        self.needs_wide_atomics |= is_wide && !matches!(form, AtomicForm::InHalves(_));
        let instruction = match form {
            AtomicForm::Swap => "xchg",
            AtomicForm::CompareExchange => "cmpxchg",
            AtomicForm::Instruction(primitive) => primitive.name(),
            AtomicForm::Retried(it) => return self.prelude("update", wanted.applying(it)),
            AtomicForm::InHalves(it) => return self.prelude("in_halves", wanted.applying(it)),
            AtomicForm::AddedToWord => unreachable!("`add_at_once` has taken it"),
        };
        format!("{}_{instruction}", if is_wide { "atom" } else { "atomic" })
    }

    /// An addition to a float or a narrow bin whose time does not grow with the threads that meet there.
    fn add_at_once(&mut self, access: &FilledAccess, wanted: Use, term: &str) -> Option<String> {
        let FilledAccess { len, index, space, .. } = access;
        let is_global = *space == Space::Global;
        let (method, is_bare) = (AtomicMethod::Combine(Reduction::Add), access.fields.is_empty());
        let form = AtomicForm::of(method, wanted.ty, is_bare, self.target);
        let (name, left) = match wanted.ty {
            ScalarType::F32 if is_global && self.target.has_warps => ("add_single", None),
            // Some of the cards that have no matrix units lack it.
            ScalarType::F64 if is_global && self.target.has_matrix_units => ("add_double", None),
            ty if ty.is_float() && !is_global && self.target.has_matrix_units => {
                ("add_locally", None)
            }
            _ if *space != Space::Own && form == AtomicForm::AddedToWord => {
                // A group's own bins fill their last word.
                (
                    "add_in_word",
                    Some(if is_global { format!(", {len} - ({index})") } else { ", 4".into() }),
                )
            }
            _ => return None,
        };
        let function = self.prelude(name, wanted.applying(Primitive::add));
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
        if site.is_none() && result.scalar().is_some() {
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
                    "if (!{}(fault, index, len, site)) return {};\n    ",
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
