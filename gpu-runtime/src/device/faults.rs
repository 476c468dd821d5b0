//! Follows the faults of queued launches to the buffers that they spoil.
//!
//! A launch that may fault takes one of the device's fault records. Each buffer has a bit for every
//! record whose launch it depends on. The records are read at the next wait that needs them, or
//! when they run out, and the bits then become errors. A launch that cannot fault costs nothing.

use super::{Device, Storage};
use crate::backend::{CachedLaunch, Call, FAULT_RECORDS, FaultRoute, Job, Ran, RecordedFault};
use crate::body::Fault;
use crate::kernel::Instance;
use crate::{Error, ErrorKind, Result, lock};

use std::sync::atomic::{
    AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release,
};
use std::sync::{Arc, Mutex, MutexGuard};

/// The faults that one buffer has, or may yet get, from queued launches.
#[derive(Default)]
pub struct PendingFaults {
    /// A bit for each record that it depends on. It changes only under the ledger's lock.
    records: AtomicU64,
    fault: Mutex<Option<Error>>,
    /// Saves taking that lock for a buffer that has never had a fault.
    was_spoilt: AtomicBool,
}

impl PendingFaults {
    pub fn spoil(&self, fault: &Error) {
        lock(&self.fault).get_or_insert_with(|| fault.clone());
        self.was_spoilt.store(true, Release);
    }

    pub fn fault(&self) -> Option<Error> {
        self.was_spoilt.load(Acquire).then(|| lock(&self.fault).clone())?
    }

    /// Forgets a fault that the user has been given through a copy of the buffer.
    pub fn forget(&self, fault: &Error) {
        lock(&self.fault).take_if(|it| it == fault);
    }

    /// Waits if a fault could still come, and returns each fault once.
    pub fn take_fault(&self, device: &Device) -> Result<()> {
        if self.records.load(Acquire) != 0 {
            lock(&device.0.ledger).settle(device)?;
        }
        self.was_spoilt
            .load(Acquire)
            .then(|| lock(&self.fault).take())
            .flatten()
            .map_or(Ok(()), Err)
    }
}

