//! A kernel with its arguments and options, and the ways to run it.

mod afresh;
mod arguments;
mod chunked;
mod enqueue;
mod execute;
mod guarded;
mod passes;
mod placement;
mod plain;
mod prepare;
mod proofs;
mod proved;
mod repeat;
mod report;
mod request;
mod setup;
pub(crate) mod split;

pub(crate) use arguments::{Converted, in_stored_form};
pub(crate) use chunked::{Chunked, ChunkedLaunch, Private};
pub(crate) use enqueue::submit_in;
pub(crate) use execute::{first_willing, run_probed};
pub use report::{Check, Piece, Report, Skipped};

pub(crate) use prepare::{prepare_ahead, prepare_split, prepare_to_queue, start_builds};
pub(crate) use proved::{ProvedLaunch, foreseen_uses};
pub(crate) use request::{Options, ProgressCallback, Request, device_of_arrays};
pub use split::Progress;

use crate::array::Argument;
use crate::backend::cpu::plain::PlainBody;
use crate::kernel::{Assumptions, Instance, KernelCode};

use crate::{Device, Extent, Result};
use gpu_compiler::Target;
use std::fmt;
use std::marker::PhantomData;

/// The state of a [`Launch`] that knows its range.
#[derive(Debug)]
pub enum Ranged {}

/// The state of a [`Launch`] that needs [`Launch::over`] before it can run.
#[derive(Debug)]
pub enum Unranged {}

/// A kernel that has its arguments, which it borrows, and has not run.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn add_pass(v: &mut [usize]) {
///     v[global_id(0)] += pass_id();
/// }
///
/// let mut v = vec![0; 100];
/// let report = add_pass(&mut v).over(100).passes(4).on(&Device::threads()).run()?;
/// assert_eq!((v[99], report.device().name()), (6, "threads"));
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[must_use = "a launch does nothing until `.run()` or `.enqueue()`"]
pub struct Launch<'a, State = Ranged> {
    pub(crate) request: Request<'a>,
    /// What some of the request's host arrays point to.
    converted: Vec<Box<dyn arguments::Converted>>,
    state: PhantomData<State>,
}

/// What generated code calls.
///
/// # Safety
/// The arguments must suit the kernel's parameters in order, type and mutability.
#[inline]
pub unsafe fn launch<'a, State, const N: usize>(
    (code, assumptions): (impl KernelCode, impl Assumptions),
    arguments: [Argument<'a>; N],
) -> Launch<'a, State> {
    // SAFETY: the caller's promise.
    unsafe { Launch::new(code, assumptions, arguments.into_iter()) }
}

impl<'a, State> Launch<'a, State> {
    /// # Safety
    /// As for [`launch`].
    #[inline]
    unsafe fn new<K: KernelCode>(
        _: K,
        assumptions: impl Assumptions,
        given: impl Iterator<Item = Argument<'a>>,
    ) -> Self {
        let (instance, refusal) = Instance::of::<K>(assumptions);
        let request = Request::new(instance, Options { passes: 1, refusal, ..Options::default() });
        let mut launch = Self { request, converted: Vec::new(), state: PhantomData };
        // A kernel that is refused may be wrong about its arguments' types.
        if refusal.is_some() {
            return launch;
        }
        // SAFETY: the arguments are those of the kernel's parameters.
        unsafe {
            K::arguments(&mut arguments::RequestSink {
                given,
                request: &mut launch.request,
                converted: &mut launch.converted,
            })
        };
        launch
    }
}

impl<'a> Launch<'a, Unranged> {
    /// Gives the range: `n`, `[width, height]` or `[width, height, depth]`. Any size may be 0.
    pub fn over(mut self, range: impl Into<Extent>) -> Launch<'a> {
        self.request.options.range = Some(range.into());
        Launch { request: self.request, converted: self.converted, state: PhantomData }
    }
}

impl<'a, State> Launch<'a, State> {
    /// What `gpu!` calls with the error for a capture that does not act as its slice.
    #[doc(hidden)]
    #[inline]
    pub fn __refused_if(mut self, refusal: Option<&'static str>) -> Self {
        self.request.options.refusal = self.request.options.refusal.or(refusal);
        self
    }

