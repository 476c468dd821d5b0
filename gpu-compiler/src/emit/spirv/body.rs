//! One function that is being written: its instructions, its variables and its structured blocks.

use super::Writer;
use super::memory::{Bound, Location};
use super::module::{GLSL, Module, Section, Word};
use super::quirks::Origin;
use crate::ir::{Id, Program, Ty};
use crate::library::Routine;
use crate::{ScalarType, Type};
use spirv::{FunctionControl, GlslStd450Op, LoopControl, Op, StorageClass};

/// The operands that leave a loop's unrolling to the driver.
pub const FREELY: &[Word] = &[LoopControl::NONE.bits()];

/// A scalar with its type.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub id: Word,
    pub ty: ScalarType,
}

/// A function that has been written, and the type of its result.
#[derive(Clone, Copy)]
pub struct Callee {
    pub id: Word,
    pub result: Word,
}

/// How a variable is held.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    /// It never changes, so it is just its value.
    Value,
    InFunction,
    /// It is lent to a helper. A pointer to a part of it could not be passed, so the helper names it.
    InModule,
}

pub struct Body<'a, 'w> {
    pub writer: &'w mut Writer<'a>,
    pub program: &'w Program,
    /// Set if it is a function of the library.
    pub routine: Option<&'w Routine>,
    /// Its position in the program.
    pub number: usize,
    /// For each variable: how it is held, and its value or its pointer once it has been declared.
    pub variables: Vec<(Held, Word)>,
    pub origins: Vec<Origin>,
    pub arrays: Vec<Option<Bound>>,
    pub ids: Vec<((Id, usize), Word)>,
    pub parameters: Vec<(Word, Word)>,
    /// The block after each loop that it is in.
    exits: Vec<Word>,
    /// Whether the next instruction could be reached.
    pub is_open: bool,
    declarations: Section,
    code: Section,
}

impl<'a, 'w> Body<'a, 'w> {
    pub fn empty(writer: &'w mut Writer<'a>, program: &'w Program, number: usize) -> Self {
        Self {
            writer,
            program,
            routine: None,
            number,
            variables: Vec::new(),
            origins: Vec::new(),
            arrays: Vec::new(),
            ids: Vec::new(),
            parameters: Vec::new(),
            exits: Vec::new(),
            is_open: true,
            declarations: Section::default(),
            code: Section::default(),
        }
    }

    pub fn module(&mut self) -> &mut Module {
        &mut self.writer.module
    }

    pub fn type_id(&mut self, ty: Ty) -> Word {
        match ty {
            Ty::Aggregate(at) => self.writer.module.ty(&self.program.types[at]),
            _ => self.writer.module.ty(&self.program.type_of(ty)),
        }
    }

    /// Adds an instruction that has no result.
    pub fn effect(&mut self, op: Op, operands: &[Word]) {
        self.code.push(op, operands, &[]);
    }

    pub fn compute(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.module().id();
        self.code.push(op, &[ty, id], operands);
        id
    }

    pub fn scalar(&mut self, op: Op, ty: ScalarType, operands: &[Word]) -> Scalar {
        let type_id = self.module().scalar(ty);
        Scalar { id: self.compute(op, type_id, operands), ty }
    }

    pub fn glsl(&mut self, op: GlslStd450Op, ty: ScalarType, operands: &[Word]) -> Scalar {
        self.scalar(Op::ExtInst, ty, &[&[GLSL, op as Word], operands].concat())
    }

    pub fn literal(&mut self, ty: ScalarType, value: usize) -> Scalar {
        Scalar { id: self.module().literal(ty, value as u64), ty }
    }

    /// An instruction on an integer and a literal of its type.
    pub fn with(&mut self, left: Scalar, op: Op, right: usize) -> Scalar {
        match (op, right) {
            (Op::IAdd | Op::ShiftRightLogical, 0) | (Op::IMul, 1) => left,
            _ => {
                let right = self.literal(left.ty, right);
                self.scalar(op, left.ty, &[left.id, right.id])
            }
        }
    }

    pub fn sum(&mut self, left: Scalar, right: Scalar) -> Scalar {
        self.scalar(Op::IAdd, left.ty, &[left.id, right.id])
    }

    pub fn parameter(&mut self, ty: Word) -> Word {
        let id = self.module().id();
        self.parameters.push((ty, id));
        id
    }

    /// A new variable of this function.
    pub fn temporary(&mut self, ty: &Type) -> Location {
        Location::variable(StorageClass::Function, self.own_variable(ty))
    }

    pub fn own_variable(&mut self, ty: &Type) -> Word {
        let ty = self.module().ty(ty);
        self.variable_of(ty)
    }

    pub fn variable_of(&mut self, ty: Word) -> Word {
        let class = StorageClass::Function;
        let (pointer, id) = (self.module().pointer(class, ty), self.module().id());
        self.declarations.push(Op::Variable, &[pointer, id], &[class as Word]);
        id
    }

