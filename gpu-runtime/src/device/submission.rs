//! Queues jobs on a device, each with the route by which its fault comes back.

use super::faults::{FaultLedger, TaskFault};
use super::printing::PrintingJob;
use super::spoilage::{Access, QueuedFault, Use};
use super::{Device, Storage, finish_at_exit};
use crate::backend::{CachedLaunch, Call, FaultRoute, Job, Submitted};
use crate::kernel::Instance;
use crate::{ErrorKind, Result};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

/// The jobs of one launch, or of one plan on one device. They share a record, so the first fault
/// among them is the one reported. Nothing in a submission may wait on the thread pool.
pub struct Submission<'a> {
    device: &'a Device,
    /// `None` if the device queues no work: it then runs each job at once, perhaps on the pool.
    ledger: Option<MutexGuard<'static, FaultLedger>>,
    record: Option<usize>,
    /// A bit for each fault record that it depends on, and for its own once it has one.
    upstream: u64,
    /// A fault that one of its buffers had already.
    inherited: Option<Arc<QueuedFault>>,
    /// Whether it has seen a fault in a record that it depends on.
    has_seen_fault: Cell<bool>,
    /// Set if its latest job took one command, to which the same call would always lead.
    repeatable: Option<Repeatable>,
    /// Within [`Self::several_times`]: the position in the ledger after that of the latest job's kernel.
    passed_kernels: Option<usize>,
    /// Whether a job of it may print. The order of its jobs must then show in their positions.
    prints: bool,
    has_jobs: bool,
    timed_jobs: usize,
}

/// What a submission needs to know of a command that is queued again.
#[derive(Clone, Copy)]
pub struct Repeatable {
    instance: &'static Instance,
    may_fault: bool,
    /// Where the submission stood before it.
    route_state: RouteState,
}

/// All that decides the route of a submission's next job.
#[derive(Clone, Copy, PartialEq)]
struct RouteState {
    record: usize,
    kernels: usize,
    upstream: u64,
}

impl<'a> Submission<'a> {
    #[inline]
    pub fn open(device: &'a Device) -> Result<Self> {
        let mut ledger = device.backend().queues_work().then(|| device.ledger());
        if let Some(ledger) = ledger.as_mut().filter(|it| it.is_full()) {
            ledger.settle(device, None)?;
        }
        Ok(Self {
            device,
            ledger,
            record: None,
            upstream: 0,
            inherited: None,
            has_seen_fault: Cell::new(false),
            repeatable: None,
            passed_kernels: None,
            prints: false,
            has_jobs: false,
            timed_jobs: 0,
        })
    }

    /// For work that will still be queued when the submission ends.
    pub fn open_to_leave(device: &'a Device) -> Result<Self> {
        if device.backend().queues_work() {
            finish_at_exit();
        }
        Self::open(device)
    }

    pub fn device(&self) -> &Device {
        self.device
    }