    /// What generated code calls with the user's own body, if its crate has debug assertions.
    ///
    /// # Safety
    /// The body must take the kernel's arguments, in the types that the user gave them.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __with_plain_body(self, body: Option<PlainBody>) -> Self {
        if let Some(body) = body {
            body.keep_for(self.request.instance);
        }
        self
    }

    /// Runs on this device or fails, and never falls back on another.
    pub fn on(mut self, device: &Device) -> Self {
        self.request.options.device = Some(device.clone());
        self
    }

    /// Sets the size of a work-group, which only work-group kernels need.
    pub fn group(mut self, group: impl Into<Extent>) -> Self {
        self.request.options.group = Some(group.into());
        self
    }

    /// Runs the whole range `count` times in order, with one upload and one download.
    pub fn passes(mut self, count: usize) -> Self {
        self.request.options.passes = count;
        self
    }

    /// Starts each `#[reduce]` argument anew, whatever it holds: from 0 for `add`, `or` and `xor`, from
    /// 1 for `mul`, from all ones for `and`, and from the type's far end or infinity for `min` and `max`.
    pub fn afresh(mut self) -> Self {
        self.request.options.is_afresh = true;
        self
    }

    /// Runs in pieces, keeping at most `bytes` of the arrays on a device at once.
    pub fn batch(mut self, bytes: usize) -> Self {
        self.request.options.batch = Some(bytes);
        self
    }

    /// Shares the range among these devices by their measured speed. If the list has one card
    /// several times, as through OpenCL and CUDA, only the first of them is used.
    pub fn across(mut self, devices: &[Device]) -> Self {
        self.request.options.across = Some(crate::device::each_card_once(devices));
        self
    }

    /// Calls `callback` each time a piece is done, on the thread that ran it. A launch that is not
    /// split has one piece, which [`Launch::enqueue`] then waits for.
    pub fn progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.request.options.progress = Some(std::sync::Arc::new(callback));
        self
    }

    /// Measures the build, the copies and the kernel for [`Report::profile`], waiting after each.
    pub fn profile(mut self) -> Self {
        self.request.options.is_profiled = true;
        self
    }

    /// Demands Rust's bits. A device with an [`Inexactness`](crate::Inexactness) in a float type
    /// that the kernel uses is skipped, or is an error if the launch is bound to it.
    pub fn exact(mut self) -> Self {
        self.request.options.is_exact = true;
        self
    }

    /// The OpenCL C that a GPU with every optional feature would build. It needs no device.
    #[must_use]
    pub fn source(&self) -> String {
        self.request.instance.listing(Target::FULL_GPU)
    }

    /// The same in CUDA C++, as NVRTC is given it.
    #[must_use]
    pub fn cuda_source(&self) -> String {
        self.request.instance.listing(Target::FULL_CUDA)
    }

    /// The same as the words of a SPIR-V module, as Vulkan is given it. It is empty for a kernel that no
    /// device can build.
    #[cfg(feature = "vulkan")]
    #[must_use]
    pub fn spirv(&self) -> Vec<u32> {
        match self.request.instance.code(Target::FULL_VULKAN) {
            Ok(gpu_compiler::emit::Code::Spirv(words)) => words,
            _ => Vec::new(),
        }
    }
}

impl Launch<'_> {
    /// Runs the kernel and waits for it.
    ///
    /// # Errors
    /// If the kernel faults, a buffer holds an earlier fault, the request is impossible, or no
    /// device that it may use can run it. After a fault, `&mut` arguments hold unspecified values.
    pub fn run(mut self) -> Result<Report> {
        let outcome = execute::run(&mut self.request);
        // SAFETY: the launch still borrows its arrays, and has waited for the devices.
        self.converted.iter().for_each(|copy| unsafe { copy.give_back() });
        outcome
    }

    /// Queues the kernel, and need not wait. Its arrays must be buffers, but for a closure's
    /// constant or small ones, which are copied.
    ///
    /// A fault sticks to the buffers written, and spreads through queued launches that use them.
    /// Every read of such a buffer, or [`run`](Self::run) with it, returns the fault, until the
    /// buffer is wholly rewritten or [cleared](crate::Buffer::clear_fault).
    ///
    /// # Errors
    /// If an argument borrows host memory, the request is impossible, or the device cannot run it.
    #[inline]
    pub fn enqueue(mut self) -> Result<()> {
        enqueue::enqueue(&mut self.request)
    }
}

impl<State> fmt::Debug for Launch<'_, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { instance, options, .. } = &self.request;
        f.debug_struct("Launch")
            .field("kernel", &instance.name())
            .field("range", &options.range)
            .finish_non_exhaustive()
    }
}
