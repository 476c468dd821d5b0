//! A module's sections, with each type, constant and global variable declared once.

use crate::{ScalarType, Shaders, Type};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use std::collections::HashMap;

pub use spirv::Word;

const VERSION: Word = 0x1_0600;
/// The number of GLSL's instructions.
pub const GLSL: Word = 1;

/// Each with the capabilities that need it.
const EXTENSIONS: [(&str, &[Capability]); 4] = [
    ("SPV_KHR_workgroup_memory_explicit_layout", &[Capability::WorkgroupMemoryExplicitLayoutKHR]),
    ("SPV_KHR_cooperative_matrix", &[Capability::CooperativeMatrixKHR]),
    ("SPV_KHR_fma", &[Capability::FMAKHR]),
    (
        "SPV_EXT_shader_atomic_float_add",
        &[Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT],
    ),
];

/// Instructions, one after the other.
#[derive(Default)]
pub struct Section {
    pub words: Vec<Word>,
    /// Whether one has been too long for the count in its first word.
    has_overflowed: bool,
}

impl Section {
    pub fn push(&mut self, op: Op, head: &[Word], rest: &[Word]) {
        let count = 1 + head.len() + rest.len();
        self.has_overflowed |= count > usize::from(u16::MAX);
        self.words.push((count as Word) << 16 | op as Word);
        self.words.extend_from_slice(head);
        self.words.extend_from_slice(rest);
    }

    pub fn append(&mut self, other: &Self) {
        self.has_overflowed |= other.has_overflowed;
        self.words.extend_from_slice(&other.words);
    }
}

/// Whether a module that was written here uses cooperative matrices.
pub fn has_matrices(module: &[Word]) -> bool {
    let instructions = module.get(5..).unwrap_or_default().as_chunks().0.iter();
    let mut capabilities = instructions.take_while(|[op, _]| op & 0xffff == Op::Capability as Word);
    capabilities.any(|[_, it]| *it == Capability::CooperativeMatrixKHR as Word)
}

fn string(text: &str) -> Vec<Word> {
    let mut words = vec![[0; 4]; text.len() / 4 + 1];
    words.as_flattened_mut()[..text.len()].copy_from_slice(text.as_bytes());
    words.into_iter().map(Word::from_le_bytes).collect()
}

#[derive(Default)]
pub struct Module {
    last_id: Word,
    /// If not, an `f64` is held in a `u64`.
    has_f64: bool,
    capabilities: Vec<Capability>,
    entry_points: Vec<(Word, String)>,
    decorations: Section,
    declarations: Section,
    pub functions: Section,
    /// The types and constants, by their instructions.
    declared: HashMap<Vec<Word>, Word>,
    /// What has a name and a number here.
    named: HashMap<(&'static str, usize), Word>,
    globals: Vec<Word>,
}

impl Module {
    pub fn new(has_f64: bool) -> Self {
        use Capability::*;
        let capabilities = vec![
            Shader,
            Int8,
            Int16,
            Int64,
            StorageBuffer8BitAccess,
            StorageBuffer16BitAccess,
            PhysicalStorageBufferAddresses,
            VulkanMemoryModel,
            WorkgroupMemoryExplicitLayoutKHR,
            WorkgroupMemoryExplicitLayout8BitAccessKHR,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
            RoundingModeRTE,
            SignedZeroInfNanPreserve,
        ];
        Self { last_id: GLSL, has_f64, capabilities, ..Self::default() }
    }

    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, values: &[Word]) {
        self.decorations.push(Op::Decorate, &[id, decoration as Word], values);
    }

    /// Declares a new type, or with a type a new value.
    pub fn fresh(&mut self, op: Op, ty: Option<Word>, operands: &[Word]) -> Word {
        let id = self.id();
        match ty {
            Some(ty) => self.declarations.push(op, &[ty, id], operands),
            None => self.declarations.push(op, &[id], operands),
        }
        id
    }