    /// Makes the submission depend on what spoils the buffers whose elements it needs, ahead of its
    /// jobs. A fault that one has already is returned, and is for [`Self::leave`] to pass on.
    #[inline]
    pub fn depend_on<'b>(&mut self, uses: impl Iterator<Item = Use<'b>>) -> Result<()> {
        for Use(part, _) in uses.filter(|it| it.rewritten().is_none()) {
            self.upstream |= part.storage.spoilage.records.load(Relaxed);
            if let Some(fault) = part.storage.spoilage.fault() {
                return Err(self.inherited.insert(fault).error().clone());
            }
        }
        Ok(())
    }

    /// Whether a buffer is on its device, and has no fault yet.
    #[inline]
    pub fn can_use(&self, storage: &Storage) -> bool {
        storage.device() == self.device && storage.spoilage.fault().is_none()
    }

    /// # Safety
    /// The job's blocks must be this device's, hold its footprints, and outlive the work.
    pub unsafe fn submit(&mut self, job: &Job, task: usize) -> Result<Submitted> {
        let printout = job.printout.filter(|_| job.instance.prints);
        if printout.is_some() {
            (self.prints, self.passed_kernels) = (true, None);
        }
        let route = self.route(job.instance, job.proof.may_fault() || printout.is_some(), task);
        if let Some((ledger, printout)) = self.ledger.as_mut().zip(printout.cloned()) {
            let FaultRoute { record, position, .. } = route;
            ledger.printing.push(PrintingJob { position, record, pass: job.pass, printout });
        }
        // SAFETY: the caller's promise.
        let ran = unsafe { self.device.backend().submit(job, route) };
        self.repeatable.take_if(|_| !ran.as_ref().is_ok_and(|it| it.is_repeatable));
        self.has_jobs |= ran.is_ok();
        self.timed_jobs += usize::from(ran.as_ref().is_ok_and(|it| !it.time.is_zero()));
        ran
    }

    /// How many of its jobs have been timed, for a profile or by an autotuner.
    pub fn timed_jobs(&self) -> usize {
        self.timed_jobs
    }

    /// Calls `queue` several times. Where it queues the same jobs again, their routes are the same too.
    pub fn several_times<E>(
        &mut self,
        times: usize,
        mut queue: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let first = self.route_state().kernels;
        (0..times).try_for_each(|_| {
            self.passed_kernels = Some(first).filter(|_| !self.prints);
            queue(self)
        })
    }

    /// Queues a recent job again if the call is like that job's, and says whether it did.
    ///
    /// # Safety
    /// The call's blocks must be this device's, hold its arrays whole, and outlive the work.
    pub unsafe fn repeat(
        &mut self,
        call: &Call,
        task: usize,
        mut found: impl FnMut(&CachedLaunch, &mut Self),
    ) -> Result<bool> {
        let backend = self.device.backend();
        let mut route = |cached: &CachedLaunch| {
            found(cached, self);
            self.route(call.instance, cached.proof.may_fault(), task)
        };
        // SAFETY: the caller's promise.
        unsafe { backend.repeat(call, &mut route) }.inspect(|it| self.has_jobs |= it)
    }

    /// What the latest job was, if that is repeatable and has not been asked for.
    pub fn take_repeatable(&mut self) -> Option<Repeatable> {
        self.repeatable.take()
    }

    /// Takes on an earlier command as task `task`, if its route would be the same, and says whether it did.
    pub fn adopt(&mut self, earlier: Repeatable, task: usize) -> bool {
        let is_same = self.route_state() == earlier.route_state;
        if is_same {
            self.route(earlier.instance, earlier.may_fault, task);
            self.repeatable = None;
        }
        is_same
    }

    fn route_state(&self) -> RouteState {
        let (taken, kernels) =
            self.ledger.as_ref().map_or((0, 0), |it| (it.upstreams.len(), it.kernels.len()));
        let kernels = self.passed_kernels.unwrap_or(kernels);
        RouteState { record: self.record.unwrap_or(taken), kernels, upstream: self.upstream }
    }

    /// Takes the submission's record, if this is its first job that may fault.
    fn route(&mut self, instance: &'static Instance, may_fault: bool, task: usize) -> FaultRoute {
        self.repeatable = Some(Repeatable { instance, may_fault, route_state: self.route_state() });
        let upstream = self.upstream;
        let Some(ledger) = self.ledger.as_mut().filter(|_| may_fault) else {
            return FaultRoute { upstream, ..FaultRoute::default() };
        };
        let record = *self.record.get_or_insert_with(|| {
            ledger.upstreams.push(upstream);
            ledger.upstreams.len() - 1
        });
        let passed = self.passed_kernels.unwrap_or(ledger.kernels.len());
        let is_it = |at: &usize| {
            ledger.kernels.get(*at).is_some_and(|it| it.0 == task && std::ptr::eq(it.1, instance))
        };
        let known =
            [passed.saturating_sub(1), passed].into_iter().find(is_it).filter(|_| !instance.prints);
        let position = known.unwrap_or_else(|| {
            ledger.kernels.push((task, instance));
            ledger.kernels.len() - 1
        });
        self.passed_kernels = self.passed_kernels.and(Some(position + 1));
        self.upstream |= 1 << record;
        FaultRoute { record, position, upstream }
    }

    pub fn may_fault(&self) -> bool {
        self.record.is_some()
    }

    /// Gives a fault of its own jobs or of those that it depends on. It waits if there could be one.
    pub fn check_unspoilt(&self) -> Result<()> {
        let Some(ledger) = self.ledger.as_ref().filter(|_| self.upstream != 0) else {
            return Ok(());
        };
        let fault =
            ledger.read(self.device)?.into_iter().find(|it| self.upstream >> it.record & 1 != 0);
        self.has_seen_fault.set(fault.is_some());
        fault.map_or(Ok(()), |fault| Err(fault.error))
    }

    /// Gives up the device for work that may use the thread pool. The submission must have no jobs, and
    /// must have found that it is unspoilt.
    pub fn aside<T>(&mut self, work: impl FnOnce() -> T) -> T {
        (self.ledger, self.upstream) = (None, 0);
        work()
    }

    /// Waits for the device, and gives the submission's own fault.
    pub fn wait(self) -> Result<Option<TaskFault>> {
        match (self.ledger, self.record) {
            (Some(mut ledger), Some(record)) => ledger.settle(self.device, Some(record)),
            (ledger, _) => {
                drop(ledger);
                self.device.backend().finish().map(|()| None)
            }
        }
    }

    /// Ends without waiting, given how queueing its work went. A fault there, and any that the
    /// device finds later, sticks to the buffers written. Only other errors are returned.
    pub fn leave<'b>(
        mut self,
        uses: impl Iterator<Item = Use<'b>>,
        mut queued: Result<()>,
    ) -> Result<()> {
        let (device, upstream, has_run) = (self.device, self.upstream, queued.is_ok());
        let mut fault = self.inherited.take();
        match &queued {
            Err(_) if fault.is_some() || self.has_seen_fault.get() => queued = Ok(()),
            Err(error) if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Race) => {
                let ledger = self.ledger.get_or_insert_with(|| device.ledger());
                (fault, queued) = (Some(ledger.note(error.clone())), Ok(()));
            }
            Err(_) if !self.has_jobs => return queued,
            _ => {}
        }
        for written in uses.filter(|it| !matches!(it.1, Access::Read)) {
            let spoilage = &written.0.storage.spoilage;
            if upstream != 0 || spoilage.is_pending() {
                let ledger = self.ledger.get_or_insert_with(|| device.ledger());
                let earlier = spoilage.records.load(Relaxed);
                let kept = if has_run && written.replaces_all() { 0 } else { earlier };
                spoilage.records.store(kept | upstream, Relaxed);
                if earlier == 0 {
                    ledger.dependents.push(Arc::clone(spoilage));
                }
            }
            match &fault {
                Some(fault) => spoilage.spoil(fault),
                None if has_run => written.complete(),
                None => {}
            }
        }
        queued
    }
}
