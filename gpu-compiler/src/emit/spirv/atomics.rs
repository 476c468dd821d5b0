//! Atomic accesses, fences and barriers, in Vulkan's memory model.

use super::body::{Body, Scalar};
use super::memory::{Location, Space};
use super::module::Word;
use crate::ScalarType::{self, U32, U64};
use crate::ir::{Atomic, AtomicMethod, Barrier};
use crate::library::{AtomicForm, Use};
use crate::operations::Primitive;
use crate::{Reduction, Type};
use spirv::{Capability, MemorySemantics as Semantics, Op, Scope};

const ALL_MEMORY: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);

fn instruction(primitive: Primitive, ty: ScalarType) -> Op {
    match (primitive, ty.is_signed()) {
        (Primitive::add, _) => Op::AtomicIAdd,
        (Primitive::sub, _) => Op::AtomicISub,
        (Primitive::and, _) => Op::AtomicAnd,
        (Primitive::or, _) => Op::AtomicOr,
        (Primitive::xor, _) => Op::AtomicXor,
        (Primitive::min, true) => Op::AtomicSMin,
        (Primitive::min, false) => Op::AtomicUMin,
        (Primitive::max, true) => Op::AtomicSMax,
        (Primitive::max, false) => Op::AtomicUMax,
        _ => unreachable!("no other operation has an atomic instruction"),
    }
}

fn is_local(location: &Location) -> bool {
    matches!(location, Location::Memory { space: Space::Local, .. })
}

impl Body<'_, '_> {
    /// The operands that order this memory within a scope.
    fn ordering(&mut self, scope: Scope, memory: Semantics) -> [Word; 2] {
        let both_ways =
            Semantics::ACQUIRE_RELEASE | Semantics::MAKE_AVAILABLE | Semantics::MAKE_VISIBLE;
        [scope as Word, (memory | both_ways).bits()].map(|it| self.module().small(it as usize))
    }

    pub fn fence(&mut self, scope: Scope, memory: Semantics) {
        let operands = self.ordering(scope, memory);
        self.effect(Op::MemoryBarrier, &operands);
    }

    pub fn barrier(&mut self, barrier: Barrier) {
        let memory =
            if barrier == Barrier::Local { Semantics::WORKGROUP_MEMORY } else { ALL_MEMORY };
        let [group, semantics] = self.ordering(Scope::Workgroup, memory);
        self.effect(Op::ControlBarrier, &[group, group, semantics]);
    }

    /// Since every access reads and writes, fences on both sides make them sequentially consistent.
    pub fn atomic(&mut self, atomic: &Atomic) {
        let Atomic { element, method, .. } = atomic;
        let (ty, array) =
            (element.ty.scalar().expect("an atomic is a scalar"), self.array(&element.array));
        let scope = if is_local(&array.first) { Scope::Workgroup } else { Scope::QueueFamily };
        let fence = |this: &mut Self| (!atomic.relaxed).then(|| this.fence(scope, ALL_MEMORY));
        self.writer.needs_device_fences |= !atomic.relaxed && scope != Scope::Workgroup;
        let is_bare = element.site.is_none() && element.fields.is_empty();
        let form = AtomicForm::of(*method, ty, is_bare, self.writer.target);
        if ty.size() == 8 && !matches!(form, AtomicForm::InHalves(_)) {
            self.writer.needs_wide_atomics = true;
            self.module().require(Capability::Int64Atomics);
        }

        fence(self);
        let index = self.scalar_of(&element.index);
        let mut operands = Vec::from_iter(atomic.operands.iter().map(|it| self.converted(it, ty)));
        operands.extend((*method == AtomicMethod::Load).then(|| self.literal(ty, 0).id));
        if form == AtomicForm::AddedToWord {
            // A group's own bins fill their last word.
            let index = self.cast(index, U64);
            let left = self.scalar(Op::ISub, U64, &[array.len, index.id]);
            operands.push(if scope == Scope::Workgroup {
                self.literal(U64, 4).id
            } else {
                left.id
            });
        }
        let has_result = !matches!(method, AtomicMethod::Combine(_));
        let adds_natively = *method == AtomicMethod::Combine(Reduction::Add)
            && ty.is_float()
            && scope != Scope::Workgroup
            && self.writer.shaders.adds_floats[usize::from(ty.size() == 8)];
        let result = self.program.type_of(self.function().variables[atomic.result].ty);
        let value =
            self.reach(element, index, has_result.then_some(&result), &mut |this, location| {
                if adds_natively {
                    this.add_float(form, location, Scalar { id: operands[0], ty });
                    return operands[0];
                }
                let earlier = this.update(form, location, (ty, scope), &operands);
                let Type::Tuple(..) = result else { return earlier };
                let (succeeded, pair) = (
                    this.primitive(Primitive::eq, ty, &[earlier, operands[0]]),
                    this.module().ty(&result),
                );
                this.compute(Op::CompositeConstruct, pair, &[succeeded, earlier])
            });
        has_result.then(|| self.declare(atomic.result, value));
        fence(self);
    }

