//! Hand-written OpenCL and CUDA kernels, launched on [`Buffer`]s, and the handles that other
//! libraries need. Nothing can check such code, so only this module has public `unsafe` functions.
//!
//! ```no_run
//! use gpu_runtime::{Buffer, Device, raw::Program};
//!
//! let device = Device::preferred()?;
//! let source = "__kernel void fill(__global int* a, int v) { a[get_global_id(0)] = v; }";
//! let fill = Program::build(&device, source, "")?.kernel("fill")?;
//! let mut buffer = Buffer::<i32>::zeroed(&device, 64)?;
//! // SAFETY: the range is the buffer's length.
//! unsafe { fill.over(64).buffer_mut(&mut buffer).value(7).run()? };
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

#[cfg(feature = "cuda")]
pub mod cuda;
mod opencl;

pub use opencl::{Handles, handles, memory};

use crate::backend::raw::{Code, RawArgument, RawDevice, RawJob, RawKernel, RawProgram};
use crate::device::{Claim, Part, finish_at_exit};
use crate::sync::{ProcessBound, inherited_driver};
use crate::{Buffer, Device, Error, Extent, Result, Scalar};
use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

/// The device's driver, if it has one and `is_wanted`. `kind` tells the error which devices would do.
fn driver(device: &Device, is_wanted: bool, kind: &str) -> Result<&'static dyn RawDevice> {
    if device.is_inherited() {
        return Err(inherited_driver());
    }
    let message = || format!("hand-written code needs {kind} device, and {device} is not one");
    device.backend().raw().filter(|_| is_wanted).ok_or_else(|| Error::refused(message()))
}

/// The handle of a buffer's memory, for another library's commands on the device's queue.
fn lend<T>(buffer: &Buffer<T>) -> Result<*mut c_void> {
    buffer.storage().check()?;
    Ok(buffer.storage().memory.block().map_or(std::ptr::null_mut(), |block| {
        // From now on any command in the queue may be using it.
        block.last_use.store(u64::MAX, SeqCst);
        block.handle
    }))
}

/// A program that has been built for one device.
pub struct Program {
    device: Device,
    program: ProcessBound<Box<dyn RawProgram>>,
}

impl Program {
    /// # Safety
    /// A binary or a module must be intact, and suit the device.
    unsafe fn new(device: &Device, code: Code) -> Result<Self> {
        // SAFETY: the caller's promise.
        let program = unsafe { driver(device, true, "an OpenCL device or a CUDA")?.program(code) }?;
        Ok(Self { device: device.clone(), program: ProcessBound::new(program) })
    }

    /// Builds OpenCL C, or on a CUDA device CUDA C++, with the compiler's `options`.
    ///
    /// # Errors
    /// A failed build's error holds the compiler's log.
    pub fn build(device: &Device, source: &str, options: &str) -> Result<Self> {
        // SAFETY: a compiler checks its source.
        unsafe { Self::new(device, Code::Source(source, options)) }
    }

    /// Loads a binary, such as one from [`Program::binary`]. A CUDA device takes the bytes of a
    /// PTX file, a cubin or a fatbin.
    ///
    /// # Errors
    /// If the driver refuses it.
    ///
    /// # Safety
    /// The binary must be intact, and in OpenCL made for this device and driver: drivers crash on others.
    pub unsafe fn load(device: &Device, binary: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::new(device, Code::Binary(binary)) }
    }

    /// Loads a SPIR-V module of OpenCL kernels.
    ///
    /// # Errors
    /// If the driver takes no SPIR-V, or refuses this.
    ///
    /// # Safety
    /// A module that starts as SPIR-V does must be valid: drivers crash on others.
    pub unsafe fn load_spirv(device: &Device, module: &[u8]) -> Result<Self> {
        if !module.starts_with(&0x0723_0203_u32.to_le_bytes()) {
            return Err(Error::refused(
                "the module is not SPIR-V: it does not start with that magic number",
            ));
        }
        // SAFETY: the caller's promise.
        unsafe { Self::new(device, Code::Spirv(module)) }
    }

    /// The driver's binary of the program.
    ///
    /// # Errors
    /// If the driver gives none.
    pub fn binary(&self) -> Result<Vec<u8>> {
        self.program.get()?.binary()
    }

    /// The kernel with this name.
    ///
    /// # Errors
    /// If there is none; in OpenCL the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernel = ProcessBound::new(self.program.get()?.kernel(name)?);
        Ok(Kernel { device: self.device.clone(), name: name.to_owned(), kernel })
    }
}

