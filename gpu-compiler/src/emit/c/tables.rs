//! Constant arrays and tuples. Each is stored once, however many functions use it.
//!
//! They are `__constant` variables if all of them suit that memory. Otherwise they lie in one
//! buffer, which is an argument of each entry point, and which functions reach through `fault`.

use super::c_types::{initialiser, literal};
use super::writer::Writer;
use crate::analysis::scattered_tables;
use crate::template::print::ascii;
use crate::{ConstantMemory, Dialect, Kernel, Target};

/// A driver's own mathematical functions may have tables too.
const RESERVED_CONSTANT_BYTES: usize = 1024;

#[derive(Default)]
pub struct Tables {
    /// The number of each table that is used, with the C that names it.
    named: Vec<(usize, String)>,
    bytes: usize,
    /// The buffer's contents, if there is to be one.
    pub buffer: Option<Vec<u8>>,
}

impl Tables {
    /// A GPU's constant memory gives a warp one address at a time. CUDA's tables are not in it.
    pub fn for_kernel(kernel: &Kernel, target: Target) -> Self {
        let is_serial = target.is_gpu && target.dialect == Dialect::OpenCl;
        match is_serial && !scattered_tables(&kernel.program).is_empty() {
            true => Self::in_a_buffer(),
            false => Self::default(),
        }
    }

    pub fn in_a_buffer() -> Self {
        // A driver allocates no empty buffer.
        Self { buffer: Some(vec![0; 8]), ..Self::default() }
    }

    pub fn fit(&self, memory: ConstantMemory) -> bool {
        self.buffer.is_some()
            || self.named.len() <= memory.variables
                && self.bytes <= memory.bytes.saturating_sub(RESERVED_CONSTANT_BYTES)
    }
}

impl Writer<'_> {
    /// A scalar constant's value, or the C that names any other.
    pub fn constant(&mut self, id: usize) -> String {
        let program = &self.kernel.written;
        let (constant, all) = (&program.constants[id], &program.constants);
        if let Some(ty) = constant.ty.scalar() {
            return literal(ty, constant.words[0]);
        }
        let is_same =
            |other: usize| all[other].ty == constant.ty && all[other].words == constant.words;
        if let Some((_, name)) = self.tables.named.iter().find(|(other, _)| is_same(*other)) {
            return name.clone();
        }
        let ty = program.type_of(constant.ty);
        let (c_type, words) = (self.type_name(&ty), &mut &constant.words[..]);
        let name = if let Some(buffer) = &mut self.tables.buffer {
            let at = buffer.len();
            ty.lay_out(words, buffer);
            buffer.resize(buffer.len().max(at + 1).next_multiple_of(8), 0);
            format!("(*(__global const {c_type}*)(fault->tables + {}))", at / 8)
        } else {
            let name = format!("c{}_{}", self.tables.named.len(), ascii(&constant.name));
            self.append(&format!(
                "{} {c_type} {name} = {};",
                self.target.dialect.table(),
                initialiser(&ty, words, self.target.dialect)
            ));
            name
        };
        self.tables.bytes += ty.size().next_multiple_of(8);
        self.tables.named.push((id, name.clone()));
        name
    }
}
