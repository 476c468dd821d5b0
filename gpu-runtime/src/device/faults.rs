//! Follows the faults of queued launches to the buffers that they spoil.
//!
//! A launch that may fault takes one of the device's fault records. Each buffer has a bit for every
//! record whose launch it depends on. The records are read at the next wait that needs them, or
//! when they run out, and the bits then become errors. A launch that cannot fault costs nothing.
#![deny(unsafe_code)]

use super::Device;
use super::printing::PrintingJob;
use super::spoilage::{QueuedFault, Spoilage};
use crate::backend::{FAULT_RECORDS, RecordedFault};
use crate::kernel::{Culprit, Instance};
use crate::{Error, ErrorKind, Result, lock};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, MutexGuard};

/// How many faults can wait for `sync`. Later ones stay only with their buffers.
const MOST_UNREPORTED: usize = 1024;
/// Dropped buffers stay listed until the ledger is settled, so it is settled at this many.
const MOST_DEPENDENTS: usize = 4096;

#[derive(Default)]
pub struct FaultLedger {
    /// For each record that is taken, a bit for each earlier one that its launch depends on.
    pub(super) upstreams: Vec<u64>,
    /// Each kernel that may fault, after its task's number. A record gives a position here.
    pub(super) kernels: Vec<(usize, &'static Instance)>,
    /// Those of their jobs that may print, in order.
    pub(super) printing: Vec<PrintingJob>,
    /// The buffers that depend on any of the records.
    pub(super) dependents: Vec<Arc<Spoilage>>,
    /// The faults that the user may not have been given, the oldest first.
    unreported: Vec<Arc<QueuedFault>>,
}

/// A fault, with the number of the task that had it.
pub struct TaskFault {
    pub(super) record: usize,
    /// Its kernel's position in the ledger.
    pub(super) position: usize,
    pub task: usize,
    pub error: Error,
}

impl FaultLedger {
    /// Whether it must be settled before it takes another submission.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.upstreams.len() == FAULT_RECORDS || self.dependents.len() > MOST_DEPENDENTS
    }

    /// Waits for the device, and gives the faults in its records.
    pub(super) fn read(&self, device: &Device) -> Result<Vec<TaskFault>> {
        let recorded = match self.upstreams.len() {
            0 => device.backend().finish().map(|()| Vec::new()),
            records => device.backend().read_faults(records),
        }?;
        let nonsense = "the device left a fault record that makes no sense";
        let explain = |RecordedFault { record, position, site, words, item }| {
            let fault =
                |&(task, instance): &_| Culprit { task, instance, site, item }.fault(&words);
            let found = self.kernels.get(position).and_then(fault);
            let (task, error) =
                found.unwrap_or_else(|| (0, Error::new(ErrorKind::Driver, nonsense)));
            TaskFault { record, position, task, error }
        };
        Ok(recorded.into_iter().map(explain).collect())
    }

    /// Keeps the fault of a queued launch until the user has been given it.
    pub(super) fn note(&mut self, error: Error) -> Arc<QueuedFault> {
        let fault = QueuedFault::new(error);
        self.unreported.retain(|it| !it.is_given());
        if self.unreported.len() < MOST_UNREPORTED {
            self.unreported.push(Arc::clone(&fault));
        }
        fault
    }

    /// Waits for the device, and turns every pending bit into a fault or into nothing. Gives the
    /// fault in the record of a launch that is `waited` for.
    pub(super) fn settle(
        &mut self,
        device: &Device,
        waited: Option<usize>,
    ) -> Result<Option<TaskFault>> {
        let mut faults = self.read(device)?;
        if !faults.is_empty() {
            device.backend().clear_faults()?;
        }
        let log = if self.printing.is_empty() { None } else { Some(device.backend().take_log()?) };
        // They print last, so that the ledger is in order if a user's `Display` panics.
        let _printing = log.map(|log| self.hand_out(&log, &faults));
        let failed = faults.iter().fold(0u64, |all, it| all | 1 << it.record);
        let own = faults.pop_if(|it| Some(it.record) == waited);
        // A launch that read spoilt data has no fault of its own to tell.
        faults.retain(|it| self.upstreams[it.record] & failed == 0);
        let faults = Vec::from_iter(faults.into_iter().map(|it| (it.record, self.note(it.error))));
        for dependent in self.dependents.drain(..) {
            let pending = dependent.records.load(Relaxed);
            let first = faults.iter().find(|(record, _)| pending >> record & 1 != 0);
            first.inspect(|(_, fault)| dependent.spoil(fault));
            dependent.records.store(0, Release);
        }
        self.upstreams.clear();
        self.kernels.clear();
        Ok(own)
    }
}

impl Device {
    #[inline]
    pub(super) fn ledger(&self) -> MutexGuard<'static, FaultLedger> {
        lock(self.0.ledger.get())
    }

    /// Waits for all queued work, and lists the faults that the user may not have been given.
    pub(super) fn unreported_faults(&self) -> Result<Vec<Arc<QueuedFault>>> {
        let mut ledger = self.ledger();
        ledger.settle(self, None)?;
        ledger.unreported.retain(|it| !it.is_given());
        Ok(ledger.unreported.clone())
    }
}
