//! Where values lie, and their loads and stores. Global and local memory are reached a scalar at a time, by
//! the host's layout.

use super::Writer;
use super::body::{Body, Held, Scalar};
use super::module::Word;
use crate::ScalarType::{self, U32, U64};
use crate::Type;
use crate::analysis::scattered_tables;
use crate::ir::*;
use crate::library::{MEMBERS, Memory};
use spirv::{Decoration, MemoryAccess, Op, StorageClass};

/// A larger constant lies in a buffer, as does one that items read in different places. In another a driver can
/// see the values.
const LARGEST_PRIVATE_TABLE: usize = 256;
pub const LONGEST_UNROLLED: usize = 64;

/// Whether it is an array that is moved by a loop.
pub fn is_long(ty: &Type) -> bool {
    ty.array_len() > LONGEST_UNROLLED
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    /// Global memory that nothing changes during the launch.
    ReadOnly,
    Local,
}

impl Space {
    /// The type of an address.
    pub fn address(self) -> ScalarType {
        if self == Self::Local { U32 } else { U64 }
    }

    /// Those of a load or a store, which its alignment follows.
    pub fn access_flags(self) -> Word {
        let mut flags = MemoryAccess::ALIGNED;
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, self != Self::ReadOnly);
        flags.bits()
    }
}

#[derive(Clone)]
pub enum Location {
    /// A variable, and the way to a part of it.
    Variable { class: StorageClass, id: Word, path: Vec<Word> },
    /// It lies `offset` bytes after `start` and, if there is an index, after so many of so many bytes.
    Memory { space: Space, start: Scalar, index: Option<(Scalar, usize)>, offset: usize },
}

/// An array that can be indexed.
#[derive(Clone)]
pub struct Bound {
    pub first: Location,
    /// Whether that is one value, which counts as an array of one.
    pub is_single: bool,
    pub len: Word,
}

impl Location {
    pub fn variable(class: StorageClass, id: Word) -> Self {
        Self::Variable { class, id, path: Vec::new() }
    }

    pub fn at(space: Space, start: Scalar) -> Self {
        Self::Memory { space, start, index: None, offset: 0 }
    }
}

impl Writer<'_> {
    pub fn lay_out_tables(&mut self) {
        let (program, bytes, places) =
            (&self.kernel.written, &mut self.tables, &mut self.table_offsets);
        let scattered = scattered_tables(&self.kernel.program);
        for (id, constant) in program.constants.iter().enumerate() {
            let ty = program.type_of(constant.ty);
            let is_same = |it: &&(usize, usize)| {
                program.constants[it.0].ty == constant.ty
                    && program.constants[it.0].words == constant.words
            };
            if let Some(&(_, at)) = places.iter().find(is_same) {
                places.push((id, at));
            } else if ty.size() > LARGEST_PRIVATE_TABLE || scattered.contains(&id) {
                places.push((id, bytes.len()));
                ty.lay_out(&mut &constant.words[..], bytes);
                bytes.resize(bytes.len().next_multiple_of(8), 0);
            }
        }
    }
}

impl Body<'_, '_> {
    /// A variable of the thread's that all functions share.
    pub fn state(&mut self, name: &'static str, ty: &Type) -> Location {
        let id = self.module().once((name, usize::MAX), |module| {
            let (ty, zero) = (module.ty(ty), module.zero(ty));
            module.global(StorageClass::Private, ty, Some(zero))
        });
        Location::variable(StorageClass::Private, id)
    }

    pub fn member(&mut self, name: &'static str) -> Scalar {
        let ty = MEMBERS.iter().find(|it| it.0 == name).expect("it is a member").1;
        let member = self.state(name, &Type::Scalar(ty));
        self.load_scalar(&member, ty)
    }

    pub fn set_state(&mut self, name: &'static str, value: Scalar) {
        let state = self.state(name, &Type::Scalar(value.ty));
        self.store_scalar(&state, value);
    }