    /// By the device's own addition, or for a tiny term in the other form.
    fn add_float(&mut self, other: AtomicForm, location: &Location, term: Scalar) {
        let (ty, scope) = (term.ty, Scope::QueueFamily);
        self.module().require(match ty.size() {
            4 => Capability::AtomicFloat32AddEXT,
            _ => Capability::AtomicFloat64AddEXT,
        });
        let is_tiny = self.library("is_tiny_term", ty.into(), &[], &[term.id]);
        self.branch(is_tiny, &mut |this, is_tiny| {
            if is_tiny {
                this.update(other, location, (ty, scope), &[term.id]);
                return;
            }
            let [scope, relaxed] = [scope as usize, 0].map(|it| this.module().small(it));
            let pointer = this.pointer_to(location, ty);
            this.scalar(Op::AtomicFAddEXT, ty, &[pointer, scope, relaxed, term.id]);
        });
    }

    /// Gives the earlier value, if the form has one.
    fn update(
        &mut self,
        form: AtomicForm,
        location: &Location,
        (ty, scope): (ScalarType, Scope),
        operands: &[Word],
    ) -> Word {
        let [scope, relaxed] = [scope as usize, 0].map(|it| self.module().small(it));
        let (op, rest) = match form {
            AtomicForm::Swap => (Op::AtomicExchange, operands.to_vec()),
            AtomicForm::CompareExchange => {
                (Op::AtomicCompareExchange, vec![relaxed, operands[1], operands[0]])
            }
            AtomicForm::Instruction(primitive) => (instruction(primitive, ty), operands.to_vec()),
            AtomicForm::Retried(primitive) => {
                return self.in_word(
                    "update_word",
                    location,
                    Use::from(ty).applying(primitive),
                    operands,
                );
            }
            AtomicForm::AddedToWord => {
                return self.in_word(
                    "add_to_word",
                    location,
                    Use::from(ty).applying(Primitive::add),
                    operands,
                );
            }
            AtomicForm::InHalves(primitive) => {
                return self.library(
                    "update_halves",
                    Use::from(ty).applying(primitive),
                    std::slice::from_ref(location),
                    operands,
                );
            }
        };
        let pointer = self.pointer_to(location, ty);
        self.scalar(op, ty, &[&[pointer, scope, relaxed], &rest[..]].concat()).id
    }

    /// Calls an update that takes the word which holds an element, and the element's first bit there.
    fn in_word(&mut self, name: &str, location: &Location, wanted: Use, operands: &[Word]) -> Word {
        let (word, shift): (Location, Scalar) = match *location {
            Location::Memory { space, .. } if wanted.ty.size() < 4 => {
                let address = self.address(location);
                let (start, skew) =
                    (self.with(address, Op::BitwiseAnd, !3), self.with(address, Op::BitwiseAnd, 3));
                let skew = self.cast(skew, U32);
                (Location::at(space, start), self.with(skew, Op::IMul, 8))
            }
            _ => (location.clone(), self.literal(U32, 0)),
        };
        self.library(name, wanted, &[word], &[&[shift.id], operands].concat())
    }
}
