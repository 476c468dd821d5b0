//! The writer of SPIR-V for Vulkan.
//!
//! Arrays are reached by their addresses, and the arguments lie in one uniform buffer as `abi` describes.
//! The size of a group and of its local memory are constants that a pipeline specialises: numbers 0 to 2,
//! and then 3 for the bytes. Each integer type is unsigned, so that a cast between signs is no instruction.

mod arguments;
mod atomics;
mod body;
mod entry_point;
mod expressions;
mod functions;
mod limits;
mod matrices;
mod memory;
mod module;
mod operations;
mod quirks;
mod statements;

pub use self::module::has_matrices;

use self::body::Callee;
use self::functions::Key;
use self::module::Module;
use super::{Code, EntryPoint, Linked};
use crate::schedule::{Lowered, Request};
use crate::{Kernel, Shaders, Target};
use std::collections::HashMap;

/// What the functions of a module share.
struct Writer<'a> {
    kernel: &'a Kernel,
    target: Target,
    shaders: Shaders,
    may_contract: bool,
    module: Module,
    functions: HashMap<Key, Callee>,
    /// How many entry points have been written. Each has its own program.
    entry_points: usize,
    /// The contents of the buffer of large tables.
    tables: Vec<u8>,
    /// The number of each constant that lies there, with its offset.
    table_offsets: Vec<(usize, usize)>,
    needs_wide_atomics: bool,
    needs_device_fences: bool,
    /// A primitive that is not defined for a type, if the program has asked for one.
    lacking: Option<String>,
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel, target: Target, shaders: Shaders, may_contract: bool) -> Self {
        Self {
            kernel,
            target,
            shaders,
            may_contract,
            module: Module::new(target.has_f64),
            functions: HashMap::new(),
            entry_points: 0,
            tables: Vec::new(),
            table_offsets: Vec::new(),
            needs_wide_atomics: false,
            needs_device_fences: false,
            lacking: None,
        }
    }
}

/// Completes a program that has only its options yet.
pub fn write(
    kernel: &Kernel,
    request: &Request,
    shaders: Shaders,
    all: &[Lowered],
    linked: Linked,
) -> Result<Linked, String> {
    all.iter().try_for_each(|it| limits::check(&it.program, shaders))?;
    let mut writer = Writer::new(kernel, request.target, shaders, linked.may_contract);
    writer.lay_out_tables();
    let entry_points = all
        .iter()
        .map(|it| writer.entry_point(it, request.only_group, linked.takes_held))
        .collect();
    writer.lacking.map_or(Ok(()), Err)?;
    Ok(Linked {
        code: Code::Spirv(writer.module.finished(shaders)?),
        entry_points,
        needs_wide_atomics: writer.needs_wide_atomics,
        needs_device_fences: writer.needs_device_fences,
        tables: Some(writer.tables).filter(|it| !it.is_empty()),
        ..linked
    })
}

/// The kernel only stands for one that asks for nothing.
pub fn self_test(kernel: &Kernel, target: Target, shaders: Shaders, point: &EntryPoint) -> Code {
    let mut writer = Writer::new(kernel, target, shaders, false);
    writer.self_test(point);
    Code::Spirv(writer.module.finished(shaders).expect("it is small"))
}
