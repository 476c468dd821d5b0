//! A definition together with the types, constants and helpers that rustc found for it.

use super::{Code, Constant, Definition, Param, Role, Site};
use crate::value::{ScalarType, Type};
use std::any::TypeId;

pub struct Function {
    pub(crate) code: TypeId,
    pub(crate) definition: &'static Definition,
    /// The type of each slot.
    pub(crate) types: Vec<Type>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) callees: Vec<&'static Function>,
}

impl Function {
    pub fn new<C: Code>(
        definition: &'static Definition,
        types: Vec<Type>,
        constants: Vec<Constant>,
        callees: Vec<&'static Function>,
    ) -> Self {
        Self { code: TypeId::of::<C>(), definition, types, constants, callees }
    }

    /// The type of a slot that the checker knows to be a scalar.
    pub(crate) fn scalar(&self, slot: usize) -> ScalarType {
        self.types[slot].scalar().unwrap_or(ScalarType::U8)
    }

    /// The by-value parameters, each with its variable's number.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&'static Param, usize)> + use<> {
        self.definition.params.iter().filter_map(|param| match param.role {
            Role::Value(var) => Some((param, var)),
            _ => None,
        })
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = &'static Param> + use<> {
        self.definition.params.iter().filter(|param| !matches!(param.role, Role::Value(_)))
    }

    /// Whether the site is a check in this profile and for its type: `/` on floats has none.
    pub(crate) fn can_fault(&self, site: &Site) -> bool {
        let ty = self.scalar(site.slot);
        site.active
            && match site.predicate {
                "" => true,
                "bounds_unordered" => ty.is_float(),
                "div_overflows" | "is_negative" => ty.is_signed(),
                _ => !ty.is_float(),
            }
    }
}