impl Drop for PendingFaults {
    fn drop(&mut self) {
        if let Some(fault) = self.fault() {
            log::warn!("a buffer was dropped with a fault that was never read: {fault}");
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    records_taken: usize,
    /// Each kernel that may fault, after its task's number. A record gives a position here.
    kernels: Vec<(usize, &'static Instance)>,
    /// The buffers that depend on any of the records.
    dependents: Vec<Arc<PendingFaults>>,
    /// Stands for the buffers of queued launches that write none.
    orphans: Arc<PendingFaults>,
}

/// A fault, with the number of the task that had it.
pub struct TaskFault {
    record: usize,
    pub task: usize,
    pub error: Error,
}

impl Ledger {
    /// Waits for the device, and gives the faults in its records.
    fn read(&self, device: &Device) -> Result<Vec<TaskFault>> {
        let recorded = match self.records_taken {
            0 => device.backend().finish().map(|()| Vec::new()),
            records => device.backend().read_faults(records),
        }?;
        let faults =
            recorded.into_iter().map(|RecordedFault { record, task, site, values, item }| {
                let kernel = self.kernels.get(task);
                let error =
                    match kernel.and_then(|&(_, it)| Some((it, it.written.sites.get(site)?))) {
                        Some((instance, site)) => instance.error_of(Fault {
                            site,
                            ty: site.ty.scalar(),
                            values,
                            item: Some(item),
                        }),
                        None => Error::new(
                            ErrorKind::Driver,
                            "the device left a fault record that makes no sense",
                        ),
                    };
                TaskFault { record, task: kernel.map_or(0, |(task, _)| *task), error }
            });
        Ok(faults.collect())
    }

    /// Waits for the device, and turns every pending bit into an error or into nothing.
    fn settle(&mut self, device: &Device) -> Result<Vec<TaskFault>> {
        let faults = self.read(device)?;
        if !faults.is_empty() {
            device.backend().clear_faults()?;
        }
        for dependent in self.dependents.drain(..) {
            let pending = dependent.records.load(Relaxed);
            faults
                .iter()
                .find(|it| pending >> it.record & 1 != 0)
                .inspect(|it| dependent.spoil(&it.error));
            dependent.records.store(0, Release);
        }
        self.records_taken = 0;
        self.kernels.clear();
        Ok(faults)
    }
}

pub fn sync(device: &Device) -> Result<()> {
    let mut ledger = lock(&device.0.ledger);
    ledger.settle(device)?;
    lock(&ledger.orphans.fault).take().map_or(Ok(()), Err)
}

/// The jobs of one launch, or of one plan on one device. They share a record, so the first fault
/// among them is the one reported. Nothing in a session may wait on the thread pool.
pub struct Session<'a> {
    device: &'a Device,
    /// `None` if the device queues no work: it then runs each job at once, perhaps on the pool.
    ledger: Option<MutexGuard<'static, Ledger>>,
    record: Option<usize>,
    upstream: u64,
    /// Set if its latest job took one command, to which the same call would always lead.
    settled: Option<Settled>,
}

/// What a session needs to know of a command that is queued again.
#[derive(Clone, Copy)]
pub struct Settled {
    instance: &'static Instance,
    may_fault: bool,
    /// Where the session stood before it.
    standing: Standing,
}

/// All that decides the route of a session's next job.
#[derive(Clone, Copy, PartialEq)]
struct Standing {
    record: usize,
    kernels: usize,
    upstream: u64,
}

impl<'a> Session<'a> {
    #[inline]
    pub fn open(device: &'a Device) -> Result<Self> {
        let mut ledger = device.backend().queues_work().then(|| lock(&device.0.ledger));
        // Dropped buffers stay listed until the ledger is settled.
        if let Some(ledger) = ledger
            .as_mut()
            .filter(|it| it.records_taken == FAULT_RECORDS || it.dependents.len() > 4096)
        {
            ledger.settle(device)?;
        }
        Ok(Self { device, ledger, record: None, upstream: 0, settled: None })
    }

    pub fn device(&self) -> &Device {
        self.device
    }

    /// Makes the session depend on what spoils a buffer. A fault that it has already is returned.
    pub fn depend_on(&mut self, faults: &PendingFaults) -> Result<()> {
        self.upstream |= faults.records.load(Relaxed);
        faults.fault().map_or(Ok(()), Err)
    }

    /// Makes the session depend on a buffer, if that is on its device and has no fault yet.
    #[inline]
    pub fn can_use(&mut self, storage: &Storage) -> bool {
        storage.device() == self.device && self.depend_on(&storage.faults).is_ok()
    }

    /// # Safety
    /// The job's blocks must be this device's, hold its footprints, and outlive the work.
    pub unsafe fn submit(&mut self, job: &Job, task: usize) -> Result<Ran> {
        let route = self.route(job.instance, job.proof.may_fault(), task);
        // SAFETY: the caller's promise.
        let ran = unsafe { self.device.backend().submit(job, route) };
        self.settled.take_if(|_| !ran.as_ref().is_ok_and(|it| it.is_settled));
        ran
    }

    /// Queues a recent job again if the call is like that job's, and says whether it did.
    ///
    /// # Safety
    /// The call's blocks must be this device's, hold its arrays whole, and outlive the work.
    pub unsafe fn repeat(
        &mut self,
        call: &Call,
        task: usize,
        mut found: impl FnMut(&CachedLaunch),
    ) -> Result<bool> {
        let backend = self.device.backend();
        let mut route = |cached: &CachedLaunch| {
            found(cached);
            self.route(call.instance, cached.proof.may_fault(), task)
        };
        // SAFETY: the caller's promise.
        unsafe { backend.repeat(call, &mut route) }
    }

    /// What the latest job was, if that has settled and has not been asked for.
    pub fn take_settled(&mut self) -> Option<Settled> {
        self.settled.take()
    }

    /// Takes on an earlier command as task `task`, if its route would be the same, and says whether it did.
    pub fn adopt(&mut self, earlier: Settled, task: usize) -> bool {
        let is_same = self.standing() == earlier.standing;
        if is_same {
            self.route(earlier.instance, earlier.may_fault, task);
            self.settled = None;
        }
        is_same
    }

    fn standing(&self) -> Standing {
        let (taken, kernels) =
            self.ledger.as_ref().map_or((0, 0), |it| (it.records_taken, it.kernels.len()));
        Standing { record: self.record.unwrap_or(taken), kernels, upstream: self.upstream }
    }

    /// Takes the session's record, if this is its first job that may fault.
    fn route(&mut self, instance: &'static Instance, may_fault: bool, task: usize) -> FaultRoute {
        self.settled = Some(Settled { instance, may_fault, standing: self.standing() });
        let upstream = self.upstream;
        let Some(ledger) = self.ledger.as_mut().filter(|_| may_fault) else {
            return FaultRoute { upstream, ..FaultRoute::default() };
        };
        let record = *self.record.get_or_insert(ledger.records_taken);
        ledger.records_taken = record + 1;
        if ledger
            .kernels
            .last()
            .is_none_or(|last| last.0 != task || !std::ptr::eq(last.1, instance))
        {
            ledger.kernels.push((task, instance));
        }
        self.upstream |= 1 << record;
        FaultRoute { record, task: ledger.kernels.len() - 1, upstream }
    }

    pub fn may_fault(&self) -> bool {
        self.record.is_some()
    }

    /// Whether it may fault, or depends on a launch that may.
    pub fn may_spoil(&self) -> bool {
        self.upstream != 0
    }

    /// Gives a fault of its own jobs or of those that it depends on. It waits if there could be one.
    pub fn check_unspoilt(&self) -> Result<()> {
        let Some(ledger) = self.ledger.as_ref().filter(|_| self.may_spoil()) else { return Ok(()) };
        let fault =
            ledger.read(self.device)?.into_iter().find(|it| self.upstream >> it.record & 1 != 0);
        fault.map_or(Ok(()), |fault| Err(fault.error))
    }

    /// Gives up the device for work that may use the thread pool. The session must have no jobs, and
    /// must have found that it is unspoilt.
    pub fn aside<T>(&mut self, work: impl FnOnce() -> T) -> T {
        (self.ledger, self.upstream) = (None, 0);
        work()
    }

    /// Waits for the device, and gives the session's own fault.
    pub fn wait(self) -> Result<Option<TaskFault>> {
        match (self.ledger, self.record) {
            (Some(mut ledger), Some(record)) => {
                Ok(ledger.settle(self.device)?.into_iter().find(|it| it.record == record))
            }
            (ledger, _) => {
                drop(ledger);
                self.device.backend().finish().map(|()| None)
            }
        }
    }

    /// Ends without waiting. `fault`, and any that the device finds later, stick to `written`.
    pub fn leave<'b>(
        self,
        written: impl Iterator<Item = &'b Arc<PendingFaults>>,
        fault: Option<Error>,
    ) {
        if fault.is_none() && !self.may_spoil() {
            return;
        }
        let mut ledger = self.ledger.unwrap_or_else(|| lock(&self.device.0.ledger));
        let mut written = written.cloned().peekable();
        let orphans = written.peek().is_none().then(|| Arc::clone(&ledger.orphans));
        for dependent in written.chain(orphans) {
            if self.upstream != 0 && dependent.records.fetch_or(self.upstream, Relaxed) == 0 {
                ledger.dependents.push(Arc::clone(&dependent));
            }
            fault.iter().for_each(|fault| dependent.spoil(fault));
        }
    }
}
