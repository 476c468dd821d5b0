//! A function of a module, with the arguments of its next launch.

use super::api::{Context, by_name, call, check, get, sys};
use super::early;
use super::module::{Loaded, Program};
use crate::backend::driven::driver::Grid;
use crate::backend::driven::driver::{Handle, Kernel, Resources};
use crate::backend::driven::signature::{Parameter, Signature};
use crate::backend::driven::words::ArgumentWords;
use crate::{Error, Result, limit};
use smallvec::SmallVec;
use std::cell::UnsafeCell;
use std::ffi::{CString, c_void};
use std::sync::Arc;
use sys::CUfunction_attribute::{self, *};

/// The most blocks of a grid along each dimension.
const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

/// All that a launch needs.
#[derive(Clone, PartialEq)]
pub struct KernelCall {
    pub function: sys::CUfunction,
    pub blocks: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether the function itself waits for the kernel ahead, so that it may be started early.
    pub awaits: bool,
    arguments: ArgumentWords,
}

// SAFETY: a function belongs to no thread.
unsafe impl Send for KernelCall {}
// SAFETY: as above.
unsafe impl Sync for KernelCall {}

impl KernelCall {
    /// The address of each argument. The driver only reads through them.
    #[inline]
    pub fn pointers(&self) -> SmallVec<[*mut c_void; 16]> {
        self.arguments.of_each.iter().map(|it| it.as_ptr().cast_mut().cast()).collect()
    }

    /// # Safety
    /// The stream must be of the function's context. The arguments must suit the function, and it
    /// must keep to their memory.
    #[inline]
    pub unsafe fn launch(&self, context: Context, stream: sys::CUstream) -> Result<()> {
        let (&Self { function, blocks, block, shared_bytes, .. }, mut all) =
            (self, self.pointers());
        let (all, extra) = (all.as_mut_ptr(), std::ptr::null_mut());
        if let Some(launch) = early::LAUNCH.filter(|_| self.awaits) {
            let (_entered, config) =
                (context.enter()?, early::Config::new(blocks, block, shared_bytes, stream));
            // SAFETY: the caller's promise, and the function waits for the kernel ahead.
            return check("cuLaunchKernelEx", unsafe { launch(&config, function, all, extra) });
        }
        let ([a, b, c], [x, y, z]) = (blocks, block);
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                context,
                cuLaunchKernel(function, a, b, c, x, y, z, shared_bytes, stream, all, extra)
            )
        }
    }
}

pub struct Function {
    raw: sys::CUfunction,
    module: Arc<Loaded>,
    most_shared_bytes: usize,
    next: UnsafeCell<KernelCall>,
}

// SAFETY: a function belongs to no thread.
unsafe impl Send for Function {}
// SAFETY: only `unsafe` methods reach the cell, and their callers take turns.
unsafe impl Sync for Function {}

impl Function {
    pub fn new(program: &Program, name: &str, most_shared_bytes: usize) -> Result<Self> {
        let (module, symbol) = (&program.module.0, CString::new(name).map_err(Error::refused)?);
        let (_entered, mut raw) = (module.0.enter()?, std::ptr::null_mut());
        // SAFETY: the module is live, and the name is terminated.
        match unsafe { sys::cuModuleGetFunction(&raw mut raw, module.1, symbol.as_ptr()) } {
            sys::CUDA_ERROR_NOT_FOUND => Err(Error::refused(format_args!(
                "the program has no kernel `{name}`; one in C++ keeps its name only if it is `extern \"C\"`"
            ))),
            status => check("cuModuleGetFunction", status),
        }?;
        let command = KernelCall {
            function: raw,
            blocks: [1; 3],
            block: [1; 3],
            shared_bytes: 0,
            awaits: false,
            arguments: ArgumentWords::default(),
        };
        let next = UnsafeCell::new(command);
        Ok(Self { raw, module: Arc::clone(&program.module), most_shared_bytes, next })
    }

    /// Notes that it is one of ours. Those start with their dialect's first line, which waits for
    /// the kernel ahead where the architecture that they are compiled for can.
    pub fn generated(mut self) -> Result<Self> {
        self.next.get_mut().awaits =
            self.ask(CU_FUNC_ATTRIBUTE_PTX_VERSION)? >= early::LEAST_ARCHITECTURE;
        Ok(self)
    }

    fn context(&self) -> Context {
        self.module.0.0
    }

    fn ask(&self, attribute: CUfunction_attribute) -> Result<usize> {
        // SAFETY: the function is live.
        unsafe { get!(self.context(), cuFuncGetAttribute(attribute, self.raw)) }
            .map(|it| it as usize)
    }

    pub fn resources(&self) -> Result<Resources> {
        Ok(Resources {
            most_items: self.ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            local_bytes: self.ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            private_bytes: self.ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        })
    }

    /// Drivers tell the sizes of parameters from CUDA 12.4 on.
    pub fn signature(&self) -> Result<Signature> {
        type Ask =
            unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
        let _entered = self.context().enter()?;
        let sizes = |ask: Ask| {
            let size = |position| {
                let (mut offset, mut bytes) = (0, 0);
                // SAFETY: the function is live, and a position past the last is an error.
                let status = unsafe { ask(self.raw, position, &raw mut offset, &raw mut bytes) };
                (status == sys::CUDA_SUCCESS).then_some(Parameter::Bytes(bytes))
            };
            (0..).map_while(size).collect()
        };
        // SAFETY: that is its type.
        let parameters = unsafe { by_name("cuFuncGetParamInfo") }.map(sizes);
        Ok(Signature { parameters, required_group: None, takes_local: false })
    }

    /// The launch with the arguments that are set.
    ///
    /// # Safety
    /// No other thread may use the function, and no argument be set, while the result lasts.
    #[inline]
    pub unsafe fn over(&self, grid: Grid) -> Result<&KernelCall> {
        // SAFETY: the caller's promise.
        let command = unsafe { &mut *self.next.get() };
        for (at, most) in MOST_BLOCKS.into_iter().enumerate() {
            let blocks = grid.threads[at] / grid.group[at];
            if blocks > most {
                return Err(Error::refused(format_args!(
                    "a grid of {blocks} blocks in dimension {at} is too large: the limit is {most}"
                )));
            }
            (command.blocks[at], command.block[at]) = (blocks as u32, grid.group[at] as u32);
        }
        Ok(command)
    }
}

impl Kernel for Function {
    #[inline]
    unsafe fn set_bytes(&self, position: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.next.get() }.arguments.set_bytes(position, bytes);
        Ok(())
    }

    #[inline]
    unsafe fn set_memory(&self, position: usize, memory: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.set_bytes(position, &memory.addr().to_ne_bytes()) }
    }

    unsafe fn set_local(&self, position: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        let next = unsafe { &mut *self.next.get() };
        next.shared_bytes = next.arguments.set_local(position, bytes) as u32;
        Ok(())
    }

    unsafe fn set_shared(&self, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        let known = unsafe { &mut (*self.next.get()).shared_bytes };
        if bytes != *known as usize {
            let fixed = self.ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            limit("shared memory", bytes.saturating_add(fixed), self.most_shared_bytes)?;
            let most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            if bytes > self.ask(most)? {
                // SAFETY: the function is live.
                unsafe { call!(self.context(), cuFuncSetAttribute(self.raw, most, bytes as i32)) }?;
            }
            *known = bytes as u32;
        }
        Ok(())
    }
}
