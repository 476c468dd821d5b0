//! The channels that large copies go through.

use super::driver::{Driver, Pinned, Purpose, Queue};
use crate::Result;
use crate::backend::common::command::CopyCommand;
use crate::backend::common::staging::{Channel, STAGE_BYTES, STAGES};

pub struct CopyChannel<D: Driver> {
    stages: D::Pinned,
    queue: D::Queue,
}

impl<D: Driver> CopyChannel<D> {
    pub fn open(driver: &D) -> Result<Self> {
        let queue = driver.queue(Purpose::Copies)?;
        Ok(Self { stages: driver.pin(&queue, STAGES * STAGE_BYTES)?, queue })
    }
}

// SAFETY: `open` pins that many bytes, and the waits are the driver's.
unsafe impl<D: Driver> Channel for CopyChannel<D> {
    type Event = <D::Queue as Queue>::Event;

    fn stages(&self) -> *mut u8 {
        self.stages.start()
    }

    unsafe fn start_copy(&self, copy: CopyCommand) -> Result<Self::Event> {
        // SAFETY: the caller's promise.
        unsafe { self.queue.start_copy(copy) }
    }

    fn wait(&self, event: &Self::Event) -> Result<()> {
        self.queue.wait(event)
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }
}
