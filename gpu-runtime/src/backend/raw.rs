//! What a back end with a driver offers to hand-written kernels.

use super::Block;
use crate::value::ScalarType;
use crate::{Extent, Result};
use std::ffi::c_void;

/// What a program is made from.
#[derive(Clone, Copy)]
pub enum Code<'a> {
    /// With the compiler's options.
    Source(&'a str, &'a str),
    Binary(&'a [u8]),
    Spirv(&'a [u8]),
}

#[derive(Clone, Copy)]
pub enum RawArgument<'a> {
    Value(ScalarType, u64),
    Memory(ScalarType, Option<&'a Block>),
    /// With the number of elements.
    Local(ScalarType, usize),
}

pub struct RawJob<'a> {
    pub arguments: Vec<RawArgument<'a>>,
    pub range: Extent,
    pub group: Option<Extent>,
    /// Local memory that is no argument.
    pub shared_bytes: usize,
}

pub trait RawDevice {
    /// The device, its context and its queue, on which no command is held back.
    fn handles(&self) -> Result<[*mut c_void; 3]>;

    /// # Safety
    /// A binary or a module must be intact, and suit the device and the driver.
    unsafe fn program(&'static self, code: Code) -> Result<Box<dyn RawProgram>>;
}

pub trait RawProgram: Send + Sync {
    fn binary(&self) -> Result<Vec<u8>>;

    fn kernel(&self, name: &str) -> Result<Box<dyn RawKernel>>;
}

pub trait RawKernel: Send + Sync {
    /// # Safety
    /// The arguments must suit the kernel and be on its device, and it must keep to their memory.
    unsafe fn enqueue(&self, job: &RawJob) -> Result<()>;
}
