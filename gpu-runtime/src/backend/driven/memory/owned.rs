//! Device memory that the back end keeps for itself, outside the pool.

use crate::Result;
use crate::backend::Block;
use crate::backend::driven::driver::{Driver, Handle};
use std::sync::Arc;

pub struct Owned<D: Driver> {
    driver: Arc<D>,
    /// `None` only while it is dropped.
    block: Option<Block>,
}

impl<D: Driver> Owned<D> {
    pub fn new(driver: &Arc<D>, bytes: usize) -> Result<Self> {
        Ok(Self { block: Some(driver.allocate(bytes)?), driver: Arc::clone(driver) })
    }

    /// A copy of `contents`.
    pub fn holding(driver: &Arc<D>, contents: &[u8]) -> Result<Self> {
        Ok(Self { block: Some(driver.holding(contents)?), driver: Arc::clone(driver) })
    }

    pub fn handle(&self) -> Handle {
        self.block.as_ref().map_or(std::ptr::null_mut(), |block| block.handle)
    }

    pub fn bytes(&self) -> usize {
        self.block.as_ref().map_or(0, |block| block.capacity)
    }
}

impl<D: Driver> Drop for Owned<D> {
    fn drop(&mut self) {
        // SAFETY: the driver made the block.
        self.block.take().into_iter().for_each(|block| unsafe { self.driver.release(block) });
    }
}
