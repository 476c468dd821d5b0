//! What operations mean on every device, as IR. `library/README.md` describes the files that it is read from.
#![cfg(feature = "link")]

mod atomics;
mod derived;
mod files;
mod reader;
mod state;

pub use atomics::AtomicForm;
pub use files::Written;
pub use state::{MEMBERS, Memory};

use crate::ir::*;
use crate::operations::Primitive;
use crate::template::Space;
use crate::{ScalarType, Type};

/// What a function is wanted for.
#[derive(Clone, Copy)]
pub struct Use {
    pub ty: ScalarType,
    /// That of its arrays.
    pub space: Option<Space>,
    /// What an update or a collective applies.
    pub operation: Option<Primitive>,
    /// What a conversion gives.
    pub to: Option<ScalarType>,
}

impl Use {
    /// For a function that has no type.
    pub const ANY: Self = Self { ty: ScalarType::U32, space: None, operation: None, to: None };

    pub fn applying(self, operation: Primitive) -> Self {
        Self { operation: Some(operation), ..self }
    }
}

impl From<ScalarType> for Use {
    fn from(ty: ScalarType) -> Self {
        Self { ty, ..Self::ANY }
    }
}

/// What a routine is made from.
pub enum Source {
    Written(Written),
    /// Takes the thread's fault, the operands, and a site for each predicate.
    Checked(Primitive, ScalarType, Vec<Primitive>),
    /// A comparison of two arrays or tuples, or a choice between them.
    OfAggregates(Primitive, Type),
}

impl Source {
    /// Tells its routine from all others.
    pub fn name(&self) -> String {
        match self {
            Self::Written(written) => written.name(),
            Self::Checked(primitive, ty, predicates) => {
                let unless = Vec::from_iter(predicates.iter().map(|it| it.name())).join("_or_");
                format!("{}_{}_unless_{unless}", primitive.name(), ty.name())
            }
            Self::OfAggregates(primitive, ty) => format!("{}_{}", primitive.name(), ty.mangled()),
        }
    }

    /// For a kernel whose messages have at most this many words after their first two.
    pub fn routine(&self, more_words: usize) -> Routine {
        match self {
            Self::Written(written) => reader::read(written, more_words),
            Self::Checked(primitive, ty, predicates) => {
                derived::checked(*primitive, *ty, predicates)
            }
            Self::OfAggregates(primitive, ty) => derived::of_aggregates(*primitive, ty),
        }
    }
}

/// One function of the library. Its elements have no checks, and its arrays no lengths. Its casts from
/// floats to integers are of values in range, and its `compare_exchange` gives only the earlier value.
pub struct Routine {
    /// It has just that function.
    pub program: Program,
    /// Whether it takes the thread's fault ahead of its parameters.
    pub takes_fault: bool,
    /// The variables that stand for members of that.
    pub members: Vec<(VarId, &'static str)>,
    /// The arrays that stand for its memories.
    pub memories: Vec<(ArrayId, Memory)>,
    /// What the numbers in its calls stand for. A target may have its own function of such a name.
    pub callees: Vec<Written>,
}

impl Routine {
    fn new() -> Self {
        let program = Program { functions: vec![Function::default()], ..Program::default() };
        Self {
            program,
            takes_fault: false,
            members: Vec::new(),
            memories: Vec::new(),
            callees: Vec::new(),
        }
    }

    fn function(&mut self) -> &mut Function {
        self.program.main_mut()
    }

    fn add_parameter(&mut self, name: &str, ty: Ty, mutable: bool) -> Expr {
        let function = self.function();
        let var = function.add_variable(Some(name.to_owned()), ty, mutable);
        function.params.push(Param::Value(var));
        function.read(var)
    }

    /// Adds a call to a block, and gives its value.
    fn call(
        &mut self,
        callee: Written,
        arguments: Vec<Argument>,
        result: Option<Ty>,
        block: &mut Block,
    ) -> Option<Expr> {
        let result = result.map(|ty| self.function().add_variable(None, ty, false));
        block.push(Stmt::Call(Call {
            result,
            callee: self.callees.len(),
            arguments,
            depends: Vec::new(),
            lanes: CallLanes::Each,
            line: CallLine(None),
            kind: CallKind::Function,
        }));
        self.callees.push(callee);
        result.map(|var| self.function().read(var))
    }
}

impl FaultStep {
    /// The function that takes the step.
    pub(crate) fn function(self, target: crate::Target) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Enter => "enter",
            Self::Abandon => "abandon",
            Self::Resume => "resume",
            Self::Report => "report",
            Self::Vote => "vote",
            Self::Iteration if target.keeps_endless_loops => "plain_iteration",
            Self::Iteration if target.has_warps => "counted_iteration",
            Self::Iteration => "visible_iteration",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a function and all that it calls. The reader panics at a mistake.
    fn read_all(written: Written) -> Routine {
        let routine = Source::Written(written).routine(1);
        routine.callees.iter().filter(|it| it.has_body()).for_each(|it| _ = read_all(*it));
        routine
    }

    #[test]
    fn each_primitive_that_is_written_here_has_its_signature() {
        let mut count = 0;
        for (primitive, ty) in
            Primitive::ALL.iter().flat_map(|it| ScalarType::ALL.map(|ty| (it, ty)))
        {
            let found = Written::find(primitive.name(), ty.into());
            let Some(written) = found.filter(|_| primitive.family() & ty.family() != 0) else {
                continue;
            };
            let (program, definition) = (read_all(written).program, primitive.definition());
            let main = program.main();
            let types = main.value_params().map(|it| main.variables[it].ty).chain(main.result);
            let wanted = definition.params.iter().chain([&definition.result]).map(|it| it.of(ty));
            assert!(types.map(|it| program.type_of(it)).eq(wanted), "{}", written.name());
            count += 1;
        }
        assert!(count > 1000, "{count}");
    }
}
