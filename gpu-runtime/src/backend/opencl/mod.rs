//! OpenCL as a [`Driver`]. No other module names its crates.

mod api;
mod compile;
mod discovery;
mod memory;
mod queue;
mod quirks;
mod signature;

pub use discovery::discover;

use self::api::{Api, Context, Kernel, Program, create, info, number};
use self::memory::Mapped;
use self::queue::{CommandQueue, Loss};
use self::quirks::Quirks;
use super::Block;
use super::driven::driver::{BuildOptions, Driver, Handle, Purpose, Resources};
use super::driven::signature::Signature;
use crate::sync::TryOnce;
use crate::{Error, Result};
use opencl3::kernel::{
    CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE,
};
use opencl3::memory::{
    CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
};
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub struct OpenCl {
    api: Api,
    device: DeviceId,
    quirks: Quirks,
    is_cpu: bool,
    rounds_division_correctly: bool,
    /// The embedded profile need not have them.
    has_64_bit_integers: bool,
    /// A compiler may define the macros of extensions that its device lacks, as Oclgrind's does.
    has_shuffles: bool,
    /// The version of OpenCL C above 1.2 that it has, as `-cl-std` names it.
    later_c: Option<&'static str>,
    loss: Loss,
    context: TryOnce<Arc<Context>>,
}

struct DeviceId(Handle);

// SAFETY: a device's id is a constant that any thread may pass to the driver.
unsafe impl Send for DeviceId {}
// SAFETY: as above.
unsafe impl Sync for DeviceId {}

impl OpenCl {
    fn context(&self) -> Result<&Arc<Context>> {
        let (api, device) = (self.api, &raw const self.device.0);
        // SAFETY: the list is one live device, and the new context has no owner.
        let make = || unsafe {
            create!(api, clCreateContext(null(), 1, device, None, null_mut()))
                .map(|it| Arc::new(Context::adopt(api, it)))
        };
        self.context.get(make)
    }
}

impl Driver for OpenCl {
    type Program = Program;
    type Kernel = Kernel;
    type Queue = CommandQueue;
    type Pinned = Mapped;

    fn check_alive(&self) -> Result<()> {
        self.loss.check()
    }

    fn check_able(&self) -> Result<()> {
        let lack =
            "the device has OpenCL's embedded profile without 64-bit integers, which kernels need";
        self.has_64_bit_integers.then_some(()).ok_or_else(|| Error::refused(lack))
    }

    fn handles(&self, queue: &CommandQueue) -> Result<[Handle; 3]> {
        Ok([self.device.0, self.context()?.1, queue.raw.1])
    }

    fn queue(&self, purpose: Purpose) -> Result<CommandQueue> {
        CommandQueue::new(self, purpose)
    }

    fn pin(&self, queue: &CommandQueue, bytes: usize) -> Result<Mapped> {
        Mapped::new(self, queue, bytes)
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        // SAFETY: no host memory is asked for.
        unsafe { self.block(CL_MEM_READ_WRITE, null_mut(), bytes) }
    }

    unsafe fn release(&self, block: Block) {
        // SAFETY: the block owns a reference, and the driver keeps the buffer for queued commands.
        drop(unsafe { api::Mem::adopt(self.api, block.handle) });
    }

    fn holding(&self, contents: &[u8]) -> Result<Block> {
        // SAFETY: the driver copies the contents during the call.
        unsafe { self.block(CL_MEM_COPY_HOST_PTR, contents.as_ptr().cast_mut(), contents.len()) }
    }

    unsafe fn borrow(&self, start: *mut u8, bytes: usize, writes: bool) -> Result<Block> {
        let flags = CL_MEM_USE_HOST_PTR | if writes { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        // SAFETY: the caller keeps the host memory valid.
        unsafe { self.block(flags, start, bytes) }
    }

    /// PoCL prints warnings unless told not to. A device that cannot round exactly refuses to.
    fn options(&self, wanted: BuildOptions) -> String {
        let rounding = !wanted.approximates && self.rounds_division_correctly;
        let registers = wanted.most_registers.map(|it| format!(" -cl-nv-maxrregcount={it}"));
        let language = self.later_c.filter(|_| wanted.prefers_later_c);
        format!(
            "-w{}{}{}{}",
            language.map(|it| format!(" -cl-std={it}")).unwrap_or_default(),
            if self.has_shuffles { " -DHAS_SHUFFLES" } else { "" },
            registers.unwrap_or_default(),
            if rounding { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" }
        )
    }

    fn build(&self, source: &str, options: &str) -> Result<Program> {
        self.compile(self.of_source(source)?, options)
    }

    unsafe fn load(&self, binary: &[u8], options: &str) -> Result<Program> {
        // SAFETY: the caller's promise.
        self.compile(unsafe { self.of_binary(binary) }?, options)
    }

    unsafe fn load_spirv(&self, module: &[u8], options: &str) -> Result<Program> {
        // SAFETY: the caller's promise.
        self.compile(unsafe { self.of_spirv(module) }?, options)
    }

    fn binary(&self, program: &Program) -> Result<Vec<u8>> {
        program.binary()
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        Kernel::new(program, name).map_err(|error| self.with_log(program, error))
    }

    fn resources(&self, kernel: &Kernel) -> Result<Resources> {
        let ask = |name: u32| {
            // SAFETY: the kernel and the device are live.
            unsafe { info!(self.api, clGetKernelWorkGroupInfo(kernel.1, self.device.0; name)) }
                .map(|bytes| number(&bytes) as usize)
        };
        Ok(Resources {
            most_items: ask(CL_KERNEL_WORK_GROUP_SIZE)?,
            local_bytes: ask(CL_KERNEL_LOCAL_MEM_SIZE)?,
            private_bytes: if self.is_cpu { 0 } else { ask(CL_KERNEL_PRIVATE_MEM_SIZE)? },
        })
    }

    const RAW_OPTIONS: &str = "-w -cl-kernel-arg-info";

    fn raw_kernel(&self, program: &Program, name: &str) -> Result<(Kernel, Signature)> {
        program.check_has(name)?;
        let kernel = Kernel::new(program, name)?;
        self.signature(&kernel).map(|signature| (kernel, signature))
    }
}
