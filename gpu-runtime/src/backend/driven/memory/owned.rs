//! Device memory that the back end keeps for itself, outside the pool.

use crate::Result;
use crate::backend::Block;
use crate::backend::driven::driver::Driver;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub struct Owned<D: Driver> {
    driver: Arc<D>,
    block: ManuallyDrop<Block>,
}

impl<D: Driver> Owned<D> {
    pub fn new(driver: &Arc<D>, bytes: usize) -> Result<Self> {
        Ok(Self { block: ManuallyDrop::new(driver.allocate(bytes)?), driver: Arc::clone(driver) })
    }

    /// A copy of `contents`.
    pub fn holding(driver: &Arc<D>, contents: &[u8]) -> Result<Self> {
        Ok(Self { block: ManuallyDrop::new(driver.holding(contents)?), driver: Arc::clone(driver) })
    }
}

impl<D: Driver> std::ops::Deref for Owned<D> {
    type Target = Block;

    fn deref(&self) -> &Block {
        &self.block
    }
}

impl<D: Driver> Drop for Owned<D> {
    fn drop(&mut self) {
        // SAFETY: the driver made the block, which is not used again.
        unsafe { self.driver.release(ManuallyDrop::take(&mut self.block)) };
    }
}