    /// The memory whose address an entry point has left in the state.
    fn shared(&mut self, name: &'static str, space: Space) -> Location {
        let address = self.state(name, &Type::Scalar(space.address()));
        Location::at(space, self.load_scalar(&address, space.address()))
    }

    pub fn memory(&mut self, memory: Memory) -> Location {
        match memory {
            Memory::More => self.state("more", &Type::array(U64, self.writer.kernel.more_words)),
            Memory::Records | Memory::Log => self.shared(memory.name(), Space::Global),
            Memory::Vote | Memory::Exchange => self.shared(memory.name(), Space::Local),
        }
    }

    pub fn table(&mut self, id: usize) -> Location {
        if let Some(&(_, offset)) = self.writer.table_offsets.iter().find(|it| it.0 == id) {
            let all = self.shared("tables", Space::ReadOnly);
            return Self::moved(all, offset);
        }
        let program = &self.writer.kernel.written;
        let (ty, words) =
            (&program.type_of(program.constants[id].ty), &program.constants[id].words);
        let id = self.module().once(("table", id), |module| {
            let (value, ty) = (module.constant(ty, &mut &words[..]), module.ty(ty));
            module.global(StorageClass::Private, ty, Some(value))
        });
        Location::variable(StorageClass::Private, id)
    }

    /// A variable that is not held as a value, with all its copies.
    pub fn variable(&self, var: VarId) -> Location {
        match self.variables[var] {
            (Held::InModule, id) => Location::variable(StorageClass::Private, id),
            (_, id) => Location::variable(StorageClass::Function, id),
        }
    }

    pub fn moved(mut location: Location, bytes: usize) -> Location {
        if let Location::Memory { offset, .. } = &mut location {
            *offset += bytes;
        }
        location
    }

    pub fn field(&mut self, mut whole: Location, ty: &Type, position: usize) -> Location {
        match (&mut whole, ty) {
            (Location::Variable { path, .. }, _) => path.push(self.module().small(position)),
            (Location::Memory { offset, .. }, Type::Tuple(_, layout)) => {
                *offset += layout.offsets[position]
            }
            (Location::Memory { offset, .. }, _) => *offset += position * ty.element().size(),
        }
        whole
    }

    /// An element of this size.
    pub fn indexed(&mut self, array: Location, index: Scalar, bytes: usize) -> Location {
        match array {
            Location::Variable { class, id, mut path } => {
                path.push(self.cast(index, U32).id);
                Location::Variable { class, id, path }
            }
            Location::Memory { space, .. } => {
                let start = self.address(&array);
                let index = self.cast(index, space.address());
                Location::Memory { space, start, index: Some((index, bytes)), offset: 0 }
            }
        }
    }

    pub fn place(&mut self, place: &Place) -> Location {
        let variables = &self.program.functions[self.number].variables;
        let (mut location, mut ty) = match place.root {
            Root::Var(var) => (self.variable(var), self.program.type_of(variables[var].ty)),
            Root::Lane(var, lane) => {
                let lane = self.scalar_of(&self.program.functions[self.number].read(lane));
                (self.indexed(self.variable(var), lane, 0), self.program.type_of(variables[var].ty))
            }
            Root::Const(id) => {
                let written = &self.writer.kernel.written;
                (self.table(id), written.type_of(written.constants[id].ty))
            }
        };
        for &(position, field) in &place.fields {
            location = self.field(location, &ty, position);
            ty = self.program.type_of(field);
        }
        location
    }

    pub fn array(&mut self, array: &ArrayRef) -> Bound {
        match array {
            ArrayRef::Param(id) => self.arrays[*id].clone().expect("the array has been given"),
            ArrayRef::Place(place) => Bound {
                is_single: !matches!(self.program.type_of(place.ty), Type::Array(..)),
                len: self.literal(U64, self.program.array_len(place.ty)).id,
                first: self.place(place),
            },
        }
    }

    /// What an element reaches, given its index.
    pub fn element(&mut self, element: &Element, array: Bound, index: Scalar) -> Location {
        let mut location = array.first;
        if !array.is_single {
            location = self.indexed(location, index, self.program.type_of(element.whole()).size());
        }
        for &(position, whole) in &element.fields {
            location = self.field(location, &self.program.type_of(whole), position);
        }
        location
    }