    /// Ends the block with this instruction, unless it has ended.
    pub fn close(&mut self, op: Op, operands: &[Word]) {
        if std::mem::take(&mut self.is_open) {
            self.effect(op, operands);
        }
    }

    fn open(&mut self, label: Word) {
        self.effect(Op::Label, &[label]);
        self.is_open = true;
    }

    /// `arm` writes the code for `true`, and then that for `false`.
    pub fn branch(&mut self, condition: Word, arm: &mut dyn FnMut(&mut Self, bool)) {
        let [then, otherwise, after] = [0; 3].map(|_| self.module().id());
        self.effect(Op::SelectionMerge, &[after, 0]);
        self.close(Op::BranchConditional, &[condition, then, otherwise]);
        let mut goes_on = false;
        for (label, holds) in [(then, true), (otherwise, false)] {
            self.open(label);
            arm(self, holds);
            goes_on |= self.is_open;
            self.close(Op::Branch, &[after]);
        }
        self.open(after);
        if !goes_on {
            self.close(Op::Unreachable, &[]);
        }
    }

    pub fn when(&mut self, condition: Word, then: &mut dyn FnMut(&mut Self)) {
        self.branch(condition, &mut |this, holds| {
            if holds {
                then(this)
            }
        });
    }

    /// The value that `arm` gives for the condition. Only that arm is evaluated.
    pub fn choose(
        &mut self,
        ty: &Type,
        condition: Word,
        arm: &mut dyn FnMut(&mut Self, bool) -> Word,
    ) -> Word {
        let chosen = self.temporary(ty);
        self.branch(condition, &mut |this, holds| {
            let value = arm(this, holds);
            this.store(&chosen, ty, value);
        });
        self.load(&chosen, ty)
    }

    /// A loop that adds one to its counter, if it has one, after each iteration.
    pub fn repeat(
        &mut self,
        (control, counter): (&[Word], Option<(&Location, ScalarType)>),
        test: &mut dyn FnMut(&mut Self) -> Word,
        iteration: &mut dyn FnMut(&mut Self),
    ) {
        let [head, testing, inside, next, after] = [0; 5].map(|_| self.module().id());
        self.close(Op::Branch, &[head]);
        self.open(head);
        self.code.push(Op::LoopMerge, &[after, next], control);
        self.close(Op::Branch, &[testing]);
        self.open(testing);
        let goes_on = test(self);
        self.close(Op::BranchConditional, &[goes_on, inside, after]);
        self.open(inside);
        self.exits.push(after);
        iteration(self);
        self.exits.pop();
        self.close(Op::Branch, &[next]);
        self.open(next);
        if let Some((counter, ty)) = counter {
            let count = self.load_scalar(counter, ty);
            let count = self.with(count, Op::IAdd, 1);
            self.store_scalar(counter, count);
        }
        self.close(Op::Branch, &[head]);
        self.open(after);
    }

    pub fn leave_loop(&mut self) {
        let after = *self.exits.last().expect("it is in a loop");
        self.close(Op::Branch, &[after]);
    }

    /// A loop over the `u32`s from `start` to below `end`.
    pub fn count(
        &mut self,
        [start, end]: [Scalar; 2],
        iteration: &mut dyn FnMut(&mut Self, Scalar),
    ) {
        let ty = ScalarType::U32;
        let counter = &self.temporary(&Type::Scalar(ty));
        self.store_scalar(counter, start);
        self.repeat(
            (FREELY, Some((counter, ty))),
            &mut |this| {
                let at = this.load_scalar(counter, ty);
                this.scalar(Op::ULessThan, ScalarType::Bool, &[at.id, end.id]).id
            },
            &mut |this| {
                let at = this.load_scalar(counter, ty);
                iteration(this, at)
            },
        );
    }

    /// Adds the function to the module. Its last block must have been closed.
    pub fn finish(mut self, result: Option<Ty>) -> Callee {
        let result = result.map(|ty| self.type_id(ty));
        let module = &mut self.writer.module;
        let result = result.unwrap_or_else(|| module.void());
        let types = [result].into_iter().chain(self.parameters.iter().map(|it| it.0));
        let ty = module.declare(Op::TypeFunction, None, &Vec::from_iter(types));
        let (id, label, all) = (module.id(), module.id(), &mut module.functions);
        all.push(Op::Function, &[result, id, FunctionControl::NONE.bits(), ty], &[]);
        self.parameters.iter().for_each(|it| all.push(Op::FunctionParameter, &[it.0, it.1], &[]));
        all.push(Op::Label, &[label], &[]);
        all.append(&self.declarations);
        all.append(&self.code);
        all.push(Op::FunctionEnd, &[], &[]);
        Callee { id, result }
    }
}