    /// The same, unless it has been declared.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: &[Word]) -> Word {
        let key = [&[op as Word, ty.unwrap_or(0)], operands].concat();
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.fresh(op, ty, operands);
            *self.declared.entry(key).or_insert(id)
        })
    }

    /// What has this name and number, which is made the first time.
    pub fn once(
        &mut self,
        key: (&'static str, usize),
        make: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        self.named.get(&key).copied().unwrap_or_else(|| {
            let id = make(self);
            *self.named.entry(key).or_insert(id)
        })
    }

    pub fn scalar(&mut self, ty: ScalarType) -> Word {
        self.once(("scalar", ty as usize), |this| match ty {
            ScalarType::Bool => this.declare(Op::TypeBool, None, &[]),
            ScalarType::F32 => this.declare(Op::TypeFloat, None, &[32]),
            ScalarType::F64 if this.has_f64 => {
                this.require(Capability::Float64);
                this.declare(Op::TypeFloat, None, &[64])
            }
            _ => this.declare(Op::TypeInt, None, &[ty.bits(), 0]),
        })
    }

    /// The type of a value, which has no layout.
    pub fn ty(&mut self, ty: &Type) -> Word {
        match ty {
            Type::Scalar(scalar) => self.scalar(*scalar),
            Type::Array(element, len) => {
                let operands = [self.ty(element), self.small((*len).max(1))];
                self.declare(Op::TypeArray, None, &operands)
            }
            Type::Tuple(fields, _) => {
                let mut fields = Vec::from_iter(fields.iter().map(|it| self.ty(it)));
                fields.extend(fields.is_empty().then(|| self.scalar(ScalarType::U32)));
                self.declare(Op::TypeStruct, None, &fields)
            }
        }
    }

    pub fn void(&mut self) -> Word {
        self.declare(Op::TypeVoid, None, &[])
    }

    pub fn vector(&mut self, len: Word) -> Word {
        let word = self.scalar(ScalarType::U32);
        self.declare(Op::TypeVector, None, &[word, len])
    }

    pub fn pointer(&mut self, class: StorageClass, to: Word) -> Word {
        self.declare(Op::TypePointer, None, &[class as Word, to])
    }

    /// A struct of one member that has a layout.
    pub fn block(&mut self, member: Word, is_read_only: bool) -> Word {
        let block = self.fresh(Op::TypeStruct, None, &[member]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorations.push(Op::MemberDecorate, &[block, 0], &[Decoration::Offset as Word, 0]);
        if is_read_only {
            self.decorations.push(
                Op::MemberDecorate,
                &[block, 0],
                &[Decoration::NonWritable as Word],
            );
        }
        block
    }

    /// A block that is an array, whose length is a constant.
    pub fn block_of(&mut self, element: Word, stride: usize, len: Word) -> Word {
        let array = self.fresh(Op::TypeArray, None, &[element, len]);
        self.decorate(array, Decoration::ArrayStride, &[stride as Word]);
        self.block(array, false)
    }

    /// The scalar whose bits are the low ones of a word.
    pub fn literal(&mut self, scalar: ScalarType, word: u64) -> Word {
        let (ty, unused) = (Some(self.scalar(scalar)), 64 - scalar.bits());
        match (scalar, word << unused >> unused) {
            (ScalarType::Bool, 0) => self.declare(Op::ConstantFalse, ty, &[]),
            (ScalarType::Bool, _) => self.declare(Op::ConstantTrue, ty, &[]),
            (_, bits) => {
                let halves = [bits as Word, (bits >> 32) as Word];
                self.declare(Op::Constant, ty, &halves[..scalar.size().div_ceil(4)])
            }
        }
    }

    /// A `u32`.
    pub fn small(&mut self, value: usize) -> Word {
        self.literal(ScalarType::U32, value as u64)
    }

    pub fn zero(&mut self, ty: &Type) -> Word {
        match (ty, self.ty(ty)) {
            (Type::Scalar(scalar), _) => self.literal(*scalar, 0),
            (_, ty) => self.declare(Op::ConstantNull, Some(ty), &[]),
        }
    }

    /// A value, which takes its scalars from `words`.
    pub fn constant(&mut self, ty: &Type, words: &mut &[u64]) -> Word {
        let parts: Vec<Word> = match ty {
            _ if ty.word_count() == 0 => return self.zero(ty),
            Type::Scalar(it) => {
                return self.literal(*it, words.split_off_first().map_or(0, |it| *it));
            }
            Type::Array(element, len) => (0..*len).map(|_| self.constant(element, words)).collect(),
            Type::Tuple(fields, _) => fields.iter().map(|it| self.constant(it, words)).collect(),
        };
        let ty = self.ty(ty);
        self.declare(Op::ConstantComposite, Some(ty), &parts)
    }

    /// The `u32` of this number that a pipeline gives.
    pub fn specialised(&mut self, number: usize) -> Word {
        self.once(("specialised", number), |this| {
            let ty = this.scalar(ScalarType::U32);
            let id = this.fresh(Op::SpecConstant, Some(ty), &[if number < 3 { 1 } else { 16 }]);
            this.decorate(id, Decoration::SpecId, &[number as Word]);
            id
        })
    }

    pub fn global(&mut self, class: StorageClass, ty: Word, value: Option<Word>) -> Word {
        let (pointer, operands) =
            (self.pointer(class, ty), [&[class as Word], value.as_slice()].concat());
        let id = self.fresh(Op::Variable, Some(pointer), &operands);
        self.globals.push(id);
        id
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: Word) -> Word {
        self.once(("built in", built_in as usize), |this| {
            let id = this.global(StorageClass::Input, ty, None);
            this.decorate(id, Decoration::BuiltIn, &[built_in as Word]);
            id
        })
    }

    pub fn add_entry_point(&mut self, function: Word, name: &str) {
        self.entry_points.push((function, name.to_owned()));
    }

    /// The words of the whole. Each entry point lists all the global variables.
    pub fn finished(mut self, shaders: Shaders) -> Result<Vec<Word>, String> {
        let (group, mut modes) = ([0, 1, 2].map(|it| self.specialised(it)), Vec::new());
        let widths = [32, 64]
            .into_iter()
            .take(1 + usize::from(self.capabilities.contains(&Capability::Float64)));
        for (width, keeps_denormals) in widths.zip(shaders.keeps_denormals) {
            let as_in_rust =
                [ExecutionMode::RoundingModeRTE, ExecutionMode::SignedZeroInfNanPreserve];
            modes.extend(as_in_rust.map(|mode| [mode as Word, width]));
            if keeps_denormals {
                self.require(Capability::DenormPreserve);
                modes.push([ExecutionMode::DenormPreserve as Word, width]);
            }
        }
        let words = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        let mut all = Section { words, has_overflowed: false };
        self.capabilities.iter().for_each(|it| all.push(Op::Capability, &[*it as Word], &[]));
        for (name, of) in EXTENSIONS {
            if of.iter().any(|it| self.capabilities.contains(it)) {
                all.push(Op::Extension, &string(name), &[]);
            }
        }
        all.push(Op::ExtInstImport, &[GLSL], &string("GLSL.std.450"));
        let addressing = spirv::AddressingModel::PhysicalStorageBuffer64 as Word;
        all.push(Op::MemoryModel, &[addressing, spirv::MemoryModel::Vulkan as Word], &[]);
        for (function, name) in &self.entry_points {
            let head = [spirv::ExecutionModel::GLCompute as Word, *function];
            all.push(Op::EntryPoint, &head, &[string(name), self.globals.clone()].concat());
        }
        for &(function, _) in &self.entry_points {
            all.push(Op::ExecutionModeId, &[function, ExecutionMode::LocalSizeId as Word], &group);
            modes.iter().for_each(|mode| all.push(Op::ExecutionMode, &[function], mode));
        }
        [&self.decorations, &self.declarations, &self.functions]
            .into_iter()
            .for_each(|it| all.append(it));
        match all.has_overflowed {
            true => Err("an array that is written out has too many elements for SPIR-V".to_owned()),
            false => Ok(all.words),
        }
    }
}
