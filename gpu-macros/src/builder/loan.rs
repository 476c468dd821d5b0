//! References that are values. The IR makes one by a call that lends an array.

use super::Builder;
use super::location::Slice;
use crate::ir::*;

impl Builder {
    /// Whether the type is known to hold no reference.
    pub fn is_owned(&self, ty: Ty) -> bool {
        self.is_scalar(ty) || self.has(ty, Fact::Owned)
    }

    /// Whether the type is known to be no reference itself.
    pub fn is_direct(&self, ty: Ty) -> bool {
        self.is_owned(ty) || self.has(ty, Fact::Direct)
    }

    /// The arguments that lend a slice to a helper.
    pub fn lending(&mut self, slice: &Slice, mutable: bool) -> [Argument; 3] {
        let [first, len] = self.window(slice).map(Argument::Value);
        [
            Argument::Array { array: slice.array.clone(), element: slice.element, mutable },
            first,
            len,
        ]
    }

    /// Adds a call, and gives its result.
    pub fn call(
        &mut self,
        kind: CallKind,
        callee: usize,
        arguments: Vec<Argument>,
        ty: Ty,
        line: CallLine,
    ) -> Expr {
        let (result, depends, lanes) = (self.add_variable(ty), Vec::new(), CallLanes::Each);
        self.push(Stmt::Call(Call {
            result: Some(result),
            callee,
            arguments,
            depends,
            lanes,
            line,
            kind,
        }));
        self.read(result)
    }

    /// A reference to the slice, as a value of this type.
    pub fn loan(&mut self, slice: &Slice, is_mutable: bool, ty: Ty) -> Expr {
        let known = self.tables.callees.iter().position(|it| matches!(it, Callee::Loan));
        let callee = known.unwrap_or_else(|| self.add_callee(Callee::Loan));
        let is_variable = |var: VarId| self.variable(var).mutable;
        let mutable = is_mutable && slice.array.variable().is_none_or(is_variable);
        self.tables.has_alternatives = true;
        let arguments = self.lending(slice, mutable).into();
        self.call(CallKind::Loan, callee, arguments, ty, CallLine(None))
    }

    /// The type of a reference to a slice of such elements.
    pub fn slice_type(&mut self, element: Ty, is_mutable: bool) -> Ty {
        let ty =
            self.related(element, if is_mutable { "mutable_slice" } else { "slice" }, Fact::Array);
        self.tables.types.name_part(ty, "element".to_owned(), element);
        ty
    }

    /// One of the constants of a type's `Shape`, for a branch that chooses by it.
    pub fn type_flag(&mut self, ty: Ty, name: &'static str) -> Expr {
        self.tables.has_alternatives = true;
        let flag = self.known_type(gpu_compiler::ScalarType::Bool);
        self.computed(Computed::Shape(ty, name), flag)
    }

    /// Whether the array may be a loan, which a store reaches without changing its variable.
    pub fn may_be_loan(&self, array: &ArrayRef) -> bool {
        matches!(array, ArrayRef::Place(it) if it.root.variable().is_some() && !self.is_direct(it.ty))
    }
}
