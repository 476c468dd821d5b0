//! Constant arrays and tuples. Each is stored once, however many functions use it.
//!
//! They are `__constant` variables if all of them fit the device's limits. Otherwise they lie in
//! one buffer, which is an entry's last argument, and which functions reach through `fault`.

use super::c_types::{initialiser, literal};
use super::program::Program;
use super::target::ConstantMemory;
use crate::kernel::{Constant, Function};

/// A driver's own mathematical functions may have tables too.
const RESERVED_CONSTANT_BYTES: usize = 1024;

#[derive(Default)]
pub struct Tables {
    /// Each table that is used, with the C that names it.
    named: Vec<(&'static Constant, String)>,
    /// The buffer's contents, if there is to be one.
    pub buffer: Option<Vec<u8>>,
}

impl Tables {
    pub fn in_a_buffer() -> Self {
        Self { named: Vec::new(), buffer: Some(Vec::new()) }
    }

    pub fn fit(&self, memory: ConstantMemory) -> bool {
        let sizes = self.named.iter().map(|(table, _)| table.ty.size().next_multiple_of(8));
        self.named.len() <= memory.variables
            && sizes.sum::<usize>() <= memory.bytes.saturating_sub(RESERVED_CONSTANT_BYTES)
    }

    /// Their address space.
    pub fn space(&self) -> &'static str {
        if self.buffer.is_some() { "global" } else { "constant" }
    }
}

impl Program<'_> {
    /// A scalar constant's value, or the C that names any other.
    pub fn constant(&mut self, function: &'static Function, id: usize) -> String {
        let constant = &function.constants[id];
        if let Some(ty) = constant.ty.scalar() {
            return literal(ty, constant.words[0]);
        }
        let is_same = |it: &Constant| it.ty == constant.ty && it.words == constant.words;
        if let Some((_, name)) = self.tables.named.iter().find(|(it, _)| is_same(it)) {
            return name.clone();
        }
        let (ty, words) = (self.type_name(&constant.ty), &mut &constant.words[..]);
        let name = if let Some(buffer) = &mut self.tables.buffer {
            let at = buffer.len();
            constant.ty.lay_out(words, buffer);
            buffer.resize(buffer.len().max(at + 1).next_multiple_of(8), 0);
            format!("(*(__global const {ty}*)(fault->tables + {}))", at / 8)
        } else {
            let number = self.tables.named.len();
            let name = format!("c{number}_{}", function.definition.constant_names[id]);
            self.append(&format!("__constant {ty} {name} = {};", initialiser(&constant.ty, words)));
            name
        };
        self.tables.named.push((constant, name.clone()));
        name
    }
}