    /// The element whose load stands for its place among some operands.
    pub fn named_element(&mut self, load: &Expr) -> Location {
        let ExprKind::Load(element) = &load.kind else { unreachable!("it names an element") };
        let (array, index) = (self.array(&element.array), self.scalar_of(&element.index));
        self.element(element, array, index)
    }

    /// In bytes.
    pub fn address(&mut self, location: &Location) -> Scalar {
        self.address_in(location, 1)
    }

    /// In units that it is a multiple of. The terms are divided one by one, so that a driver still sees
    /// the constants among them.
    fn address_in(&mut self, location: &Location, unit: usize) -> Scalar {
        let &Location::Memory { start, index, offset, .. } = location else {
            unreachable!("a variable has no address")
        };
        let start = self.with(start, Op::ShiftRightLogical, unit.ilog2() as usize);
        let mut address = self.unshared(start);
        if let Some((index, bytes)) = index {
            let distance = self.with(index, Op::IMul, bytes / unit);
            address = self.sum(address, distance);
        }
        self.with(address, Op::IAdd, offset / unit)
    }

    /// All of the group's local memory, as elements of this type and size.
    fn local_view(&mut self, element: Word, bytes: usize) -> Word {
        self.module().once(("local", element as usize), |module| {
            let word = module.scalar(U32);
            let operands = [Op::UDiv as Word, module.specialised(3), module.small(bytes)];
            let len = module.fresh(Op::SpecConstantOp, Some(word), &operands);
            let block = module.block_of(element, bytes, len);
            let view = module.global(StorageClass::Workgroup, block, None);
            module.decorate(view, Decoration::Aliased, &[]);
            view
        })
    }

    /// A pointer to a scalar in memory. In local memory it must be an integer.
    pub fn pointer_to(&mut self, location: &Location, ty: ScalarType) -> Word {
        let scalar = self.module().scalar(ty);
        self.pointer_to_unit(location, scalar, ty.size())
    }

    /// The same for a scalar or a vector, given its type and size.
    fn pointer_to_unit(&mut self, location: &Location, unit: Word, bytes: usize) -> Word {
        let &Location::Memory { space, .. } = location else { unreachable!("it is in memory") };
        let zero = self.module().small(0);
        if space == Space::Local {
            let (view, index) = (self.local_view(unit, bytes), self.address_in(location, bytes));
            let pointer = self.module().pointer(StorageClass::Workgroup, unit);
            return self.compute(Op::AccessChain, pointer, &[view, zero, index.id]);
        }
        let is_read_only = space == Space::ReadOnly;
        let name = if is_read_only { "read only" } else { "writable" };
        let block = self.module().once((name, unit as usize), |it| it.block(unit, is_read_only));
        let [whole, part] =
            [block, unit].map(|it| self.module().pointer(StorageClass::PhysicalStorageBuffer, it));
        let address = self.address(location);
        let whole = self.compute(Op::ConvertUToPtr, whole, &[address.id]);
        self.compute(Op::AccessChain, part, &[whole, zero])
    }

    /// The type that a scalar has in memory, a pointer to it, and the operands of an access.
    fn access(
        &mut self,
        location: &Location,
        space: Space,
        ty: ScalarType,
    ) -> (ScalarType, Word, [Word; 2]) {
        let stored = match ty {
            ScalarType::Bool => ScalarType::U8,
            _ if ty.is_float() && space == Space::Local => ty.other_sign(),
            _ => ty,
        };
        (stored, self.pointer_to(location, stored), [space.access_flags(), ty.size() as Word])
    }

