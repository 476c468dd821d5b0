//! Runs an algorithm on one device, falling back on the next only before any work has started.

use super::Algorithm;
use super::host::Host;
use super::outline::{Outline, Param, Usage};
use crate::array::ArgumentKind;
use crate::device::{Claim, Part, Storage, Submission, Use, chosen_by_environment};
use crate::launch::{Piece, device_of_arrays, first_willing};
use crate::profile::{Phase, Probe, probed};
use crate::steps::{Callbacks, Steps};
use crate::sync::with_threads;
use crate::{Device, DeviceKind, Error, ErrorKind, Report, Result};

impl Algorithm<'_> {
    fn buffers(&self) -> impl Iterator<Item = (Part<'_>, bool)> {
        self.outline.params.iter().zip(&self.arrays).filter_map(|(param, array)| match array {
            ArgumentKind::Buffer(part) => Some((*part, param.usage != Usage::Read)),
            _ => None,
        })
    }

    fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        self.outline.uses(self.arrays.iter().copied())
    }

    /// The device that the buffers, `.on(..)` or the environment bind it to, if any does.
    fn bound_device(&self) -> Result<Option<Device>> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        let arrays = self.outline.params.iter().map(|it| it.name).zip(self.arrays.iter().copied());
        match device_of_arrays(arrays, self.device.as_ref())
            .map_err(|it| self.outline.named(&it))?
        {
            None => Ok(chosen_by_environment()?.cloned()),
            bound => Ok(bound),
        }
    }
}

/// An algorithm that a device has taken on.
struct Admitted<'a> {
    outline: &'a Outline,
    arrays: &'a [ArgumentKind<'a>],
    device: &'a Device,
    /// `None` for the host's implementation.
    kernels: Option<Steps>,
    /// Room for each argument that is not where the implementation needs it.
    copies: Vec<Option<Storage>>,
    probe: Probe<'a>,
}

