//! What a thread is told: the uniform buffer of arguments, and its ids.

use super::body::{Body, Scalar};
use super::memory::parts_of;
use super::module::Word;
use crate::ScalarType::{self, Bool, U32, U64};
use crate::abi::{Header, MOST_UNIFORM_BYTES, UNIFORM_HEAD_BYTES};
use crate::ir::{ArrayId, DeviceValue, Id};
use crate::library::Use;
use crate::{Kernel, Type};
use spirv::{BuiltIn, Decoration, Op, StorageClass};

/// Where an array's length lies, and its offset in its block.
pub fn array_offsets(array: ArrayId) -> [usize; 2] {
    [0, 1].map(|word| UNIFORM_HEAD_BYTES + 8 * (Header::WORDS + 2 * array + word))
}

/// Where each of a launch's values lies, and where they end.
pub fn value_offsets(kernel: &Kernel) -> (Vec<usize>, usize) {
    let [mut end, _] = array_offsets(given_arrays(kernel));
    let offsets = kernel.values.iter().map(|(_, ty)| {
        end = end.next_multiple_of(ty.align()) + ty.size();
        end - ty.size()
    });
    (offsets.collect(), end)
}

/// How many arrays the caller passes.
pub fn given_arrays(kernel: &Kernel) -> usize {
    kernel.arrays.iter().filter(|it| it.local_len.is_none()).count()
}

/// Where the part of an array that is on the device is told.
pub fn held_offset(kernel: &Kernel, array: ArrayId) -> usize {
    value_offsets(kernel).1.next_multiple_of(4) + 8 * array
}

impl Body<'_, '_> {
    fn uniform_word(&mut self, offset: usize) -> Scalar {
        let buffer = self.module().once(("arguments", 0), |module| {
            let (row, rows) = (module.vector(4), module.small(MOST_UNIFORM_BYTES / 16));
            let block = module.block_of(row, 16, rows);
            let buffer = module.global(StorageClass::Uniform, block, None);
            module.decorate(buffer, Decoration::DescriptorSet, &[0]);
            module.decorate(buffer, Decoration::Binding, &[0]);
            buffer
        });
        let [zero, row, column] =
            [0, offset / 16, offset / 4 % 4].map(|it| self.module().small(it));
        let word = self.module().scalar(U32);
        let pointer = self.module().pointer(StorageClass::Uniform, word);
        let pointer = self.compute(Op::AccessChain, pointer, &[buffer, zero, row, column]);
        self.scalar(Op::Load, U32, &[pointer])
    }

    pub fn uniform(&mut self, offset: usize, ty: ScalarType) -> Scalar {
        let low = self.uniform_word(offset);
        if ty.size() == 8 {
            let (high, pair) = (self.uniform_word(offset + 4), self.module().vector(2));
            let pair = self.compute(Op::CompositeConstruct, pair, &[low.id, high.id]);
            return self.scalar(Op::Bitcast, ty, &[pair]);
        }
        let bits = self.with(low, Op::ShiftRightLogical, 8 * (offset % 4));
        let bits = if ty.is_float() {
            bits
        } else {
            self.cast(bits, if ty == Bool { ScalarType::U8 } else { ty })
        };
        self.reinterpret(bits, ty)
    }

    pub fn uniform_value(&mut self, offset: usize, ty: &Type) -> Word {
        let parts = parts_of(ty).into_iter().enumerate().map(|(position, part)| match ty {
            Type::Tuple(_, layout) => self.uniform_value(offset + layout.offsets[position], part),
            _ => self.uniform_value(offset + position * part.size(), part),
        });
        let (parts, type_id) = (Vec::from_iter(parts), self.module().ty(ty));
        match ty {
            Type::Scalar(scalar) => self.uniform(offset, *scalar).id,
            _ if parts.is_empty() => self.module().zero(ty),
            _ => self.compute(Op::CompositeConstruct, type_id, &parts),
        }
    }

    /// The word of the header that has this name.
    pub fn header(&mut self, name: &str, ty: ScalarType) -> Scalar {
        let position = Header::NAMES.iter().position(|it| *it == name).expect("the header has it");
        self.uniform(UNIFORM_HEAD_BYTES + 8 * position, ty)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, dimension: Option<usize>) -> Scalar {
        let ty =
            if dimension.is_some() { self.module().vector(3) } else { self.module().scalar(U32) };
        let variable = self.module().built_in(built_in, ty);
        let value = self.compute(Op::Load, ty, &[variable]);
        match dimension {
            Some(dimension) => self.scalar(Op::CompositeExtract, U32, &[value, dimension as Word]),
            None => Scalar { id: value, ty: U32 },
        }
    }

    /// A command has fewer than 2^32 threads.
    pub fn thread(&mut self, id: Id, dimension: usize) -> Scalar {
        let size = Scalar { id: self.module().specialised(dimension), ty: U32 };
        let mut times_size = |id| {
            let groups = self.thread(id, dimension);
            self.scalar(Op::IMul, U32, &[groups.id, size.id])
        };
        match id {
            Id::Global => {
                let first = times_size(Id::Group);
                let own = self.thread(Id::Local, dimension);
                self.sum(first, own)
            }
            Id::GlobalSize => times_size(Id::Groups),
            Id::Local => self.built_in(BuiltIn::LocalInvocationId, Some(dimension)),
            Id::LocalSize => size,
            Id::Group => {
                let first = self.uniform(4 * dimension, U32);
                let own = self.built_in(BuiltIn::WorkgroupId, Some(dimension));
                self.sum(first, own)
            }
            Id::Groups => self.uniform(12 + 4 * dimension, U32),
            Id::Pass => unreachable!("the pass is in the header"),
        }
    }

    pub fn device_value(&mut self, value: DeviceValue) -> Scalar {
        let kernel = self.writer.kernel;
        match value {
            DeviceValue::Thread(id, dimension) => self.thread(id, dimension),
            DeviceValue::Header(field, dimension) => self.header(field.name(dimension), U64),
            DeviceValue::HeldFrom(array) => self.uniform(held_offset(kernel, array), U32),
            DeviceValue::HeldCount(array) => self.uniform(held_offset(kernel, array) + 4, U32),
            DeviceValue::Address(array) => {
                let array = self.array(&crate::ir::ArrayRef::Param(array));
                self.address(&array.first)
            }
            DeviceValue::StartedId(dimension) => self.member(["x", "y", "z"][dimension]),
            DeviceValue::Faulted => {
                let site = self.member("site");
                self.cast(site, Bool)
            }
            DeviceValue::UpstreamFaulted => {
                let upstream = self.header("upstream", U64);
                Scalar {
                    id: self.library("upstream_failed", Use::ANY, &[], &[upstream.id]),
                    ty: Bool,
                }
            }
        }
    }
}
