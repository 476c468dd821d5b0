//! An algorithm with its arguments.

use super::execute;
use super::host::Host;
use super::lister::Lister;
use super::outline::{Outline, Param, Usage};
use crate::array::{Argument, ArgumentKind};
use crate::launch::{Converted, in_stored_form};
use crate::{Array, ArrayMut, Device, Element, Error, Report, Result, Total};
use std::fmt;
use std::sync::Arc;

/// An algorithm that has its arguments, which it borrows, and has not run.
#[must_use = "an algorithm does nothing until `.run()` or `.enqueue()`"]
pub struct Algorithm<'a> {
    pub(crate) outline: Outline,
    pub(crate) arrays: Vec<ArgumentKind<'a>>,
    pub(crate) device: Option<Device>,
    /// The first mistake in the arguments.
    pub(crate) refusal: Option<Error>,
    /// What some of the host arrays point to.
    converted: Vec<Box<dyn Converted>>,
}

impl<'a> Algorithm<'a> {
    /// Both implementations must take each argument that is then added as its own type, or as one of
    /// the same size.
    pub(super) fn new(
        name: &'static str,
        kernels: fn(&mut Lister),
        on_host: fn(&mut Host) -> Result<()>,
    ) -> Self {
        let outline = Outline {
            name,
            params: Vec::new(),
            kernels,
            on_host,
            host_scratch: 0,
            given: None,
            is_forced: false,
            checks_overflow: cfg!(debug_assertions),
        };
        Self { outline, arrays: Vec::new(), device: None, refusal: None, converted: Vec::new() }
    }

    pub(super) fn input<T: Element>(
        self,
        name: &'static str,
        array: &'a (impl Array<T> + ?Sized),
    ) -> Self {
        self.with::<T>(name, Usage::Read, Array::argument(array))
    }

    pub(super) fn output<T: Element>(
        self,
        name: &'static str,
        usage: Usage,
        array: &'a mut (impl ArrayMut<T> + ?Sized),
    ) -> Self {
        self.with::<T>(name, usage, ArrayMut::argument(array))
    }

    /// What the implementations need besides the arrays, such as a function.
    pub(super) fn given(mut self, values: impl Copy + Send + Sync + 'static) -> Self {
        self.outline.given = Some(Arc::new(values));
        self
    }

    /// Adds an argument that is a single value.
    pub(super) fn one<T: Element>(
        self,
        name: &'static str,
        usage: Usage,
        value: &'a mut (impl Total<T> + ?Sized),
    ) -> Self {
        let call = self.with::<T>(name, usage, Total::argument(value));
        let len = call.outline.params[call.arrays.len() - 1].len;
        call.refused_if(
            len != 1,
            format_args!("`{name}` is one value, so its array must have length 1, not {len}"),
        )
    }

    fn with<T: Element>(
        mut self,
        name: &'static str,
        usage: Usage,
        Argument(mut array): Argument<'a>,
    ) -> Self {
        // SAFETY: it is an array of `T`.
        let refusal = unsafe {
            in_stored_form::<T::Stored>(&mut array, usage != Usage::Read, &mut self.converted)
        };
        self.outline.params.push(Param {
            name,
            usage,
            len: array.len(),
            element_bytes: size_of::<T::Stored>(),
        });
        self.arrays.push(array);
        self.refused_if(refusal.is_some(), refusal.unwrap_or_default())
    }

    /// Demands that the two arguments so far have one length.
    pub(super) fn of_one_length(self) -> Self {
        let [Param { name: first, len: wanted, .. }, Param { name, len, .. }] =
            [0, 1].map(|it| self.outline.params[it]);
        self.refused_if(
            len != wanted,
            format_args!("`{name}` has {len} elements, and `{first}` has {wanted}"),
        )
    }

    pub(super) fn refused_if(mut self, is_wrong: bool, message: impl fmt::Display) -> Self {
        if is_wrong && self.refusal.is_none() {
            self.refusal = Some(self.outline.named(&Error::refused(message)));
        }
        self
    }

    /// Runs on this device or fails, and never falls back on another.
    pub fn on(mut self, device: &Device) -> Self {
        self.device = Some(device.clone());
        self
    }

    /// Whether an integer sum that does not fit its type is a fault, or wraps.
    ///
    /// It is a fault if the build has debug assertions. A function cannot see its caller's setting,
    /// so where a profile gives your crate another than `gpu-runtime`, pass `cfg!(debug_assertions)`.
    pub fn overflow_checks(mut self, are_on: bool) -> Self {
        self.outline.checks_overflow = are_on;
        self
    }

    /// The scratch memory that it takes on a device, beside its arrays and any copies of them.
    #[must_use]
    pub fn scratch_bytes(&self, device: &Device) -> usize {
        match self.outline.has_kernels_on(device) {
            true => self.outline.steps().scratch_bytes(),
            false => self.outline.params[0].len.saturating_mul(self.outline.host_scratch),
        }
    }

    /// Runs the algorithm and waits for it.
    ///
    /// # Errors
    /// If the lengths do not suit it, a sum overflows, a buffer holds an earlier fault, or no device
    /// that it may use can run it. After too little memory, every array is as it was.
    pub fn run(self) -> Result<Report> {
        let outcome = execute::run(&self);
        // SAFETY: the arrays are still borrowed, and the device has been waited for.
        self.converted.iter().for_each(|copy| unsafe { copy.give_back() });
        outcome
    }

    /// Queues the algorithm, and on a GPU need not wait. All its arrays must be buffers.
    ///
    /// An output that turns out to be too short is a fault, which sticks to the buffers written as
    /// that of a [queued launch](crate::Launch::enqueue) does.
    ///
    /// # Errors
    /// If an argument borrows host memory, the lengths do not suit it, or the device cannot run it.
    pub fn enqueue(self) -> Result<()> {
        execute::enqueue(&self)
    }
}

impl fmt::Debug for Algorithm<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Algorithm").field("name", &self.outline.name).finish_non_exhaustive()
    }
}