/// One kernel of a [`Program`]. Threads can share it.
pub struct Kernel {
    device: Device,
    name: String,
    kernel: ProcessBound<Box<dyn RawKernel>>,
}

impl Kernel {
    /// Starts a launch over a range, which is passed to the driver as it is.
    pub fn over(&self, range: impl Into<Extent>) -> Launch<'_> {
        let job =
            RawJob { arguments: Vec::new(), range: range.into(), group: None, shared_bytes: 0 };
        Launch { kernel: self, job, buffers: Vec::new() }
    }

    /// Starts a launch as CUDA describes one: a grid of so many blocks, each of so many threads.
    pub fn grid(&self, blocks: impl Into<Extent>, block: impl Into<Extent>) -> Launch<'_> {
        let (blocks, block): (Extent, Extent) = (blocks.into(), block.into());
        let dimensions = blocks.dimensions.max(block.dimensions);
        let size = std::array::from_fn(|it| blocks.size[it].saturating_mul(block.size[it]));
        self.over(Extent { size, dimensions }).group(Extent { dimensions, ..block })
    }
}

/// A launch of a hand-written kernel. Give the arguments in the order of its parameters.
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    job: RawJob<'a>,
    /// Each with whether it may be written.
    buffers: Vec<(Part<'a>, bool)>,
}

impl<'a> Launch<'a> {
    /// The size of a group, which must divide the range. Left out, it is chosen for you.
    pub fn group(mut self, group: impl Into<Extent>) -> Self {
        self.job.group = Some(group.into());
        self
    }

    /// A scalar.
    pub fn value<T: Scalar>(mut self, value: T) -> Self {
        self.job.arguments.push(RawArgument::Value(T::TYPE, T::word(value)));
        self
    }

    /// A buffer that the kernel only reads.
    pub fn buffer<T: Scalar>(mut self, buffer: &'a Buffer<T>) -> Self {
        self.job.arguments.push(RawArgument::Memory(T::TYPE, buffer.storage().memory.block()));
        self.buffers.push((buffer.storage().first(buffer.len()), false));
        self
    }

    /// A buffer that the kernel may write.
    pub fn buffer_mut<T: Scalar>(self, buffer: &'a mut Buffer<T>) -> Self {
        let mut launch = self.buffer(buffer);
        launch.buffers.last_mut().into_iter().for_each(|it| it.1 = true);
        launch
    }

    /// In CUDA, the bytes of the kernel's `extern __shared__` array. It is no argument.
    pub fn shared_memory(mut self, bytes: usize) -> Self {
        self.job.shared_bytes = bytes;
        self
    }

    /// In OpenCL, local memory for `len` elements.
    pub fn local<T: Scalar>(mut self, len: usize) -> Self {
        self.job.arguments.push(RawArgument::Local(T::TYPE, len));
        self
    }

    /// Runs the kernel and waits for it.
    ///
    /// # Errors
    /// As for [`Launch::enqueue`], or if the device fails.
    ///
    /// # Safety
    /// The kernel must have no undefined behaviour, touch only its arguments' elements, write only
    /// to buffers given as `buffer_mut`, and leave only 0 or 1 in a `bool`.
    pub unsafe fn run(self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit() }?;
        self.kernel.device.backend().finish()
    }

    /// Queues the kernel, in order with all other work on its device.
    ///
    /// # Errors
    /// If the arguments do not suit the kernel in number or, where the driver tells them, in type;
    /// if the device cannot run the range and group; or if a buffer holds a queued launch's fault.
    ///
    /// # Safety
    /// As for [`Launch::run`].
    pub unsafe fn enqueue(self) -> Result<()> {
        finish_at_exit();
        // SAFETY: the caller's promise.
        unsafe { self.submit() }?;
        self.kernel.device.backend().flush()
    }

    unsafe fn submit(&self) -> Result<()> {
        let Kernel { device, name, kernel } = self.kernel;
        self.job.range.check(self.job.group, false)?;
        let _claim = Claim::of(self.buffers.iter().copied())?;
        for buffer in self.buffers.iter().map(|it| it.0.storage) {
            if buffer.device() != device {
                return Err(Error::refused(format_args!(
                    "`{name}` is built for {}, and a buffer is on {}",
                    device.name(),
                    buffer.device().name()
                )));
            }
            buffer.check()?;
        }
        // SAFETY: the caller's promise.
        let queued = unsafe { kernel.get()?.enqueue(&self.job) };
        queued.map_err(|error| error.within(format_args!("kernel `{name}`")))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("device", &self.device).finish_non_exhaustive()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
