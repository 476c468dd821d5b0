//! Gathers a kernel's functions, with the types, constants and helpers that rustc found for them.
#![deny(unsafe_code)]

use super::{Assumptions, Code, Constant, HelperCode};
use crate::body::Definition;
use crate::value::{Form, Type, Value};
use gpu_compiler::sorted::Map;
use gpu_compiler::{Filled, Kernel};
use std::any::TypeId;

pub struct Function {
    pub(super) code: TypeId,
    pub(super) constants: Vec<Constant>,
    pub(super) filled: Filled,
}

/// A slot's type, and whether it is a reference that is held as a copy.
pub fn described<T: Value>() -> (Type, bool) {
    (T::describe(), matches!(T::FORM, Form::Copied))
}

impl Function {
    pub fn new<C: Code>(
        types: Vec<(Type, bool)>,
        constants: Vec<Constant>,
        callees: Vec<Option<usize>>,
        members: Vec<usize>,
    ) -> Self {
        Self::of(TypeId::of::<C>(), C::definition(), types, constants, callees, members)
    }

    /// Apart from `new`, so that it is compiled once and not for each function.
    fn of(
        code: TypeId,
        definition: &Definition,
        types: Vec<(Type, bool)>,
        constants: Vec<Constant>,
        callees: Vec<Option<usize>>,
        members: Vec<usize>,
    ) -> Self {
        let words = constants.iter().map(|constant| constant.words.to_vec()).collect();
        let (types, copied_references) = types.into_iter().unzip();
        let (unit, is_debug) = (definition.unit(), definition.is_debug);
        Self {
            code,
            constants,
            filled: Filled {
                unit,
                types,
                copied_references,
                constants: words,
                callees,
                formats: Vec::new(),
                members,
                is_debug,
            },
        }
    }
}

/// Describes the helpers of one instance, each once however many paths lead to it.
#[derive(Default)]
pub struct Linker {
    /// Each comes after those that it calls.
    pub(super) functions: Vec<Function>,
    positions: Map<TypeId, usize>,
    pub(super) formats: Vec<gpu_compiler::ir::Format>,
    pub(super) broken_assumption: Option<&'static str>,
}

impl Linker {
    pub fn helper<C: HelperCode>(
        &mut self,
        (_, assumptions): (C, impl Assumptions),
    ) -> Option<usize> {
        Some(self.position::<C>(&assumptions))
    }

    pub(super) fn position<C: Code>(&mut self, assumptions: &dyn Assumptions) -> usize {
        self.position_of(TypeId::of::<C>(), C::describe, assumptions)
    }

    /// Apart from `position`, so that it is compiled once and not for each function.
    fn position_of(
        &mut self,
        code: TypeId,
        describe: fn(&mut Self) -> Function,
        assumptions: &dyn Assumptions,
    ) -> usize {
        if let Some(known) = self.positions.get(&code) {
            return *known;
        }
        self.broken_assumption = self.broken_assumption.or_else(assumptions);
        // Its slots may then have the wrong types, so not even its constants can be read.
        if self.broken_assumption.is_some() {
            return 0;
        }
        let mut function = describe(self);
        function.filled.formats.clone_from(&self.formats);
        self.functions.push(function);
        *self.positions.or_insert_with(code, || self.functions.len() - 1)
    }
}

/// The kernel that the units make, or why it is refused. Both live as long as the process.
pub(super) fn linked_kernel(
    broken_assumption: Option<&'static str>,
    units: Vec<Filled>,
) -> Result<Kernel, &'static str> {
    broken_assumption.map_or(Ok(()), Err)?;
    Kernel::new(units).map_err(|refusal| &*refusal.leak())
}
