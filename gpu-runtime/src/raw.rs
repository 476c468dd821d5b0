//! Hand-written OpenCL C kernels, launched on [`Buffer`]s, and the handles that other OpenCL
//! libraries need. Nothing can check such code, so this is the one place with `unsafe` functions.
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

use crate::backend::opencl::{OpenCl, RawArgument, RawKernel, RawProgram};
use crate::device::{Claim, Part, finish_at_exit};
use crate::{Buffer, Device, Error, Extent, Result, Scalar};
use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

fn opencl(device: &Device) -> Result<&'static OpenCl> {
    let message =
        || format!("hand-written OpenCL needs an OpenCL device, and {} is not one", device.name());
    device.backend().as_opencl().ok_or_else(|| Error::refused(message()))
}

/// A program that has been built for one device.
pub struct Program {
    device: Device,
    program: RawProgram,
}

impl Program {
    /// Builds OpenCL C, with the compiler's `options`.
    ///
    /// # Errors
    /// A failed build's error holds the compiler's log.
    pub fn build(device: &Device, source: &str, options: &str) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            program: RawProgram::build(opencl(device)?, source, options)?,
        })
    }

    /// Loads a binary, such as one from [`Program::binary`].
    ///
    /// # Errors
    /// If the driver refuses it.
    ///
    /// # Safety
    /// The binary must be intact and made for this device and driver: drivers crash on others.
    pub unsafe fn load(device: &Device, binary: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        let program = unsafe { RawProgram::load(opencl(device)?, binary) }?;
        Ok(Self { device: device.clone(), program })
    }

    /// The driver's binary of the program.
    ///
    /// # Errors
    /// If the driver gives none.
    pub fn binary(&self) -> Result<Vec<u8>> {
        self.program.binary()
    }

    /// The kernel with this name.
    ///
    /// # Errors
    /// If there is none; the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernel = self.program.kernel(opencl(&self.device)?, name)?;
        Ok(Kernel { device: self.device.clone(), name: name.to_owned(), kernel })
    }
}

/// One kernel of a [`Program`]. Threads can share it.
pub struct Kernel {
    device: Device,
    name: String,
    kernel: RawKernel,
}

impl Kernel {
    /// Starts a launch over a range, which is passed to the driver as it is.
    pub fn over(&self, range: impl Into<Extent>) -> Launch<'_> {
        Launch {
            kernel: self,
            range: range.into(),
            group: None,
            arguments: Vec::new(),
            buffers: Vec::new(),
        }
    }
}

/// A launch of a hand-written kernel. Give the arguments in the order of its parameters.
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    range: Extent,
    group: Option<Extent>,
    arguments: Vec<RawArgument<'a>>,
    /// Each with whether it may be written.
    buffers: Vec<(Part<'a>, bool)>,
}

impl<'a> Launch<'a> {
    /// The size of a group, which must divide the range. Left out, it is chosen for you.
    pub fn group(mut self, group: impl Into<Extent>) -> Self {
        self.group = Some(group.into());
        self
    }

    /// A scalar.
    pub fn value<T: Scalar>(mut self, value: T) -> Self {
        self.arguments.push(RawArgument::Value(T::TYPE, T::word(value)));
        self
    }

    /// A buffer that the kernel only reads.
    pub fn buffer<T: Scalar>(mut self, buffer: &'a Buffer<T>) -> Self {
        self.arguments.push(RawArgument::Memory(T::TYPE, buffer.storage().memory.block()));
        self.buffers.push((buffer.storage().first(buffer.len()), false));
        self
    }

    /// A buffer that the kernel may write.
    pub fn buffer_mut<T: Scalar>(self, buffer: &'a mut Buffer<T>) -> Self {
        let mut launch = self.buffer(buffer);
        launch.buffers.last_mut().into_iter().for_each(|it| it.1 = true);
        launch
    }

    /// Local memory for `len` elements.
    pub fn local<T: Scalar>(mut self, len: usize) -> Self {
        self.arguments.push(RawArgument::Local(T::TYPE, len));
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
        self.range.check(self.group, false)?;
        let _claim = Claim::of(self.buffers.iter().copied())?;
        for buffer in self.buffers.iter().map(|it| it.0.storage) {
            if buffer.device() != device {
                return Err(Error::refused(format_args!(
                    "`{name}` is built for {}, and a buffer is on {}",
                    device.name(),
                    buffer.device().name()
                )));
            }
            buffer.take_fault()?;
        }
        // SAFETY: the caller's promise.
        let queued = unsafe {
            kernel.enqueue(
                opencl(device)?,
                &self.arguments,
                self.range,
                self.group.map(|it| it.size),
            )
        };
        queued.map_err(|error| error.within(format_args!("kernel `{name}`")))
    }
}

/// The OpenCL objects behind a device. They live as long as the process; do not release them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Handles {
    /// The `cl_device_id`.
    pub device: *mut c_void,
    /// The `cl_context`, which has this device alone.
    pub context: *mut c_void,
    /// The in-order `cl_command_queue` that launches use. Work queued on it is ordered with them.
    pub queue: *mut c_void,
}

/// The OpenCL objects behind a device.
///
/// # Errors
/// If it is no OpenCL device, or its driver fails.
pub fn handles(device: &Device) -> Result<Handles> {
    opencl(device)?.handles().map(|[device, context, queue]| Handles { device, context, queue })
}

/// A buffer's `cl_mem`, which is null if it is empty and may be longer than it. It is valid until
/// the buffer is dropped; use it on the queue of [`handles`], and not while a plan that
/// shares the buffer runs on another thread.
///
/// # Errors
/// If the buffer is on no OpenCL device, or holds a queued launch's fault.
pub fn memory<T: Scalar>(buffer: &Buffer<T>) -> Result<*mut c_void> {
    opencl(buffer.device())?;
    buffer.storage().take_fault()?;
    Ok(buffer.storage().memory.block().map_or(std::ptr::null_mut(), |block| {
        // From now on any command in the queue may be using it.
        block.last_use.store(u64::MAX, SeqCst);
        block.handle
    }))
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