impl<'a> Admitted<'a> {
    fn new(
        outline: &'a Outline,
        arrays: &'a [ArgumentKind<'a>],
        device: &'a Device,
        probe: Probe<'a>,
    ) -> Result<Self> {
        let has_kernels = outline.has_kernels_on(device);
        // Kernels write before the host has the count, and a refusal changes no argument.
        let spares_outputs = has_kernels && outline.may_lack_room();
        let room = |(param, array): (&Param, &ArgumentKind)| {
            let home = match array {
                ArgumentKind::Host(_) if has_kernels => device.clone(),
                _ if spares_outputs && param.usage != Usage::Read => device.clone(),
                ArgumentKind::Buffer(_) if !has_kernels && device.backend().has_own_memory() => {
                    Device::threads()
                }
                _ => return Ok(None),
            };
            Storage::allocate(&home, param.len, param.element_bytes, false).map(Some)
        };
        let copies = outline.params.iter().zip(arrays).map(room).collect::<Result<_>>()?;
        let kernels = has_kernels.then(|| prepared(outline, device, probe)).transpose()?;
        Ok(Self { outline, arrays, device, kernels, copies, probe })
    }

    /// Where the implementation finds an argument, unless that is the user's host array.
    fn part(&self, at: usize) -> Option<Part<'_>> {
        match (&self.copies[at], self.arrays[at]) {
            (Some(copy), array) => Some(copy.first(array.len())),
            (None, ArgumentKind::Buffer(part)) => Some(part),
            _ => None,
        }
    }

    /// Copies the first elements of an argument to its room or from it, if it has any.
    fn transfer(&self, at: usize, len: usize, phase: Phase) -> Result<()> {
        let (Some(copy), size) = (&self.copies[at], self.outline.params[at].element_bytes) else {
            return Ok(());
        };
        // SAFETY: both hold that many of the argument's elements, and only a written one is copied back.
        self.probe.copy(self.device, phase, len * size, || unsafe {
            match (self.arrays[at], phase) {
                (ArgumentKind::Buffer(part), Phase::Upload) => {
                    copy.first(len).copy_from(part.part(..len)?, size)
                }
                (ArgumentKind::Buffer(part), _) => {
                    part.part(..len)?.copy_from(copy.first(len), size)?;
                    self.device.backend().finish()
                }
                (ArgumentKind::Host(array), Phase::Upload) => {
                    copy.memory.write(0, array.start, len * size)
                }
                (ArgumentKind::Host(array), _) => copy.memory.read(0, array.start, len * size),
                _ => Ok(()),
            }
        })
    }

    /// How many elements the result has, if the algorithm counts them.
    fn count(&self) -> Result<usize> {
        let (last, mut count) = (self.arrays.len() - 1, 0usize);
        if self.outline.params.iter().all(|it| it.usage != Usage::SetFirst) {
            return Ok(0);
        }
        let (into, bytes) = ((&raw mut count).cast::<u8>(), size_of::<usize>());
        // SAFETY: such an algorithm's last argument is one `usize`.
        unsafe {
            match (self.part(last), self.arrays[last]) {
                (Some(part), _) => part.storage.memory.read(part.offset * bytes, into, bytes)?,
                (None, ArgumentKind::Host(it)) => it.start.copy_to_nonoverlapping(into, bytes),
                _ => {}
            }
        }
        Ok(count)
    }

    fn compute(&mut self) -> Result<()> {
        let (params, all) = (&self.outline.params, 0..self.arrays.len());
        let Some(mut kernels) = self.kernels.take() else {
            let start = |at: usize| match self.arrays[at] {
                ArgumentKind::Host(array) => Some(array.start),
                _ => self.part(at)?.on_host(params[at].element_bytes),
            };
            let is_parallel = matches!(self.device.kind(), DeviceKind::Cpu | DeviceKind::Threads);
            // SAFETY: `new` has put every argument in the host's memory, and they are borrowed and claimed.
            let mut host = unsafe { Host::new(self.outline, all.filter_map(start), is_parallel) };
            let work = self.outline.on_host;
            return self.probe.on_host(self.device, || with_threads(|| work(&mut host)));
        };
        let (parts, mut submission) =
            (Vec::from_iter(all.filter_map(|at| self.part(at))), Submission::open(self.device)?);
        // SAFETY: `new` has put every argument on the device, and they are borrowed and claimed.
        let queued = unsafe { submit(&mut kernels, &mut submission, &parts, self.probe) };
        match submission.wait()?.map_or(queued, |fault| Err(fault.error)) {
            Err(fault) if fault.kind() == ErrorKind::Fault => {
                self.outline.check_room(self.count()?).and(Err(fault))
            }
            other => other,
        }
    }

    fn run(&mut self) -> Result<()> {
        let outline = self.outline;
        let params = || outline.params.iter().enumerate();
        for (at, param) in params().filter(|it| matches!(it.1.usage, Usage::Read | Usage::Change)) {
            self.transfer(at, param.len, Phase::Upload)?;
        }
        self.compute()?;
        for (at, param) in
            params().filter(|it| it.1.usage != Usage::Read && self.copies[it.0].is_some())
        {
            let len = if param.usage == Usage::SetFirst {
                self.count()?.min(param.len)
            } else {
                param.len
            };
            self.transfer(at, len, Phase::Download)?;
        }
        Ok(())
    }

    fn peak_bytes(&self) -> usize {
        let bytes = |(at, param): (usize, &Param)| {
            let is_buffer = matches!(self.arrays[at], ArgumentKind::Buffer(_));
            let places = usize::from(is_buffer) + usize::from(self.copies[at].is_some());
            places * param.len * param.element_bytes
        };
        let arrays = self.outline.params.iter().enumerate().map(bytes);
        self.kernels
            .as_ref()
            .filter(|_| self.device.backend().has_own_memory())
            .map_or(0, |it| it.scratch_bytes() + arrays.sum::<usize>())
    }
}

