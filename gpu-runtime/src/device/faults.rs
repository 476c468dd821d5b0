//! Follows the faults of queued launches to the buffers that they spoil.
//!
//! A launch that may fault takes one of the device's fault records. Each buffer has a bit for every
//! record whose launch it depends on. The records are read at the next wait that needs them, or
//! when they run out, and the bits then become errors. A launch that cannot fault costs nothing.

use super::Device;
use crate::backend::RecordedFault;
use crate::body::Fault;
use crate::kernel::Instance;
use crate::{Error, ErrorKind, Result, lock};
use gpu_compiler::ir::Site;
use std::sync::atomic::{
    AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release,
};
use std::sync::{Arc, Mutex};

/// The faults that one buffer has, or may yet get, from queued launches.
#[derive(Default)]
pub struct PendingFaults {
    /// A bit for each record that it depends on. It changes only under the ledger's lock.
    pub(super) records: AtomicU64,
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
pub struct FaultLedger {
    pub(super) records_taken: usize,
    /// Each kernel that may fault, after its task's number. A record gives a position here.
    pub(super) kernels: Vec<(usize, &'static Instance)>,
    /// The buffers that depend on any of the records.
    pub(super) dependents: Vec<Arc<PendingFaults>>,
    /// Stands for the buffers of queued launches that write none.
    pub(super) orphans: Arc<PendingFaults>,
}

/// A fault, with the number of the task that had it.
pub struct TaskFault {
    pub(super) record: usize,
    pub task: usize,
    pub error: Error,
}

impl FaultLedger {
    /// Waits for the device, and gives the faults in its records.
    pub(super) fn read(&self, device: &Device) -> Result<Vec<TaskFault>> {
        let recorded = match self.records_taken {
            0 => device.backend().finish().map(|()| Vec::new()),
            records => device.backend().read_faults(records),
        }?;
        let faults =
            recorded.into_iter().map(|RecordedFault { record, task, site, values, item }| {
                let (kernel, (site, call)) = (self.kernels.get(task), Site::parts_of(site));
                let error =
                    match kernel.and_then(|&(_, it)| Some((it, it.written.sites.get(site)?))) {
                        Some((instance, site)) => instance.error_of(Fault {
                            site,
                            ty: site.ty.scalar(),
                            values,
                            item: Some(item),
                            call,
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
    pub(super) fn settle(&mut self, device: &Device) -> Result<Vec<TaskFault>> {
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
