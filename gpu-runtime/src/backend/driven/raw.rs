//! Builds and launches what the user wrote in the driver's own language.

use super::Driven;
use super::driver::{Driver, Grid, Handle, Kernel, Queue, Resources};
use super::signature::Signature;
use crate::backend::raw::{Code, RawArgument, RawDevice, RawJob, RawKernel, RawProgram};
use crate::range::per_dimension;
use crate::{Error, Result, limit, lock};
use std::ptr::null_mut;
use std::sync::Mutex;

struct UserProgram<D: Driver>(&'static Driven<D>, D::Program);

struct UserKernel<D: Driver> {
    device: &'static Driven<D>,
    kernel: Mutex<D::Kernel>,
    signature: Signature,
    resources: Resources,
}

impl<D: Driver> RawDevice for Driven<D> {
    fn handles(&self) -> Result<[Handle; 3]> {
        self.driver.handles(&self.connection()?.queue)
    }

    unsafe fn program(&'static self, code: Code) -> Result<Box<dyn RawProgram>> {
        self.connection()?;
        let program = match code {
            // A length of 0 would tell OpenCL to look for a terminator.
            Code::Source(text, options) => {
                self.driver.build(&format!("{text}\n"), &format!("{} {options}", D::RAW_OPTIONS))
            }
            // SAFETY: the caller's promise.
            Code::Binary(binary) => unsafe { self.driver.load(binary, D::RAW_OPTIONS) },
            // SAFETY: as above.
            Code::Spirv(module) => unsafe { self.driver.load_spirv(module, D::RAW_OPTIONS) },
        };
        Ok(Box::new(UserProgram(self, program?)))
    }
}

impl<D: Driver> RawProgram for UserProgram<D> {
    fn binary(&self) -> Result<Vec<u8>> {
        self.0.driver.binary(&self.1)
    }

    fn kernel(&self, name: &str) -> Result<Box<dyn RawKernel>> {
        let (device, (kernel, signature)) = (self.0, self.0.driver.raw_kernel(&self.1, name)?);
        let resources = device.resources(&kernel)?;
        Ok(Box::new(UserKernel { device, kernel: Mutex::new(kernel), signature, resources }))
    }
}

impl<D: Driver> UserKernel<D> {
    /// The range is not padded, so a group that is chosen here divides it.
    fn group(&self, size: [usize; 3], group: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let (device, most_items) = (self.device, self.resources.most_items);
        let group = group.or(self.signature.required_group).unwrap_or_else(|| {
            let wanted = device.group_for(size, most_items.min(256));
            per_dimension(|it| {
                (1..=wanted[it]).rfind(|part| size[it].is_multiple_of(*part)).unwrap_or(1)
            })
        });
        device.check_group(group)?;
        device.check_kernel_limit(group, most_items)?;
        if (0..3).any(|it| !size[it].is_multiple_of(group[it])) {
            return Err(Error::refused(format_args!(
                "the range {size:?} is not a multiple of the group {group:?}"
            )));
        }
        Ok(group)
    }
}

impl<D: Driver> RawKernel for UserKernel<D> {
    unsafe fn enqueue(&self, job: &RawJob) -> Result<()> {
        let RawJob { arguments, range, .. } = job;
        self.signature.check(arguments)?;
        let local_bytes = arguments.iter().fold(self.resources.local_bytes, |bytes, it| match it {
            RawArgument::Local(ty, len) => bytes.saturating_add(len.saturating_mul(ty.size())),
            _ => bytes,
        });
        limit("local memory", local_bytes, self.device.abilities.limits.local_bytes)?;
        if range.items() == 0 {
            return Ok(());
        }
        let group = self.group(range.size, job.group.map(|it| it.size))?;
        let (connection, kernel) = (self.device.connection()?, lock(&self.kernel));
        // SAFETY: the kernel is locked.
        unsafe { kernel.set_shared(job.shared_bytes) }?;
        for (at, argument) in arguments.iter().enumerate() {
            // SAFETY: the kernel is locked, and the caller's arguments suit it.
            unsafe {
                match *argument {
                    RawArgument::Value(ty, word) => {
                        kernel.set_bytes(at, &word.to_le_bytes()[..ty.size()])
                    }
                    RawArgument::Memory(_, block) => {
                        kernel.set_memory(at, block.map_or(null_mut(), |block| block.handle))
                    }
                    RawArgument::Local(ty, len) => kernel.set_local(at, len.max(1) * ty.size()),
                }
            }
            .map_err(|error| error.within(format_args!("argument {at}")))?;
        }
        let grid = Grid { dimensions: range.dimensions, threads: range.size, group, work: 0.0 };
        // SAFETY: the caller's promise; the arguments are set, and the kernel is still locked.
        unsafe { connection.queue.run(&kernel, grid) }?;
        connection.note_use(arguments.iter().filter_map(|argument| match argument {
            RawArgument::Memory(_, block) => *block,
            _ => None,
        }))
    }
}