/// Runs an outline on a device, and waits. A short output is a fault, as where kernels are queued.
///
/// # Safety
/// The arrays must be the outline's, with any buffers on the device, and nothing else may use them
/// meanwhile. One that is written must not overlap another.
pub unsafe fn run_on(
    device: &Device,
    outline: &Outline,
    arrays: &[ArgumentKind],
    probe: Probe,
) -> Result<()> {
    Admitted::new(outline, arrays, device, probe)?.run().map_err(Error::too_late)
}

fn prepared(outline: &Outline, device: &Device, probe: Probe) -> Result<Steps> {
    let mut steps = outline.steps();
    steps
        .prepare(device, &|at| outline.params[at].len, probe)
        .map(|()| steps)
        .map_err(|(_, error)| error)
}

/// # Safety
/// As for [`run_on`]. A back end keeps the freed scratch memory until its work is done.
unsafe fn submit(
    steps: &mut Steps,
    into: &mut Submission,
    parts: &[Part],
    probe: Probe,
) -> Result<()> {
    let (all, none) = (0..steps.list.len(), &mut Callbacks::default());
    // SAFETY: the caller's promise.
    unsafe { steps.submit(all, into, &|at| parts[at], probe, none) }.map_err(|(_, error)| error)
}

fn declined(outline: &Outline, device: &Device, error: &Error) -> Error {
    error.within(format_args!("`{}` cannot run on {}", outline.name, device.name()))
}

pub fn run(call: &Algorithm) -> Result<Report> {
    let (outline, bound, _claim) =
        (&call.outline, call.bound_device()?, Claim::of(call.buffers())?);
    call.uses().try_for_each(Use::check)?;
    probed(
        || outline.name.to_owned(),
        |probe| {
            let (device, mut admitted, skipped) = first_willing(bound.as_ref(), false, |device| {
                Admitted::new(outline, &call.arrays, device, probe)
            })
            .map_err(|first| declined(outline, first.device(), first.reason()))?;
            let mut report = Report::of_algorithm(outline.name);
            report.peak_bytes = admitted.peak_bytes();
            admitted.run().map_err(|error| outline.named(&error))?;
            call.uses().for_each(Use::complete);
            report.note_skips(skipped);
            report.pieces.push(Piece::new(device, 0..outline.params[0].len, None));
            Ok(report)
        },
    )
}

pub fn enqueue(call: &Algorithm) -> Result<()> {
    let (outline, bound) = (&call.outline, call.bound_device()?);
    let on_host =
        outline.params.iter().zip(&call.arrays).find(|it| matches!(it.1, ArgumentKind::Host(_)));
    let (None, Some(device)) = (on_host, &bound) else {
        let name = on_host.map_or("", |it| it.0.name);
        let message = format!(
            "`{name}` borrows host memory, which a queued algorithm could outlive; pass a `Buffer`, or use `.run()`"
        );
        return Err(outline.named(&Error::refused(message)));
    };
    let (_claim, parts) =
        (Claim::of(call.buffers())?, Vec::from_iter(call.buffers().map(|it| it.0)));
    let mut submission = Submission::open_to_leave(device)?;
    let inherited = submission.depend_on(call.uses());
    let outcome = probed(
        || outline.name.to_owned(),
        |probe| match outline.has_kernels_on(device) {
            true => {
                inherited.and_then(|()| prepared(outline, device, probe)).and_then(|mut steps| {
                    // SAFETY: the buffers are the outline's and the device's, and are borrowed and claimed.
                    unsafe { submit(&mut steps, &mut submission, &parts, probe) }
                })
            }
            false => inherited.and_then(|()| submission.check_unspoilt()).and_then(|()| {
                // SAFETY: as above.
                let ran =
                    submission.aside(|| unsafe { run_on(device, outline, &call.arrays, probe) });
                ran.map_err(
                    |it| if it.kind() == ErrorKind::Fault { outline.named(&it) } else { it },
                )
            }),
        },
    );
    let left = submission.leave(call.uses(), outcome);
    left.map_err(|error| declined(outline, device, &error)).and(device.backend().flush())
}