    /// Moves 4, 8 or 16 bytes at once, between places that are aligned for that.
    pub fn copy_aligned(&mut self, from: &Location, into: &Location, bytes: usize) {
        let unit = match bytes {
            4 => self.module().scalar(U32),
            _ => self.module().vector(bytes as Word / 4),
        };
        let [from, into] = [from, into].map(|location| {
            let &Location::Memory { space, .. } = location else { unreachable!("it is in memory") };
            // A stride can be less than the unit, so the whole address is divided.
            let location = Location::at(space, self.address(location));
            [self.pointer_to_unit(&location, unit, bytes), space.access_flags(), bytes as Word]
        });
        let value = self.compute(Op::Load, unit, &from);
        self.effect(Op::Store, &[into[0], value, into[1], into[2]]);
    }

    fn pointer_into(&mut self, (class, id, path): (StorageClass, Word, &[Word]), ty: Word) -> Word {
        let pointer = self.module().pointer(class, ty);
        if path.is_empty() {
            id
        } else {
            self.compute(Op::AccessChain, pointer, &[&[id], path].concat())
        }
    }

    pub fn load_scalar(&mut self, location: &Location, ty: ScalarType) -> Scalar {
        Scalar { id: self.load(location, &Type::Scalar(ty)), ty }
    }

    pub fn store_scalar(&mut self, location: &Location, value: Scalar) {
        self.store(location, &Type::Scalar(value.ty), value.id)
    }

    pub fn load(&mut self, location: &Location, ty: &Type) -> Word {
        let type_id = self.module().ty(ty);
        match (location, ty) {
            (Location::Variable { class, id, path }, _) => {
                let pointer = self.pointer_into((*class, *id, path), type_id);
                self.compute(Op::Load, type_id, &[pointer])
            }
            (&Location::Memory { space, .. }, &Type::Scalar(scalar)) => {
                let (stored, pointer, [flags, alignment]) = self.access(location, space, scalar);
                let value = self.scalar(Op::Load, stored, &[pointer, flags, alignment]);
                self.reinterpret(value, scalar).id
            }
            _ if ty.word_count() == 0 => self.module().zero(ty),
            _ if is_long(ty) => {
                let copy = self.temporary(ty);
                self.copy_array(location, &copy, ty);
                self.load(&copy, ty)
            }
            _ => {
                let parts = parts_of(ty).into_iter().enumerate().map(|(position, part)| {
                    let location = self.field(location.clone(), ty, position);
                    self.load(&location, part)
                });
                let parts = Vec::from_iter(parts);
                self.compute(Op::CompositeConstruct, type_id, &parts)
            }
        }
    }

    pub fn store(&mut self, location: &Location, ty: &Type, value: Word) {
        match (location, ty) {
            (Location::Variable { class, id, path }, _) => {
                let type_id = self.module().ty(ty);
                let pointer = self.pointer_into((*class, *id, path), type_id);
                self.effect(Op::Store, &[pointer, value]);
            }
            (&Location::Memory { space, .. }, &Type::Scalar(scalar)) => {
                let (stored, pointer, [flags, alignment]) = self.access(location, space, scalar);
                let value = self.reinterpret(Scalar { id: value, ty: scalar }, stored);
                self.effect(Op::Store, &[pointer, value.id, flags, alignment]);
            }
            _ if is_long(ty) => {
                let copy = self.temporary(ty);
                self.store(&copy, ty, value);
                self.copy_array(&copy, location, ty);
            }
            _ => {
                for (position, part) in parts_of(ty).into_iter().enumerate() {
                    let (location, type_id) =
                        (self.field(location.clone(), ty, position), self.module().ty(part));
                    let value =
                        self.compute(Op::CompositeExtract, type_id, &[value, position as Word]);
                    self.store(&location, part, value);
                }
            }
        }
    }

    pub fn copy_array(&mut self, from: &Location, into: &Location, ty: &Type) {
        let (bounds, element) = ([0, ty.array_len()].map(|it| self.literal(U32, it)), ty.element());
        self.count(bounds, &mut |this, at| {
            let [from, into] = [from, into].map(|it| this.indexed(it.clone(), at, element.size()));
            let value = this.load(&from, element);
            this.store(&into, element, value);
        });
    }
}

/// The fields of a tuple, or the elements of an array.
pub fn parts_of(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Array(element, len) => vec![element; *len],
        _ => ty.fields().iter().collect(),
    }
}
